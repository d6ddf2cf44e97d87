/* Writes a manager's changes: new states, and a new plan for every stash, in terms of pieces of the old
 * lists. It costs what is new or leaves its list. A piece that keeps its list costs nothing, nor does
 * dropping a list. */
#pragma once

#include "coordinator/stash/catalog.h"

/* No state may be leased. A request that is refused changes nothing. */
bool rearrange(struct job *job, const Pb__Rearrange *request, GError **error);
