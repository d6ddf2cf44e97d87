/* Firmware runs with no system: on its image, and on the RAM and the devices of the job's board.
 *
 * Nothing is mapped at a device, so every access to one leaves the fast paths and comes here. A read gives a
 * fresh symbol, named by its number on the path and its address. A write is lost, but for the console's. */
#pragma once

#include "worker/libc/libc.h"
#include "worker/state/driver.h"

/* Makes the driver serve the board's devices. */
void firmware_attach(struct driver *driver);
/* As process_start. */
void firmware_start(struct machine *machine);
bool firmware_is_cortex_m(const struct machine *machine);
/* The summary that stands for a system instruction at `address`, or NULL. */
const struct summary *firmware_hook_at(struct machine *machine, uint64_t address);

/* Whether a page of private memory holds nothing but how many reads there have been. */
bool firmware_counts_reads_in(uint64_t page);
