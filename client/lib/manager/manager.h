/* What the files of the manager share. The public manager.h says what it does; this says how.
 *
 * A stash is a rope, whose leaves are handles or ranges of the coordinator's lists, so most calls only cut
 * and join ropes. sync.c turns the ropes into a plan for the coordinator, and reads the result back as new
 * ropes. The job is paused except within search.c, so those ranges keep their meaning.
 *
 * The ledger records what the stashes cannot: paths that were lost, and what the others rest on. */
#pragma once

#include "client/lib/manager/rope.h"
#include "coordinator/stash/terms.h"

#define STASH_ERRORED "errored"
#define ASSUMES_REPLACED "that the states which a callback has put in place of others stand for them"
#define ASSUMES_LATE_START "that the states which the search began from stand for every path that matters"

struct warren_state_list {
    size_t count, room;
    struct warren_state **items;
};

/* For a list that is not on the heap. */
void state_list_clear(struct warren_state_list *list);
/* Consumes the state. */
void state_list_take(struct warren_state_list *list, struct warren_state *state);
static inline struct rope *rope_of_list(const struct warren_state_list *list) {
    return rope_of(list->items, list->count);
}
#define SCOPED_LIST(name) __attribute__((cleanup(state_list_clear))) struct warren_state_list name = {0}

struct bucket {
    char *name;
    struct warren_state_list states;
};

struct warren_buckets {
    struct warren_state_list target;
    GPtrArray *others; /* struct bucket *; or NULL */
};

void buckets_clear(struct warren_buckets *buckets);
#define SCOPED_BUCKETS(name) __attribute__((cleanup(buckets_clear))) struct warren_buckets name = {0}

/* ---- The ledger (ledger.c) ---- */

struct stop {
    Pb__Category category;
    char *text; /* a GRefString */
    uint64_t count;
};

/* Only sums and lengths, so that it can be put back, and compared with what the coordinator has. */
struct accounts {
    uint64_t filed[CATEGORY_COUNT], abandoned;
    size_t stops, errors;
};

struct ledger {
    struct accounts now, stored;
    GArray *stops;                      /* struct stop */
    GHashTable *assumes, *find_assumes; /* sets of texts */
    bool has_stepped;

    /* Of the last search for something. */
    uint64_t earlier_finds, wanted_finds;
};

void ledger_init(struct ledger *ledger, const struct ledger *original);
void ledger_release(struct ledger *ledger);
void ledger_roll_back(struct ledger *ledger, const struct accounts *earlier);
/* A path has ended. `reason` is read if the category leaves the search incomplete. */
void ledger_count(struct ledger *ledger, Pb__Category category, const char *reason);
void ledger_assume(struct ledger *ledger, const char *text, bool is_of_find);
static inline bool ledger_starts_late(const struct ledger *ledger) {
    return g_hash_table_contains(ledger->assumes, ASSUMES_LATE_START);
}
/* All that the state assumes. */
void ledger_assume_as(struct ledger *ledger, const struct warren_state *state, bool is_find);
/* Counts and assumes for a state, whose handle gets the category. */
void ledger_file(struct ledger *ledger, struct warren_state *state, Pb__Category category,
                 const char *reason);
/* It stands for no input, so it is not unexplored; but that may be due to what it assumes. */
void ledger_file_unsat(struct ledger *ledger, struct warren_state *state);
/* A search at full speed says nothing of a state that turns out to be unsatisfiable. */
static inline void ledger_hand_over(struct ledger *ledger, const struct warren_state *state) {
    if (path_is_pending(state->state->path)) ledger_assume_as(ledger, state, false);
}
/* A callback has given `results` for `given`. If they are fewer, the count shows what is lost; this notes
 * what the count cannot. */
void ledger_compare(struct ledger *ledger, struct warren_state *const *given, size_t given_count,
                    const struct warren_state_list *results);
/* The stops from that index on, added up by cause, and the commonest first. */
Pb__Reason **ledger_stops(const struct ledger *ledger, size_t first, size_t *count, struct arena *arena);
/* Takes the coordinator's figures, which include all that was stored. */
void ledger_load(struct ledger *ledger, const Pb__JobRecord *record, const Pb__JobStatus *status);

/* ---- The manager (manager.c) ---- */

struct stash {
    char *name;
    struct rope *states;
    struct rope *stored; /* as the coordinator has it */
    bool is_held;
};

/* The options, which copies share. */
struct settings {
    struct warren_manager_options options; /* its texts are in `arena`, and it has no states or techniques */
    uint32_t resilient_codes;
    struct arena arena;
};

enum hook_kind { HOOK_STEP, HOOK_FILTER, HOOK_SELECTOR, HOOK_STEP_STATE, HOOK_SUCCESSORS, HOOK_COUNT };

struct installed {
    struct warren_technique *technique;
    uint64_t serial;
};

struct warren_manager {
    size_t references;
    struct warren_project *project;
    struct settings *settings;  /* a GRcBox */
    GPtrArray *stashes;         /* struct stash *, in the order made */
    GPtrArray *errors;          /* struct warren_error_record *; NULL for one that is yet to be fetched */
    struct rope *stored_errors; /* the states of the first so many */
    struct ledger ledger;

    GArray *techniques; /* struct installed, oldest first */
    uint64_t last_serial;
    uint64_t chain[HOOK_COUNT]; /* the next hook to call is the newest with a lower serial */

    struct depot *depot;                 /* its job; NULL until it needs one */
    GPtrArray *sources;                  /* struct depot *: other managers', whose shelves a copy reads */
    char last_run[STASH_NAME_LIMIT + 1]; /* the stash: whatever is left in it is unexplored */
    size_t spill_at;                     /* live states at which lockstep writes them out */
    bool has_met_hooks;                  /* in the workers' last search */

    /* Of the calls in progress. */
    unsigned depth, walks;
    GPtrArray *undo; /* each stash's rope as it was; empty if the call cannot be undone */
    struct accounts undo_accounts;
    size_t expected, first_unexplored;  /* how many states there should be, if none is lost */
    struct warren_state_list *extra;    /* states that the round in progress has yet to take */
    const struct warren_state *vouched; /* our own filter's replacement for the state that it was given */
    uint64_t engine_steps;
    atomic_bool is_interrupted;
    int64_t next_poll;
};

/* Brackets a call that changes stashes. The outermost is undone if it fails, and has the states that it has
 * lost counted. manager_end returns `error`. */
void manager_begin(struct warren_manager *manager);
struct warren_error *manager_end(struct warren_manager *manager, struct warren_error *error,
                                 bool has_stepped);
/* What has been done so far stays, whatever becomes of the call. */
void manager_forget_undo(struct warren_manager *manager);
/* To be called often in a long call. */
struct warren_error *manager_poll(struct warren_manager *manager);

/* NULL if there is none. */
struct stash *manager_find(const struct warren_manager *manager, const char *name);
struct stash *manager_ensure(struct warren_manager *manager, const char *name);
/* An owned rope of the stash, or of all for WARREN_ALL. */
struct warren_error *manager_read(struct rope **states, struct warren_manager *manager, const char *name);
/* A stash that a call has read and will replace. Until then, callbacks can only add to it. */
struct hold {
    struct stash *stash;
    struct rope *states;
};
struct warren_error *manager_hold(struct hold *hold, struct warren_manager *manager, const char *name);
void hold_release(struct hold *hold);
#define SCOPED_HOLD(name) __attribute__((cleanup(hold_release))) struct hold name = {0}
/* Whether states can be written to that name. The two that follow rely on it. */
struct warren_error *manager_check_target(struct warren_manager *manager, const char *name);
/* Consumes the rope. */
void manager_put(struct warren_manager *manager, const char *name, struct rope *states);
/* Consumes `states`, which replace `old`. What callbacks have added since that was read stays, after them. */
void manager_replace(struct warren_manager *manager, const char *name, const struct rope *old,
                     struct rope *states);
struct warren_error *manager_check_states(const struct warren_manager *manager,
                                          struct warren_state *const *states, size_t count);

typedef struct warren_error *state_visitor(void *context, struct warren_state *state, size_t index);
struct warren_error *manager_each(struct warren_manager *manager, const struct rope *states,
                                  state_visitor *visit, void *context);
/* Appends them all to the list. */
struct warren_error *manager_list(struct warren_state_list *list, struct warren_manager *manager,
                                  const struct rope *states);

/* ---- Techniques and stepping (technique.c, step.c) ---- */

struct warren_technique {
    size_t references;
    struct warren_technique_options options; /* it owns both texts */
    struct quest *quest;                     /* its context, if it is an explorer */
};

/* One state's step with no technique. What is to be stepped again goes in `next`, and the rest is filed. */
struct warren_error *step_alone(struct warren_state_list *next, struct warren_manager *manager,
                                struct warren_state *state);
/* The next step hook, with blocks that also end at these addresses. */
struct warren_error *step_with_stops(struct warren_manager *manager,
                                     const struct warren_step_options *options, const GArray *stops);
/* Keeps the record, or gives it to `options->error_list`. `options` may be NULL. */
struct warren_error *manager_record(struct warren_manager *manager, struct warren_state *state,
                                    const struct warren_error *error,
                                    const struct warren_step_options *options);
void manager_keep_record(struct warren_manager *manager, struct warren_error_record *record);

/* The owned text that `tell` gives with the state as the running one, or NULL. */
char *state_tell(struct warren_state *state, char *(*tell)(struct engine *engine));
/* Owned text: where the state is, and the calls that led there. */
char *state_trace(struct warren_state *state);

/* ---- Searching at full speed (quest.c, search.c, nearby.c) ---- */

/* What an explorer looks for. */
struct quest {
    struct warren_explore_options options; /* its texts and lists are in `arena` */
    uint64_t goal;                         /* the size of the stash of finds at which it is complete */
    Pb__JobSpec wheres;                    /* only its targets are set */
    struct arena arena;

    /* From `setup` on. */
    struct warren_project *project;
    struct targets *targets;
    GArray *stops;
    struct rule *pruner; /* for `cfg`; or NULL */

    /* In lockstep, disfavoured states wait for the others, but not for ever. */
    bool has_favoured; /* this round has stepped one that is not */
    bool puts_off, has_waiting;
    uint64_t rounds_put_off;
};

/* Appends the places at which the manager's explorers need blocks to end. */
void quests_list_stops(const struct warren_manager *manager, GArray *stops);
/* A step is to run several blocks, between which their callbacks are not asked. */
void quests_note_stretch(struct warren_manager *manager);

struct aim {
    const char *source, *find_stash, *avoid_stash;
    uint64_t finds; /* more to make; 0 for all */
    Pb__JobSpec spec;
};

/* Whether workers can do what `run` would do to this stash. */
bool search_is_possible(const struct warren_manager *manager, const char *stash);
/* Until the stash is empty, there are enough finds, or a technique needs a round. */
struct warren_error *search_stash(bool *needs_round, struct warren_manager *manager, const char *stash);
bool search_needs_round(const struct warren_manager *manager);

enum nearby_end { NEARBY_DONE, NEARBY_NEEDS_ROUND, NEARBY_OUTGROWN };
/* Searches in this process, for as long as that is better than on the workers. */
struct warren_error *nearby_search(enum nearby_end *end, struct warren_manager *manager,
                                   const struct aim *aim);

/* ---- The coordinator's copy (sync.c) ---- */

/* Gives the manager a job if it has none, and writes its changes. `aim` may be NULL. */
struct warren_error *manager_sync(struct warren_manager *manager, const struct aim *aim);
/* If the job has run, or a write may have taken effect, halts the job and reads its stashes. States that wait
 * for this process's hooks go to the front of the stash that was explored; `hooked`, if not NULL, counts
 * them. */
struct warren_error *manager_catch_up(size_t *hooked, struct warren_manager *manager);

typedef struct warren_manager warren_manager;
typedef struct warren_technique warren_technique;
typedef struct warren_error_record warren_error_record;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(warren_manager, warren_manager_unref)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(warren_technique, warren_technique_unref)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(warren_error_record, warren_error_record_unref)
