/* The calling convention, seen from the first instruction of a function. */
#pragma once

#include "worker/state/machine.h"

/* Word-sized integer argument `index`, counted from 0. */
struct value call_argument(struct machine *machine, unsigned index);
/* Where that argument is, if it comes after those in registers. */
struct value call_stack_argument(struct machine *machine, unsigned index);
/* Changes it, as the callee may. */
void call_set_argument(struct machine *machine, unsigned index, struct value value);
struct value call_return_address(struct machine *machine);
/* Returns to the caller with `result`, cut to a word. */
void call_return(struct machine *machine, struct value result);
/* The same for an `int`. */
void call_return_int(struct machine *machine, struct value result);
/* Calls a guest function below the present stack pointer. It will return to `return_address`. */
void call_enter(struct machine *machine, struct value function, const struct value *arguments, size_t count,
                uint64_t return_address);
