/* The decimal adjustments of 32-bit x86, which VEX leaves to helpers for concrete values. */
#include "worker/vex/algebra.h"
#include "worker/vex/x86_lift.h"

#include <signal.h>

static void set_flags(struct lifter *lifter, term carry, term adjust) {
    struct algebra in = algebra_building(lifter->builder);
    term of_result = term_of_word(x86_flags_of_byte(lifter, x86_get(lifter, X86_AX, 8)));
    x86_flags_set(lifter,
                  term_word(term_apply(in, OP_OR, 16, of_result, term_concat(in, adjust, 1, carry, X86_AF))));
}

/* daa, das, aaa and aas. */
void x86_adjust_decimal(struct lifter *lifter, const struct x86_instruction *instruction) {
    struct algebra in = algebra_building(lifter->builder);
    enum operation direction = instruction->opcode & 8 ? OP_SUB : OP_ADD;
    term flags = term_of_word(x86_flags_ask(lifter, X86_ALL_FLAGS)),
         ax = term_of_word(x86_get(lifter, X86_AX, 16));
    term low = term_or(in, term_bit(in, flags, X86_AF), term_not(in, term_with(in, OP_ULT, 4, ax, 10)));
    bool is_unpacked = instruction->opcode >= 0x37;
    if (is_unpacked) {
        ax = term_apply(in, direction, 16, ax, term_with(in, OP_MUL, 16, low, 0x106));
        x86_put(lifter, X86_AX, 16, term_word(term_with(in, OP_AND, 16, ax, 0xff0f)));
        set_flags(lifter, low, low);
        return;
    }
    term high = term_or(in, term_bit(in, flags, X86_CF), term_not(in, term_with(in, OP_ULE, 8, ax, 0x99)));
    term change = term_with(in, OP_MUL, 8, term_concat(in, high, 1, low, 4), 6);
    x86_put(lifter, X86_AX, 8, term_word(term_apply(in, direction, 8, ax, change)));
    term borrows = term_and(in, low, term_with(in, OP_ULT, 8, ax, 6));
    set_flags(lifter, direction == OP_SUB ? term_or(in, high, borrows) : high, low);
}

/* aam and aad. */
void x86_change_base(struct lifter *lifter, const struct x86_instruction *instruction) {
    struct algebra in = algebra_building(lifter->builder);
    uint8_t base = x86_immediate(lifter);
    term ax = term_of_word(x86_get(lifter, X86_AX, 16));
    if (instruction->opcode == 0xd5) {
        ax = term_apply(in, OP_ADD, 8, ax, term_with(in, OP_MUL, 8, term_extract(in, ax, 8, 8), base));
    } else {
        builder_fault_if(in.builder, lifter_constant(lifter, base == 0), SIGFPE);
        ax = term_concat(in, term_with(in, OP_UDIV, 8, ax, base), 8, term_with(in, OP_UREM, 8, ax, base), 8);
    }
    x86_put(lifter, X86_AX, 16, term_word(ax));
    set_flags(lifter, term_constant(in, 0), term_constant(in, 0));
}
