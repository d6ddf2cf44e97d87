#include "worker/arch/aarch64.h"

#include <capstone/capstone.h>
#include <elf.h>
#include <libvex.h>
#include <libvex_guest_arm64.h>

static const struct arch_register registers[] = {
#define X(slot, name, field, offset, size, initial) \
    {name, offsetof(VexGuestARM64State, guest_##field) + (offset), size, initial},
    AARCH64_REGISTERS(X)
#undef X
};

#define WORD(unused, n) {"w" #n, AARCH64_X##n, 4},
#define FLOATS(unused, n) {"d" #n, AARCH64_V##n##_0, 8}, {"s" #n, AARCH64_V##n##_0, 4},

// clang-format off
static const struct arch_part parts[] = {
    ARCH_0_TO_15(WORD, 0) ARCH_16_TO_30(WORD, 0) ARCH_0_TO_31(FLOATS, 0)
    {"fp", AARCH64_X29, 8}, {"lr", AARCH64_X30, 8}, {0},
};
// clang-format on

const struct arch arch_aarch64 = {
    .name = "AArch64",
    .elf_machine = EM_AARCH64,
    .word_size = 8,
    .longest_instruction = 4,
    .registers = registers,
    .register_count = AARCH64_SLOT_COUNT,
    .flag_count = AARCH64_CC_NDEP + 1,
    .first_general = AARCH64_X0,
    .general_count = 32,
    .parts = parts,
    .stack_pointer = AARCH64_SP,
    .frame_pointer = AARCH64_X29,
    .thread_pointer = AARCH64_TPIDR,
    .calls =
        {
            .argument_count = 8,
            .arguments = {AARCH64_X0, AARCH64_X1, AARCH64_X2, AARCH64_X3, AARCH64_X4, AARCH64_X5, AARCH64_X6,
                          AARCH64_X7},
            .float_argument_count = 8,
            .float_arguments = {AARCH64_V0_0, AARCH64_V1_0, AARCH64_V2_0, AARCH64_V3_0, AARCH64_V4_0,
                                AARCH64_V5_0, AARCH64_V6_0, AARCH64_V7_0},
            .result = AARCH64_X0,
            .result_high = AARCH64_X1,
            .float_result = AARCH64_V0_0,
            .link = AARCH64_X30,
            .va_list = VA_LIST_AARCH64,
            .mnemonics = " bl blr ",
            .lengths = {4},
            .saved_count = 19,
            .saved = {AARCH64_X19, AARCH64_X20, AARCH64_X21, AARCH64_X22, AARCH64_X23, AARCH64_X24,
                      AARCH64_X25, AARCH64_X26, AARCH64_X27, AARCH64_X28, AARCH64_X29, AARCH64_V8_0,
                      AARCH64_V9_0, AARCH64_V10_0, AARCH64_V11_0, AARCH64_V12_0, AARCH64_V13_0, AARCH64_V14_0,
                      AARCH64_V15_0},
        },
    .kernel = &arch_aarch64_linux,
    .vex_arch = VexArchARM64,
    .vex_ip_offset = offsetof(VexGuestARM64State, guest_PC),
    .vex_state_size = sizeof(VexGuestARM64State),
    .capstone_arch = CS_ARCH_ARM64,
    .capstone_mode = CS_MODE_ARM,
};
