/* Two states at one address become one, whose values are if-then-else terms wherever they differed. */
#pragma once

#include "worker/state/state.h"

/* Makes `into` stand for the inputs of both, which must be disjoint and settled. Refuses, and changes
 * nothing, if they differ in a pointer, since every later access through it would be symbolic, or in anything
 * but the values in registers and the guest's own memory. */
bool state_merge(struct state *into, const struct state *other, const struct arch *arch,
                 struct expr_pool *pool);
/* The same, but they may also differ in pointers and in the bytes of their output. */
bool state_force_merge(struct state *into, const struct state *other, const struct arch *arch,
                       struct expr_pool *pool);
