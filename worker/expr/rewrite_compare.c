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

/* How two terms compare. A truth value about that is the set of the outcomes in which it holds. */
enum { LESS = 1, EQUAL = 2, GREATER = 4, ORDERED = 7, UNORDERED = 8, OUTCOMES_MAX_NODES = 12 };

struct pair {
    const struct expr *a, *b;
    enum operation less; /* ULT, SLT or FLT; or EQ while only integer equality was seen */
    int budget;
};

static bool outcomes_of_comparison(const struct expr *truth, struct pair *pair, unsigned *outcomes) {
    enum operation less = operation_is_float(truth->operation) ? OP_FLT : truth->operation;
    const struct expr *a = truth->operands[0], *b = truth->operands[1];
    if (!pair->a) *pair = (struct pair){a, b, less, pair->budget};
    if (pair->less == OP_EQ && less != OP_FLT) pair->less = less;
    if (less != pair->less && (less != OP_EQ || pair->less == OP_FLT)) return false;
    bool is_reversed = a != pair->a;
    if (a == b || other_operand(truth, truth->operation, pair->a) != pair->b) return false;
    *outcomes = is(truth, OP_EQ) || is(truth, OP_FEQ)
                    ? EQUAL
                    : (is_reversed ? GREATER : LESS) | (is(truth, OP_FLE) ? EQUAL : 0);
    return true;
}

/* Nests no deeper than the budget. */
// NOLINTNEXTLINE(misc-no-recursion)
static bool outcomes_of(const struct expr *truth, struct pair *pair, unsigned *outcomes) {
    bool negated = is(truth, OP_NOT);
    if (negated) truth = truth->operands[0];
    if (--pair->budget < 0) return false;
    if (is(truth, OP_AND)) {
        unsigned more;
        if (!outcomes_of(truth->operands[0], pair, outcomes) || !outcomes_of(truth->operands[1], pair, &more))
            return false;
        *outcomes &= more;
    } else {
        bool compares = operation_compares(truth->operation) ||
                        (truth->operation >= OP_FEQ && truth->operation <= OP_FLE);
        if (!compares || !outcomes_of_comparison(truth, pair, outcomes)) return false;
    }
    if (negated) *outcomes ^= ORDERED | UNORDERED;
    return true;
}

/* The truth value for a set of ordered outcomes, if one comparison gives it. */
static const struct expr *comparison_for(struct expr_pool *pool, const struct pair *pair, unsigned outcomes) {
    if (!outcomes) return expr_constant(pool, 1, 0);
    if (outcomes & LESS && outcomes & GREATER) return NULL;
    const struct expr *a = outcomes & GREATER ? pair->b : pair->a,
                      *b = outcomes & GREATER ? pair->a : pair->b;
    if (pair->less != OP_FLT) return expr_binary(pool, outcomes == EQUAL ? OP_EQ : pair->less, a, b);
    enum operation operation = outcomes == EQUAL ? OP_FEQ : outcomes & EQUAL ? OP_FLE : OP_FLT;
    return expr_float(pool, (struct float_operation){operation, ROUND_NEAREST, a->width, 1},
                      (const struct expr *[3]){a, b});
}

/* A branch on several flags of one comparison is a single comparison. */
static const struct expr *both_outcomes(struct expr_pool *pool, const struct expr *a, const struct expr *b) {
    struct pair pair = {.budget = OUTCOMES_MAX_NODES};
    unsigned outcomes, more;
    if (!outcomes_of(a, &pair, &outcomes) || !outcomes_of(b, &pair, &more)) return NULL;
    outcomes &= more;
    bool negate = pair.less == OP_FLT ? outcomes & UNORDERED : __builtin_popcount(outcomes & ORDERED) > 1;
    const struct expr *result = comparison_for(pool, &pair, (negate ? ~outcomes : outcomes) & ORDERED);
    return result ? expr_not_if(pool, negate, result) : NULL;
}

const struct expr *rewrite_both_comparisons(struct expr_pool *pool, const struct expr *a,
                                            const struct expr *b) {
    TRY(both_intervals(pool, a, b));
    return both_outcomes(pool, a, b);
}
