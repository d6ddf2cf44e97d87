/* Text that the real C library holds back from stdout. Its FILE is known by its first contents in the data of
 * whatever is mapped, so that static and stripped programs need no symbol. See process_mirror_output. */
#pragma once

#include "worker/linux/task.h"

/* Looks for the FILE in a writable region that has just been mapped from a file. */
void stdout_buffer_search(struct machine *machine, const struct region *region);
/* Before the guest writes what starts at `address`. */
void stdout_buffer_written(struct machine *machine, uint64_t address, bool is_to_stdout);
