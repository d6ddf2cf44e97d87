/* The layout of the guest's address space. */
#pragma once

#include "worker/linux/task.h"

/* Where mmap would put `size` bytes, which are whole pages; 0 if there is no room. */
uint64_t mapping_find_room(struct machine *machine, uint64_t size);
/* Makes the text of /proc/self/maps the node's content. */
void mapping_describe(struct machine *machine, uint32_t node);
