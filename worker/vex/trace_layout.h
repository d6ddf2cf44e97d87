/* Rearranges the exits in the host code that VEX has generated for a trace.
 *
 * VEX jumps over each exit that is not taken. So many taken jumps flush the processor's history, and it can
 * then predict none of the guest's own branches. Here the exits move behind the code. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Gets VEX's guest state and the exit's target, and returns the code to go on at. */
typedef const void *trace_follower(uint8_t *workspace, void *exit);

/* VEX's exits must be assisted ones, to `follow`. They become calls of it. Returns the new size, which is at
 * most twice the old. */
size_t trace_lay_out(uint8_t *code, size_t size, trace_follower *follow);
