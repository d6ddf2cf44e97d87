/* What 32-bit ARM and AArch64 share, besides their flags. Warren builds all their float arithmetic itself:
 * VEX rounds fused operations twice, and has its own ideas of NaNs and ties. */
#pragma once

#include "worker/vex/arm_flags.h"
#include "worker/vex/float_formulas.h"

enum { ARM_FLOAT_FLAGS = 0x9f }; /* of exceptions, in the status register */

/* The first nine are in the order of AArch64's scalar opcodes. The comparisons give all ones or 0. */
enum arm_float_operation {
    ARM_FMUL,
    ARM_FDIV,
    ARM_FADD,
    ARM_FSUB,
    ARM_FMAX,
    ARM_FMIN,
    ARM_FMAXNM,
    ARM_FMINNM,
    ARM_FNMUL,
    ARM_FABD,
    ARM_FCMEQ,
    ARM_FCMGE,
    ARM_FCMGT,
    ARM_FACGE,
    ARM_FACGT,
};

struct word arm_float_binary(struct lifter *lifter, enum arm_float_operation operation, unsigned width,
                             struct word a, struct word b);
struct word arm_float_root(struct lifter *lifter, unsigned width, struct word a);
struct word arm_float_fused(struct lifter *lifter, unsigned width, struct word a, struct word b,
                            struct word addend);
/* Of integers with `fraction` bits after the point. */
struct word arm_float_to_fixed(struct lifter *lifter, unsigned width, struct word rounding, struct word a,
                               struct integer_type to, unsigned fraction);
struct word arm_float_of_fixed(struct lifter *lifter, unsigned width, struct word rounding, struct word a,
                               struct integer_type from, unsigned fraction);

/* The present rounding mode, and the one that two bits of an instruction name. */
struct word arm_rounding(struct lifter *lifter);
struct word arm_rounding_named(struct lifter *lifter, unsigned bits);
/* Takes what is modelled from a new value of FPCR or FPSCR. */
void arm_float_control(struct lifter *lifter, struct word bits);

/* For struct processor. */
bool arm_lower_operation(struct lifter *lifter, IROp operation, const struct operand *arguments,
                         struct operand *result);

/* Each has a file. False, with nothing built, for an instruction that is not theirs. */
bool aarch64_build_float(struct lifter *lifter, uint32_t bits);
bool arm_build_float(struct lifter *lifter, uint32_t bits);
bool arm_build_neon(struct lifter *lifter, uint32_t bits);
