/* What Unicorn is trusted with on each processor: integer instructions on the general registers. It gets some
 * vector instructions wrong, checks no alignment, and knows nothing of the modelled kernel. */
#pragma once

#include "worker/arch/arch.h"

struct unicorn_register {
    uint8_t slot;
    int number; /* Unicorn's; 0 ends a list */
};

struct machine_code {
    uint8_t size, bytes[16];
};

struct unicorn_guest {
    const struct arch *arch;
    int unicorn_arch, unicorn_mode;
    const struct unicorn_register *registers; /* the first carries the flags, below */
    int program_counter;
    int thumb_status; /* the register whose bit 5 says that the code is Thumb; or 0 */

    /* Warren keeps the flags as VEX does, so it runs code to move them to and from a register. There they are
     * the bits `flag_mask`, as in Unicorn's register `flags`. */
    int flags;
    uint64_t flag_mask;
    struct machine_code read_flags, write_flags;
    uint8_t fixed_slot; /* Unicorn runs only while this has its initial value; or ARCH_NO_SLOT */

    /* Words with spaces after them. `*` stands for any ending, and `#` for one that starts with a digit. */
    const char *prefixes, *mnemonics, *refused_operands;
};

/* NULL if Unicorn is not used for that processor. */
const struct unicorn_guest *unicorn_guest_of(const struct arch *arch);
/* For an instruction as arch_disassemble writes it. */
bool unicorn_trusts(const struct unicorn_guest *guest, const char *instruction);
