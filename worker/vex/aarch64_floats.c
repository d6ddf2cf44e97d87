/* AArch64's float arithmetic on singles and doubles, alone and in vectors. Moves are left to VEX. */
#include "worker/vex/aarch64_lift.h"

enum { MAX_LANES = 4, FUSED_ADD = ARM_FACGT + 1, FUSED_SUBTRACT };

static unsigned width_of(uint32_t bits) { return instruction_bit(bits, 22) ? 64 : 32; }

/* Bit 28 marks a scalar instruction, and otherwise bit 30 a whole vector. */
static unsigned lane_count(uint32_t bits, unsigned width) {
    return instruction_bit(bits, 28) ? 1 : (instruction_bit(bits, 30) ? 128 : 64) / width;
}

static struct word get(struct lifter *lifter, uint32_t bits, enum aarch64_field field, unsigned width,
                       unsigned lane) {
    unsigned slot = AARCH64_V0_0 + 2 * instruction_field(bits, field, 5) + lane * width / 64;
    return builder_extract(lifter->builder, builder_get(lifter->builder, slot), lane * width % 64, width);
}

/* Clears the rest of the register. */
static bool put_lanes(struct lifter *lifter, uint32_t bits, const struct word *lanes, unsigned width,
                      unsigned count) {
    struct operand vector = operand_of_lanes(lifter, lanes, width, count);
    unsigned slot = AARCH64_V0_0 + 2 * instruction_field(bits, FIELD_D, 5);
    builder_put(lifter->builder, slot, vector.words[0]);
    builder_put(lifter->builder, slot + 1, vector.width > 64 ? vector.words[1] : lifter_constant(lifter, 0));
    return true;
}

static bool put(struct lifter *lifter, uint32_t bits, struct word word) {
    return put_lanes(lifter, bits, &word, 64, 1);
}

static struct word scalar(struct lifter *lifter, uint32_t bits, enum aarch64_field field) {
    return get(lifter, bits, field, width_of(bits), 0);
}

static bool scalar_binary(struct lifter *lifter, uint32_t bits) {
    unsigned opcode = instruction_field(bits, 12, 4);
    return opcode <= ARM_FNMUL &&
           put(lifter, bits,
               arm_float_binary(lifter, opcode, width_of(bits), scalar(lifter, bits, FIELD_N),
                                scalar(lifter, bits, FIELD_M)));
}

static bool scalar_fused(struct lifter *lifter, uint32_t bits) {
    unsigned width = width_of(bits);
    struct word factor = scalar(lifter, bits, FIELD_N), addend = scalar(lifter, bits, FIELD_A);
    if (instruction_bit(bits, 21)) addend = float_negated(lifter, width, addend);
    if (instruction_bit(bits, 21) != instruction_bit(bits, 15)) factor = float_negated(lifter, width, factor);
    return put(lifter, bits, arm_float_fused(lifter, width, factor, scalar(lifter, bits, FIELD_M), addend));
}

/* 0 to 3 name a mode, 4 is ties away, and the others take the present mode. */
static struct word rounding_of(struct lifter *lifter, unsigned number) {
    return number < 4    ? arm_rounding_named(lifter, number)
           : number == 4 ? lifter_constant(lifter, ROUND_TIES_AWAY)
                         : arm_rounding(lifter);
}

static bool scalar_unary(struct lifter *lifter, uint32_t bits) {
    enum { FSQRT = 3, TO_SINGLE, TO_DOUBLE, FRINT = 8 };
    unsigned opcode = instruction_field(bits, 15, 4), width = width_of(bits);
    struct word a = scalar(lifter, bits, FIELD_N);
    if (opcode == FSQRT) return put(lifter, bits, arm_float_root(lifter, width, a));
    if (opcode == (width == 32 ? TO_DOUBLE : TO_SINGLE))
        return put(lifter, bits, float_resized(lifter, width, arm_rounding(lifter), a));
    return opcode >= FRINT &&
           put(lifter, bits, float_integral(lifter, width, rounding_of(lifter, opcode - FRINT), a));
}

/* Bit 10 makes it conditional. */
static bool compare(struct lifter *lifter, uint32_t bits) {
    struct word right = !instruction_bit(bits, 10) && instruction_bit(bits, 3)
                            ? lifter_constant(lifter, 0)
                            : scalar(lifter, bits, FIELD_M);
    struct word flags = arm_flags_of_floats(lifter, width_of(bits), scalar(lifter, bits, FIELD_N), right);
    if (instruction_bit(bits, 10))
        flags = builder_ite(lifter->builder, arm_flags_ask(lifter, instruction_field(bits, 12, 4)), flags,
                            lifter_constant(lifter, bits & 15));
    arm_flags_set(lifter, builder_concat(lifter->builder, flags, 4, lifter_constant(lifter, 0), 28));
    return true;
}

/* To and from a general register. Without bit 21, the integer has a fraction. */
static bool convert(struct lifter *lifter, uint32_t bits) {
    enum { TO_INTEGER, FROM_INTEGER, TO_NEAREST_AWAY, MOVE };
    unsigned kind = instruction_field(bits, 17, 2), width = width_of(bits);
    unsigned fraction = instruction_bit(bits, 21) ? 0 : 64 - instruction_field(bits, 10, 6);
    struct integer_type type = {instruction_bit(bits, 31) ? 64 : 32, !instruction_bit(bits, 16)};
    if (kind == MOVE) return false;
    if (kind == FROM_INTEGER)
        return put(lifter, bits,
                   arm_float_of_fixed(lifter, width, arm_rounding(lifter),
                                      aarch64_get(lifter, bits, FIELD_N, type.width), type, fraction));
    struct word rounding = rounding_of(lifter, kind == TO_NEAREST_AWAY ? 4 : instruction_field(bits, 19, 2));
    aarch64_put(lifter, bits, FIELD_D,
                arm_float_to_fixed(lifter, width, rounding, scalar(lifter, bits, FIELD_N), type, fraction));
    return true;
}

static struct word combine(struct lifter *lifter, uint32_t bits, unsigned operation, unsigned lane,
                           struct word a, struct word b) {
    unsigned width = width_of(bits);
    if (operation < FUSED_ADD) return arm_float_binary(lifter, operation, width, a, b);
    if (operation == FUSED_SUBTRACT) a = float_negated(lifter, width, a);
    return arm_float_fused(lifter, width, a, b, get(lifter, bits, FIELD_D, width, lane));
}

static bool vector_binary(struct lifter *lifter, uint32_t bits) {
    enum { NONE = 0x7f, PAIRS = 0x80 };
    // clang-format off
    static const uint8_t operations[2][2][8] = { /* by bit 29, bit 23 and the opcode */
        {{ARM_FMAXNM, FUSED_ADD, ARM_FADD, NONE, ARM_FCMEQ, NONE, ARM_FMAX, NONE},
         {ARM_FMINNM, FUSED_SUBTRACT, ARM_FSUB, NONE, NONE, NONE, ARM_FMIN, NONE}},
        {{PAIRS | ARM_FMAXNM, NONE, PAIRS | ARM_FADD, ARM_FMUL, ARM_FCMGE, ARM_FACGE, PAIRS | ARM_FMAX, ARM_FDIV},
         {PAIRS | ARM_FMINNM, NONE, ARM_FABD, NONE, ARM_FCMGT, ARM_FACGT, PAIRS | ARM_FMIN, NONE}}};
    // clang-format on
    unsigned operation =
        operations[instruction_bit(bits, 29)][instruction_bit(bits, 23)][instruction_field(bits, 11, 3)];
    unsigned width = width_of(bits), count = lane_count(bits, width);
    if (operation == NONE) return lifter_build_unsupported(lifter, bits);
    struct word lanes[MAX_LANES];
    for (unsigned lane = 0; lane < count; lane++) {
        struct word pair[2];
        for (unsigned i = 0; i < 2; i++) {
            unsigned place = operation & PAIRS ? 2 * lane + i : lane + i * count;
            pair[i] = get(lifter, bits, place < count ? FIELD_N : FIELD_M, width, place % count);
        }
        lanes[lane] = combine(lifter, bits, operation & ~PAIRS, lane, pair[0], pair[1]);
    }
    return put_lanes(lifter, bits, lanes, width, count);
}

static bool by_element(struct lifter *lifter, uint32_t bits) {
    static const uint8_t operations[] = {FUSED_ADD, FUSED_SUBTRACT, ARM_FMUL};
    unsigned width = width_of(bits), count = lane_count(bits, width), opcode = instruction_field(bits, 14, 2);
    if (opcode >= sizeof operations) return false;
    struct word element = get(lifter, bits, FIELD_M, width,
                              width == 64 ? instruction_bit(bits, 11)
                                          : 2 * instruction_bit(bits, 11) + instruction_bit(bits, 21));
    struct word lanes[MAX_LANES];
    for (unsigned lane = 0; lane < count; lane++)
        lanes[lane] =
            combine(lifter, bits, operations[opcode], lane, get(lifter, bits, FIELD_N, width, lane), element);
    return put_lanes(lifter, bits, lanes, width, count);
}

/* Of two lanes in a scalar instruction, and otherwise of four singles. */
static bool reduce(struct lifter *lifter, uint32_t bits) {
    unsigned opcode = instruction_field(bits, 12, 2), width = instruction_bit(bits, 28) ? width_of(bits) : 32;
    unsigned operation =
        opcode == 1 ? ARM_FADD : (opcode ? ARM_FMAX : ARM_FMAXNM) + instruction_bit(bits, 23);
    struct word halves[2];
    for (unsigned i = 0; i < 2; i++)
        halves[i] = instruction_bit(bits, 28)
                        ? get(lifter, bits, FIELD_N, width, i)
                        : arm_float_binary(lifter, operation, width, get(lifter, bits, FIELD_N, width, 2 * i),
                                           get(lifter, bits, FIELD_N, width, 2 * i + 1));
    return put(lifter, bits, arm_float_binary(lifter, operation, width, halves[0], halves[1]));
}

enum {
    GREATER = 0x0c,
    EQUAL,
    LESS,
    NARROW = 0x16,
    WIDEN,
    ROUND,
    TO_INTEGER = 0x1a,
    TO_NEAREST_AWAY = 0x1c,
    FROM_INTEGER,
    ROOT = 0x1f
};

static struct word unary(struct lifter *lifter, uint32_t bits, unsigned opcode, struct word a) {
    unsigned width = width_of(bits), mode = 2 * (opcode & 1) + instruction_bit(bits, 23);
    bool other = instruction_bit(bits, 29);
    struct word zero = lifter_constant(lifter, 0);
    struct integer_type type = {width, !other};
    switch (opcode) {
    case GREATER: return arm_float_binary(lifter, other ? ARM_FCMGE : ARM_FCMGT, width, a, zero);
    case EQUAL: return arm_float_binary(lifter, other ? ARM_FCMGE : ARM_FCMEQ, width, zero, a);
    case LESS: return arm_float_binary(lifter, ARM_FCMGT, width, zero, a);
    case ROUND ... ROUND + 1: return float_integral(lifter, width, rounding_of(lifter, 4 * other + mode), a);
    case TO_INTEGER ... TO_INTEGER + 1:
        return float_to_integer(lifter, width, rounding_of(lifter, mode), a, type);
    case TO_NEAREST_AWAY: return float_to_integer(lifter, width, rounding_of(lifter, 4), a, type);
    case FROM_INTEGER: return float_of_integer(lifter, width, arm_rounding(lifter), a, type);
    default: return arm_float_root(lifter, width, a);
    }
}

static bool vector_unary(struct lifter *lifter, uint32_t bits) {
    unsigned opcode = instruction_field(bits, 12, 5), width = width_of(bits), count = lane_count(bits, width);
    bool is_known = (opcode >= ROUND && opcode < TO_NEAREST_AWAY) ||
                    (instruction_bit(bits, 23) ? (opcode >= GREATER && opcode <= LESS) ||
                                                     (opcode == ROOT && instruction_bit(bits, 29))
                                               : opcode == TO_NEAREST_AWAY || opcode == FROM_INTEGER);
    if (!is_known) return false;
    struct word lanes[MAX_LANES];
    for (unsigned lane = 0; lane < count; lane++)
        lanes[lane] = unary(lifter, bits, opcode, get(lifter, bits, FIELD_N, width, lane));
    return put_lanes(lifter, bits, lanes, width, count);
}

/* Bit 30 chooses the upper half of the register of singles. */
static bool resize(struct lifter *lifter, uint32_t bits) {
    unsigned from = instruction_field(bits, 12, 5) == WIDEN ? 32 : 64,
             skipped = 2 * instruction_bit(bits, 30);
    struct word lanes[MAX_LANES] = {get(lifter, bits, FIELD_D, 32, 0), get(lifter, bits, FIELD_D, 32, 1)};
    unsigned first = from == 32 ? 0 : skipped;
    for (unsigned i = 0; i < 2; i++)
        lanes[first + i] = float_resized(lifter, from, arm_rounding(lifter),
                                         get(lifter, bits, FIELD_N, from, skipped - first + i));
    return put_lanes(lifter, bits, lanes, 96 - from, first + 2);
}

static bool convert_fixed(struct lifter *lifter, uint32_t bits) {
    unsigned width = width_of(bits), count = lane_count(bits, width), shift = instruction_field(bits, 16, 7);
    if (shift < 32) return false;
    struct integer_type type = {width, !instruction_bit(bits, 29)};
    struct word lanes[MAX_LANES];
    for (unsigned lane = 0; lane < count; lane++) {
        struct word a = get(lifter, bits, FIELD_N, width, lane);
        lanes[lane] =
            instruction_bit(bits, 11)
                ? arm_float_to_fixed(lifter, width, lifter_constant(lifter, ROUND_TO_ZERO), a, type,
                                     2 * width - shift)
                : arm_float_of_fixed(lifter, width, arm_rounding(lifter), a, type, 2 * width - shift);
    }
    return put_lanes(lifter, bits, lanes, width, count);
}

/* Each row for vectors has a twin for scalars. */
// clang-format off
#define BOTH(mask, match, build) \
    {(mask) | 0x90000000, match, build}, {(mask) | 0xd0000000, (match) | 0x50000000, build}

static const struct encoding encodings[] = {
    {0xffa00c00, 0x1e200800, scalar_binary},
    {0xff800000, 0x1f000000, scalar_fused},
    {0xffb87c00, 0x1e204000, scalar_unary},
    {0xffa0fc07, 0x1e202000, compare},
    {0xffa00c00, 0x1e200400, compare},
    {0x7fa0fc00, 0x1e200000, convert},
    {0x7fa40000, 0x1e000000, convert},
    {0xbfffec00, 0x0e616800, resize},
    BOTH(0x0f20c400, 0x0e20c400, vector_binary),
    BOTH(0x2f803400, 0x0f801000, by_element),
    BOTH(0x2f3fcc00, 0x2e30c800, reduce),
    BOTH(0x0f3e0c00, 0x0e200800, vector_unary),
    BOTH(0x0f80fc00, 0x0f00e400, convert_fixed),
    BOTH(0x0f80fc00, 0x0f00fc00, convert_fixed),
    {0},
};
// clang-format on

bool aarch64_build_float(struct lifter *lifter, uint32_t bits) {
    return lifter_build_encoding(lifter, encodings, bits);
}
