/* What lookahead knows at one point of all the paths that get there, as changes to the running state. */
#pragma once

#include "worker/graph/sketch.h"

struct future {
    struct machine *machine;
    uint64_t address;
    const struct call_chain *calls; /* tells apart the callers of a function; proves nothing */
    GArray *cells;                  /* the memory that has been written */
    struct maybe registers[];
};

struct future *future_new(struct machine *machine);
struct future *future_copy(const struct future *future);
void future_free(struct future *future);

struct maybe future_load(const struct future *future, struct maybe address, unsigned size);
/* Returns false if that could be anywhere. Data of more than 8 bytes is unknown. */
bool future_store(struct future *future, struct maybe address, uint64_t size, struct maybe data);
/* Makes `into` hold for the paths of both. Returns whether it has changed. */
bool future_join(struct future *into, const struct future *other);

/* ---- The kernel and the C library ----
 * These add what follows to `next`, which takes ownership, and return false if that is not known. */

bool future_call_kernel(const struct future *future, GPtrArray *next);
bool future_run_summary(const struct future *future, const struct summary *summary, GPtrArray *next);
