/* The links that look for a model by changing the one at hand. They never refute.
 *
 * `guess` is short: it inverts broken atoms, then tries every value of a byte or two. `search` goes on doing
 * both, with random changes to get out of ruts, for queries that the SAT solver has given up on. `sample` is
 * the same before the SAT solver, for about as long as building its circuit would take. */
#include "worker/solver/chain.h"
#include "worker/solver/invert.h"

enum {
    GUESS_INVERSIONS = 6,
    GUESS_SWEEPS = 2,
    GUESS_MAX_SWEPT_COST = 4096,
    SEARCH_WORK = 300000, /* nodes, each run on TAPE_LANES values */
    SAMPLE_WORK_PER_GATE = 12,
    TIDY_WORK = 100000,
};

/* One of the broken atoms, after a run that found some. */
static const struct query_atom *broken_atom(struct query *query) {
    const struct query_atom *chosen = query->atoms.items;
    unsigned seen = 0;
    VECTOR_EACH (atom, query->atoms)
        if (!query_atom_holds(query, atom) && !query_random(query, ++seen)) chosen = atom;
    return chosen;
}

static void invert_broken_atom(struct solver *solver, struct query *query, bool go_far, bool may_stray) {
    const struct query_atom *atom = broken_atom(query);
    struct range range = atom->atom.range;
    uint64_t mask = atom_mask(atom->atom);
    range_intersect(&range, range_of_term(atom->atom.subject), mask);
    uint64_t value = range_nearest(range, *tape_value(&query->tape, atom->node), mask);
    if (go_far) value = (range.start + (range.span >> query_random(query, 4))) & mask;
    invert_toward(solver, atom->node, value, may_stray);
}

/* A variable below a broken atom, and not on a side of a choice that the last run has not taken. */
static uint32_t blamed_variable(struct query *query) {
    const struct tape *tape = &query->tape;
    uint32_t top = broken_atom(query)->node, chosen = 0, seen = 0;
    VECTOR_RESERVE(query->blamed, top + 1);
    bool *is_blamed = memset(query->blamed.items, 0, top + 1);
    is_blamed[top] = true;
    for (uint32_t i = top + 1; i--;) {
        if (!is_blamed[i]) continue;
        const struct tape_node *node = &tape->nodes.items[i];
        unsigned untaken = node->term->operation != OP_ITE ? 3 : *tape_value(tape, node->operands[0]) ? 2 : 1;
        for (unsigned j = 0; j < node->term->operand_count; j++) is_blamed[node->operands[j]] |= j != untaken;
        if (i < query->variables.count && !byteset_is_single(&query->variables.items[i].set) &&
            !query_random(query, ++seen))
            chosen = i;
    }
    return chosen;
}

/* Runs the next members of the set, from `*from` up, in the variable's lanes. False if there are none. */
static bool run_members(struct query *query, uint32_t variable, const struct byteset *set, unsigned *from) {
    unsigned value = byteset_next(set, *from);
    if (value == BYTESET_END) return false;
    uint64_t *lanes = tape_lanes(&query->tape, variable);
    for (unsigned i = 0; i < TAPE_LANES; i++) {
        lanes[i] = value < BYTESET_END ? value : lanes[0];
        *from = MIN(value + 1, BYTESET_END);
        value = byteset_next(set, *from);
    }
    tape_run_lanes(&query->tape);
    return true;
}

/* Close to the logarithm, so that no wide atom drowns the others; 0 only for 0. */
static uint64_t cost_of_distance(uint64_t distance) {
    if (!distance) return 0;
    unsigned zeros = (unsigned)__builtin_clzll(distance);
    return (uint64_t)(65 - zeros) << 8 | (distance << zeros >> 55 & UINT8_MAX);
}

static void add_lane_costs(const struct query *query, uint64_t costs[TAPE_LANES]) {
    VECTOR_EACH (atom, query->atoms) {
        if (!query->tape.is_moving.items[atom->node]) continue;
        const uint64_t *lanes = tape_lanes(&query->tape, atom->node);
        for (unsigned i = 0; i < TAPE_LANES; i++)
            costs[i] += cost_of_distance(range_distance(atom->atom.range, lanes[i], atom_mask(atom->atom)));
    }
}

/* Gives the variable the value that brings the atoms closest to holding. Returns the work done. */
static uint64_t sweep(struct query *query, uint32_t number) {
    struct query_variable *variable = &query->variables.items[number];
    uint64_t best = UINT64_MAX, work = query->tape.cost;
    struct byteset best_values = {0};
    tape_spread(&query->tape, &number, 1);
    for (unsigned from = 0; run_members(query, number, &variable->set, &from);
         work += query->tape.moving_cost) {
        uint64_t costs[TAPE_LANES] = {0};
        add_lane_costs(query, costs);
        for (unsigned i = 0; i < TAPE_LANES; i++) {
            if (costs[i] < best) best_values = (struct byteset){0};
            best = MIN(best, costs[i]);
            if (costs[i] == best) byteset_add(&best_values, (uint8_t)tape_lanes(&query->tape, number)[i]);
        }
    }
    variable->value = byteset_choose(&best_values);
    return work;
}

enum solver_answer guess_decide(struct solver *solver, struct query *query, G_GNUC_UNUSED unsigned effort) {
    for (unsigned i = 0; i < GUESS_INVERSIONS; i++) {
        if (query_holds(query)) return SOLVER_SAT;
        invert_broken_atom(solver, query, i >= GUESS_INVERSIONS / 2, i >= GUESS_INVERSIONS / 3);
    }
    if (query_holds(query)) return SOLVER_SAT;
    if (query->tape.cost > GUESS_MAX_SWEPT_COST) return SOLVER_UNKNOWN;
    query_restore(query);
    for (unsigned i = 0; i < GUESS_SWEEPS; i++) {
        if (query_holds(query)) return SOLVER_SAT;
        sweep(query, blamed_variable(query));
    }
    return query_holds(query) ? SOLVER_SAT : SOLVER_UNKNOWN;
}

static void shake(struct query *query) {
    struct query_variable *variable = &query->variables.items[blamed_variable(query)];
    struct byteset choices = byteset_and(variable->set, BYTESET_PRINTABLE);
    if (byteset_is_empty(choices) || query_random(query, 2)) choices = variable->set;
    unsigned value = byteset_next(&choices, 0);
    for (unsigned skipped = query_random(query, byteset_count(&choices)); skipped; skipped--)
        value = byteset_next(&choices, value + 1);
    variable->value = (uint8_t)value;
}

static enum solver_answer wander(struct solver *solver, struct query *query, uint64_t work) {
    struct meter meter = meter_of(solver, work);
    while (meter_spend(&meter, query->tape.cost + 16)) {
        if (query_holds(query)) return SOLVER_SAT;
        unsigned move = query_random(query, 8);
        if (move < 2)
            invert_broken_atom(solver, query, !move, true);
        else if (move == 2)
            shake(query);
        else
            meter_spend(&meter, sweep(query, blamed_variable(query)));
    }
    return SOLVER_UNKNOWN;
}

enum solver_answer sample_decide(struct solver *solver, struct query *query, G_GNUC_UNUSED unsigned effort) {
    uint64_t gates = 0;
    VECTOR_EACH (node, query->tape.nodes) {
        enum operation operation = node->term->operation;
        unsigned width = node->term->width;
        if (operation >= OP_MUL && operation <= OP_SREM)
            gates += (uint64_t)width * width;
        else if (operation >= OP_ADD)
            gates += node->term->operands[0]->width;
    }
    return wander(solver, query, MIN(gates * SAMPLE_WORK_PER_GATE, SEARCH_WORK));
}

enum solver_answer search_decide(struct solver *solver, struct query *query, unsigned effort) {
    query->random += effort; /* away from the moves that have been tried */
    return wander(solver, query, solver_budget(effort, SEARCH_WORK));
}

void search_tidy(struct query *query) {
    uint64_t work = 0;
    for (uint32_t number = 0; number < query->variables.count && work < TIDY_WORK; number++) {
        struct query_variable *variable = &query->variables.items[number];
        struct byteset printable = byteset_and(variable->set, BYTESET_PRINTABLE), fitting = {0};
        if (byteset_has(&printable, variable->value) || byteset_is_empty(printable)) continue;
        /* What an earlier model left unprintable most likely has to be. */
        if (variable->value == variable->first_value) continue;
        tape_spread(&query->tape, &number, 1);
        work += query->tape.cost;
        for (unsigned from = 0; run_members(query, number, &printable, &from);
             work += query->tape.moving_cost)
            for (unsigned holding = query_lanes_hold(query, NULL); holding; holding &= holding - 1)
                byteset_add(&fitting, (uint8_t)tape_lanes(&query->tape, number)[__builtin_ctz(holding)]);
        if (byteset_is_empty(fitting)) continue;
        variable->value = byteset_choose(&fitting);
        bool holds = query_holds(query);
        g_assert(holds);
    }
}
