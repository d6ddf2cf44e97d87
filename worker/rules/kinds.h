/* Each kind's parameters, which have angr's names. docs/steering.md says what they do. */
#pragma once

#include "worker/rules/rule.h"

// clang-format off
#define RULE_KINDS(X)                                                                                    \
    X(bucketizer) X(cfg) X(dfs) X(director) X(driller_core) X(length_limiter) X(local_loop_seer)         \
    X(loop_seer) X(manual_mergepoint) X(memory_watcher) X(oppologist) X(plugin) X(slicecutor) X(spiller) \
    X(stochastic_search) X(stub_stasher) X(threading) X(timeout) X(tracer) X(unique_search)              \
    X(veritesting)
// clang-format on

#define X(name) extern const struct rule_kind rule_##name;
RULE_KINDS(X)
#undef X

/* ---- limits.c ---- */

struct length_limiter {
    struct rule rule;
    uint64_t max_length;
    bool drop;
};

struct timeout {
    struct rule rule;
    double timeout;
};

struct spiller {
    struct rule rule;
    char *src_stash, *staging_stash;
    uint64_t min, max, staging_min, staging_max;
};

struct memory_watcher {
    struct rule rule;
    uint64_t min_memory;
    char *memory_stash;
};

struct threading {
    struct rule rule;
    uint64_t threads;
};

/* Whether this machine has no more than that many bytes free. */
bool memory_is_low(uint64_t bytes);

/* ---- loops.c ---- */

/* Both loop seers. */
struct loop_seer {
    struct rule rule;
    uint64_t bound;
    char *discard_stash;
    GArray *functions, *loops;
    bool use_header, limit_concrete_loops;
    GHashTable *watched; /* a header's address -> struct cfg_loop */
};

/* How often the state has gone round the loop since it last came in; 0 if it is not inside. */
uint64_t loop_seer_trips(const struct loop_seer *seer, const struct state *state, uint64_t header);

/* ---- orders.c ---- */

/* dfs and unique-search. */
struct deferring {
    struct rule rule;
    char *deferred_stash;
    GRand *random;
};

/* Sequences are those of Python's generator, so that a search takes the same turns as angr's. */
void dfs_shuffle(struct deferring *dfs, void **items, size_t count);
/* From 0 to 1, by how often they have run each block. */
double unique_similarity(const struct rule *rule, const struct state *a, const struct state *b);

struct stochastic_search {
    struct rule rule;
    double restart_prob;
    uint64_t seed;
    GRand *random;
    GHashTable *weights; /* address -> double * */
};

/* If it should now, or `must`, it forgets its weights. */
bool stochastic_restarts(struct stochastic_search *search, bool must);
size_t stochastic_choose(struct stochastic_search *search, struct state *const *states, size_t count);

/* ---- guides.c ---- */

struct director {
    struct rule rule;
    GArray *goals;
    uint64_t peek_blocks, peek_functions, num_fallback_states;
    GHashTable *reaching; /* NULL until it is needed */
};

bool director_favours(struct director *director, uint64_t address);
void director_add_goal(struct director *director, uint64_t address);

/* A plugin binds it, by setting these before it starts. */
struct plugin_rule {
    struct rule rule;
    char *name;
    void *context;
    void (*judge)(void *context, struct engine *engine, struct ruling *ruling);
    double (*rank)(void *context, struct state *state); /* may be NULL */
};

/* ---- traces.c ---- */

enum { TRACING_MODES = 3 };
extern const char *const tracing_modes[TRACING_MODES];

/* ---- merging.c ---- */

struct manual_mergepoint {
    struct rule rule;
    GArray *address;
    uint64_t wait_counter;
    bool prune;
};

struct veritesting {
    struct rule rule;
    GArray *boundaries;
    uint64_t loop_unrolling_limit;
    bool enable_function_inlining;
    /* Whether a state that is not running must leave the region where it is. May be NULL. */
    bool (*halts)(void *context, struct state *state);
    void *context;
};
