/* The link that refutes a query when the sets of its variables keep some subject out of its range. */
#include "worker/solver/intervals.h"

#include "worker/solver/chain.h"

static struct range sum(struct range a, struct range b, uint64_t mask) {
    if (a.span > mask - b.span) return (struct range){0, mask};
    return (struct range){(a.start + b.start) & mask, a.span + b.span};
}

static struct range negated(struct range a, uint64_t mask) {
    return range_shifted(range_inverted(a, mask), 1, mask);
}

static struct range scaled(struct range a, uint64_t factor, uint64_t mask) {
    if (factor > mask / 2) {
        a = negated(a, mask);
        factor = -factor & mask;
    }
    if (factor && a.span > mask / factor) return (struct range){0, mask};
    return (struct range){a.start * factor & mask, a.span * factor};
}

static struct range product(struct range a, struct range b, uint64_t mask) {
    if (!b.span) return scaled(a, b.start, mask);
    if (!a.span) return scaled(b, a.start, mask);
    uint64_t high;
    if (__builtin_mul_overflow(range_high(a, mask), range_high(b, mask), &high) || high > mask)
        return (struct range){0, mask};
    return range_between(range_low(a, mask) * range_low(b, mask), high);
}

static struct range comparison(enum operation operation, struct range a, struct range b, uint64_t mask) {
    if (operation == OP_EQ) return range_between(0, range_intersect(&a, b, mask) != RANGE_DISJOINT);
    if (operation == OP_SLT) {
        a = range_shifted(a, mask / 2 + 1, mask);
        b = range_shifted(b, mask / 2 + 1, mask);
    }
    return range_between(range_high(a, mask) < range_low(b, mask), range_low(a, mask) < range_high(b, mask));
}

static struct range table_range(const struct expr_table *table, uint64_t first, uint64_t last) {
    uint64_t low = UINT64_MAX, high = 0;
    for (uint64_t i = MIN(first, table->count - 1); i <= MIN(last, table->count - 1); i++) {
        low = MIN(low, table->entries[i]);
        high = MAX(high, table->entries[i]);
    }
    return range_between(low, high);
}

static uint64_t ones_through(uint64_t value) { return value ? UINT64_MAX >> __builtin_clzll(value) : 0; }

static struct range transfer(const struct expr *term, struct range a, struct range b, struct range c) {
    uint64_t mask = bits_mask(term->width), inner = bits_mask(term->operands[0]->width);
    uint64_t low = range_low(a, inner), high = range_high(a, inner);
    struct range any = {0, mask};
    switch (term->operation) {
    case OP_NOT: return range_inverted(a, mask);
    case OP_ADD: return sum(a, b, mask);
    case OP_SUB: return sum(a, negated(b, mask), mask);
    case OP_MUL: return product(a, b, mask);
    case OP_SHL: return b.span || b.start >= term->width ? any : scaled(a, UINT64_C(1) << b.start, mask);
    case OP_LSHR:
        return b.span || b.start >= term->width ? range_between(0, high)
                                                : range_between(low >> b.start, high >> b.start);
    case OP_UDIV: return range_low(b, mask) ? range_between(low / range_high(b, mask), high / b.start) : any;
    case OP_UREM: return high < range_low(b, mask) ? a : range_between(0, high);
    case OP_AND:
        return range_between(range_low(b, mask) && mask == 1 ? low : 0, MIN(high, range_high(b, mask)));
    case OP_OR: return range_between(MAX(low, range_low(b, mask)), ones_through(high | range_high(b, mask)));
    case OP_XOR: return range_between(0, ones_through(high | range_high(b, mask)));
    case OP_ZEXT: return range_between(low, high);
    case OP_SEXT:
        if (range_wraps(range_shifted(a, inner / 2 + 1, inner), inner))
            a = (struct range){inner / 2 + 1, inner};
        return (struct range){(uint64_t)bits_signed(a.start, term->operands[0]->width) & mask, a.span};
    case OP_EXTRACT:
        if (term->parameter) a = range_between(low >> term->parameter, high >> term->parameter);
        return a.span < mask ? (struct range){a.start & mask, a.span} : any;
    case OP_CONCAT: {
        unsigned shift = term->operands[1]->width;
        struct range lower = range_between(range_low(b, bits_mask(shift)), range_high(b, bits_mask(shift)));
        return sum((struct range){a.start << shift, a.span << shift}, lower, mask);
    }
    case OP_ITE: return a.span ? range_hull(b, c, mask) : a.start ? b : c;
    case OP_SELECT: return table_range(term->table, low, high);
    case OP_EQ:
    case OP_ULT:
    case OP_SLT: return comparison(term->operation, a, b, inner);
    default: return any;
    }
}

struct range intervals_of_node(const struct tape_node *node, const struct range *ranges) {
    const struct expr *term = node->term;
    struct range range = range_of_term(term);
    if (!term->operand_count || expr_is_wide(term)) return range;
    const uint32_t *operands = node->operands;
    range_intersect(&range, transfer(term, ranges[operands[0]], ranges[operands[1]], ranges[operands[2]]),
                    bits_mask(term->width));
    return range;
}

const struct range *intervals_of_query(struct query *query, bool with_atoms) {
    const struct tape *tape = &query->tape;
    struct range *ranges = ARENA_NEW(&query->scratch, struct range, tape->nodes.count);
    /* For each node, a list of the atoms on it, by their positions plus one. */
    uint32_t *first = ARENA_NEW(&query->scratch, uint32_t, tape->nodes.count);
    uint32_t *next = ARENA_NEW(&query->scratch, uint32_t, query->atoms.count);
    for (uint32_t i = 0; i < query->atoms.count && with_atoms; i++) {
        next[i] = first[query->atoms.items[i].node];
        first[query->atoms.items[i].node] = i + 1;
    }
    for (uint32_t i = 0; i < tape->nodes.count; i++) {
        if (tape->nodes.items[i].term->width > 64) continue;
        ranges[i] = i < query->variables.count ? byteset_hull(&query->variables.items[i].set)
                                               : intervals_of_node(&tape->nodes.items[i], ranges);
        for (uint32_t position = first[i]; position; position = next[position - 1]) {
            struct atom atom = query->atoms.items[position - 1].atom;
            if (range_intersect(&ranges[i], atom.range, atom_mask(atom)) == RANGE_DISJOINT) return NULL;
        }
    }
    return ranges;
}

enum solver_answer intervals_decide(G_GNUC_UNUSED struct solver *solver, struct query *query,
                                    G_GNUC_UNUSED unsigned effort) {
    return intervals_of_query(query, true) ? SOLVER_UNKNOWN : SOLVER_UNSAT;
}
