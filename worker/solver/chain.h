/* Inside the solver: its links, and the scratch space that they and the paths share. */
#pragma once

#include "worker/expr/evaluate.h"
#include "worker/solver/query.h"
#include "worker/solver/solver.h"
#include "worker/solver/truth.h"

/* X(NAME, name). The path applies these itself, before it makes a query. */
#define CHAIN_PATH_LINKS(X)                                                               \
    X(FACTS, facts) /* what the path knows rewrites the condition */                      \
    X(BYTES, bytes) /* conditions on one byte are sets of its values */                   \
    X(TESTS, tests) /* tests that those sets decide are taken out of larger conditions */ \
    X(FRESH, fresh) /* variables that no constraint uses are tried alone */               \
    X(SLICE, slice) /* only related constraints go into the query */

/* X(NAME, name, least effort, whether more effort helps). A query meets these in order; name_decide is the
 * link. */
#define CHAIN_QUERY_LINKS(X)                                 \
    X(ORDER, order, SOLVER_EFFORT_CHEAP, true)               \
    X(INTERVALS, intervals, SOLVER_EFFORT_CHEAP, false)      \
    X(GUESS, guess, SOLVER_EFFORT_CHEAP, false)              \
    X(CACHE, cache, SOLVER_EFFORT_CHEAP, false)              \
    X(PARITY, parity, SOLVER_EFFORT_CHEAP, true)             \
    X(LINEAR, linear, SOLVER_EFFORT_CHEAP, true)             \
    X(INEQUALITIES, inequalities, SOLVER_EFFORT_CHEAP, true) \
    X(EXHAUSTIVE, exhaustive, SOLVER_EFFORT_CHEAP, true)     \
    X(MEET, meet, SOLVER_EFFORT_FIRST, true)                 \
    X(SAMPLE, sample, SOLVER_EFFORT_FIRST, false)            \
    X(SAT, sat, SOLVER_EFFORT_FIRST, true)                   \
    X(SEARCH, search, SOLVER_EFFORT_FIRST, true)             \
    X(SMT, smt, SOLVER_EFFORT_FIRST, true)

enum link {
#define X(name, ...) LINK_##name,
    CHAIN_PATH_LINKS(X) CHAIN_QUERY_LINKS(X)
#undef X
        LINK_COUNT
};

/* Terms rewritten for one path at one moment; see simplify.c. */
struct rewrites {
    uint64_t line, version;
    struct expr_memo constants, terms;
    struct expr_walk walk;
};

struct solver {
    struct expr_pool *pool;
    bool disabled[LINK_COUNT];
    bool (*stop)(void *context);
    void *stop_context;

    uint64_t decided[LINK_COUNT];
    uint64_t queries, unknown, sat_calls, smt_calls, rejected_models, nanoseconds;
    uint64_t work; /* with that of the query's tape, it makes solver_work */

    uint64_t serial; /* the last number given to a model, a line or a slice */
    struct expr_evaluator *evaluator;
    uint64_t evaluated_model;
    const struct path *evaluated_path;
    struct rewrites rewrites;
    struct truth_tables truth;

    struct query query;
    struct atom_splitter splitter;
    atom_vector assumed; /* by path_assume */
    struct expr_memo memo;
    struct expr_walk walk;
    VECTOR(const struct expr *) found; /* by solver_find_variables */

    /* Each of these is made by its link when first needed. */
    struct cache *cache;
    struct listing *listing;
    struct z3_terms *z3;
};

static inline bool solver_uses(const struct solver *solver, enum link link) {
    return !solver->disabled[link];
}
static inline bool solver_must_stop(const struct solver *solver) {
    return solver->stop && solver->stop(solver->stop_context);
}
/* `first` at SOLVER_EFFORT_FIRST, four times more at each level above, and a sixteenth of it below. */
static inline uint64_t solver_budget(unsigned effort, uint32_t first) {
    return effort < SOLVER_EFFORT_FIRST
               ? first / 16
               : (uint64_t)first << 2 * (MIN(effort, SOLVER_EFFORT_LAST) - SOLVER_EFFORT_FIRST);
}

/* Work that a link may still do, in steps of a few nanoseconds. */
struct meter {
    struct solver *solver;
    uint64_t left, since_poll;
};

/* False from the time that the work has run out, or the solver must stop. */
static inline bool meter_spend(struct meter *meter, uint64_t work) {
    enum { WORK_BETWEEN_POLLS = 1 << 14 };
    meter->left -= MIN(meter->left, work);
    meter->solver->work += 2 * work;
    meter->since_poll += work;
    if (meter->since_poll >= WORK_BETWEEN_POLLS) {
        meter->since_poll = 0;
        if (solver_must_stop(meter->solver)) meter->left = 0;
    }
    return meter->left;
}
static inline struct meter meter_of(struct solver *solver, uint64_t work) {
    return (struct meter){solver, work, 0};
}

/* Leaves the term's variables in `found`. */
void solver_find_variables(struct solver *solver, const struct expr *term);
/* Runs the compiled query down the chain. SAT leaves a checked model in its variables. */
enum solver_answer solver_decide(struct solver *solver, unsigned effort);

/* A link finds the variables at their first values. It returns UNSAT only with a proof, and SAT with values
 * that the chain goes on to check. */
#define X(NAME, name, ...) \
    enum solver_answer name##_decide(struct solver *solver, struct query *query, unsigned effort);
CHAIN_QUERY_LINKS(X)
#undef X

/* Remembers the answer to the query that cache_decide last missed. */
void cache_remember(struct solver *solver, const struct query *query, enum solver_answer answer);
void cache_free(struct cache *cache);
void listing_free(struct listing *listing);
/* Makes a model's bytes printable, where one at a time can be. */
void search_tidy(struct query *query);
