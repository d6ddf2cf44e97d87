/* How a search obeys the job's rules (rules/rule.h). None of this is called for a job that has none. */
#pragma once

#include "worker/explore/search.h"

/* What the rules say of the running state, before the targets are checked or after. */
void rulings_judge(struct search *search, bool before_targets, struct ruling *ruling);
/* Files the running state, or makes it wait. */
void rulings_obey(struct search *search, const struct ruling *ruling);
/* How many blocks the running state may run unseen. */
uint64_t rulings_horizon(const struct search *search);
/* After a step of machine code, as diamonds_merge. */
void rulings_merge_fork(struct search *search);
/* If a state that has left the frontier is at a mergepoint, it takes in those that wait there. */
void rulings_gather(struct search *search, struct state *state);
/* In place of frontier_pop. */
struct entry *rulings_pop(struct search *search);
/* How many of the states that it holds a worker may keep. */
size_t rulings_keep(const struct search *search, size_t held);
