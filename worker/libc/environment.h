/* The process's surroundings: its variables, its locale, and errno's messages. */
#pragma once

#include "worker/libc/summary.h"

/* The address of the value of a variable, or 0. */
uint64_t environment_find(struct machine *machine, const char *name);
/* strerror(errno), in scratch memory. */
const char *environment_error_message(struct machine *machine);
