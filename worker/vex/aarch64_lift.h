/* The fields and registers of an AArch64 instruction. */
#pragma once

#include "worker/arch/aarch64.h"
#include "worker/vex/arm_family.h"

/* Where the numbers of registers are. */
enum aarch64_field { FIELD_D = 0, FIELD_N = 5, FIELD_A = 10, FIELD_M = 16 };
enum { AARCH64_ZERO_REGISTER = 31 };

static inline struct word aarch64_get(struct lifter *lifter, uint32_t bits, enum aarch64_field field,
                                      unsigned width) {
    unsigned number = instruction_field(bits, field, 5);
    if (number == AARCH64_ZERO_REGISTER) return lifter_constant(lifter, 0);
    return builder_extract(lifter->builder, builder_get(lifter->builder, AARCH64_X0 + number), 0, width);
}

static inline void aarch64_put(struct lifter *lifter, uint32_t bits, enum aarch64_field field,
                               struct word word) {
    unsigned number = instruction_field(bits, field, 5);
    if (number != AARCH64_ZERO_REGISTER) builder_put(lifter->builder, AARCH64_X0 + number, word);
}
