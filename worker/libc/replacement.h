/* Summaries that stand in for pure functions of the real C library. */
#pragma once

#include "worker/libc/summary.h"

/* libc_hook_at, for a job that runs the real library. */
const struct summary *replacement_at(struct machine *machine, uint64_t address);
