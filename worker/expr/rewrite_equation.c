/* Rules for `term == value`, where the value agrees with the term's known bits and bounds. */
#include "worker/expr/rewrite.h"

/* The operand's top bits are lost to an even factor. */
static bool invert_product(struct expr_pool *pool, const struct expr **a, uint64_t *value, uint64_t factor) {
    if (!factor) return false;
    unsigned shift = (unsigned)__builtin_ctzll(factor), width = (*a)->width - shift;
    *a = expr_slice(pool, (*a)->operands[0], 0, width);
    *value = (*value >> shift) * bits_inverse(factor >> shift) & bits_mask(width);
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

/* Takes a slice of the operands instead, where the equation can then be undone or split. */
static bool open_slice(struct expr_pool *pool, const struct expr **a, uint64_t value) {
    const struct expr *whole = (*a)->operands[0];
    unsigned lowest = (unsigned)(*a)->parameter, width = (*a)->width;
    bool opens = is(whole, OP_NOT) || is_with_constant(whole, OP_XOR) || (is(whole, OP_OR) && value == 0) ||
                 (is(whole, OP_AND) && value == bits_mask(width)) ||
                 (lowest == 0 && (is_with_constant(whole, OP_ADD) || is_with_constant(whole, OP_MUL)));
    if (!opens || !rewrite_may_descend(pool)) return false;
    struct shape shape = {whole->operation, whole->operand_count, (uint16_t)width, 0, {0}};
    for (unsigned i = 0; i < whole->operand_count; i++)
        shape.operands[i] = expr_slice(pool, whole->operands[i], lowest, width);
    *a = shape_build(pool, &shape);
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
    if (is(term, OP_EXTRACT)) return open_slice(pool, a, *value);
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

/* Several bytes are tested at once under a mask. */
static const struct expr *masked_pieces(struct expr_pool *pool, const struct expr *masked, uint64_t value) {
    const struct expr *pieces = masked->operands[0], *tests[2];
    for (unsigned i = 0; i < 2; i++) {
        unsigned lowest = i ? 0 : pieces->operands[1]->width;
        const struct expr *piece =
            expr_with(pool, masked->operation, pieces->operands[i], right_constant(masked) >> lowest);
        tests[i] = expr_with(pool, OP_EQ, piece, value >> lowest);
    }
    return expr_binary(pool, OP_AND, tests[0], tests[1]);
}

const struct expr *rewrite_equation(struct expr_pool *pool, const struct expr *a, uint64_t value) {
    if ((is_with_constant(a, OP_AND) || is_with_constant(a, OP_OR)) && is(a->operands[0], OP_CONCAT))
        return masked_pieces(pool, a, value);
    switch (a->operation) {
    case OP_CONCAT:
        return is_input_word(a) ? NULL : both_equal(pool, a, value >> a->operands[1]->width, value);
    case OP_OR: return value == 0 ? both_equal(pool, a, 0, 0) : NULL;
    case OP_AND: return value == bits_mask(a->width) ? both_equal(pool, a, value, value) : NULL;
    case OP_ADD: return extreme_sum(pool, a, value);
    case OP_SUB:
    case OP_XOR: return value == 0 ? expr_binary(pool, OP_EQ, a->operands[0], a->operands[1]) : NULL;
    default: return NULL;
    }
}
