/* The search of a job that has seeds.
 *
 * One state at a time, the *follower*, runs where its model leads, and leaves a trail in place of siblings
 * (state/trail.h). When it stops, the trail joins the frontier as one state. Each seed belongs to the one
 * state that admits it: to the follower for as long as it makes the same choices, and then to the step at
 * which it leaves the trail. Those steps come first and need no solver. The others come in the order of
 * lanes.h. */
#pragma once

#include "worker/explore/search.h"

/* Whether the job's trails split addresses. In a decoder, each tree of possible values would hold the one
 * before it, and need the solver for its bounds. A small input keeps the paths that it has without seeds. */
bool seeding_splits_addresses(const Pb__JobSpec *spec);

/* Borrows the search. */
struct seeding *seeding_new(struct search *search);
/* Accepts NULL. The frontier must be empty. */
void seeding_free(struct seeding *seeding);
void seeding_mark(const struct seeding *seeding);
size_t seeding_bytes(const struct seeding *seeding);

/* An entry has joined the frontier, or is about to leave it. */
void seeding_notice(struct seeding *seeding, struct entry *entry, struct placement placement);
void seeding_forget(struct seeding *seeding, struct entry *entry);

/* Whether the entry is the follower or has seeds. */
bool seeding_is_urgent(const struct seeding *seeding, const struct entry *entry);

/* In place of frontier_pop. NULL if this turn went on a sibling that cannot run now, or ever. */
struct entry *seeding_pop(struct seeding *seeding);
/* Brackets that entry's turn: the first once its state is settled, and the second in any case.
 * The first consumes the state, and returns the one to enter. */
struct state *seeding_begin_turn(struct seeding *seeding, struct state *state);
void seeding_end_turn(struct seeding *seeding);
/* Puts the follower's trail so far into the frontier, which then covers every input that is held. */
void seeding_flush(struct seeding *seeding);
