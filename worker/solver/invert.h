/* Works a wanted value down a term to its variables. */
#pragma once

#include "worker/solver/chain.h"

/* Changes variables, within their sets, so that the node may come to have the value. It is a guess, made
 * from the values of the last run of the tape, which it leaves as they are. Unless it `may_stray`, a choice
 * changes sides only if it must. */
void invert_toward(struct solver *solver, uint32_t node, uint64_t value, bool may_stray);
/* The same for a term over one variable, by its truth table. */
void invert_byte(struct solver *solver, const struct expr *term, uint64_t value);
