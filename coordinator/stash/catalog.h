/* The jobs of a store. Their records are small and stay in memory; all else is read when it is needed.
 *
 * Changes here and in the other files of this folder belong to the store's current batch. If that fails, the
 * records are ahead of the store: free the catalog and load it again. */
#pragma once

#include "coordinator/stash/terms.h"
#include "coordinator/store/store.h"
#include "proto/job.pb-c.h"
#include "proto/wire.pb-c.h"

enum { TALLY_KIND_COUNT = PB__TALLY_KIND__TALLY_FIND_ASSUME + 1 };

/* Every key but the header's begins with its job's id. */
enum { JOB_PREFIX = 8 };

struct job {
    uint64_t id;
    Pb__JobRecord *record; /* its parts are on the heap; call job_touch on changing it */
    struct catalog *catalog;
    uint64_t held_list;  /* the list in `active` whose states are leased; 0 if there is none */
    struct share *share; /* the scheduler's, while the job runs */
    bool is_dirty, has_garbage;
};

struct catalog {
    struct store *store;
    uint64_t last_job;
    GTree *jobs;            /* id -> struct job * */
    GPtrArray *dirty;       /* jobs whose records must be written */
    GQueue littered;        /* jobs that have garbage */
    GHashTable *references; /* changes to blobs' counts that are not yet written */
    struct arena scratch;   /* until catalog_flush */
};

struct catalog *catalog_load(struct store *store);
void catalog_free(struct catalog *catalog);
/* Writes the changed records. Call it before each commit. */
void catalog_flush(struct catalog *catalog);

/* These two pass over removed jobs. */
struct job *catalog_find(const struct catalog *catalog, uint64_t id, GError **error);
struct job *catalog_next(const struct catalog *catalog, uint64_t after);

/* A job with a new id and nothing in it. */
struct job *catalog_add(struct catalog *catalog);

/* Deletes a bounded part of what was dropped or removed. */
void catalog_sweep(struct catalog *catalog);
void job_note_garbage(struct job *job);

void job_touch(struct job *job);
uint64_t job_next_serial(struct job *job);
struct key job_key(const struct job *job);
/* Whether a record that was read has all the parts that the code relies on. */
bool job_record_is_sound(const Pb__JobRecord *record);

/* Appends to a repeated field of a message on the heap. */
#define MESSAGE_APPEND(message, field, value)                                                              \
    ((message)->field = g_realloc_n((message)->field, (message)->n_##field + 1, sizeof *(message)->field), \
     (message)->field[(message)->n_##field++] = (value))
void *message_new(const ProtobufCMessageDescriptor *type);
