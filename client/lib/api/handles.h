/* What is behind the public handles, for all the parts of libwarren.
 *
 * Whenever the user's code runs, the driver has no running state: a callback gets the running one through
 * state_lend. Terms are reclaimed only in project_collect, so a function may hold bare terms until it calls
 * that.
 *
 * Variables are numbered by each path, but the user's expressions must mean the same on all. So in an
 * expression handle a named symbol has numbers of the project's, and terms cross between the two through
 * expr_import and expr_export. */
#pragma once

#include "client/lib/client.h"
#include "worker/explore/search.h"

#include <warren/warren.h>

/* ---- Errors ---- */

struct warren_error *api_error(enum warren_code code, const char *format, ...) G_GNUC_PRINTF(2, 3)
    __attribute__((returns_nonnull));
/* Consumes `failure`. NULL gives NULL. */
struct warren_error *api_error_from(GError *failure);
/* Consumes `failure`. Returns true for NULL, and otherwise sets `*error`. */
bool api_error_to(GError **error, struct warren_error *failure);

/* Returns the error of a call that has one. */
#define API_TRY(call)                          \
    do {                                       \
        struct warren_error *failed_ = (call); \
        if (failed_) return failed_;           \
    } while (0)

/* Tells static analysers that an error is one. */
static inline struct warren_error *api_failure(struct warren_error *error) {
    if (!error) __builtin_unreachable();
    return error;
}

/* Returns a WARREN_ERROR_MISUSE that names the function, unless the condition holds. */
#define API_REQUIRE(condition, ...)                                              \
    do {                                                                         \
        if (!(condition)) return api_failure(api_misuse(__func__, __VA_ARGS__)); \
    } while (0)
#define API_NOT_NULL(pointer) API_REQUIRE(pointer, "%s is NULL", #pointer)
/* For the addresses at which `what`, such as "a layer", is asked. */
enum { API_MAX_ADDRESSES = 4096 };
#define API_ADDRESSES(what, addresses, count)                              \
    API_REQUIRE(((addresses) || !(count)) && (count) <= API_MAX_ADDRESSES, \
                what " has a list of up to %d addresses", API_MAX_ADDRESSES)
struct warren_error *api_misuse(const char *function, const char *format, ...) G_GNUC_PRINTF(2, 3)
    __attribute__((returns_nonnull));

/* Copies the caller's options, which may be NULL or of an older release, into the zeroed struct `own`. */
#define API_OPTIONS(own, given) API_TRY(api_read_options(__func__, &(own), sizeof(own), given))
struct warren_error *api_read_options(const char *function, void *own, size_t size, const void *given);

/* ---- Projects ---- */

/* Something that another part of the library keeps with a project. */
struct attachment {
    void *data;
    void (*mark)(void *data); /* marks the terms that it holds outside of handles; may be NULL */
    warren_release
        *release; /* called when it is removed, at the latest before the engine goes; may be NULL */
};

struct warren_project {
    size_t references;
    struct search *search; /* its plan, engine and codec; the frontier is empty unless this is a worker */
    struct engine *engine;
    struct driver *driver;
    struct expr_pool *pool;
    const Pb__JobSpec *spec; /* prepared; a manager submits a copy with its own targets */
    struct blob_set *blobs;
    char *plugin_folder; /* or NULL */

    struct client *client; /* of warren_project_attach, with its job; or NULL */
    uint64_t job;

    struct warren_error *hook_error; /* what the last hook to fail returned, for whoever wants to take it */

    /* The rest is private to this folder. */
    struct explorer *explorer; /* NULL in a worker, whose search is borrowed */
    struct arena arena;
    GQueue states, exprs; /* live handles */
    struct symbol_table *symbols;
    struct state *loaded;        /* the job's first state after its first step */
    unsigned callbacks;          /* in progress */
    const char *hook_assumption; /* of the hook whose code is running, or NULL */
    bool is_in_plugin;           /* a plugin's code is running, which a replay runs too */
    bool is_starting;            /* the C library is being started for a blank state */
    GPtrArray *plugins;
    GHashTable *registry;
    struct stepping *stepping; /* client/lib/engine; NULL until first used */
};

/* The project of a job that `client` can reach. Borrows the client, which must outlive the project unless it
 * is then stored in project->client. */
struct warren_error *project_of_job(struct warren_project **project, struct client *client, uint64_t job,
                                    const char *plugin_folder);

/* Reclaims terms if enough have piled up and no callback is in progress. Call it between steps, when every
 * state is in a handle or is marked by an attachment. */
void project_collect(struct warren_project *project);

/* ---- States ---- */

struct warren_state {
    size_t references;
    struct warren_project *project;
    struct state *state; /* never PHASE_UNSTARTED; its path may be pending, or pending and unsatisfiable */
    GList link;

    Pb__Category category; /* ACTIVE until a manager has filed it as a path that needs no more steps */
    bool was_stashed;      /* by some manager, which has then accounted for it */
    bool holds_project;    /* a plugin's handles do not, since it is the project that frees them */
    uint64_t
        changes; /* grows whenever a call changes the state, slots included: a stored copy is then stale */
};

/* Consumes `state`, and loads the program if it is PHASE_UNSTARTED. */
struct warren_state *state_wrap(struct warren_project *project, struct state *state);
/* Consumes the reference. Returns an owned state: the handle's own if that was the last, and else a copy. */
struct state *state_unwrap(struct warren_state *handle);
/* A misuse unless the handle is a state of this project. */
#define API_STATE_OF(owner, handle) \
    API_REQUIRE((handle) && (handle)->project == (owner), "%s is NULL or of another project", #handle)

/* To be called after the user has changed the guest: lists `what` in `assumes`, and has replays start here.
 */
void state_note_change(struct warren_state *handle, const char *what);

/* Runs `action` with the state as the driver's running one. It must not fork. If it faults or fails, the
 * state is as it was and the result is a WARREN_ERROR_EXECUTION. */
struct warren_error *state_act(struct warren_state *handle,
                               void (*action)(struct machine *machine, void *context), void *context);

/* The same, but the state stays as it was in any case. */
struct warren_error *state_look(struct warren_state *handle,
                                void (*action)(struct machine *machine, void *context), void *context);
/* Decides a pending path, with all the effort that a worker would spend. */
struct warren_error *state_settle(bool *is_satisfiable, struct state *state);

/* For a callback in the middle of a step: takes the running state out of the driver, and then puts it back
 * with whatever the callback did to it. If the user keeps the handle, it has a copy from then on. */
struct loan {
    struct warren_state *handle;
    struct driver_pause pause;
};
void state_lend(struct loan *loan, struct warren_project *project);
void state_take_back(struct loan *loan);

/* Whether warren_successors_remove has taken any out. */
bool successors_have_lost(const struct warren_successors *successors);

/* ---- Expressions ---- */

struct warren_expr {
    size_t references;
    struct warren_project *project;
    GList link;
    size_t width;
    bool holds_project;         /* as a state does */
    const struct expr *limbs[]; /* of EXPR_MAX_WIDTH bits but for the last, the least significant first */
};

/* For a term in the project's numbers, such as a constant. */
struct warren_expr *expr_wrap(struct warren_project *project, const struct expr *term);
/* For a term of a state's. */
struct warren_expr *expr_export(struct warren_state *from, const struct expr *term);
struct warren_expr *expr_export_value(struct warren_state *from, struct value value, unsigned width);
/* The state's term for an expression of up to EXPR_MAX_WIDTH bits. Declares in the state the symbols that it
 * lacks. NULL, another project's expression and any width but `width` (unless that is 0) are misuse. */
struct warren_error *expr_import(const struct expr **term, struct warren_state *into,
                                 struct warren_expr *expr, unsigned width);

/* ---- Hooks ---- */

/* An owned, rising array of the addresses at which only this process can step a state. */
GArray *hooks_of_client(const struct warren_project *project);

/* ---- Plugins ----
 * A plugin registers named things of any kind: "predicate", "technique", "layer". To add a kind, write a
 * public warren_plugin_add_KIND that calls plugin_register, and look the name up where the job uses it. */

/* A name that is taken within its kind is an error. `item.release` is called when the project goes. */
struct warren_error *plugin_register(struct warren_plugin *plugin, const char *kind, const char *name,
                                     struct attachment item);
/* The item's data, or NULL. */
void *plugin_lookup(const struct warren_project *project, const char *kind, const char *name);

/* Gives targets the predicates of the project's plugins. */
struct warren_error *plugins_bind(struct warren_project *project, struct targets *targets);

/* Binds a rule of the kind `plugin` to the technique that a plugin has added. Others need nothing. */
struct warren_error *plugin_rule_bind(struct rule *rule, struct warren_project *project);

/* For g_autoptr. */
typedef struct warren_error warren_error;
typedef struct warren_project warren_project;
typedef struct warren_state warren_state;
typedef struct warren_expr warren_expr;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(warren_error, warren_error_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(warren_project, warren_project_unref)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(warren_state, warren_state_unref)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(warren_expr, warren_expr_unref)
