/* Copies of blocks for code that has moved by whole pages, which are far cheaper than lifting it again.
 *
 * The lifter does not say which constants come from the program counter, so those near the block are taken
 * to. That is a guess: whoever sees a run with such copies go wrong must try again without them. */
#pragma once

#include "worker/vex/block.h"
#include "worker/vex/graph.h"

/* The addresses among the constants of a block that has just been emitted, ended by NULL. The result is NULL
 * if the block cannot be moved. */
struct value **relocate_list(const struct graph *graph, struct arena *arena);
struct block *relocate_block(const struct block *block, struct value *const *addresses, uint64_t distance,
                             struct arena *arena);
