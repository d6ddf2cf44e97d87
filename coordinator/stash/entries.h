/* The entries of lists, in the store. Entries whose positions and states are both consecutive may share a
 * row, which is then under the key of the last. Their states share a row too. */
#pragma once

#include "coordinator/stash/catalog.h"

enum { ENTRY_LIST_PREFIX = JOB_PREFIX + 8 };

struct entry {
    uint32_t rank;
    uint64_t position, state;
};

static inline struct entry entry_plus(struct entry entry, uint64_t count) {
    return (struct entry){entry.rank, entry.position + count, entry.state + count};
}

/* A place in a list is the key of an entry, or of the list itself, which is before them all. */
struct key entries_start(const struct job *job, const Pb__StateList *list);
struct key entries_key(const struct job *job, const Pb__StateList *list, struct entry entry);

/* Adds `first` and the `count` - 1 that follow it. */
void entries_insert(struct job *job, Pb__StateList *list, struct entry first, uint64_t count);
void entries_remove(struct job *job, Pb__StateList *list, struct entry entry);
/* Reads up to `most` entries of one row from after `place`, which it moves to the last of them. Returns their
 * number, which is 0 at the list's end. */
uint64_t entries_next(struct job *job, struct key *place, uint64_t most, struct entry *first);
/* Returns how many the row has. */
uint64_t entries_of_row(const struct row *row, struct entry *first);
