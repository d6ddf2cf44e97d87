/* The arithmetic flags of x86, which are computed on demand from the thunk of arch/x86_family.h. */
#pragma once

#include "worker/vex/lifter.h"

/* Bit numbers in EFLAGS. */
enum x86_flag { X86_CF = 0, X86_PF = 2, X86_AF = 4, X86_ZF = 6, X86_SF = 7, X86_OF = 11 };

/* A question about the flags. The first sixteen are the condition codes, where an odd one is the negation of
 * the one before. */
enum x86_question {
    X86_OVERFLOW = 0,
    X86_BELOW = 2,
    X86_ZERO = 4,
    X86_BELOW_OR_EQUAL = 6,
    X86_SIGN = 8,
    X86_PARITY = 10,
    X86_LESS = 12,
    X86_LESS_OR_EQUAL = 14,
    X86_ALWAYS = 16,
    X86_ALL_FLAGS, /* the six flags, at their places in EFLAGS */
};

struct word x86_flags_ask(struct lifter *lifter, enum x86_question question);

/* SF, ZF and PF, at their places, as a result of one byte sets them. */
struct word x86_flags_of_byte(struct lifter *lifter, struct word byte);

void x86_flags_set(struct lifter *lifter, struct word all_flags);
void x86_flags_compare_floats(struct lifter *lifter, unsigned width, struct word a, struct word b);
/* Sets CF, and OF to something undefined. */
void x86_flags_set_carry(struct lifter *lifter, struct word carry);
/* After an instruction of a 32-bit guest has left a thunk of x86-64's. */
void x86_flags_renumber(struct lifter *lifter);
/* Lets the builder drop the parts of the thunk that its operation does not read. */
void x86_flags_discard_unused(struct lifter *lifter);
