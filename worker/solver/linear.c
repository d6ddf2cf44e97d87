/* The link for equations between weighted sums.
 *
 * Each equation is unfolded, from its subject down, into a factor for each unknown: a variable, or a term
 * that is not linear in its operands. The lattice solves the system, and the rest of the query picks a
 * solution. */
#include "worker/solver/chain.h"
#include "worker/solver/intervals.h"
#include "worker/solver/invert.h"
#include "worker/solver/lattice.h"

#include <math.h>

enum { MAX_UNKNOWNS = 160, MAX_EQUATIONS = 256, WORK = 30000000, STEPS = 16000, CHECKED_NODES = 40000 };

#define SLACK UINT32_MAX

struct equation {
    uint64_t factors[MAX_UNKNOWNS], total;
    unsigned bits;
};

/* Unknown i is the value of nodes[i] less starts[i]; or the SLACK in an atom's range. */
struct system {
    struct solver *solver;
    struct query *query;
    const struct range *ranges;
    uint64_t *factors;         /* by node, while an equation is unfolded */
    uint32_t *unknown_of_node; /* position plus one */
    uint32_t nodes[MAX_UNKNOWNS];
    uint64_t starts[MAX_UNKNOWNS], spans[MAX_UNKNOWNS];
    unsigned count, equation_count, widest;
    struct equation *equations[MAX_EQUATIONS];
    int64_t checks_left;
};

/* A node's value as constant + factors[0] * nodes[0] + factors[1] * nodes[1], modulo its width. */
struct form {
    uint64_t constant, factors[2];
    uint32_t nodes[2];
};

/* The node as a base, or as none if it is constant, plus a constant. */
static struct form offset_form(const struct tape *tape, uint32_t number) {
    const struct tape_node *node = &tape->nodes.items[number];
    const struct expr *term = node->term;
    if (expr_is_constant(term)) return (struct form){.constant = term->parameter};
    if (term->operation != OP_ADD || !expr_is_constant(term->operands[1]))
        return (struct form){0, {1}, {number}};
    return (struct form){term->operands[1]->parameter, {1}, {node->operands[0]}};
}

/* False if the node is not linear in its operands. */
static bool form_of(struct form *form, const struct tape *tape, const struct tape_node *node) {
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
    case OP_ITE: {
        struct form then = offset_form(tape, node->operands[1]);
        *form = offset_form(tape, node->operands[2]);
        form->factors[1] = (uint64_t)bits_signed(then.constant - form->constant, term->width);
        form->nodes[1] = node->operands[0];
        return then.factors[0] == form->factors[0] && then.nodes[0] == form->nodes[0];
    }
    default: return false;
    }
}

static uint64_t mask_of(const struct system *system, uint32_t node) {
    return bits_mask(system->query->tape.nodes.items[node].term->width);
}

/* Makes the form hold without a modulus, if the sum always wraps the same number of times. */
static bool make_exact(const struct system *system, struct form *form, unsigned width) {
    __int128 low = form->constant, high = low;
    for (unsigned i = 0; i < 2; i++) {
        if (!form->factors[i]) continue;
        uint64_t mask = mask_of(system, form->nodes[i]);
        __int128 factor = (int64_t)form->factors[i];
        __int128 first = factor * range_low(system->ranges[form->nodes[i]], mask),
                 last = factor * range_high(system->ranges[form->nodes[i]], mask);
        if (__builtin_add_overflow(low, MIN(first, last), &low) ||
            __builtin_add_overflow(high, MAX(first, last), &high))
            return false;
    }
    form->constant -= (uint64_t)low & ~bits_mask(width);
    return low >> width == high >> width;
}

/* False if there are too many unknowns. */
static bool add_unknown(struct system *system, struct equation *equation, uint32_t node, struct range range,
                        uint64_t factor) {
    unsigned position = node == SLACK ? 0 : system->unknown_of_node[node];
    if (!position) {
        if (system->count == MAX_UNKNOWNS) return false;
        system->nodes[system->count] = node;
        system->starts[system->count] = range.start;
        system->spans[system->count] = range.span;
        position = ++system->count;
        if (node != SLACK) system->unknown_of_node[node] = position;
    }
    equation->factors[position - 1] = factor;
    equation->total -= factor * range.start;
    return true;
}

static bool unfold_node(struct system *system, struct equation *equation, uint32_t number, uint64_t factor) {
    const struct tape *tape = &system->query->tape;
    unsigned width = tape->nodes.items[number].term->width;
    struct range range = system->ranges[number];
    struct form form;
    if (!range.span) {
        equation->total -= factor * range.start;
        return true;
    }
    bool may_wrap = width + (unsigned)__builtin_ctzll(factor) >= equation->bits;
    if (form_of(&form, tape, &tape->nodes.items[number]) && (may_wrap || make_exact(system, &form, width))) {
        equation->total -= factor * form.constant;
        for (unsigned i = 0; i < 2; i++) system->factors[form.nodes[i]] += factor * form.factors[i];
        return true;
    }
    /* A range that wraps serves only where every equation may ignore that. */
    if (width < system->widest && range_wraps(range, bits_mask(width)))
        range = (struct range){0, bits_mask(width)};
    return add_unknown(system, equation, number, range, factor);
}

static unsigned equation_width(const struct query_atom *atom) {
    if (query_atom_equates(atom)) return atom->atom.subject->operands[0]->width;
    return atom->atom.subject->width > 1 && atom->atom.range.span <= atom_mask(atom->atom) / 32
               ? atom->atom.subject->width
               : 0;
}

static bool add_equation(struct system *system, const struct query_atom *atom) {
    const struct tape_node *subject = &system->query->tape.nodes.items[atom->node];
    struct equation *equation = ARENA_NEW(&system->query->scratch, struct equation, 1);
    system->equations[system->equation_count++] = equation;
    equation->bits = equation_width(atom);
    if (query_atom_equates(atom)) {
        system->factors[subject->operands[0]]++;
        system->factors[subject->operands[1]]--;
    } else {
        system->factors[atom->node] = 1;
        if (!atom->atom.range.span)
            equation->total = atom->atom.range.start;
        else if (!add_unknown(system, equation, SLACK, atom->atom.range, UINT64_MAX))
            return false;
    }
    for (uint32_t node = atom->node + 1; node--;) {
        uint64_t factor = system->factors[node] & bits_mask(equation->bits);
        system->factors[node] = 0;
        if (factor && !unfold_node(system, equation, node, factor)) return false;
    }
    return true;
}

/* Where the sum and its total are small, a smaller modulus says as much about the box and costs less. */
static unsigned useful_bits(const struct system *system, const struct equation *equation) {
    double reach = fabs((double)bits_signed(equation->total, equation->bits)) + 1;
    for (unsigned i = 0; i < system->count; i++)
        reach += fabs((double)bits_signed(equation->factors[i], equation->bits)) * (double)system->spans[i];
    return MIN((unsigned)ilogb(reach) + 1, equation->bits);
}

static void assign(struct system *system, uint32_t node, uint64_t value) {
    struct query *query = system->query;
    const struct expr *term = query->tape.nodes.items[node].term;
    if (!expr_has_one_variable(term) || node < query->variables.count) {
        invert_toward(query, node, value);
        return;
    }
    struct query_variable *variable =
        query_find(query, expr_variable(system->solver->pool, term->first_variable));
    struct byteset fitting =
        byteset_and(variable->set, truth_table(&system->solver->truth, atom_equal(term, value)));
    if (!byteset_is_empty(fitting) && !byteset_has(&fitting, variable->value))
        variable->value = byteset_choose(&fitting);
}

/* Returns whether the search is over. */
static bool accept_solution(void *context, const uint64_t *solution) {
    struct system *system = context;

    system->checks_left -= (int64_t)system->query->tape.nodes.count + 16;
    for (unsigned i = 0; i < system->count; i++)
        if (system->nodes[i] != SLACK)
            assign(system, system->nodes[i],
                   (solution[i] + system->starts[i]) & mask_of(system, system->nodes[i]));
    return query_holds(system->query) || system->checks_left <= 0;
}

/* Decides the query if the equations leave some unknown no value, or every variable just one. */
static enum solver_answer decide_fixed(struct system *system, const struct lattice *lattice) {
    struct query *query = system->query;
    size_t open_count = 0;
    VECTOR_EACH (variable, query->variables) open_count += !byteset_is_single(&variable->set);
    for (unsigned i = 0; i < system->count; i++) {
        uint64_t value;
        if (!lattice_fixes(lattice, i, &value)) continue;
        if (value > system->spans[i]) return SOLVER_UNSAT;
        if (system->nodes[i] >= query->variables.count) continue;
        query->variables.items[system->nodes[i]].value = (uint8_t)(value + system->starts[i]);
        open_count--;
    }
    if (query_holds(query)) return SOLVER_SAT;
    return open_count ? SOLVER_UNKNOWN : SOLVER_UNSAT;
}

static bool search_box(struct system *system, struct lattice *lattice, unsigned effort, bool printable) {
    uint64_t low[MAX_UNKNOWNS] = {0}, high[MAX_UNKNOWNS];
    bool is_narrower = false;
    for (unsigned i = 0; i < system->count; i++) {
        high[i] = system->spans[i];
        if (!printable || system->nodes[i] == SLACK) continue;
        const struct expr *term = system->query->tape.nodes.items[system->nodes[i]].term;
        if (term->operation == OP_SEXT) term = term->operands[0];
        struct range box = {0, high[i]};
        uint64_t mask = mask_of(system, system->nodes[i]);
        if (term->operation != OP_VARIABLE ||
            range_intersect(&box, range_shifted(range_between(' ', '~'), -system->starts[i], mask), mask) !=
                RANGE_EXACT ||
            range_wraps(box, mask))
            continue;
        is_narrower |= box.span < high[i];
        low[i] = box.start;
        high[i] = box.start + box.span;
    }
    if (printable && !is_narrower) return false;
    system->checks_left = (int64_t)solver_budget(effort, CHECKED_NODES);
    return lattice_search(lattice, &(struct lattice_search){low, high, solver_budget(effort, STEPS),
                                                            accept_solution, system}) &&
           query_holds(system->query);
}

enum solver_answer linear_decide(struct solver *solver, struct query *query, unsigned effort) {
    struct system system = {.solver = solver, .query = query};
    VECTOR_EACH (atom, query->atoms) system.widest = MAX(system.widest, equation_width(atom));
    if (!system.widest) return SOLVER_UNKNOWN;
    system.ranges = intervals_of_query(query, false);
    system.factors = ARENA_NEW(&query->scratch, uint64_t, query->tape.nodes.count);
    system.unknown_of_node = ARENA_NEW(&query->scratch, uint32_t, query->tape.nodes.count);
    VECTOR_EACH (atom, query->atoms)
        if (equation_width(atom) && system.equation_count < MAX_EQUATIONS && !add_equation(&system, atom))
            return SOLVER_UNKNOWN;
    if (system.count < 2) return SOLVER_UNKNOWN;

    struct lattice *lattice =
        lattice_new(&query->scratch, system.count, system.spans, solver_budget(effort, WORK), solver);
    for (unsigned i = system.equation_count; i--;) {
        const struct equation *equation = system.equations[i];
        if (!lattice_restrict(lattice, equation->factors, equation->total, useful_bits(&system, equation)))
            return SOLVER_UNSAT;
    }
    enum solver_answer answer = decide_fixed(&system, lattice);
    if (answer != SOLVER_UNKNOWN) return answer;
    return search_box(&system, lattice, effort, true) || search_box(&system, lattice, effort, false)
               ? SOLVER_SAT
               : SOLVER_UNKNOWN;
}
