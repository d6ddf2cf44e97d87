/* The link that tries every assignment, when there are few. If there are too many, it tries those of the
 * goal's own variables, which may be enough to find a model, or to refute the atoms that use no others. */
#include "worker/solver/chain.h"
#include "worker/solver/odometer.h"

enum {
    WORK = 12000000, /* assignments times nodes; past this the SAT solver is usually quicker */
    PARTIAL_SEARCH_DIVISOR = 64,
    CLASSES_DIVISOR = 16, /* the SAT solver is quick on tests of bytes */
    MAX_CLASSES = 16,
};

/* The values of a variable, divided so that no test tells two of one class apart. */
struct classes {
    struct byteset sets[MAX_CLASSES];
    unsigned count; /* 0 if the variable is used in other ways too, or has too many */
};

static void divide(struct solver *solver, struct classes *all, const struct expr *term) {
    if (!expr_has_one_variable(term)) return;
    const struct query *query = &solver->query;
    struct classes *classes =
        &all[query_find(query, expr_variable(solver->pool, term->first_variable)) - query->variables.items];
    if (term->width > 1) classes->count = 0;
    if (!classes->count) return;
    struct byteset holding = truth_table(&solver->truth, atom_equal(term, 1));
    for (unsigned i = 0, count = classes->count; i < count && classes->count; i++) {
        struct byteset rest = byteset_minus(classes->sets[i], holding);
        if (byteset_is_empty(rest) || byteset_within(classes->sets[i], rest)) continue;
        classes->sets[i] = byteset_and(classes->sets[i], holding);
        if (classes->count == MAX_CLASSES)
            classes->count = 0;
        else
            classes->sets[classes->count++] = rest;
    }
}

/* By variable: one value of each class, which is as good as trying them all. */
static const struct byteset *representatives(struct solver *solver, struct query *query) {
    struct classes *all = ARENA_NEW(&query->scratch, struct classes, query->variables.count);
    for (size_t i = 0; i < query->variables.count; i++)
        all[i].sets[all[i].count++] = query->variables.items[i].set;
    VECTOR_EACH (atom, query->atoms) divide(solver, all, atom->atom.subject);
    VECTOR_EACH (node, query->tape.nodes)
        for (unsigned i = 0; i < node->term->operand_count && !expr_has_one_variable(node->term); i++)
            divide(solver, all, node->term->operands[i]);
    struct byteset *sets = ARENA_NEW(&query->scratch, struct byteset, query->variables.count);
    for (size_t i = 0; i < query->variables.count; i++) {
        const struct query_variable *variable = &query->variables.items[i];
        if (!all[i].count) sets[i] = variable->set;
        for (const struct byteset *set = all[i].sets; set < all[i].sets + all[i].count; set++)
            byteset_add(&sets[i], byteset_has(set, variable->value) ? variable->value : byteset_choose(set));
    }
    return sets;
}

/* Returns the number of assignments, or 0 if there are more than `limit`. `sets` may be NULL. */
static uint64_t odometer_start(struct odometer *odometer, const struct query *query,
                               const struct byteset *sets, const bool *is_held, uint64_t limit) {
    uint64_t total = 1;
    uint32_t nodes[ODOMETER_MAX_WHEELS], count = 0;
    for (uint32_t i = 0; i < query->variables.count; i++) {
        const struct byteset *set = sets ? &sets[i] : &query->variables.items[i].set;
        if (byteset_is_single(set) || (is_held && is_held[i])) continue;
        total *= byteset_count(set);
        if (total > limit || count == ODOMETER_MAX_WHEELS) return 0;
        nodes[count++] = i;
    }
    odometer->count = 0;
    for (uint32_t i = 0; i < count; i++)
        odometer_add(odometer, query, nodes[i], sets ? sets[nodes[i]] : query->variables.items[nodes[i]].set);
    return total;
}

/* Marks the nodes that depend on a variable which has a choice and is not in the goal's first atom. */
static const bool *held_nodes(struct query *query) {
    const struct tape *tape = &query->tape;
    const bool *is_below = tape_below(tape, query->atoms.items[0].node, &query->scratch);
    bool *is_held = ARENA_NEW(&query->scratch, bool, tape->nodes.count);
    for (uint32_t i = 0; i < tape->nodes.count; i++) {
        is_held[i] =
            i < query->variables.count && !is_below[i] && !byteset_is_single(&query->variables.items[i].set);
        for (unsigned j = 0; j < tape->nodes.items[i].term->operand_count; j++)
            is_held[i] |= is_held[tape->nodes.items[i].operands[j]];
    }
    return is_held;
}

enum solver_answer exhaustive_decide(struct solver *solver, struct query *query, unsigned effort) {
    struct odometer odometer;
    uint64_t work = solver_budget(effort, WORK), limit = MAX(work / query->tape.cost, BYTESET_END);
    /* Floats are slow to solve in any other way. */
    if (query->tape.has_floats && effort > SOLVER_EFFORT_CHEAP) limit *= 4;
    const bool *is_held = NULL;
    uint64_t total = 0;
    if (query->variables.count <= ODOMETER_MAX_WHEELS)
        total =
            odometer_start(&odometer, query, representatives(solver, query), NULL, limit / CLASSES_DIVISOR);
    if (!total) total = odometer_start(&odometer, query, NULL, NULL, limit);
    if (!total) total = odometer_start(&odometer, query, NULL, is_held = held_nodes(query), limit);
    if (!total) return SOLVER_UNKNOWN;
    if (query_holds(query)) return SOLVER_SAT;
    tape_spread(&query->tape, odometer.nodes, odometer.count);
    bool is_proof = true;
    struct meter meter = meter_of(solver, UINT64_MAX);
    for (uint64_t batch = 0; batch * TAPE_LANES < total; batch++) {
        if (!meter_spend(&meter, query->tape.moving_cost)) return SOLVER_UNKNOWN;
        odometer_fill(&odometer, &query->tape);
        tape_run_lanes(&query->tape);
        unsigned holding = query_lanes_hold(query, is_held);
        if (holding && is_held) {
            /* With no proof left to hope for, the search is worth only a short while more. */
            is_proof = false;
            total = MIN(total, limit / PARTIAL_SEARCH_DIVISOR);
            holding = query_lanes_hold(query, NULL);
        }
        if (!holding) continue;
        for (const uint32_t *node = odometer.nodes; node < odometer.nodes + odometer.count; node++)
            query->variables.items[*node].value =
                (uint8_t)tape_lanes(&query->tape, *node)[__builtin_ctz(holding)];
        return SOLVER_SAT;
    }
    return is_proof ? SOLVER_UNSAT : SOLVER_UNKNOWN;
}
