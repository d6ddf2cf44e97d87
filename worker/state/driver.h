/* The machine as the engine and the interpreter see it: entering states, bracketing steps, taking siblings.
 */
#pragma once

#include "worker/state/machine.h"
#include "worker/state/state.h"
#include "worker/state/tlb.h"
#include "worker/state/watcher.h"

#include <setjmp.h>
#include <stdalign.h>

/* Values after the registers in `frame`, which hold a block's intermediate results. */
enum { DRIVER_TEMPORARIES = 1024, DRIVER_WORKSPACE = 8192 };

struct driver {
    struct machine machine;
    struct solver *solver;
    struct memory_context memory;

    /* The running state, or NULL. Its registers, path and address are those of `machine`. */
    struct state *state;
    /* What it was when the summary or system call began. An instruction changes nothing before it can fork,
     * so it needs no such copy. */
    struct state *step_start;
    uint64_t step_constructions;
    jmp_buf unwind; /* where a step that ends its path goes */

    GPtrArray *siblings;  /* owned states that forks have made, for the engine's user to take */
    unsigned effort;      /* spent on a fork at once; what that leaves undecided is pending */
    struct path *replay;  /* borrowed; if set, its model gives every symbol its value and nothing forks */
    GPtrArray *equations; /* if set too, a branch takes an equation to hold, and adds it here */
    bool moves_layout;    /* a process starts with its stack and heap elsewhere, as in another real run */
    bool has_target;      /* the job has no finds, but whoever steps it will stop at some */
    uint64_t block_limit; /* the interpreter returns at this block count; a fork lowers it */
    uint64_t last_query;  /* the address of the step that last used the solver */
    /* Until the running state is left, its choices follow its model and go onto this trail, if it is not
     * NULL. A trail with no start gets the checkpoint. Both are borrowed. */
    struct trail *trail;
    struct state **trail_start;
    uint64_t instructions, forks, traces;
    uint64_t steps, page_lookups, page_misses; /* for driver_work */
    uint64_t bytes_matched;                    /* see machine_matched */
    struct watcher *watcher;                   /* only while an instrumented instruction runs */
    struct observer *observer; /* only while a summary or a system call that is inspected runs */
    uint32_t ignored_options;  /* by an engine that lacks their layer */

    /* For firmware; else NULL. It does a guest's load or store, unless it returns false. */
    bool (*access_device)(struct machine *machine, struct value address, unsigned size, struct value *data,
                          bool is_store);
    struct state *before_read; /* with no path: the running state before it last read a device; or NULL */

    struct tlb readable, writable;
    alignas(16) uint8_t workspace[DRIVER_WORKSPACE]; /* for compiled code: VEX spills registers into it */
    struct value frame[ARCH_MAX_SLOTS + DRIVER_TEMPORARIES];
};

static inline struct driver *driver_of(struct machine *machine) { return (struct driver *)machine; }

static inline bool driver_has_option(const struct driver *driver, enum option_bit option) {
    return driver->state->options & option & ~driver->ignored_options;
}

struct driver *driver_new(const struct arch *arch);
/* Its states must be freed first. */
void driver_free(struct driver *driver);

/* All that it has done, in units of about a nanosecond. It is counted, so it does not depend on the load. */
uint64_t driver_work(const struct driver *driver);

/* Consumes the state. One whose path is pending can be looked at, but not run. */
void driver_enter(struct driver *driver, struct state *state);
/* Returns the running state, owned. */
struct state *driver_leave(struct driver *driver);

/* Sets a step aside, so that the driver can serve other states meanwhile. Temporaries are not kept. */
struct driver_pause {
    struct state *step_start;
    uint64_t step_constructions, block_limit;
    GPtrArray *siblings;
    struct observer *observer;
    struct arena scratch;
    jmp_buf unwind;
};
/* As driver_leave and driver_enter. */
struct state *driver_pause(struct driver *driver, struct driver_pause *pause);
void driver_resume(struct driver *driver, struct driver_pause *pause, struct state *state);

/* Brackets a step that is not an instruction. After a step has unwound, it is already ended. */
void driver_begin_step(struct driver *driver);
void driver_end_step(struct driver *driver);

/* Takes the path's checkpoint, at the start of this step, unless it has one. */
void driver_using_symbol(struct driver *driver);
/* A conditional jump that ends a block: returns where the running state goes on. */
uint64_t driver_branch(struct driver *driver, const struct expr *condition, uint64_t taken,
                       uint64_t otherwise);
/* Makes a sibling at the start of this step, for which it consumes `path`. `holds` is the running state's
 * choice, which it made when it had `constraints`. The result is borrowed. */
struct state *driver_fork(struct driver *driver, struct path *path, bool holds, size_t constraints);

/* The first of `count` variables that are this path's symbol of that name, declared at its first use. */
uint32_t driver_symbol(struct driver *driver, const char *name, uint32_t count);
/* The same for a name that is known to be new. */
uint32_t driver_declare(struct driver *driver, const char *name, uint32_t count);
/* Sets `before_read`, which lasts until the state is left. */
void driver_keep_read(struct driver *driver);
/* A variable, or in a replay its value. */
struct value driver_variable(struct driver *driver, uint32_t number);
