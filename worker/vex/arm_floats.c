/* The float arithmetic of 32-bit ARM, whose encodings Thumb shares. Moves, loads and stores are left to VEX.
 */
#include "worker/arch/arm.h"
#include "worker/vex/arm_family.h"

/* Where the four bits of a register's number are, and its fifth. */
struct field {
    uint8_t main, extra;
};
static const struct field field_d = {12, 22}, field_n = {16, 7}, field_m = {0, 5};

static unsigned width_of(uint32_t bits) { return instruction_bit(bits, 8) ? 64 : 32; }

/* In halves of a double register. */
static unsigned place_of(uint32_t bits, struct field field, unsigned width) {
    return 2 * instruction_field(bits, field.main, 4) +
           instruction_bit(bits, field.extra) * (width == 64 ? 32 : 1);
}

static struct word get_as(struct lifter *lifter, uint32_t bits, struct field field, unsigned width) {
    unsigned place = place_of(bits, field, width);
    return builder_extract(lifter->builder, builder_get(lifter->builder, ARM_D0 + place / 2), place % 2 * 32,
                           width);
}

static bool put_as(struct lifter *lifter, uint32_t bits, unsigned width, struct word word) {
    unsigned place = place_of(bits, field_d, width);
    lifter_put_bits(lifter, ARM_D0 + place / 2, place % 2 * 32, width, word);
    return true;
}

static struct word get(struct lifter *lifter, uint32_t bits, struct field field) {
    return get_as(lifter, bits, field, width_of(bits));
}
static bool put(struct lifter *lifter, uint32_t bits, struct word word) {
    return put_as(lifter, bits, width_of(bits), word);
}

static struct word binary(struct lifter *lifter, uint32_t bits, enum arm_float_operation operation) {
    return arm_float_binary(lifter, operation, width_of(bits), get(lifter, bits, field_n),
                            get(lifter, bits, field_m));
}

static bool arithmetic(struct lifter *lifter, uint32_t bits) {
    enum { ACCUMULATE, ACCUMULATE_NEGATED, MULTIPLY, ADD, DIVIDE, FUSE_NEGATED, FUSE, OTHER };
    unsigned opcode = 4 * instruction_bit(bits, 23) + instruction_field(bits, 20, 2), width = width_of(bits);
    bool negates = instruction_bit(bits, 6);
    switch (opcode) {
    case MULTIPLY: return put(lifter, bits, binary(lifter, bits, negates ? ARM_FNMUL : ARM_FMUL));
    case ADD: return put(lifter, bits, binary(lifter, bits, negates ? ARM_FSUB : ARM_FADD));
    case DIVIDE: return put(lifter, bits, binary(lifter, bits, ARM_FDIV));
    case OTHER: return false;
    default: break;
    }
    struct word addend = get(lifter, bits, field_d), factor = get(lifter, bits, field_n);
    if (opcode == ACCUMULATE_NEGATED || opcode == FUSE_NEGATED) addend = float_negated(lifter, width, addend);
    if (opcode < FUSE_NEGATED)
        return put(lifter, bits,
                   arm_float_binary(lifter, ARM_FADD, width, addend,
                                    binary(lifter, bits, negates ? ARM_FNMUL : ARM_FMUL)));
    if (negates) factor = float_negated(lifter, width, factor);
    return put(lifter, bits, arm_float_fused(lifter, width, factor, get(lifter, bits, field_m), addend));
}

/* The integer has 16 or 32 bits, and shares its register with the float. */
static bool convert_fixed(struct lifter *lifter, uint32_t bits) {
    unsigned width = width_of(bits), size = instruction_bit(bits, 7) ? 32 : 16,
             whole = 2 * (bits & 15) + instruction_bit(bits, 5);
    struct integer_type type = {size, !instruction_bit(bits, 16)};
    struct word a = get(lifter, bits, field_d);
    if (whole > size) return false;
    if (!instruction_bit(bits, 18))
        return put(
            lifter, bits,
            arm_float_of_fixed(lifter, width, lifter_constant(lifter, ROUND_NEAREST), a, type, size - whole));
    a = arm_float_to_fixed(lifter, width, lifter_constant(lifter, ROUND_TO_ZERO), a, type, size - whole);
    return put(lifter, bits, type.is_signed ? builder_sext(lifter->builder, a, size, width) : a);
}

static bool unary(struct lifter *lifter, uint32_t bits) {
    enum { ROOT = 1, COMPARE = 4, COMPARE_ZERO, ROUND, RESIZE, FROM_INTEGER, TO_UNSIGNED = 12, TO_SIGNED };
    unsigned opcode = instruction_field(bits, 16, 4), width = width_of(bits);
    struct word a = get(lifter, bits, field_m), zero = lifter_constant(lifter, 0);
    struct word rounding =
        instruction_bit(bits, 7) ? lifter_constant(lifter, ROUND_TO_ZERO) : arm_rounding(lifter);
    switch (opcode) {
    case ROOT: return instruction_bit(bits, 7) && put(lifter, bits, arm_float_root(lifter, width, a));
    case COMPARE:
    case COMPARE_ZERO:
        builder_put(
            lifter->builder, ARM_FP_FLAGS,
            arm_flags_of_floats(lifter, width, get(lifter, bits, field_d), opcode == COMPARE ? a : zero));
        return true;
    case RESIZE:
    case ROUND:
        if (opcode == RESIZE && instruction_bit(bits, 7))
            return put_as(lifter, bits, 96 - width, float_resized(lifter, width, arm_rounding(lifter), a));
        return put(lifter, bits, float_integral(lifter, width, rounding, a));
    case FROM_INTEGER:
        return put(lifter, bits,
                   float_of_integer(lifter, width, arm_rounding(lifter), get_as(lifter, bits, field_m, 32),
                                    (struct integer_type){32, instruction_bit(bits, 7)}));
    case TO_UNSIGNED:
    case TO_SIGNED:
        return put_as(
            lifter, bits, 32,
            float_to_integer(lifter, width, rounding, a, (struct integer_type){32, opcode == TO_SIGNED}));
    default: return (opcode & 10) == 10 && convert_fixed(lifter, bits);
    }
}

static bool select_by_flags(struct lifter *lifter, uint32_t bits) {
    static const uint8_t conditions[] = {ARM_EQUAL, ARM_OVERFLOW, ARM_GREATER_OR_EQUAL, ARM_GREATER};
    return put(lifter, bits,
               builder_ite(lifter->builder, arm_flags_ask(lifter, conditions[instruction_field(bits, 20, 2)]),
                           get(lifter, bits, field_n), get(lifter, bits, field_m)));
}

static bool extreme(struct lifter *lifter, uint32_t bits) {
    return put(lifter, bits, binary(lifter, bits, ARM_FMAXNM + instruction_bit(bits, 6)));
}

static bool round_as_named(struct lifter *lifter, uint32_t bits) {
    static const uint8_t modes[] = {ROUND_TIES_AWAY, ROUND_NEAREST, ROUND_UP, ROUND_DOWN};
    struct word rounding = lifter_constant(lifter, modes[instruction_field(bits, 16, 2)]),
                a = get(lifter, bits, field_m);
    if (!instruction_bit(bits, 18))
        return put(lifter, bits, float_integral(lifter, width_of(bits), rounding, a));
    return put_as(lifter, bits, 32,
                  float_to_integer(lifter, width_of(bits), rounding, a,
                                   (struct integer_type){32, instruction_bit(bits, 7)}));
}

/* Register 15 stands for the flags. */
static bool read_status(struct lifter *lifter, uint32_t bits) {
    struct builder *builder = lifter->builder;
    unsigned number = instruction_field(bits, 12, 4);
    struct word rest =
        number == 15 ? lifter_constant(lifter, 0)
                     : lifter_with_float_flags(lifter, builder_get(builder, ARM_FPSCR), ARM_FLOAT_FLAGS);
    struct word status = builder_concat(builder, builder_get(builder, ARM_FP_FLAGS), 4, rest, 28);
    if (number == 15)
        arm_flags_set(lifter, status);
    else
        builder_put(builder, ARM_R0 + number, status);
    return true;
}

static bool write_status(struct lifter *lifter, uint32_t bits) {
    enum { WRITABLE = 0x0fc0009f };
    unsigned number = instruction_field(bits, 12, 4);
    if (number == 15) return false;
    struct word status = builder_get(lifter->builder, ARM_R0 + number);
    arm_float_control(lifter, status);
    builder_put(lifter->builder, ARM_FPSCR, lifter_apply(lifter, OP_AND, 32, status, WRITABLE));
    builder_put(lifter->builder, ARM_FP_FLAGS, builder_extract(lifter->builder, status, 28, 4));
    return true;
}

static const struct encoding encodings[] = {
    {0xff000e10, 0xee000a00, arithmetic},      {0xffb00e50, 0xeeb00a40, unary},
    {0xff800e50, 0xfe000a00, select_by_flags}, {0xffb00e10, 0xfe800a00, extreme},
    {0xffb80e50, 0xfeb80a40, round_as_named},  {0xffff0fff, 0xeef10a10, read_status},
    {0xffff0fff, 0xeee10a10, write_status},    {0},
};

bool arm_build_float(struct lifter *lifter, uint32_t bits) {
    return lifter_build_encoding(lifter, encodings, bits);
}
