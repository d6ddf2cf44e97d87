/* Bounds of a term on a path: by ranges, then by bisection with queries. */
#include "worker/solver/intervals.h"
#include "worker/solver/path_internal.h"

enum { MAX_PROBES = 32 };

static struct range one_variable_range(const struct path *path, const struct expr *term) {
    const struct byteset *set = &path_variable(path, term->first_variable)->set;
    const uint64_t *values = truth_values(&path->solver->truth, term);
    uint64_t low = UINT64_MAX, high = 0;
    BYTESET_EACH (byte, set) {
        low = MIN(low, values[byte]);
        high = MAX(high, values[byte]);
    }
    return range_between(low, high);
}

static struct range estimated_range(const struct path *path, const struct expr *term) {
    struct query *query = &path->solver->query;
    query_clear(query);
    tape_clear(&query->tape);
    uint32_t root = tape_add(&query->tape, term);
    struct range *ranges = ARENA_NEW(&query->scratch, struct range, root + 1);
    for (uint32_t i = 0; i <= root; i++) {
        const struct tape_node *node = &query->tape.nodes.items[i];
        if (node->term->width > 64) continue;
        ranges[i] = node->term->operation == OP_VARIABLE
                        ? byteset_hull(&path_variable(path, node->term->first_variable)->set)
                        : intervals_of_node(node, ranges);
        range_intersect(&ranges[i], path_known_range(path, node->term), bits_mask(node->term->width));
    }
    return ranges[root];
}

/* The greatest value of `term ^ flip`, which is at most `limit`; or a bound above it, if effort runs out. */
static uint64_t greatest(struct path *path, const struct expr *term, uint64_t flip, uint64_t limit,
                         unsigned effort) {
    uint64_t reached = path_evaluate(path, term) ^ flip;
    for (unsigned probe = 0; probe < MAX_PROBES && reached < limit; probe++) {
        /* Most often the estimate is exact, or else the term takes few values: so try the far end, then the
         * near one, and halve the number of digits in the gap before halving the gap. */
        uint64_t gap = limit - reached, step = gap - gap / 2;
        if (probe < 2)
            step = probe ? 1 : gap;
        else if (probe % 2 == 0)
            step = UINT64_C(1) << (63 - __builtin_clzll(gap)) / 2;
        struct range beyond = range_between(reached + step, limit);
        enum solver_answer answer =
            path_query(path, (struct atom){term, flip ? range_inverted(beyond, flip) : beyond}, effort);
        if (answer == SOLVER_UNKNOWN) break;
        if (answer == SOLVER_UNSAT) {
            limit = beyond.start - 1;
            continue;
        }
        struct path *witness = path_copy(path);
        path_adopt_model(witness);
        reached = path_evaluate(witness, term) ^ flip;
        path_free(witness);
    }
    return limit;
}

void path_bounds(struct path *path, const struct expr *term, unsigned effort, uint64_t *low, uint64_t *high) {
    g_assert(!path->pending && term->width <= 64);
    const struct expr *simple = path_simplify(path, term);
    uint64_t mask = bits_mask(term->width);
    struct range range = range_of_term(simple);
    bool is_exact = expr_is_constant(simple);
    if (!is_exact && expr_has_one_variable(simple)) {
        range = one_variable_range(path, simple);
        is_exact = !path_variable(path, simple->first_variable)->uses;
    } else if (!is_exact) {
        range = estimated_range(path, simple);
    }
    /* Facts may have been learnt of the term before it could be simplified. */
    if (simple != term && !is_exact) range_intersect(&range, estimated_range(path, term), mask);
    *low = MAX(range_low(range, mask), simple->low);
    *high = MIN(range_high(range, mask), simple->high);
    if (is_exact || effort == SOLVER_EFFORT_CHEAP) return;
    *high = greatest(path, simple, 0, *high, effort);
    *low = greatest(path, simple, mask, *low ^ mask, effort) ^ mask;
}
