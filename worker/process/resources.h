/* What the host, and the control group that this process is in, let it use. */
#pragma once

#include <stddef.h>
#include <sys/types.h>

unsigned resources_cores(void);
size_t resources_memory(void);
/* Lower an amount to what the control groups allow, of version 1 or 2. /proc and /sys are below `root`. */
unsigned resources_limit_cores(unsigned cores, const char *root);
size_t resources_limit_memory(size_t memory, const char *root);
/* A number that grows whenever the kernel kills a process of this one's control group for want of memory. */
size_t resources_oom_kills(const char *root);
/* The bytes that a process has in memory, other than mapped files; 0 if it is gone. */
size_t resources_size(pid_t process);
/* Likewise, the most that it has had. */
size_t resources_peak(pid_t process);
