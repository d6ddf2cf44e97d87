/* VEX's operations on the integer lanes of vectors. */
#include "worker/vex/algebra.h"
#include "worker/vex/lifter.h"

/* Most operations work on each pair of lanes alone. Each is a formula over two lanes of `width` bits. */
typedef term lane_formula(struct algebra in, unsigned width, term a, term b);

#define PLAIN(name, operation)                                            \
    static term name(struct algebra in, unsigned width, term a, term b) { \
        return term_apply(in, operation, width, a, b);                    \
    }
PLAIN(add, OP_ADD)
PLAIN(subtract, OP_SUB)
PLAIN(multiply, OP_MUL)
PLAIN(high_unsigned, OP_UMULH)
PLAIN(high_signed, OP_SMULH)
PLAIN(shift_left, OP_SHL)
PLAIN(shift_right, OP_LSHR)
PLAIN(shift_signed, OP_ASHR)

static term equal(struct algebra in, unsigned width, term a, term b) {
    return term_sext(in, term_apply(in, OP_EQ, width, a, b), 1, width);
}

static term greater(struct algebra in, unsigned width, term a, term b) {
    return term_sext(in, term_apply(in, OP_SLT, width, b, a), 1, width);
}

#define EXTREME(name, comparison, if_less, otherwise)                                     \
    static term name(struct algebra in, unsigned width, term a, term b) {                 \
        return term_ite(in, term_apply(in, comparison, width, a, b), if_less, otherwise); \
    }
EXTREME(min_unsigned, OP_ULT, a, b)
EXTREME(max_unsigned, OP_ULT, b, a)
EXTREME(min_signed, OP_SLT, a, b)
EXTREME(max_signed, OP_SLT, b, a)

static term greater_unsigned(struct algebra in, unsigned width, term a, term b) {
    return term_sext(in, term_apply(in, OP_ULT, width, b, a), 1, width);
}

/* These have one operand. */
PLAIN(leading_zeros, OP_CLZ)
PLAIN(trailing_zeros, OP_CTZ)
PLAIN(ones, OP_POPCOUNT)

static term is_not_zero(struct algebra in, unsigned width, term a, G_GNUC_UNUSED term b) {
    return term_sext(in, term_with(in, OP_NE, width, a, 0), 1, width);
}

static term magnitude(struct algebra in, unsigned width, term a, G_GNUC_UNUSED term b) {
    return term_ite(in, term_with(in, OP_SLT, width, a, 0), subtract(in, width, term_constant(in, 0), a), a);
}

static term leading_signs(struct algebra in, unsigned width, term a, G_GNUC_UNUSED term b) {
    term changes = term_apply(in, OP_XOR, width, a, term_with(in, OP_ASHR, width, a, width - 1));
    return term_with(in, OP_SUB, width, leading_zeros(in, width, changes, changes), 1);
}

static term rotate(struct algebra in, unsigned width, term a, term b) {
    term count = term_with(in, OP_AND, width, b, width - 1);
    return term_apply(in, OP_OR, width, shift_left(in, width, a, count),
                      shift_right(in, width, a, subtract(in, width, term_constant(in, width), count)));
}

/* By the signed lowest byte of `b`: to the left, or if that is negative to the right. */
#define EITHER_WAY(name, right, rounds)                                                            \
    static term name(struct algebra in, unsigned width, term a, term b) {                          \
        term back = subtract(in, 8, term_constant(in, 0), b), result = right(in, width, a, back);  \
        if (rounds)                                                                                \
            result = add(in, width, result,                                                        \
                         term_bit(in, right(in, width, a, term_with(in, OP_SUB, 8, back, 1)), 0)); \
        return term_ite(in, term_bit(in, b, 7), result,                                            \
                        shift_left(in, width, a, term_extract(in, b, 0, 8)));                      \
    }
EITHER_WAY(slide_unsigned, shift_right, false)
EITHER_WAY(slide_signed, shift_signed, false)
EITHER_WAY(slide_round_unsigned, shift_right, true)
EITHER_WAY(slide_round_signed, shift_signed, true)

/* Half of a sum or a difference, and of `extra`. */
#define HALVING(name, operation, is_signed, extra)                                                      \
    static term name(struct algebra in, unsigned width, term a, term b) {                               \
        if (is_signed) a = term_sext(in, a, width, width + 1), b = term_sext(in, b, width, width + 1);  \
        return term_extract(                                                                            \
            in, term_with(in, OP_ADD, width + 1, term_apply(in, operation, width + 1, a, b), extra), 1, \
            width);                                                                                     \
    }
HALVING(average, OP_ADD, false, 1)
HALVING(average_signed, OP_ADD, true, 1)
HALVING(half_sum, OP_ADD, false, 0)
HALVING(half_sum_signed, OP_ADD, true, 0)
HALVING(half_difference, OP_SUB, false, 0)
HALVING(half_difference_signed, OP_SUB, true, 0)

/* A signed number of `from` bits, brought into the range of `to` bits. */
static term saturate(struct algebra in, term a, unsigned from, unsigned to, bool is_signed) {
    uint64_t greatest = bits_mask(is_signed ? to - 1 : to), least = is_signed ? ~greatest : 0;
    a = min_signed(in, from, a, term_constant(in, greatest));
    return term_extract(in, max_signed(in, from, a, term_constant(in, least & bits_mask(from))), 0, to);
}

static term add_unsigned(struct algebra in, unsigned width, term a, term b) {
    term sum = add(in, width, a, b);
    return term_ite(in, term_apply(in, OP_ULT, width, sum, a), term_constant(in, bits_mask(width)), sum);
}

static term subtract_unsigned(struct algebra in, unsigned width, term a, term b) {
    return term_ite(in, term_apply(in, OP_ULT, width, a, b), term_constant(in, 0), subtract(in, width, a, b));
}

static term saturating(struct algebra in, enum operation operation, unsigned width, term a, term b) {
    term result = term_apply(in, operation, width, a, b), zero = term_constant(in, 0);
    term should_fall =
        term_apply(in, OP_SLT, width, operation == OP_ADD ? b : zero, operation == OP_ADD ? zero : b);
    term limit = term_ite(in, should_fall, term_constant(in, bits_sign(width)),
                          term_constant(in, bits_sign(width) - 1));
    return term_ite(in, term_apply(in, OP_EQ, 1, term_apply(in, OP_SLT, width, result, a), should_fall),
                    result, limit);
}

static term add_signed(struct algebra in, unsigned width, term a, term b) {
    return saturating(in, OP_ADD, width, a, b);
}

static term subtract_signed(struct algebra in, unsigned width, term a, term b) {
    return saturating(in, OP_SUB, width, a, b);
}

static inline term each_lane(struct algebra in, lane_formula *formula, unsigned width, term a, term b) {
    term result = value_of(0);
#pragma GCC unroll 8
    for (unsigned at = 0; at < 64; at += width) {
        term lane = formula(in, width, term_extract(in, a, at, width), term_extract(in, b, at, width));
        result = term_concat(in, lane, width, result, at);
    }
    return result;
}

static __attribute__((noinline)) term each_symbolic_lane(struct machine *machine, lane_formula *formula,
                                                         unsigned width, const struct value *words) {
    return each_lane(algebra_running(machine), formula, width, words[0], words[1]);
}

// clang-format off
#define LANE_FORMULAS(X)                                                                                 \
    X(add) X(subtract) X(multiply) X(high_unsigned) X(high_signed) X(shift_left) X(shift_right)          \
    X(shift_signed) X(equal) X(greater) X(min_unsigned) X(max_unsigned) X(min_signed) X(max_signed)      \
    X(average) X(add_unsigned) X(subtract_unsigned) X(add_signed) X(subtract_signed)                  \
    X(greater_unsigned) X(leading_zeros) X(trailing_zeros) X(ones) X(is_not_zero) X(magnitude)           \
    X(leading_signs) X(rotate) X(slide_unsigned) X(slide_signed) X(slide_round_unsigned)                 \
    X(slide_round_signed) X(average_signed) X(half_sum) X(half_sum_signed) X(half_difference)            \
    X(half_difference_signed)
// clang-format on

/* A helper for each formula, which works on the narrow lanes in one word of each vector. */
#define X(formula)                                                                                         \
    ALGEBRA_INLINED static struct value formula##_word(struct machine *machine, const struct value *words, \
                                                       uint64_t width) {                                   \
        if (!values_are_concrete(words, 2)) return each_symbolic_lane(machine, formula, width, words);     \
        if (width == 8) return each_lane(concrete_algebra, formula, 8, words[0], words[1]);                \
        return each_lane(concrete_algebra, formula, 16, words[0], words[1]);                               \
    }
LANE_FORMULAS(X)
#undef X

enum {
#define X(formula) FORMULA_##formula,
    LANE_FORMULAS(X)
#undef X
};

static const struct {
    lane_formula *lane;
    helper_function *word;
} formulas[] = {
#define X(formula) {formula, formula##_word},
    LANE_FORMULAS(X)
#undef X
};

static struct operand lanewise(struct lifter *lifter, const struct lowering *row,
                               const struct operand *arguments) {
    struct operand result = {.width = arguments[0].width};
    for (unsigned i = 0; i < operand_words(result.width); i++) {
        struct word pair[] = {arguments[0].words[i], arguments[1].words[i]};
        if (row->width >= 32)
            result.words[i] =
                term_word(each_lane(algebra_building(lifter->builder), formulas[row->operation].lane,
                                    row->width, term_of_word(pair[0]), term_of_word(pair[1])));
        else
            result.words[i] = lifter_pure(lifter, formulas[row->operation].word, row->width, 64, pair, 2);
    }
    if (result.width == 32) result.words[0] = builder_extract(lifter->builder, result.words[0], 0, 32);
    return result;
}

static struct operand unary(struct lifter *lifter, const struct lowering *row,
                            const struct operand *arguments) {
    return lanewise(lifter, row, (struct operand[]){*arguments, *arguments});
}

/* Every lane is shifted by the same count, which is a byte. */
static struct operand shift(struct lifter *lifter, const struct lowering *row,
                            const struct operand *arguments) {
    struct word counts = arguments[1].words[0];
    for (unsigned width = row->width; width < 64; width *= 2)
        counts = builder_concat(lifter->builder, counts, width, counts, width);
    struct operand pair[] = {arguments[0], {arguments[0].width, {counts, counts, counts, counts}}};
    return lanewise(lifter, row, pair);
}

/* Each lane has its own count, which is taken modulo the width. */
static struct operand shift_each(struct lifter *lifter, const struct lowering *row,
                                 const struct operand *arguments) {
    struct operand pair[] = {arguments[0], arguments[1]};
    for (unsigned i = 0; i < 2; i++)
        pair[1].words[i] = lifter_apply(lifter, OP_AND, 64, pair[1].words[i],
                                        UINT64_MAX / bits_mask(row->width) * (row->width - 1U));
    return lanewise(lifter, row, pair);
}

/* The lanes in 32 bits of each word, from bit `lowest` up, in turn and starting with the second word. */
static term interleave_in(struct algebra in, const term *words, unsigned width, unsigned lowest) {
    term first = term_extract(in, words[1], lowest, 32), second = term_extract(in, words[0], lowest, 32),
         result = value_of(0);
#pragma GCC unroll 4
    for (unsigned at = 0; at < 32; at += width) {
        result = term_concat(in, term_extract(in, first, at, width), width, result, 2 * at);
        result = term_concat(in, term_extract(in, second, at, width), width, result, 2 * at + width);
    }
    return result;
}

/* The parameter is the lowest bit plus the lanes' width, which is 8 or 16. */
static term interleave_narrow_in(struct algebra in, const term *words, uint64_t parameter) {
    return parameter & 8 ? interleave_in(in, words, 8, parameter & 32)
                         : interleave_in(in, words, 16, parameter & 32);
}
ALGEBRA_HELPER(interleave_word, interleave_narrow_in, 2)

/* The lanes of the lower halves, or the upper ones if `other` is set. */
static struct operand interleave(struct lifter *lifter, const struct lowering *row,
                                 const struct operand *arguments) {
    unsigned count = operand_words(arguments[0].width), width = row->width;
    if (width == 64)
        return (struct operand){128, {arguments[1].words[row->other], arguments[0].words[row->other]}};
    struct operand result = {.width = arguments[0].width};
    for (unsigned i = 0; i < count; i++) {
        unsigned half = row->other * count + i;
        struct word pair[] = {arguments[0].words[half / 2], arguments[1].words[half / 2]};
        unsigned lowest = half % 2 * 32;
        term terms[] = {term_of_word(pair[0]), term_of_word(pair[1])};
        result.words[i] =
            width == 32 ? term_word(interleave_in(algebra_building(lifter->builder), terms, width, lowest))
                        : lifter_pure(lifter, interleave_word, lowest + width, 64, pair, 2);
    }
    return result;
}

/* Every second lane, from lane `other` on, of the second vector and then of the first. */
static struct operand alternate(struct lifter *lifter, const struct lowering *row,
                                const struct operand *arguments) {
    struct word lanes[16];
    unsigned count = arguments[0].width / row->width;
    for (unsigned i = 0; i < count; i++)
        lanes[i] = operand_lane(lifter, &arguments[i < count / 2], row->width, (2 * i + row->other) % count);
    return operand_of_lanes(lifter, lanes, row->width, count);
}

/* Of neighbouring lanes, those of the first vector lowest. */
static struct operand pairwise(struct lifter *lifter, const struct lowering *row,
                               const struct operand *arguments) {
    struct operand swapped[] = {arguments[1], arguments[0]}, sides[2];
    for (uint16_t i = 0; i < 2; i++)
        sides[i] = alternate(lifter, &(struct lowering){.width = row->width, .other = i}, swapped);
    return lanewise(lifter, row, sides);
}

/* To half the width, for any mix of signs: bit 0 of `other` is the result's, and bit 1 the operand's. */
static struct operand narrow_slowly(struct lifter *lifter, const struct lowering *row,
                                    const struct operand *arguments) {
    struct algebra in = algebra_building(lifter->builder);
    unsigned width = row->width, each = 128 / width, vectors = row->operation;
    struct word lanes[16];
    for (unsigned i = 0; i < vectors * each; i++) {
        term lane = term_of_word(operand_lane(lifter, &arguments[vectors - 1 - i / each], width, i % each));
        lane = row->other & 2 ? saturate(in, lane, width, width / 2, row->other & 1)
                              : min_unsigned(in, width, lane, term_constant(in, bits_mask(width / 2)));
        lanes[i] = term_word(term_extract(in, lane, 0, width / 2));
    }
    return operand_of_lanes(lifter, lanes, width / 2, vectors * each);
}

static term narrow_in(struct algebra in, const term *words, unsigned width, bool is_signed) {
    term result = value_of(0);
#pragma GCC unroll 8
    for (unsigned at = 0; at < 128; at += width) {
        term lane = saturate(in, term_lane(in, words, width, at / width), width, width / 2, is_signed);
        result = term_concat(in, lane, width / 2, result, at / 2);
    }
    return result;
}

/* The parameter is the lanes' width, plus 1 for a signed result. */
static term narrow_either_in(struct algebra in, const term *words, uint64_t parameter) {
    return parameter & 16 ? narrow_in(in, words, 16, parameter & 1) : narrow_in(in, words, 32, parameter & 1);
}
ALGEBRA_HELPER(narrow_words, narrow_either_in, 2)

static struct operand narrow(struct lifter *lifter, const struct lowering *row,
                             const struct operand *arguments) {
    uint64_t parameter = row->width | row->other;
    if (arguments[0].width == 64) {
        struct word pair[] = {arguments[1].words[0], arguments[0].words[0]};
        return operand_of(lifter_pure(lifter, narrow_words, parameter, 64, pair, 2), 64);
    }
    return (struct operand){128,
                            {lifter_pure(lifter, narrow_words, parameter, 64, arguments[1].words, 2),
                             lifter_pure(lifter, narrow_words, parameter, 64, arguments[0].words, 2)}};
}

static term sign_bits_in(struct algebra in, const term *words, uint64_t count) {
    term result = value_of(0);
    for (unsigned word = 0; word < count; word++) {
#pragma GCC unroll 8
        for (unsigned i = 0; i < 8; i++)
            result = term_concat(in, term_bit(in, words[word], 8 * i + 7), 1, result, 8 * word + i);
    }
    return result;
}
ALGEBRA_HELPER(sign_bits_of_words, sign_bits_in, parameter)

static struct operand sign_bits(struct lifter *lifter, const struct lowering *row,
                                const struct operand *arguments) {
    unsigned count = operand_words(arguments->width);
    return operand_of(lifter_pure(lifter, sign_bits_of_words, count, row->width, arguments->words, count),
                      row->width);
}

/* The first word holds indices into the lanes of the others. The parameter is the lanes' width plus the
 * number of lanes times 256. */
static struct value permute_word(struct machine *machine, const struct value *words, uint64_t parameter) {
    unsigned width = parameter & 0xff, count = parameter >> 8, index_width = __builtin_ctz(count);
    struct algebra in =
        values_are_concrete(words, 1 + width * count / 64) ? concrete_algebra : algebra_running(machine);
    term lanes[16], result = value_of(0);
    for (unsigned i = 0; i < count; i++) lanes[i] = term_lane(in, words + 1, width, i);
    for (unsigned at = 0; at < 64; at += width) {
        term index = term_extract(in, words[0], at, index_width);
        term lane = index.expr ? value_select(in.pool, index, width, lanes, count) : lanes[index.bits];
        result = term_concat(in, lane, width, result, at);
    }
    return result;
}

static struct operand permute(struct lifter *lifter, const struct lowering *row,
                              const struct operand *arguments) {
    struct operand result = {.width = arguments[0].width};
    unsigned count = operand_words(result.width);
    struct word words[1 + OPERAND_MAX_WORDS];
    for (unsigned i = 0; i < count; i++) words[1 + i] = arguments[0].words[i];
    for (unsigned i = 0; i < count; i++) {
        words[0] = arguments[1].words[i];
        result.words[i] = lifter_pure(lifter, permute_word, row->width | result.width / row->width << 8, 64,
                                      words, 1 + count);
    }
    return result;
}

// clang-format off
#define ROW(name, width, sign, count, lower, formula) \
    LOWERING(name##width##sign##x##count) = {lower, FORMULA_##formula, width, 0}
#define LANES_8(name, sign, lower, formula) \
    ROW(name, 8, sign, 8, lower, formula), ROW(name, 8, sign, 16, lower, formula)
#define LANES_16(name, sign, lower, formula)                                       \
    ROW(name, 16, sign, 4, lower, formula), ROW(name, 16, sign, 8, lower, formula), \
    ROW(name, 16, sign, 16, lower, formula)
#define LANES_32(name, sign, lower, formula)                                       \
    ROW(name, 32, sign, 2, lower, formula), ROW(name, 32, sign, 4, lower, formula), \
    ROW(name, 32, sign, 8, lower, formula)
#define LANES_64(name, sign, lower, formula) \
    ROW(name, 64, sign, 2, lower, formula), ROW(name, 64, sign, 4, lower, formula)
#define UP_TO_16(name, sign, formula)                                                 \
    LANES_8(name, sign, lanewise, formula), ROW(name, 8, sign, 32, lanewise, formula), \
    LANES_16(name, sign, lanewise, formula)
#define UP_TO_32(name, sign, formula) UP_TO_16(name, sign, formula), LANES_32(name, sign, lanewise, formula)
#define UP_TO_64(name, sign, formula) UP_TO_32(name, sign, formula), LANES_64(name, sign, lanewise, formula)
#define SHIFTS(name, formula)                                                                         \
    LANES_8(name, , shift, formula), LANES_16(name, , shift, formula), LANES_32(name, , shift, formula), \
    ROW(name, 64, , 2, shift, formula)
#define INTERLEAVE(width, count)                                          \
    LOWERING(InterleaveLO##width##x##count) = {interleave, 0, width, 0}, \
    LOWERING(InterleaveHI##width##x##count) = {interleave, 0, width, 1}
#define ALTERNATE(width, count)                                          \
    LOWERING(CatEvenLanes##width##x##count) = {alternate, 0, width, 0}, \
    LOWERING(CatOddLanes##width##x##count) = {alternate, 0, width, 1}
#define NARROW(name, width, is_signed) LOWERING(QNarrowBin##name) = {narrow, 0, width, is_signed}
#define NARROW_SLOWLY(name, vectors, width, signs) LOWERING(QNarrow##name) = {narrow_slowly, vectors, width, signs}
#define NARROW_ONE(from, to, count)                           \
    NARROW_SLOWLY(Un##from##Sto##to##Sx##count, 1, from, 3), \
    NARROW_SLOWLY(Un##from##Sto##to##Ux##count, 1, from, 2), NARROW_SLOWLY(Un##from##Uto##to##Ux##count, 1, from, 0)
#define IN_32(name, sign, lower, formula) ROW(name, 8, sign, 4, lower, formula), ROW(name, 16, sign, 2, lower, formula)
#define IN_64(name, sign, lower, formula)                                       \
    ROW(name, 8, sign, 8, lower, formula), ROW(name, 16, sign, 4, lower, formula), \
    ROW(name, 32, sign, 2, lower, formula)
#define IN_128(name, sign, lower, formula)                                       \
    ROW(name, 8, sign, 16, lower, formula), ROW(name, 16, sign, 8, lower, formula), \
    ROW(name, 32, sign, 4, lower, formula)
#define IN_BOTH(name, sign, lower, formula) IN_64(name, sign, lower, formula), IN_128(name, sign, lower, formula)
#define ALL_IN_128(name, sign, lower, formula) IN_128(name, sign, lower, formula), ROW(name, 64, sign, 2, lower, formula)
#define SATURATING(name, sign, formula)                                                          \
    IN_32(name, sign, lanewise, formula), UP_TO_16(name, sign, formula),                         \
    ROW(name, 32, sign, 2, lanewise, formula), ROW(name, 32, sign, 4, lanewise, formula),        \
    ROW(name, 64, sign, 1, lanewise, formula), ROW(name, 64, sign, 2, lanewise, formula)

const struct lowering lane_lowerings[LOWERING_COUNT] = {
    UP_TO_64(Add, , add), UP_TO_64(Sub, , subtract), UP_TO_64(CmpEQ, , equal), UP_TO_64(CmpGT, S, greater),
    UP_TO_32(Min, U, min_unsigned), UP_TO_32(Max, U, max_unsigned),
    UP_TO_32(Min, S, min_signed),   UP_TO_32(Max, S, max_signed),
    ROW(Min, 64, U, 2, lanewise, min_unsigned), ROW(Max, 64, U, 2, lanewise, max_unsigned),
    ROW(Min, 64, S, 2, lanewise, min_signed),   ROW(Max, 64, S, 2, lanewise, max_signed),
    IN_32(Add, , lanewise, add), IN_32(Sub, , lanewise, subtract),
    IN_64(CmpGT, U, lanewise, greater_unsigned), ALL_IN_128(CmpGT, U, lanewise, greater_unsigned),
    SATURATING(QAdd, U, add_unsigned), SATURATING(QSub, U, subtract_unsigned),
    SATURATING(QAdd, S, add_signed),   SATURATING(QSub, S, subtract_signed),
    LOWERING(QAdd32S) = {lanewise, FORMULA_add_signed, 32, 0},
    LOWERING(QSub32S) = {lanewise, FORMULA_subtract_signed, 32, 0},
    UP_TO_16(Avg, U, average), ROW(Avg, 32, U, 4, lanewise, average), IN_128(Avg, S, lanewise, average_signed),
    IN_32(HAdd, U, lanewise, half_sum),        IN_32(HAdd, S, lanewise, half_sum_signed),
    IN_32(HSub, U, lanewise, half_difference), IN_32(HSub, S, lanewise, half_difference_signed),
    IN_64(CmpNEZ, , unary, is_not_zero), ALL_IN_128(CmpNEZ, , unary, is_not_zero),
    IN_64(Abs, , unary, magnitude),      ALL_IN_128(Abs, , unary, magnitude),
    IN_64(Clz, , unary, leading_zeros),  ALL_IN_128(Clz, , unary, leading_zeros),
    IN_BOTH(Cls, , unary, leading_signs), ALL_IN_128(Ctz, , unary, trailing_zeros), LANES_8(Cnt, , unary, ones),
    IN_BOTH(PwAdd, , pairwise, add),
    IN_64(PwMin, U, pairwise, min_unsigned), IN_64(PwMax, U, pairwise, max_unsigned),
    IN_64(PwMin, S, pairwise, min_signed),   IN_64(PwMax, S, pairwise, max_signed),
    LANES_8(Mul, , lanewise, multiply),
    LANES_16(Mul, , lanewise, multiply), LANES_32(Mul, , lanewise, multiply),
    LANES_16(MulHi, U, lanewise, high_unsigned), LANES_16(MulHi, S, lanewise, high_signed),

    SHIFTS(ShlN, shift_left), SHIFTS(ShrN, shift_right), SHIFTS(SarN, shift_signed),
    ROW(ShlN, 64, , 4, shift, shift_left), ROW(ShrN, 64, , 4, shift, shift_right),
    ALL_IN_128(Rol, , lanewise, rotate),
    ALL_IN_128(Shl, , shift_each, shift_left), ALL_IN_128(Shr, , shift_each, shift_right),
    ALL_IN_128(Sar, , shift_each, shift_signed),
    ALL_IN_128(Sh, U, lanewise, slide_unsigned),        ALL_IN_128(Sh, S, lanewise, slide_signed),
    ALL_IN_128(Rsh, U, lanewise, slide_round_unsigned), ALL_IN_128(Rsh, S, lanewise, slide_round_signed),

    INTERLEAVE(8, 8), INTERLEAVE(16, 4), INTERLEAVE(32, 2),
    INTERLEAVE(8, 16), INTERLEAVE(16, 8), INTERLEAVE(32, 4), INTERLEAVE(64, 2),
    ALTERNATE(8, 8), ALTERNATE(16, 4), ALTERNATE(8, 16), ALTERNATE(16, 8), ALTERNATE(32, 4),
    NARROW(16Sto8Sx8, 16, true),  NARROW(16Sto8Ux8, 16, false),  NARROW(32Sto16Sx4, 32, true),
    NARROW(16Sto8Sx16, 16, true), NARROW(16Sto8Ux16, 16, false), NARROW(32Sto16Sx8, 32, true),
    NARROW(32Sto16Ux8, 32, false),
    NARROW_ONE(16, 8, 8), NARROW_ONE(32, 16, 4), NARROW_ONE(64, 32, 2),
    NARROW_SLOWLY(Bin16Uto8Ux16, 2, 16, 0), NARROW_SLOWLY(Bin32Uto16Ux8, 2, 32, 0),
    NARROW_SLOWLY(Bin64Uto32Ux4, 2, 64, 0), NARROW_SLOWLY(Bin64Sto32Sx4, 2, 64, 3),
    LOWERING(NarrowBin16to8x16) = {alternate, 0, 8, 0}, LOWERING(NarrowBin32to16x8) = {alternate, 0, 16, 0},
    LOWERING(NarrowBin64to32x4) = {alternate, 0, 32, 0},
    LOWERING(GetMSBs8x8) = {sign_bits, 0, 8, 0}, LOWERING(GetMSBs8x16) = {sign_bits, 0, 16, 0},
    LOWERING(Perm8x8) = {permute, 0, 8, 0},   LOWERING(Perm8x16) = {permute, 0, 8, 0},
    LOWERING(Perm32x4) = {permute, 0, 32, 0}, LOWERING(Perm32x8) = {permute, 0, 32, 0},
};
// clang-format on
