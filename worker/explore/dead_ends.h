/* The addresses from which a path last ended without a fork. To finish such a path costs less than to store
 * it, so it goes before its sibling. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { DEAD_END_BITS = 8 };

/* Zeroed, it has none. Addresses may push each other out. */
struct dead_ends {
    uint64_t addresses[1 << DEAD_END_BITS];
};

static inline unsigned dead_end_slot(uint64_t address) {
    return address * UINT64_C(0x9e3779b97f4a7c15) >> (64 - DEAD_END_BITS);
}

static inline void dead_ends_note(struct dead_ends *ends, uint64_t address, bool has_ended) {
    ends->addresses[dead_end_slot(address)] = has_ended ? address : 0;
}

static inline bool dead_ends_have(const struct dead_ends *ends, uint64_t address) {
    return ends->addresses[dead_end_slot(address)] == address;
}
