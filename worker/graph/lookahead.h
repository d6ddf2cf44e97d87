/* Proves that a state cannot reach some addresses, by running all its futures at once on known and unknown
 * values.
 *
 * It follows a return, an indirect jump or a call only where it knows the target, and gives up on a store to
 * an unknown address, on code that is writable or hooked, on a process with a signal handler, and on any
 * system call or summary whose effects it does not know. It knows only Linux, where nothing else can
 * interrupt. */
#pragma once

#include "worker/graph/sketch.h"

struct lookahead;

/* Borrows the two arrays of addresses. No path goes on from an obstacle. */
struct lookahead *lookahead_new(const GArray *goals, const GArray *obstacles);
void lookahead_free(struct lookahead *lookahead);

/* For the running state, which is left as it is. False says nothing. */
bool lookahead_rules_out(struct lookahead *lookahead, struct engine *engine);
