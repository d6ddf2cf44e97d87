/* What users do to whole jobs. */
#pragma once

#include "coordinator/stash/catalog.h"
#include "coordinator/stash/settings.h"

/* Adds a job with its first state, or finds the one to resume. `date` is in seconds since 1970. */
struct job *control_submit(struct catalog *catalog, const Pb__Submit *submit, uint64_t date, GError **error);
/* `settings` may be NULL. */
bool control_apply(struct job *job, Pb__Action action, const Pb__JobSettings *settings, GError **error);
/* Holds a job that workers cannot run, until it is resumed. */
void control_fail(struct job *job, const char *cause);
/* Gives the job another question. Call blobs_settle afterwards. */
void control_aim(struct job *job, const Pb__Aim *aim);
