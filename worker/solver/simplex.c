#include "worker/solver/simplex.h"

#include <math.h>

enum { MAX_DEPTH = 512, GREEDY_PIVOTS = 32 };

#define TOLERANCE 1e-6
#define NEGLIGIBLE 1e-11
#define NONE UINT_MAX

/* Quantities are the unknowns, then the sums. Each basic one is a row of the table times the others. */
struct tableau {
    const struct simplex_problem *problem;
    unsigned width, height;
    double *table, *values;
    struct simplex_bounds *bounds;
    unsigned *basic, *other; /* the quantity of each row, and of each column */
    struct meter meter;
};

static double *row_at(const struct tableau *tableau, unsigned row) {
    return tableau->table + (size_t)row * tableau->width;
}

static void move_column(struct tableau *tableau, unsigned column, double by) {
    tableau->values[tableau->other[column]] += by;
    for (unsigned row = 0; row < tableau->height; row++)
        tableau->values[tableau->basic[row]] += by * row_at(tableau, row)[column];
}

static void pivot(struct tableau *tableau, unsigned row, unsigned column) {
    double *restrict own = row_at(tableau, row), inverse = 1 / own[column];
    for (unsigned i = 0; i < tableau->width; i++) own[i] *= -inverse;
    own[column] = inverse;
    for (unsigned next = 0; next < tableau->height; next++) {
        double *changed = row_at(tableau, next), factor = changed[column];
        if (next == row || factor == 0) continue;
        changed[column] = 0;
        for (unsigned i = 0; i < tableau->width; i++) changed[i] += factor * own[i];
    }
    unsigned leaving = tableau->basic[row];
    tableau->basic[row] = tableau->other[column];
    tableau->other[column] = leaving;
}

/* What would bring a quantity within its bounds. */
static double shortfall(const struct tableau *tableau, unsigned quantity) {
    double value = tableau->values[quantity];
    return CLAMP(value, (double)tableau->bounds[quantity].low, (double)tableau->bounds[quantity].high) -
           value;
}

static unsigned broken_row(const struct tableau *tableau) {
    unsigned chosen = NONE;
    for (unsigned row = 0; row < tableau->height; row++)
        if (fabs(shortfall(tableau, tableau->basic[row])) > TOLERANCE &&
            (chosen == NONE || tableau->basic[row] < tableau->basic[chosen]))
            chosen = row;
    return chosen;
}

/* The column that can help the row most; or, since that may go round in circles, the lowest that can at all.
 */
static unsigned helping_column(const struct tableau *tableau, unsigned row, double needed, bool is_greedy) {
    unsigned chosen = NONE;
    double best = 0;
    for (unsigned column = 0; column < tableau->width; column++) {
        unsigned quantity = tableau->other[column];
        double factor = row_at(tableau, row)[column], value = tableau->values[quantity];
        double room = factor * needed > 0 ? (double)tableau->bounds[quantity].high - value
                                          : value - (double)tableau->bounds[quantity].low;
        double merit = is_greedy ? fabs(factor) * room : 1.0 / (quantity + 1);
        if (fabs(factor) < NEGLIGIBLE || room < TOLERANCE || merit <= best) continue;
        best = merit;
        chosen = column;
    }
    return chosen;
}

static void add_product(__int128 reach[2], __int128 factor, struct simplex_bounds bounds) {
    reach[0] += factor * (factor > 0 ? bounds.low : bounds.high);
    reach[1] += factor * (factor > 0 ? bounds.high : bounds.low);
}

/* Any combination of the sums, less the same combination of their definitions, is 0. */
static bool is_contradiction(const struct tableau *tableau, unsigned row, double *weights) {
    const struct simplex_problem *problem = tableau->problem;
    double largest = 1;
    memset(weights, 0, (tableau->width + tableau->height) * sizeof *weights);
    weights[tableau->basic[row]] = -1;
    for (unsigned column = 0; column < tableau->width; column++) {
        weights[tableau->other[column]] = row_at(tableau, row)[column];
        largest = MAX(largest, fabs(row_at(tableau, row)[column]));
        if (!isfinite(row_at(tableau, row)[column])) return false;
    }
    double *of_sums = weights + tableau->width;
    __int128 reach[2] = {0};
    for (unsigned sum = 0; sum < tableau->height; sum++) {
        of_sums[sum] = rint(of_sums[sum] / largest * (double)SIMPLEX_REACH);
        add_product(reach, (int64_t)of_sums[sum], tableau->bounds[tableau->width + sum]);
    }
    for (unsigned unknown = 0; unknown < tableau->width; unknown++) {
        __int128 factor = 0;
        for (unsigned sum = 0; sum < tableau->height; sum++)
            factor -= (__int128)(int64_t)of_sums[sum] * problem->rows[sum].factors[unknown];
        add_product(reach, factor, tableau->bounds[unknown]);
    }
    return reach[0] > 0 || reach[1] < 0;
}

/* Over the reals. */
static enum solver_answer relax(struct tableau *tableau, double *scratch) {
    for (unsigned column = 0; column < tableau->width; column++) {
        double needed = shortfall(tableau, tableau->other[column]);
        if (needed != 0) move_column(tableau, column, needed);
    }
    for (unsigned count = 0;; count++) {
        if (!meter_spend(&tableau->meter, (tableau->width + 4) * (tableau->height + 4)))
            return SOLVER_UNKNOWN;
        unsigned row = broken_row(tableau);
        if (row == NONE) return SOLVER_SAT;
        double needed = shortfall(tableau, tableau->basic[row]);
        unsigned column = helping_column(tableau, row, needed, count < GREEDY_PIVOTS + tableau->width);
        if (column == NONE) return is_contradiction(tableau, row, scratch) ? SOLVER_UNSAT : SOLVER_UNKNOWN;
        move_column(tableau, column, needed / row_at(tableau, row)[column]);
        pivot(tableau, row, column);
    }
}

static bool rounds_to_solution(const struct tableau *tableau, uint64_t *point) {
    const struct simplex_problem *problem = tableau->problem;
    for (unsigned i = 0; i < tableau->width; i++) {
        double value = rint(tableau->values[i]);
        if (!(value >= 0 && value <= (double)problem->spans[i])) return false;
        point[i] = (uint64_t)value;
    }
    for (const struct simplex_row *row = problem->rows; row < problem->rows + problem->row_count; row++) {
        int64_t sum = 0;
        for (unsigned i = 0; i < tableau->width; i++) sum += row->factors[i] * (int64_t)point[i];
        if (sum < row->bounds.low || sum > row->bounds.high || (sum > row->gap.low && sum < row->gap.high))
            return false;
    }
    return true;
}

/* A quantity, its bounds before the branch, and those of the side still to be tried, if `has_other`. */
struct branch {
    unsigned quantity;
    struct simplex_bounds before, other;
    bool has_other;
};

/* Splits a quantity that is inside its gap, or between integers. False if rounding errors hide them all. */
static bool branch_out(struct tableau *tableau, struct branch *branch) {
    for (unsigned step = 0; step < tableau->width + tableau->height; step++) {
        unsigned quantity = (step + tableau->width) % (tableau->width + tableau->height);
        struct simplex_bounds *bounds = &tableau->bounds[quantity];
        double value = tableau->values[quantity];
        if (!(value > (double)bounds->low - 1 && value < (double)bounds->high + 1)) return false;
        struct simplex_bounds gap = {(int64_t)floor(value), (int64_t)floor(value) + 1};
        if (quantity >= tableau->width) gap = tableau->problem->rows[quantity - tableau->width].gap;
        if (value < (double)gap.low + TOLERANCE || value > (double)gap.high - TOLERANCE ||
            gap.low < bounds->low || gap.high > bounds->high)
            continue;
        struct simplex_bounds below = {bounds->low, gap.low}, above = {gap.high, bounds->high};
        bool goes_up = (double)gap.high - value < value - (double)gap.low;
        *branch = (struct branch){quantity, *bounds, goes_up ? below : above, true};
        *bounds = goes_up ? above : below;
        return true;
    }
    return false;
}

static struct tableau tableau_of(struct solver *solver, const struct simplex_problem *problem,
                                 const uint64_t *point) {
    struct arena *arena = &solver->query.scratch;
    unsigned width = problem->unknown_count, height = problem->row_count;
    struct tableau tableau = {problem,
                              width,
                              height,
                              ARENA_NEW(arena, double, width *height),
                              ARENA_NEW(arena, double, width + height),
                              ARENA_NEW(arena, struct simplex_bounds, width + height),
                              ARENA_NEW(arena, unsigned, height),
                              .other = ARENA_NEW(arena, unsigned, width)};
    for (unsigned row = 0; row < height; row++) {
        tableau.basic[row] = width + row;
        tableau.bounds[width + row] = problem->rows[row].bounds;
        for (unsigned column = 0; column < width; column++)
            row_at(&tableau, row)[column] = (double)problem->rows[row].factors[column];
    }
    for (unsigned column = 0; column < width; column++) {
        tableau.other[column] = column;
        tableau.bounds[column].high = (int64_t)problem->spans[column];
        move_column(&tableau, column, (double)point[column]);
    }
    return tableau;
}

enum solver_answer simplex_solve(struct solver *solver, const struct simplex_problem *problem,
                                 uint64_t *point, uint64_t work) {
    struct tableau tableau = tableau_of(solver, problem, point);
    double *scratch = ARENA_NEW(&solver->query.scratch, double, tableau.width + tableau.height);
    struct branch branches[MAX_DEPTH];
    unsigned depth = 0;
    bool is_proof = true;
    for (tableau.meter = meter_of(solver, work); tableau.meter.left;) {
        enum solver_answer answer = relax(&tableau, scratch);
        if (answer == SOLVER_SAT && rounds_to_solution(&tableau, point)) return SOLVER_SAT;
        if (answer == SOLVER_SAT && depth < MAX_DEPTH && branch_out(&tableau, &branches[depth])) {
            depth++;
            continue;
        }
        is_proof &= answer == SOLVER_UNSAT;
        for (; depth && !branches[depth - 1].has_other; depth--)
            tableau.bounds[branches[depth - 1].quantity] = branches[depth - 1].before;
        if (!depth) return is_proof ? SOLVER_UNSAT : SOLVER_UNKNOWN;
        tableau.bounds[branches[depth - 1].quantity] = branches[depth - 1].other;
        branches[depth - 1].has_other = false;
    }
    return SOLVER_UNKNOWN;
}
