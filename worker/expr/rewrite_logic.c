/* Rules for NOT, AND, OR, XOR and the counts of bits. */
#include "worker/expr/rewrite.h"

const struct expr *rewrite_not(struct expr_pool *pool, const struct expr *a) {
    if (is(a, OP_SEXT)) return expr_sext(pool, expr_not(pool, a->operands[0]), a->width);
    if (is_with_constant(a, OP_XOR)) return expr_with(pool, OP_XOR, a->operands[0], ~right_constant(a));
    return NULL;
}

/* The operation on the low parts, if both operands are extended alike. */
static const struct expr *narrow_bitwise(struct expr_pool *pool, enum operation operation,
                                         const struct expr *a, const struct expr *b) {
    if (!is_extension(a) && !is_extension(b)) return NULL;
    enum operation extension = is(a, OP_SEXT) || is(b, OP_SEXT) ? OP_SEXT : OP_ZEXT;
    unsigned from_a = facts_extended_from(a, extension), from_b = facts_extended_from(b, extension);
    unsigned width = MAX(from_a, from_b);
    if (operation == OP_AND && (is(a, OP_ZEXT) || is(b, OP_ZEXT))) {
        extension = OP_ZEXT;
        width = MIN(is(a, OP_ZEXT) ? a->operands[0]->width : a->width,
                    is(b, OP_ZEXT) ? b->operands[0]->width : b->width);
    } else if (expr_is_constant(b) ? from_b > from_a : extension == OP_SEXT && a->operation != b->operation) {
        width = natural_width(width);
    }
    if (width >= a->width) return NULL;
    const struct expr *low = expr_extract(pool, a, 0, width);
    return expr_extend(pool, extension, expr_binary(pool, operation, low, expr_extract(pool, b, 0, width)),
                       a->width);
}

/* A mask made from a truth value chooses. */
static const struct expr *masked_choice(struct expr_pool *pool, enum operation operation,
                                        const struct expr *mask, const struct expr *other) {
    if (!is_extended_truth(mask, OP_SEXT)) return NULL;
    if (operation == OP_AND)
        return expr_ite(pool, mask->operands[0], other, expr_constant(pool, other->width, 0));
    return expr_ite(pool, mask->operands[0], expr_constant(pool, other->width, UINT64_MAX), other);
}

/* Whether `a` leaves the other operand as it is, bit for bit. */
static bool is_neutral(enum operation operation, const struct expr *a, const struct expr *other) {
    return (operation == OP_AND ? a->ones | other->zeros : a->zeros | other->ones) == bits_mask(a->width);
}

static const struct expr *and_with_constant(struct expr_pool *pool, const struct expr *a, uint64_t mask) {
    unsigned lowest = (unsigned)__builtin_ctzll(mask), count = bits_length(mask) - lowest;
    if (mask >> lowest != bits_mask(count)) return NULL;
    if (!lowest) return expr_zext(pool, expr_extract(pool, a, 0, count), a->width);
    const struct expr *field =
        count == 1 ? expr_extract(pool, a, lowest, 1) : expr_slice(pool, a, lowest, count);
    return expr_zext(pool, expr_concat(pool, field, expr_constant(pool, lowest, 0)), a->width);
}

/* `b` again, or its negation, among the operands of `a`. */
static const struct expr *absorb(struct expr_pool *pool, enum operation operation, const struct expr *a,
                                 const struct expr *b) {
    if ((is(a, OP_AND) || is(a, OP_OR)) && (a->operands[0] == b || a->operands[1] == b))
        return is(a, operation) ? a : b;
    if (operation != OP_AND) return NULL;
    const struct expr *inner = is(a, OP_NOT) ? a->operands[0] : a;
    if (!is(inner, OP_AND)) return NULL;
    if (is_negation_of(inner->operands[0], b) || is_negation_of(inner->operands[1], b))
        return inner == a ? expr_constant(pool, a->width, 0) : b;
    const struct expr *rest = other_operand(inner, OP_AND, b);
    return rest ? expr_binary(pool, OP_AND, expr_not(pool, rest), b) : NULL;
}

static const struct expr *rewrite_and_or(struct expr_pool *pool, enum operation operation,
                                         const struct expr *a, const struct expr *b) {
    if (a == b || is_neutral(operation, b, a)) return a;
    if (is_neutral(operation, a, b)) return b;
    if (is_negation_of(a, b)) return expr_constant(pool, a->width, operation == OP_AND ? 0 : UINT64_MAX);
    if (a->width == 1 && operation == OP_OR) {
        const struct expr *not_a = expr_not(pool, a);
        return expr_not(pool, expr_binary(pool, OP_AND, not_a, expr_not(pool, b)));
    }
    if (expr_is_constant(b)) {
        if (is_with_constant(a, operation))
            return expr_binary(pool, operation, a->operands[0],
                               expr_binary(pool, operation, a->operands[1], b));
        return operation == OP_AND ? and_with_constant(pool, a, b->parameter) : NULL;
    }
    TRY(absorb(pool, operation, a, b));
    TRY(absorb(pool, operation, b, a));
    if (a->width == 1) return rewrite_both_comparisons(pool, a, b);
    TRY(masked_choice(pool, operation, a, b));
    return masked_choice(pool, operation, b, a);
}

/* Takes the constant, which may be a NOT, off an XOR. */
static uint64_t shed_constant(const struct expr **term) {
    const struct expr *whole = *term;
    if (!is(whole, OP_NOT) && !is_with_constant(whole, OP_XOR)) return 0;
    *term = whole->operands[0];
    return is(whole, OP_NOT) ? bits_mask(whole->width) : right_constant(whole);
}

/* b ^ ((b ^ x) or 0) is a conditional move. */
static const struct expr *xor_cancel(struct expr_pool *pool, const struct expr *a, const struct expr *b) {
    TRY(other_operand(a, OP_XOR, b));
    if (!is(a, OP_ITE)) return NULL;
    for (unsigned arm = 1; arm <= 2; arm++) {
        const struct expr *moved = other_operand(a->operands[arm], OP_XOR, b);
        if (moved && is_value(a->operands[3 - arm], 0))
            return expr_ite(pool, a->operands[0], arm == 1 ? moved : b, arm == 1 ? b : moved);
    }
    return NULL;
}

static const struct expr *rewrite_xor(struct expr_pool *pool, const struct expr *a, const struct expr *b) {
    if (a == b) return expr_constant(pool, a->width, 0);
    if (is_value(b, 0)) return a;
    if (is_value(b, bits_mask(a->width))) return expr_not(pool, a);
    const struct expr *left = a, *right = b;
    uint64_t constant = shed_constant(&left) ^ shed_constant(&right);
    if (left != a && expr_is_constant(b)) return expr_with(pool, OP_XOR, left, constant ^ b->parameter);
    if (left != a || right != b)
        return expr_with(pool, OP_XOR, expr_binary(pool, OP_XOR, left, right), constant);
    TRY(xor_cancel(pool, a, b));
    return xor_cancel(pool, b, a);
}

const struct expr *rewrite_bitwise(struct expr_pool *pool, enum operation operation, const struct expr *a,
                                   const struct expr *b) {
    if (operation != OP_AND && !expr_is_constant(b)) TRY(rewrite_disjoint(pool, a, b));
    TRY(operation == OP_XOR ? rewrite_xor(pool, a, b) : rewrite_and_or(pool, operation, a, b));
    TRY(rewrite_paired_choices(pool, operation, a, b));
    return narrow_bitwise(pool, operation, a, b);
}

const struct expr *rewrite_bit_count(struct expr_pool *pool, enum operation operation, const struct expr *a) {
    if (a->width == 1) return expr_not_if(pool, operation != OP_POPCOUNT, a);
    if (!is(a, OP_ZEXT)) return NULL;
    const struct expr *inner = a->operands[0];
    if (operation == OP_CTZ && !inner->low) return NULL;
    const struct expr *count = expr_zext(pool, expr_unary(pool, operation, inner), a->width);
    return operation == OP_CLZ ? expr_with(pool, OP_ADD, count, (unsigned)(a->width - inner->width)) : count;
}
