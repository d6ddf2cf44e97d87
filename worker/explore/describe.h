/* The running state as text for people. Whatever comes from the guest is escaped. */
#pragma once

#include "worker/explore/plan.h"

/* The result is owned. */
char *describe_state(const struct plan *plan, struct engine *engine);
