#include "worker/arch/ppc64.h"

#include <capstone/capstone.h>
#include <elf.h>
#include <libvex.h>
#include <libvex_guest_ppc64.h>

static const struct arch_register registers[] = {
#define X(slot, name, field, offset, size, initial) \
    {name, offsetof(VexGuestPPC64State, guest_##field) + (offset), size, initial},
    PPC64_REGISTERS(X)
#undef X
};

_Static_assert((int)PPC64_SLOT_COUNT <= (int)ARCH_MAX_SLOTS, "no processor has more registers");

static const struct arch_part parts[] = {{"toc", PPC64_R2, 8}, {0}};

const struct arch arch_ppc64le = {
    .name = "ppc64le",
    .elf_machine = EM_PPC64,
    .word_size = 8,
    .longest_instruction = 4,
    .ignored_jump_bits = 3,
    .registers = registers,
    .register_count = PPC64_SLOT_COUNT,
    .flag_count = PPC64_CA + 1,
    .first_general = PPC64_R0,
    .general_count = 32,
    .parts = parts,
    .stack_pointer = PPC64_R1,
    .frame_pointer = PPC64_R31,
    .thread_pointer = PPC64_R13,
    .calls =
        {
            .argument_count = 8,
            .arguments = {PPC64_R3, PPC64_R4, PPC64_R5, PPC64_R6, PPC64_R7, PPC64_R8, PPC64_R9, PPC64_R10},
            .float_argument_count = 8,
            .float_arguments = {PPC64_F1, PPC64_F2, PPC64_F3, PPC64_F4, PPC64_F5, PPC64_F6, PPC64_F7,
                                PPC64_F8},
            .stack_offset = 96,
            .extends_ints = true,
            .result = PPC64_R3,
            .result_high = PPC64_R4,
            .float_result = PPC64_F1,
            .link = PPC64_LR,
            .callee = PPC64_R12,
            .table_pointer = PPC64_R2,
            .saved_count = 72,
            .saved = {PPC64_R14,    PPC64_R15,    PPC64_R16,    PPC64_R17,    PPC64_R18,    PPC64_R19,
                      PPC64_R20,    PPC64_R21,    PPC64_R22,    PPC64_R23,    PPC64_R24,    PPC64_R25,
                      PPC64_R26,    PPC64_R27,    PPC64_R28,    PPC64_R29,    PPC64_R30,    PPC64_R31,
                      PPC64_F14,    PPC64_F15,    PPC64_F16,    PPC64_F17,    PPC64_F18,    PPC64_F19,
                      PPC64_F20,    PPC64_F21,    PPC64_F22,    PPC64_F23,    PPC64_F24,    PPC64_F25,
                      PPC64_F26,    PPC64_F27,    PPC64_F28,    PPC64_F29,    PPC64_F30,    PPC64_F31,
                      PPC64_V20_0,  PPC64_V20_1,  PPC64_V21_0,  PPC64_V21_1,  PPC64_V22_0,  PPC64_V22_1,
                      PPC64_V23_0,  PPC64_V23_1,  PPC64_V24_0,  PPC64_V24_1,  PPC64_V25_0,  PPC64_V25_1,
                      PPC64_V26_0,  PPC64_V26_1,  PPC64_V27_0,  PPC64_V27_1,  PPC64_V28_0,  PPC64_V28_1,
                      PPC64_V29_0,  PPC64_V29_1,  PPC64_V30_0,  PPC64_V30_1,  PPC64_V31_0,  PPC64_V31_1,
                      PPC64_CR2_LT, PPC64_CR2_GT, PPC64_CR2_EQ, PPC64_CR2_SO, PPC64_CR3_LT, PPC64_CR3_GT,
                      PPC64_CR3_EQ, PPC64_CR3_SO, PPC64_CR4_LT, PPC64_CR4_GT, PPC64_CR4_EQ, PPC64_CR4_SO},
            .mnemonics = " bl bctrl ",
            .lengths = {4},
        },
    .kernel = &arch_ppc64le_linux,
    .vex_arch = VexArchPPC64,
    .vex_hwcaps = VEX_HWCAPS_PPC64_V | VEX_HWCAPS_PPC64_FX | VEX_HWCAPS_PPC64_GX | VEX_HWCAPS_PPC64_VX |
                  VEX_HWCAPS_PPC64_ISA2_07 | VEX_HWCAPS_PPC64_ISA3_0,
    .vex_ip_offset = offsetof(VexGuestPPC64State, guest_CIA),
    .vex_state_size = sizeof(VexGuestPPC64State),
    .capstone_arch = CS_ARCH_PPC,
    .capstone_mode = CS_MODE_64,
};
