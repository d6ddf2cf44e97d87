/* All that differs between processors, as one table for each.
 *
 * A state keeps every register in a slot of up to 64 bits; a vector register is several slots, lowest first.
 * Slots are stored by name, so neither their order nor the lifter's layout is part of the store's format. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { ARCH_MAX_SLOTS = 208, ARCH_NO_SLOT = 0xff };

/* For register tables: the field NONE is the one at offset 0, which belongs to the host. */
#define guest_NONE host_EvC_FAILADDR

/* For register tables: EACH(X, n) for each of those numbers. */
// clang-format off
#define ARCH_0_TO_15(EACH, X)                                                                       \
    EACH(X, 0) EACH(X, 1) EACH(X, 2)  EACH(X, 3)  EACH(X, 4)  EACH(X, 5)  EACH(X, 6)  EACH(X, 7)    \
    EACH(X, 8) EACH(X, 9) EACH(X, 10) EACH(X, 11) EACH(X, 12) EACH(X, 13) EACH(X, 14) EACH(X, 15)
#define ARCH_16_TO_30(EACH, X)                                                                      \
    EACH(X, 16) EACH(X, 17) EACH(X, 18) EACH(X, 19) EACH(X, 20) EACH(X, 21) EACH(X, 22) EACH(X, 23) \
    EACH(X, 24) EACH(X, 25) EACH(X, 26) EACH(X, 27) EACH(X, 28) EACH(X, 29) EACH(X, 30)
#define ARCH_0_TO_31(EACH, X) ARCH_0_TO_15(EACH, X) ARCH_16_TO_30(EACH, X) EACH(X, 31)
// clang-format on

struct arch_register {
    const char *name;
    uint16_t vex_offset; /* 0 if VEX has no such field */
    uint8_t size;        /* bytes */
    uint64_t initial;    /* when a process starts */
};

/* A name for the low bytes of a register. */
struct arch_part {
    const char *name;
    uint8_t slot, size;
};

/* What a va_list is. With a pointer, variable floats are passed as integers are. */
enum arch_va_list { VA_LIST_POINTER, VA_LIST_AMD64, VA_LIST_AARCH64, VA_LIST_S390X };

/* The C calling convention. */
struct arch_calls {
    uint8_t argument_count, arguments[8];
    uint8_t float_argument_count, float_arguments[8];
    uint8_t stack_offset; /* of the other arguments, above the stack pointer and any return address */
    bool aligns_pairs;    /* an argument of two words starts at an even one */
    bool extends_ints;    /* an `int` fills its register with its sign */
    enum arch_va_list va_list;
    uint8_t result;
    uint8_t result_high;   /* the second word of a result of two, in the order of memory */
    uint8_t float_result;  /* ARCH_NO_SLOT if floats return on the x87 stack */
    uint8_t link;          /* ARCH_NO_SLOT if a call pushes its return address */
    uint8_t callee;        /* holds a function's address when it is entered; 0 if none does */
    uint8_t table_pointer; /* points into the running file's table of addresses; 0 if none does */
    uint8_t saved_count,
        saved[72]; /* what a callee preserves, besides the stack pointer; a general one first */
    /* For backtraces: Capstone's names of the calls, between spaces, and their lengths, the likeliest first.
     */
    const char *mnemonics;
    uint8_t lengths[7], delay_slot_bytes;
};

/* Whose behaviour the summaries have, where C leaves it open. The last two are Windows'. */
enum c_library { C_LIBRARY_GLIBC, C_LIBRARY_MSVCRT, C_LIBRARY_UCRT };

struct arch {
    const char *name;
    uint16_t elf_machine;
    uint8_t word_size; /* bytes */
    bool big_endian;
    uint8_t longest_instruction;
    /* An odd address names the Thumb instruction at the even one below it, wherever code has an address. */
    bool has_thumb;
    uint8_t ignored_jump_bits; /* the low bits that a jump through a register clears */
    /* A slot of one byte, on which the meaning of the next instruction depends, or 0 if there is none. It is
     * 0 after a jump to a computed address. */
    uint8_t mode_slot;

    const struct arch_register *registers;
    uint8_t register_count;
    uint8_t flag_count; /* the first slots hold flags, which are kept exact only where code will read them */
    uint8_t first_general, general_count;
    const struct arch_part *parts; /* ends with a NULL name */
    uint8_t stack_pointer, frame_pointer;
    uint8_t thread_pointer; /* the base address of thread-local storage */
    struct arch_calls calls;
    enum c_library c_library;
    const struct arch_linux *kernel; /* arch/linux.h */

    unsigned vex_arch, vex_hwcaps;
    uint16_t vex_ip_offset, vex_state_size;
    unsigned capstone_arch, capstone_mode;
};

extern const struct arch arch_amd64, arch_x86;
extern const struct arch_linux arch_amd64_linux, arch_x86_linux;
extern const struct arch arch_mips, arch_mipsel, arch_s390x;
extern const struct arch_linux arch_mips_linux, arch_mipsel_linux, arch_s390x_linux;
extern const struct arch arch_aarch64, arch_arm, arch_ppc64le;
extern const struct arch_linux arch_aarch64_linux, arch_arm_linux, arch_ppc64le_linux;

/* Every processor; NULL ends the list. */
extern const struct arch *const arch_all[];

/* Where the bytes of the instruction at `address` start. */
static inline uint64_t arch_code_address(const struct arch *arch, uint64_t address) {
    return address & ~(uint64_t)arch->has_thumb;
}

/* NULL if Warren does not run that processor. */
const struct arch *arch_for_elf(unsigned elf_machine, unsigned word_size, bool big_endian);
/* ARCH_NO_SLOT if there is no such register. Names are lower case: "rax", "ymm3.0", "cc_op". */
unsigned arch_slot(const struct arch *arch, const char *name);
/* The same for a register or a part of one. Its name is NULL if there is none. */
struct arch_part arch_part_named(const struct arch *arch, const char *name);
/* The first instruction of `code` as owned text, or its bytes in hex if it is none. `length` may be NULL. */
char *arch_disassemble(const struct arch *arch, uint64_t address, const uint8_t *code, size_t size,
                       size_t *length);
