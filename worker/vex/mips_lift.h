/* What the parts of MIPS32's lifter share. */
#pragma once

#include "worker/arch/mips.h"
#include "worker/vex/survey.h"

/* An instruction's fields, named as for integers. For the FPU, rs is the format, rt is ft, rd is fs, and sa
 * is fd. */
struct mips_instruction {
    uint32_t bits;
    unsigned opcode, rs, rt, rd, sa, function;
    int32_t immediate;
};

enum {
    MIPS_SPECIAL = 0x00,
    MIPS_REGIMM = 0x01,
    MIPS_COP1 = 0x11,
    MIPS_COP1X = 0x13,
    MIPS_LWC1 = 0x31,
    MIPS_LDC1 = 0x35,
    MIPS_SWC1 = 0x39,
    MIPS_SDC1 = 0x3d,
};

static inline struct word mips_get(struct lifter *lifter, unsigned number) {
    if (!number) return lifter_constant(lifter, 0);
    struct word word = builder_get(lifter->builder, MIPS_R0 + number);
    return is_probed(lifter) ? probe_register(lifter, PROBE_REGISTER_READ, MIPS_R0 + number, 0, 32, word)
                             : word;
}

static inline void mips_put(struct lifter *lifter, unsigned number, struct word word) {
    if (number) lifter_put_bits(lifter, MIPS_R0 + number, 0, 32, word);
}

/* Of a load or a store. */
static inline struct word mips_address(struct lifter *lifter, struct mips_instruction instruction) {
    return lifter_apply(lifter, OP_ADD, 32, mips_get(lifter, instruction.rs),
                        (uint64_t)instruction.immediate);
}

/* Any of the FPU's instructions but a branch. */
void mips_float(struct lifter *lifter, struct mips_instruction instruction);
/* Whether the condition bit that rt names has the value that it names, as in bc1t and movf. */
struct word mips_float_condition(struct lifter *lifter, struct mips_instruction instruction);
