/* Sets of bytes, and whether a symbolic byte is in one. */
#pragma once

#include "worker/libc/text.h"

/* The classes of the "C" locale, as pairs of first and last byte. */
#define RANGES_SPACE "\t\r  "
#define RANGES_DIGIT "09"
#define RANGES_UPPER "AZ"
#define RANGES_LOWER "az"

/* A zeroed struct is the empty set. */
struct byte_set {
    uint64_t bits[4];
    const struct cell *symbolic; /* borrowed: further members, each where it is present */
    size_t symbolic_count;
    bool is_inverted; /* the set is all the bytes that the above leave out */
};

static const struct byte_set every_byte = {.is_inverted = true};
static const struct byte_set nonzero_bytes = {.bits = {1}, .is_inverted = true};

static inline void byte_set_add(struct byte_set *set, uint8_t byte) {
    set->bits[byte / 64] |= UINT64_C(1) << byte % 64;
}
static inline bool byte_set_lists(const struct byte_set *set, uint8_t byte) {
    return set->bits[byte / 64] >> byte % 64 & 1;
}
static inline struct byte_set byte_set_invert(struct byte_set set) {
    set.is_inverted = !set.is_inverted;
    return set;
}

struct byte_set byte_set_of_ranges(const char *ranges);
struct byte_set byte_set_of_byte(struct machine *machine, struct value byte);
/* The bytes of the string at `address`, without its terminator. */
struct byte_set byte_set_of_string(struct machine *machine, uint64_t address);

/* A truth value. */
struct value byte_set_has(struct machine *machine, const struct byte_set *set, struct value byte);
/* How many of the bytes, from the first, are certainly in the set. */
size_t byte_set_span(const struct byte_set *set, const uint8_t *bytes, size_t count);

struct value byte_to_lower(struct machine *machine, struct value byte);
