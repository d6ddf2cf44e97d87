/* A long start-up, which replays need in other layouts but cannot afford to run for each find.
 *
 * While the search runs it, the states near the beginning and at the end of each hot stretch are kept: a
 * stretch in which no new code runs. A replay runs all else, and the beginning of each stretch. If that shows
 * the stretch to be blind to the layout, the rest of it is transplanted. The state that results is kept for
 * later finds. */
#pragma once

#include "worker/explore/targets.h"

#include <stdatomic.h>

/* A start-up of fewer blocks is simply run again. */
enum { STARTUP_LONG = 100000, STARTUP_VARIANTS = 8 };

struct startup;

/* Borrows the engine. */
struct startup *startup_new(struct engine *engine);
void startup_free(struct startup *startup);
void startup_mark(const struct startup *startup);

/* To be called before each step of a running state that has no checkpoint. */
void startup_watch(struct startup *startup);

/* A copy of the state that was kept for this variant of a start-up of so many blocks, or NULL. */
struct state *startup_recall(const struct startup *startup, unsigned variant, uint64_t blocks);
/* Consumes a state that has just been loaded, and returns it as it is before it first uses a symbol. It
 * returns earlier at an end or a target, after many more than `blocks`, or if `stop` is set. */
struct state *startup_run(struct startup *startup, struct state *state, unsigned variant, uint64_t blocks,
                          const struct targets *targets, const atomic_bool *stop);
/* Forgets what was kept for the variants, and transplants no more. Returns whether it ever had. */
bool startup_distrust(struct startup *startup);
/* The first part of that alone. */
void startup_forget(struct startup *startup);

/* Whether a probe has found that the float flags which a long start-up reads do not matter. */
bool startup_is_acquitted(const struct startup *startup);
void startup_acquit(struct startup *startup);
