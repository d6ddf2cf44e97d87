/* The link for comparisons of weighted sums. Those that do not wrap around, or do so in a known way, are
 * statements about integers, and go to the simplex method. */
#include "worker/solver/simplex.h"
#include "worker/solver/sums.h"

enum { MAX_ROWS = 192, MAX_UNFOLDED_NODES = 4000000, WORK = 2000000 };

struct system {
    struct sums sums;
    struct simplex_row rows[MAX_ROWS];
    unsigned count;
    bool is_refuted;
};

/* A sum without its constant, over the integers. */
struct integer_sum {
    int64_t *factors;
    struct simplex_bounds reach;
};

static bool to_integers(struct integer_sum *out, const struct sums *sums, const struct sum *sum) {
    if (!sum) return false;
    *out = (struct integer_sum){ARENA_NEW(&sums->query->scratch, int64_t, SUMS_MAX_UNKNOWNS), {0, 0}};
    for (unsigned i = 0; i < sums->count; i++) {
        out->factors[i] = bits_signed(sum->factors[i], sum->bits);
        __int128 most = (__int128)out->factors[i] * sums->spans[i];
        int64_t room = SIMPLEX_REACH / 2 - (out->reach.high - out->reach.low);
        if (most > room || most < -room) return false;
        *(most < 0 ? &out->reach.low : &out->reach.high) += (int64_t)most;
    }
    return true;
}

static void add_row(struct system *system, struct simplex_row row) {
    system->is_refuted |= row.bounds.low > row.bounds.high;
    system->rows[system->count++] = row;
}

/* Within the sum's reach, the range shows as one stretch or two, or else as too many to be of use. */
static void add_range(struct system *system, const struct sum *sum, struct range range) {
    struct integer_sum whole;
    if (!to_integers(&whole, &system->sums, sum)) return;
    uint64_t mask = bits_mask(sum->bits);
    __int128 period = (__int128)mask + 1, low = whole.reach.low, high = whole.reach.high;
    __int128 first = low - (((uint64_t)whole.reach.low + sum->constant - range.start) & mask);
    if (first + range.span < low) first += period;
    if (first + 2 * period <= high) return;
    struct simplex_row row = {whole.factors, {1, 0}, {0, 0}};
    bool has_second = first + period <= high;
    if (first <= high)
        row.bounds = (struct simplex_bounds){(int64_t)MAX(first, low),
                                             (int64_t)MIN(first + has_second * period + range.span, high)};
    if (has_second)
        row.gap = (struct simplex_bounds){(int64_t)(first + range.span), (int64_t)(first + period)};
    add_row(system, row);
}

/* False unless the node's key, its value with `flip` toggled, is always the sum plus `*offset`. */
static bool key_of(struct integer_sum *out, __int128 *offset, struct sums *sums, uint32_t node,
                   uint64_t flip) {
    const struct sum *sum = sums_of_node(sums, node);
    if (!to_integers(out, sums, sum)) return false;
    uint64_t mask = bits_mask(sum->bits), least = ((uint64_t)out->reach.low + sum->constant + flip) & mask;
    *offset = (__int128)least - out->reach.low;
    return *offset + out->reach.high <= mask;
}

static void add_comparison(struct system *system, const struct tape_node *node, bool holds) {
    uint64_t flip = node->term->operation == OP_SLT ? bits_mask(node->term->operands[0]->width) / 2 + 1 : 0;
    struct integer_sum a, b;
    __int128 a_offset, b_offset;
    if (!key_of(&a, &a_offset, &system->sums, node->operands[0], flip) ||
        !key_of(&b, &b_offset, &system->sums, node->operands[1], flip))
        return;
    for (unsigned i = 0; i < system->sums.count; i++) a.factors[i] -= b.factors[i];
    struct simplex_bounds bounds = {a.reach.low - b.reach.high, a.reach.high - b.reach.low};
    int64_t tie = (int64_t)CLAMP(b_offset - a_offset, bounds.low, bounds.high + 1);
    if (holds)
        bounds.high = tie - 1;
    else
        bounds.low = tie;
    add_row(system, (struct simplex_row){a.factors, bounds, {0, 0}});
}

/* The width of the sums that the atom speaks of, or 0. */
static unsigned sum_width(const struct query_atom *atom) {
    const struct expr *subject = atom->atom.subject;
    if (subject->width > 1) return subject->width;
    return operation_compares(subject->operation) && !expr_is_wide(subject) ? subject->operands[0]->width : 0;
}

static void add_atom(struct system *system, const struct query_atom *atom) {
    const struct tape_node *node = &system->sums.query->tape.nodes.items[atom->node];
    bool holds = atom->atom.range.start;
    if (node->term->width > 1) {
        add_range(system, sums_of_node(&system->sums, atom->node), atom->atom.range);
    } else if (node->term->operation == OP_EQ) {
        struct range zero = {0, 0};
        add_range(system, sums_of_difference(&system->sums, atom->node),
                  holds ? zero : range_complement(zero, bits_mask(sum_width(atom))));
    } else {
        add_comparison(system, node, holds);
    }
}

enum solver_answer inequalities_decide(struct solver *solver, struct query *query, unsigned effort) {
    unsigned widest = 0;
    VECTOR_EACH (atom, query->atoms) widest = MAX(widest, sum_width(atom));
    if (!widest) return SOLVER_UNKNOWN;
    struct system system;
    struct sums *sums = &system.sums;
    system.count = system.is_refuted = 0;
    if (!sums_start(sums, solver, query, widest, true)) return SOLVER_UNSAT;
    size_t limit = MIN(query->atoms.count,
                       MIN(MAX_ROWS, solver_budget(effort, MAX_UNFOLDED_NODES) / query->tape.nodes.count));
    for (size_t i = 0; i < limit; i++)
        if (sum_width(&query->atoms.items[i])) add_atom(&system, &query->atoms.items[i]);
    if (system.is_refuted) return SOLVER_UNSAT;
    if (!system.count || !sums->count) return SOLVER_UNKNOWN;

    if (query_holds(query)) return SOLVER_SAT;
    uint64_t point[SUMS_MAX_UNKNOWNS], spans[SUMS_MAX_UNKNOWNS];
    for (unsigned i = 0; i < sums->count; i++) {
        /* An unknown with a longer span is in no row. */
        spans[i] = MIN(sums->spans[i], (uint64_t)SIMPLEX_REACH);
        uint64_t mask = bits_mask(query->tape.nodes.items[sums->nodes[i]].term->width);
        point[i] = MIN((*tape_value(&query->tape, sums->nodes[i]) - sums->starts[i]) & mask, spans[i]);
    }
    struct simplex_problem problem = {sums->count, system.count, spans, system.rows};
    enum solver_answer answer = simplex_solve(solver, &problem, point, solver_budget(effort, WORK));
    return answer != SOLVER_SAT || sums_adopt(sums, point) ? answer : SOLVER_UNKNOWN;
}
