/* Deleting dropped states and removed jobs, a little at a time, so that neither holds up other work. */
#include "coordinator/stash/blobs.h"
#include "coordinator/stash/states.h"

enum { DELETIONS_PER_SWEEP = 4096 };

/* Returns whether none is left. */
static bool sweep_dropped(struct job *job, size_t *allowance) {
    Pb__JobRecord *record = job->record;
    while (record->n_dropped && *allowance) {
        Pb__StateList *list = record->dropped[record->n_dropped - 1];
        struct entry entry;
        --*allowance;
        if (!list->count)
            pb__state_list__free_unpacked(record->dropped[--record->n_dropped], NULL);
        else if (stash_pop(job, list, &entry))
            states_delete(job, entry.state);
    }
    blobs_settle(job);
    job_touch(job);
    return !record->n_dropped;
}

/* Its record goes last, so that a restart goes on with the rest. */
static bool sweep_removed(struct job *job, size_t *allowance) {
    struct store *store = job->catalog->store;
    struct key first = job_key(job);
    for (enum table table = TABLE_COUNT - 1; table >= TABLE_JOBS; table--) {
        for (struct row row; store_seek(store, table, &first, JOB_PREFIX, &row); --*allowance) {
            if (!*allowance) return false;
            store_delete(store, table, &row.key);
        }
    }
    return true;
}

void catalog_sweep(struct catalog *catalog) {
    size_t allowance = DELETIONS_PER_SWEEP;
    for (struct job *job; allowance && (job = g_queue_peek_head(&catalog->littered));) {
        bool is_removed = job->record->hold == PB__HOLD__HOLD_REMOVED;
        if (!(is_removed ? sweep_removed(job, &allowance) : sweep_dropped(job, &allowance))) return;
        g_queue_pop_head(&catalog->littered);
        job->has_garbage = false;
        if (!is_removed) continue;
        g_ptr_array_remove(catalog->dirty, job);
        g_tree_remove(catalog->jobs, &job->id);
    }
}
