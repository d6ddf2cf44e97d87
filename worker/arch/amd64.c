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

#define PARTS(slot, dword, word, byte) \
    {dword, slot, 4}, {word, slot, 2}, { byte, slot, 1 }
#define NUMBERED_PARTS(n) PARTS(AMD64_R##n, "r" #n "d", "r" #n "w", "r" #n "b")

static const struct arch_part parts[] = {
    PARTS(AMD64_RAX, "eax", "ax", "al"),
    PARTS(AMD64_RCX, "ecx", "cx", "cl"),
    PARTS(AMD64_RDX, "edx", "dx", "dl"),
    PARTS(AMD64_RBX, "ebx", "bx", "bl"),
    PARTS(AMD64_RSP, "esp", "sp", "spl"),
    PARTS(AMD64_RBP, "ebp", "bp", "bpl"),
    PARTS(AMD64_RSI, "esi", "si", "sil"),
    PARTS(AMD64_RDI, "edi", "di", "dil"),
    NUMBERED_PARTS(8),
    NUMBERED_PARTS(9),
    NUMBERED_PARTS(10),
    NUMBERED_PARTS(11),
    NUMBERED_PARTS(12),
    NUMBERED_PARTS(13),
    NUMBERED_PARTS(14),
    NUMBERED_PARTS(15),
    {0},
};

const struct arch arch_amd64 = {
    .name = "x86-64",
    .elf_machine = EM_X86_64,
    .word_size = 8,
    .longest_instruction = 15,
    .registers = registers,
    .register_count = AMD64_SLOT_COUNT,
    .flag_count = AMD64_CC_NDEP + 1,
    .first_general = AMD64_RAX,
    .general_count = 16,
    .parts = parts,
    .stack_pointer = AMD64_RSP,
    .frame_pointer = AMD64_RBP,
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
            .mnemonics = " call ",
            .lengths = {5, 6, 2, 3, 4, 7},
            .va_list = VA_LIST_AMD64,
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
