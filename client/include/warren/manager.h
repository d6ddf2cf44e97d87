/* The simulation manager: named, ordered lists of states (stashes), and the calls that step and sort them.
 *
 * Where it runs. `step`, and any call with `n`, a callback or step parameters, goes in lockstep rounds in
 * this process: one block for each state, in order, with no merging. Otherwise `run` and `explore` search at
 * full speed, in any order: here while the search is small, and then on the workers. A state that reaches a
 * hook of this process, or has its breakpoints, is stepped here.
 *
 * What is durable. A manager with a `coordinator` or a `store` is a job, whose stashes the coordinator owns.
 * Changes wait in this process, and are written, all or none, by warren_manager_sync, before the workers run,
 * when many have piled up, and when the manager is freed. What the workers file is durable at once. Any other
 * manager starts a temporary coordinator only if it comes to need one.
 *
 * States are shared, not copied: while you hold one that is in a stash, reading the stash gives that handle,
 * and what you change in it is changed in the stash.
 *
 * A stash's name is 1 to 64 letters, digits, `_`, `-` or `.`. Writing to a new name makes the stash; reading
 * one that was never made is an error. A NULL name is the default. If a callback returns an error, the call
 * returns it, and the stashes are as they were before that call or round. A callback that is given states
 * cannot step its manager, or take states out of the stash that they are from. */
#pragma once

#include <stdio.h>
#include <warren/state.h>

#define WARREN_ALL "_ALL"   /* as a source: all stashes, in the order in which they were made */
#define WARREN_DROP "_DROP" /* as a destination: none */

struct warren_manager;
struct warren_technique;       /* technique.h */
struct warren_successors;      /* successors.h */
struct warren_step_parameters; /* engine.h */
struct warren_cfg;             /* cfg.h */

/* ---- Lists of states ---- */

/* It holds a reference to each of its states. */
struct warren_state_list;

struct warren_state_list *warren_state_list_new(void);
void warren_state_list_free(struct warren_state_list *list);
size_t warren_state_list_count(const struct warren_state_list *list);
/* Borrowed until the list changes. */
struct warren_state *const *warren_state_list_items(const struct warren_state_list *list);
struct warren_error *warren_state_list_append(struct warren_state_list *list, struct warren_state *state);
/* Keeps the rest in order. */
struct warren_error *warren_state_list_remove(struct warren_state_list *list, size_t first, size_t count);

/* ---- Callbacks ----
 * Each gets the `context` of the options that name it. Outputs start as zero, false or empty. */

typedef struct warren_error *warren_state_test(bool *result, void *context, struct warren_state *state);
typedef struct warren_error *warren_manager_test(bool *result, void *context, struct warren_manager *manager);
typedef struct warren_error *warren_manager_action(void *context, struct warren_manager *manager);
typedef struct warren_error *warren_list_function(struct warren_state_list *result, void *context,
                                                  struct warren_state *const *states, size_t count);

/* ---- Error records ---- */

/* A state as it was before a step that failed, and the error, with its trace. */
struct warren_error_record;

struct warren_error *warren_error_record_new(struct warren_error_record **record, struct warren_state *state,
                                             const struct warren_error *error);
struct warren_error_record *warren_error_record_ref(struct warren_error_record *record);
void warren_error_record_unref(struct warren_error_record *record);
struct warren_state *warren_error_record_state(const struct warren_error_record *record);
const struct warren_error *warren_error_record_error(const struct warren_error_record *record);
/* Returns an owned copy of the error. */
struct warren_error *warren_error_record_reraise(const struct warren_error_record *record);
/* Shows the error, and is then warren_state_debug. */
struct warren_error *warren_error_record_debug(const struct warren_error_record *record, FILE *input,
                                               FILE *output);
/* A prompt at which to inspect and step a copy of the state, until `quit` or the end of the input. */
struct warren_error *warren_state_debug(struct warren_state *state, FILE *input, FILE *output);

/* ---- Making a manager ---- */

/* Which errors of a step become error records. Any other ends the call. */
enum warren_resilience {
    WARREN_RESILIENCE_DEFAULT, /* EXECUTION, UNSAT and VALUE */
    WARREN_RESILIENCE_ALL,     /* also CALLBACK, MISUSE and INPUT, as from a faulty hook */
    WARREN_RESILIENCE_LISTED,  /* those in `resilient_codes`, which may be none */
};

enum warren_completion { WARREN_COMPLETE_ANY, WARREN_COMPLETE_ALL };

struct warren_stash_content {
    const char *name;
    struct warren_state *const *states;
    size_t count;
};

struct warren_manager_options {
    size_t size;
    /* If this and `stashes` are both NULL, `active` has the project's entry state. */
    struct warren_state *const *active_states;
    size_t active_count;
    /* In place of the standard ones: active, stashed, pruned, unsat, deadended, unconstrained and crashed. */
    const struct warren_stash_content *stashes;
    size_t stash_count;
    struct warren_error_record *const *errored;
    size_t errored_count;

    bool no_hierarchy; /* `merge` then takes a group in order, and not its closest relatives first */
    enum warren_resilience resilience;
    uint32_t resilient_codes; /* 1 << code for each */
    bool save_unsat;
    const char *const *auto_drop; /* stashes that discard what they are given; ends with NULL */
    enum warren_completion completion_mode;
    /* If not NULL, it folds the techniques' answers instead. */
    struct warren_error *(*completion_func)(bool *complete, void *context, const bool *answers, size_t count);
    struct warren_technique *const *techniques;
    size_t technique_count;
    /* Angr's `suggestions`: gets advice on each state that goes to `interrupted`. */
    void (*suggest)(void *context, const char *advice);

    const char *coordinator; /* --coordinator: the manager is a new job in that cluster */
    const char *keys;        /* --keys */
    const char *name;        /* --name */
    const char *store;       /* --store: a new job in a local store, which outlives the manager */
    unsigned workers;        /* --workers, without a cluster; by default, one for each processor */
    const char *executable; /* `warren`, to start them with; by default, the one installed with the library */

    /* Called about every 20 ms in a long call. An error ends the call, as warren_manager_interrupt does.
     * Reading a stash from it halts the workers. */
    struct warren_error *(*poll)(void *context);
    void *context;
    warren_release *release; /* when this manager and its copies have gone */
};

struct warren_error *warren_manager_new(struct warren_manager **manager, struct warren_project *project,
                                        const struct warren_manager_options *options);
/* The manager of the job that a project of warren_project_attach belongs to. A job that is running is paused
 * until the manager is freed. A search at full speed replaces its targets with that call's, and leaves it
 * paused. The options must give no states, `coordinator` or `store`. */
struct warren_error *warren_manager_attach(struct warren_manager **manager, struct warren_project *project,
                                           const struct warren_manager_options *options);
/* New stashes of the same states, or with `deep` of copies. Options and techniques are shared. The copy is no
 * part of the job, and is not durable. */
struct warren_error *warren_manager_copy(struct warren_manager **copy, struct warren_manager *manager,
                                         bool deep);
struct warren_manager *warren_manager_ref(struct warren_manager *manager);
/* To learn whether the last changes were written, call warren_manager_sync first. */
void warren_manager_unref(struct warren_manager *manager);

struct warren_project *warren_manager_project(const struct warren_manager *manager);
/* Its id at the coordinator, or 0 if it has needed none. */
uint64_t warren_manager_job(const struct warren_manager *manager);
/* For a job. On success, the stashes as they are now survive the death of any process. */
struct warren_error *warren_manager_sync(struct warren_manager *manager);
/* The call in progress, or else the next that steps or walks a stash, returns WARREN_ERROR_INTERRUPTED. No
 * state is lost. This alone may be called from a signal handler or another thread. */
void warren_manager_interrupt(struct warren_manager *manager);

/* ---- Reading and writing stashes ----
 * Only the states that are asked for are fetched. The default stash is `active`. */

/* In the order in which they were made; NULL past the last. */
const char *warren_manager_stash_name(const struct warren_manager *manager, size_t index);
bool warren_manager_has_stash(const struct warren_manager *manager, const char *stash);
struct warren_error *warren_manager_count(size_t *count, struct warren_manager *manager, const char *stash);
struct warren_error *warren_manager_get(struct warren_state **state, struct warren_manager *manager,
                                        const char *stash, size_t index);
/* Appends to `states` up to `count` of them, from `first` on. */
struct warren_error *warren_manager_range(struct warren_state_list *states, struct warren_manager *manager,
                                          const char *stash, size_t first, size_t count);
/* Appends. With no states it only makes the stash. */
struct warren_error *warren_manager_populate(struct warren_manager *manager, const char *stash,
                                             struct warren_state *const *states, size_t count);
/* Replaces all that the stash has. */
struct warren_error *warren_manager_assign(struct warren_manager *manager, const char *stash,
                                           struct warren_state *const *states, size_t count);

/* Error records are in no stash, and `errored` is not a name for one. */
size_t warren_manager_errored_count(const struct warren_manager *manager);
struct warren_error *warren_manager_errored(struct warren_error_record **record,
                                            struct warren_manager *manager, size_t index);

/* ---- Stepping ---- */

/* What a filter says of a state. With no stash, or the one that is being stepped, it is stepped. */
struct warren_filing {
    const char *stash;          /* it must stay valid until the next callback is called */
    struct warren_state *state; /* consumed: takes the state's place; may be NULL */
};

typedef struct warren_error *warren_filter(struct warren_filing *filing, void *context,
                                           struct warren_state *state);

struct warren_step_options {
    size_t size;
    const char *stash;        /* active */
    const char *target_stash; /* `stash` */
    warren_filter *filter_func;
    warren_state_test *selector_func; /* a state that fails it stays as it is */
    /* In place of the engine. `*successors` is consumed. */
    struct warren_error *(*successor_func)(struct warren_successors **successors, void *context,
                                           struct warren_state *state,
                                           const struct warren_step_parameters *parameters);
    warren_manager_action *step_func; /* after the round has been filed */
    /* Gets the error records, which the manager then does not keep. */
    struct warren_error *(*error_list)(void *context, struct warren_error_record *record);
    void *context;
    const struct warren_step_parameters *parameters; /* for the engine */
};

/* One round. A state with no successor goes to `deadended`, or to `crashed` if the guest has crashed. One
 * whose step the solver could not decide goes to `interrupted`. */
struct warren_error *warren_manager_step(struct warren_manager *manager,
                                         const struct warren_step_options *options);

struct warren_run_options {
    size_t size;
    const char *stash; /* active; it overrides that of `step` */
    bool has_n;        /* at most `n` rounds */
    uint64_t n;
    warren_manager_test *until; /* asked after each round */
    void *context;
    const struct warren_step_options *step; /* for each round */
};

/* Until the stash is empty, or the techniques say that the manager is complete. */
struct warren_error *warren_manager_run(struct warren_manager *manager,
                                        const struct warren_run_options *options);

/* A state meets it if it meets any part. */
struct warren_condition {
    const uint64_t *addresses;
    size_t address_count;
    /* As for --find, ending with NULL: "main+0x20", "stdout:granted", "exit:0", "crash", "plugin:NAME". If
     * only some inputs meet one, they fork off. */
    const char *const *where;
    warren_state_test *test; /* asked at the start of each step, so the search goes in lockstep */
    void *context;
};

struct warren_explore_options {
    size_t size;
    struct warren_condition find, avoid;
    const char *find_stash;  /* found */
    const char *avoid_stash; /* avoid */
    struct warren_cfg *cfg;  /* states that it shows cannot reach a find address are avoided */
    uint64_t num_find;       /* new finds to stop at: 1 by default, and UINT64_MAX for all */
    bool avoid_priority;     /* for a state that meets both */
    const struct warren_run_options *run;
};

/* Each find is replayed with its input. One that does not get there again is an error record instead. */
struct warren_error *warren_manager_explore(struct warren_manager *manager,
                                            const struct warren_explore_options *options);

/* ---- What it has shown ---- */

enum warren_verdict { WARREN_INCOMPLETE, WARREN_FOUND, WARREN_EXHAUSTED };

/* One allocation, for warren_free. Both lists end with NULL. */
struct warren_result {
    enum warren_verdict verdict; /* finds count from the last `explore` on */
    bool complete; /* there are enough finds, or every path has reached its end, a find or an avoid */
    const char *const *reasons; /* why not: what is waiting, and what was dropped, cut or lost to errors */
    const char *const *assumes; /* what the paths rest on beyond their input */
};

struct warren_error *warren_manager_result(struct warren_result **result, struct warren_manager *manager);

/* ---- Sorting states ----
 * Without a callback, moving and splitting touch no state, and take microseconds for a million. */

struct warren_move_options {
    size_t size;
    const char *from_stash, *to_stash;
    warren_state_test *filter_func; /* by default, all */
    void *context;
};

/* Appends to the destination, and keeps the order on both sides. `move` needs both names. */
struct warren_error *warren_manager_move(struct warren_manager *manager,
                                         const struct warren_move_options *options);
/* From active to stashed. */
struct warren_error *warren_manager_stash(struct warren_manager *manager,
                                          const struct warren_move_options *options);
/* From stashed to active. */
struct warren_error *warren_manager_unstash(struct warren_manager *manager,
                                            const struct warren_move_options *options);
/* From active to WARREN_DROP. */
struct warren_error *warren_manager_drop(struct warren_manager *manager,
                                         const struct warren_move_options *options);
/* From active to pruned, those that pass the filter and are unsatisfiable. It reads every state. */
struct warren_error *warren_manager_prune(struct warren_manager *manager,
                                          const struct warren_move_options *options);

/* The first callback that is given decides. States that it leaves out are dropped. */
struct warren_split_options {
    size_t size;
    /* `limit` does not apply. */
    struct warren_error *(*stash_splitter)(struct warren_state_list *stay, struct warren_state_list *go,
                                           void *context, struct warren_state *const *states, size_t count);
    warren_list_function *stash_ranker;
    /* The lowest key comes first, and equal ones keep their order. */
    struct warren_error *(*state_ranker)(double *key, void *context, struct warren_state *state);
    void *context;
    bool has_limit; /* the first `limit` stay; otherwise 8 */
    size_t limit;
    const char *from_stash; /* active */
    const char *to_stash;   /* stashed */
};

struct warren_error *warren_manager_split(struct warren_manager *manager,
                                          const struct warren_split_options *options);

/* At least one of the two functions is needed. */
struct warren_apply_options {
    size_t size;
    /* `result` starts with the state alone, and what is left in it takes the state's place. */
    struct warren_error *(*state_func)(struct warren_state_list *result, void *context,
                                       struct warren_state *state);
    warren_list_function *stash_func; /* gets the original states, and overrides state_func's results */
    void *context;
    const char *stash;    /* active */
    const char *to_stash; /* `stash`; if it is another, the originals stay too */
};

struct warren_error *warren_manager_apply(struct warren_manager *manager,
                                          const struct warren_apply_options *options);

struct warren_merge_options {
    size_t size;
    /* `*merged` is consumed. Leaving it NULL puts the group back as it is. By default, warren_state_merge. */
    struct warren_error *(*merge_func)(struct warren_state **merged, void *context,
                                       struct warren_state *const *states, size_t count);
    /* States with equal keys form a group. By default, those with the same address and call stack. */
    struct warren_error *(*merge_key)(uint64_t *key, void *context, struct warren_state *state);
    void *context;
    const char *stash; /* active */
    bool no_prune;
};

/* Leaves the states that are alone in their group, and then what each group has become. */
struct warren_error *warren_manager_merge(struct warren_manager *manager,
                                          const struct warren_merge_options *options);
