/* Runs the running state in Unicorn, whose library is loaded at the first use.
 *
 * Unicorn works on copies of the pages that it touches, and sees no symbol: it stops before a block that
 * would touch a page with one, or that has a stop or an instruction that it is not trusted with. Its state
 * after a fault is inexact, so such a run is made again, one block shorter. */
#pragma once

#include "worker/engine/engine.h"

/* Up to that many blocks, if the state has the option UNICORN and is due for it. Returns how many. It fails
 * the step if the library is missing. */
uint64_t unicorn_run_stretch(struct engine *engine, uint64_t blocks);
/* The instruction at the state's address. False, with nothing changed, if Unicorn cannot run it either. */
bool unicorn_run_instruction(struct engine *engine);

void unicorn_free(struct unicorn *unicorn);
