/* Linux puts the parts of a process elsewhere each time. A find's replay tries one such other layout.
 *
 * The driver's `moves_layout` moves the stack, the heap and mappings. If the program is moved too, so are its
 * libraries, or the summaries that stand for them. Distances are added to addresses, and are 0 otherwise. */
#pragma once

#include "worker/state/machine.h"

/* Whole pages, with changes in many of the bits that Linux draws on this processor. */
uint64_t layout_spread(const struct arch *arch);

/* This one alone is not whole pages. */
uint64_t layout_stack_distance(struct machine *machine);
/* From the end of the program. */
uint64_t layout_heap_distance(struct machine *machine);
uint64_t layout_library_distance(const struct machine *machine);
uint64_t layout_mapping_distance(struct machine *machine);

/* Where a place in the program or its libraries now is. Any other number is returned as it is. */
uint64_t layout_place(struct machine *machine, uint64_t usual);
