/* What the parts of s390x's lifter share.
 *
 *   s390x_lift.c     which instructions are left to VEX, and VEX's big-endian register file
 *   s390x_flags.c    the condition code
 *   s390x_storage.c  storage-to-storage and string instructions, and EXECUTE
 *   s390x_float.c    binary floats */
#pragma once

#include "worker/arch/s390x.h"
#include "worker/vex/algebra.h"
#include "worker/vex/lifter.h"

/* An instruction is a number of 48 bits, with zeros after a shorter one. Its bits are counted from the left,
 * as the manual counts them. */
static inline unsigned s390x_field(uint64_t instruction, unsigned first, unsigned width) {
    return (unsigned)(instruction >> (48 - first - width) & bits_mask(width));
}

/* From an index, a base and a displacement that start at bit 12, as in the formats RX, RXE and RXY. */
struct word s390x_indexed_address(struct lifter *lifter, uint64_t instruction);
/* From the base and the short displacement that start at that bit. */
struct word s390x_address(struct lifter *lifter, uint64_t instruction, unsigned first);

/* Operations of the thunk, by VEX's numbers. The last two are Warren's own. */
enum s390x_operation {
    S390X_UNSIGNED_COMPARE = 2,
    S390X_SIGNED_SUB_32 = 9,
    S390X_UNSIGNED_SUB_32 = 11,
    S390X_SET = 35, /* the code itself */
    S390X_COMPARE_FLOATS = 63,
    S390X_COMPARE_DOUBLES,
};

void s390x_flags_put(struct lifter *lifter, enum s390x_operation operation, struct word first,
                     struct word second);
void s390x_flags_set(struct lifter *lifter, struct word code);
/* Whether the condition code is one of a branch's mask, in which 8 stands for code 0. */
struct word s390x_flags_test(struct lifter *lifter, unsigned mask);
/* VEX's helpers. */
call_lowering s390x_flags_code, s390x_flags_condition;
/* After an instruction that has put the thunk: lets the builder drop what it does not read. */
void s390x_flags_tidy(struct lifter *lifter);

/* Computes the code at once if the thunk has one of VEX's rarer operations on floats, and says so. */
bool s390x_float_settle_code(struct lifter *lifter, uint64_t operation);

/* These return false, with nothing built, for any other instruction than theirs. */
bool s390x_storage(struct lifter *lifter, uint64_t instruction);
bool s390x_float(struct lifter *lifter, uint64_t instruction);
bool s390x_float_lower(struct lifter *lifter, IROp operation, const struct operand *arguments,
                       struct operand *result);
