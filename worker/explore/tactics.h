/* How a search for a target shares out its work.
 *
 * While new code keeps turning up, the frontier's fair order has it all. When none does, that order only
 * spreads: most states that it makes are stored and never run. Three more tactics then take turns with it:
 *
 * - one depth-first search, which goes on from where it last stopped and costs least for each path;
 * - short dives at random from the forks of the paths that have got furthest (leads.h);
 * - states that are unlike all before them in what is concrete, which crosses a state machine or a puzzle
 *   without trying each way to each position.
 *
 * They only choose among the frontier's states, so they can delay an answer but not change it. Work is
 * counted and never timed, and the random choices have a fixed seed. */
#pragma once

#include "worker/engine/engine.h"
#include "worker/explore/dead_ends.h"
#include "worker/explore/frontier.h"

struct tactics;

/* Borrows all three. */
struct tactics *tactics_new(struct frontier *frontier, struct engine *engine,
                            const struct dead_ends *dead_ends);
void tactics_free(struct tactics *tactics);

/* To be called before an entry is pushed, and may change where it goes. Unless it is a sibling, it is the
 * state whose turn it is, if there is one. */
void tactics_admit(struct tactics *tactics, struct entry *entry, struct placement *placement);
/* To be called for an entry that goes without a turn. */
void tactics_forget(struct tactics *tactics, struct entry *entry);

/* As frontier_pop. */
struct entry *tactics_pop(struct tactics *tactics);
/* These bracket any turn, however its entry was chosen. */
void tactics_begin_turn(struct tactics *tactics, struct entry *entry);
void tactics_end_turn(struct tactics *tactics);

/* The running state has run so many more blocks, or matched so many more bytes. */
void tactics_travel(struct tactics *tactics, uint64_t distance);

enum next { NEXT_FAIRLY, NEXT_SAME, NEXT_SIBLING };
/* Which state should go on, now that the running one has forked. `sibling` is the last that it made. */
enum next tactics_after_fork(struct tactics *tactics, const struct state *sibling);
