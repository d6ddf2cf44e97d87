/* The stock techniques in a manager. Each is the rule that the workers run (worker/rules), made from the same
 * text, with hooks that ask it in lockstep rounds. */
#pragma once

#include "client/lib/manager/manager.h"
#include "worker/rules/kinds.h"

struct warren_cfg {
    struct warren_project *project;
    struct cfg *graph;
    GHashTable *unresolved; /* the nodes that the user has called so */
};

/* The context of a stock technique. */
struct stock {
    struct warren_project *project;
    struct rule *rule;
    struct arena arena;

    /* The user's callbacks, with their context. Each kind has its own. */
    struct callbacks {
        void *context;
        warren_release *release;
        warren_state_test *bound_reached, *terminator, *deviation_filter;
        struct warren_error *(*similarity)(double *similarity, void *context, struct warren_state *a,
                                           struct warren_state *b);
        struct warren_error *(*priority)(double *key, void *context, struct warren_state *state);
        struct warren_error *(*goal_satisfied)(void *context, size_t goal, struct warren_state *state,
                                               struct warren_manager *manager);
    } user;
    GArray *goals; /* struct warren_goal; NULL unless warren_technique_director made it */
    const struct warren_slice_block *blocks;
    size_t block_count, keep_predecessors;

    char *waiting_stash;           /* for the states that the rule defers */
    uint64_t rounds_waited;        /* since one did */
    struct warren_state_list kept; /* predecessors, or the state to start again from */
    GHashTable *likeness;          /* struct warren_state * -> struct likeness */
    size_t deadended_seen;
};

/* A technique in the making: its name, and the parameters that have been said. */
struct recipe {
    const char *name;
    GPtrArray *parameters;
    struct cfg *recovered; /* borrowed; spares the rule recovering its own */
    struct callbacks user;
    bool needs_lockstep;
};

void recipe_say(struct recipe *recipe, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Consumes the parameters. `made` may be NULL; it gets the technique's context. */
struct warren_error *recipe_make(struct warren_technique **technique, struct stock **made,
                                 struct warren_project *project, struct recipe *recipe);
/* The context of a stock technique of that kind, or NULL. */
struct stock *stock_of(struct warren_technique *technique, const struct rule_kind *kind);

/* The rule's say on a state, which it may change. */
struct ruling rule_ask(struct rule *rule, struct warren_state *state, struct ruling so_far);
/* Starts a rule on the program as it is loaded. */
void rule_start_in(struct rule *rule, struct warren_project *project);

/* ---- Hooks (hooks.c, rounds.c) ---- */

void stock_set_hooks(struct warren_technique_options *hooks, const struct stock *stock);
/* The manager's step, with blocks that end at the rule's stops. */
struct warren_error *stock_step(void *context, struct warren_manager *manager,
                                const struct warren_step_options *options);
/* The `step` hook of a kind that rearranges stashes between rounds, or NULL. */
__typeof__(stock_step) *stock_round_for(const struct rule_kind *kind);

/* ---- For the rest of the library ---- */

/* The rule for explore's `cfg`: its owned text for the workers, itself, and its say on a state. */
char *cfg_pruner_text(const struct warren_cfg *cfg);
struct warren_error *cfg_pruner_new(struct rule **rule, struct warren_cfg *cfg,
                                    struct warren_project *project, const struct targets *targets);
bool cfg_prunes(struct rule *pruner, struct warren_state *state, const struct warren_step_options *options);
