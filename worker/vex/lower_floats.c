/* VEX's operations on floats, alone and in vectors. */
#include "worker/vex/lower_floats.h"
#include "worker/vex/algebra.h"

enum { MAX_LANES = 8 };

static uint64_t pack(enum operation operation, unsigned operand_width, unsigned result_width) {
    return operation | operand_width << 8 | result_width << 16;
}

static unsigned operand_count(enum operation operation) {
#define X(name, code, operands) [code] = (operands),
    static const uint8_t counts[] = {OPERATIONS_FLOAT(X)};
#undef X
    return counts[operation];
}

struct value float_compute(struct expr_pool *pool, struct float_operation operation, struct value rounding,
                           const struct value operands[3]) {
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
    struct value operands[3] = {0};
    for (unsigned i = 0; i < operand_count(operation.operation); i++) operands[i] = arguments[1 + i];
    return float_compute(machine->pool, operation, arguments[0], operands);
}

struct word float_build(struct lifter *lifter, struct float_operation operation, struct word rounding,
                        const struct word *operands) {
    struct word arguments[4] = {rounding};
    unsigned count = operand_count(operation.operation);
    for (unsigned i = 0; i < count; i++) arguments[1 + i] = operands[i];
    return lifter_pure(lifter, compute,
                       pack(operation.operation, operation.operand_width, operation.result_width),
                       operation.result_width, arguments, 1 + count);
}

struct word float_test(struct lifter *lifter, enum operation operation, unsigned width, struct word a,
                       struct word b) {
    return float_build(lifter, (struct float_operation){operation, ROUND_NEAREST, width, 1},
                       lifter_constant(lifter, ROUND_NEAREST), (struct word[]){a, b});
}

term float_is_nan(struct algebra in, unsigned width, term a) {
    uint64_t infinity = width == 32 ? 0x7f800000 : UINT64_C(0x7ff0000000000000);
    return term_apply(in, OP_ULT, width - 1, term_constant(in, infinity), a);
}

/* Operations on lanes that are not among expr/operation.h's. */
enum { MINIMUM = 100, MAXIMUM };

/* Flags in a row's `other`. */
enum { ROUNDED = 1 /* the first argument is a rounding mode */, LOWEST_ONLY = 2 };

static struct word lane_result(struct lifter *lifter, const struct lowering *row, struct word rounding,
                               const struct word *operands) {
    struct algebra in = algebra_building(lifter->builder);
    unsigned width = row->width;
    struct word a = operands[0], b = operands[1];
    switch (row->operation) {
    case MINIMUM: return builder_ite(in.builder, float_test(lifter, OP_FLT, width, a, b), a, b);
    case MAXIMUM: return builder_ite(in.builder, float_test(lifter, OP_FLT, width, b, a), a, b);
    default:
        return float_build(lifter, (struct float_operation){row->operation, 0, width, width}, rounding,
                           operands);
    }
}

static struct operand lanewise(struct lifter *lifter, const struct lowering *row,
                               const struct operand *arguments) {
    struct word rounding =
        row->other & ROUNDED ? arguments++->words[0] : lifter_constant(lifter, ROUND_NEAREST);
    if (lifter->rounding_slot != ARCH_NO_SLOT) rounding = builder_get(lifter->builder, lifter->rounding_slot);
    unsigned count = MAX(1, arguments->width / row->width);
    unsigned inputs = row->operation >= MINIMUM ? 2 : operand_count(row->operation);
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
    return operand_of(lifter_apply(lifter, row->operation, row->width, arguments->words[0],
                                   row->operation == OP_AND ? ~sign : sign),
                      row->width);
}

/* The float that `a` was widened from, if there is one. */
static bool narrows_exactly(struct expr_pool *pool, struct value a, struct value *narrow) {
    if (a.expr) {
        if (a.expr->operation != OP_FCONVERT || a.expr->width != 64) return false;
        *narrow = value_of_expr(a.expr->operands[0]);
        return true;
    }
    *narrow = value_float(pool, (struct float_operation){OP_FCONVERT, ROUND_NEAREST, 64, 32}, (term[3]){a});
    return value_same(a, value_float(pool, (struct float_operation){OP_FCONVERT, ROUND_NEAREST, 32, 64},
                                     (term[3]){*narrow}));
}

/* VEX widens floats in order to compare them, which a solver need not do. */
static struct value order(struct machine *machine, const struct value *arguments, uint64_t width) {
    struct expr_pool *pool = machine->pool;
    struct value a = arguments[0], b = arguments[1], narrow_a, narrow_b;
    if (width == 64 && (a.expr || b.expr) && narrows_exactly(pool, a, &narrow_a) &&
        narrows_exactly(pool, b, &narrow_b)) {
        a = narrow_a;
        b = narrow_b;
        width = 32;
    }
    struct float_operation less = {OP_FLT, ROUND_NEAREST, width, 1},
                           equal = {OP_FEQ, ROUND_NEAREST, width, 1};
    struct value result =
        value_ite(pool, value_float(pool, equal, (term[3]){a, b}), value_of(Ircr_EQ), value_of(Ircr_UN));
    result = value_ite(pool, value_float(pool, less, (term[3]){a, b}), value_of(Ircr_LT), result);
    return value_ite(pool, value_float(pool, less, (term[3]){b, a}), value_of(Ircr_GT), result);
}

static struct operand compare(struct lifter *lifter, const struct lowering *row,
                              const struct operand *arguments) {
    struct word pair[] = {arguments[0].words[0], arguments[1].words[0]};
    return operand_of(lifter_pure(lifter, order, row->width, 7, pair, 2), 32);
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

const struct lowering float_lowerings[LOWERING_COUNT] = {
    ARITHMETIC(Add, OP_FADD), ARITHMETIC(Sub, OP_FSUB), ARITHMETIC(Mul, OP_FMUL), ARITHMETIC(Div, OP_FDIV),
    SCALARS(Sqrt, OP_FSQRT), VECTORS_128(Sqrt, OP_FSQRT, ROUNDED), VECTORS_256(Sqrt, OP_FSQRT, 0),
    SCALARS(MAdd, OP_FMA),
    VECTORS_128(Min, MINIMUM, 0), VECTORS_256(Min, MINIMUM, 0),
    VECTORS_128(Max, MAXIMUM, 0), VECTORS_256(Max, MAXIMUM, 0),
    LOWERING(CmpF32) = {compare, 0, 32, 0},           LOWERING(CmpF64) = {compare, 0, 64, 0},
    LOWERING(NegF32) = {change_sign, OP_XOR, 32, 0},  LOWERING(NegF64) = {change_sign, OP_XOR, 64, 0},
    LOWERING(AbsF32) = {change_sign, OP_AND, 32, 0},  LOWERING(AbsF64) = {change_sign, OP_AND, 64, 0},

    LOWERING(RoundF32toInt) = {convert, OP_FROUND, 32, 32}, LOWERING(RoundF64toInt) = {convert, OP_FROUND, 64, 64},
    LOWERING(F32toF64) = {convert_exactly, OP_FCONVERT, 32, 64}, LOWERING(F64toF32) = {convert, OP_FCONVERT, 64, 32},
    LOWERING(I32StoF64) = {convert_exactly, OP_FROM_SIGNED, 32, 64},
    LOWERING(I64StoF64) = {convert, OP_FROM_SIGNED, 64, 64},
    LOWERING(F64toI16S) = {convert, OP_TO_SIGNED, 64, 16}, LOWERING(F64toI32S) = {convert, OP_TO_SIGNED, 64, 32},
    LOWERING(F64toI64S) = {convert, OP_TO_SIGNED, 64, 64},
};
// clang-format on
