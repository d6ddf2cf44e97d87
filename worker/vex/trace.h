/* Hot concrete code, compiled to host code by VEX's back end.
 *
 * A trace is the way that execution has mostly taken from one block. It does what the blocks' ops do, on the
 * same frame and TLB, but only their fast paths: at anything else it leaves, and the interpreter goes on from
 * an op with everything as if it had run the earlier ones itself. So a trace never faults, forks or sees a
 * term. Where a trace leaves for the start of another, it goes straight on to that. */
#pragma once

#include "worker/state/driver.h"
#include "worker/vex/block.h"

/* A trace costs about as much to compile as this many runs of a block do to interpret. */
enum { TRACE_HEAT = 2500 };

struct recent_blocks;
struct tracer;

/* Borrows them all. The blocks live in `arena`. */
struct tracer *tracer_new(struct driver *driver, struct arena *arena, struct recent_blocks *recent);
void tracer_free(struct tracer *tracer);
/* To be called when the arena is reset. */
void tracer_forget(struct tracer *tracer);
/* Blocks are compiled once they have run `heat` times; 0 is never. */
void tracer_set_heat(struct tracer *tracer, int32_t heat);
/* What a new block's `warmup` is. */
int32_t tracer_warmup(const struct tracer *tracer);

/* For a block that is about to run and has warmed up. Runs its trace if it can, and returns the op to go on
 * at, whose block it leaves in `*block`. */
struct op *tracer_run(struct tracer *tracer, struct block **block);
