/* Compiled blocks, found by their address and checked against their bytes, so that code may rewrite itself.
 */
#pragma once

#include "worker/vex/interpreter.h"

struct block_cache;

/* No block runs through an address for which this holds, and none is chained to it. */
typedef bool stop_predicate(void *context, uint64_t address);

/* Borrows the driver. */
struct block_cache *block_cache_new(struct driver *driver, stop_predicate *stops_at, void *context);
void block_cache_free(struct block_cache *cache);
struct tracer *block_cache_tracer(struct block_cache *cache);

/* To be called when the stop predicate's answers have changed. Blocks go at the next block_cache_get. */
void block_cache_invalidate(struct block_cache *cache);

/* The running state's block at `address`, borrowed until the next call; NULL if no whole instruction of
 * concrete, executable bytes is there. With `single`, it has one instruction. */
struct block *block_cache_get(struct block_cache *cache, uint64_t address, bool single);

/* Says that code is at one of these distances from its usual place, until it is called with 0 and 0.
 * Meanwhile blocks are copied from there if they can be, and add no coverage. */
void block_cache_set_moves(struct block_cache *cache, uint64_t first, uint64_t second);
/* If any block has been so copied, drops them all, copies no more, and returns true. */
bool block_cache_distrust_copies(struct block_cache *cache);

/* The bytes of code in the newest whole block at this address, or 0. */
size_t block_cache_extent(const struct block_cache *cache, uint64_t address);

/* As interpreter_run. */
void block_cache_run(struct block_cache *cache, struct block *block);

/* Whether a whole block has begun at this address. */
bool block_cache_covers(const struct block_cache *cache, uint64_t address);
/* At how many addresses that is so. */
size_t block_cache_coverage(const struct block_cache *cache);
/* The addresses covered for the first time, as uint64_t. The caller empties the array. */
GArray *block_cache_news(struct block_cache *cache);
