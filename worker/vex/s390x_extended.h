/* s390x's floats of 128 bits. A path that calculates with a symbolic one fails. */
#pragma once

#include "worker/vex/lifter.h"

/* As processor.lower_operation. */
bool s390x_extended_lower(struct lifter *lifter, IROp operation, const struct operand *arguments,
                          struct operand *result);
/* The condition code. */
struct word s390x_extended_compare(struct lifter *lifter, struct operand a, struct operand b);
/* Whether it is a NaN, or does not round to an integer of that kind. */
struct word s390x_extended_overflows(struct lifter *lifter, struct operand a, struct word rounding,
                                     unsigned width, bool is_signed);
