/* The running state as users see it. Its path must not be pending. */
#pragma once

#include "proto/successors.pb-c.h"
#include "worker/explore/plan.h"

/* Allocates in `arena`, and borrows from the plan. */
void outcome_describe(Pb__Outcome *outcome, const struct plan *plan, struct machine *machine,
                      struct arena *arena);
/* Owned text that says why a path has ended as it has, and where; NULL for an ordinary end. */
char *outcome_reason(struct engine *engine);
