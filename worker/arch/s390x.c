#include "worker/arch/s390x.h"

#include <capstone/capstone.h>
#include <elf.h>
#include <libvex.h>
#include <libvex_guest_s390x.h>

static const struct arch_register registers[] = {
#define X(slot, name, field, size) {name, offsetof(VexGuestS390XState, guest_##field), size, 0},
    S390X_REGISTERS(X)
#undef X
};

#define LOW_WORD(unused, n) {"r" #n "l", S390X_R##n, 4},

static const struct arch_part parts[] = {
    ARCH_0_TO_15(LOW_WORD, 0){"sp", S390X_R15, 8}, {"lr", S390X_R14, 8}, {0}};

const struct arch arch_s390x = {
    .name = "s390x",
    .elf_machine = EM_S390,
    .word_size = 8,
    .big_endian = true,
    .longest_instruction = 6,
    .registers = registers,
    .register_count = S390X_SLOT_COUNT,
    .flag_count = S390X_CC_NDEP + 1,
    .first_general = S390X_R0,
    .general_count = 16,
    .parts = parts,
    .stack_pointer = S390X_R15,
    .frame_pointer = S390X_R11,
    .thread_pointer = S390X_A0,
    .calls =
        {
            .argument_count = 5,
            .arguments = {S390X_R2, S390X_R3, S390X_R4, S390X_R5, S390X_R6},
            .float_argument_count = 4,
            .float_arguments = {S390X_F0, S390X_F2, S390X_F4, S390X_F6},
            .stack_offset = 160,
            .extends_ints = true,
            .va_list = VA_LIST_S390X,
            .mnemonics = " brasl basr bras bas ",
            .lengths = {6, 2, 4},
            .result = S390X_R2,
            .result_high = S390X_R3,
            .float_result = S390X_F0,
            .link = S390X_R14,
            .saved_count = 16,
            .saved = {S390X_R7, S390X_R6, S390X_R8, S390X_R9, S390X_R10, S390X_R11, S390X_R12, S390X_R13,
                      S390X_F8, S390X_F9, S390X_F10, S390X_F11, S390X_F12, S390X_F13, S390X_F14, S390X_F15},
        },
    .kernel = &arch_s390x_linux,
    .vex_arch = VexArchS390X,
    .vex_ip_offset = offsetof(VexGuestS390XState, guest_IA),
    .vex_state_size = sizeof(VexGuestS390XState),
    .capstone_arch = CS_ARCH_SYSZ,
    .capstone_mode = CS_MODE_BIG_ENDIAN,
};
