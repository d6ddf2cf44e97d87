/* Merges the two sides of a branch that forks again and again, where they meet a few instructions later. */
#pragma once

#include "worker/engine/engine.h"

struct diamonds;

/* Borrows the engine. */
struct diamonds *diamonds_new(struct engine *engine);
void diamonds_free(struct diamonds *diamonds);

/* To be called after a step of machine code. If that ended in such a fork, the running state becomes the
 * merged one, and whatever could not be merged is left among the driver's siblings. Returns how many states
 * went. */
unsigned diamonds_merge(struct diamonds *diamonds);
