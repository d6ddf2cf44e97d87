/* Rules for `term == value`, where the value agrees with the term's known bits and bounds. */
#include "worker/expr/rewrite.h"

/* Modulo 2^64, by Newton's method: each round doubles the number of right bits. */
static uint64_t inverse_of_odd(uint64_t odd) {
    uint64_t inverse = odd;
    for (unsigned right_bits = 3; right_bits < 64; right_bits *= 2) inverse *= 2 - odd * inverse;
    return inverse;
}

/* The operand's top bits are lost to an even factor. */
static bool invert_product(struct expr_pool *pool, const struct expr **a, uint64_t *value, uint64_t factor) {
    if (!factor) return false;
    unsigned shift = (unsigned)__builtin_ctzll(factor), width = (*a)->width - shift;
    *a = expr_slice(pool, (*a)->operands[0], 0, width);
    *value = (*value >> shift) * inverse_of_odd(factor >> shift) & bits_mask(width);
    return true;
}

/* Rotations and byte swaps: the pieces are slices that use each bit of one term once. */
static bool invert_permutation(const struct expr **a, uint64_t *value) {
    const struct expr *first = (*a)->operands[0];
    if (!is(first, OP_EXTRACT) || first->operands[0]->width != (*a)->width) return false;
    const struct expr *whole = first->operands[0];
    uint64_t used = 0, original = 0;
    for (const struct expr *rest = *a; rest;) {
        const struct expr *piece = is(rest, OP_CONCAT) ? rest->operands[0] : rest;
        rest = is(rest, OP_CONCAT) ? rest->operands[1] : NULL;
        if (!is(piece, OP_EXTRACT) || piece->operands[0] != whole) return false;
        used |= bits_mask(piece->width) << piece->parameter;
        original |= (*value >> (rest ? rest->width : 0) & bits_mask(piece->width)) << piece->parameter;
    }
    if (used != bits_mask(whole->width)) return false;
    *a = whole;
    *value = original;
    return true;
}

/* x ^ (x shifted), as hashes and random number generators have it. */
static bool invert_xorshift(struct expr_pool *pool, const struct expr **a, uint64_t *value, unsigned side) {
    const struct expr *x = (*a)->operands[side], *shifted = (*a)->operands[!side];
    unsigned width = x->width, amount;
    if (is_shift_left(shifted) && shifted->operands[0] == x) {
        amount = (unsigned)right_constant(shifted);
    } else if (is(shifted, OP_ZEXT) &&
               shifted->variable_mask == (shifted->variable_mask & x->variable_mask)) {
        amount = width - shifted->operands[0]->width;
        if (expr_with(pool, OP_LSHR, x, amount) != shifted) return false;
    } else {
        return false;
    }
    if (!amount) return false;
    for (; amount < width; amount *= 2)
        *value ^= operation_apply(is(shifted, OP_SHL) ? OP_SHL : OP_LSHR, width, *value, amount);
    *a = x;
    return true;
}

/* The low bits of an operation with a constant come from the low bits of its operand. */
static bool open_low_slice(struct expr_pool *pool, const struct expr **a) {
    const struct expr *whole = (*a)->operands[0];
    bool opens =
        is_with_constant(whole, OP_XOR) ||
        ((*a)->parameter == 0 && (is_with_constant(whole, OP_ADD) || is_with_constant(whole, OP_MUL)));
    if (!opens || !rewrite_may_descend(pool)) return false;
    unsigned lowest = (unsigned)(*a)->parameter;
    *a = expr_with(pool, whole->operation, expr_slice(pool, whole->operands[0], lowest, (*a)->width),
                   right_constant(whole) >> lowest);
    return true;
}

bool equation_invert(struct expr_pool *pool, const struct expr **a, uint64_t *value) {
    const struct expr *term = *a;
    if (is_with_constant(term, OP_XOR)) {
        *a = term->operands[0];
        *value ^= right_constant(term);
        return true;
    }
    if (is(term, OP_XOR)) return invert_xorshift(pool, a, value, 0) || invert_xorshift(pool, a, value, 1);
    if (is_with_constant(term, OP_MUL)) return invert_product(pool, a, value, right_constant(term));
    if (is_shift_left(term)) return invert_product(pool, a, value, UINT64_C(1) << right_constant(term));
    if (is(term, OP_CONCAT)) return invert_permutation(a, value);
    if (is(term, OP_EXTRACT)) return open_low_slice(pool, a);
    if (!is(term, OP_POPCOUNT) || *value) return false;
    *a = term->operands[0];
    return true;
}

static const struct expr *both_equal(struct expr_pool *pool, const struct expr *term, uint64_t first,
                                     uint64_t second) {
    /* A chain goes on in the deeper operand, and may use up the limits there. */
    bool deeper = term->operands[1]->depth > term->operands[0]->depth;
    const struct expr *shallow = expr_with(pool, OP_EQ, term->operands[!deeper], deeper ? first : second);
    if (is_value(shallow, 0)) return shallow;
    return expr_binary(pool, OP_AND, shallow,
                       expr_with(pool, OP_EQ, term->operands[deeper], deeper ? second : first));
}

/* A sum reaches its least or its greatest value in one way only. */
static const struct expr *extreme_sum(struct expr_pool *pool, const struct expr *sum, uint64_t value) {
    const struct expr *a = sum->operands[0], *b = sum->operands[1];
    if (a->high > bits_mask(sum->width) - b->high) return NULL;
    if (value == a->low + b->low) return both_equal(pool, sum, a->low, b->low);
    return value == a->high + b->high ? both_equal(pool, sum, a->high, b->high) : NULL;
}

const struct expr *rewrite_equation(struct expr_pool *pool, const struct expr *a, uint64_t value) {
    switch (a->operation) {
    case OP_CONCAT: return both_equal(pool, a, value >> a->operands[1]->width, value);
    case OP_OR: return value == 0 ? both_equal(pool, a, 0, 0) : NULL;
    case OP_AND: return value == bits_mask(a->width) ? both_equal(pool, a, value, value) : NULL;
    case OP_ADD: return extreme_sum(pool, a, value);
    case OP_SUB:
    case OP_XOR: return value == 0 ? expr_binary(pool, OP_EQ, a->operands[0], a->operands[1]) : NULL;
    default: return NULL;
    }
}
