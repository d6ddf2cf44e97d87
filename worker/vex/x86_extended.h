/* The x87's 80-bit floats in memory. Its registers hold doubles. */
#pragma once

#include "worker/state/machine.h"

#define X87_AT_DOUBLE_PRECISION "x87 at double precision"

/* Rounds to the nearest double, and records the assumption if that can lose anything. */
struct value x86_extended_load(struct machine *machine, struct value address);
void x86_extended_store(struct machine *machine, struct value address, struct value number);
