#include "worker/vex/arm_family.h"

#include "worker/arch/arm_family.h"

struct word arm_rounding(struct lifter *lifter) {
    return builder_get(lifter->builder, ARM_FAMILY_ROUNDING);
}

/* ARM has up before down. */
static struct word renumber_rounding(struct lifter *lifter, struct word mode) {
    struct builder *builder = lifter->builder;
    return builder_concat(builder, mode, 1, builder_extract(builder, mode, 1, 1), 1);
}

struct word arm_rounding_named(struct lifter *lifter, unsigned bits) {
    return renumber_rounding(lifter, lifter_constant(lifter, bits));
}

void arm_float_control(struct lifter *lifter, struct word bits) {
    enum { ROUNDING_BIT = 22, FLUSH_TO_ZERO = 1 << 24, DEFAULT_NAN = 1 << 25 };
    struct word unmodelled = lifter_apply(lifter, OP_AND, 32, bits, FLUSH_TO_ZERO | DEFAULT_NAN);
    lifter_assume_if(lifter, lifter_apply(lifter, OP_NE, 32, unmodelled, 0),
                     "small floats are not flushed to zero, and NaNs keep their bits");
    builder_put(lifter->builder, ARM_FAMILY_ROUNDING,
                renumber_rounding(lifter, builder_extract(lifter->builder, bits, ROUNDING_BIT, 2)));
}

static struct word arithmetic(struct lifter *lifter, enum operation operation, unsigned width,
                              const struct word *operands) {
    return float_arithmetic(lifter, NAN_ARM, operation, width, arm_rounding(lifter), operands);
}

struct word arm_float_binary(struct lifter *lifter, enum arm_float_operation operation, unsigned width,
                             struct word a, struct word b) {
    static const uint8_t meanings[] = {OP_FMUL, OP_FDIV, OP_FADD, OP_FSUB, [ARM_FCMEQ] = OP_FEQ,
                                       OP_FLE,  OP_FLT,  OP_FLE,  OP_FLT};
    struct builder *builder = lifter->builder;
    struct word pair[] = {a, b};
    switch (operation) {
    case ARM_FMUL ... ARM_FSUB: return arithmetic(lifter, meanings[operation], width, pair);
    case ARM_FMAX ... ARM_FMINNM:
        return float_extreme(lifter, NAN_ARM, width, operation % 2 == ARM_FMAX % 2, operation >= ARM_FMAXNM,
                             pair);
    case ARM_FNMUL: return float_negated(lifter, width, arithmetic(lifter, OP_FMUL, width, pair));
    case ARM_FABD: return builder_extract(builder, arithmetic(lifter, OP_FSUB, width, pair), 0, width - 1);
    default:
        for (unsigned i = 0; i < 2 && operation >= ARM_FACGE; i++)
            pair[i] = builder_extract(builder, pair[i], 0, width - 1);
        return builder_sext(builder, float_build_test(lifter, meanings[operation], width, pair[1], pair[0]),
                            1, width);
    }
}

struct word arm_float_root(struct lifter *lifter, unsigned width, struct word a) {
    return arithmetic(lifter, OP_FSQRT, width, &a);
}

struct word arm_float_fused(struct lifter *lifter, unsigned width, struct word a, struct word b,
                            struct word addend) {
    return arithmetic(lifter, OP_FMA, width, (struct word[]){a, b, addend});
}

static struct word scaled(struct lifter *lifter, unsigned width, struct word a, int exponent) {
    return exponent
               ? arm_float_binary(lifter, ARM_FMUL, width, a, float_power_of_two(lifter, width, exponent))
               : a;
}

struct word arm_float_to_fixed(struct lifter *lifter, unsigned width, struct word rounding, struct word a,
                               struct integer_type to, unsigned fraction) {
    return float_to_integer(lifter, width, rounding, scaled(lifter, width, a, (int)fraction), to);
}

struct word arm_float_of_fixed(struct lifter *lifter, unsigned width, struct word rounding, struct word a,
                               struct integer_type from, unsigned fraction) {
    return scaled(lifter, width, float_of_integer(lifter, width, rounding, a, from), -(int)fraction);
}

bool arm_lower_operation(struct lifter *lifter, IROp operation, G_GNUC_UNUSED const struct operand *arguments,
                         struct operand *result) {
    if (!float_lowering_computes(operation)) return false;
    lifter_unsupported(lifter);
    *result = operand_zero(lifter, 64);
    return true;
}
