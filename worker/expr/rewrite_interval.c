/* Whether a term lies in an interval. Operations are peeled off the term, and the interval is moved to match,
 * until the facts decide it or a plain comparison is left. Since intervals wrap around, signed and unsigned
 * tests, equalities and all their negations are one case. */
#include "worker/expr/rewrite.h"

/* Peeling is a loop that builds next to nothing, so it may go much further than rules nest. */
enum { MAX_PEELS = 1024 };

struct test {
    const struct expr *term;
    struct interval interval;
    bool negated;
};

static uint64_t mask_of(const struct test *test) { return bits_mask(test->term->width); }
static uint64_t last_of(const struct test *test) {
    return (test->interval.first + test->interval.span) & mask_of(test);
}

static void flip(struct test *test) {
    test->interval = interval_complement(test->interval, mask_of(test));
    test->negated = !test->negated;
}

static bool covers(struct interval interval, uint64_t low, uint64_t high, uint64_t mask) {
    uint64_t offset = (low - interval.first) & mask;
    return offset <= interval.span && high - low <= interval.span - offset;
}

static bool always_within(const struct expr *term, struct interval interval) {
    uint64_t mask = bits_mask(term->width);
    return covers(interval, term->low, term->high, mask) ||
           covers(interval, (uint64_t)term->signed_low, (uint64_t)term->signed_high, mask);
}

static bool never_within(const struct expr *term, struct interval interval) {
    if (!interval.span && (interval.first & term->zeros || ~interval.first & term->ones)) return true;
    return always_within(term, interval_complement(interval, bits_mask(term->width)));
}

/* Turns the test into an equality if just one of the term's values is inside. */
static bool shrink_to_point(struct test *test) {
    uint64_t low = test->term->low, high = test->term->high, mask = mask_of(test);
    if (last_of(test) == low && !interval_contains(test->interval, high, mask))
        test->interval = (struct interval){low, 0};
    else if (test->interval.first == high && !interval_contains(test->interval, low, mask))
        test->interval = (struct interval){high, 0};
    return !test->interval.span;
}

/* Leaves an equality if the test or its negation is one, and otherwise an interval that does not wrap. */
static void normalize(struct test *test) {
    if (shrink_to_point(test)) return;
    flip(test);
    if (!shrink_to_point(test) && last_of(test) < test->interval.first) flip(test);
}

/* The test is not decided, so at least one end of the interval is among the extension's values. */
static void peel_extension(struct test *test) {
    const struct expr *inner = test->term->operands[0];
    uint64_t mask = mask_of(test), inner_mask = bits_mask(inner->width);
    uint64_t bias = is(test->term, OP_SEXT) ? bits_sign(inner->width) : 0;
    uint64_t first = (test->interval.first + bias) & mask, last = (first + test->interval.span) & mask;
    first = first <= inner_mask ? first : 0;
    last = MIN(last, inner_mask);
    test->interval = (struct interval){(first - bias) & inner_mask, (last - first) & inner_mask};
    test->term = inner;
}

static bool move_to(struct test *test, const struct expr *term, uint64_t first, uint64_t last) {
    uint64_t mask = bits_mask(term->width);
    test->term = term;
    test->interval = (struct interval){first & mask, (last - first) & mask};
    return true;
}

/* The term is inner * factor + offset, with no overflow. */
static bool peel_multiple(struct test *test, const struct expr *inner, uint64_t factor, uint64_t offset) {
    uint64_t first = test->interval.first, last = last_of(test);
    if (last < offset) return false;
    first = first <= offset ? 0 : (first - offset - 1) / factor + 1;
    last = (last - offset) / factor;
    return first <= last && move_to(test, inner, first, last);
}

static bool peel_product(struct test *test, uint64_t factor) {
    const struct expr *inner = test->term->operands[0];
    return factor && inner->high <= mask_of(test) / factor && peel_multiple(test, inner, factor, 0);
}

static bool peel_quotient(struct test *test, uint64_t divisor) {
    uint64_t mask = mask_of(test), last = last_of(test);
    if (!divisor) return false;
    last = last >= mask / divisor ? mask : (last + 1) * divisor - 1;
    return move_to(test, test->term->operands[0], test->interval.first * divisor, last);
}

/* The low part does not matter if it is constant, or the interval is made of whole rounds of it. */
static bool peel_concat(struct test *test) {
    const struct expr *high = test->term->operands[0], *low = test->term->operands[1];
    uint64_t round = UINT64_C(1) << low->width, first = test->interval.first, last = last_of(test);
    if (expr_is_constant(low)) return peel_multiple(test, high, round, low->parameter);
    if (first % round || (last + 1) % round) return false;
    return move_to(test, high, first / round, last / round);
}

/* A bound on a term shifted right is a bound on the term. */
static bool peel_top_slice(struct test *test) {
    const struct expr *slice = test->term, *whole = slice->operands[0];
    unsigned shift = (unsigned)slice->parameter;
    uint64_t first = test->interval.first, last = last_of(test);
    if (whole->width > 64 || shift + slice->width < bits_length(whole->high)) return false;
    if (first == last || (first > slice->low && last < slice->high)) return false;
    return move_to(test, whole, first << shift, ((last + 1) << shift) - 1);
}

static bool peel(struct expr_pool *pool, struct test *test) {
    const struct expr *term = test->term, *a = term->operands[0];
    uint64_t first = test->interval.first, last = last_of(test);
    if (is_extension(term)) return peel_extension(test), true;
    if (is(term, OP_NOT)) return move_to(test, a, ~last, ~first);
    if (is_with_constant(term, OP_ADD))
        return move_to(test, a, first - right_constant(term), last - right_constant(term));
    if (is(term, OP_SUB) && expr_is_constant(a))
        return move_to(test, term->operands[1], a->parameter - last, a->parameter - first);
    if (is_with_constant(term, OP_XOR) && right_constant(term) == bits_sign(term->width))
        return move_to(test, a, first ^ right_constant(term), last ^ right_constant(term));
    if (is_with_constant(term, OP_MUL) && peel_product(test, right_constant(term))) return true;
    if (is_shift_left(term) && peel_product(test, UINT64_C(1) << right_constant(term))) return true;
    if (is_with_constant(term, OP_UDIV)) return peel_quotient(test, right_constant(term));
    if (is(term, OP_CONCAT) && peel_concat(test)) return true;
    if (is(term, OP_EXTRACT) && peel_top_slice(test)) return true;
    return first == last && equation_invert(pool, &test->term, &test->interval.first);
}

static const struct expr *within_table(struct expr_pool *pool, const struct expr *select,
                                       struct interval interval) {
    const struct expr_table *table = select->table;
    uint64_t inside[REWRITE_MAX_TABLE], mask = bits_mask(select->width);
    if (table->count > REWRITE_MAX_TABLE) return NULL;
    for (size_t i = 0; i < table->count; i++)
        inside[i] = interval_contains(interval, table->entries[i], mask);
    return rewrite_select(pool, select->operands[0], 1, inside, table->count);
}

static bool is_decided(const struct expr *term, struct interval interval) {
    return always_within(term, interval) || never_within(term, interval);
}

static const struct expr *within_arms(struct expr_pool *pool, const struct expr *ite,
                                      struct interval interval) {
    if (!is_decided(ite->operands[1], interval) && !is_decided(ite->operands[2], interval)) return NULL;
    const struct expr *then = expr_within(pool, ite->operands[1], interval);
    return expr_ite(pool, ite->operands[0], then, expr_within(pool, ite->operands[2], interval));
}

/* Whether the count of leading or trailing zeros is below `limit`. */
static const struct expr *fewer_zeros(struct expr_pool *pool, const struct expr *count, uint64_t limit) {
    if (!limit || limit > count->width) return expr_constant(pool, 1, limit != 0);
    unsigned lowest = is(count, OP_CTZ) ? 0 : count->width - (unsigned)limit;
    return expr_with(pool, OP_NE, expr_slice(pool, count->operands[0], lowest, (unsigned)limit), 0);
}

static const struct expr *within_zero_count(struct expr_pool *pool, const struct test *test) {
    const struct expr *enough = expr_not(pool, fewer_zeros(pool, test->term, test->interval.first));
    return expr_binary(pool, OP_AND, enough, fewer_zeros(pool, test->term, MIN(last_of(test), 64) + 1));
}

static const struct expr *split(struct expr_pool *pool, const struct test *test) {
    const struct expr *term = test->term;
    if (!rewrite_may_descend(pool)) return NULL;
    if (is(term, OP_SELECT)) return within_table(pool, term, test->interval);
    if (is(term, OP_ITE)) return within_arms(pool, term, test->interval);
    if (is(term, OP_CTZ) || is(term, OP_CLZ)) return within_zero_count(pool, test);
    return test->interval.span ? NULL : rewrite_equation(pool, term, test->interval.first);
}

static const struct expr *plain_with(struct expr_pool *pool, enum operation operation, const struct expr *a,
                                     uint64_t constant) {
    return plain_binary(pool, operation, a, expr_constant(pool, a->width, constant));
}

/* The sign of a difference that cannot overflow compares its operands. */
static const struct expr *signed_less(struct expr_pool *pool, const struct expr *term, uint64_t limit) {
    if (is(term, OP_SUB) && limit <= 1) {
        const struct expr *a = term->operands[0], *b = term->operands[1];
        if (facts_signed_bits(a) < a->width && facts_signed_bits(b) < b->width)
            return expr_binary(pool, limit ? OP_SLE : OP_SLT, a, b);
    }
    return plain_with(pool, OP_SLT, term, limit);
}

/* An end of the interval that the term cannot cross needs no test. */
static const struct expr *compare(struct expr_pool *pool, const struct test *test) {
    const struct expr *term = test->term;
    uint64_t first = test->interval.first, last = last_of(test);
    if (first == last) return plain_with(pool, OP_EQ, term, first);
    int64_t signed_first = bits_signed(first, term->width), signed_last = bits_signed(last, term->width);
    bool is_sign_test = test->interval.span == mask_of(test) >> 1 && first % bits_sign(term->width) == 0;
    if (is_sign_test) return expr_not_if(pool, first == 0, signed_less(pool, term, 0));
    if (first <= term->low) return plain_with(pool, OP_ULT, term, last + 1);
    if (last >= term->high) return expr_not(pool, plain_with(pool, OP_ULT, term, first));
    if (signed_first <= term->signed_low || signed_first > term->signed_high)
        return signed_less(pool, term, (last + 1) & mask_of(test));
    if (signed_last >= term->signed_high || signed_last < term->signed_low)
        return expr_not(pool, signed_less(pool, term, first));
    return plain_with(pool, OP_ULT, plain_with(pool, OP_ADD, term, -first), test->interval.span + 1);
}

const struct expr *rewrite_within(struct expr_pool *pool, const struct expr *a, struct interval interval) {
    struct test test = {a, interval, false};
    for (unsigned peels = 0;; peels++) {
        if (always_within(test.term, test.interval)) return expr_constant(pool, 1, !test.negated);
        if (test.term->width == 1 && !expr_is_constant(test.term))
            return expr_not_if(pool, test.negated == test.interval.first, test.term);
        if (!never_within(test.term, test.interval)) normalize(&test);
        if (never_within(test.term, test.interval)) return expr_constant(pool, 1, test.negated);
        if (peels == MAX_PEELS || !peel(pool, &test)) break;
    }
    const struct expr *result = split(pool, &test);
    return expr_not_if(pool, test.negated, result ? result : compare(pool, &test));
}
