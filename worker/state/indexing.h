/* Loads, stores and jumps through symbolic addresses. None is ever pinned: the part of the path that would
 * fault forks off, a range too wide for one tree is halved by forks, and what remains is exact. */
#pragma once

#include "worker/state/machine.h"

#define ASSUMES_ABSOLUTE_ADDRESS "an absolute address, which a real run randomises"

struct value indexing_load(struct machine *machine, struct value address, unsigned size);
void indexing_store(struct machine *machine, struct value address, unsigned size, struct value data);

/* The truth value of: `size` bytes at `address` have the permissions. */
struct value indexing_permits(struct machine *machine, struct value address, unsigned size,
                              unsigned permissions);
/* Notes in `assumes` if the input has forged this address, and a real run would have `chosen` elsewhere. */
void indexing_check_origin(struct machine *machine, const struct expr *address, uint64_t chosen);
