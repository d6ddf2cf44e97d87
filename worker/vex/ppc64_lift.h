/* What the parts of the lifter for 64-bit PowerPC share. */
#pragma once

#include "worker/arch/ppc64.h"
#include "worker/vex/float_formulas.h"

/* Where the numbers of registers are in an instruction, counted from its lowest bit. */
enum ppc64_field { FIELD_T = 21, FIELD_A = 16, FIELD_B = 11, FIELD_C = 6 };

/* ppc64_floats.c, for struct encoding and struct processor. */
bool ppc64_build_float(struct lifter *lifter, uint32_t bits);
bool ppc64_lower_float(struct lifter *lifter, IROp operation, const struct operand *arguments,
                       struct operand *result);
