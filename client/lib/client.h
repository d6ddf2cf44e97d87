/* Everything that can be asked of a coordinator, remote or private. Nothing here prints or exits.
 *
 * A client belongs to one thread. Messages that it returns live in the caller's `arena`. Text in them may
 * come from guests or other users. A failed call returns false, 0 or NULL, and sets `error`.
 *
 * A local run is: client_start, explorer_prepare (while the workers start), client_open_store, client_submit
 * with SUBMIT_RESUME, client_wait until the job has settled, client_stop_workers, client_each_state,
 * client_close. If it is interrupted: client_stop_workers, client_status, client_keep_store, client_close. */
#pragma once

#include "common/arena.h"
#include "common/blob.h"
#include "proto/job.pb-c.h"
#include "proto/wire.pb-c.h"
#include "worker/process/supervisor.h"

/* Declares an arena that lasts until the end of the block. */
#define SCOPED_ARENA(name) __attribute__((cleanup(arena_release))) struct arena name = {0}

struct client;
struct server;

/* Fails within seconds if nothing answers or the key is refused. `keys` may be NULL for ipc://. */
struct client *client_connect(const char *endpoint, const char *keys, GError **error);

/* For a private coordinator, which client_open_store then starts. With NULL there are no workers. */
struct client *client_start(const struct worker_options *workers, GError **error);
/* For workers that may come later: call the first before client_open_store, and the second once. */
bool client_listen(struct client *client, GError **error);
bool client_start_workers(struct client *client, const struct worker_options *workers, GError **error);

enum store_use {
    STORE_EXISTING, /* `path` must be a store */
    STORE_ANY,      /* it is made if it is missing or empty; NULL is a temporary store */
};
/* No job runs until it is submitted or resumed through this client. */
bool client_open_store(struct client *client, const char *path, enum store_use use, GError **error);
/* Ends the private workers: at once, or with `hand_back` after a moment in which to file their work. */
void client_stop_workers(struct client *client, bool hand_back);
/* Makes a temporary store durable, and spares it at client_close. Returns any store's path, borrowed. */
const char *client_keep_store(struct client *client, GError **error);

/* The private coordinator, once client_open_store has started it. */
struct server *client_server(const struct client *client);

/* A client of a coordinator in this process, which must outlast it. Its calls wait for as long as it takes,
 * unless the descriptor `interrupt` is readable. */
struct client *client_attach(struct server *server, int interrupt, GError **error);

/* Accepts NULL. */
void client_close(struct client *client);

/* ---- Jobs ---- */

enum submit_mode {
    SUBMIT_NEW,
    SUBMIT_RESUME, /* the store's identical job goes on under the new settings; one with only others is
                      refused */
    SUBMIT_EMPTY,  /* paused, and with no state */
};
/* Returns the job's id. `blobs` has the files that `spec` names; `settings` may be NULL. */
uint64_t client_submit(struct client *client, const Pb__JobSpec *spec, struct blob_set *blobs,
                       const Pb__JobSettings *settings, enum submit_mode mode, GError **error);
/* The last part of the program's path, which names a job unless the user does. It is owned. */
char *client_program_name(const Pb__JobSpec *spec);

/* A detailed status. */
const Pb__JobStatus *client_status(struct client *client, uint64_t job, struct arena *arena, GError **error);
/* Whether the job will do no more unless a user acts. A paused job has not settled. */
bool client_job_settled(const Pb__JobStatus *status);
/* Returns as soon as the job has settled, and otherwise when `microseconds` have passed (negative for never)
 * or the descriptor `interrupt` (-1 for none) is readable. Only a settled job's status is sure to be
 * detailed. It rides out a coordinator's absence: if the time ends during one, the result is the last status
 * seen. */
const Pb__JobStatus *client_wait(struct client *client, uint64_t job, int64_t microseconds, int interrupt,
                                 struct arena *arena, GError **error);
/* The cluster and all its jobs, in order of id and not detailed. */
const Pb__Overview *client_overview(struct client *client, struct arena *arena, GError **error);
const Pb__Vitals *client_vitals(struct client *client, struct arena *arena, GError **error);
/* `settings`, if not NULL, replace the job's. Resuming starts the time limit afresh. Cancelling is final, but
 * keeps the results; removing deletes them. */
bool client_control(struct client *client, uint64_t job, Pb__Action action, const Pb__JobSettings *settings,
                    GError **error);

const Pb__JobSpec *client_spec(struct client *client, uint64_t job, struct arena *arena, GError **error);
const Pb__JobSpec *client_spec_of(struct client *client, const Pb__JobStatus *status, struct arena *arena,
                                  GError **error);
/* An owned set that fetches the job's blobs through `client`, as explorer_new needs. Free it first. */
struct blob_set *client_blobs(struct client *client, uint64_t job);

/* ---- States ----
 * Workers fill the stashes active, found, avoid, deadended, crashed, errored, unconstrained and cut. Finds
 * beyond the job's limit go to `surplus`. Users may name others. */

struct client_state {
    uint64_t id;
    Pb__Category category;      /* as it was filed, whatever stash it is in now */
    const Pb__Summary *summary; /* never NULL */
    const Pb__Outcome *outcome; /* NULL if it has none, or none was asked for */
    ProtobufCBinaryData record; /* only from client_get_state; empty if only its outcome was kept, and for the
                                   job's first state */
};

/* For a state from client_get_state: false if only its outcome was kept. */
bool client_state_has_machine(const struct client_state *state);

/* `state` is borrowed for the call, in which the client may be used. False, with an error, ends the walk. */
typedef bool client_state_visitor(void *context, const struct client_state *state, GError **error);

/* Visits the first `limit` states of a stash (0 for all) in order, a page at a time. The job may be running;
 * then a walk of `active` is only a sample. */
bool client_each_state(struct client *client, uint64_t job, const char *stash, uint64_t limit, bool outcomes,
                       client_state_visitor *visit, void *context, GError **error);
/* The same from where `cursor`, at first empty, was left, so that a stash can be read as it grows. */
bool client_each_state_after(struct client *client, uint64_t job, const char *stash, GByteArray *cursor,
                             uint64_t limit, bool outcomes, client_state_visitor *visit, void *context,
                             GError **error);
const struct client_state *client_get_state(struct client *client, uint64_t job, uint64_t id,
                                            struct arena *arena, GError **error);
/* Moves the first `limit` states (0 for all) to the end of `target`, or drops them if that is NULL. Only
 * unfinished states can go to `active`. */
bool client_move(struct client *client, uint64_t job, const char *source, const char *target, uint64_t limit,
                 uint64_t *moved, GError **error);

/* ---- Stashes by index, for the library's manager ---- */

const Pb__JobRecord *client_record(struct client *client, uint64_t job, struct arena *arena, GError **error);
/* Visits at least one state from `read->first` on, with its record. Sets the cursor, and `passed`, for the
 * next call; the cursor is in `arena`. */
bool client_read_list(struct client *client, Pb__ReadList *read, client_state_visitor *visit, void *context,
                      struct arena *arena, GError **error);
/* It rides out a restart of the coordinator. */
bool client_rearrange(struct client *client, Pb__Rearrange *request, GError **error);
/* One blob, which is not verified. */
GBytes *client_fetch_blob(struct client *client, uint64_t job, const struct blob_id *id, GError **error);

/* ---- The store ---- */

struct client_census {
    uint64_t jobs, states, blobs, bytes;
};

/* Reads all of the store as it is at one moment, while jobs run on. Damage is an ERROR_DAMAGED. */
bool client_check(struct client *client, struct client_census *census, GError **error);
/* Likewise, and writes it to the new store `path` on this host. */
bool client_backup(struct client *client, const char *path, struct client_census *census, GError **error);
