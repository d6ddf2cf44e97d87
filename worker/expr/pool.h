/* The inside of a pool, for this folder only: nodes are made here exactly as asked, with no rewriting. */
#pragma once

#include "worker/expr/facts.h"
#include "worker/expr/walk.h"

#include <glib.h>

#define ALWAYS_INLINE inline __attribute__((always_inline))

/* All that tells one node from another. Unused operands are NULL. */
struct shape {
    uint8_t operation;
    uint8_t operand_count;
    uint16_t width;
    uint32_t parameter;
    const struct expr *operands[3];
};

/* What a constructor answered lately. The key packs a shape, with ids for operands. */
struct answer {
    uint64_t key[3];
    const struct expr *result;
};

struct expr_pool {
    struct expr **slabs; /* a node's id is its place in these */
    uint32_t slab_count;
    uint32_t id_limit; /* no id from here on is in use */
    uint32_t live;
    struct expr *vacant; /* a list through the first operand, lowest id first */

    struct slot *slots; /* the index of nodes: open addressing, at most half full */
    size_t slot_mask;
    GHashTable *tables; /* the set of tables; NULL until there is one */
    size_t table_bytes;
    struct answer *answers; /* direct-mapped */
    size_t answer_mask;

    struct expr_walk marking;
    uint64_t constructions, sweeps;
    /* Of the outermost constructor now running: its nesting, its work, and whether a limit curbed it. */
    unsigned nesting, steps;
    bool curbed;
};

static inline uint64_t pool_mix(uint64_t a, uint64_t b) {
    unsigned __int128 product = (unsigned __int128)(a ^ 0x9e3779b97f4a7c15) * (b ^ 0xd1b54a32d192ed03);
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

/* A node with operands, other than a SELECT. Gives a constant if the node's facts leave only one value. */
const struct expr *pool_node(struct expr_pool *pool, const struct shape *shape);
/* The entries are copied. */
const struct expr_table *pool_table(struct expr_pool *pool, const uint64_t *entries, size_t count);
/* The entries must fit the width. */
const struct expr *pool_select(struct expr_pool *pool, const struct expr *index, unsigned width,
                               const struct expr_table *table);
/* The bits that are set in some entry. */
uint64_t pool_table_bits(const struct expr_table *table);
