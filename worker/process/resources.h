/* What the host, and the control group that this process is in, let it use. */
#pragma once

#include <stddef.h>
#include <sys/types.h>

unsigned resources_cores(void);
size_t resources_memory(void);
/* The most bytes that a process has had in memory, other than mapped files; 0 if it is gone. */
size_t resources_peak(pid_t process);
