/* What lies below the program: Linux, Windows, or for firmware nothing. */
#pragma once

#include "worker/libc/libc.h"

/* Loads the program into an empty state. `given` is NULL, or as for given_start. */
struct given_list;
void platform_start(struct machine *machine, const struct given_list *given);
/* The summary that runs in place of the code at `address`, or NULL; see libc_hook_at. */
const struct summary *platform_hook_at(struct machine *machine, uint64_t address);
/* As process_system_call and process_handle_fault. */
void platform_system_call(struct machine *machine);
bool platform_handle_fault(struct machine *machine, int signal, struct value accessed);
