/* Rules for sums and products. A sum is opened into multiples of terms just far enough to see whether some of
 * them meet. If none do it keeps its operands, which other terms may share. */
#include "worker/expr/rewrite.h"

enum { SUM_MAX_TERMS = 8, SUM_MAX_OPENINGS = 10, SUM_MAX_PEELS = 4 };

struct multiple {
    const struct expr *term;
    uint64_t factor;
};

struct sum {
    unsigned width, count;
    uint64_t constant;
    bool met, cancelled; /* whether like terms were joined, and whether that left nothing of them */
    struct multiple parts[SUM_MAX_TERMS];
};

/* Takes constant factors and addends off a term. */
static struct multiple peel(struct sum *sum, const struct expr *term, uint64_t factor) {
    for (unsigned i = 0; i < SUM_MAX_PEELS; i++) {
        const struct expr *inner = term->operands[0];
        if (is_with_constant(term, OP_ADD)) {
            sum->constant += factor * right_constant(term);
        } else if (is_with_constant(term, OP_MUL)) {
            factor *= right_constant(term);
        } else if (is_shift_left(term)) {
            factor <<= right_constant(term);
        } else if (is(term, OP_SUB) && expr_is_constant(inner)) {
            sum->constant += factor * inner->parameter;
            factor = -factor;
            inner = term->operands[1];
        } else {
            break;
        }
        term = inner;
    }
    return (struct multiple){term, factor & bits_mask(sum->width)};
}

static void remove_part(struct sum *sum, unsigned at) { sum->parts[at] = sum->parts[--sum->count]; }

static void add_part(struct sum *sum, const struct expr *term, uint64_t factor) {
    struct multiple part = peel(sum, term, factor);
    if (expr_is_constant(part.term)) {
        sum->constant += part.factor * part.term->parameter;
        return;
    }
    for (unsigned i = 0; i < sum->count; i++) {
        if (sum->parts[i].term != part.term) continue;
        sum->met = true;
        sum->parts[i].factor = (sum->parts[i].factor + part.factor) & bits_mask(sum->width);
        if (sum->parts[i].factor) return;
        sum->cancelled = true;
        remove_part(sum, i);
        return;
    }
    if (part.factor) sum->parts[sum->count++] = part;
}

static void sum_start(struct sum *sum, const struct expr *a, uint64_t factor) {
    sum->width = a->width;
    sum->count = 0;
    sum->constant = 0;
    sum->met = sum->cancelled = false;
    add_part(sum, a, factor);
}

/* Opens the deepest part that can be, since no other part can contain it. */
static bool open_deepest(struct sum *sum) {
    unsigned deepest = sum->count;
    for (unsigned i = 0; i < sum->count; i++) {
        const struct expr *term = sum->parts[i].term;
        if (!is(term, OP_ADD) && !is(term, OP_SUB) && !is(term, OP_NOT)) continue;
        if (deepest == sum->count || term->depth > sum->parts[deepest].term->depth) deepest = i;
    }
    if (deepest == sum->count || sum->count == SUM_MAX_TERMS) return false;
    struct multiple part = sum->parts[deepest];
    remove_part(sum, deepest);
    add_part(sum, part.term->operands[0], is(part.term, OP_NOT) ? -part.factor : part.factor);
    if (is(part.term, OP_NOT))
        sum->constant -= part.factor;
    else
        add_part(sum, part.term->operands[1], is(part.term, OP_SUB) ? -part.factor : part.factor);
    return true;
}

/* Joining pays if a term vanishes, or no more terms are left than a binary sum has. */
static void collect_like_terms(struct sum *sum) {
    if (sum->count == 1 && is(sum->parts[0].term, OP_NOT)) open_deepest(sum);
    if (sum->count != 2 || !expr_may_share_variables(sum->parts[0].term, sum->parts[1].term)) return;
    struct sum trial = *sum;
    for (unsigned i = 0; i < SUM_MAX_OPENINGS && trial.count > 1; i++) {
        trial.met = trial.cancelled = false;
        if (!open_deepest(&trial)) return;
        if (trial.cancelled || (trial.met && trial.count <= 2)) *sum = trial;
    }
}

static const struct expr *scaled(struct expr_pool *pool, const struct expr *term, uint64_t factor) {
    if (factor == 1) return term;
    bool is_power = !(factor & (factor - 1));
    const struct expr *constant =
        expr_constant(pool, term->width, is_power ? bits_length(factor) - 1 : factor);
    struct shape shape = {is_power ? OP_SHL : OP_MUL, 2, term->width, 0, {term, constant}};
    TRY(rewrite_into_choice(pool, &shape));
    return pool_node(pool, &shape);
}

static bool is_subtracted(const struct sum *sum, struct multiple part) {
    return part.factor > bits_sign(sum->width);
}

/* Added parts come before subtracted ones. */
static void sort_parts(struct sum *sum) {
    for (unsigned i = 1; i < sum->count; i++) {
        struct multiple part = sum->parts[i];
        unsigned at = i;
        for (; at; at--) {
            struct multiple before = sum->parts[at - 1];
            bool same_sign = is_subtracted(sum, before) == is_subtracted(sum, part);
            if (same_sign ? goes_before(before.term, part.term) : is_subtracted(sum, part)) break;
            sum->parts[at] = before;
        }
        sum->parts[at] = part;
    }
}

/* A node of a sum whose parts are settled. A part may have turned out constant. */
static const struct expr *join(struct expr_pool *pool, enum operation operation, const struct expr *a,
                               const struct expr *b) {
    if (expr_is_constant(a) && expr_is_constant(b)) return expr_binary(pool, operation, a, b);
    return plain_binary(pool, operation, a, b);
}

static const struct expr *build(struct expr_pool *pool, struct sum *sum) {
    uint64_t mask = bits_mask(sum->width), constant = sum->constant & mask;
    sort_parts(sum);
    const struct expr *result = NULL;
    for (unsigned i = 0; i < sum->count; i++) {
        struct multiple part = sum->parts[i];
        /* A large lone factor, as in a hash, is no negative number. */
        bool subtracts = is_subtracted(sum, part) && (result || part.factor == mask);
        const struct expr *term = scaled(pool, part.term, subtracts ? -part.factor & mask : part.factor);
        if (!result && subtracts) {
            result = expr_constant(pool, sum->width, constant);
            constant = 0;
        }
        result = result ? join(pool, subtracts ? OP_SUB : OP_ADD, result, term) : term;
    }
    if (!result) return expr_constant(pool, sum->width, constant);
    return constant ? join(pool, OP_ADD, result, expr_constant(pool, sum->width, constant)) : result;
}

/* The division by a positive constant that the term is, at some width. */
static const struct expr *quotient_in(const struct expr *term) {
    bool is_resized = is_extension(term) || (is(term, OP_EXTRACT) && !term->parameter);
    const struct expr *quotient = is_resized ? term->operands[0] : term;
    bool matches = (is_with_constant(quotient, OP_UDIV) && !is(term, OP_SEXT)) ||
                   (is_with_constant(quotient, OP_SDIV) && !is(term, OP_ZEXT));
    return matches && quotient->operands[1]->signed_low > 0 ? quotient : NULL;
}

/* x - x / d * d is x % d. The dividend x may have been peeled. */
static void find_remainder(struct expr_pool *pool, struct sum *sum, unsigned at) {
    const struct expr *quotient = sum->count == 2 ? quotient_in(sum->parts[at].term) : NULL;
    if (!quotient) return;
    enum operation extension = is(quotient, OP_UDIV) ? OP_ZEXT : OP_SEXT;
    const struct expr *x = quotient->operands[0], *divisor = quotient->operands[1];
    struct multiple other = sum->parts[!at];
    struct sum dividend;
    sum_start(&dividend, expr_resize(pool, extension, x, sum->width), 1);
    if (dividend.count != 1 || dividend.parts[0].term != other.term) return;
    uint64_t own_factor = dividend.parts[0].factor, times = own_factor == 1 ? other.factor : 1;
    if (own_factor * times != other.factor ||
        (times * divisor->parameter + sum->parts[at].factor) & bits_mask(sum->width))
        return;
    const struct expr *remainder = expr_binary(pool, extension == OP_ZEXT ? OP_UREM : OP_SREM, x, divisor);
    sum->count = 0;
    sum->constant -= times * dividend.constant;
    add_part(sum, expr_resize(pool, extension, remainder, sum->width), times);
}

static bool is_field(const struct expr *term) {
    return is(term, OP_ZEXT) || is(term, OP_CONCAT) || is_shift_left(term);
}

const struct expr *rewrite_sum(struct expr_pool *pool, enum operation operation, const struct expr *a,
                               const struct expr *b) {
    if (is_value(b, 0)) return a;
    if (a->width == 1) return expr_binary(pool, OP_XOR, a, b);
    if (operation == OP_SUB && is_extended_truth(b, OP_SEXT))
        return expr_binary(pool, OP_ADD, a, expr_zext(pool, b->operands[0], b->width));
    if (operation == OP_ADD) {
        if (is_field(a) && is_field(b)) TRY(rewrite_disjoint(pool, a, b));
        TRY(rewrite_signed_reciprocal(pool, a, b));
        TRY(rewrite_signed_reciprocal(pool, b, a));
    }
    TRY(rewrite_paired_choices(pool, operation, a, b));
    struct sum sum;
    sum_start(&sum, a, 1);
    add_part(&sum, b, operation == OP_SUB ? UINT64_MAX : 1);
    collect_like_terms(&sum);
    find_remainder(pool, &sum, 0);
    find_remainder(pool, &sum, 1);
    return build(pool, &sum);
}

static const struct expr *multiply_by_truth(struct expr_pool *pool, const struct expr *truth,
                                            const struct expr *other) {
    if (!is_extended_truth(truth, OP_ZEXT)) return NULL;
    return expr_ite(pool, truth->operands[0], other, expr_constant(pool, other->width, 0));
}

const struct expr *rewrite_product(struct expr_pool *pool, const struct expr *a, const struct expr *b) {
    if (a->width == 1) return expr_binary(pool, OP_AND, a, b);
    if (!expr_is_constant(b)) {
        TRY(multiply_by_truth(pool, a, b));
        return multiply_by_truth(pool, b, a);
    }
    struct sum sum;
    sum_start(&sum, a, b->parameter);
    /* Multiplying out would hide the dividend of a division by a reciprocal. */
    return sum.count && sum.constant ? scaled(pool, a, b->parameter) : build(pool, &sum);
}

const struct expr *rewrite_equal_sums(struct expr_pool *pool, const struct expr *a, const struct expr *b) {
    if (!expr_may_share_variables(a, b)) return NULL;
    struct sum sum;
    sum_start(&sum, a, 1);
    add_part(&sum, b, UINT64_MAX);
    collect_like_terms(&sum);
    if (sum.count > 1 && !sum.cancelled) return NULL;
    return expr_with(pool, OP_EQ, build(pool, &sum), 0);
}
