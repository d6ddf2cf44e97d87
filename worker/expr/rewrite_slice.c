/* Rules that move bits: extraction, concatenation, extension and shifts. */
#include "worker/expr/rewrite.h"

enum {
    /* An operation is redone at a narrower width only if that reaches the ends of the term within this many
     * nodes. Stopping halfway would copy the top of a long chain at each of its links. */
    NARROWING_MAX_NODES = 24,
    DISJOINT_MAX_RUNS = 16,
};

static bool is_bitwise(const struct expr *term) {
    return is(term, OP_NOT) || is(term, OP_AND) || is(term, OP_OR) || is(term, OP_XOR);
}

/* Whether the low bits of the result depend only on the low bits of the operands. */
static bool carries_upward(const struct expr *term) {
    return is(term, OP_ADD) || is(term, OP_SUB) || is(term, OP_MUL) || is_shift_left(term);
}

static bool distributes(const struct expr *term, unsigned lowest) {
    return is_bitwise(term) || is(term, OP_ITE) || (lowest == 0 && carries_upward(term));
}

/* Nests no deeper than the budget. Above bit 0 it is a gain only if no EXTRACT is left at the ends. */
// NOLINTNEXTLINE(misc-no-recursion)
static bool narrows_well(const struct expr *term, unsigned lowest, unsigned width, int *budget) {
    if (expr_is_constant(term) || term->width <= lowest || (lowest == 0 && term->width <= width)) return true;
    if (--*budget < 0) return false;
    if (is_extension(term)) return narrows_well(term->operands[0], lowest, width, budget);
    if (is(term, OP_CONCAT)) {
        unsigned split = term->operands[1]->width;
        if (lowest >= split) return narrows_well(term->operands[0], lowest - split, width, budget);
        return lowest + width > split || narrows_well(term->operands[1], lowest, width, budget);
    }
    if (!distributes(term, lowest)) return lowest == 0 || is(term, OP_SELECT);
    for (unsigned i = is(term, OP_ITE); i < term->operand_count; i++)
        if (!narrows_well(term->operands[i], lowest, width, budget)) return false;
    return true;
}

static const struct expr *narrow_operation(struct expr_pool *pool, const struct expr *a, unsigned lowest,
                                           unsigned width) {
    int budget = NARROWING_MAX_NODES;
    if (width != natural_width(width) || !distributes(a, lowest) || !narrows_well(a, lowest, width, &budget))
        return NULL;
    if (is_shift_left(a) && right_constant(a) >= width) return expr_constant(pool, width, 0);
    struct shape shape = {a->operation, a->operand_count, (uint16_t)width, 0, {a->operands[0]}};
    for (unsigned i = is(a, OP_ITE); i < a->operand_count; i++)
        shape.operands[i] = expr_extract(pool, a->operands[i], lowest, width);
    return shape_build(pool, &shape);
}

/* The operand that alone decides the bits in `field`, if the other is neutral there. */
static const struct expr *deciding_operand(const struct expr *a, uint64_t field) {
    if (!is(a, OP_AND) && !is(a, OP_OR) && !is(a, OP_XOR)) return NULL;
    for (unsigned i = 0; i < 2; i++) {
        uint64_t neutral = is(a, OP_AND) ? a->operands[i]->ones : a->operands[i]->zeros;
        if ((neutral & field) == field) return a->operands[!i];
    }
    return NULL;
}

typedef const struct expr *cutter(struct expr_pool *pool, const struct expr *a, unsigned lowest,
                                  unsigned width);

static const struct expr *extract_extension(struct expr_pool *pool, const struct expr *a, unsigned lowest,
                                            unsigned width, cutter *cut) {
    const struct expr *inner = a->operands[0];
    if (lowest + width <= inner->width) return cut(pool, inner, lowest, width);
    if (lowest >= inner->width && is(a, OP_ZEXT)) return expr_constant(pool, width, 0);
    lowest = MIN(lowest, inner->width - 1U);
    return expr_extend(pool, a->operation, expr_slice(pool, inner, lowest, inner->width - lowest), width);
}

static const struct expr *extract_concat(struct expr_pool *pool, const struct expr *a, unsigned lowest,
                                         unsigned width, cutter *cut) {
    while (is(a, OP_CONCAT) && lowest + width <= a->operands[1]->width) a = a->operands[1];
    if (!is(a, OP_CONCAT) || width == a->width) return cut(pool, a, lowest, width);
    const struct expr *high = a->operands[0], *low = a->operands[1];
    if (lowest >= low->width) return cut(pool, high, lowest - low->width, width);
    const struct expr *lower = expr_slice(pool, low, lowest, low->width - lowest);
    return expr_concat(pool, expr_slice(pool, high, 0, width - lower->width), lower);
}

static const struct expr *extract_shifted(struct expr_pool *pool, const struct expr *a, unsigned lowest,
                                          unsigned width, cutter *cut) {
    unsigned amount = (unsigned)right_constant(a);
    if (lowest >= amount) return cut(pool, a->operands[0], lowest - amount, width);
    unsigned zeros = amount - lowest;
    if (zeros >= width) return NULL;
    const struct expr *kept = expr_slice(pool, a->operands[0], 0, width - zeros);
    return expr_concat(pool, kept, expr_constant(pool, zeros, 0));
}

/* Processors with no instruction to copy a flag compare narrow numbers by the sign of their difference. */
static const struct expr *sign_of_difference(struct expr_pool *pool, const struct expr *a) {
    if (!is(a, OP_SUB)) return NULL;
    const struct expr *left = a->operands[0], *right = a->operands[1];
    __int128 limit = (__int128)1 << (a->width - 1);
    bool is_exact = (__int128)left->signed_low - right->signed_high >= -limit &&
                    (__int128)left->signed_high - right->signed_low < limit;
    return is_exact ? expr_binary(pool, OP_SLT, left, right) : NULL;
}

/* Or they move a condition code to the top of a word, and add a constant that makes the sign its test. */
static const struct expr *sign_of_code(struct expr_pool *pool, const struct expr *a) {
    enum { CODE_BITS = 4 };
    if (!is_with_constant(a, OP_ADD) || a->width <= CODE_BITS) return NULL;
    unsigned lowest = a->width - CODE_BITS;
    if (right_constant(a) & bits_mask(lowest) || !(a->operands[0]->zeros & bits_sign(a->width))) return NULL;
    uint64_t first = (bits_sign(CODE_BITS) - (right_constant(a) >> lowest)) & bits_mask(CODE_BITS);
    return expr_within(pool, expr_slice(pool, a->operands[0], lowest, CODE_BITS),
                       (struct interval){first, bits_mask(CODE_BITS - 1)});
}

/* And they test a word for zero by the one bit that its count of zeros has only at its greatest. */
static const struct expr *top_of_count(struct expr_pool *pool, const struct expr *a, unsigned lowest,
                                       unsigned width) {
    if ((a->high != 32 && a->high != 64) || a->high >> lowest != 1) return NULL;
    return expr_zext(pool, expr_with(pool, OP_EQ, a, a->high), width);
}

const struct expr *rewrite_extract(struct expr_pool *pool, const struct expr *a, unsigned lowest,
                                   unsigned width, bool narrows) {
    cutter *cut = narrows ? expr_extract : expr_slice;
    if (is(a, OP_EXTRACT)) return cut(pool, a->operands[0], lowest + (unsigned)a->parameter, width);
    if (is_extension(a)) return extract_extension(pool, a, lowest, width, cut);
    if (is(a, OP_CONCAT)) return extract_concat(pool, a, lowest, width, cut);
    if (a->width <= 64) {
        uint64_t field = bits_mask(width) << lowest;
        if (((a->zeros | a->ones) & field) == field) return expr_constant(pool, width, a->ones >> lowest);
        const struct expr *decider = deciding_operand(a, field);
        if (decider && rewrite_may_descend(pool)) return cut(pool, decider, lowest, width);
        if (lowest + 1 == a->width) TRY(sign_of_difference(pool, a));
        if (lowest + 1 == a->width) TRY(sign_of_code(pool, a));
        TRY(top_of_count(pool, a, lowest, width));
        if (lowest) TRY(rewrite_reciprocal(pool, a, lowest, width));
    }
    if (narrows) TRY(narrow_operation(pool, a, lowest, width));
    if (is_shift_left(a)) return extract_shifted(pool, a, lowest, width, cut);
    if (is(a, OP_NOT) && width == 1) return expr_not(pool, cut(pool, a->operands[0], lowest, 1));
    return NULL;
}

/* One term for two neighbouring pieces. */
static const struct expr *fuse(struct expr_pool *pool, const struct expr *high, const struct expr *low) {
    if (expr_is_constant(high) && expr_is_constant(low)) return expr_concat(pool, high, low);
    if (is(high, OP_EXTRACT) && high->parameter >= low->width) {
        const struct expr *whole = high->operands[0];
        unsigned lowest = (unsigned)high->parameter - low->width;
        bool adjoins = is(low, OP_EXTRACT) && low->operands[0] == whole && low->parameter == lowest;
        /* The low piece may have been narrowed. */
        if (!adjoins && distributes(whole, lowest) && low->width % 8 == 0 && lowest % 8 == 0)
            adjoins = expr_extract(pool, whole, lowest, low->width) == low;
        if (adjoins) return expr_slice(pool, whole, lowest, high->width + low->width);
    }
    return rewrite_paired_choices(pool, OP_CONCAT, high, low);
}

/* Compilers rotate x * k by taking the upper piece from x * (k << n), a second multiplication. */
static const struct expr *rotated_product(struct expr_pool *pool, const struct expr *high,
                                          const struct expr *low) {
    if (!is(high, OP_EXTRACT) || !is(low, OP_EXTRACT)) return NULL;
    const struct expr *shifted = high->operands[0], *product = low->operands[0];
    if (shifted == product || !is_with_constant(shifted, OP_MUL) || !is_with_constant(product, OP_MUL) ||
        shifted->operands[0] != product->operands[0])
        return NULL;
    if (right_constant(shifted) !=
        operation_apply(OP_SHL, product->width, right_constant(product), high->parameter))
        return NULL;
    return expr_concat(pool, expr_slice(pool, product, 0, high->width), low);
}

const struct expr *rewrite_concat(struct expr_pool *pool, const struct expr *high, const struct expr *low) {
    unsigned width = high->width + low->width;
    if (expr_is_constant(high) && wide_equal(expr_wide_value(high), wide_of(0)))
        return expr_zext(pool, low, width);
    if (is(high, OP_CONCAT))
        return expr_concat(pool, high->operands[0], expr_concat(pool, high->operands[1], low));
    if (is_extended_truth(high, OP_SEXT) && high->operands[0] == expr_sign_bit(pool, low))
        return expr_sext(pool, low, width);
    if (is_extension(high))
        return expr_extend(pool, high->operation, expr_concat(pool, high->operands[0], low), width);
    TRY(fuse(pool, high, low));
    TRY(rotated_product(pool, high, low));
    if (is(low, OP_ZEXT) && expr_is_constant(high)) {
        const struct expr *zeros = expr_constant(pool, low->width - low->operands[0]->width, 0);
        return expr_concat(pool, expr_concat(pool, high, zeros), low->operands[0]);
    }
    const struct expr *fused = is(low, OP_CONCAT) ? fuse(pool, high, low->operands[0]) : NULL;
    return fused ? expr_concat(pool, fused, low->operands[1]) : NULL;
}

/* The term of which `a` is the low part, if extending `a` to `width` gives it back. */
static const struct expr *uncut(const struct expr *a, unsigned width,
                                unsigned needed_bits(const struct expr *)) {
    if (!is(a, OP_EXTRACT) || a->parameter) return NULL;
    const struct expr *whole = a->operands[0];
    return whole->width <= width && needed_bits(whole) <= a->width ? whole : NULL;
}

const struct expr *rewrite_zext(struct expr_pool *pool, const struct expr *a, unsigned width) {
    const struct expr *inner = is(a, OP_ZEXT) ? a->operands[0] : uncut(a, width, facts_unsigned_bits);
    return inner ? expr_zext(pool, inner, width) : NULL;
}

const struct expr *rewrite_sext(struct expr_pool *pool, const struct expr *a, unsigned width) {
    if (facts_unsigned_bits(a) < a->width) return expr_zext(pool, a, width);
    const struct expr *inner = is(a, OP_SEXT) ? a->operands[0] : uncut(a, width, facts_signed_bits);
    return inner ? expr_sext(pool, inner, width) : NULL;
}

/* A left shift stays one, so that sums can see a multiple in it, and slices a field. */
const struct expr *rewrite_shift(struct expr_pool *pool, enum operation operation, const struct expr *a,
                                 const struct expr *amount) {
    unsigned width = a->width;
    if (operation == OP_ASHR && a->signed_low >= 0) return expr_binary(pool, OP_LSHR, a, amount);
    if (!expr_is_constant(amount)) return NULL;
    if (amount->parameter == 0) return a;
    if (amount->parameter >= width && operation != OP_ASHR) return expr_constant(pool, width, 0);
    unsigned count = (unsigned)MIN(amount->parameter, width - 1U);
    if (operation == OP_SHL)
        return is_shift_left(a)
                   ? expr_with(pool, OP_SHL, a->operands[0], MIN(count + right_constant(a), width))
                   : NULL;
    return expr_extend(pool, operation == OP_ASHR ? OP_SEXT : OP_ZEXT,
                       expr_slice(pool, a, count, width - count), width);
}

/* The bits that a term's form gives to its operand, which may be more than can be set. Cutting it there
 * keeps the operand in one piece. */
static uint64_t footprint(const struct expr *term) {
    unsigned shift = 0;
    uint64_t mask = bits_mask(term->width);
    if (is_shift_left(term)) {
        shift = (unsigned)right_constant(term);
        term = term->operands[0];
    }
    if (is(term, OP_ZEXT)) term = term->operands[0];
    return bits_mask(term->width) << shift & mask;
}

const struct expr *rewrite_disjoint(struct expr_pool *pool, const struct expr *a, const struct expr *b) {
    unsigned width = a->width;
    uint64_t mask = bits_mask(width), from_a = ~a->zeros & mask, from_b = ~b->zeros & mask;
    if (from_a & from_b) return NULL;
    if (!(footprint(a) & from_b)) from_a = footprint(a);
    if (!(footprint(b) & from_a)) from_b = footprint(b);
    uint64_t starts = ((from_a ^ from_a << 1) | (from_b ^ from_b << 1) | 1) & mask;
    if (__builtin_popcountll(starts) > DISJOINT_MAX_RUNS) return NULL;
    const struct expr *result = NULL;
    for (unsigned lowest = 0, end; lowest < width; lowest = end) {
        starts &= starts - 1;
        end = starts ? (unsigned)__builtin_ctzll(starts) : width;
        const struct expr *run = expr_slice(pool, from_a >> lowest & 1 ? a : b, lowest, end - lowest);
        result = result ? expr_concat(pool, run, result) : run;
    }
    return result;
}
