/* Runs a find again with every symbol at its model's value, to see that its input works. */
#pragma once

#include "worker/explore/plan.h"
#include "worker/explore/startup.h"

#include <stdatomic.h>

enum replay_result { REPLAY_WORKS, REPLAY_FAILS, REPLAY_STOPPED };

/* Adds to the state's assumptions what the find turns out to rest on. The driver has no running state. */
enum replay_result replay_find(struct state *found, const struct plan *plan, struct engine *engine,
                               struct startup *startup, const atomic_bool *stop);
/* For a state that has met a target or ended: takes back its assumption about float flags, if they cannot
 * matter. */
void replay_probe_flags(struct state *ended, const struct plan *plan, struct engine *engine,
                        struct startup *startup, const atomic_bool *stop);
