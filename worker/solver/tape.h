/* Terms laid out as straight-line code, operands first, to be run on one assignment or on many at once.
 *
 * Values live in rows. A node of up to 64 bits has one row, and a wider one WIDE_WORDS of them. The caller
 * fills in the rows of variables. */
#pragma once

#include "common/arena.h"
#include "worker/expr/walk.h"
#include "worker/solver/vector.h"

enum { TAPE_LANES = 16 };

struct tape_node {
    const struct expr *term;
    uint32_t operands[3]; /* node numbers; those that the term lacks are 0 */
    uint32_t row;
};

struct tape_lanes {
    uint64_t lane[TAPE_LANES];
};

/* Zeroed, it is empty. */
struct tape {
    VECTOR(struct tape_node) nodes;
    VECTOR(uint64_t) values;         /* one assignment */
    VECTOR(struct tape_lanes) lanes; /* TAPE_LANES assignments; there after tape_spread */
    VECTOR(uint32_t) moving;         /* the nodes that tape_run_lanes computes */
    VECTOR(bool) is_moving;
    uint64_t cost, moving_cost; /* of a run, counted in plain nodes */
    uint64_t work;              /* of all its runs ever, as solver_work counts */
    bool has_floats;
    struct expr_memo numbers;
    struct expr_walk walk;
};

void tape_release(struct tape *tape);
void tape_clear(struct tape *tape);
/* Returns the term's node number. */
uint32_t tape_add(struct tape *tape, const struct expr *term);

static inline uint64_t *tape_value(const struct tape *tape, uint32_t node) {
    return &tape->values.items[tape->nodes.items[node].row];
}
static inline uint64_t *tape_lanes(const struct tape *tape, uint32_t node) {
    return tape->lanes.items[tape->nodes.items[node].row].lane;
}

/* By node: whether `root` depends on it, or is it. The array is in the arena. */
const bool *tape_below(const struct tape *tape, uint32_t root, struct arena *arena);

void tape_run(struct tape *tape);
/* Prepares to vary the given variable nodes, with all else as the last tape_run left it. Lanes are set up
 * only for the nodes that move and their operands. */
void tape_spread(struct tape *tape, const uint32_t *variables, size_t count);
void tape_run_lanes(struct tape *tape);
