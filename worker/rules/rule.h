/* The stock techniques, each as a rule that has a say on one state at a time. The search on the workers
 * (explore/rulings.h) and the lockstep manager (client/lib/techniques) both ask these same rules.
 *
 * What a rule must remember of a path is in the state's slots, so the state may move between workers. */
#pragma once

#include "common/stashes.h"
#include "worker/graph/cfg.h"

#define STASH_MISSED "missed"

enum fate {
    FATE_GO_ON,
    FATE_DEFER,  /* it waits while others run */
    FATE_AVOID,  /* it cannot reach a find */
    FATE_CUT,    /* it is left unexplored, in `stash`, for `why` */
    FATE_PINNED, /* it goes on, but has lost inputs, which count as a path that is cut */
    FATE_FAIL,   /* it is an error record, for `why` */
};

struct ruling {
    enum fate fate;
    const char *stash, *why; /* borrowed from the rule */
    bool is_missed;          /* the tracer has cut it */
    bool is_anywhere;        /* the cause has nothing to do with where it is */
};

/* How the running state has come to its address since the rule last saw it. */
struct move {
    uint64_t from; /* 0 if it never has */
    bool has_forked;
};

enum parameter_type {
    PARAMETER_COUNT,  /* uint64_t */
    PARAMETER_FLAG,   /* bool */
    PARAMETER_NUMBER, /* double, not negative */
    PARAMETER_STASH,  /* char * */
    PARAMETER_WORD,   /* char * */
    PARAMETER_PLACES, /* GArray of uint64_t */
    PARAMETER_LIST,   /* char **, ending with NULL */
    PARAMETER_GRAPH,  /* struct cfg *; stays NULL if it is not given */
};

struct parameter {
    const char *name;
    enum parameter_type type;
    size_t offset;
    const char *preset; /* NULL if it must be given */
};

#define PARAMETER(rule, name, type, preset) \
    { #name, PARAMETER_##type, offsetof(struct rule, name), preset }
#define GRAPH_PARAMETER(name, preset) \
    { #name, PARAMETER_GRAPH, offsetof(struct rule, cfg), preset }

/* What rules are made for. All is borrowed for their life, but for the arrays. */
struct rule_setting {
    const struct steering *steering;
    const GArray *finds;  /* addresses; NULL if some find is no place */
    const GArray *avoids; /* where every state is avoided */
};

struct rule;

struct rule_kind {
    const char *name;
    size_t size;
    const struct parameter *parameters; /* ends with a NULL name; may be NULL */
    const char *const *stashes;         /* those that it makes besides, ending with NULL; may be NULL */
    bool watches_blocks;                /* it must see a state after each */
    bool precedes_targets;              /* it judges a state before they do */
    bool sees_every_phase;              /* and not only a state that is about to run code */
    bool reviews;                       /* it also judges a state that an earlier rule has stopped */
    bool is_stateless;                  /* it needs no `move`, and may be asked twice of one arrival */
    bool sees_failures;                 /* it judges only states that have failed */
    bool sees_wild_jumps;               /* it also judges a state that is left unconstrained */
    bool needs_graph;

    /* Any of these may be NULL. */
    bool (*prepare)(struct rule *rule, const struct rule_setting *setting, GError **error);
    /* Once, before anything else that has an engine. A state is running. */
    void (*start)(struct rule *rule, struct engine *engine);
    /* Once for each arrival of the running state. */
    void (*judge)(struct rule *rule, struct engine *engine, const struct move *move, struct ruling *ruling);
    /* Which of some waiting states runs next; they are the newest, newest first. `count` is for the oldest of
     * all. */
    size_t (*pick)(struct rule *rule, struct state *const *states, size_t count);
    /* Replaces the sides of a fork, of which none is running, by as few states as it can. */
    void (*merge)(struct rule *rule, struct engine *engine, GPtrArray *states);
    void (*release)(struct rule *rule);
};

/* The first member of each kind's own struct. */
struct rule {
    const struct rule_kind *kind;
    char *mark_slot, *slot; /* names for what it keeps in a state */
    struct cfg *cfg;        /* if the kind needs one: a parameter, or else recovered at the start */
    GArray *stops;          /* addresses at which a block must end, once it has started */
    bool has_started;
    uint64_t turns;  /* that it has been asked to pick */
    uint64_t merges; /* states that it has merged away, until someone takes the count */

    /* What it asks of a search on the workers. */
    bool watches_blocks; /* its kind's, unless a plugin knows better */
    uint64_t max_blocks; /* of a path, before it must be seen */
    uint64_t max_held;   /* states in a worker's memory */
    uint64_t min_memory; /* bytes that its machine should have free */
    bool picks;          /* whether its kind has a `pick`, likewise */
    bool wants_depth_first;
};

/* NULL if there is no such kind. */
const struct rule_kind *rule_kind_named(const char *name);
/* Appends ", NAME" for each. */
void rule_list_kinds(GString *names);

struct rule *rule_new(const struct rule_kind *kind, char *const *parameters, size_t count,
                      const struct rule_setting *setting, GError **error);
void rule_free(struct rule *rule);

/* Returns whether it has started only now. */
bool rule_start(struct rule *rule, struct engine *engine);
/* Changes `ruling` if it has something to say of the running state, and has not said it yet. */
void rule_judge(struct rule *rule, struct engine *engine, struct ruling *ruling);

/* Owned text that says why and where, for the running state; NULL for one that is avoided. */
char *ruling_reason(const struct ruling *ruling, struct engine *engine);

/* ---- For the kinds ---- */

static inline struct ruling ruling_cut(const char *stash, const char *why) {
    return (struct ruling){.fate = FATE_CUT, .stash = stash, .why = why};
}

/* How often a path has done something at each address, kept in one slot. */
struct visit_count {
    uint64_t address, count;
};

/* In rising order of address. */
const struct visit_count *visits_of(const struct state *state, const char *slot, size_t *count);
/* Returns the new count. Once the slot is full, each further address has a count of 1. */
uint64_t visits_add(struct state *state, const char *slot, uint64_t address);

/* Sends the running state elsewhere than its code would. */
void rule_force(struct engine *engine, uint64_t address, const char *assumption);
