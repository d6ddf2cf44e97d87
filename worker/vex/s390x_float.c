/* Binary floats: comparisons, NaNs, conversions, and the condition codes that they set. */
#include "worker/vex/float_formulas.h"
#include "worker/vex/s390x_extended.h"
#include "worker/vex/s390x_lift.h"

static struct operand arithmetic(struct lifter *lifter, enum operation operation, bool subtracts,
                                 const struct operand *arguments) {
    unsigned width = arguments[1].width;
    struct word operands[3] = {0};
    for (unsigned i = 0; i < operation_operand_count(operation); i++) operands[i] = arguments[1 + i].words[0];
    if (subtracts)
        operands[2] = builder_ite(lifter->builder, float_build_is_nan(lifter, width, operands[2]),
                                  operands[2], float_negated(lifter, width, operands[2]));
    return operand_of(float_arithmetic(lifter, NAN_S390, operation, width, arguments->words[0], operands),
                      width);
}

static term fits_integer(struct lifter *lifter, struct word rounding, struct operand number,
                         struct integer_type to) {
    struct algebra in = algebra_building(lifter->builder);
    unsigned width = number.width;
    if (width == 128)
        return term_not(
            in, term_of_word(s390x_extended_overflows(lifter, number, rounding, to.width, to.is_signed)));
    struct word whole = float_integral(lifter, width, rounding, number.words[0]);
    struct word limit = float_power_of_two(lifter, width, (int)to.width - to.is_signed);
    struct word least = to.is_signed ? float_negated(lifter, width, limit) : lifter_constant(lifter, 0);
    return term_and(in, term_of_word(float_build_test(lifter, OP_FLE, width, least, whole)),
                    term_of_word(float_build_test(lifter, OP_FLT, width, whole, limit)));
}

enum family {
    NOT_OURS,
    ARITHMETIC,
    MULTIPLY_SUBTRACT,
    ROUND,
    FROM_SIGNED,
    FROM_UNSIGNED,
    TO_SIGNED,
    TO_UNSIGNED
};

struct row {
    enum family family;
    unsigned detail; /* the operation, or the result's width */
};

#define BOTH(name)        \
    case Iop_##name##F32: \
    case Iop_##name##F64
#define FROM_INTEGERS(sign, to)  \
    case Iop_I32##sign##toF##to: \
    case Iop_I64##sign##toF##to
#define TO_INTEGER(to)   \
    case Iop_F32toI##to: \
    case Iop_F64toI##to

// clang-format off
static struct row row_of(IROp operation) {
    switch (operation) {
    BOTH(Add): return (struct row){ARITHMETIC, OP_FADD};
    BOTH(Sub): return (struct row){ARITHMETIC, OP_FSUB};
    BOTH(Mul): return (struct row){ARITHMETIC, OP_FMUL};
    BOTH(Div): return (struct row){ARITHMETIC, OP_FDIV};
    BOTH(Sqrt): return (struct row){ARITHMETIC, OP_FSQRT};
    BOTH(MAdd): return (struct row){ARITHMETIC, OP_FMA};
    BOTH(MSub): return (struct row){MULTIPLY_SUBTRACT, OP_FMA};
    case Iop_RoundF32toInt: case Iop_RoundF64toInt: return (struct row){ROUND, 0};
    FROM_INTEGERS(S, 32): return (struct row){FROM_SIGNED, 32};
    FROM_INTEGERS(S, 64): return (struct row){FROM_SIGNED, 64};
    FROM_INTEGERS(U, 32): return (struct row){FROM_UNSIGNED, 32};
    FROM_INTEGERS(U, 64): return (struct row){FROM_UNSIGNED, 64};
    TO_INTEGER(32S): return (struct row){TO_SIGNED, 32};
    TO_INTEGER(64S): return (struct row){TO_SIGNED, 64};
    TO_INTEGER(32U): return (struct row){TO_UNSIGNED, 32};
    TO_INTEGER(64U): return (struct row){TO_UNSIGNED, 64};
    default: return (struct row){NOT_OURS, 0};
    }
}
// clang-format on

/* Only an instruction can name a mode beyond the usual four. */
static bool has_usual_rounding(struct lifter *lifter, IROp operation, struct row row, struct word rounding) {
    uint64_t mode = 0;
    bool may_round_away = row.family == ROUND || row.family >= TO_SIGNED;
    if ((!row.family && operation != Iop_F64toF32) || !builder_is_constant(lifter->builder, rounding, &mode))
        return true;
    return mode <= (may_round_away ? ROUND_TIES_AWAY : (int)ROUND_TO_ZERO);
}

bool s390x_float_lower(struct lifter *lifter, IROp operation, const struct operand *arguments,
                       struct operand *result) {
    struct row row = row_of(operation);
    bool is_exact = operation == Iop_I32StoF64 || operation == Iop_I32UtoF64;
    struct word rounding = is_exact ? lifter_constant(lifter, ROUND_NEAREST) : arguments->words[0];
    if (!has_usual_rounding(lifter, operation, row, rounding)) {
        lifter_fail(lifter, "that rounding mode is not modelled");
        *result = operand_zero(lifter, 64);
        return true;
    }
    if (!row.family) return s390x_extended_lower(lifter, operation, arguments, result);
    struct operand number = arguments[!is_exact];
    struct word a = number.words[0];
    switch (row.family) {
    case ROUND: *result = operand_of(float_integral(lifter, number.width, rounding, a), number.width); break;
    case FROM_SIGNED:
    case FROM_UNSIGNED:
        *result = operand_of(float_of_integer(lifter, row.detail, rounding, a,
                                              (struct integer_type){number.width, row.family == FROM_SIGNED}),
                             row.detail);
        break;
    case TO_SIGNED:
    case TO_UNSIGNED:
        *result =
            operand_of(float_to_integer_or_least(lifter, number.width, rounding, a,
                                                 (struct integer_type){row.detail, row.family == TO_SIGNED}),
                       row.detail);
        break;
    default: *result = arithmetic(lifter, row.detail, row.family == MULTIPLY_SUBTRACT, arguments);
    }
    return true;
}

/* The number with the same class, sign and order against 0, in a word whose format has `*exponent_bits`. */
static term reduced(struct algebra in, struct operand number, unsigned *exponent_bits) {
    *exponent_bits = number.width == 32 ? 8 : number.width == 64 ? 11 : 15;
    term low = term_of_word(number.words[0]);
    if (number.width <= 64) return term_with(in, OP_SHL, 64, low, 64 - number.width);
    return term_apply(in, OP_OR, 64, term_of_word(number.words[1]), term_with(in, OP_NE, 64, low, 0));
}

/* Of the twelve bits that TEST DATA CLASS takes, a pair stands for each class, with the negative one second.
 */
static term is_in_classes(struct algebra in, struct operand number, term classes) {
    unsigned exponent_bits = 0;
    term bits = reduced(in, number, &exponent_bits), holds = term_constant(in, 0);
    uint64_t normal = bits_sign(64 - exponent_bits), infinite = bits_sign(64) - normal;
    /* The least magnitude of zero, subnormal, normal, infinite, signalling and quiet, and their pairs. */
    const uint64_t starts[] = {0, 1, normal, infinite, infinite + 1, infinite + normal / 2};
    static const uint8_t pairs[] = {5, 3, 4, 2, 0, 1};
    term is_negative = term_bit(in, bits, 63), magnitude = term_extract(in, bits, 0, 63);
    for (size_t i = 0; i < G_N_ELEMENTS(starts); i++) {
        term is_asked = term_ite(in, is_negative, term_bit(in, classes, 2U * pairs[i]),
                                 term_bit(in, classes, 2U * pairs[i] + 1));
        holds = term_ite(in, term_apply(in, OP_ULE, 64, term_constant(in, starts[i]), magnitude), is_asked,
                         holds);
    }
    return holds;
}

/* Zero, negative, positive, or not a number. */
static term code_of_result(struct algebra in, struct operand number) {
    unsigned exponent_bits = 0;
    term bits = reduced(in, number, &exponent_bits), magnitude = term_extract(in, bits, 0, 63);
    term code = term_ite(in, term_bit(in, bits, 63), term_constant(in, 1), term_constant(in, 2));
    code = term_ite(in, term_with(in, OP_EQ, 64, magnitude, 0), term_constant(in, 0), code);
    return term_ite(in, term_with(in, OP_ULE, 64, magnitude, bits_sign(64) - bits_sign(64 - exponent_bits)),
                    code, term_constant(in, 3));
}

/* VEX's operations come in threes, for each width of float. */
bool s390x_float_settle_code(struct lifter *lifter, uint64_t operation) {
    enum {
        RESULT = 23,
        TO_INT_32 = 26,
        TO_INT_64 = 29,
        DATA_CLASS = 32,
        TO_UINT_32 = 36,
        TO_UINT_64 = 39,
        END = 42
    };
    if (operation < RESULT + 2 || operation >= END || operation == S390X_SET) return false;
    struct algebra in = algebra_building(lifter->builder);
    unsigned size = (unsigned)(operation - (operation < S390X_SET ? RESULT : TO_UINT_32)) % 3,
             group = (unsigned)operation - size;
    struct word first = builder_get(in.builder, S390X_CC_DEP1),
                other = builder_get(in.builder, S390X_CC_DEP2);
    struct operand number =
        operand_of(size ? first : builder_extract(in.builder, first, 32, 32), 32U << size);
    if (number.width == 128) {
        struct word third = builder_get(in.builder, S390X_CC_NDEP);
        number = (struct operand){128, {builder_apply(in.builder, OP_XOR, 64, other, third), first}};
        other = third;
    }
    term code =
        group == DATA_CLASS ? is_in_classes(in, number, term_of_word(other)) : code_of_result(in, number);
    if (group != DATA_CLASS && group != RESULT) {
        struct integer_type to = {group == TO_INT_32 || group == TO_UINT_32 ? 32 : 64, group < TO_UINT_32};
        code = term_ite(in, fits_integer(lifter, other, number, to), code, term_constant(in, 3));
    }
    s390x_flags_set(lifter, term_word(code));
    return true;
}

static struct operand get_float(struct lifter *lifter, unsigned number, unsigned width) {
    struct word high = builder_get(lifter->builder, S390X_F0 + number);
    if (width == 128)
        return (struct operand){128, {builder_get(lifter->builder, S390X_F0 + (number | 2)), high}};
    return operand_of(width == 64 ? high : builder_extract(lifter->builder, high, 32, 32), width);
}

static struct operand widened(struct lifter *lifter, struct operand number) {
    if (number.width == 32)
        return operand_of(float_resized(lifter, 32, lifter_constant(lifter, ROUND_NEAREST), number.words[0]),
                          64);
    struct operand result;
    s390x_extended_lower(lifter, Iop_F64toF128, &number, &result);
    return result;
}

/* The product has twice the width, and so is exact. */
static void multiply_widely(struct lifter *lifter, unsigned target, struct operand a, struct operand b) {
    struct operand arguments[] = {operand_zero(lifter, 32), widened(lifter, a), widened(lifter, b)}, product;
    s390x_float_lower(lifter, a.width == 32 ? Iop_MulF64 : Iop_MulF128, arguments, &product);
    builder_put(lifter->builder, S390X_F0 + target, product.words[a.width == 64]);
    if (a.width == 64) builder_put(lifter->builder, S390X_F0 + (target | 2), product.words[0]);
}

/* VEX lacks the widening products and the comparisons that signal, and makes a puzzle of the other
 * comparisons. */
bool s390x_float(struct lifter *lifter, uint64_t instruction) {
    enum { ON_REGISTERS = 0xb3, ON_STORAGE = 0xed };
    enum { MXDB = 0x07, KEB, CEB, MDEB = 0x0c, KDB = 0x18, CDB, KXB = 0x48, CXB };
    unsigned opcode = s390x_field(instruction, 0, 8);
    if (opcode != ON_REGISTERS && opcode != ON_STORAGE) return false;
    unsigned kind = s390x_field(instruction, opcode == ON_REGISTERS ? 8 : 40, 8);
    unsigned first = s390x_field(instruction, opcode == ON_REGISTERS ? 24 : 8, 4);
    unsigned width = kind == KEB || kind == CEB || kind == MDEB               ? 32
                     : kind == KDB || kind == CDB || kind == MXDB             ? 64
                     : (kind == KXB || kind == CXB) && opcode == ON_REGISTERS ? 128
                                                                              : 0;
    if (!width) return false;
    struct operand a = get_float(lifter, first, width);
    struct operand b = opcode == ON_REGISTERS
                           ? get_float(lifter, s390x_field(instruction, 28, 4), width)
                           : lifter_load(lifter, s390x_indexed_address(lifter, instruction), width);
    if (kind == MDEB || kind == MXDB)
        multiply_widely(lifter, first, a, b);
    else if (width == 128)
        s390x_flags_set(lifter, s390x_extended_compare(lifter, a, b));
    else
        s390x_flags_put(lifter, width == 32 ? S390X_COMPARE_FLOATS : S390X_COMPARE_DOUBLES, a.words[0],
                        b.words[0]);
    return true;
}
