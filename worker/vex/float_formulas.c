#include "worker/vex/float_formulas.h"

static unsigned fraction_width(unsigned width) { return width == 32 ? 23 : 52; }
static uint64_t quiet_bit(unsigned width) { return bits_sign(fraction_width(width)); }
static uint64_t default_nan(unsigned width) { return bits_mask(width - 1) & ~(quiet_bit(width) - 1); }

struct word float_power_of_two(struct lifter *lifter, unsigned width, int exponent) {
    return lifter_constant(lifter, (uint64_t)(exponent + (width == 32 ? 127 : 1023))
                                       << fraction_width(width));
}

struct word float_negated(struct lifter *lifter, unsigned width, struct word a) {
    return lifter_apply(lifter, OP_XOR, width, a, bits_sign(width));
}

struct word float_build_is_nan(struct lifter *lifter, unsigned width, struct word a) {
    return term_word(float_is_nan(algebra_building(lifter->builder), width, term_of_word(a)));
}

struct word float_build_test(struct lifter *lifter, enum operation operation, unsigned width, struct word a,
                             struct word b) {
    return term_word(
        float_test(algebra_building(lifter->builder), operation, width, term_of_word(a), term_of_word(b)));
}

static term is_quiet_nan(struct algebra in, unsigned width, term a) {
    return term_apply(in, OP_ULE, width - 1, term_constant(in, default_nan(width)), a);
}

static term choose_nan(struct algebra in, enum nan_rule rule, unsigned width, const term *operands,
                       unsigned count) {
    term nan = term_constant(in, default_nan(width));
    for (unsigned signalling = 0; signalling <= (rule != NAN_POWER); signalling++) {
        for (unsigned i = count; i--;) {
            term is_chosen = float_is_nan(in, width, operands[i]);
            if (signalling)
                is_chosen = term_and(in, is_chosen, term_not(in, is_quiet_nan(in, width, operands[i])));
            nan = term_ite(in, is_chosen, operands[i], nan);
        }
    }
    return term_with(in, OP_OR, width, nan, quiet_bit(width));
}

static term is_zero_times_infinity(struct algebra in, unsigned width, term a, term b) {
    return term_and(in, term_with(in, OP_EQ, width - 1, a, 0),
                    term_with(in, OP_EQ, width - 1, b, default_nan(width) - quiet_bit(width)));
}

static term choose_fused_nan(struct algebra in, enum nan_rule rule, unsigned width, const term *operands) {
    term a = operands[0], b = operands[1], addend = operands[2];
    if (rule == NAN_POWER) return choose_nan(in, rule, width, (term[]){a, addend, b}, 3);
    if (rule == NAN_S390) return choose_nan(in, rule, width, operands, 3);
    term is_invalid =
        term_or(in, is_zero_times_infinity(in, width, a, b), is_zero_times_infinity(in, width, b, a));
    return term_ite(in, term_and(in, is_invalid, is_quiet_nan(in, width, addend)),
                    term_constant(in, default_nan(width)),
                    choose_nan(in, rule, width, (term[]){addend, a, b}, 3));
}

/* The rounding mode comes before the operands. */
static struct value compute(struct machine *machine, const struct value *arguments, uint64_t packed) {
    struct algebra in = algebra_running(machine);
    unsigned operation = packed & 0xff, width = packed >> 8 & 0xff, rule = packed >> 16;
    term result = float_compute(in.pool, (struct float_operation){operation, ROUND_NEAREST, width, width},
                                arguments[0], arguments + 1);
    term is_nan = float_is_nan(result.expr ? in : concrete_algebra, width, result);
    if (value_is(is_nan, 0)) return result;
    return term_ite(in, is_nan,
                    operation == OP_FMA
                        ? choose_fused_nan(in, rule, width, arguments + 1)
                        : choose_nan(in, rule, width, arguments + 1, operation_operand_count(operation)),
                    result);
}

struct word float_arithmetic(struct lifter *lifter, enum nan_rule rule, enum operation operation,
                             unsigned width, struct word rounding, const struct word *operands) {
    struct word arguments[4] = {rounding};
    unsigned count = operation_operand_count(operation);
    for (unsigned i = 0; i < count; i++) arguments[1 + i] = operands[i];
    return lifter_pure(lifter, compute, operation | width << 8 | rule << 16, width, arguments, 1 + count);
}

struct word float_extreme(struct lifter *lifter, enum nan_rule rule, unsigned width, bool is_greater,
                          bool prefers_numbers, const struct word operands[2]) {
    struct algebra in = algebra_building(lifter->builder);
    term pair[] = {term_of_word(operands[0]), term_of_word(operands[1])};
    for (unsigned i = 0; i < 2 && prefers_numbers; i++) {
        term is_passed =
            term_and(in, is_quiet_nan(in, width, pair[i]), term_not(in, float_is_nan(in, width, pair[!i])));
        pair[i] = term_ite(in, is_passed, pair[!i], pair[i]);
    }
    term number =
        term_ite(in, float_test(in, OP_FLT, width, pair[is_greater], pair[!is_greater]), pair[0], pair[1]);
    number = term_ite(in, float_test(in, OP_FEQ, width, pair[0], pair[1]),
                      term_apply(in, is_greater ? OP_AND : OP_OR, width, pair[0], pair[1]), number);
    return term_word(term_ite(in, float_are_unordered(in, width, pair[0], pair[1]),
                              choose_nan(in, rule, width, pair, 2), number));
}

static struct word convert(struct lifter *lifter, enum operation operation, unsigned from, unsigned to,
                           struct word rounding, struct word a) {
    return float_build(lifter, (struct float_operation){operation, ROUND_NEAREST, from, to}, rounding, &a);
}

static struct word exactly(struct lifter *lifter, enum operation operation, unsigned width, struct word a,
                           struct word b) {
    return float_build(lifter, (struct float_operation){operation, ROUND_NEAREST, width, width},
                       lifter_constant(lifter, ROUND_NEAREST), (struct word[]){a, b});
}

struct word float_resized(struct lifter *lifter, unsigned width, struct word rounding, struct word a) {
    return convert(lifter, OP_FCONVERT, width, 96 - width,
                   width == 32 ? lifter_constant(lifter, ROUND_NEAREST) : rounding, a);
}

static bool rounds_ties_away(struct lifter *lifter, struct word rounding) {
    uint64_t mode = 0;
    return builder_is_constant(lifter->builder, rounding, &mode) && mode == ROUND_TIES_AWAY;
}

struct word float_integral(struct lifter *lifter, unsigned width, struct word rounding, struct word a) {
    if (!rounds_ties_away(lifter, rounding)) return convert(lifter, OP_FROUND, width, width, rounding, a);
    struct builder *builder = lifter->builder;
    struct word whole = convert(lifter, OP_FROUND, width, width, lifter_constant(lifter, ROUND_TO_ZERO), a);
    struct word rest = builder_extract(builder, exactly(lifter, OP_FSUB, width, a, whole), 0, width - 1);
    struct word step =
        builder_apply(builder, OP_OR, width, lifter_apply(lifter, OP_AND, width, a, bits_sign(width)),
                      float_power_of_two(lifter, width, 0));
    return builder_ite(builder,
                       float_build_test(lifter, OP_FLE, width, float_power_of_two(lifter, width, -1), rest),
                       exactly(lifter, OP_FADD, width, whole, step), whole);
}

/* OP_TO_SIGNED gives the least integer for whatever does not fit. */
static struct word to_signed(struct lifter *lifter, unsigned width, struct word rounding, struct word a,
                             unsigned to) {
    struct builder *builder = lifter->builder;
    struct word integer = convert(lifter, OP_TO_SIGNED, width, to, rounding, a);
    struct word limit = builder_ite(builder, builder_extract(builder, a, width - 1, 1), integer,
                                    lifter_constant(lifter, bits_sign(to) - 1));
    limit = builder_ite(builder, float_build_is_nan(lifter, width, a), lifter_constant(lifter, 0), limit);
    return builder_ite(builder, lifter_apply(lifter, OP_EQ, to, integer, bits_sign(to)), limit, integer);
}

struct word float_to_integer(struct lifter *lifter, unsigned width, struct word rounding, struct word a,
                             struct integer_type to) {
    struct builder *builder = lifter->builder;
    if (rounds_ties_away(lifter, rounding)) {
        a = float_integral(lifter, width, rounding, a);
        rounding = lifter_constant(lifter, ROUND_TO_ZERO);
    }
    if (to.is_signed) return to_signed(lifter, width, rounding, a, to.width);
    struct word integer = to_signed(lifter, width, rounding, a, 64),
                greatest = lifter_constant(lifter, bits_mask(to.width));
    integer = builder_ite(builder, lifter_apply(lifter, OP_SLT, 64, integer, 0), lifter_constant(lifter, 0),
                          integer);
    if (to.width < 64)
        return builder_ite(builder, builder_apply(builder, OP_ULT, 64, integer, greatest),
                           builder_extract(builder, integer, 0, to.width), greatest);
    struct word half = float_power_of_two(lifter, width, 63);
    struct word excess = to_signed(lifter, width, rounding, exactly(lifter, OP_FSUB, width, a, half), 64);
    return builder_ite(builder, float_build_test(lifter, OP_FLE, width, half, a),
                       lifter_apply(lifter, OP_OR, 64, excess, bits_sign(64)), integer);
}

struct word float_to_integer_or_least(struct lifter *lifter, unsigned width, struct word rounding,
                                      struct word a, struct integer_type to) {
    struct word integer = float_to_integer(lifter, width, rounding, a, to);
    if (!to.is_signed) return integer;
    return builder_ite(lifter->builder, float_build_is_nan(lifter, width, a),
                       lifter_constant(lifter, bits_sign(to.width)), integer);
}

/* A large unsigned number is halved first. The bit that falls off still counts for the rounding. */
struct word float_of_integer(struct lifter *lifter, unsigned width, struct word rounding, struct word a,
                             struct integer_type from) {
    struct builder *builder = lifter->builder;
    if (from.is_signed) return convert(lifter, OP_FROM_SIGNED, from.width, width, rounding, a);
    struct word small =
        convert(lifter, OP_FROM_SIGNED, 64, width, rounding, builder_extract(builder, a, 0, from.width));
    if (from.width < 64) return small;
    struct word half = builder_apply(builder, OP_OR, 64, builder_extract(builder, a, 1, 63),
                                     builder_extract(builder, a, 0, 1));
    half = convert(lifter, OP_FROM_SIGNED, 64, width, rounding, half);
    return builder_ite(builder, builder_extract(builder, a, 63, 1),
                       exactly(lifter, OP_FADD, width, half, half), small);
}
