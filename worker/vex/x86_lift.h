/* The instructions of x86 and x86-64 that Warren builds itself, in whole or in part. x86_lift.c says which.
 */
#pragma once

#include "worker/vex/x86_flags.h"
#include "worker/vex/x86_instruction.h"

/* Builds the current instruction, which has begun. */
typedef void x86_handler(struct lifter *lifter, const struct x86_instruction *instruction);

/* As VEX has it. */
x86_handler x86_translate;

/* x86_integer.c */
x86_handler x86_divide, x86_test_bit, x86_compare_exchange;

/* x86_system.c */
x86_handler x86_invalid, x86_privileged, x86_nothing, x86_trap, x86_interrupt, x86_system_call, x86_cpuid,
    x86_read_clock;
