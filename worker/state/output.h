/* What the guest has printed.
 *
 * A channel is a list of cells, each a byte and the condition under which it is there. So text whose length
 * is symbolic, such as a formatted number, costs no fork, and costs the solver nothing unless a target's text
 * could match it. */
#pragma once

#include "worker/state/machine.h"

enum channel {
    CHANNEL_STDOUT,
    CHANNEL_STDERR,
    CHANNEL_BUFFERED, /* bound for stdout but still in the C library's buffer; targets see it after stdout */
    CHANNEL_COUNT
};

/* `present` is a truth value. */
void output_put(struct machine *machine, enum channel channel, struct value byte, struct value present);
/* Appends bytes of memory, which the caller has checked. */
void output_copy(struct machine *machine, enum channel channel, uint64_t address, uint64_t size);
uint64_t output_cells(struct machine *machine, enum channel channel);
/* A cell of CHANNEL_BUFFERED, counted from 0: its byte, and whether it is there. */
struct value output_buffered(struct machine *machine, uint64_t cell, struct value *present);
/* Moves the first `cells` of CHANNEL_BUFFERED to CHANNEL_STDOUT. */
void output_flush(struct machine *machine, uint64_t cells);
/* Empties CHANNEL_BUFFERED without printing it. */
void output_discard(struct machine *machine);

struct output_text {
    const uint8_t *bytes;
    size_t size;
};

/* The truth value of: the first text is in stdout or stderr, and ends in a cell added since output_seen, no
 * later than any of the other texts does. */
struct value output_contains(struct machine *machine, enum channel channel, const struct output_text *texts,
                             size_t count);
bool output_has_news(struct machine *machine);
void output_seen(struct machine *machine);
/* The channel's bytes under the model, allocated in `arena`. */
ProtobufCBinaryData output_evaluate(struct machine *machine, enum channel channel, bool with_buffered,
                                    struct arena *arena);
