/* What the library's manager shares with the coordinator: the names of stashes, and the words for a verdict.
 */
#pragma once

#include "common/arena.h"
#include "common/error.h"
#include "proto/wire.pb-c.h"

#define STASH_ACTIVE "active"
#define STASH_SURPLUS "surplus"
#define STASH_HOOKED "_HOOKED" /* active states that wait for the client's hooks */

enum { CATEGORY_COUNT = PB__CATEGORY__CATEGORY_CUT + 1, STASH_NAME_LIMIT = 64, STASH_LIMIT = 256 };

/* The stash where workers' states of that category usually go. */
const char *stash_for_category(Pb__Category category);
/* The one that workers explore. */
static inline Pb__Stash *stash_source(const Pb__JobRecord *record) { return record->stashes[record->source]; }
bool stash_check_name(const char *name, GError **error);

/* Sets the status's `reasons`, from its note and its stops. */
void status_give_reasons(const Pb__JobRecord *record, Pb__JobStatus *status, struct arena *arena);
