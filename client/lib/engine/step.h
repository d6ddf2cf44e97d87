/* The library's engine: one step at a time, through layers.
 *
 *   engine.c       layers, engines, and a step from beginning to end
 *   layers.c       the stock layers that are the worker's own
 *   block_layer.c  the VEX layer, and watch.c what it sees within an instruction
 *   effects.c      what a summary or a system call has read and written
 *   exits.c        from a state that has left the step to the lists of successors.c
 *
 * A stock layer runs a copy of the step's state. Where that forks, the sibling is run on too, so that every
 * successor has made one whole step. No terms are reclaimed during a step. */
#pragma once

#include "client/lib/api/base.h"
#include "worker/vex/step_block.h"

/* Siblings beyond these are successors as they are: a symbolic size may fork without end. */
enum { STEP_MAX_FORKS = 4096 };

/* ---- Layers and engines ---- */

struct warren_layer {
    size_t references; /* 0 for a stock layer */
    struct warren_layer_options options;
};

struct warren_engine {
    size_t references; /* each also holds the project; those of `struct stepping` do not */
    size_t project_references;
    struct warren_project *project;
    GArray *stops;  /* the addresses of its layers */
    unsigned stock; /* a bit for each enum warren_stock_layer that it has */
    struct warren_state *state;
    size_t count;
    struct warren_layer *layers[WARREN_MAX_LAYERS];
};

struct stepping {
    struct hook outer; /* through which the worker's engine reaches the plugins' layers */
    struct warren_project *project;
    struct warren_engine *job_engine;  /* the plugins' layers and the stock ones */
    struct warren_engine *user_engine; /* the default in its place, or NULL */
    struct step_cache *blocks;         /* NULL until first used */
    bool is_in_block;
    unsigned depth; /* of steps within steps */
    uint64_t last_breakpoint;
};

struct stepping *stepping_of(struct warren_project *project);
bool layer_is_asked(const struct warren_layer *layer, const struct state *state);
bool outer_run(struct engine *engine, struct hook *outer);

typedef struct warren_error *layer_function(void *context, struct warren_successors *step,
                                            const struct warren_step_parameters *parameters);
layer_function failure_process, syscall_process, hooks_process, unicorn_process, block_process;

/* ---- A step ---- */

/* An array that seldom outgrows its own room. */
struct state_list {
    size_t count, room;
    struct warren_state **items; /* NULL while they are in `few` */
    struct warren_state *few[2];
};

struct warren_successors {
    size_t references;
    struct warren_project *project;
    struct warren_engine *engine;
    struct warren_state *initial;
    struct warren_state *state; /* `initial` itself until step_own_state, or if the step is inline */
    struct warren_address address;
    bool is_processed, is_inline, has_lost;
    struct state_list lists[WARREN_ALL_SUCCESSORS + 1];
    struct warren_artifacts artifacts;
    uint64_t block_address;
    const uint8_t *code; /* of the block, in one allocation with artifacts.insn_addrs */
    struct slot *own_artifacts;

    /* While it is in progress. */
    size_t next_layer;
    const struct warren_layer *user_layer; /* whose code is running, or NULL */
    bool is_edited;                        /* no replay could repeat it */
};

struct warren_successors *successors_new(struct warren_state *state);
/* Takes a reference. */
void successors_list(struct warren_successors *step, enum warren_successor_list list,
                     struct warren_state *state);
/* Makes an inline step's own state its last successor. */
void successors_finish_inline(struct warren_successors *step);

/* To be called before the step's state is changed, or shown to the user. */
void step_own_state(struct warren_successors *step);
/* The step departs from the real program in this way. */
void step_depart(struct warren_successors *step, const char *assumption);
/* The state's options, less those whose layer the step's engine lacks. */
uint32_t step_options(const struct warren_successors *step, const struct state *state);

/* The error of a state that has failed. */
struct warren_error *step_failure(struct warren_project *project, struct warren_state *state);

/* ---- Exits ---- */

/* How a state has left the step. It is already at the target, or has ended. */
struct exit {
    struct value guard;
    bool adds_guard;  /* or else the path has it already, or is not to have it */
    bool shows_guard; /* as a constraint that has been added */
    bool is_conditional;
    bool may_be_return; /* its jumpkind is WARREN_JUMP_RET if it pops a frame */
    enum warren_jumpkind jumpkind;
    int64_t statement;
    uint64_t instruction, source;
    GPtrArray *actions; /* borrowed, or NULL */
};

/* An unconditional one, from no block. */
struct exit exit_of_step(const struct warren_successors *step, enum warren_jumpkind jumpkind);
/* Consumes the state. */
struct warren_error *exits_add(struct warren_successors *step, struct state *state, struct exit exit);
/* Moves the driver's siblings from `first` on to the end of `states`. */
void take_siblings(GPtrArray *states, struct driver *driver, unsigned first);
/* Consumes a state, and runs `layer` on it and on the siblings that must begin again; then faults are
 * delivered. Appends all that results to `states`, where those that are unsatisfiable are pending. */
struct warren_error *run_layer(GPtrArray *states, struct warren_project *project, struct state *state,
                               const struct layer *layer);
/* The whole step is that, on a copy of its state. */
struct warren_error *take_plain_step(struct warren_successors *step, const struct layer *layer);
GPtrArray *state_array_new(void);

/* ---- History ---- */

struct call_change {
    bool pushes, pops;
    uint64_t function;
};
/* Records the step, and moves the call stack. */
struct call_change history_record(struct warren_successors *step, struct warren_state *handle,
                                  const struct exit *exit);

struct action_record {
    struct warren_action action;
    unsigned value_count;
    const struct expr *values[5];
};

/* An array that holds references to actions. `earlier` may be NULL; else its first `count` are shared. */
GPtrArray *actions_new(const GPtrArray *earlier, unsigned count);
/* Copies the record, with its name and dependencies. */
void actions_add(GPtrArray *actions, const struct action_record *record);

/* Up to 8 bytes within a page that is mapped. */
struct value peek_memory(struct driver *driver, const struct state *state, uint64_t address, unsigned size);
/* The return address of a function that has just been entered, or 0 if it is not plain. */
uint64_t peek_return_address(struct driver *driver, struct state *state);

/* ---- Inspection ---- */

enum { MAX_ATTRIBUTES = 7 };

struct attribute {
    const struct expr *term; /* in the state's numbers */
    const char *text;
    bool is_writable;
};

/* The attributes are in the order of inspect.c's table. */
struct warren_inspection {
    enum warren_event event;
    enum warren_when when;
    struct attribute attributes[MAX_ATTRIBUTES];
    struct warren_successors *step;
    struct warren_state *state;
};

/* A bit for each event that the state has a breakpoint on, if the step's engine inspects. */
uint32_t inspected_events(const struct warren_successors *step, const struct state *state);
static inline bool is_inspected(const struct warren_successors *step, const struct state *state,
                                enum warren_event event) {
    return state->breakpoints && inspected_events(step, state) >> event & 1;
}
/* Calls the breakpoints, which may change the attributes. */
struct warren_error *inspect(struct warren_successors *step, struct warren_state *state,
                             struct warren_inspection *event);
/* The same for a state that is in no handle, and keeps its place in memory. */
struct warren_error *inspect_bare(struct warren_successors *step, struct state *state,
                                  struct warren_inspection *event);
struct attribute attribute_number(const struct warren_successors *step, uint64_t number);

/* The places of attributes that memory, registers and temporaries have in common. */
enum { ACCESS_PLACE, ACCESS_DATA, ACCESS_LENGTH, ACCESS_CONDITION, ACCESS_ENDNESS, ACCESS_NAME };
/* Such an event, before it happens and with no data. */
struct warren_inspection access_event(const struct warren_successors *step, enum warren_event kind,
                                      struct attribute place, unsigned width);

struct effects {
    struct observer observer;
    struct warren_successors *step;
    GHashTable *logs; /* struct state * -> its accesses; NULL if none is wanted */
};

/* Returns the observer for the driver, or NULL if the step needs none. */
struct observer *effects_init(struct effects *effects, struct warren_successors *step);
void effects_clear(struct effects *effects);
/* For one of the states that have resulted. `*actions` is made if there are any. */
struct warren_error *effects_raise(GPtrArray **actions, const struct effects *effects, struct state *state);

typedef struct warren_successors warren_successors;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(warren_successors, warren_successors_unref)
