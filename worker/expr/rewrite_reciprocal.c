/* Compilers divide by a constant by multiplying with its reciprocal. Turning that back into a division gives
 * quotients and remainders their tight bounds, which keeps the tables that they index small. */
#include "worker/expr/rewrite.h"

enum { SCALING_MAX_NESTING = 6, SCALING_MAX_SHIFT = 126 };

/* The integer x * multiplier / 2^shift, rounded down. `extension` says how terms are read as integers. */
struct scaling {
    enum operation extension;
    bool is_natural; /* x is not negative, and is read without a sign whatever the extension */
    const struct expr *x;
    __int128 multiplier;
    unsigned shift;
};

static const struct expr *unextended(const struct expr *term, enum operation extension) {
    return is(term, extension) ? term->operands[0] : term;
}

/* NULL if the term cannot be x. */
static const struct expr *as_x(const struct scaling *scaling, const struct expr *term) {
    if (!scaling->is_natural) return unextended(term, scaling->extension);
    return term->width <= 64 && term->signed_low >= 0 ? unextended(term, OP_ZEXT) : NULL;
}

static unsigned bits_of_x(const struct scaling *scaling) {
    if (scaling->is_natural) return facts_unsigned_bits(scaling->x) + 1;
    return scaling->extension == OP_SEXT ? facts_signed_bits(scaling->x) : facts_unsigned_bits(scaling->x);
}

static bool fits(const struct scaling *scaling, unsigned width) {
    __int128 magnitude = scaling->multiplier < 0 ? -scaling->multiplier : scaling->multiplier;
    unsigned length =
        magnitude >> 64 ? 64 + bits_length((uint64_t)(magnitude >> 64)) : bits_length((uint64_t)magnitude);
    return scaling->shift <= SCALING_MAX_SHIFT && bits_of_x(scaling) + length <= width + scaling->shift;
}

static bool is_scaling(const struct expr *term, struct scaling *scaling, unsigned nesting);

static bool is_product(const struct expr *term, struct scaling *scaling) {
    bool is_signed = scaling->extension == OP_SEXT;
    if (!is_with_constant(term, OP_MUL) && !is_with_constant(term, is_signed ? OP_SMULH : OP_UMULH))
        return false;
    scaling->x = as_x(scaling, term->operands[0]);
    scaling->multiplier =
        is_signed ? (__int128)term->operands[1]->signed_low : (__int128)right_constant(term);
    scaling->shift = is(term, OP_MUL) ? 0 : term->width;
    return scaling->x;
}

/* A multiplier that is one bit too long is made up for by adding x to t, a scaling of x. Without a sign that
 * could overflow, and is written as (x - t) / 2 + t. */
// NOLINTNEXTLINE(misc-no-recursion)
static bool is_corrected(const struct expr *t, const struct expr *rest, struct scaling *scaling,
                         unsigned nesting) {
    bool halves = scaling->extension == OP_ZEXT;
    if (halves) {
        const struct expr *half = unextended(rest, OP_ZEXT);
        if (!is(half, OP_EXTRACT) || half->parameter != 1 || half->width + 1 != t->width) return false;
        const struct expr *difference = half->operands[0];
        if (!is(difference, OP_SUB) || difference->operands[1] != t) return false;
        rest = difference->operands[0];
    }
    if (!is_scaling(t, scaling, nesting) || scaling->x != as_x(scaling, rest)) return false;
    __int128 one = (__int128)1 << scaling->shift;
    if (scaling->shift > 64 || scaling->multiplier >= one) return false;
    scaling->multiplier += one;
    scaling->shift += halves;
    return true;
}

// NOLINTNEXTLINE(misc-no-recursion)
static bool is_scaling(const struct expr *term, struct scaling *scaling, unsigned nesting) {
    if (nesting++ == SCALING_MAX_NESTING) return false;
    term = unextended(term, scaling->extension);
    const struct expr *a = term->operands[0], *b = term->operands[1];
    if (is(term, OP_EXTRACT)) {
        if (!is_scaling(a, scaling, nesting)) return false;
        scaling->shift += (unsigned)term->parameter;
    } else if (is(term, OP_ADD)) {
        if (!is_corrected(a, b, scaling, nesting) && !is_corrected(b, a, scaling, nesting)) return false;
    } else if (!is_product(term, scaling)) {
        return false;
    }
    return fits(scaling, term->width);
}

/* The d for which the scaling is x / d, or 0. The multiplier is a little above 2^shift / d, and all is well
 * while those errors add up to less than one step; below zero, to at most one. */
static uint64_t divisor_of(const struct scaling *scaling) {
    if (scaling->multiplier < 3 || scaling->x->width > 64) return 0;
    bool is_signed = scaling->extension == OP_SEXT && !scaling->is_natural;
    uint64_t greatest = is_signed ? bits_sign(bits_of_x(scaling)) : scaling->x->high;
    __int128 one = (__int128)1 << scaling->shift, divisor = one / scaling->multiplier + 1, errors;
    if (divisor < 3 || divisor >= greatest) return 0;
    if (__builtin_mul_overflow(divisor * scaling->multiplier - one, greatest, &errors)) return 0;
    return errors < one + is_signed ? (uint64_t)divisor : 0;
}

static const struct expr *quotient(struct expr_pool *pool, const struct scaling *scaling, unsigned width) {
    uint64_t divisor = divisor_of(scaling);
    if (!divisor) return NULL;
    enum operation extension = scaling->is_natural ? OP_ZEXT : scaling->extension;
    const struct expr *result =
        expr_with(pool, extension == OP_SEXT ? OP_SDIV : OP_UDIV, scaling->x, divisor);
    return expr_resize(pool, extension, result, width);
}

const struct expr *rewrite_reciprocal(struct expr_pool *pool, const struct expr *a, unsigned lowest,
                                      unsigned width) {
    struct scaling scaling = {.extension = OP_ZEXT};
    if (!is_scaling(a, &scaling, 0)) {
        /* A signed division has lost its correction if the dividend is never negative. */
        scaling = (struct scaling){.extension = OP_SEXT, .is_natural = true};
        if (!is(a, OP_ADD) || !is_scaling(a, &scaling, 0)) return NULL;
    }
    scaling.shift += lowest;
    return fits(&scaling, width) ? quotient(pool, &scaling, width) : NULL;
}

/* Whether the truth value says that x is negative: it is the sign of x, or that of a scaling of x. */
static bool is_sign_of(struct expr_pool *pool, const struct expr *truth, const struct expr *x) {
    if (truth == expr_sign_bit(pool, x)) return true;
    struct scaling scaling = {.extension = OP_SEXT};
    return is(truth, OP_EXTRACT) && truth->parameter + 1 == truth->operands[0]->width &&
           is_scaling(truth->operands[0], &scaling, 0) && scaling.x == x && scaling.multiplier > 0;
}

/* Adding one below zero turns rounding down into rounding towards zero. */
const struct expr *rewrite_signed_reciprocal(struct expr_pool *pool, const struct expr *a,
                                             const struct expr *b) {
    struct scaling scaling = {.extension = OP_SEXT};
    if (!is_extended_truth(b, OP_ZEXT) || !is_scaling(a, &scaling, 0)) return NULL;
    return is_sign_of(pool, b->operands[0], scaling.x) ? quotient(pool, &scaling, a->width) : NULL;
}
