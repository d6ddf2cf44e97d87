/* What one step of one state has given: angr's SimSuccessors.
 *
 * A path that exits or crashes is still a successor, with that status; it is its next step that has none. */
#pragma once

#include <warren/project.h>
#include <warren/state.h>

struct warren_engine; /* engine.h */
struct warren_successors;

/* Empty and not processed, for code that stands in for an engine. Its state is a copy of this one. */
struct warren_error *warren_successors_new(struct warren_successors **successors, struct warren_state *state);
struct warren_successors *warren_successors_ref(struct warren_successors *successors);
void warren_successors_unref(struct warren_successors *successors);

/* Where the step began. */
struct warren_address warren_successors_addr(const struct warren_successors *successors);
/* The caller's state. */
struct warren_state *warren_successors_initial_state(const struct warren_successors *successors);
/* The state that layers work on: a copy of the caller's, unless the step is inline. */
struct warren_state *warren_successors_state(const struct warren_successors *successors);
/* The engine that made it, or NULL. */
struct warren_engine *warren_successors_engine(const struct warren_successors *successors);
/* Whether a layer has taken the step. */
bool warren_successors_processed(const struct warren_successors *successors);
void warren_successors_set_processed(struct warren_successors *successors, bool processed);

/* ---- The lists ----
 * Conditional exits come first, and the end of the block last. */

enum warren_successor_list {
    WARREN_FLAT_SUCCESSORS,          /* one for each concrete target: what a manager steps */
    WARREN_SUCCESSORS,               /* one for each feasible exit, whose target may be symbolic */
    WARREN_UNSAT_SUCCESSORS,         /* infeasible exits */
    WARREN_UNCONSTRAINED_SUCCESSORS, /* exits with more than 256 targets */
    WARREN_ALL_SUCCESSORS,           /* WARREN_SUCCESSORS and WARREN_UNSAT_SUCCESSORS, as they were added */
};

size_t warren_successors_count(const struct warren_successors *successors, enum warren_successor_list list);
/* NULL past the last. */
struct warren_state *warren_successors_get(const struct warren_successors *successors,
                                           enum warren_successor_list list, size_t index);
/* Takes a state out of all the lists. The others then list that in their `assumes`. */
struct warren_error *warren_successors_remove(struct warren_successors *successors,
                                              struct warren_state *state);

/* ---- Adding one ---- */

struct warren_exit {
    size_t size;
    struct warren_expr *target;    /* of up to a word; or NULL, for `address` */
    struct warren_address address; /* which need not be a number */
    struct warren_expr *guard;     /* a truth value; NULL is true */
    enum warren_jumpkind jumpkind; /* after WARREN_JUMP_EXIT the path has exited, with code 0 */
    bool no_add_guard;             /* the guard is recorded, but not asserted */
    bool has_exit_stmt_idx, has_exit_ins_addr, has_source;
    int64_t exit_stmt_idx;          /* or WARREN_DEFAULT_STATEMENT; by default, WARREN_NO_STATEMENT */
    uint64_t exit_ins_addr, source; /* by default, both are where the step began */
};

/* The state itself is changed and listed, not a copy: add each state once. */
struct warren_error *warren_successors_add_successor(struct warren_successors *successors,
                                                     struct warren_state *state,
                                                     const struct warren_exit *exit);

/* ---- Artifacts ---- */

struct warren_artifacts {
    /* Of a block. */
    size_t irsb_size;      /* 0 if the step was no block */
    bool irsb_direct_next; /* it ends by going to a constant address */
    enum warren_jumpkind irsb_default_jumpkind;
    const uint64_t *insn_addrs; /* those that were begun, by the successor that got furthest */
    size_t insn_count;
    const char *trace; /* the lifter's listing, if `traceflags` asked for it */

    /* Of a hook, a summary or a system call. */
    const char *name; /* NULL if the step was none of them */
    bool is_syscall;
    bool no_ret;     /* every path through it has ended */
    bool adds_exits; /* it chose where to go, and did not just let the hooked instruction run */

    uint64_t unicorn_blocks; /* run by Unicorn */
};

const struct warren_artifacts *warren_successors_artifacts(const struct warren_successors *successors);
/* The block that was run. A WARREN_ERROR_VALUE if the step was no block. */
struct warren_error *warren_successors_irsb(struct warren_block **block,
                                            struct warren_successors *successors);
/* A layer's own artifacts: named bytes, as for warren_globals_get and warren_globals_set. */
const void *warren_successors_get_artifact(size_t *size, const struct warren_successors *successors,
                                           const char *name);
struct warren_error *warren_successors_set_artifact(struct warren_successors *successors, const char *name,
                                                    const void *data, size_t size);
