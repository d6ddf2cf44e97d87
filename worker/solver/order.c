/* The link for comparisons between terms, as in sorting and searching.
 *
 * Each compared term is an opaque point with bounds, and each <, <= or == an edge. Raising points along the
 * edges until nothing moves gives the least solution, unless a point passes its bound or a cycle has a strict
 * edge. Those refute the query whatever else it holds. A solution counts only if the points can be given
 * their values, so the link is complete when they are made of distinct bytes. */
#include "worker/solver/chain.h"
#include "worker/solver/intervals.h"
#include "worker/solver/invert.h"

struct point {
    uint32_t node;
    uint32_t steps; /* the length of the chain of edges that last raised it */
    uint32_t first_edge;
    bool is_waiting;
    uint64_t mask, flip; /* a key is the value with `flip` toggled, so that keys compare unsigned */
    uint64_t low, high, key;
    const struct byteset *set; /* if it is a variable */
};

struct edge {
    uint32_t from, to, next; /* `next` and `first_edge` are positions plus one */
    bool is_strict;
};

struct ordering {
    struct query *query;
    bool is_signed;
    struct meter meter;      /* once it has run out, no result counts */
    uint32_t *point_of_node; /* position plus one */
    struct point *points;
    struct edge *edges, *differences;
    uint32_t *waiting;
    uint32_t point_count, edge_count, difference_count;
};

enum { WORK = 4000000 };

static void bound_point(struct point *point, struct range range) {
    range = range_shifted(range, point->flip, point->mask);
    if (range_wraps(range, point->mask)) {
        /* A gap narrows the bounds only if it covers one of them. */
        uint64_t end = range_end(range, point->mask);
        if (point->low > end) point->low = MAX(point->low, range.start);
        if (point->high < range.start) point->high = MIN(point->high, end);
        return;
    }
    point->low = MAX(point->low, range.start);
    point->high = MIN(point->high, range.start + range.span);
}

static uint32_t point_of(struct ordering *order, uint32_t node) {
    if (order->point_of_node[node]) return order->point_of_node[node] - 1;
    const struct expr *term = order->query->tape.nodes.items[node].term;
    uint64_t mask = bits_mask(term->width);
    struct point *point = &order->points[order->point_count];
    *point =
        (struct point){.node = node, .mask = mask, .flip = order->is_signed ? mask / 2 + 1 : 0, .high = mask};
    if (node < order->query->variables.count) point->set = &order->query->variables.items[node].set;
    bound_point(point, range_of_term(term));
    order->point_of_node[node] = ++order->point_count;
    return order->point_count - 1;
}

static void add_edge(struct ordering *order, uint32_t from, uint32_t to, bool is_strict) {
    order->edges[order->edge_count++] = (struct edge){from, to, order->points[from].first_edge, is_strict};
    order->points[from].first_edge = order->edge_count;
}

static void drop_last_edge(struct ordering *order) {
    const struct edge *edge = &order->edges[--order->edge_count];
    order->points[edge->from].first_edge = edge->next;
}

static bool is_comparison(const struct expr *term) {
    return operation_compares(term->operation) && !expr_is_wide(term);
}

static void add_comparison(struct ordering *order, const struct query_atom *atom) {
    const struct tape_node *node = &order->query->tape.nodes.items[atom->node];
    const struct expr *term = node->term;
    if (!is_comparison(term)) return;
    bool same_either_way =
        (term->operands[0]->high | term->operands[1]->high) <= bits_mask(term->operands[0]->width) / 2;
    if (term->operation != OP_EQ && (term->operation == OP_SLT) != order->is_signed && !same_either_way)
        return;
    uint32_t a = point_of(order, node->operands[0]), b = point_of(order, node->operands[1]);
    bool holds = atom->atom.range.start;
    if (term->operation != OP_EQ) {
        add_edge(order, holds ? a : b, holds ? b : a, holds);
    } else if (holds) {
        add_edge(order, a, b, false);
        add_edge(order, b, a, false);
    } else {
        order->differences[order->difference_count++] = (struct edge){.from = a, .to = b};
    }
}

/* Gives the point its least key from `key` up. False if there is none. */
static bool place(struct point *point, uint64_t key) {
    while (point->set && key <= point->high && !byteset_has(point->set, (uint8_t)(key ^ point->flip))) {
        key++;
        point->steps = 0;
    }
    point->key = key;
    return key <= point->high;
}

/* Raises points from their keys until every edge holds. A chain of raises with more edges than there are
 * points has gone round a cycle and gained by it, which only a strict edge can cause. */
static bool raise_points(struct ordering *order) {
    uint32_t count = order->point_count, first = 0, waiting_count = count;
    for (uint32_t i = 0; i < count; i++) {
        /* The newest comparisons came first, and the oldest points are the likeliest to be settled. */
        order->waiting[i] = count - 1 - i;
        order->points[i].is_waiting = true;
        order->points[i].steps = 0;
        if (!place(&order->points[i], order->points[i].key)) return false;
    }
    while (waiting_count) {
        struct point *from = &order->points[order->waiting[first]];
        first = first + 1 < count ? first + 1 : 0;
        waiting_count--;
        from->is_waiting = false;
        for (uint32_t next = from->first_edge; next; next = order->edges[next - 1].next) {
            if (!meter_spend(&order->meter, 1)) return false;
            const struct edge *edge = &order->edges[next - 1];
            struct point *to = &order->points[edge->to];
            if (to->key > from->key || (to->key == from->key && !edge->is_strict)) continue;
            to->steps = from->steps + 1;
            if (to->steps >= count || (edge->is_strict && from->key == from->mask)) return false;
            if (!place(to, from->key + edge->is_strict)) return false;
            if (!to->is_waiting) order->waiting[(first + waiting_count++) % count] = edge->to;
            to->is_waiting = true;
        }
    }
    return true;
}

/* Starting from the model keeps bytes printable and changes few; starting from the bottom is complete. */
static bool solve_edges(struct ordering *order) {
    for (uint32_t i = 0; i < order->point_count; i++) {
        struct point *point = &order->points[i];
        uint64_t key = *tape_value(&order->query->tape, point->node) ^ point->flip;
        point->key = key >= point->low && key <= point->high ? key : point->low;
    }
    if (raise_points(order)) return true;
    for (uint32_t i = 0; i < order->point_count; i++) order->points[i].key = order->points[i].low;
    return raise_points(order);
}

static const struct edge *broken_difference(const struct ordering *order) {
    for (const struct edge *next = order->differences; next < order->differences + order->difference_count;
         next++)
        if (order->points[next->from].key == order->points[next->to].key) return next;
    return NULL;
}

/* Whether the edges leave no room for a strict one. */
static bool rules_out(struct ordering *order, uint32_t from, uint32_t to) {
    add_edge(order, from, to, true);
    bool is_possible = solve_edges(order);
    drop_last_edge(order);
    return !is_possible;
}

/* Mends each broken != with a strict edge, one way or else the other. If neither will do, that is a proof
 * only when it is so without the earlier mends. */
static enum solver_answer solve_differences(struct ordering *order) {
    if (!solve_edges(order)) return SOLVER_UNSAT;
    uint32_t given_count = order->edge_count;
    for (const struct edge *broken; (broken = broken_difference(order));) {
        if (!meter_spend(&order->meter, order->difference_count)) return SOLVER_UNKNOWN;
        add_edge(order, broken->from, broken->to, true);
        if (solve_edges(order)) continue;
        drop_last_edge(order);
        add_edge(order, broken->to, broken->from, true);
        if (solve_edges(order)) continue;
        while (order->edge_count > given_count) drop_last_edge(order);
        bool is_refuted =
            rules_out(order, broken->from, broken->to) && rules_out(order, broken->to, broken->from);
        return is_refuted ? SOLVER_UNSAT : SOLVER_UNKNOWN;
    }
    return SOLVER_SAT;
}

static bool has_narrow_sets(const struct query *query) {
    VECTOR_EACH (variable, query->variables)
        if (!byteset_is_full(variable->set)) return true;
    return false;
}

static enum solver_answer decide_as(struct solver *solver, struct query *query, bool is_signed,
                                    struct meter meter) {
    struct arena *scratch = &query->scratch;
    size_t room = 2 * query->atoms.count;
    struct ordering order = {query,
                             is_signed,
                             meter,
                             ARENA_NEW(scratch, uint32_t, query->tape.nodes.count),
                             ARENA_NEW(scratch, struct point, MIN(room, query->tape.nodes.count)),
                             ARENA_NEW(scratch, struct edge, room),
                             ARENA_NEW(scratch, struct edge, query->atoms.count),
                             .waiting = ARENA_NEW(scratch, uint32_t, room)};
    VECTOR_EACH (atom, query->atoms) add_comparison(&order, atom);
    VECTOR_EACH (atom, query->atoms)
        if (order.point_of_node[atom->node])
            bound_point(&order.points[point_of(&order, atom->node)], atom->atom.range);

    const struct range *ranges = has_narrow_sets(query) ? intervals_of_query(query, false) : NULL;
    for (uint32_t i = 0; ranges && i < order.point_count; i++)
        bound_point(&order.points[i], ranges[order.points[i].node]);

    query_restore(query);
    query_holds(query);
    enum solver_answer answer = solve_differences(&order);
    if (!order.meter.left) return SOLVER_UNKNOWN;
    if (answer != SOLVER_SAT) return answer;
    for (const struct point *point = order.points; point < order.points + order.point_count; point++)
        invert_toward(solver, point->node, point->key ^ point->flip, false);
    return query_holds(query) ? SOLVER_SAT : SOLVER_UNKNOWN;
}

enum solver_answer order_decide(struct solver *solver, struct query *query, unsigned effort) {
    size_t counts[OP_SLE + 1] = {0};
    VECTOR_EACH (atom, query->atoms)
        if (is_comparison(atom->atom.subject)) counts[atom->atom.subject->operation]++;
    struct meter meter = meter_of(solver, solver_budget(effort, WORK));
    enum solver_answer answer = SOLVER_UNKNOWN;
    if (counts[OP_SLT]) answer = decide_as(solver, query, true, meter);
    if (answer == SOLVER_UNKNOWN && (counts[OP_ULT] || (counts[OP_EQ] && !counts[OP_SLT])))
        answer = decide_as(solver, query, false, meter);
    return answer;
}
