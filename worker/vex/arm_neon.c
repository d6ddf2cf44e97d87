/* The NEON instructions of 32-bit ARM that are not left to VEX: float arithmetic, and shifts by a register.
 *
 * NEON's floats are singles, and ignore FPSCR: they round to nearest, flush subnormals to zero, and give the
 * default NaN. */
#include "worker/arch/arm.h"
#include "worker/vex/arm_family.h"

enum { FRACTION_BITS = 23, DEFAULT_NAN = 0x7fc00000, MAX_LANES = 4 };

/* One lane of an instruction. */
struct lane {
    struct lifter *lifter;
    uint32_t bits;
    unsigned index;
};

static unsigned slot_d(uint32_t bits) { return ARM_D0 + (bits >> 12 & 15) + (bits >> 18 & 16); }
static unsigned slot_n(uint32_t bits) { return ARM_D0 + (bits >> 16 & 15) + (bits >> 3 & 16); }
static unsigned slot_m(uint32_t bits) { return ARM_D0 + (bits & 15) + (bits >> 1 & 16); }

/* The lowest bits of the registers' numbers, which must be even for pairs. */
enum { ODD_D = 1 << 12, ODD_N = 1 << 16, ODD_M = 1 };

static struct word get(struct lifter *lifter, unsigned slot, unsigned index) {
    return builder_extract(lifter->builder, builder_get(lifter->builder, slot + index / 2), index % 2 * 32,
                           32);
}

/* `a`, or a zero of its sign if `judged` is subnormal or zero. */
static struct word flushed(struct lifter *lifter, struct word a, struct word judged) {
    struct word exponent = builder_extract(lifter->builder, judged, FRACTION_BITS, 8);
    return builder_ite(lifter->builder, lifter_apply(lifter, OP_EQ, 8, exponent, 0),
                       lifter_apply(lifter, OP_AND, 32, a, bits_sign(32)), a);
}

static struct word get_float(struct lifter *lifter, unsigned slot, unsigned index) {
    struct word a = get(lifter, slot, index);
    return flushed(lifter, a, a);
}

static struct word with_default_nan(struct lifter *lifter, struct word a) {
    return builder_ite(lifter->builder, float_build_is_nan(lifter, 32, a),
                       lifter_constant(lifter, DEFAULT_NAN), a);
}

/* A result is flushed if it is too small before it is rounded, which rounding it to zero shows. */
static struct word calculate(struct lifter *lifter, enum operation operation, const struct word *operands) {
    struct float_operation single = {operation, ROUND_NEAREST, 32, 32};
    struct word nearest = float_build(lifter, single, lifter_constant(lifter, ROUND_NEAREST), operands);
    struct word truncated = float_build(lifter, single, lifter_constant(lifter, ROUND_TO_ZERO), operands);
    return with_default_nan(lifter, flushed(lifter, nearest, truncated));
}

static struct word binary(struct lifter *lifter, enum operation operation, struct word a, struct word b) {
    return calculate(lifter, operation, (struct word[3]){a, b});
}

static struct word accumulated(const struct lane *lane, bool subtracts, struct word a, struct word b) {
    struct lifter *lifter = lane->lifter;
    return binary(lifter, subtracts ? OP_FSUB : OP_FADD, get_float(lifter, slot_d(lane->bits), lane->index),
                  binary(lifter, OP_FMUL, a, b));
}

/* 2 - ab, where zero times infinity is zero. */
static struct word reciprocal_step(struct lifter *lifter, struct word a, struct word b) {
    struct builder *builder = lifter->builder;
    struct word product = binary(lifter, OP_FMUL, a, b), two = float_power_of_two(lifter, 32, 1);
    struct word has_nan = builder_apply(builder, OP_OR, 1, float_build_is_nan(lifter, 32, a),
                                        float_build_is_nan(lifter, 32, b));
    struct word is_invalid =
        builder_apply(builder, OP_NE, 1, has_nan, float_build_is_nan(lifter, 32, product));
    return builder_ite(builder, is_invalid, two, binary(lifter, OP_FSUB, two, product));
}

/* These give one lane's result, or return false for an instruction that is not theirs. */
static bool on_two_vectors(const struct lane *lane, struct word *result) {
    /* Bits 9, 8, 4 and 24. Bit 21 chooses between an operation and its opposite. */
    enum {
        FUSE = 2,
        ADD = 4,
        ADD_PAIRS,
        ACCUMULATE,
        MULTIPLY,
        EQUAL,
        GREATER,
        GREATER_SIZE = 11,
        EXTREME,
        EXTREME_OF_PAIRS,
        RECIPROCAL_STEP,
        EXTREME_NUMBER
    };
    struct lifter *lifter = lane->lifter;
    uint32_t bits = lane->bits;
    unsigned opcode =
        4 * instruction_field(bits, 8, 2) + 2 * instruction_bit(bits, 4) + instruction_bit(bits, 24);
    bool other = instruction_bit(bits, 21),
         takes_pairs = opcode == EXTREME_OF_PAIRS || (opcode == ADD_PAIRS && !other);
    if (takes_pairs && instruction_bit(bits, 6)) return false;
    unsigned pair = lane->index ? slot_m(bits) : slot_n(bits);
    struct word a = takes_pairs ? get_float(lifter, pair, 0) : get_float(lifter, slot_n(bits), lane->index);
    struct word b = takes_pairs ? get_float(lifter, pair, 1) : get_float(lifter, slot_m(bits), lane->index);
    switch (opcode) {
    case FUSE:
        *result = calculate(lifter, OP_FMA,
                            (struct word[]){other ? float_negated(lifter, 32, a) : a, b,
                                            get_float(lifter, slot_d(bits), lane->index)});
        return true;
    case ADD: *result = binary(lifter, other ? OP_FSUB : OP_FADD, a, b); return true;
    case ADD_PAIRS: /* or the absolute difference */
        *result =
            builder_extract(lifter->builder, binary(lifter, other ? OP_FSUB : OP_FADD, a, b), 0, 32 - other);
        return true;
    case ACCUMULATE: *result = accumulated(lane, other, a, b); return true;
    case MULTIPLY: *result = binary(lifter, OP_FMUL, a, b); return !other;
    case EQUAL: *result = arm_float_binary(lifter, ARM_FCMEQ, 32, a, b); return !other;
    case GREATER: *result = arm_float_binary(lifter, ARM_FCMGE + other, 32, a, b); return true;
    case GREATER_SIZE: *result = arm_float_binary(lifter, ARM_FACGE + other, 32, a, b); return true;
    case RECIPROCAL_STEP: *result = reciprocal_step(lifter, a, b); return !other;
    case EXTREME:
    case EXTREME_OF_PAIRS:
    case EXTREME_NUMBER:
        *result = with_default_nan(lifter, float_extreme(lifter, NAN_ARM, 32, !other,
                                                         opcode == EXTREME_NUMBER, (struct word[]){a, b}));
        return true;
    default: return false;
    }
}

static bool on_vector_and_scalar(const struct lane *lane, struct word *result) {
    enum { ADD, SUBTRACT, MULTIPLY };
    struct lifter *lifter = lane->lifter;
    unsigned opcode = instruction_field(lane->bits, 10, 2);
    struct word a = get_float(lifter, slot_n(lane->bits), lane->index),
                b = get_float(lifter, ARM_D0 + (lane->bits & 15), instruction_bit(lane->bits, 5));
    if (opcode > MULTIPLY) return false;
    *result =
        opcode == MULTIPLY ? binary(lifter, OP_FMUL, a, b) : accumulated(lane, opcode == SUBTRACT, a, b);
    return true;
}

static bool against_zero(const struct lane *lane, struct word *result) {
    enum { AT_MOST = 3 };
    static const uint8_t comparisons[] = {ARM_FCMGT, ARM_FCMGE, ARM_FCMEQ, ARM_FCMGE, ARM_FCMGT};
    struct lifter *lifter = lane->lifter;
    unsigned opcode = instruction_field(lane->bits, 7, 3);
    if (opcode >= sizeof comparisons) return false;
    struct word pair[] = {get_float(lifter, slot_m(lane->bits), lane->index), lifter_constant(lifter, 0)};
    *result =
        arm_float_binary(lifter, comparisons[opcode], 32, pair[opcode >= AT_MOST], pair[opcode < AT_MOST]);
    return true;
}

/* The architecture fixes its eight bits: the rounded reciprocal of the middle of the operand's interval. */
static bool reciprocal_estimate(const struct lane *lane, struct word *result) {
    enum { KEPT_BITS = 8, TOO_GREAT = 253, INFINITE = 0x7f800000 };
    struct lifter *lifter = lane->lifter;
    struct builder *builder = lifter->builder;
    struct word a = get(lifter, slot_m(lane->bits), lane->index),
                exponent = builder_extract(builder, a, FRACTION_BITS, 8);
    struct word middle = lifter_apply(
        lifter, OP_OR, 32, builder_extract(builder, a, FRACTION_BITS - KEPT_BITS - 1, KEPT_BITS + 1),
        2 << KEPT_BITS | 1);
    struct word twice =
        builder_apply(builder, OP_UDIV, 32, lifter_constant(lifter, 1 << (2 * KEPT_BITS + 3)), middle);
    struct word size = builder_concat(
        builder, builder_apply(builder, OP_SUB, 8, lifter_constant(lifter, TOO_GREAT), exponent), 8,
        builder_extract(builder, lifter_apply(lifter, OP_ADD, 32, twice, 1), 1, KEPT_BITS), KEPT_BITS);
    size = lifter_apply(lifter, OP_SHL, 32, size, FRACTION_BITS - KEPT_BITS);
    size = builder_ite(builder, lifter_apply(lifter, OP_ULT, 8, exponent, TOO_GREAT), size,
                       lifter_constant(lifter, 0));
    size = builder_ite(builder, lifter_apply(lifter, OP_EQ, 8, exponent, 0),
                       lifter_constant(lifter, INFINITE), size);
    *result = builder_ite(builder, float_build_is_nan(lifter, 32, a), lifter_constant(lifter, DEFAULT_NAN),
                          builder_concat(builder, builder_extract(builder, a, 31, 1), 1, size, 31));
    return true;
}

/* To or from an integer, or with bit 4 a fixed-point number. */
static bool converted(const struct lane *lane, struct word *result) {
    struct lifter *lifter = lane->lifter;
    uint32_t bits = lane->bits;
    struct integer_type type = {32, !instruction_bit(bits, instruction_bit(bits, 4) ? 24 : 7)};
    unsigned fraction = instruction_bit(bits, 4) ? 64 - instruction_field(bits, 16, 6) : 0;
    struct word a = get(lifter, slot_m(bits), lane->index);
    *result = instruction_bit(bits, 8)
                  ? arm_float_to_fixed(lifter, 32, lifter_constant(lifter, ROUND_TO_ZERO), a, type, fraction)
                  : arm_float_of_fixed(lifter, 32, lifter_constant(lifter, ROUND_NEAREST), a, type, fraction);
    return true;
}

/* vshl and vrshl by a register, which VEX builds from operations that mean something else on other
 * processors. */
static bool shift_lanes(struct lifter *lifter, uint32_t bits) {
    static const IROp first[2][2] = {{Iop_Sh8Sx16, Iop_Sh8Ux16}, {Iop_Rsh8Sx16, Iop_Rsh8Ux16}};
    if (instruction_bit(bits, 6) && bits & (ODD_D | ODD_N | ODD_M)) return lifter_build_illegal(lifter, bits);
    unsigned count = 1 + instruction_bit(bits, 6);
    struct operand pair[] = {operand_zero(lifter, 128), operand_zero(lifter, 128)};
    for (unsigned i = 0; i < count; i++) {
        pair[0].words[i] = builder_get(lifter->builder, slot_m(bits) + i);
        pair[1].words[i] = builder_get(lifter->builder, slot_n(bits) + i);
    }
    struct operand result = lifter_lower(
        lifter, first[instruction_bit(bits, 8)][instruction_bit(bits, 24)] + instruction_field(bits, 20, 2),
        pair);
    for (unsigned i = 0; i < count; i++) builder_put(lifter->builder, slot_d(bits) + i, result.words[i]);
    return true;
}

static const struct form {
    uint32_t mask, match;
    bool (*compute)(const struct lane *lane, struct word *result);
    unsigned pair_bit; /* set if the vectors are pairs of registers */
    uint32_t odd_bits;
} float_forms[] = {
    {0xfe900c00, 0xf2000c00, on_two_vectors, 6, ODD_D | ODD_N | ODD_M},
    {0xfeb00350, 0xf2a00140, on_vector_and_scalar, 24, ODD_D | ODD_N},
    {0xffbf0c10, 0xf3b90400, against_zero, 6, ODD_D | ODD_M},
    {0xffbf0f90, 0xf3bb0500, reciprocal_estimate, 6, ODD_D | ODD_M},
    {0xffbf0e10, 0xf3bb0600, converted, 6, ODD_D | ODD_M},
    {0xfea00e90, 0xf2a00e10, converted, 6, ODD_D | ODD_M},
};

static bool build_floats(struct lifter *lifter, uint32_t bits) {
    const struct form *form = float_forms;
    while ((bits & form->mask) != form->match)
        if (++form == float_forms + G_N_ELEMENTS(float_forms)) return false;
    bool is_pair = instruction_bit(bits, form->pair_bit);
    if (is_pair && bits & form->odd_bits) return lifter_build_illegal(lifter, bits);
    struct word lanes[MAX_LANES];
    unsigned count = is_pair ? 4 : 2;
    for (unsigned i = 0; i < count; i++)
        if (!form->compute(&(struct lane){lifter, bits, i}, &lanes[i])) return false;
    struct operand result = operand_of_lanes(lifter, lanes, 32, count);
    for (unsigned i = 0; i <= is_pair; i++) builder_put(lifter->builder, slot_d(bits) + i, result.words[i]);
    return true;
}

static const struct encoding encodings[] = {
    {0xfe800e10, 0xf2000400, shift_lanes},
    {0xffbf0c10, 0xf3b50400, lifter_build_unsupported}, /* half floats, which VEX takes for singles */
    {0xfe000000, 0xf2000000, build_floats},
    {0},
};

bool arm_build_neon(struct lifter *lifter, uint32_t bits) {
    /* Thumb's encoding differs from ARM's only in its first byte. */
    if (lifter->address & 1) bits = (0xf2U | instruction_bit(bits, 28)) << 24 | (bits & 0xffffff);
    return lifter_build_encoding(lifter, encodings, bits);
}
