/* Ctrl-C, SIGTERM and a closed terminal, as a descriptor that becomes readable. */
#pragma once

#include "common/error.h"

/* Call it before any thread starts, so that all of them block those signals. A closed pipe no longer ends the
 * process either. -1 on an error. */
int interrupt_open(GError **error);
/* Whether a signal has come since the last call. False for -1. */
bool interrupt_take(int interrupt);
