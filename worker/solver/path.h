/* A path condition, together with a model that satisfies it.
 *
 * The model makes one side of every branch free, and gives a finished path its input. The other side goes
 * down the solver's chain. If that runs out of effort the new path is *pending*: its last constraint is
 * undecided, it has no model, and it must be settled before anything but copying, storing or freeing.
 *
 * Copies share what they have in common, so a fork costs what it later changes. Conditions have width 1. */
#pragma once

#include "worker/expr/codec.h"
#include "worker/solver/solver.h"

enum { PATH_MAX_VARIABLES = 4 << 20 };

struct path;

struct path *path_new(struct solver *solver);
struct path *path_copy(const struct path *path);
void path_free(struct path *path);

/* Adds `count` variables and returns the number of the first. Bit v of the 32 bytes at `allowed` says that
 * they may be v; NULL allows all. At least one value is allowed, and the total stays within
 * PATH_MAX_VARIABLES. Where any value will do, a model gives a variable a printable one. */
uint32_t path_declare(struct path *path, uint32_t count, const uint8_t *allowed);
/* The same with all values allowed, but where any will do, a model gives 0. */
uint32_t path_declare_zeros(struct path *path, uint32_t count);
uint32_t path_variable_count(const struct path *path);
/* How many conditions have narrowed the path. One that it already implied does not count. */
size_t path_constraint_count(const struct path *path);
/* An owned array of terms of width 1 whose conjunction is the path, its pending condition included. What
 * path_declare allowed is among them, so there may be one for each variable. */
GPtrArray *path_constraints(const struct path *path);

/* Values under the model. A term is at most 64 bits wide. */
uint8_t path_model_byte(const struct path *path, uint32_t variable);
void path_model_bytes(const struct path *path, uint32_t first, uint32_t count, uint8_t *bytes);
uint64_t path_evaluate(struct path *path, const struct expr *term);

/* Returns the model's value of `condition`, and makes `path` assume it. `*other` is the owned path that
 * assumes the opposite, pending if `effort` did not decide it, or NULL if there is none. */
bool path_split(struct path *path, const struct expr *condition, unsigned effort, struct path **other);
/* Narrows any path by a condition. It is then pending, unless its model satisfies the condition. */
void path_require(struct path *path, const struct expr *condition);
bool path_is_pending(const struct path *path);
/* Widens the path to what it was before it became pending. */
void path_drop_pending(struct path *path);
/* SAT leaves the path with a model; after UNSAT or UNKNOWN it is still pending. */
enum solver_answer path_settle(struct path *path, unsigned effort);

/* The same, but it first tries to keep the values of the variables that the condition hardly touches. */
enum solver_answer path_settle_nearby(struct path *path, unsigned effort);
/* Gives variables these values, which settles the path, unless its model would then not satisfy it. */
bool path_suggest(struct path *path, uint32_t first, const uint8_t *values, size_t count);
/* Makes the path assume the model's `*value` of the condition, and asks nothing about the other side. False
 * if the path is known to imply it. */
bool path_follow(struct path *path, const struct expr *condition, bool *value);

/* Whether some input of the path satisfies `condition`. Assumes nothing. */
enum solver_answer path_admits(struct path *path, const struct expr *condition, unsigned effort);
/* An equal term on this path: cheaply rewritten with what it has learnt, a constant if it pins the term. */
const struct expr *path_simplify(struct path *path, const struct expr *term);
/* Unsigned bounds that hold on this path; more effort makes them tighter. At most 64 bits. */
void path_bounds(struct path *path, const struct expr *term, unsigned effort, uint64_t *low, uint64_t *high);

/* The owned union of two disjoint, settled paths with the same variables. It has the model of `a`, and on it
 * `*in_a` holds exactly for the inputs of `a`. */
struct path *path_merge(const struct path *a, const struct path *b, const struct expr **in_a);

/* Appends SMT-LIB commands that declare the variables, under these names, and assert the constraints. */
void path_append_smtlib(GString *text, const struct path *path, const char *const *names);

void path_mark(const struct path *path);
/* The message is allocated in `arena`. Its size follows what was constrained, not the number of variables. */
Pb__Path *path_write(const struct path *path, struct expr_writer *writer, struct arena *arena);
/* Returns an owned path, or NULL if the message is damaged or its model does not satisfy it. */
struct path *path_read(struct solver *solver, const Pb__Path *message, const struct expr_nodes *nodes,
                       GError **error);
