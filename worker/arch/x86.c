#include "worker/arch/x86.h"

#include <capstone/capstone.h>
#include <elf.h>
#include <libvex.h>
#include <libvex_guest_x86.h>

static const struct arch_register registers[] = {
#define X(slot, name, field, offset, size, initial) \
    {name, offsetof(VexGuestX86State, guest_##field) + (offset), size, initial},
    X86_REGISTERS(X)
#undef X
};

static const struct arch_part parts[] = {
    {"ax", X86_EAX, 2},
    {"cx", X86_ECX, 2},
    {"dx", X86_EDX, 2},
    {"bx", X86_EBX, 2},
    {"sp", X86_ESP, 2},
    {"bp", X86_EBP, 2},
    {"si", X86_ESI, 2},
    {"di", X86_EDI, 2},
    {"al", X86_EAX, 1},
    {"cl", X86_ECX, 1},
    {"dl", X86_EDX, 1},
    {"bl", X86_EBX, 1},
    {0},
};

const struct arch arch_x86 = {
    .name = "x86",
    .elf_machine = EM_386,
    .word_size = 4,
    .longest_instruction = 15,
    .registers = registers,
    .register_count = X86_SLOT_COUNT,
    .flag_count = X86_CC_NDEP + 1,
    .first_general = X86_EAX,
    .general_count = 8,
    .parts = parts,
    .stack_pointer = X86_ESP,
    .frame_pointer = X86_EBP,
    .thread_pointer = X86_GS_BASE,
    .calls =
        {
            .result = X86_EAX,
            .result_high = X86_EDX,
            .float_result = ARCH_NO_SLOT,
            .link = ARCH_NO_SLOT,
            .mnemonics = " call ",
            .lengths = {5, 6, 2, 3, 4, 7},
            .saved_count = 4,
            .saved = {X86_EBX, X86_ESI, X86_EDI, X86_EBP},
        },
    .kernel = &arch_x86_linux,
    .vex_arch = VexArchX86,
    .vex_hwcaps = VEX_HWCAPS_X86_MMXEXT | VEX_HWCAPS_X86_SSE1 | VEX_HWCAPS_X86_SSE2 | VEX_HWCAPS_X86_SSE3 |
                  VEX_HWCAPS_X86_LZCNT,
    .vex_ip_offset = offsetof(VexGuestX86State, guest_EIP),
    .vex_state_size = sizeof(VexGuestX86State),
    .capstone_arch = CS_ARCH_X86,
    .capstone_mode = CS_MODE_32,
};
