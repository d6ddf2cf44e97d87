/* The heap. It grows with brk, and small blocks are spaced and reused as glibc's are. Its records are in
 * private memory, out of reach of the guest's overflows, so every bad free is caught. */
#pragma once

#include "worker/libc/summary.h"

/* As malloc, realloc and free, errno included. A symbolic size gets a block that fits its upper bound. */
uint64_t heap_allocate(struct machine *machine, struct value size);
uint64_t heap_resize(struct machine *machine, uint64_t block, struct value size);
void heap_free(struct machine *machine, uint64_t block);
