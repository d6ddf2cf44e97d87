/* Blocks for stepping one at a time. They come from the same compiler as those of block_cache.h, but never
 * chain, say what they are made of, and may have probes. */
#pragma once

#include "worker/state/driver.h"

#include <libvex.h>

enum { STEP_DEFAULT_EXIT = -2 };

/* What to compile. */
struct step_shape {
    uint64_t address;
    const uint8_t *code; /* or NULL, for the running state's */
    size_t size;         /* at most */
    unsigned max_instructions;
    unsigned first_statement; /* the number to count from */
    bool is_probed;
    uint64_t stop; /* the block ends before this address, unless it is 0 */

    /* With either of these the block is compiled afresh. `keeps` is asked for each statement, and for
     * STEP_DEFAULT_EXIT; it needs `is_probed`. */
    bool (*keeps)(const void *context, int64_t statement);
    const void *context;
    GString *listing; /* gets a line for each statement */
};

struct step_block {
    size_t size;
    const uint8_t *code;
    unsigned count;                   /* of instructions */
    const uint64_t *addresses;        /* of each, and then of the end */
    const uint16_t *first_statements; /* likewise */
    unsigned place_count;
    const uint64_t *places; /* where it could have been stopped, which includes delay slots */
    IRJumpKind jump;        /* Ijk_INVALID if it has only been cut */
    bool is_direct;         /* it ends by going to a constant address */
    bool is_branch;         /* or else, if a guard holds, to `taken` */
    uint64_t taken;
    IRJumpKind taken_jump;
    unsigned branch_statement;
};

/* A run leaves the state at the end of the block as if any final branch were not taken. */
struct step_outcome {
    bool reached_end; /* or else it has left by an exit from the middle */
    struct value guard;
};

struct step_cache;

/* Borrows the driver. */
struct step_cache *step_cache_new(struct driver *driver);
void step_cache_free(struct step_cache *cache);
/* Ends the life of all blocks, if they have come to take too much memory. */
void step_cache_trim(struct step_cache *cache);

/* NULL unless it is already compiled. */
const struct step_block *step_cache_find(struct step_cache *cache, const struct step_shape *shape);
/* Compiles it if need be. NULL if no whole instruction of concrete, executable bytes is there. */
const struct step_block *step_cache_get(struct step_cache *cache, const struct step_shape *shape);

/* Runs the block on the running state. It may unwind, and counts as a block if it does not. */
struct step_outcome step_cache_run(struct step_cache *cache, const struct step_block *block);
