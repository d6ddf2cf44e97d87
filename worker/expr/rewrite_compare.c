/* Rules for comparisons. One with a constant asks whether a term lies in an interval. */
#include "worker/expr/rewrite.h"

/* Extension keeps equality and order; a sign extension keeps the unsigned order too. */
static const struct expr *shed_extensions(struct expr_pool *pool, enum operation operation,
                                          const struct expr *a, const struct expr *b) {
    if (!is_extension(a) && !is_extension(b)) return NULL;
    enum operation extension = is(a, OP_SEXT) || is(b, OP_SEXT) ? OP_SEXT : OP_ZEXT;
    unsigned width = MAX(facts_extended_from(a, extension), facts_extended_from(b, extension));
    if (width >= a->width) return NULL;
    if (operation == OP_SLT && extension == OP_ZEXT) operation = OP_ULT;
    const struct expr *low = expr_slice(pool, a, 0, width);
    return expr_binary(pool, operation, low, expr_slice(pool, b, 0, width));
}

static const struct expr *equal_parts(struct expr_pool *pool, const struct expr *a, const struct expr *b,
                                      unsigned split) {
    const struct expr *parts[2];
    for (unsigned i = 0; i < 2; i++) {
        unsigned lowest = i ? split : 0, width = i ? a->width - split : split;
        const struct expr *part = expr_slice(pool, a, lowest, width);
        parts[i] = expr_binary(pool, OP_EQ, part, expr_slice(pool, b, lowest, width));
    }
    return expr_binary(pool, OP_AND, parts[0], parts[1]);
}

/* Both sides went through the same one-to-one operation. */
static const struct expr *equal_images(struct expr_pool *pool, const struct expr *a, const struct expr *b) {
    if (a->operation != b->operation) return NULL;
    if (is(a, OP_NOT)) return expr_binary(pool, OP_EQ, a->operands[0], b->operands[0]);
    bool is_odd_product = is_with_constant(a, OP_MUL) && right_constant(a) & 1;
    if (!is(a, OP_XOR) && !is(a, OP_ADD) && !is_odd_product) return NULL;
    for (unsigned i = is_odd_product; i < 2; i++) {
        const struct expr *rest = other_operand(b, a->operation, a->operands[i]);
        if (rest) return expr_binary(pool, OP_EQ, a->operands[!i], rest);
    }
    return NULL;
}

static const struct expr *rewrite_equality(struct expr_pool *pool, const struct expr *a,
                                           const struct expr *b) {
    if (a->width == 1) return expr_not(pool, expr_binary(pool, OP_XOR, a, b));
    if (!rewrite_may_descend(pool)) return NULL;
    if (is_input_word(a) && is_input_word(b) && !expr_may_share_variables(a, b)) return NULL;
    if (is(a, OP_CONCAT) && is(b, OP_CONCAT) && a->operands[1]->width == b->operands[1]->width)
        return equal_parts(pool, a, b, a->operands[1]->width);
    if (a->width > 64) return equal_parts(pool, a, b, 64);
    const struct expr *difference = other_operand(a, OP_XOR, b);
    if (difference) return expr_with(pool, OP_EQ, difference, 0);
    TRY(equal_images(pool, a, b));
    return rewrite_equal_sums(pool, a, b);
}

/* The values that satisfy a comparison with a constant. False if there are none. */
static bool interval_of(enum operation operation, const struct expr *constant, struct interval *interval) {
    uint64_t least = operation == OP_SLT ? bits_sign(constant->width) : 0;
    if (operation == OP_EQ) {
        *interval = (struct interval){constant->parameter, 0};
        return true;
    }
    *interval = (struct interval){least, (constant->parameter - 1 - least) & bits_mask(constant->width)};
    return constant->parameter != least;
}

const struct expr *rewrite_comparison(struct expr_pool *pool, enum operation operation, const struct expr *a,
                                      const struct expr *b) {
    if (a == b) return expr_constant(pool, 1, operation == OP_EQ);
    if (expr_is_constant(b) && a->width <= 64) {
        struct interval interval;
        return interval_of(operation, b, &interval) ? rewrite_within(pool, a, interval)
                                                    : expr_constant(pool, 1, 0);
    }
    TRY(shed_extensions(pool, operation, a, b));
    if (operation == OP_EQ) return rewrite_equality(pool, a, b);
    if (a->width == 1)
        return operation == OP_ULT ? expr_binary(pool, OP_AND, expr_not(pool, a), b)
                                   : expr_binary(pool, OP_AND, a, expr_not(pool, b));
    if (operation == OP_SLT && a->signed_low >= 0 && b->signed_low >= 0)
        return expr_binary(pool, OP_ULT, a, b);
    /* a < a - x is the borrow of the subtraction. */
    if (operation == OP_ULT && is(b, OP_SUB) && b->operands[0] == a)
        return expr_binary(pool, OP_ULT, a, b->operands[1]);
    return NULL;
}

/* The term that a truth value confines to an interval, if it does. */
static const struct expr *confined_term(const struct expr *truth, struct interval *interval) {
    const struct expr *comparison = is(truth, OP_NOT) ? truth->operands[0] : truth;
    if (!operation_compares(comparison->operation) || !is_with_constant(comparison, comparison->operation) ||
        !interval_of(comparison->operation, comparison->operands[1], interval))
        return NULL;
    const struct expr *term = comparison->operands[0];
    uint64_t mask = bits_mask(term->width);
    if (comparison != truth) *interval = interval_complement(*interval, mask);
    if (!is_with_constant(term, OP_ADD)) return term;
    interval->first = (interval->first - right_constant(term)) & mask;
    return term->operands[0];
}

static const struct expr *both_intervals(struct expr_pool *pool, const struct expr *a, const struct expr *b) {
    struct interval outer, inner;
    const struct expr *term = confined_term(a, &outer);
    if (!term || confined_term(b, &inner) != term) return NULL;
    /* Counted from the start of the outer interval. */
    uint64_t mask = bits_mask(term->width);
    uint64_t first = (inner.first - outer.first) & mask, last = (first + inner.span) & mask;
    if (first > last) {
        if (first <= outer.span) return NULL;
        first = 0;
    }
    if (first > outer.span) return expr_constant(pool, 1, 0);
    return expr_within(pool, term,
                       (struct interval){(outer.first + first) & mask, MIN(last, outer.span) - first});
}

/* Not below and not equal is above. */
static const struct expr *neither_less_nor_equal(struct expr_pool *pool, const struct expr *less,
                                                 const struct expr *equal) {
    if (!is(less, OP_ULT) && !is(less, OP_SLT)) return NULL;
    if (other_operand(equal, OP_EQ, less->operands[0]) != less->operands[1]) return NULL;
    return expr_binary(pool, less->operation, less->operands[1], less->operands[0]);
}

const struct expr *rewrite_both_comparisons(struct expr_pool *pool, const struct expr *a,
                                            const struct expr *b) {
    TRY(both_intervals(pool, a, b));
    if (!is(a, OP_NOT) || !is(b, OP_NOT)) return NULL;
    TRY(neither_less_nor_equal(pool, a->operands[0], b->operands[0]));
    return neither_less_nor_equal(pool, b->operands[0], a->operands[0]);
}
