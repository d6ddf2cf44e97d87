/* Float exception flags are never raised. A path that reads them assumes so, until a probe shows that it need
 * not: a run on its input in which each read gives symbols, and which does not fork on them. */
#pragma once

#include "worker/state/state.h"

struct machine;

#define ASSUMES_CLEAR_FLAGS "float exception flags stay clear"

/* The flags that have been raised, of those in `mask`: 0, except in a probe. */
struct value float_flags_read(struct machine *machine, uint32_t mask);
/* Makes the running state a probe. */
void float_flags_probe(struct machine *machine);

static inline bool float_flags_were_read(const struct state *state) {
    return state->assumptions && note_find(state->assumptions, ASSUMES_CLEAR_FLAGS);
}
/* Takes the assumption back. */
void float_flags_acquit(struct state *state);
