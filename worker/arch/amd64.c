#include "worker/arch/amd64.h"

#include <capstone/capstone.h>
#include <elf.h>
#include <libvex.h>
#include <libvex_guest_amd64.h>

static const struct arch_register registers[] = {
#define X(slot, name, field, offset, size, initial) \
    {name, offsetof(VexGuestAMD64State, guest_##field) + (offset), size, initial},
    AMD64_REGISTERS(X)
#undef X
};

const struct arch arch_amd64 = {
    .name = "x86-64",
    .elf_machine = EM_X86_64,
    .word_size = 8,
    .longest_instruction = 15,
    .registers = registers,
    .register_count = AMD64_SLOT_COUNT,
    .flag_count = AMD64_CC_NDEP + 1,
    .stack_pointer = AMD64_RSP,
    .thread_pointer = AMD64_FS_BASE,
    .calls =
        {
            .argument_count = 6,
            .arguments = {AMD64_RDI, AMD64_RSI, AMD64_RDX, AMD64_RCX, AMD64_R8, AMD64_R9},
            .float_argument_count = 8,
            .float_arguments = {AMD64_YMM0_0, AMD64_YMM1_0, AMD64_YMM2_0, AMD64_YMM3_0, AMD64_YMM4_0,
                                AMD64_YMM5_0, AMD64_YMM6_0, AMD64_YMM7_0},
            .result = AMD64_RAX,
            .result_high = AMD64_RDX,
            .float_result = AMD64_YMM0_0,
            .link = ARCH_NO_SLOT,
            .saved_count = 6,
            .saved = {AMD64_RBX, AMD64_RBP, AMD64_R12, AMD64_R13, AMD64_R14, AMD64_R15},
        },
    .kernel = &arch_amd64_linux,
    .vex_arch = VexArchAMD64,
    .vex_hwcaps = VEX_HWCAPS_AMD64_SSE3 | VEX_HWCAPS_AMD64_CX16 | VEX_HWCAPS_AMD64_LZCNT |
                  VEX_HWCAPS_AMD64_AVX | VEX_HWCAPS_AMD64_RDTSCP | VEX_HWCAPS_AMD64_BMI |
                  VEX_HWCAPS_AMD64_AVX2,
    .vex_ip_offset = offsetof(VexGuestAMD64State, guest_RIP),
    .vex_state_size = sizeof(VexGuestAMD64State),
    .capstone_arch = CS_ARCH_X86,
    .capstone_mode = CS_MODE_64,
};
