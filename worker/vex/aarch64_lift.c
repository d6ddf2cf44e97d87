/* AArch64: which instructions are left to VEX, and what its helpers stand for. */
#include "worker/vex/arm_flags.h"

#include <signal.h>
#include <string.h>

static void lift_instruction(struct lifter *lifter, const uint8_t code[DECODER_WINDOW]) {
    uint32_t bits = 0;
    memcpy(&bits, code, sizeof bits);
    if (!lifter_begin(lifter, sizeof bits)) return;
    if (lifter->address % sizeof bits)
        lifter_fault(lifter, SIGBUS);
    else if ((bits & 0xfffff01f) != 0xd503201f) /* a hint */
        translate_code(lifter, code);
    if (lifter->put_flags) arm_flags_tidy(lifter);
}

static const struct known_call calls[] = {
    {"calculate_condition", arm_flags_condition, 0},
    {"calculate_flag_c", arm_flags_call, ARM_CARRY},
    {"calculate_flags_nzcv", arm_flags_call, ARM_ALL_FLAGS},
    {NULL, NULL, 0},
};

const struct processor processor_aarch64 = {
    .lift_instruction = lift_instruction, .calls = calls, .default_nan = UINT64_C(0x7ff8000000000000)};
