/* Turns what an instrumented instruction does into events and actions. */
#pragma once

#include "client/lib/engine/step.h"

struct watch {
    struct watcher watcher;
    struct warren_successors *step;
    struct warren_error *error; /* of a breakpoint; the run has then unwound */
    bool has_moved;             /* a breakpoint has set the address, and the run has unwound */
    GPtrArray *actions;         /* of the running state, borrowed; NULL unless it tracks any */
    uint64_t instruction;
    int64_t statement;

    /* Which actions a value comes from. `sources` is a stack with a part for each expression that is open. */
    GArray *open, *sources, *produced, *operands, *temporaries;
    GArray *writes; /* to registers, which take effect when the instruction ends */
};

/* Whether a state's instructions must run one by one under a watch, and whether they need probes. */
bool watch_is_needed(const struct warren_successors *step, const struct state *state);
bool watch_needs_probes(const struct warren_successors *step, const struct state *state);

void watch_init(struct watch *watch, struct warren_successors *step);
void watch_clear(struct watch *watch);

/* These are for the running state, and may unwind. */
void watch_begin_instruction(struct watch *watch, uint64_t address);
void watch_end_instruction(struct watch *watch);
