/* A manager's job at a coordinator, and what this process has fetched from it.
 *
 * A *shelf* is one of the job's lists while its indices keep their meaning. It remembers the handles that
 * were made from it, so that a state is read as the same handle while anyone holds it, and changes to it are
 * noticed. */
#pragma once

#include "client/lib/manager/manager.h"

struct shelved {
    struct warren_state *state;
    uint64_t changes; /* the handle's, when it was as it is stored */
};

struct shelf {
    size_t references;
    struct depot *depot; /* kept alive by each manager that has the shelf */
    uint64_t list;
    size_t count;
    GTree *handles; /* index -> struct shelved * */
    bool is_doomed; /* the write or the run in progress changes its indices */
    bool is_gone;   /* that has happened, so only `handles` can be read */
};

struct depot {
    size_t references;
    struct warren_project *project;
    struct client *client;
    uint64_t job, revision;
    bool is_durable, has_workers;
    bool was_running;    /* when it was attached to, and the manager has not run it since */
    GPtrArray *readers;  /* copies of the manager */
    GHashTable *shelves; /* list -> struct shelf *: those that are not gone */
    size_t stash_count;  /* how many the manager had when it last read them */
    uint64_t find_limit;

    bool is_behind; /* the coordinator's stashes may be newer than the manager's */
    struct {
        bool is_there, is_final;
        uint64_t revision;
    } doubt; /* a write that got no answer */

    size_t handle_count, trim_at;
    /* The last states that were read, still packed. */
    struct {
        Pb__ReadList read;
        GPtrArray *states; /* Pb__Successor * */
        struct arena arena;
    } page;
    char *executable;
};

/* Makes an empty job: in the options' cluster or store, or else in a temporary one. */
struct warren_error *depot_open(struct depot **depot, struct warren_project *project,
                                const struct warren_manager_options *options);
struct depot *depot_attach(struct warren_project *project);
struct depot *depot_share(struct depot *depot);
/* Both accept NULL. The second is for its own manager, and also ends any private workers. */
void depot_release(struct depot *depot);
void depot_close(struct depot *depot);

/* Has the job run, and starts private workers if it needs them. */
struct warren_error *depot_resume(struct depot *depot, const struct warren_manager_options *options);
/* Lets a job that was only looked at go on. */
void depot_hand_back(struct depot *depot);

/* The shelf of one of the job's lists, borrowed. */
struct shelf *depot_shelf(struct depot *depot, const Pb__StateList *list);
/* After the job has changed. */
void depot_drop_doomed(struct depot *depot);
/* If there are many, forgets the handles that nobody holds and that can be fetched again. */
void depot_trim(struct depot *depot);

struct shelf *shelf_share(struct shelf *shelf);
void shelf_release(struct shelf *shelf);
struct warren_error *shelf_get(struct warren_state **state, struct shelf *shelf, size_t index);
struct warren_error *shelf_get_record(struct warren_error_record **record, struct shelf *shelf, size_t index);
/* The handle is that state as it is stored. */
void shelf_remember(struct shelf *shelf, size_t index, struct warren_state *state);
/* The first handle from `*index` on and before `end`, whose index that becomes. NULL if there is none. */
const struct shelved *shelf_next(const struct shelf *shelf, size_t *index, size_t end);
