/* LMDB trusts its file: on a damaged page it follows wild offsets in its map, or fails an assertion. A guard
 * turns that into a result, so that damage is reported like any other bad input. */
#pragma once

#include <stdbool.h>

/* False if `function` faulted. Faults outside a guard go to the handlers that were there before. */
bool guard_run(void (*function)(void *context), void *context);
/* Leaves the current guard as a fault would. Returns if there is none. */
void guard_escape(void);
