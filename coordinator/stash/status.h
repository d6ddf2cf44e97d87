/* Where a job stands, and what its results prove. */
#pragma once

#include "coordinator/stash/catalog.h"

/* Never PHASE_DISK_FULL, which only the coordinator knows of. A removed job counts as cancelled. */
Pb__Phase status_phase(const struct job *job);
/* Names the limit on states or disk, of those in `settings`, that the job has reached. NULL if none. */
const char *status_lack_of_room(const Pb__JobRecord *record, const Pb__JobSettings *settings);
/* Borrows from the job's record, until that changes. */
Pb__JobStatus *status_describe(struct job *job, bool detailed, struct arena *arena);
