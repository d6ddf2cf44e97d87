/* VEX's operations on integers, and those that treat a vector as plain bits. */
#include "worker/vex/lifter.h"

struct word operand_lane(struct lifter *lifter, const struct operand *vector, unsigned width,
                         unsigned index) {
    struct word word = vector->words[index * width / 64];
    return width == 64 ? word : builder_extract(lifter->builder, word, index * width % 64, width);
}

struct operand operand_of_lanes(struct lifter *lifter, const struct word *lanes, unsigned width,
                                unsigned count) {
    struct operand result = {.width = width * count};
    for (unsigned i = 0; i < count; i++) {
        struct word *word = &result.words[i * width / 64];
        unsigned below = i * width % 64;
        *word = below ? builder_concat(lifter->builder, lanes[i], width, *word, below) : lanes[i];
    }
    return result;
}

/* Operands wider than a word are taken a word at a time. */
static struct operand apply(struct lifter *lifter, enum operation operation, unsigned width,
                            const struct operand *a, const struct operand *b) {
    struct operand result = {.width = operation_compares(operation) ? 1 : width};
    for (unsigned i = 0; i < operand_words(width); i++)
        result.words[i] = builder_apply(lifter->builder, operation, MIN(width, 64), a->words[i], b->words[i]);
    return result;
}

static struct operand unary(struct lifter *lifter, const struct lowering *row,
                            const struct operand *arguments) {
    return apply(lifter, row->operation, row->width, arguments, arguments);
}

static struct operand binary(struct lifter *lifter, const struct lowering *row,
                             const struct operand *arguments) {
    return apply(lifter, row->operation, row->width, &arguments[0], &arguments[1]);
}

/* The processors that have these divisions do not trap, and give 0 for a divisor of 0. */
static struct operand quotient(struct lifter *lifter, const struct lowering *row,
                               const struct operand *arguments) {
    struct word by_zero = lifter_apply(lifter, OP_EQ, row->width, arguments[1].words[0], 0);
    return operand_of(builder_ite(lifter->builder, by_zero, lifter_constant(lifter, 0),
                                  binary(lifter, row, arguments).words[0]),
                      row->width);
}

/* `width` bits, from bit `other` up. */
static struct operand part(struct lifter *lifter, const struct lowering *row,
                           const struct operand *arguments) {
    if (row->width <= 64)
        return operand_of(operand_lane(lifter, arguments, row->width, row->other / row->width), row->width);
    const struct word *words = arguments->words + row->other / 64;
    return (struct operand){row->width, {words[0], words[1]}};
}

static struct operand zero_extend(struct lifter *lifter, const struct lowering *row,
                                  const struct operand *arguments) {
    if (row->width <= 64) return operand_of(arguments->words[0], row->width);
    struct operand result = operand_zero(lifter, row->width);
    result.words[0] = arguments->words[0];
    return result;
}

static struct operand sign_extend(struct lifter *lifter, const struct lowering *row,
                                  const struct operand *arguments) {
    return operand_of(builder_sext(lifter->builder, arguments->words[0], row->other, row->width), row->width);
}

/* `other` pieces of `width` bits, the highest first. */
static struct operand join(struct lifter *lifter, const struct lowering *row,
                           const struct operand *arguments) {
    struct word pieces[OPERAND_MAX_WORDS];
    unsigned count = 0;
    for (unsigned i = row->other; i--;)
        for (unsigned word = 0; word < operand_words(row->width); word++)
            pieces[count++] = arguments[i].words[word];
    return operand_of_lanes(lifter, pieces, MIN(row->width, 64), count);
}

static struct operand replace_lowest(struct lifter *lifter, const struct lowering *row,
                                     const struct operand *arguments) {
    struct operand result = arguments[0];
    result.words[0] = arguments[1].words[0];
    if (row->width == 32)
        result.words[0] =
            builder_concat(lifter->builder, operand_lane(lifter, arguments, 32, 1), 32, result.words[0], 32);
    return result;
}

/* A product of twice the width. `operation` gives its upper half. */
static struct operand full_product(struct lifter *lifter, const struct lowering *row,
                                   const struct operand *arguments) {
    struct builder *builder = lifter->builder;
    struct word a = arguments[0].words[0], b = arguments[1].words[0];
    unsigned width = row->width;
    if (width == 64)
        return (struct operand){
            128,
            {builder_apply(builder, OP_MUL, 64, a, b), builder_apply(builder, row->operation, 64, a, b)}};
    if (row->operation == OP_SMULH) {
        a = builder_sext(builder, a, width, 2 * width);
        b = builder_sext(builder, b, width, 2 * width);
    }
    return operand_of(builder_apply(builder, OP_MUL, 2 * width, a, b), 2 * width);
}

// clang-format off
#define FROM_32(name, suffix, lower, operation) \
    LOWERING(name##32##suffix) = {lower, operation, 32, 0}, LOWERING(name##64##suffix) = {lower, operation, 64, 0}
#define FROM_8(name, lower, operation)                                                          \
    LOWERING(name##8) = {lower, operation, 8, 0}, LOWERING(name##16) = {lower, operation, 16, 0}, \
    FROM_32(name, , lower, operation)
#define BITWISE(name, lower, operation) \
    FROM_8(name, lower, operation),     \
    LOWERING(name##V128) = {lower, operation, 128, 0}, LOWERING(name##V256) = {lower, operation, 256, 0}
#define WIDEN(from, to) \
    LOWERING(from##Uto##to) = {zero_extend, 0, to, 0}, LOWERING(from##Sto##to) = {sign_extend, 0, to, from}
#define PART(name, width, lowest) LOWERING(name) = {part, 0, width, lowest}
#define JOIN(name, width, count) LOWERING(name) = {join, 0, width, count}
#define RETYPE(name, width) LOWERING(name) = {zero_extend, 0, width, 0}

const struct lowering scalar_lowerings[LOWERING_COUNT] = {
    FROM_8(Add, binary, OP_ADD), FROM_8(Sub, binary, OP_SUB),  FROM_8(Mul, binary, OP_MUL),
    FROM_8(Shl, binary, OP_SHL), FROM_8(Shr, binary, OP_LSHR), FROM_8(Sar, binary, OP_ASHR),
    BITWISE(And, binary, OP_AND), BITWISE(Or, binary, OP_OR), BITWISE(Xor, binary, OP_XOR),
    BITWISE(Not, unary, OP_NOT),
    FROM_8(MullU, full_product, OP_UMULH), FROM_8(MullS, full_product, OP_SMULH),
    FROM_32(DivU, , quotient, OP_UDIV), FROM_32(DivS, , quotient, OP_SDIV),
    LOWERING(Not1) = {unary, OP_NOT, 1, 0},
    FROM_32(Clz, , unary, OP_CLZ), FROM_32(Ctz, , unary, OP_CTZ),

    FROM_8(CmpEQ, binary, OP_EQ), FROM_8(CasCmpEQ, binary, OP_EQ),
    FROM_8(CmpNE, binary, OP_NE), FROM_8(CasCmpNE, binary, OP_NE), FROM_8(ExpCmpNE, binary, OP_NE),
    FROM_32(CmpLT, U, binary, OP_ULT), FROM_32(CmpLE, U, binary, OP_ULE),
    FROM_32(CmpLT, S, binary, OP_SLT), FROM_32(CmpLE, S, binary, OP_SLE),

    WIDEN(1, 8), WIDEN(1, 32), WIDEN(1, 64), WIDEN(8, 16), WIDEN(8, 32), WIDEN(8, 64),
    WIDEN(16, 32), WIDEN(16, 64), WIDEN(32, 64),
    RETYPE(32UtoV128, 128), RETYPE(64UtoV128, 128),
    RETYPE(ReinterpF64asI64, 64), RETYPE(ReinterpI64asF64, 64),
    RETYPE(ReinterpF32asI32, 32), RETYPE(ReinterpI32asF32, 32),

    PART(32to1, 1, 0), PART(64to1, 1, 0), PART(16to8, 8, 0), PART(32to8, 8, 0), PART(64to8, 8, 0),
    PART(32to16, 16, 0), PART(64to16, 16, 0), PART(64to32, 32, 0), PART(128to64, 64, 0),
    PART(16HIto8, 8, 8), PART(32HIto16, 16, 16), PART(64HIto32, 32, 32), PART(128HIto64, 64, 64),
    PART(V128to32, 32, 0), PART(V128to64, 64, 0), PART(V128HIto64, 64, 64),
    PART(V256to64_0, 64, 0), PART(V256to64_1, 64, 64), PART(V256to64_2, 64, 128), PART(V256to64_3, 64, 192),
    PART(V256toV128_0, 128, 0), PART(V256toV128_1, 128, 128),

    JOIN(8HLto16, 8, 2), JOIN(16HLto32, 16, 2), JOIN(32HLto64, 32, 2), JOIN(64HLto128, 64, 2),
    JOIN(64HLtoV128, 64, 2), JOIN(V128HLtoV256, 128, 2), JOIN(64x4toV256, 64, 4),
    LOWERING(SetV128lo32) = {replace_lowest, 0, 32, 0}, LOWERING(SetV128lo64) = {replace_lowest, 0, 64, 0},
};
// clang-format on
