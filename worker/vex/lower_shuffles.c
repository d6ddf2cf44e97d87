/* VEX's operations that move the lanes of vectors, or change their width. */
#include "worker/vex/lifter.h"

enum { MAX_LANES = 16 };

static unsigned lane_count(const struct lowering *row, const struct operand *vector) {
    return vector->width / row->width;
}

/* Into `other` lanes. */
static struct operand duplicate(struct lifter *lifter, const struct lowering *row,
                                const struct operand *arguments) {
    struct word lanes[MAX_LANES];
    for (unsigned i = 0; i < row->other; i++) lanes[i] = arguments->words[0];
    return operand_of_lanes(lifter, lanes, row->width, row->other);
}

/* Within each `other` bits. */
static struct operand reverse(struct lifter *lifter, const struct lowering *row,
                              const struct operand *arguments) {
    struct word lanes[128];
    unsigned count = lane_count(row, arguments);
    for (unsigned i = 0; i < count; i++)
        lanes[i] = operand_lane(lifter, arguments, row->width, i ^ (row->other / row->width - 1));
    return operand_of_lanes(lifter, lanes, row->width, count);
}

/* The even lanes, or with `other` the odd ones, of the second vector and the first in turn. */
static struct operand transpose(struct lifter *lifter, const struct lowering *row,
                                const struct operand *arguments) {
    struct word lanes[MAX_LANES];
    unsigned count = lane_count(row, arguments);
    for (unsigned i = 0; i < count; i++)
        lanes[i] = operand_lane(lifter, &arguments[i % 2 == 0], row->width, (i & ~1U) + row->other);
    return operand_of_lanes(lifter, lanes, row->width, count);
}

/* Each word is a matrix of eight by eight bits. */
static struct operand transpose_bits(struct lifter *lifter, G_GNUC_UNUSED const struct lowering *row,
                                     const struct operand *arguments) {
    static const uint64_t masks[] = {0x00aa00aa00aa00aa, 0x0000cccc0000cccc, 0x00000000f0f0f0f0};
    struct builder *builder = lifter->builder;
    struct operand result = *arguments;
    for (struct word *word = result.words; word < result.words + 2; word++) {
        for (unsigned i = 0; i < G_N_ELEMENTS(masks); i++) {
            struct word moved =
                builder_apply(builder, OP_XOR, 64, *word, lifter_apply(lifter, OP_LSHR, 64, *word, 7U << i));
            moved = lifter_apply(lifter, OP_AND, 64, moved, masks[i]);
            moved =
                builder_apply(builder, OP_OR, 64, moved, lifter_apply(lifter, OP_SHL, 64, moved, 7U << i));
            *word = builder_apply(builder, OP_XOR, 64, *word, moved);
        }
    }
    return result;
}

static struct operand narrow(struct lifter *lifter, const struct lowering *row,
                             const struct operand *arguments) {
    struct word lanes[MAX_LANES];
    unsigned count = lane_count(row, arguments) / 2;
    for (unsigned i = 0; i < count; i++) lanes[i] = operand_lane(lifter, arguments, row->width, 2 * i);
    return operand_of_lanes(lifter, lanes, row->width, count);
}

/* `other` says whether it is signed. */
static struct word wide_lane(struct lifter *lifter, const struct lowering *row, const struct operand *vector,
                             unsigned index) {
    struct word lane = operand_lane(lifter, vector, row->width, index);
    return row->other ? builder_sext(lifter->builder, lane, row->width, 2 * row->width) : lane;
}

/* Lanes of twice the width: those of one word, or the products of two; of whole vectors, the even lanes'. */
static struct operand widen(struct lifter *lifter, const struct lowering *row,
                            const struct operand *arguments) {
    struct word lanes[MAX_LANES];
    unsigned count = 64 / row->width, step = operand_words(arguments->width);
    for (unsigned i = 0; i < count; i++) {
        lanes[i] = wide_lane(lifter, row, arguments, step * i);
        if (row->operation)
            lanes[i] = builder_apply(lifter->builder, row->operation, 2 * row->width, lanes[i],
                                     wide_lane(lifter, row, &arguments[1], step * i));
    }
    return operand_of_lanes(lifter, lanes, 2 * row->width, count);
}

static struct operand add_neighbours(struct lifter *lifter, const struct lowering *row,
                                     const struct operand *arguments) {
    struct word lanes[MAX_LANES];
    unsigned count = lane_count(row, arguments) / 2;
    for (unsigned i = 0; i < count; i++)
        lanes[i] =
            builder_apply(lifter->builder, OP_ADD, 2 * row->width, wide_lane(lifter, row, arguments, 2 * i),
                          wide_lane(lifter, row, arguments, 2 * i + 1));
    return operand_of_lanes(lifter, lanes, 2 * row->width, count);
}

static struct operand keep_lowest(struct lifter *lifter, const struct lowering *row,
                                  const struct operand *arguments) {
    struct operand result = operand_zero(lifter, 128);
    result.words[0] = operand_lane(lifter, arguments, row->width, 0);
    return result;
}

/* The front ends give the number of a lane only as a constant. */
static unsigned constant_of(struct lifter *lifter, const struct operand *operand) {
    uint64_t bits = 0;
    bool is_constant = builder_is_constant(lifter->builder, operand->words[0], &bits);
    g_assert(is_constant);
    return (unsigned)bits;
}

static struct operand get_lane(struct lifter *lifter, const struct lowering *row,
                               const struct operand *arguments) {
    return operand_of(operand_lane(lifter, arguments, row->width,
                                   constant_of(lifter, &arguments[1]) % lane_count(row, arguments)),
                      row->width);
}

static struct operand set_lane(struct lifter *lifter, const struct lowering *row,
                               const struct operand *arguments) {
    struct word lanes[MAX_LANES];
    unsigned count = lane_count(row, arguments), chosen = constant_of(lifter, &arguments[1]);
    for (unsigned i = 0; i < count; i++)
        lanes[i] = i == chosen ? arguments[2].words[0] : operand_lane(lifter, arguments, row->width, i);
    return operand_of_lanes(lifter, lanes, row->width, count);
}

/* The first vector above the second, from a given byte up. */
static struct operand slice(struct lifter *lifter, G_GNUC_UNUSED const struct lowering *row,
                            const struct operand *arguments) {
    struct builder *builder = lifter->builder;
    struct operand result = {.width = arguments->width};
    unsigned count = operand_words(result.width),
             start = MIN(8 * constant_of(lifter, &arguments[2]), result.width), shift = start % 64;
    for (unsigned i = 0; i < count; i++) {
        unsigned low = start / 64 + i, high = low + 1;
        result.words[i] =
            builder_extract(builder, arguments[low < count].words[low % count], shift, 64 - shift);
        if (shift)
            result.words[i] = builder_concat(builder, arguments[high < count].words[high % count], shift,
                                             result.words[i], 64 - shift);
    }
    return result;
}

/* Of all 128 bits. A count that has wrapped below zero shifts every bit out. */
static struct operand shift_whole(struct lifter *lifter, const struct lowering *row,
                                  const struct operand *arguments) {
    struct builder *builder = lifter->builder;
    unsigned first = row->operation == OP_LSHR;
    struct word count = arguments[1].words[0], leaving = arguments->words[first];
    struct word crossing = builder_apply(
        builder, OP_OR, 64,
        builder_apply(builder, first ? OP_SHL : OP_LSHR, 64, leaving,
                      builder_apply(builder, OP_SUB, 16, lifter_constant(lifter, 64), count)),
        builder_apply(builder, row->operation, 64, leaving, lifter_apply(lifter, OP_SUB, 16, count, 64)));
    struct operand result = {.width = 128};
    result.words[first] = builder_apply(builder, row->operation, 64, leaving, count);
    result.words[!first] =
        builder_apply(builder, OP_OR, 64, crossing,
                      builder_apply(builder, row->operation, 64, arguments->words[!first], count));
    return result;
}

// clang-format off
#define ROW(name, lower, width, other) LOWERING(name) = {lower, 0, width, other}
#define SIGNS(name, width, suffix, lower, operation)                    \
    LOWERING(name##width##U##suffix) = {lower, operation, width, 0}, \
    LOWERING(name##width##S##suffix) = {lower, operation, width, 1}
/* For lanes of `width` bits, of which a word has `few` and a vector `many`. */
#define LANES(width, twice, few, many)                                                                  \
    ROW(Dup##width##x##few, duplicate, width, few), ROW(Dup##width##x##many, duplicate, width, many),   \
    ROW(GetElem##width##x##few, get_lane, width, 0), ROW(GetElem##width##x##many, get_lane, width, 0),  \
    ROW(SetElem##width##x##few, set_lane, width, 0), ROW(NarrowUn##twice##to##width##x##few, narrow, width, 0), \
    SIGNS(Widen, width, to##twice##x##few, widen, 0),                                                   \
    SIGNS(Mull, width, x##few, widen, OP_MUL), SIGNS(MullEven, width, x##many, widen, OP_MUL),          \
    SIGNS(PwAddL, width, x##few, add_neighbours, 0), SIGNS(PwAddL, width, x##many, add_neighbours, 0)
#define REVERSE(width, within, few, many)                                  \
    ROW(Reverse##width##sIn##within##_x##few, reverse, width, within), \
    ROW(Reverse##width##sIn##within##_x##many, reverse, width, within)
#define TRANSPOSE(width, count)                                          \
    ROW(InterleaveEvenLanes##width##x##count, transpose, width, 0), \
    ROW(InterleaveOddLanes##width##x##count, transpose, width, 1)

const struct lowering shuffle_lowerings[LOWERING_COUNT] = {
    LANES(8, 16, 8, 16), LANES(16, 32, 4, 8), LANES(32, 64, 2, 4),
    REVERSE(8, 16, 4, 8), REVERSE(8, 32, 2, 4), REVERSE(16, 32, 2, 4),
    REVERSE(8, 64, 1, 2), REVERSE(16, 64, 1, 2), REVERSE(32, 64, 1, 2), ROW(Reverse1sIn8_x16, reverse, 1, 8),
    TRANSPOSE(8, 8), TRANSPOSE(16, 4), TRANSPOSE(8, 16), TRANSPOSE(16, 8), TRANSPOSE(32, 4),
    ROW(PwBitMtxXpose64x2, transpose_bits, 0, 0),
    ROW(ZeroHI64ofV128, keep_lowest, 64, 0),  ROW(ZeroHI96ofV128, keep_lowest, 32, 0),
    ROW(ZeroHI112ofV128, keep_lowest, 16, 0), ROW(ZeroHI120ofV128, keep_lowest, 8, 0),
    ROW(Slice64, slice, 0, 0), ROW(SliceV128, slice, 0, 0),
    LOWERING(ShlV128) = {shift_whole, OP_SHL, 0, 0}, LOWERING(ShrV128) = {shift_whole, OP_LSHR, 0, 0},
};
// clang-format on
