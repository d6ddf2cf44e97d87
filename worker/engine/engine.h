/* The engine advances the driver's running state. It is a stack of layers: the first that takes the step does
 * it.
 *
 * Forks leave their siblings in the driver. A path that ends, for whatever reason, stays the running state
 * and has a final phase. */
#pragma once

#include "worker/engine/steering.h"
#include "worker/vex/block_cache.h"

#include <stdatomic.h>

struct engine {
    struct driver *driver;
    struct program *program;
    const struct steering *steering;
    struct block_cache *blocks;
    GHashTable *hooks;          /* address -> struct hook *, borrowed */
    GHashTable *stops;          /* addresses at which a step always ends */
    GHashTable *names, *places; /* address -> its description */
    bool single;                /* this step runs at most one instruction */

    const uint64_t *extra_stops; /* the library's, for the step in progress */
    size_t extra_stop_count;
    struct hook *outer;      /* if not NULL, it is asked first for each step of code or system call */
    struct hook *procedure;  /* the library's, for the step in progress */
    struct unicorn *unicorn; /* NULL until first needed */
    uint64_t unicorn_blocks;
    atomic_bool *progress; /* for a watchdog; may be NULL */
};

static inline void engine_show_progress(const struct engine *engine) {
    if (engine->progress) atomic_store_explicit(engine->progress, true, memory_order_relaxed);
}

struct layer {
    /* Returns false to pass the step on. */
    bool (*process)(struct engine *engine);
    /* Owned text such as "in puts, called from ...", for a step that has failed. NULL for "at" the
     * instruction. */
    char *(*locate)(struct engine *engine);
};

extern const struct layer start_layer, failure_layer, jump_layer, outer_layer, system_call_layer,
    steering_layer, unicorn_layer, hook_layer, vex_layer;

/* Borrows both. */
struct engine *engine_new(struct program *program, const struct steering *steering);
void engine_free(struct engine *engine);

/* To be called before the first step. */
void engine_add_stop(struct engine *engine, uint64_t address);
/* Code from outside the engine that has a say at an address. */
struct hook {
    bool (*run)(struct engine *engine,
                struct hook *hook); /* a whole step; or false, to leave it to the code */
};
/* NULL removes the hook there. It may be called at any time. */
void engine_set_hook(struct engine *engine, uint64_t address, struct hook *hook);
static inline struct hook *engine_hook_at(const struct engine *engine, uint64_t address) {
    return g_hash_table_size(engine->hooks) ? g_hash_table_lookup(engine->hooks, GSIZE_TO_POINTER(address))
                                            : NULL;
}
/* One whole step, as the hook layer takes it. */
void engine_run_summary(struct engine *engine, const struct summary *summary);

/* Loads the program into the running state. `given` is NULL, or as for given_start. */
struct given_list;
void engine_load(struct machine *machine, const struct given_list *given);

/* Whether the user has a target, a hook or steering at this address. */
bool engine_is_watched_at(const struct engine *engine, uint64_t address);
/* Whether anything but the instruction at this address has a say there. */
bool engine_stops_at(struct engine *engine, uint64_t address);
/* The same, with the extra stops of the step in progress. */
bool engine_stops_step_at(struct engine *engine, uint64_t address);

/* Whether the steering layer would take the running state's step. */
bool steering_is_due(struct engine *engine);
/* After an instruction has unwound: if it has failed, tries the other ways to get past it. */
void engine_recover(struct engine *engine);

/* Runs one system call or summary, or up to `blocks` blocks of code. Returns the layer that did. */
const struct layer *engine_step(struct engine *engine, uint64_t blocks);
const struct layer *engine_step_instruction(struct engine *engine);
/* Gives one step to this layer alone, and returns whether it took it. */
bool engine_try(struct engine *engine, const struct layer *layer);
/* Runs code of the caller's that may fork or end the path, but changes nothing before it forks. */
void engine_ask(struct engine *engine, void (*question)(struct machine *machine, void *context),
                void *context);

/* The address with its symbol, and that with its instruction too. Both are borrowed until the next call. */
const char *engine_name(struct engine *engine, uint64_t address);
const char *engine_place(struct engine *engine, uint64_t address);
/* Owned disassembly; NULL if there is no code at the address. `length` may be NULL. */
char *engine_disassemble(struct machine *machine, uint64_t address, size_t *length);
