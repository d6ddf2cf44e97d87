/* Looking through memory or a stream for where something ends, without forking.
 *
 * Concrete bytes are passed in bulk. Each byte at which the scan may or may not stop adds one case to its
 * result. The scan ends at a byte that certainly stops it. Memory that cannot be read faults only for the
 * inputs that get as far. */
#pragma once

#include "worker/libc/byte_set.h"

enum source_kind {
    SOURCE_MEMORY, /* the guest's, with no end */
    SOURCE_STRING, /* the guest's, up to a zero byte */
    SOURCE_STREAM, /* private, `size` bytes */
};

enum { SOURCE_WINDOW = 256 };

/* Bytes numbered from 0. */
struct source {
    struct machine *machine;
    enum source_kind kind;
    uint64_t address;
    struct value wanted; /* where this is false, results are not used and nothing may fault */
    struct value size;
    uint64_t capacity;           /* `size` is never more */
    uint64_t held, held_address; /* the first `held` bytes of a stream lie elsewhere */

    uint64_t window_start, window_size; /* a copy of some concrete bytes */
    uint8_t window[SOURCE_WINDOW];
};

void source_open(struct source *source, struct machine *machine, enum source_kind kind, uint64_t address);
/* The concrete bytes that are certainly there from `position` on; perhaps not all, perhaps none. */
size_t source_concrete(struct source *source, uint64_t position, const uint8_t **bytes);
/* The byte at a position, present unless the source has ended. Where it cannot be read, the inputs for which
 * `reached` holds fault, and for the others the cell is absent. */
struct cell source_cell(struct source *source, uint64_t position, struct value reached);
/* The same at a symbolic position. */
struct cell source_cell_at(struct source *source, struct value position);
/* Whether none of a stream's next symbolic bytes is zero. A word or a line that the program has compared then
 * has only one length. */
struct value source_has_no_zero(struct source *source, uint64_t position);
/* A scan must not start past the source's capacity. This moves a position back to there. */
struct value source_clamp(const struct source *source, struct value position);

/* The result of the first case whose condition holds. Start from choice_new. */
struct choice {
    struct cell_list cases; /* results, each present under its condition */
    struct value open;      /* no condition so far holds */
};

static inline struct choice choice_new(void) { return (struct choice){.open = ALWAYS}; }
/* True once some condition holds for every input: further cases are then pointless. */
bool choice_add(struct machine *machine, struct choice *choice, struct value condition, struct value result);
/* For a choice that has been closed. */
struct value choice_result(struct machine *machine, const struct choice *choice);

/* A run of bytes of `set`, from `start`, no longer than `limit`. */
struct scan {
    struct value start, limit;
    const struct byte_set *set;
    bool takes_stop; /* the first byte that is not in the set is part of the run */
};

/* The position after the run. */
struct value scan_end(struct source *source, struct scan scan);
/* The run's bytes. `end` may be NULL. */
struct text scan_text(struct source *source, struct scan scan, struct value *end);

/* The string at `address`, without its terminator. */
struct text scan_string(struct machine *machine, uint64_t address, struct value limit);
struct value scan_string_length(struct machine *machine, uint64_t address, struct value limit);
/* `size` bytes of the guest's memory, which must be readable. */
struct text scan_memory(struct machine *machine, uint64_t address, struct value size);
