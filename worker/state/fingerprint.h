/* A hash of what is concrete in a state, for the order of a search alone: equal ones prove nothing. */
#pragma once

#include "worker/state/state.h"

/* Covers its address, its registers, and the guest's pages that it has written since its checkpoint, with
 * symbolic bytes as zeros. Adds the number of those pages to `*pages_read`. */
uint64_t state_fingerprint(const struct state *state, const struct arch *arch, uint64_t *pages_read);
