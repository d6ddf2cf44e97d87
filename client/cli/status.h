/* Reading a job's status. */
#pragma once

#include "proto/wire.pb-c.h"

const char *status_phase_name(Pb__Phase phase);
const char *status_verdict_name(Pb__Verdict verdict);
/* The stash that workers file such states in. */
const char *status_category_name(Pb__Category category);

/* Each is 0 if the status lacks it. */
uint64_t status_counter(const Pb__JobStatus *status, const char *name);
uint64_t status_stash_size(const Pb__JobStatus *status, const char *name);
double status_seconds(const Pb__JobStatus *status);
/* Of the workers' time, from 0 to 1. */
double status_solver_share(const Pb__JobStatus *status);

enum hotspot_cost { HOTSPOT_FORKS, HOTSPOT_SOLVER_TIME };

/* Fills `top` with the costliest places, dearest first, and returns their number. Trifles are left out. */
size_t status_top_hotspots(const Pb__JobStatus *status, enum hotspot_cost cost, const Pb__Hotspot **top,
                           size_t room);

/* An owned list such as "found 1, deadended 23". */
char *status_list_stashes(const Pb__JobStatus *status);
