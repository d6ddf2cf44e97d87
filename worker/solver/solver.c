#include "worker/solver/chain.h"
#include "worker/solver/z3.h"

static const struct {
    const char *name, *counter;
    enum solver_answer (*decide)(struct solver *solver, struct query *query, unsigned effort);
    unsigned least_effort;
    bool scales;
} links[LINK_COUNT] = {
#define X(NAME, name) {#name, "solver_by_" #name, NULL, 0, false},
    CHAIN_PATH_LINKS(X)
#undef X
#define X(NAME, name, effort, scales) {#name, "solver_by_" #name, name##_decide, effort, scales},
        CHAIN_QUERY_LINKS(X)
#undef X
};

struct solver *solver_new(struct expr_pool *pool) {
    struct solver *solver = g_new0(struct solver, 1);
    solver->pool = solver->splitter.pool = pool;
    solver->evaluator = expr_evaluator_new(pool);
    return solver;
}

void solver_free(struct solver *solver) {
    if (!solver) return;
    solver_forget(solver);
    listing_free(solver->listing);
    z3_terms_free(solver->z3);
    expr_evaluator_free(solver->evaluator);
    expr_memo_release(&solver->rewrites.constants);
    expr_memo_release(&solver->rewrites.terms);
    expr_walk_release(&solver->rewrites.walk);
    truth_release(&solver->truth);
    query_release(&solver->query);
    atom_splitter_release(&solver->splitter);
    expr_memo_release(&solver->memo);
    expr_walk_release(&solver->walk);
    g_free(solver->found.items);
    g_free(solver->assumed.items);
    g_free(solver);
}

bool solver_enable(struct solver *solver, const char *link, bool enabled) {
    for (unsigned i = 0; i < LINK_COUNT; i++) {
        if (strcmp(link, links[i].name) != 0) continue;
        solver->disabled[i] = !enabled;
        return true;
    }
    return false;
}

const char *solver_link_name(size_t index) { return index < LINK_COUNT ? links[index].name : NULL; }

void solver_set_stop(struct solver *solver, bool (*stop)(void *context), void *context) {
    solver->stop = stop;
    solver->stop_context = context;
}

void solver_forget(struct solver *solver) {
    solver->rewrites.line = 0;
    truth_forget(&solver->truth);
    g_clear_pointer(&solver->cache, cache_free);
}

uint64_t solver_nanoseconds(const struct solver *solver) { return solver->nanoseconds; }

uint64_t solver_work(const struct solver *solver) { return solver->work + solver->query.tape.work; }

void solver_counters(const struct solver *solver,
                     void (*each)(void *context, const char *name, uint64_t total), void *context) {
    each(context, "solver_queries", solver->queries);
    each(context, "solver_nanoseconds", solver->nanoseconds);
    each(context, "solver_work", solver_work(solver));
    each(context, "solver_unknown", solver->unknown);
    each(context, "solver_sat_calls", solver->sat_calls);
    each(context, "solver_smt_calls", solver->smt_calls);
    each(context, "solver_rejected_models", solver->rejected_models);
    for (unsigned i = 0; i < LINK_COUNT; i++) each(context, links[i].counter, solver->decided[i]);
}

void solver_find_variables(struct solver *solver, const struct expr *term) {
    solver->found.count = 0;
    expr_memo_clear(&solver->memo);
    expr_walk_start(&solver->walk, term);
    for (const struct expr *next; (next = expr_walk_next(&solver->walk, &solver->memo));) {
        expr_memo_add(&solver->memo, next);
        if (next->operation == OP_VARIABLE) VECTOR_PUSH(solver->found, next);
    }
}

static enum solver_answer run_links(struct solver *solver, unsigned effort) {
    enum { LINK_WORK = 500, NODE_WORK = 60 };
    struct query *query = &solver->query;
    for (unsigned link = 0; link < LINK_COUNT; link++) {
        if (!links[link].decide || !solver_uses(solver, link) || effort < links[link].least_effort) continue;
        if (effort > links[link].least_effort && !links[link].scales) continue;
        if (effort > SOLVER_EFFORT_CHEAP && solver_must_stop(solver)) break;
        solver->work += LINK_WORK + NODE_WORK * query->tape.nodes.count;
        enum solver_answer answer = links[link].decide(solver, query, effort);
        if (answer == SOLVER_SAT && !query_holds(query)) {
            solver->rejected_models++;
            answer = SOLVER_UNKNOWN;
        }
        if (answer == SOLVER_UNKNOWN) {
            query_restore(query);
            continue;
        }
        solver->decided[link]++;
        if (answer == SOLVER_SAT && link != LINK_ORDER && link != LINK_CACHE) search_tidy(query);
        if (link > LINK_CACHE && solver_uses(solver, LINK_CACHE)) cache_remember(solver, query, answer);
        return answer;
    }
    return SOLVER_UNKNOWN;
}

/* Every link has a short turn before any has a long one. */
enum solver_answer solver_decide(struct solver *solver, unsigned effort) {
    enum solver_answer answer = run_links(solver, SOLVER_EFFORT_CHEAP);
    for (unsigned level = SOLVER_EFFORT_FIRST;
         answer == SOLVER_UNKNOWN && level <= MIN(effort, SOLVER_EFFORT_LAST); level++)
        if (level == SOLVER_EFFORT_FIRST || (MIN(effort, SOLVER_EFFORT_LAST) - level) % 2 == 0)
            answer = run_links(solver, level);
    solver->unknown += answer == SOLVER_UNKNOWN;
    return answer;
}
