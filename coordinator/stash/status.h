/* Where a job stands, and what its results prove. */
#pragma once

#include "coordinator/stash/catalog.h"

/* Never PHASE_DISK_FULL, which only the coordinator knows of. A removed job counts as cancelled. */
Pb__Phase status_phase(const struct job *job);
/* Borrows from the job's record, until that changes. */
Pb__JobStatus *status_describe(struct job *job, bool detailed, struct arena *arena);
