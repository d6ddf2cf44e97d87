/* A block of code that is run on values which are either known or not, without a state and without forking.
 *
 * It is the lifter's own output, so it holds for every processor and means what the engine will do. */
#pragma once

#include "worker/engine/engine.h"

struct maybe {
    uint64_t bits; /* 0 unless it is known */
    bool is_known;
};

#define UNKNOWN ((struct maybe){0, false})
static inline struct maybe known(uint64_t bits) { return (struct maybe){bits, true}; }
static inline bool maybe_is(struct maybe value, uint64_t bits) {
    return value.is_known && value.bits == bits;
}

struct sketch {
    uint64_t address, end;
    unsigned instructions;
    bool is_call;  /* it keeps `end` as a return address, and goes elsewhere */
    bool branches; /* it has a conditional way out */
    bool is_writable;
    struct graph *graph;
    struct maybe *values; /* by node */
};

/* The running state's block at `address`; NULL if no instruction is there. `stops_at` may be NULL. */
struct sketch *sketch_new(struct machine *machine, uint64_t address, stop_predicate *stops_at, void *context);
void sketch_free(struct sketch *sketch);

enum leaving {
    LEAVING_SURELY,
    LEAVING_PERHAPS, /* on a condition that is not known */
    LEAVING_FOR_KERNEL,
};

/* What a sketch runs on. A callback returns false to give up. */
struct world {
    struct maybe *registers;
    /* It takes every way out, and passes over what it cannot follow. Otherwise it gives up there. */
    bool is_guess;
    struct maybe (*load)(struct world *world, struct maybe address, unsigned size);
    bool (*store)(struct world *world, struct maybe address, unsigned size, struct maybe data);
    bool (*leave)(struct world *world, struct maybe target, enum leaving how);
};

/* Calls `leave` for each way out that may be taken, with the registers as they are then. A fault is no way
 * out. Returns false if it has given up. */
bool sketch_run(struct sketch *sketch, struct world *world);

/* What the running state has in guest memory there, if that is mapped and concrete. */
struct maybe sketch_peek(struct machine *machine, uint64_t address, unsigned size);
