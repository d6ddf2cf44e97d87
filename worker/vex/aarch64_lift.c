/* AArch64: which instructions are left to VEX, and what its helpers stand for. */
#include "worker/vex/aarch64_lift.h"

#include <signal.h>
#include <string.h>

static bool translate(struct lifter *lifter, uint32_t bits) {
    uint8_t code[DECODER_WINDOW] = {0};
    memcpy(code, &bits, sizeof bits);
    translate_code(lifter, code);
    return true;
}

/* These have plainer twins, which VEX knows. */
static bool with_plain_index(struct lifter *lifter, uint32_t bits) {
    return translate(lifter, bits & ~0x8000U);
}
static bool with_temporal_pair(struct lifter *lifter, uint32_t bits) {
    return translate(lifter, bits | 1U << 24);
}
static bool with_full_acquire(struct lifter *lifter, uint32_t bits) {
    return translate(lifter, (bits & 0xc00003ff) | 0x08dffc00);
}

static bool with_unshifted_zero(struct lifter *lifter, uint32_t bits) {
    return (bits & 0xc000) != 0xc000 && translate(lifter, bits & ~0x6000U);
}

static unsigned access_width(uint32_t bits) { return 8U << (bits >> 30); }

/* Here number 31 is the stack pointer, which follows the others. */
static struct word atomic_address(struct lifter *lifter, uint32_t bits, unsigned width) {
    struct word address = builder_get(lifter->builder, AARCH64_X0 + instruction_field(bits, FIELD_N, 5));
    struct word excess = lifter_apply(lifter, OP_AND, 64, address, width / 8 - 1);
    builder_fault_if(lifter->builder, lifter_apply(lifter, OP_NE, 64, excess, 0), SIGBUS);
    return address;
}

static bool compare_and_swap(struct lifter *lifter, uint32_t bits) {
    unsigned width = access_width(bits);
    struct word address = atomic_address(lifter, bits, width),
                old = lifter_load(lifter, address, width).words[0];
    struct word same =
        builder_apply(lifter->builder, OP_EQ, width, old, aarch64_get(lifter, bits, FIELD_M, width));
    lifter_store(
        lifter, address,
        operand_of(builder_ite(lifter->builder, same, aarch64_get(lifter, bits, FIELD_D, width), old),
                   width));
    aarch64_put(lifter, bits, FIELD_M, old);
    return true;
}

static bool update_atomically(struct lifter *lifter, uint32_t bits) {
    enum { CLEAR = 1, SIGNED_MAXIMUM = 4, SWAP = 8 };
    static const uint8_t operations[] = {OP_ADD, OP_AND, OP_XOR, OP_OR, OP_SLT, OP_SLT, OP_ULT, OP_ULT};
    struct builder *builder = lifter->builder;
    unsigned width = access_width(bits), opcode = instruction_field(bits, 12, 4);
    if (opcode > SWAP) return false;
    struct word address = atomic_address(lifter, bits, width),
                old = lifter_load(lifter, address, width).words[0];
    struct word given = aarch64_get(lifter, bits, FIELD_M, width);
    if (opcode == CLEAR) given = builder_apply(builder, OP_NOT, width, given, given);
    struct word result =
        opcode == SWAP ? given : builder_apply(builder, operations[opcode], width, old, given);
    if (opcode >= SIGNED_MAXIMUM && opcode < SWAP)
        result = builder_ite(builder, result, opcode % 2 ? old : given, opcode % 2 ? given : old);
    lifter_store(lifter, address, operand_of(result, width));
    aarch64_put(lifter, bits, FIELD_D, old);
    return true;
}

/* As ldp or stp. With one thread, the store succeeds. */
static bool exclusive_pair(struct lifter *lifter, uint32_t bits) {
    bool loads = bits >> 22 & 1;
    atomic_address(lifter, bits, 2 * access_width(bits));
    translate(lifter, (bits << 1 & 0x80000000) | 0x29000000 | (bits & 0x00407fff));
    if (!loads) aarch64_put(lifter, bits, FIELD_M, lifter_constant(lifter, 0));
    return true;
}

static bool write_float_control(struct lifter *lifter, uint32_t bits) {
    enum { WRITABLE = 0x07c00000 };
    struct word control = lifter_apply(lifter, OP_AND, 32, aarch64_get(lifter, bits, FIELD_D, 32), WRITABLE);
    arm_float_control(lifter, control);
    builder_put(lifter->builder, AARCH64_FPCR, control);
    return true;
}

static bool read_float_status(struct lifter *lifter, uint32_t bits) {
    translate(lifter, bits);
    aarch64_put(lifter, bits, FIELD_D,
                lifter_with_float_flags(lifter, aarch64_get(lifter, bits, FIELD_D, 64), ARM_FLOAT_FLAGS));
    return true;
}

static bool read_clock(struct lifter *lifter, uint32_t bits) {
    aarch64_put(lifter, bits, FIELD_D, lifter_read_clock(lifter, AARCH64_CNTVCT));
    return true;
}

static const struct encoding encodings[] = {
    {0x0e000000, 0x0e000000, aarch64_build_float},
    {0xfffff01f, 0xd503201f, lifter_build_nothing}, /* hints, among them bti and paciasp */
    {0xfffff01f, 0xd503301f, lifter_build_nothing}, /* barriers, and clrex */
    {0xffc00000, 0xf9800000, lifter_build_nothing}, /* prefetches */
    {0xffe00c00, 0xf8800000, lifter_build_nothing},
    {0xffe00c00, 0xf8a00800, lifter_build_nothing},
    {0xffff0000, 0x00000000, lifter_build_illegal},
    {0xffe0001f, 0xd4200000, lifter_build_trap},
    {0xffffffe0, 0xd53be040, read_clock},
    {0xffffffe0, 0xd53b4420, read_float_status},
    {0xffffffe0, 0xd51b4400, write_float_control},
    {0x3b20ec00, 0x3820e800, with_plain_index},
    {0x3b800000, 0x28000000, with_temporal_pair},
    {0x9fff0fe0, 0x0f000400, with_unshifted_zero},
    {0x3ffffc00, 0x38bfc000, with_full_acquire},
    {0x3fa07c00, 0x08a07c00, compare_and_swap},
    {0x3f200c00, 0x38200000, update_atomically},
    {0xbfa00000, 0x88200000, exclusive_pair},
    {0},
};

static void lift_instruction(struct lifter *lifter, const uint8_t code[DECODER_WINDOW]) {
    if (lifter_lift_word(lifter, encodings, code) && lifter->put_flags) arm_flags_tidy(lifter, true);
}

static const struct known_call calls[] = {
    {"calculate_condition", arm_flags_condition, 0},
    {"calculate_flag_c", arm_flags_call, ARM_CARRY},
    {"calculate_flags_nzcv", arm_flags_call, ARM_ALL_FLAGS},
    {NULL, NULL, 0},
};

const struct processor processor_aarch64 = {.lift_instruction = lift_instruction,
                                            .calls = calls,
                                            .lower_operation = arm_lower_operation,
                                            .default_nan = UINT64_C(0x7ff8000000000000)};
