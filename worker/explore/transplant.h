/* Gives one run the effects of a stretch of another, whose layout differs, without running the stretch. */
#pragma once

#include "worker/state/state.h"

/* `before` and `after` are of one run in the usual layout, and `twin` has come as far as `before`. Returns
 * the twin as it would be at `after`, owned. The result is NULL if anything that the stretch changes differs
 * in the twin by more than where it points, or junk. That pointers are told by their values makes it a guess.
 */
struct state *transplant(const struct state *twin, const struct state *before, const struct state *after,
                         const struct arch *arch, uint64_t stack_distance);
