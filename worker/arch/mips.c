#include "worker/arch/mips.h"

#include <capstone/capstone.h>
#include <elf.h>
#include <libvex.h>
#include <libvex_guest_mips32.h>

static const struct arch_register registers[] = {
#define X(slot, name, field, size) {name, offsetof(VexGuestMIPS32State, guest_##field), size, 0},
    MIPS_REGISTERS(X)
#undef X
};

// clang-format off
static const struct arch_part parts[] = {
    {"at", 1, 4},  {"v0", 2, 4},  {"v1", 3, 4},  {"a0", 4, 4},  {"a1", 5, 4},  {"a2", 6, 4},  {"a3", 7, 4},
    {"t0", 8, 4},  {"t1", 9, 4},  {"t2", 10, 4}, {"t3", 11, 4}, {"t4", 12, 4}, {"t5", 13, 4}, {"t6", 14, 4},
    {"t7", 15, 4}, {"s0", 16, 4}, {"s1", 17, 4}, {"s2", 18, 4}, {"s3", 19, 4}, {"s4", 20, 4}, {"s5", 21, 4},
    {"s6", 22, 4}, {"s7", 23, 4}, {"t8", 24, 4}, {"t9", 25, 4}, {"k0", 26, 4}, {"k1", 27, 4}, {"gp", 28, 4},
    {"sp", 29, 4}, {"s8", 30, 4}, {"fp", 30, 4}, {"ra", 31, 4}, {0},
};

#define MIPS(arch_name, is_big, linux_table) {                                                  \
    .name = (arch_name),                                                                        \
    .elf_machine = EM_MIPS,                                                                     \
    .word_size = 4,                                                                             \
    .big_endian = (is_big),                                                                     \
    .longest_instruction = 8, /* a branch and its delay slot */                                 \
    .mode_slot = MIPS_IN_DELAY_SLOT,                                                            \
    .registers = registers,                                                                     \
    .register_count = MIPS_SLOT_COUNT,                                                          \
    .first_general = MIPS_R1,                                                                   \
    .general_count = 31,                                                                        \
    .parts = parts,                                                                             \
    .stack_pointer = MIPS_SP,                                                                   \
    .frame_pointer = MIPS_FP,                                                                   \
    .thread_pointer = MIPS_ULR,                                                                 \
    .calls = {.argument_count = 4, .arguments = {MIPS_A0, MIPS_A1, MIPS_A2, MIPS_A3},           \
              .result = MIPS_V0, .result_high = MIPS_V1, .float_result = MIPS_F0,               \
              .stack_offset = 16, .aligns_pairs = true, .link = MIPS_RA, .callee = MIPS_T9,     \
              .mnemonics = " jal jalr bal bgezal ", .lengths = {4}, .delay_slot_bytes = 4,      \
              .saved_count = 16,                                                                \
              .saved = {MIPS_R16, MIPS_R17, MIPS_R18, MIPS_R19, MIPS_R20, MIPS_R21, MIPS_R22,   \
                        MIPS_R23, MIPS_GP, MIPS_FP, MIPS_F20, MIPS_F22, MIPS_F24, MIPS_F26,     \
                        MIPS_F28, MIPS_F30}},                                                   \
    .kernel = (linux_table),                                                                    \
    .vex_arch = VexArchMIPS32,                                                                  \
    .vex_hwcaps = VEX_PRID_COMP_MIPS,                                                           \
    .vex_ip_offset = offsetof(VexGuestMIPS32State, guest_PC),                                   \
    .vex_state_size = sizeof(VexGuestMIPS32State),                                              \
    .capstone_arch = CS_ARCH_MIPS,                                                              \
    .capstone_mode = CS_MODE_MIPS32 | ((is_big) ? CS_MODE_BIG_ENDIAN : 0),                      \
}
// clang-format on

const struct arch arch_mips = MIPS("MIPS", true, &arch_mips_linux);
const struct arch arch_mipsel = MIPS("MIPSel", false, &arch_mipsel_linux);
