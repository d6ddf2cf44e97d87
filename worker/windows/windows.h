/* Windows, for PE programs: a thread's and a process's blocks, and summaries of kernel32 and the C runtime.
 *
 * It stands on the modelled kernel, which keeps the files, the memory and the inputs, and on the summaries of
 * libc/, which follow the program's calling convention and know where its C library differs from glibc. */
#pragma once

#include "worker/libc/libc.h"

/* After libc_start: links the program, and goes to where its TLS callbacks and its entry point are called. */
void windows_start(struct machine *machine);
/* As libc_hook_at. */
const struct summary *windows_hook_at(struct machine *machine, uint64_t address);
/* For a fault: ends the path with a reason if it comes from a part of Windows that is not modelled. */
void windows_explain_fault(struct machine *machine, struct value accessed);
