/* VEX's operations on floats, alone and in vectors. */
#include "worker/vex/lower_floats.h"
#include "worker/vex/algebra.h"

enum { MAX_LANES = 8 };

static uint64_t pack(enum operation operation, unsigned operand_width, unsigned result_width) {
    return operation | operand_width << 8 | result_width << 16;
}

static uint64_t infinity(unsigned width) { return width == 32 ? 0x7f800000 : UINT64_C(0x7ff0000000000000); }

static bool is_normal(uint64_t bits, unsigned width) {
    uint64_t exponent = bits & infinity(width);
    return exponent && exponent != infinity(width);
}

static bool host_rounds_to_nearest(void) {
    volatile double one = 1;
    return one + 0x1.8p-53 > one && -one - 0x1.8p-53 < -one;
}

#define HOST_ARITHMETIC(name, type, bits_type)                                      \
    static uint64_t name(enum operation operation, uint64_t left, uint64_t right) { \
        union {                                                                     \
            bits_type bits;                                                         \
            type number;                                                            \
        } a = {left}, b = {right};                                                  \
        switch (operation) {                                                        \
        case OP_FADD: a.number += b.number; break;                                  \
        case OP_FSUB: a.number -= b.number; break;                                  \
        case OP_FMUL: a.number *= b.number; break;                                  \
        default: a.number /= b.number;                                              \
        }                                                                           \
        return a.bits;                                                              \
    }
HOST_ARITHMETIC(on_floats, float, uint32_t)
HOST_ARITHMETIC(on_doubles, double, uint64_t)

/* Basic arithmetic on normal numbers, which no setting of the host but its rounding can change. Reading those
 * settings is most of the time of float_apply. */
static bool compute_quickly(struct float_operation operation, struct value rounding,
                            const struct value *operands, uint64_t *result) {
    unsigned width = operation.operand_width;
    if (operation.operation > OP_FDIV || !value_is(rounding, ROUND_NEAREST) ||
        !values_are_concrete(operands, 2) || !is_normal(operands[0].bits, width) ||
        !is_normal(operands[1].bits, width) || !host_rounds_to_nearest())
        return false;
    *result = (width == 32 ? on_floats : on_doubles)(operation.operation, operands[0].bits, operands[1].bits);
    return is_normal(*result, width);
}

struct value float_compute(struct expr_pool *pool, struct float_operation operation, struct value rounding,
                           const struct value *operands) {
    uint64_t bits;
    if (compute_quickly(operation, rounding, operands, &bits)) return value_of(bits);
    if (!rounding.expr) {
        operation.rounding = rounding.bits & 3;
        return value_float(pool, operation, operands);
    }
    struct value results[4];
    for (unsigned mode = 0; mode < 4; mode++) {
        operation.rounding = mode;
        results[mode] = value_float(pool, operation, operands);
    }
    return value_select(pool, value_extract(pool, rounding, 0, 2), operation.result_width, results, 4);
}

/* The rounding mode comes before the operands. */
static struct value compute(struct machine *machine, const struct value *arguments, uint64_t packed) {
    struct float_operation operation = {packed & 0xff, ROUND_NEAREST, packed >> 8 & 0xff, packed >> 16};
    return float_compute(machine->pool, operation, arguments[0], arguments + 1);
}

struct word float_build(struct lifter *lifter, struct float_operation operation, struct word rounding,
                        const struct word *operands) {
    struct word arguments[4] = {rounding};
    unsigned count = operation_operand_count(operation.operation);
    for (unsigned i = 0; i < count; i++) arguments[1 + i] = operands[i];
    return lifter_pure(lifter, compute,
                       pack(operation.operation, operation.operand_width, operation.result_width),
                       operation.result_width, arguments, 1 + count);
}

/* Orders as the number does, which is not a NaN. */
static int64_t rank(uint64_t bits, unsigned width) {
    int64_t magnitude = (int64_t)(bits & bits_mask(width - 1));
    return bits >> (width - 1) & 1 ? -magnitude : magnitude;
}

static struct value test_at_run_time(struct machine *machine, const struct value *operands, uint64_t packed) {
    return float_test(algebra_running(machine), packed & 0xff, packed >> 8 & 0xff, operands[0], operands[1]);
}

term float_test(struct algebra in, enum operation operation, unsigned width, term a, term b) {
    if (in.builder) {
        struct helper_call call = {test_at_run_time, HELPER_PURE, pack(operation, width, 1), 1};
        return term_of_word(builder_call(in.builder, call, (struct word[]){term_word(a), term_word(b)}, 2));
    }
    if (a.expr || b.expr)
        return value_float(in.pool, (struct float_operation){operation, ROUND_NEAREST, width, 1},
                           (term[3]){a, b});
    if (float_are_unordered(concrete_algebra, width, a, b).bits) return value_of(0);
    int64_t left = rank(a.bits, width), right = rank(b.bits, width);
    return value_of(operation == OP_FEQ ? left == right : operation == OP_FLT ? left < right : left <= right);
}

term float_is_nan(struct algebra in, unsigned width, term a) {
    return term_apply(in, OP_ULT, width - 1, term_constant(in, infinity(width)), a);
}

term float_are_unordered(struct algebra in, unsigned width, term a, term b) {
    return term_or(in, float_is_nan(in, width, a), float_is_nan(in, width, b));
}

/* Operations on lanes that are not among expr/operation.h's. */
enum { MINIMUM = 100, MAXIMUM };

/* Flags in a row's `other`. */
enum { ROUNDED = 1 /* the first argument is a rounding mode */, LOWEST_ONLY = 2 };

static struct word lane_result(struct lifter *lifter, const struct lowering *row, struct word rounding,
                               const struct word *operands) {
    unsigned width = row->width;
    if (row->operation < MINIMUM)
        return float_build(lifter, (struct float_operation){row->operation, 0, width, width}, rounding,
                           operands);
    struct algebra in = algebra_building(lifter->builder);
    term a = term_of_word(operands[0]), b = term_of_word(operands[1]);
    term takes_first =
        row->operation == MINIMUM ? float_test(in, OP_FLT, width, a, b) : float_test(in, OP_FLT, width, b, a);
    return term_word(term_ite(in, takes_first, a, b));
}

static struct operand lanewise(struct lifter *lifter, const struct lowering *row,
                               const struct operand *arguments) {
    struct word rounding =
        row->other & ROUNDED ? arguments++->words[0] : lifter_constant(lifter, ROUND_NEAREST);
    if (lifter->rounding_slot != ARCH_NO_SLOT) rounding = builder_get(lifter->builder, lifter->rounding_slot);
    unsigned count = MAX(1, arguments->width / row->width);
    unsigned inputs = row->operation >= MINIMUM ? 2 : operation_operand_count(row->operation);
    struct word lanes[MAX_LANES];
    for (unsigned lane = 0; lane < count; lane++) {
        struct word operands[3] = {0};
        for (unsigned i = 0; i < inputs; i++)
            operands[i] = operand_lane(lifter, &arguments[i], row->width, lane);
        lanes[lane] =
            lane && row->other & LOWEST_ONLY ? operands[0] : lane_result(lifter, row, rounding, operands);
    }
    struct operand result = operand_of_lanes(lifter, lanes, row->width, count);
    if (row->other & LOWEST_ONLY) result.words[1] = arguments->words[1];
    return result;
}

/* From `width` to `other` bits, rounded as the first argument says. */
static struct operand convert(struct lifter *lifter, const struct lowering *row,
                              const struct operand *arguments) {
    struct float_operation operation = {row->operation, ROUND_NEAREST, row->width, row->other};
    return operand_of(float_build(lifter, operation, arguments[0].words[0], arguments[1].words), row->other);
}

static struct operand convert_exactly(struct lifter *lifter, const struct lowering *row,
                                      const struct operand *arguments) {
    return convert(lifter, row, (struct operand[]){operand_zero(lifter, 32), *arguments});
}

static struct operand change_sign(struct lifter *lifter, const struct lowering *row,
                                  const struct operand *arguments) {
    uint64_t sign = UINT64_C(1) << (row->width - 1);
    if (arguments->width > row->width) sign |= sign << 32;
    struct operand result = *arguments;
    for (unsigned i = 0; i < operand_words(result.width); i++)
        result.words[i] = lifter_apply(lifter, row->operation, MIN(result.width, 64), result.words[i],
                                       row->operation == OP_AND ? ~sign : sign);
    return result;
}

bool float_lowering_computes(IROp operation) {
    const struct lowering *row = &float_lowerings[operation - Iop_INVALID];
    return row->lower && row->lower != change_sign;
}

/* The bits of VEX's result are x86's CF, PF and ZF. */
static struct operand compare(struct lifter *lifter, const struct lowering *row,
                              const struct operand *arguments) {
    struct algebra in = algebra_building(lifter->builder);
    term a = term_of_word(arguments[0].words[0]), b = term_of_word(arguments[1].words[0]);
    term unordered = float_are_unordered(in, row->width, a, b);
    term result = term_concat(in, unordered, 1, term_not(in, float_test(in, OP_FLE, row->width, b, a)), 2);
    result = term_concat(in, term_or(in, unordered, float_test(in, OP_FEQ, row->width, a, b)), 1, result, 6);
    return operand_of(term_word(result), 32);
}

// clang-format off
#define SCALARS(name, operation)                               \
    LOWERING(name##F32) = {lanewise, operation, 32, ROUNDED}, \
    LOWERING(name##F64) = {lanewise, operation, 64, ROUNDED}
#define VECTORS_128(name, operation, flags)                                                                     \
    LOWERING(name##32Fx4) = {lanewise, operation, 32, flags}, LOWERING(name##64Fx2) = {lanewise, operation, 64, flags}, \
    LOWERING(name##32F0x4) = {lanewise, operation, 32, LOWEST_ONLY},                                            \
    LOWERING(name##64F0x2) = {lanewise, operation, 64, LOWEST_ONLY}
#define VECTORS_256(name, operation, flags) \
    LOWERING(name##32Fx8) = {lanewise, operation, 32, flags}, LOWERING(name##64Fx4) = {lanewise, operation, 64, flags}
#define ARITHMETIC(name, operation) \
    SCALARS(name, operation), VECTORS_128(name, operation, ROUNDED), VECTORS_256(name, operation, ROUNDED)
#define SIGNS(name, operation)                                                                                  \
    LOWERING(name##F32) = {change_sign, operation, 32, 0},   LOWERING(name##F64) = {change_sign, operation, 64, 0},   \
    LOWERING(name##32Fx2) = {change_sign, operation, 32, 0}, LOWERING(name##32Fx4) = {change_sign, operation, 32, 0}, \
    LOWERING(name##64Fx2) = {change_sign, operation, 64, 0}

const struct lowering float_lowerings[LOWERING_COUNT] = {
    ARITHMETIC(Add, OP_FADD), ARITHMETIC(Sub, OP_FSUB), ARITHMETIC(Mul, OP_FMUL), ARITHMETIC(Div, OP_FDIV),
    SCALARS(Sqrt, OP_FSQRT), VECTORS_128(Sqrt, OP_FSQRT, ROUNDED), VECTORS_256(Sqrt, OP_FSQRT, 0),
    SCALARS(MAdd, OP_FMA),
    VECTORS_128(Min, MINIMUM, 0), VECTORS_256(Min, MINIMUM, 0),
    VECTORS_128(Max, MAXIMUM, 0), VECTORS_256(Max, MAXIMUM, 0),
    LOWERING(CmpF32) = {compare, 0, 32, 0},           LOWERING(CmpF64) = {compare, 0, 64, 0},
    SIGNS(Neg, OP_XOR), SIGNS(Abs, OP_AND),

    LOWERING(RoundF32toInt) = {convert, OP_FROUND, 32, 32}, LOWERING(RoundF64toInt) = {convert, OP_FROUND, 64, 64},
    LOWERING(F32toF64) = {convert_exactly, OP_FCONVERT, 32, 64}, LOWERING(F64toF32) = {convert, OP_FCONVERT, 64, 32},
    LOWERING(I32StoF64) = {convert_exactly, OP_FROM_SIGNED, 32, 64},
    LOWERING(I64StoF64) = {convert, OP_FROM_SIGNED, 64, 64},
    LOWERING(F64toI16S) = {convert, OP_TO_SIGNED, 64, 16}, LOWERING(F64toI32S) = {convert, OP_TO_SIGNED, 64, 32},
    LOWERING(F64toI64S) = {convert, OP_TO_SIGNED, 64, 64},
};
// clang-format on
