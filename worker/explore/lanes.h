/* The order in which the siblings along trails get their turns.
 *
 * A *lane* has the open steps, of all trails, that lead to one place in one context. The lane that has been
 * charged least goes next, and one whose place has never run is charged far less. */
#pragma once

#include "worker/explore/frontier.h"
#include "worker/vex/block_cache.h"

struct lanes;

/* Borrows the cache. */
struct lanes *lanes_new(const struct block_cache *blocks);
/* Its entries must be removed first. */
void lanes_free(struct lanes *lanes);

/* Borrows an entry whose state has a trail. A promising one goes to the front of its lanes. */
void lanes_add(struct lanes *lanes, struct entry *entry, bool is_promising);
/* Accepts an entry that was never added. */
void lanes_remove(struct lanes *lanes, struct entry *entry);

/* The entry whose open step `*index` is next; NULL if there is none. The caller closes the step. */
struct entry *lanes_next(struct lanes *lanes, size_t *index);
/* Charges the lane of the last step for so many more turns. */
void lanes_charge(struct lanes *lanes, uint64_t turns);
