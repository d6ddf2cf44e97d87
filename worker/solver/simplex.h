/* Integer points that keep weighted sums within bounds: the simplex method, with branch and bound.
 *
 * Pivoting is in floating point. A branch counts as refuted only when the multipliers that it suggests,
 * rounded to integers, give a contradiction in exact arithmetic. */
#pragma once

#include "worker/solver/chain.h"

/* No unknown or sum may reach further from zero, so that doubles hold them exactly. */
#define SIMPLEX_REACH (INT64_C(1) << 50)

struct simplex_bounds {
    int64_t low, high;
};

/* The sum of factors[i] * unknown i is within `bounds`, and not strictly between the ends of `gap`. */
struct simplex_row {
    const int64_t *factors;
    struct simplex_bounds bounds, gap;
};

/* Unknown i lies from 0 to spans[i]. */
struct simplex_problem {
    unsigned unknown_count, row_count;
    const uint64_t *spans;
    const struct simplex_row *rows;
};

/* `point` is where to start, within the spans, and after SAT the solution. `work` counts multiplications. */
enum solver_answer simplex_solve(struct solver *solver, const struct simplex_problem *problem,
                                 uint64_t *point, uint64_t work);
