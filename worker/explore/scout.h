/* Looks ahead of a pending state for equations that make its condition easier.
 *
 * Half of a system of equations can be far harder to solve than the whole, which leaves no freedom. So a copy
 * of the state runs on without the solver, and takes each equation as if it held. If that leads to a find,
 * the equations are solved at once. This only proposes a model: it refutes nothing, and narrows no path. */
#pragma once

#include "worker/explore/plan.h"

enum { SCOUT_BLOCKS = 4096 }; /* how far it looks */

/* Returns whether the state's path is settled now. The driver has no running state. */
bool scout_settle(struct state *state, const struct plan *plan, struct engine *engine, unsigned effort);
