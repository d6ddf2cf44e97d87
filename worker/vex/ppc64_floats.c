/* The float arithmetic of 64-bit PowerPC, in its classic instructions and in VSX. VEX has the moves, loads
 * and stores, and Warren builds the rest: VEX leaves NaNs, saturation and ties to a PowerPC host.
 *
 * A scalar register always holds a double. An instruction on singles needs operands that are singles too. */
#include "worker/vex/ppc64_lift.h"

enum { ALTIVEC = 4, VSX = 60, MAX_LANES = 4 };

/* An instruction of either kind, with the lanes that it works on. */
struct form {
    struct lifter *lifter;
    uint32_t bits;
    unsigned width, count; /* a scalar is one lane of 64 bits */
    bool is_single;        /* a scalar, whose result is rounded to a single */
    unsigned lane;
};

/* The slot of the lower half. VSX has a sixth bit for each field among the lowest three. */
static unsigned slot_of(const struct form *form, enum ppc64_field field) {
    unsigned sixth = field == FIELD_T ? 0 : field == FIELD_A ? 2 : 1;
    bool is_vector = form->bits >> 26 == ALTIVEC || (form->bits >> 26 == VSX && form->bits >> sixth & 1);
    return (is_vector ? PPC64_V0_0 : PPC64_VS0_0) + 2 * instruction_field(form->bits, field, 5);
}

static struct word get(const struct form *form, enum ppc64_field field) {
    struct builder *builder = form->lifter->builder;
    unsigned position = form->count == 1 ? 64 : form->lane * form->width;
    return builder_extract(builder, builder_get(builder, slot_of(form, field) + position / 64), position % 64,
                           form->width);
}

static struct word constant(const struct form *form, uint64_t bits) {
    return lifter_constant(form->lifter, bits);
}

/* PowerPC numbers the modes: nearest, to zero, up, down. */
static struct word rounding_of(const struct form *form) {
    struct builder *builder = form->lifter->builder;
    return builder_extract(
        builder, builder_apply(builder, OP_SUB, 8, constant(form, 0), builder_get(builder, PPC64_FPROUND)), 0,
        2);
}

static struct word widened(struct lifter *lifter, struct word single) {
    return float_resized(lifter, 32, lifter_constant(lifter, ROUND_NEAREST), single);
}

/* Loads and stores only move the bits of a NaN, and a store neither rounds nor overflows. */
static struct word loaded(struct lifter *lifter, struct word single) {
    struct builder *builder = lifter->builder;
    struct word nan =
        builder_concat(builder, builder_sext(builder, builder_extract(builder, single, 0, 31), 31, 34), 34,
                       lifter_constant(lifter, 0), 29);
    nan = builder_concat(builder, builder_extract(builder, single, 31, 1), 1, nan, 63);
    return builder_ite(builder, float_build_is_nan(lifter, 32, single), nan, widened(lifter, single));
}

static struct word stored(struct lifter *lifter, struct word a) {
    enum { LEAST_NORMAL_EXPONENT = 897 };
    struct builder *builder = lifter->builder;
    struct word chosen = builder_concat(builder, builder_extract(builder, a, 62, 2), 2,
                                        builder_extract(builder, a, 29, 30), 30);
    return builder_ite(
        builder, lifter_apply(lifter, OP_ULT, 11, builder_extract(builder, a, 52, 11), LEAST_NORMAL_EXPONENT),
        float_resized(lifter, 64, lifter_constant(lifter, ROUND_TO_ZERO), a), chosen);
}

static struct word arithmetic(const struct form *form, enum operation operation, struct word a, struct word b,
                              struct word c) {
    struct word operands[] = {a, b, c};
    for (unsigned i = 0; form->is_single && i < operation_operand_count(operation); i++)
        operands[i] = stored(form->lifter, operands[i]);
    struct word result = float_arithmetic(form->lifter, NAN_POWER, operation,
                                          form->is_single ? 32 : form->width, rounding_of(form), operands);
    return form->is_single ? widened(form->lifter, result) : result;
}

static struct word negated_number(const struct form *form, struct word a) {
    return builder_ite(form->lifter->builder, float_build_is_nan(form->lifter, form->width, a), a,
                       float_negated(form->lifter, form->width, a));
}

static struct word fused(const struct form *form, struct word a, struct word b, struct word addend,
                         bool subtracts, bool negates) {
    struct word result = arithmetic(form, OP_FMA, a, b, subtracts ? negated_number(form, addend) : addend);
    return negates ? negated_number(form, result) : result;
}

static struct word of_integer(const struct form *form, struct word a, struct integer_type type) {
    struct word number =
        float_of_integer(form->lifter, form->is_single ? 32 : form->width, rounding_of(form), a, type);
    return form->is_single ? widened(form->lifter, number) : number;
}

static struct word rounded_to_single(const struct form *form, struct word a) {
    return float_resized(form->lifter, 64, rounding_of(form), a);
}

/* A word's place in a doubleword is partly undefined, and processors fill both. */
static struct word in_both_words(const struct form *form, struct word word) {
    return builder_concat(form->lifter->builder, word, 32, word, 32);
}

static bool compare(const struct form *form) {
    struct lifter *lifter = form->lifter;
    struct word a = get(form, FIELD_A), b = get(form, FIELD_B),
                less = float_build_test(lifter, OP_FLT, 64, a, b);
    struct word is_ordered =
        builder_apply(lifter->builder, OP_OR, 1, less, float_build_test(lifter, OP_FLE, 64, b, a));
    struct word bits[] = {less, float_build_test(lifter, OP_FLT, 64, b, a),
                          float_build_test(lifter, OP_FEQ, 64, a, b),
                          lifter_apply(lifter, OP_XOR, 1, is_ordered, 1)};
    for (unsigned i = 0; i < G_N_ELEMENTS(bits); i++)
        builder_put(lifter->builder, PPC64_CR0_LT + 4 * instruction_field(form->bits, 23, 3) + i, bits[i]);
    return true;
}

/* These give one lane's result, or return false for an instruction that is not theirs. */
static bool classic_arithmetic(const struct form *form, struct word *result) {
    enum { DIVIDE = 18, SUBTRACT = 20, ADD, ROOT, SELECT, MULTIPLY = 25, FUSED = 28 };
    unsigned opcode = instruction_field(form->bits, 1, 5);
    struct word a = get(form, FIELD_A), b = get(form, FIELD_B), c = get(form, FIELD_C);
    switch (opcode) {
    case DIVIDE: *result = arithmetic(form, OP_FDIV, a, b, b); return true;
    case SUBTRACT: *result = arithmetic(form, OP_FSUB, a, b, b); return true;
    case ADD: *result = arithmetic(form, OP_FADD, a, b, b); return true;
    case ROOT: *result = arithmetic(form, OP_FSQRT, b, b, b); return true;
    case MULTIPLY: *result = arithmetic(form, OP_FMUL, a, c, c); return true;
    case SELECT:
        *result = builder_ite(form->lifter->builder,
                              float_build_test(form->lifter, OP_FLE, 64, constant(form, 0), a), c, b);
        return true;
    case FUSED ... FUSED + 3: *result = fused(form, a, c, b, !(opcode & 1), opcode & 2); return true;
    default: return false;
    }
}

static struct word integral(const struct form *form, unsigned mode, struct word a) {
    static const uint8_t modes[] = {ROUND_TIES_AWAY, ROUND_TO_ZERO, ROUND_UP, ROUND_DOWN};
    return float_integral(form->lifter, form->width, constant(form, modes[mode]), a);
}

static bool classic_conversion(const struct form *form, struct word *result) {
    enum {
        FRSP = 12,
        FCTIW = 14,
        FCTIWU = 142,
        FCTID = 814,
        FCTIDU = 942,
        FCFID = 846,
        FCFIDU = 974,
        FRIN = 392
    };
    unsigned opcode = instruction_field(form->bits, 1, 10);
    struct word b = get(form, FIELD_B),
                rounding = opcode & 1 ? constant(form, ROUND_TO_ZERO) : rounding_of(form);
    bool takes_integer = opcode == FCFID || opcode == FCFIDU;
    if (form->is_single && !takes_integer) return false;
    if (takes_integer)
        *result = of_integer(form, b, (struct integer_type){64, opcode == FCFID});
    else if (opcode == FRSP)
        *result = widened(form->lifter, rounded_to_single(form, b));
    else if ((opcode & ~0x60U) == FRIN)
        *result = integral(form, opcode >> 5 & 3, b);
    else if ((opcode & ~0x81U) == FCTID)
        *result = float_to_integer_or_least(form->lifter, form->width, rounding, b,
                                            (struct integer_type){64, opcode < FCTIDU});
    else if ((opcode & ~0x81U) == FCTIW)
        *result = builder_sext(form->lifter->builder,
                               float_to_integer_or_least(form->lifter, form->width, rounding, b,
                                                         (struct integer_type){32, opcode < FCTIWU}),
                               opcode < FCTIWU ? 32 : 64, 64);
    else
        return false;
    return true;
}

/* The opcode's bits 5 and 6 have chosen the lanes. */
static bool vsx_arithmetic(const struct form *form, struct word *result) {
    static const uint8_t operations[] = {OP_FADD, OP_FSUB, OP_FMUL, OP_FDIV};
    static const uint8_t comparisons[] = {OP_FEQ, OP_FLT, OP_FLE};
    unsigned opcode = instruction_field(form->bits, 3, 8), row = opcode >> 3 & 3;
    struct word a = get(form, FIELD_A), b = get(form, FIELD_B), t = get(form, FIELD_T);
    if ((opcode & 0x87) == 0)
        *result = arithmetic(form, operations[row], a, b, b);
    else if ((opcode & 7) == 1)
        *result = fused(form, a, row & 1 ? t : b, row & 1 ? b : t, row & 2, opcode >> 7);
    else if ((opcode & 0x97) == 0x80 && !form->is_single)
        *result = float_extreme(form->lifter, NAN_POWER, form->width, row == 0, true, (struct word[]){a, b});
    else if ((opcode & 0x47) == 0x43 && row < sizeof comparisons)
        *result =
            builder_sext(form->lifter->builder,
                         float_build_test(form->lifter, comparisons[row], form->width, b, a), 1, form->width);
    else
        return false;
    return true;
}

static bool vsx_unary(const struct form *form, struct word *result) {
    enum { TO_UNSIGNED_WORD = 8, ROUND = 9, ROOT = 11, FROM_UNSIGNED_WORD = 40, ROUND_AS_SET = 43 };
    struct lifter *lifter = form->lifter;
    unsigned opcode = instruction_field(form->bits, 2, 6);
    bool has_long_integers = form->bits >> 10 & 1;
    struct integer_type type = {has_long_integers ? 64 : 32, opcode >> 4 & 1};
    struct word b = get(form, FIELD_B);
    bool takes_integer = (opcode & ~0x10U) == FROM_UNSIGNED_WORD;
    if (form->is_single && opcode != ROOT && !takes_integer) return false;
    if (opcode == ROOT && !has_long_integers) {
        *result = arithmetic(form, OP_FSQRT, b, b, b);
    } else if (takes_integer && type.width <= form->width) {
        *result =
            of_integer(form, builder_extract(lifter->builder, b, form->width - type.width, type.width), type);
    } else if ((opcode & ~0x10U) == TO_UNSIGNED_WORD && type.width <= form->width) {
        *result =
            float_to_integer_or_least(form->lifter, form->width, constant(form, ROUND_TO_ZERO), b, type);
        if (type.width < form->width) *result = in_both_words(form, *result);
    } else if ((opcode & 15) == ROUND && has_long_integers && opcode > ROUND) { /* abs, nabs, neg */
        static const uint8_t operations[] = {OP_AND, OP_OR, OP_XOR};
        *result = lifter_apply(lifter, operations[(opcode >> 4) - 1], form->width, b,
                               bits_sign(form->width) - (opcode >> 4 == 1));
    } else if ((opcode & 15) == ROUND && !has_long_integers) {
        *result = integral(form, opcode >> 4, b);
    } else if (opcode == ROUND_AS_SET && !has_long_integers) {
        *result = float_integral(lifter, form->width, rounding_of(form), b);
    } else {
        return false;
    }
    return true;
}

/* Between doubles or long integers, and singles in the upper word of each doubleword. */
static bool vsx_resize(const struct form *form, struct word *result) {
    enum {
        XSCVDPSP = 265,
        XSCVDPSPN = 267,
        XSRSP = 281,
        XSCVSPDP = 329,
        XSCVSPDPN = 331,
        XVCVSPUXDS = 392,
        XVCVDPSP,
        XVCVSPSXDS = 408,
        XVCVUXDSP = 424,
        XVCVSXDSP = 440,
        XVCVSPDP = 457
    };
    struct lifter *lifter = form->lifter;
    struct word b = get(form, FIELD_B), single = builder_extract(lifter->builder, b, 32, 32);
    struct integer_type type = {64, form->bits >> 6 & 1};
    switch (instruction_field(form->bits, 2, 9)) {
    case XVCVSPUXDS:
    case XVCVSPSXDS:
        *result = float_to_integer_or_least(lifter, 64, constant(form, ROUND_TO_ZERO),
                                            widened(lifter, single), type);
        return true;
    case XVCVUXDSP:
    case XVCVSXDSP:
        *result = in_both_words(form, float_of_integer(lifter, 32, rounding_of(form), b, type));
        return true;
    case XSCVDPSP:
    case XVCVDPSP: *result = in_both_words(form, rounded_to_single(form, b)); return true;
    case XSCVDPSPN: *result = in_both_words(form, stored(lifter, b)); return true;
    case XSRSP: *result = widened(lifter, rounded_to_single(form, b)); return true;
    case XSCVSPDP:
    case XVCVSPDP: *result = widened(lifter, single); return true;
    case XSCVSPDPN: *result = loaded(lifter, single); return true;
    default: return false;
    }
}

/* AltiVec's vcfux and vcfsx, which always round to nearest. */
static bool of_fixed_point(const struct form *form, struct word *result) {
    struct lifter *lifter = form->lifter;
    struct word nearest = constant(form, ROUND_NEAREST);
    struct word factors[] = {float_of_integer(lifter, 32, nearest, get(form, FIELD_B),
                                              (struct integer_type){32, form->bits >> 6 & 1}),
                             float_power_of_two(lifter, 32, -(int)instruction_field(form->bits, FIELD_A, 5))};
    *result = float_arithmetic(lifter, NAN_POWER, OP_FMUL, 32, nearest, factors);
    return true;
}

static bool build_lanes(struct form form, bool (*compute)(const struct form *form, struct word *result)) {
    struct word lanes[MAX_LANES];
    for (; form.lane < form.count; form.lane++)
        if (!compute(&form, &lanes[form.lane])) return false;
    struct operand result = operand_of_lanes(form.lifter, lanes, form.width, form.count);
    unsigned slot = slot_of(&form, FIELD_T);
    builder_put(form.lifter->builder, slot, form.count == 1 ? constant(&form, 0) : result.words[0]);
    builder_put(form.lifter->builder, slot + 1, result.words[form.count > 1]);
    return true;
}

static bool build_vsx(struct lifter *lifter, uint32_t bits) {
    enum { SINGLE, DOUBLE, SINGLES, DOUBLES };
    unsigned kind = instruction_field(bits, 8, 2);
    struct form form = {
        lifter,         bits, kind == SINGLES ? 32 : 64, kind == SINGLES ? 4 : kind == DOUBLES ? 2 : 1,
        kind == SINGLE, 0};
    if ((bits & 0x7b8) == 0x118) return compare(&form);
    /* VEX gets the tests that come before a software division or root wrong. */
    if ((bits & 0x4f8) == 0x0e8 || (bits & 0x4fc) == 0x0a8) return lifter_build_unsupported(lifter, bits);
    if ((bits & 0x438) == 0x418) return false; /* a comparison of vectors that also sets a field */
    if (!(bits & 0x20)) return build_lanes(form, vsx_arithmetic);
    return (bits & 0x10) == 0 &&
           (build_lanes((struct form){lifter, bits, 64, kind >= SINGLES ? 2 : 1, false, 0}, vsx_resize) ||
            build_lanes(form, vsx_unary));
}

bool ppc64_build_float(struct lifter *lifter, uint32_t bits) {
    enum { SINGLES = 59 };
    if (bits >> 26 == VSX) return build_vsx(lifter, bits);
    if (bits >> 26 == ALTIVEC)
        return build_lanes((struct form){lifter, bits, 32, 4, false, 0}, of_fixed_point);
    struct form form = {lifter, bits, 64, 1, bits >> 26 == SINGLES, 0};
    if (bits & 1) return lifter_build_unsupported(lifter, bits); /* it would read the exceptions */
    if (!form.is_single && (bits & 0x7be) == 0) return compare(&form);
    return build_lanes(form, classic_arithmetic) || build_lanes(form, classic_conversion);
}

bool ppc64_lower_float(struct lifter *lifter, IROp operation, const struct operand *arguments,
                       struct operand *result) {
    if (operation == Iop_F32toF64) {
        *result = operand_of(loaded(lifter, arguments->words[0]), 64);
    } else if (operation == Iop_TruncF64asF32) {
        *result = operand_of(stored(lifter, arguments->words[0]), 32);
    } else if (float_lowering_computes(operation)) {
        lifter_unsupported(lifter);
        *result = operand_zero(lifter, 64);
    } else {
        return false;
    }
    return true;
}
