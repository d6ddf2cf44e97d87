/* Firmware waits in loops: for a device's status to change, or for ever once it is done.
 *
 * A path that has gone round such a loop and changed nothing can do only what it could do the time before,
 * and its sibling does that. So it is dropped with no loss to a proof, and waiting makes no further paths.
 * That nothing has changed is shown by running copies, which takes dead registers and stack slots in its
 * stride. */
#pragma once

#include "worker/engine/engine.h"

/* To be called after a step of machine code. It may drop a sibling, put the sibling in place of the running
 * state, or end a running state that has come to a halt. */
void waiting_prune(struct engine *engine);
