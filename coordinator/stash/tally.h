/* What a job's reports add up to: counters, coverage, hotspots, assumptions, and why paths stopped short.
 * Each is bounded, whatever workers send. */
#pragma once

#include "coordinator/stash/catalog.h"

void tally_report(struct job *job, const Pb__SimSuccessors *report);
void tally_reason(struct job *job, Pb__Category category, const char *text, uint64_t count);
/* Sets the assumes, stops and hotspots of `status`. A job that has enough finds rests on them alone. */
void tally_describe(struct job *job, bool has_enough_finds, Pb__JobStatus *status, struct arena *arena);
/* An owned copy that is valid UTF-8, and cut to a bounded length. */
char *tally_clean_text(const char *text);
