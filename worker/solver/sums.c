#include "worker/solver/sums.h"

#include "worker/solver/intervals.h"
#include "worker/solver/invert.h"

bool sums_start(struct sums *sums, struct solver *solver, struct query *query, unsigned widest,
                bool keeps_words) {
    sums->solver = solver;
    sums->query = query;
    sums->count = 0;
    sums->widest = widest;
    sums->keeps_words = keeps_words;
    sums->ranges = intervals_of_query(query, true);
    sums->factors = ARENA_NEW(&query->scratch, uint64_t, query->tape.nodes.count);
    sums->unknown_of_node = ARENA_NEW(&query->scratch, uint32_t, query->tape.nodes.count);
    return sums->ranges;
}

/* A node's value as constant + factors[0] * nodes[0] + factors[1] * nodes[1], modulo its width. */
struct form {
    uint64_t constant, factors[2];
    uint32_t nodes[2];
};

/* Takes the constant out of a term that is one or adds one, and returns what is left, or NULL. */
static const struct expr *without_constant(const struct expr *term, uint64_t *constant) {
    bool adds = term->operation == OP_ADD && expr_is_constant(term->operands[1]);
    *constant = adds ? term->operands[1]->parameter : expr_is_constant(term) ? term->parameter : 0;
    return adds ? term->operands[0] : expr_is_constant(term) ? NULL : term;
}

/* A choice's condition and sides. An extended truth value chooses between 1 and 0. */
static bool as_choice(struct expr_pool *pool, const struct expr *term, const struct expr *parts[3]) {
    bool is_truth = term->operation == OP_ZEXT && term->operands[0]->width == 1;
    if (!is_truth && term->operation != OP_ITE) return false;
    for (unsigned i = 0; i < 3; i++)
        parts[i] = i && is_truth ? expr_constant(pool, term->width, i == 1) : term->operands[i];
    return true;
}

/* Whether a - b is a constant, as it is between the sides of a merged `if (c) total += k`. Small sums of that
 * kind are trees of choices. */
static bool differ_by_constant(struct expr_pool *pool, const struct expr *a, const struct expr *b,
                               uint64_t *difference) {
    enum { MAX_PAIRS = 128 };
    const struct expr *pairs[MAX_PAIRS][2] = {{a, b}};
    bool is_first = true;
    for (unsigned next = 0, count = 1; next < count; next++) {
        uint64_t left, right;
        a = pairs[next][0];
        b = pairs[next][1];
        if (without_constant(a, &left) == without_constant(b, &right)) {
            uint64_t found = (uint64_t)bits_signed(left - right, a->width);
            if (!is_first && found != *difference) return false;
            *difference = found;
            is_first = false;
            continue;
        }
        const struct expr *of_a[3], *of_b[3];
        if (!as_choice(pool, a, of_a) || !as_choice(pool, b, of_b) || of_a[0] != of_b[0] ||
            count + 2 > MAX_PAIRS)
            return false;
        for (unsigned side = 1; side <= 2; side++, count++) {
            pairs[count][0] = of_a[side];
            pairs[count][1] = of_b[side];
        }
    }
    return true;
}

/* False if the node is not linear in its operands. */
static bool form_of(struct form *form, struct expr_pool *pool, const struct tape_node *node) {
    const struct expr *term = node->term;
    *form = (struct form){0, {1, 0}, {node->operands[0], node->operands[1]}};
    if (!term->operand_count || expr_is_wide(term) || term->width == 1) return false;
    switch (term->operation) {
    case OP_ZEXT: return true;
    case OP_EXTRACT: return !term->parameter;
    case OP_NOT: form->constant = form->factors[0] = UINT64_MAX; return true;
    case OP_ADD: form->factors[1] = 1; return true;
    case OP_SUB: form->factors[1] = UINT64_MAX; return true;
    case OP_CONCAT:
        form->factors[0] <<= term->operands[1]->width;
        form->factors[1] = 1;
        return true;
    case OP_MUL:
    case OP_SHL:
        if (!expr_is_constant(term->operands[1])) return false;
        form->factors[0] =
            (uint64_t)bits_signed(expr_apply(term, 1, term->operands[1]->parameter, 0), term->width);
        return true;
    case OP_ITE:
        form->nodes[0] = node->operands[2];
        form->nodes[1] = node->operands[0];
        return differ_by_constant(pool, term->operands[1], term->operands[2], &form->factors[1]);
    default: return false;
    }
}

static uint64_t mask_of(const struct sums *sums, uint32_t node) {
    return bits_mask(sums->query->tape.nodes.items[node].term->width);
}

/* Makes the form hold without a modulus, if the sum always wraps the same number of times. */
static bool make_exact(const struct sums *sums, struct form *form, unsigned width) {
    __int128 low = form->constant, high = low;
    for (unsigned i = 0; i < 2; i++) {
        if (!form->factors[i]) continue;
        uint64_t mask = mask_of(sums, form->nodes[i]);
        __int128 factor = (int64_t)form->factors[i];
        __int128 first = factor * range_low(sums->ranges[form->nodes[i]], mask),
                 last = factor * range_high(sums->ranges[form->nodes[i]], mask);
        if (__builtin_add_overflow(low, MIN(first, last), &low) ||
            __builtin_add_overflow(high, MAX(first, last), &high))
            return false;
    }
    form->constant -= (uint64_t)low & ~bits_mask(width);
    return low >> width == high >> width;
}

static bool add_unknown(struct sums *sums, struct sum *sum, uint32_t node, struct range range,
                        uint64_t factor) {
    uint64_t mask = mask_of(sums, node);
    /* A range that wraps serves only where no sum can tell. */
    if (mask < bits_mask(sums->widest) && range_wraps(range, mask)) range = (struct range){0, mask};
    sum->constant += factor * range.start;
    if (!range.span) return true;
    if (!sums->unknown_of_node[node]) {
        if (sums->count == SUMS_MAX_UNKNOWNS) return false;
        sums->nodes[sums->count] = node;
        sums->starts[sums->count] = range.start;
        sums->spans[sums->count] = range.span;
        sums->unknown_of_node[node] = ++sums->count;
    }
    sum->factors[sums->unknown_of_node[node] - 1] = factor;
    return true;
}

/* A remainder by a constant, of a dividend that is not negative, whose value the query fixes. */
static bool is_fixed_remainder(const struct sums *sums, uint32_t number) {
    const struct tape_node *node = &sums->query->tape.nodes.items[number];
    const struct expr *term = node->term;
    if ((term->operation != OP_UREM && term->operation != OP_SREM) || term->width > 64 ||
        sums->ranges[number].span)
        return false;
    uint64_t mask = bits_mask(term->width), most = term->operation == OP_SREM ? mask / 2 : mask;
    struct range divisor = sums->ranges[node->operands[1]];
    return !divisor.span && divisor.start && divisor.start <= most &&
           range_high(sums->ranges[node->operands[0]], mask) <= most;
}

/* The remainder is the dividend less a multiple of the divisor. The node's unknown stands for that multiple.
 */
static bool unfold_remainder(struct sums *sums, struct sum *sum, uint32_t number, uint64_t factor) {
    const uint32_t *operands = sums->query->tape.nodes.items[number].operands;
    struct range dividend = sums->ranges[operands[0]];
    uint64_t divisor = sums->ranges[operands[1]].start, mask = mask_of(sums, number);
    sums->factors[operands[0]] += factor;
    return add_unknown(
        sums, sum, number,
        range_between(range_low(dividend, mask) / divisor, range_high(dividend, mask) / divisor),
        -factor * divisor);
}

static bool unfold_node(struct sums *sums, struct sum *sum, uint32_t number, uint64_t factor) {
    const struct tape *tape = &sums->query->tape;
    const struct expr *term = tape->nodes.items[number].term;
    if (is_fixed_remainder(sums, number)) return unfold_remainder(sums, sum, number, factor);
    bool is_kept = sums->keeps_words && term->operation == OP_CONCAT &&
                   term->operands[0]->operation == OP_VARIABLE && !expr_is_constant(term->operands[1]);
    bool may_wrap = term->width + (unsigned)__builtin_ctzll(factor) >= sum->bits;
    struct form form;
    if (is_kept || !form_of(&form, sums->solver->pool, &tape->nodes.items[number]) ||
        !(may_wrap || make_exact(sums, &form, term->width)))
        return add_unknown(sums, sum, number, sums->ranges[number], factor);
    sum->constant += factor * form.constant;
    for (unsigned i = 0; i < 2; i++) sums->factors[form.nodes[i]] += factor * form.factors[i];
    return true;
}

/* Hands each factor down to the operands, from `top` to the unknowns. */
static struct sum *unfold(struct sums *sums, uint32_t top, unsigned bits) {
    struct sum *sum = ARENA_NEW(&sums->query->scratch, struct sum, 1);
    bool fits = true;
    sum->bits = bits;
    for (uint32_t node = top + 1; node--;) {
        uint64_t factor = sums->factors[node] & bits_mask(bits);
        sums->factors[node] = 0;
        if (factor) fits &= unfold_node(sums, sum, node, factor);
    }
    return fits ? sum : NULL;
}

struct sum *sums_of_node(struct sums *sums, uint32_t node) {
    sums->factors[node] = 1;
    return unfold(sums, node, sums->query->tape.nodes.items[node].term->width);
}

struct sum *sums_of_difference(struct sums *sums, uint32_t node) {
    const struct tape_node *both = &sums->query->tape.nodes.items[node];
    sums->factors[both->operands[0]]++;
    sums->factors[both->operands[1]]--;
    return unfold(sums, node, both->term->operands[0]->width);
}

bool sums_are_entangled(const struct sums *sums) {
    const struct tape_node *nodes = sums->query->tape.nodes.items;
    for (unsigned i = 0; i < sums->count; i++) {
        const struct expr *term = nodes[sums->nodes[i]].term;
        if (expr_has_one_variable(term) || term->operation == OP_CONCAT ||
            is_fixed_remainder(sums, sums->nodes[i]))
            continue;
        for (unsigned j = 0; j < sums->count; j++)
            if (j != i && expr_may_share_variables(term, nodes[sums->nodes[j]].term)) return true;
    }
    return false;
}

static void assign(const struct sums *sums, uint32_t node, uint64_t value) {
    struct query *query = sums->query;
    const struct expr *term = query->tape.nodes.items[node].term;
    if (is_fixed_remainder(sums, node)) return;
    if (!expr_has_one_variable(term) || node < query->variables.count)
        invert_toward(sums->solver, node, value, false);
    else
        invert_byte(sums->solver, term, value);
}

bool sums_adopt(const struct sums *sums, const uint64_t *solution) {
    for (unsigned i = 0; i < sums->count; i++)
        assign(sums, sums->nodes[i], (solution[i] + sums->starts[i]) & mask_of(sums, sums->nodes[i]));
    return query_holds(sums->query);
}
