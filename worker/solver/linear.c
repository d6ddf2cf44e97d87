/* The link for equations between weighted sums. The lattice solves them, and the rest of the query picks
 * among the solutions. */
#include "worker/solver/lattice.h"
#include "worker/solver/sums.h"

#include <math.h>

enum { MAX_EQUATIONS = 256, WORK = 30000000, STEPS = 16000, CHECKED_NODES = 40000 };

struct system {
    struct sums sums;
    struct lattice *lattice;
    int64_t checks_left;
    bool is_entangled;
};

/* 0 if the atom is no equation. */
static unsigned equation_width(const struct query_atom *atom) {
    if (query_atom_equates(atom)) return atom->atom.subject->operands[0]->width;
    return atom->atom.subject->width > 1 && !atom->atom.range.span ? atom->atom.subject->width : 0;
}

/* The sum that is 0 where the atom holds, or NULL. */
static const struct sum *equation_of(struct sums *sums, const struct query_atom *atom) {
    if (query_atom_equates(atom)) return sums_of_difference(sums, atom->node);
    struct sum *sum = sums_of_node(sums, atom->node);
    if (sum) sum->constant -= atom->atom.range.start;
    return sum;
}

/* Where a sum stays small, a smaller modulus says as much about the box and costs less. */
static unsigned useful_bits(const struct sums *sums, const struct sum *sum) {
    double reach = fabs((double)bits_signed(sum->constant, sum->bits)) + 1;
    for (unsigned i = 0; i < sums->count; i++)
        reach += fabs((double)bits_signed(sum->factors[i], sum->bits)) * (double)sums->spans[i];
    return MIN((unsigned)ilogb(reach) + 1, sum->bits);
}

/* Decides the query if the equations leave some unknown no value, or every variable just one. */
static enum solver_answer decide_fixed(const struct system *system) {
    const struct sums *sums = &system->sums;
    struct query *query = sums->query;
    size_t open_count = 0;
    VECTOR_EACH (variable, query->variables) open_count += !byteset_is_single(&variable->set);
    for (unsigned i = 0; i < sums->count; i++) {
        uint64_t value;
        if (!lattice_fixes(system->lattice, i, &value)) continue;
        if (value > sums->spans[i]) return SOLVER_UNSAT;
        if (sums->nodes[i] >= query->variables.count ||
            byteset_is_single(&query->variables.items[sums->nodes[i]].set))
            continue;
        query->variables.items[sums->nodes[i]].value = (uint8_t)(value + sums->starts[i]);
        open_count--;
    }
    if (query_holds(query)) return SOLVER_SAT;
    return open_count ? SOLVER_UNKNOWN : SOLVER_UNSAT;
}

/* Returns whether the search is over. */
static bool accept_solution(void *context, const uint64_t *solution) {
    struct system *system = context;
    size_t passes = system->is_entangled ? system->sums.count : 1;
    system->checks_left -= (int64_t)(passes * system->sums.query->tape.nodes.count) + 16;
    return sums_adopt(&system->sums, solution) || system->checks_left <= 0;
}

/* The part of an unknown's span in which it is a printable byte, if it is a byte and has one. */
static struct range printable_part(const struct sums *sums, unsigned unknown) {
    const struct expr *term = sums->query->tape.nodes.items[sums->nodes[unknown]].term;
    uint64_t mask = bits_mask(term->width);
    struct range whole = {0, sums->spans[unknown]}, part = whole;
    if (term->operation == OP_SEXT) term = term->operands[0];
    if (term->operation != OP_VARIABLE) return whole;
    range_intersect(&part, range_shifted(range_between(' ', '~'), -sums->starts[unknown], mask), mask);
    return range_within(part, whole, mask) && !range_wraps(part, mask) ? part : whole;
}

static bool search_box(struct system *system, unsigned effort, bool printable) {
    const struct sums *sums = &system->sums;
    uint64_t low[SUMS_MAX_UNKNOWNS], high[SUMS_MAX_UNKNOWNS];
    bool is_narrower = false;
    for (unsigned i = 0; i < sums->count; i++) {
        struct range side = printable ? printable_part(sums, i) : (struct range){0, sums->spans[i]};
        is_narrower |= side.span < sums->spans[i];
        low[i] = side.start;
        high[i] = side.start + side.span;
    }
    if (printable && !is_narrower) return false;
    system->checks_left = (int64_t)solver_budget(effort, CHECKED_NODES);
    struct lattice_search search = {low, high, solver_budget(effort, STEPS), accept_solution, system};
    return lattice_search(system->lattice, &search) && query_holds(sums->query);
}

enum solver_answer linear_decide(struct solver *solver, struct query *query, unsigned effort) {
    unsigned widest = 0, count = 0;
    VECTOR_EACH (atom, query->atoms) widest = MAX(widest, equation_width(atom));
    if (!widest) return SOLVER_UNKNOWN;
    struct system system;
    struct sums *sums = &system.sums;
    if (!sums_start(sums, solver, query, widest, false)) return SOLVER_UNSAT;
    const struct sum *equations[MAX_EQUATIONS];
    size_t limit = MIN(MAX_EQUATIONS, solver_budget(effort, WORK) / query->tape.nodes.count);
    VECTOR_EACH (atom, query->atoms) {
        if (!equation_width(atom) || count == limit) continue;
        equations[count] = equation_of(sums, atom);
        if (!equations[count++]) return SOLVER_UNKNOWN;
    }
    if (sums->count < 2) return SOLVER_UNKNOWN;
    system.is_entangled = sums_are_entangled(sums);
    if (system.is_entangled && effort == SOLVER_EFFORT_FIRST) return SOLVER_UNKNOWN;

    system.lattice =
        lattice_new(&query->scratch, sums->count, sums->spans, solver_budget(effort, WORK), solver);
    while (count) {
        const struct sum *sum = equations[--count];
        if (!lattice_restrict(system.lattice, sum->factors, -sum->constant, useful_bits(sums, sum)))
            return SOLVER_UNSAT;
    }
    enum solver_answer answer = decide_fixed(&system);
    if (answer != SOLVER_UNKNOWN) return answer;
    return search_box(&system, effort, true) || search_box(&system, effort, false) ? SOLVER_SAT
                                                                                   : SOLVER_UNKNOWN;
}
