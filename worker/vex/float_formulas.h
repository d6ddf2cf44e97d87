/* Float operations that several processors have, and that expr/operation.h, which follows SSE, has not. */
#pragma once

#include "worker/vex/lower_floats.h"

/* Which operand's NaN comes out. Under every rule, an invalid operation gives a positive one. */
enum nan_rule {
    NAN_ARM,   /* the first that signals, or else the first; an addend comes before the factors */
    NAN_S390,  /* likewise, but an addend comes after them */
    NAN_POWER, /* the first; an addend comes between the factors */
};

enum { ROUND_TIES_AWAY = ROUND_TO_ZERO + 1 }; /* only as a constant, and only where it says so */

struct integer_type {
    unsigned width;
    bool is_signed;
};

/* The float 2 to that power. */
struct word float_power_of_two(struct lifter *lifter, unsigned width, int exponent);
struct word float_negated(struct lifter *lifter, unsigned width, struct word a);
struct word float_build_is_nan(struct lifter *lifter, unsigned width, struct word a);
struct word float_build_test(struct lifter *lifter, enum operation operation, unsigned width, struct word a,
                             struct word b);

/* From OP_FADD to OP_FSQRT. */
struct word float_arithmetic(struct lifter *lifter, enum nan_rule rule, enum operation operation,
                             unsigned width, struct word rounding, const struct word *operands);
/* As the greater or the lesser, where -0 is less than 0. With `prefers_numbers`, one quiet NaN is passed
 * over. */
struct word float_extreme(struct lifter *lifter, enum nan_rule rule, unsigned width, bool is_greater,
                          bool prefers_numbers, const struct word operands[2]);
/* To the other width. */
struct word float_resized(struct lifter *lifter, unsigned width, struct word rounding, struct word a);
/* These two may round ties away. An integer saturates, and is 0 for a NaN. */
struct word float_integral(struct lifter *lifter, unsigned width, struct word rounding, struct word a);
struct word float_to_integer(struct lifter *lifter, unsigned width, struct word rounding, struct word a,
                             struct integer_type to);
/* The same, but a NaN gives the least integer. */
struct word float_to_integer_or_least(struct lifter *lifter, unsigned width, struct word rounding,
                                      struct word a, struct integer_type to);
struct word float_of_integer(struct lifter *lifter, unsigned width, struct word rounding, struct word a,
                             struct integer_type from);
