/* Where the running state was called from, for people. */
#pragma once

#include "worker/state/machine.h"

/* Finds up to `limit` call instructions whose return addresses are in the link register or on the stack,
 * innermost first, and returns their number. The stack is scanned, not unwound, so a stale return address may
 * be among them. */
size_t backtrace_calls(struct machine *machine, uint64_t *calls, size_t limit);
