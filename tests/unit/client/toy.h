/* A stand-in for the engine, linked in its place: it explores a made-up tree whose leaves are known.
 *
 * Node n forks into 2n and 2n+1, or is a leaf, after `blocks` steps. Records cite blobs that other states
 * share, and some are large, so that all the ways of storing a state are used. */
#pragma once

#include "common/arena.h"
#include "proto/wire.pb-c.h"

#include <glib.h>
#include <stdbool.h>

/* A job's "program". */
struct toy {
    uint64_t seed, depth, blocks;
    uint64_t is_full;       /* then all leaves are at `depth`, and records are small and cite nothing */
    uint64_t find_interval; /* about one leaf in so many is a find; 0 for none */
    uint64_t poison;        /* the last step of this node kills the worker; 0 for none */
    uint64_t block_microseconds;
    uint64_t outcome_size, record_size;
};

/* What the explorer does to the worker that runs it. */
struct toy_host {
    int64_t clock;
    bool has_crashed;
    /* If not NULL, it has the tree of a toy that `is_full`: it adds a node's children, and passes its time.
     */
    void (*visit)(struct toy_host *host, uint64_t node, GArray *children);
    int64_t state_microseconds; /* to read or write an active state's record */
};
/* Explorers made from now on belong to `host`. */
void toy_enter(struct toy_host *host);

Pb__Submit *toy_job(const struct toy *toy, uint64_t find_limit, struct arena *arena);
/* Appends the leaves, which are also the `address` of their states, in no order. A poisoned node is one. */
void toy_leaves(const struct toy *toy, GArray *leaves);
bool toy_is_find(const struct toy *toy, uint64_t leaf);
