/* The link for a hash that takes in a byte in each of its reversible rounds. It runs the first rounds
 * forwards into a table, and the last ones backwards from the wanted value until it meets an entry. That
 * takes about the square root of the trials that guessing would. It never refutes. */
#include "worker/expr/rewrite.h"
#include "worker/solver/chain.h"
#include "worker/solver/odometer.h"

#include <math.h>

enum {
    TABLE_ENTRIES = 1 << 16,
    MAX_TABLE_ENTRIES = 1 << 22,
    TRIALS = 1 << 19,
    MAX_STEPS = 64,
    ENOUGH_BITS = 24
};

/* One operation on the way from the hash down to the meeting point. */
struct step {
    const struct expr *term;
    unsigned side;         /* of the operand that leads on */
    uint32_t variable;     /* what the other operand depends on, */
    const uint64_t *other; /* and its values; NULL if it is constant, or there is none */
};

struct meeting {
    struct solver *solver;
    struct query *query;
    struct step steps[MAX_STEPS];
    unsigned step_count, first_steps[ODOMETER_MAX_WHEELS]; /* the first that depends on each late wheel */
    uint32_t point;
    bool is_printable;
    struct odometer early, late;
    /* Open addressing, with at most one entry for a value. */
    struct entry {
        uint32_t check, turns; /* of the early wheels, plus one */
    } * table;
    unsigned table_bits;
};

static struct byteset set_of(const struct meeting *meeting, uint32_t variable) {
    struct byteset set = meeting->query->variables.items[variable].set,
                   printable = byteset_and(set, BYTESET_PRINTABLE);
    return meeting->is_printable && !byteset_is_empty(printable) ? printable : set;
}

static double bits_of(const struct meeting *meeting, uint32_t variable) {
    struct byteset set = set_of(meeting, variable);
    return log2(byteset_count(&set));
}

static uint32_t node_of(const struct query *query, const struct expr *term) {
    return (uint32_t)expr_memo_get(&query->tape.numbers, term).number;
}

/* Adds the step for the term, and returns the operand that it leads to. NULL if it cannot be undone. */
static const struct expr *add_step(struct meeting *meeting, const struct expr *term) {
    struct solver *solver = meeting->solver;
    struct step step = {.term = term};
    const struct expr *next = term;
    if (is(term, OP_ADD) || is(term, OP_SUB) || is(term, OP_XOR)) {
        step.side = term->operands[1]->depth > term->operands[0]->depth;
        const struct expr *other = term->operands[!step.side];
        if (expr_has_one_variable(other)) {
            step.variable = node_of(meeting->query, expr_variable(solver->pool, other->first_variable));
            step.other = arena_copy(&meeting->query->scratch, truth_values(&solver->truth, other),
                                    BYTESET_END * sizeof *step.other);
        }
        if (step.other || expr_is_constant(other)) next = term->operands[step.side];
    }
    uint64_t value = 0;
    if (next == term && (is(term, OP_EXTRACT) || !equation_invert(solver->pool, &next, &value))) return NULL;
    if (next->width != term->width || expr_is_constant(next) ||
        !expr_memo_find(&meeting->query->tape.numbers, next))
        return NULL;
    meeting->steps[meeting->step_count++] = step;
    return next;
}

static uint64_t undo(const struct meeting *meeting, const struct step *step, uint64_t value) {
    const struct expr *term = step->term;
    if (!step->other && !is(term, OP_ADD) && !is(term, OP_SUB)) {
        equation_invert(meeting->solver->pool, &term, &value);
        return value;
    }
    uint64_t other = step->other ? step->other[meeting->query->variables.items[step->variable].value]
                                 : term->operands[!step->side]->parameter;
    if (is(term, OP_XOR)) return value ^ other;
    return (is(term, OP_ADD) ? value - other
            : step->side     ? other - value
                             : value + other) &
           bits_mask(term->width);
}

/* Goes down from the hash until about half of the choices lie above. False if that gains nothing. */
static bool find_point(struct meeting *meeting, const struct query_atom *atom) {
    struct query *query = meeting->query;
    const struct expr *term = atom->atom.subject;
    const bool *is_used = tape_below(&query->tape, atom->node, &query->scratch);
    double early_bits = 0, late_bits = 0;
    for (uint32_t i = 0; i < query->variables.count; i++) early_bits += is_used[i] ? bits_of(meeting, i) : 0;
    if (meeting->is_printable && early_bits < term->width + 3) return false;
    uint32_t late[ODOMETER_MAX_WHEELS], firsts[ODOMETER_MAX_WHEELS], count = 0;
    bool *is_late = ARENA_NEW(&query->scratch, bool, query->variables.count);
    meeting->step_count = 0;
    for (const struct expr *next;
         late_bits < MIN(early_bits - 1, ENOUGH_BITS) && meeting->step_count < MAX_STEPS &&
         count < ODOMETER_MAX_WHEELS && (next = add_step(meeting, term));
         term = next) {
        const struct step *step = &meeting->steps[meeting->step_count - 1];
        if (!step->other || is_late[step->variable]) continue;
        is_late[step->variable] = true;
        firsts[count] = meeting->step_count - 1;
        late[count++] = step->variable;
        late_bits += bits_of(meeting, step->variable);
        early_bits -= bits_of(meeting, step->variable);
    }
    meeting->point = node_of(query, term);
    meeting->early.count = meeting->late.count = 0;
    is_used = tape_below(&query->tape, meeting->point, &query->scratch);
    for (uint32_t i = query->variables.count; i--;) {
        if (is_used[i] && is_late[i]) return false;
        if (is_used[i] && meeting->early.count < ODOMETER_MAX_WHEELS)
            odometer_add(&meeting->early, query, i, set_of(meeting, i));
    }
    while (count--) {
        meeting->first_steps[meeting->late.count] = firsts[count];
        odometer_add(&meeting->late, query, late[count], set_of(meeting, late[count]));
    }
    return meeting->early.count && meeting->late.count > 1;
}

static uint64_t assignments(const struct odometer *odometer, uint64_t limit) {
    uint64_t total = 1;
    for (unsigned wheel = 0; wheel < odometer->count; wheel++)
        total = MIN(total * odometer->sizes[wheel], limit);
    return total;
}

/* The entry for a value, or the empty one where it belongs. Now and then it is that of another value. */
static struct entry *entry_of(const struct meeting *meeting, uint64_t value) {
    uint32_t check = (uint32_t)(value ^ value >> 32);
    for (uint64_t at = value * UINT64_C(0x9e3779b97f4a7c15) >> (64 - meeting->table_bits);; at++) {
        struct entry *entry = &meeting->table[at & bits_mask(meeting->table_bits)];
        if (!entry->turns) entry->check = check;
        if (entry->check == check) return entry;
    }
}

static bool fill_table(struct meeting *meeting, uint64_t count) {
    struct tape *tape = &meeting->query->tape;
    struct odometer odometer = meeting->early;
    struct meter meter = meter_of(meeting->solver, UINT64_MAX);
    tape_spread(tape, odometer.nodes, odometer.count);
    while (tape->moving.count && tape->moving.items[tape->moving.count - 1] > meeting->point)
        tape->moving.count--;
    for (uint32_t turns = 0; turns < count && meter_spend(&meter, tape->moving.count);) {
        odometer_fill(&odometer, tape);
        tape_run_lanes(tape);
        for (unsigned lane = 0; lane < TAPE_LANES; lane++)
            entry_of(meeting, tape_lanes(tape, meeting->point)[lane])->turns = ++turns;
    }
    return meter.left;
}

static bool holds_with(const struct meeting *meeting, uint32_t turns) {
    const struct odometer *early = &meeting->early;
    for (unsigned wheel = 0; wheel < early->count; turns /= early->sizes[wheel++]) {
        turns += early->positions[wheel];
        meeting->query->variables.items[early->nodes[wheel]].value =
            early->members[wheel][turns % early->sizes[wheel]];
    }
    return query_holds(meeting->query);
}

static bool run_backwards(struct meeting *meeting, uint64_t hash, uint64_t trials) {
    struct odometer *late = &meeting->late;
    uint64_t values[MAX_STEPS + 1] = {hash};
    struct meter meter = meter_of(meeting->solver, trials + 1);
    for (unsigned moved = late->count - 1, first = 0; meter_spend(&meter, 1);) {
        for (unsigned wheel = 0; wheel <= moved; wheel++)
            meeting->query->variables.items[late->nodes[wheel]].value = odometer_value(late, wheel);
        for (unsigned i = first; i < meeting->step_count; i++)
            values[i + 1] = undo(meeting, &meeting->steps[i], values[i]);
        uint32_t turns = entry_of(meeting, values[meeting->step_count])->turns;
        if (turns && holds_with(meeting, turns - 1)) return true;
        if (turns) meter_spend(&meter, meeting->query->tape.cost / 4);
        moved = odometer_turn(late);
        first = meeting->first_steps[moved];
    }
    return false;
}

enum solver_answer meet_decide(struct solver *solver, struct query *query, unsigned effort) {
    const struct query_atom *atom = query->atoms.items;
    while (atom->atom.range.span || atom->atom.subject->width <= 8)
        if (++atom == query->atoms.items + query->atoms.count) return SOLVER_UNKNOWN;
    struct meeting *meeting = ARENA_NEW(&query->scratch, struct meeting, 1);
    meeting->solver = solver;
    meeting->query = query;
    meeting->is_printable = effort == SOLVER_EFFORT_FIRST;
    if (!find_point(meeting, atom)) {
        meeting->is_printable = false;
        if (!find_point(meeting, atom)) return SOLVER_UNKNOWN;
    }
    unsigned width = atom->atom.subject->width;
    uint64_t trials = assignments(&meeting->late, solver_budget(effort, TRIALS));
    uint64_t wanted = effort > SOLVER_EFFORT_FIRST ? MAX_TABLE_ENTRIES : UINT64_C(1) << width / 2;
    uint64_t entries = assignments(&meeting->early, MIN(wanted, solver_budget(effort, TABLE_ENTRIES)));
    /* With less than one chance in sixteen, the time is better spent further down the chain. */
    if (log2((double)entries * (double)trials) + 4 < width) return SOLVER_UNKNOWN;
    if (query_holds(query)) return SOLVER_SAT;
    meeting->table_bits = bits_length(entries + entries / 2 + TAPE_LANES);
    meeting->table = g_new0(struct entry, (size_t)1 << meeting->table_bits);
    bool has_met = fill_table(meeting, entries) && run_backwards(meeting, atom->atom.range.start, trials);
    g_free(meeting->table);
    return has_met ? SOLVER_SAT : SOLVER_UNKNOWN;
}
