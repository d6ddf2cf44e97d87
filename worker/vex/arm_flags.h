/* N, Z, C and V of 32-bit ARM and AArch64, which are computed on demand from the thunk of arch/arm_family.h.
 */
#pragma once

#include "worker/vex/lifter.h"

/* A question about the flags. The first fourteen are the condition codes, where an odd one is the negation of
 * the one before. */
enum arm_question {
    ARM_EQUAL = 0,
    ARM_CARRY = 2,
    ARM_NEGATIVE = 4,
    ARM_OVERFLOW = 6,
    ARM_HIGHER = 8,
    ARM_GREATER_OR_EQUAL = 10,
    ARM_GREATER = 12,
    ARM_ALWAYS = 14,
    ARM_ALL_FLAGS = 16, /* in bits 31 to 28 */
};

struct word arm_flags_ask(struct lifter *lifter, enum arm_question question);
/* VEX's helpers. The parameter of the first is a question. */
call_lowering arm_flags_call, arm_flags_condition;

/* From bits 31 to 28. */
void arm_flags_set(struct lifter *lifter, struct word flags);
/* N, Z, C and V in four bits, as a comparison of floats sets them. */
struct word arm_flags_of_floats(struct lifter *lifter, unsigned width, struct word a, struct word b);
/* After an instruction that has put the thunk: simplifies it, and may let the builder drop what it does not
 * read. */
void arm_flags_tidy(struct lifter *lifter, bool may_discard);
