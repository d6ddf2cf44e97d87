/* Stored states: filing what workers report, and reading it back. Call blobs_settle after changes. */
#pragma once

#include "coordinator/stash/stash.h"

/* Whether `report` can be filed. Its tickets are the scheduler's to check. */
bool states_check(struct job *job, const Pb__SimSuccessors *report, GError **error);
/* Takes in the blobs and the tallies of a report that was checked. */
void states_begin_report(struct job *job, const Pb__SimSuccessors *report);
/* Stores one of its successors, and puts it in its stash. */
struct entry states_file(struct job *job, const Pb__Successor *successor, bool leased);
void states_file_endings(struct job *job, Pb__Endings *endings);
/* Only stores it. The caller must put the id that this returns in a list. */
uint64_t states_add(struct job *job, const Pb__Successor *successor);
void states_file_first(struct job *job);
/* Replaces a leased state with an error record. */
void states_condemn(struct job *job, struct entry entry, const char *reason);
/* Deletes a state that no stash lists any more. */
void states_delete(struct job *job, uint64_t id);

/* The row that has the state, or NULL. If that has endings, `*index` is the state's among them. */
Pb__StoredState *states_find(struct job *job, uint64_t id, size_t *index, struct arena *arena);
/* For a state that must exist in a row of its own: NULL only if the batch has failed. Lives until
 * catalog_flush. */
Pb__StoredState *states_load(struct job *job, uint64_t id);
