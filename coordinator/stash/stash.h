/* Stashes: named, ordered lists of states' ids.
 *
 *     job record:  "found" -> [list 7: 2 entries][list 31: 900 entries]
 *     entries:     (job, list, rank, position) -> the state's id
 *
 * Moving or dropping a whole list changes only the job's record.
 *
 * Leased states stay in `active`, in a list of their own, so that the next one to lease is always the head of
 * another list. Only memory knows which list that is: after a restart it is a list like any other, and all
 * leases are void. Here `active` is whichever stash stash_source names. */
#pragma once

#include "coordinator/stash/entries.h"

enum { STASH_LIST_LIMIT = 4096 };

/* Where workers' states of that category go in this job. */
const char *stash_in_job(const Pb__JobRecord *record, Pb__Category category);
/* Whether the job has that stash or may make it, and it is not the one that workers explore. */
bool stash_has_room_for(const struct job *job, const char *name);
uint64_t stash_size(const Pb__Stash *stash);
void stash_append(struct job *job, const char *name, Pb__Category category, struct entry first,
                  uint64_t count);

/* The active states that are not leased. */
uint64_t stash_waiting(const struct job *job);
/* The one of them with the lowest rank, and then the lowest position. There must be one. */
bool stash_peek(struct job *job, struct entry *entry, uint64_t *list);
/* Leases what stash_peek found. */
void stash_lease(struct job *job, struct entry entry, uint64_t list);
/* Adds a state that is leased from the start. */
void stash_add_leased(struct job *job, struct entry entry);
void stash_remove_leased(struct job *job, struct entry entry);
void stash_release(struct job *job, struct entry entry);
void stash_release_all(struct job *job);

/* Moves or drops as asked, but may stop early, after at least one state, so as to stay quick. No state may be
 * leased if the source is `active`. */
bool stash_move(struct job *job, const Pb__MoveStates *request, uint64_t *moved, GError **error);
/* Takes the first entry out of a list that has one. */
bool stash_pop(struct job *job, Pb__StateList *list, struct entry *entry);

/* A walk through a stash that can be continued later from the bytes of `at`. */
struct stash_walk {
    struct job *job;
    const Pb__Stash *stash;
    size_t list;
    struct key at;
};
bool stash_walk_begin(struct stash_walk *walk, struct job *job, const char *name, ProtobufCBinaryData cursor,
                      GError **error);
/* As entries_next. */
uint64_t stash_walk_next(struct stash_walk *walk, uint64_t most, struct entry *first);

/* ---- Single lists ---- */

/* It is in no stash yet. */
Pb__StateList *stash_list_new(struct job *job, Pb__Category category);
/* The job's list of that number, or NULL. */
Pb__StateList *stash_list_find(const struct job *job, uint64_t number);
/* Consumes a list that is in no stash, and has its states deleted. */
void stash_list_discard(struct job *job, Pb__StateList *list);

/* Reads a list by index. That takes constant time where positions are consecutive, as they are unless workers
 * have ranked the states. Otherwise it counts on from the last entry read. */
struct list_reader {
    struct job *job;
    const Pb__StateList *list;
    struct key at;   /* of the last entry read; empty at first */
    uint64_t passed; /* its index, plus one */
};
/* As entries_next. */
uint64_t stash_list_read(struct list_reader *reader, uint64_t index, uint64_t most, struct entry *first);

/* Forgets the lists that have become empty. */
void stash_prune(struct job *job);
