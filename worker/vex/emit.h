/* A finished graph to threaded code. */
#pragma once

#include "worker/vex/block.h"
#include "worker/vex/graph.h"

/* The block works on `frame`, and is allocated in `arena`. `ops` is an array of struct op to work in. */
struct block *emit_block(struct graph *graph, struct value *frame, GArray *ops, struct arena *arena);
