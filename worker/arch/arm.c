#include "worker/arch/arm.h"

#include <capstone/capstone.h>
#include <elf.h>
#include <libvex.h>
#include <libvex_guest_arm.h>

static const struct arch_register registers[] = {
#define X(slot, name, field, offset, size, initial) \
    {name, offsetof(VexGuestARMState, guest_##field) + (offset), size, initial},
    ARM_REGISTERS(X)
#undef X
};

static const struct arch_part parts[] = {
    {"fp", ARM_R11, 4}, {"ip", ARM_R12, 4}, {"r13", ARM_SP, 4}, {"r14", ARM_LR, 4}, {"s0", ARM_D0, 4}, {0},
};

const struct arch arch_arm = {
    .name = "ARM",
    .elf_machine = EM_ARM,
    .word_size = 4,
    .longest_instruction = 4,
    .has_thumb = true,
    .mode_slot = ARM_IT,
    .registers = registers,
    .register_count = ARM_SLOT_COUNT,
    .flag_count = ARM_CC_NDEP + 1,
    .first_general = ARM_R0,
    .general_count = 15,
    .parts = parts,
    .stack_pointer = ARM_SP,
    .frame_pointer = ARM_R7, /* Thumb's */
    .thread_pointer = ARM_TPIDRURO,
    .calls =
        {
            .argument_count = 4,
            .arguments = {ARM_R0, ARM_R1, ARM_R2, ARM_R3},
            .float_argument_count = 8,
            .float_arguments = {ARM_D0, ARM_D1, ARM_D2, ARM_D3, ARM_D4, ARM_D5, ARM_D6, ARM_D7},
            .aligns_pairs = true,
            .result = ARM_R0,
            .result_high = ARM_R1,
            .float_result = ARM_D0,
            .link = ARM_LR,
            .saved_count = 16,
            .saved = {ARM_R4, ARM_R5, ARM_R6, ARM_R7, ARM_R8, ARM_R9, ARM_R10, ARM_R11, ARM_D8, ARM_D9,
                      ARM_D10, ARM_D11, ARM_D12, ARM_D13, ARM_D14, ARM_D15},
            .mnemonics = " bl blx ",
            .lengths = {4, 2},
        },
    .kernel = &arch_arm_linux,
    .vex_arch = VexArchARM,
    .vex_hwcaps = 8 | VEX_HWCAPS_ARM_NEON | VEX_HWCAPS_ARM_VFP3,
    .vex_ip_offset = offsetof(VexGuestARMState, guest_R15T),
    .vex_state_size = sizeof(VexGuestARMState),
    .capstone_arch = CS_ARCH_ARM,
    .capstone_mode = CS_MODE_ARM,
};
