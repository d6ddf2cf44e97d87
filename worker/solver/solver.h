/* The chain of deciders behind every path of one pool, from the cheapest to the most general. */
#pragma once

#include "worker/expr/expr.h"

/* Unknown is never unsat. */
enum solver_answer { SOLVER_UNSAT, SOLVER_SAT, SOLVER_UNKNOWN };

/* Effort bounds a query by work, not by time. SOLVER_EFFORT_CHEAP never starts a SAT or SMT solver;
 * SOLVER_EFFORT_FIRST allows some tens of milliseconds, and each level above it four times more, up to
 * SOLVER_EFFORT_LAST. */
enum { SOLVER_EFFORT_CHEAP, SOLVER_EFFORT_FIRST, SOLVER_EFFORT_LAST = 16 };

struct solver;

/* Borrows the pool, which must outlive it; its paths must be freed before it. */
struct solver *solver_new(struct expr_pool *pool);
void solver_free(struct solver *solver);

/* Switches one link of the chain by name. False if there is no such link. */
bool solver_enable(struct solver *solver, const char *link, bool enabled);
/* The names of the links in order, then NULL. */
const char *solver_link_name(size_t index);
/* `stop` is polled during long queries, which give up as unknown once it returns true. */
void solver_set_stop(struct solver *solver, bool (*stop)(void *context), void *context);
/* Drops every cached reference to a term. Call it before each sweep of the pool. */
void solver_forget(struct solver *solver);

/* Time spent in the costly links so far. */
uint64_t solver_nanoseconds(const struct solver *solver);
/* The same as it is counted, in units of about a nanosecond. */
uint64_t solver_work(const struct solver *solver);
/* Reports each counter's total so far, among them "solver_queries" and "solver_nanoseconds". */
void solver_counters(const struct solver *solver,
                     void (*each)(void *context, const char *name, uint64_t total), void *context);
