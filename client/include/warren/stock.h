/* The stock techniques, for warren_manager_use_technique. docs/steering.md says what each does.
 *
 * Each runs on the workers unless it is given a callback, or something else here says that it keeps the
 * manager in lockstep. Zero, false and NULL stand for the defaults, and a technique serves one manager. */
#pragma once

#include <warren/cfg.h>
#include <warren/plugin.h>
#include <warren/technique.h>

/* As --technique NAME:KEY=VALUE,... The parameters end with NULL, and may be NULL. A place is written as for
 * --find, or as `@` and the hex digits of an address in the running program. */
struct warren_error *warren_technique_by_name(struct warren_technique **technique,
                                              struct warren_project *project, const char *name,
                                              const char *const *parameters);

/* ---- The order ---- */

struct warren_error *warren_technique_dfs(struct warren_technique **technique, struct warren_project *project,
                                          const char *deferred_stash);

struct warren_unique_search_options {
    size_t size;
    /* From 0 to 1. By default it compares how often each has run each block. */
    struct warren_error *(*similarity_func)(double *similarity, void *context, struct warren_state *a,
                                            struct warren_state *b);
    void *context;
    warren_release *release;
    const char *deferred_stash; /* deferred */
};

struct warren_error *warren_technique_unique_search(struct warren_technique **technique,
                                                    struct warren_project *project,
                                                    const struct warren_unique_search_options *options);

struct warren_stochastic_search_options {
    size_t size;
    /* It keeps the manager in lockstep. By default, the first state that is stepped. */
    struct warren_state *start_state;
    bool has_restart_prob, has_seed;
    double restart_prob; /* 0.0001 */
    uint32_t seed;       /* 42 */
};

struct warren_error *
warren_technique_stochastic_search(struct warren_technique **technique, struct warren_project *project,
                                   const struct warren_stochastic_search_options *options);

/* Angr's ExecuteAddressGoal, or with a test of the arguments its CallFunctionGoal. */
struct warren_goal {
    uint64_t address;
    warren_state_test *test; /* whether a state that is there satisfies it; gets the director's context */
};

struct warren_director_options {
    size_t size;
    const struct warren_goal *goals;
    size_t goal_count;
    uint64_t peek_blocks;         /* 100 */
    uint64_t peek_functions;      /* 5 */
    uint64_t num_fallback_states; /* 5 */
    struct warren_error *(*goal_satisfied_callback)(void *context, size_t goal, struct warren_state *state,
                                                    struct warren_manager *manager);
    void *context;
    warren_release *release;
};

struct warren_error *warren_technique_director(struct warren_technique **technique,
                                               struct warren_project *project,
                                               const struct warren_director_options *options);

/* It counts from the next round, or the next search at full speed. */
struct warren_error *warren_director_add_goal(struct warren_technique *director,
                                              const struct warren_goal *goal);

/* ---- Bounds ---- */

struct warren_error *warren_technique_length_limiter(struct warren_technique **technique,
                                                     struct warren_project *project, uint64_t max_length,
                                                     bool drop);

struct warren_loop_seer_options {
    size_t size;
    bool has_bound;
    uint64_t bound;
    warren_state_test *bound_reached; /* whether to discard a state that is past the bound */
    void *context;
    warren_release *release;
    const char *discard_stash; /* spinning */

    /* The rest is not for the local one. */
    struct warren_cfg *cfg;    /* by default it recovers one */
    const uint64_t *functions; /* only the loops of these */
    size_t function_count;
    const uint64_t *loops; /* only those with these headers */
    size_t loop_count;
    bool use_header;
    bool spare_concrete_loops; /* angr's limit_concrete_loops=False */
};

struct warren_error *warren_technique_loop_seer(struct warren_technique **technique,
                                                struct warren_project *project,
                                                const struct warren_loop_seer_options *options);
struct warren_error *warren_technique_local_loop_seer(struct warren_technique **technique,
                                                      struct warren_project *project,
                                                      const struct warren_loop_seer_options *options);
/* What the loop seer has counted for a state since it last entered that loop; 0 if it is not inside. */
struct warren_error *warren_loop_seer_trips(uint64_t *trips, struct warren_technique *loop_seer,
                                            struct warren_state *state, uint64_t header);

struct warren_error *warren_technique_bucketizer(struct warren_technique **technique,
                                                 struct warren_project *project);
struct warren_error *warren_technique_timeout(struct warren_technique **technique,
                                              struct warren_project *project, double seconds);
struct warren_error *warren_technique_stub_stasher(struct warren_technique **technique,
                                                   struct warren_project *project);
struct warren_error *warren_technique_oppologist(struct warren_technique **technique,
                                                 struct warren_project *project);

/* ---- Merging ---- */

struct warren_veritesting_options {
    size_t size;
    const uint64_t *boundaries;
    size_t boundary_count;
    bool has_loop_unrolling_limit;
    uint64_t loop_unrolling_limit; /* 10 */
    bool enable_function_inlining;
    /* Both are asked before each instruction. The one ends the region, and the other takes that state out. */
    warren_state_test *terminator, *deviation_filter;
    void *context;
    warren_release *release;
};

struct warren_error *warren_technique_veritesting(struct warren_technique **technique,
                                                  struct warren_project *project,
                                                  const struct warren_veritesting_options *options);

struct warren_manual_mergepoint_options {
    size_t size;
    uint64_t address;
    uint64_t wait_counter; /* 10 */
    bool no_prune;
};

struct warren_error *
warren_technique_manual_mergepoint(struct warren_technique **technique, struct warren_project *project,
                                   const struct warren_manual_mergepoint_options *options);

/* ---- Following a trace or a slice ---- */

enum warren_tracing_mode { WARREN_TRACE_STRICT, WARREN_TRACE_PERMISSIVE, WARREN_TRACE_CATCH_DESYNC };

struct warren_tracer_options {
    size_t size;
    const uint64_t *trace;
    size_t trace_count;
    bool resiliency;
    size_t keep_predecessors; /* above 0, it keeps the manager in lockstep */
    uint64_t crash_addr;
    bool copy_states; /* untaken branches go to `missed` */
    bool no_fast_forward_to_entry;
    enum warren_tracing_mode mode;
    bool no_aslr;
    bool follow_unsat;
};

struct warren_error *warren_technique_tracer(struct warren_technique **technique,
                                             struct warren_project *project,
                                             const struct warren_tracer_options *options);
/* Appends the last states that the tracer has stepped, the oldest first. */
struct warren_error *warren_tracer_predecessors(struct warren_state_list *states,
                                                struct warren_technique *tracer);

/* To be installed after a tracer with `copy_states`. `fuzz_bitmap` may be NULL. */
struct warren_error *warren_technique_driller_core(struct warren_technique **technique,
                                                   struct warren_project *project, const uint64_t *trace,
                                                   size_t trace_count, const uint8_t *fuzz_bitmap,
                                                   size_t bitmap_size);

/* The statements to run of one block, as in warren_step_parameters. */
struct warren_slice_block {
    uint64_t address;
    const int64_t *whitelist; /* NULL for all */
    size_t whitelist_count;
    bool has_last_stmt;
    size_t last_stmt;
};

struct warren_slicecutor_options {
    size_t size;
    struct warren_cfg *annotated_cfg;        /* a given graph of the exits to take */
    const struct warren_slice_block *blocks; /* any keep the manager in lockstep */
    size_t block_count;
    bool force_taking_exit, force_sat;
};

struct warren_error *warren_technique_slicecutor(struct warren_technique **technique,
                                                 struct warren_project *project,
                                                 const struct warren_slicecutor_options *options);

/* ---- Memory and processors ---- */

struct warren_spiller_options {
    size_t size;
    const char *src_stash;             /* active */
    const char *staging_stash;         /* spill_stage; what that has no room for goes to `spilled` */
    uint64_t min, max;                 /* 5 and 10, if `max` is 0 */
    uint64_t staging_min, staging_max; /* 10 and 20, if `staging_max` is 0 */
    struct warren_error *(*priority_key)(double *key, void *context, struct warren_state *state);
    void *context;
    warren_release *release;
};

struct warren_error *warren_technique_spiller(struct warren_technique **technique,
                                              struct warren_project *project,
                                              const struct warren_spiller_options *options);
/* `min_memory` is in MiB, and 512 by default. */
struct warren_error *warren_technique_memory_watcher(struct warren_technique **technique,
                                                     struct warren_project *project, uint64_t min_memory,
                                                     const char *memory_stash);
/* Sets the number of local workers, 8 by default, unless the manager's options do. */
struct warren_error *warren_technique_threading(struct warren_technique **technique,
                                                struct warren_project *project, unsigned threads);

/* ---- Techniques that a plugin runs on the workers ---- */

/* It needs one of the two functions. */
struct warren_plugin_technique_options {
    size_t size;
    /* Sets `*stash` to cut the state and file it there, which leaves the search incomplete. It is asked once
     * for each arrival, and may keep what it learns in the state's slots. */
    struct warren_error *(*filter)(const char **stash, void *context, struct warren_state *state);
    /* Where `filter` is asked. With none it is asked after every block, which is slower. */
    const uint64_t *addresses;
    size_t address_count;
    /* After each fork, of the 16 newest states that a worker holds, the one with the lowest key runs. */
    double (*rank)(void *context, struct warren_state *state);
    void *context;
    warren_release *release;
};

/* Defines --technique plugin:name=NAME. */
struct warren_error *warren_plugin_add_technique(struct warren_plugin *plugin, const char *name,
                                                 const struct warren_plugin_technique_options *options);
