/* Works a wanted value down a term to its variables. */
#pragma once

#include "worker/solver/query.h"

/* Changes variables, within their sets, so that the node may come to have the value. It is a guess, made
 * from the values of the last run of the tape, which it leaves as they are. */
void invert_toward(struct query *query, uint32_t node, uint64_t value);
