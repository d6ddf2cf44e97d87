/* The routines with which 32-bit ARM programs divide. They loop over the bits of a quotient, which costs
 * paths and leaves the solver no division to recognise. */
#pragma once

#include "worker/libc/libc.h"

/* The summary of the routine that starts at `address`, if a symbol says that one does; or NULL. */
const struct summary *division_at(struct machine *machine, uint64_t address);
