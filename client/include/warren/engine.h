/* Engines step states. An engine is a list of layers, of which the leftmost is asked first.
 *
 * A step is one block, hook, summary or system call. What makes it differ from the real program, such as a
 * slice of a block or a layer of the user's, is listed in the `assumes` of its successors, and their finds
 * are replayed from after it. */
#pragma once

#include <warren/plugin.h>
#include <warren/successors.h>

/* ---- A step ---- */

struct warren_step_parameters {
    size_t size;
    struct warren_engine *engine; /* by default, the project's */
    bool is_inline;               /* the state itself is stepped, and is its own last successor */
    bool has_force_addr;          /* the step starts at `force_addr`, wherever the state is */
    struct warren_address force_addr;
    const struct warren_hook_options *procedure; /* runs as if hooked here; `release` is not called */

    /* The rest is for the VEX layer. */
    struct warren_block *irsb; /* runs in place of the code; what would shape a block is then ignored */
    /* A statement runs if its index is at least `skip_stmts`, at most `last_stmt`, and in `whitelist`. The
     * exit at the block's end needs no `last_stmt`, and WARREN_DEFAULT_STATEMENT in any whitelist. */
    size_t skip_stmts;
    bool has_last_stmt;
    size_t last_stmt;
    const int64_t *whitelist;
    size_t whitelist_count;
    bool thumb; /* as if the address were odd; only ARM heeds it */
    /* The block ends before any of these but its first instruction. A symbolic jump reaches them however
     * many other targets it has. */
    const uint64_t *extra_stop_points;
    size_t extra_stop_point_count;
    bool has_opt_level; /* 0 compiles each instruction by itself; 1, the default, and 2 the whole block */
    unsigned opt_level;
    const uint8_t *insn_bytes; /* run as if they were at the address; their number overrides `max_size` */
    size_t insn_byte_count;
    size_t max_size;     /* angr's `size`: at most 400, which is the default */
    size_t num_inst;     /* at most 99, which is the default */
    unsigned traceflags; /* not 0: the artifact `trace` lists the block's statements */
};

/* One step, by the engine of the parameters. The state must be satisfiable.
 *
 * If Warren cannot go on, the result is a WARREN_ERROR_EXECUTION, or the error of the callback that failed.
 * Where only some inputs fail, or some instructions have run first, there is instead a successor with the
 * status WARREN_FAILED, whose own step gives the error. */
struct warren_error *warren_project_successors(struct warren_successors **successors,
                                               struct warren_project *project, struct warren_state *state,
                                               const struct warren_step_parameters *parameters);
/* The same by this engine, whatever the parameters name. */
struct warren_error *warren_engine_process(struct warren_successors **successors,
                                           struct warren_engine *engine, struct warren_state *state,
                                           const struct warren_step_parameters *parameters);

/* Whether only this process can step the state: it has breakpoints or an option that workers lack, or the
 * project's default engine is the user's. */
bool warren_state_is_local(const struct warren_state *state);

/* ---- Layers ---- */

struct warren_layer;

/* The default engine has them all, in this order. */
enum warren_stock_layer {
    WARREN_LAYER_FAILURE,        /* ends paths that have exited or crashed, and raises the errors of others */
    WARREN_LAYER_SYSCALL,        /* the modelled kernel */
    WARREN_LAYER_HOOKS,          /* `procedure`, hooks, summaries and the job's steering */
    WARREN_LAYER_UNICORN,        /* under UNICORN, a concrete stretch as one step */
    WARREN_LAYER_SUPER_FASTPATH, /* this and the next three take no step, but switch on their part of one */
    WARREN_LAYER_TRACK_ACTIONS,
    WARREN_LAYER_INSPECT,
    WARREN_LAYER_RESILIENCE,
    WARREN_LAYER_VEX, /* a block; it declines an address that is not a number */
    WARREN_STOCK_LAYERS
};

/* It is never freed. NULL if there is no such layer. */
struct warren_layer *warren_layer_stock(enum warren_stock_layer layer);

struct warren_layer_options {
    size_t size;
    const char *name; /* for `assumes` and errors */
    /* Either adds successors and sets `processed`, or calls warren_process_successors, after which it may
     * look at the result. `parameters` is never NULL, and has every field of this release. */
    struct warren_error *(*process_successors)(void *context, struct warren_successors *successors,
                                               const struct warren_step_parameters *parameters);
    void *context;
    warren_release *release;
    /* If there are any, blocks end before them, and of the addresses that are numbers the layer is asked only
     * at these. Workers then run the rest of the program at full speed. */
    const uint64_t *addresses;
    size_t address_count;
};

struct warren_error *warren_layer_new(struct warren_layer **layer,
                                      const struct warren_layer_options *options);
struct warren_layer *warren_layer_ref(struct warren_layer *layer);
void warren_layer_unref(struct warren_layer *layer);
const char *warren_layer_name(const struct warren_layer *layer);

/* For a layer: passes the step to those on its right, perhaps with other parameters. */
struct warren_error *warren_process_successors(struct warren_successors *successors,
                                               const struct warren_step_parameters *parameters);

/* ---- Engines ---- */

enum { WARREN_MAX_LAYERS = 64 };

struct warren_error *warren_engine_new(struct warren_engine **engine, struct warren_project *project,
                                       struct warren_layer *const *layers, size_t count);
struct warren_engine *warren_engine_ref(struct warren_engine *engine);
void warren_engine_unref(struct warren_engine *engine);
struct warren_project *warren_engine_project(const struct warren_engine *engine);
/* From the left; NULL past the last. */
struct warren_layer *warren_engine_layer(const struct warren_engine *engine, size_t index);
/* The state that it is stepping, or NULL. */
struct warren_state *warren_engine_state(const struct warren_engine *engine);

struct warren_engine *warren_project_default_engine(struct warren_project *project);
/* NULL brings back the stock layers, and those of the job's plugins. */
struct warren_error *warren_project_set_default_engine(struct warren_project *project,
                                                       struct warren_engine *engine);

/* Puts the layer leftmost in the default engine of each process that runs the job. Replays run it
 * again, so it must depend on its state alone, and the guards of its exits must exclude each other. */
struct warren_error *warren_plugin_add_layer(struct warren_plugin *plugin, struct warren_layer *layer);
