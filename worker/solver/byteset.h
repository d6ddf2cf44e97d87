/* Sets of the 256 values of a byte. */
#pragma once

#include "worker/solver/range.h"

enum { BYTESET_WORDS = 4, BYTESET_BYTES = 32, BYTESET_END = 256 };

struct byteset {
    uint64_t words[BYTESET_WORDS];
};

#define BYTESET_ALL ((struct byteset){{UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX}})
#define BYTESET_PRINTABLE ((struct byteset){{UINT64_C(0xffffffff00000000), UINT64_MAX >> 1}})

#define BYTESET_EACH(value, set)                                        \
    for (unsigned(value) = byteset_next(set, 0); (value) < BYTESET_END; \
         (value) = byteset_next(set, (value) + 1))

static inline bool byteset_has(const struct byteset *set, uint8_t value) {
    return set->words[value / 64] >> value % 64 & 1;
}
static inline void byteset_add(struct byteset *set, uint8_t value) {
    set->words[value / 64] |= UINT64_C(1) << value % 64;
}
static inline struct byteset byteset_not(struct byteset a) {
    for (unsigned i = 0; i < BYTESET_WORDS; i++) a.words[i] = ~a.words[i];
    return a;
}
static inline struct byteset byteset_and(struct byteset a, struct byteset b) {
    for (unsigned i = 0; i < BYTESET_WORDS; i++) a.words[i] &= b.words[i];
    return a;
}
static inline struct byteset byteset_minus(struct byteset a, struct byteset b) {
    return byteset_and(a, byteset_not(b));
}
static inline struct byteset byteset_or(struct byteset a, struct byteset b) {
    return byteset_not(byteset_minus(byteset_not(a), b));
}
static inline bool byteset_is_empty(struct byteset a) {
    return !(a.words[0] | a.words[1] | a.words[2] | a.words[3]);
}
static inline bool byteset_within(struct byteset a, struct byteset b) {
    return byteset_is_empty(byteset_minus(a, b));
}
static inline bool byteset_equal(struct byteset a, struct byteset b) {
    return byteset_within(a, b) && byteset_within(b, a);
}
static inline bool byteset_is_full(struct byteset a) { return byteset_is_empty(byteset_not(a)); }

/* The least member that is at least `from`, or BYTESET_END. */
static inline unsigned byteset_next(const struct byteset *set, unsigned from) {
    for (; from < BYTESET_END; from = (from | 63) + 1) {
        uint64_t rest = set->words[from / 64] >> from % 64;
        if (rest) return from + (unsigned)__builtin_ctzll(rest);
    }
    return BYTESET_END;
}
static inline bool byteset_is_single(const struct byteset *set) {
    return byteset_next(set, byteset_next(set, 0) + 1) == BYTESET_END;
}

unsigned byteset_count(const struct byteset *set);
struct byteset byteset_of_range(struct range range);
/* Bit v of the BYTESET_BYTES bytes says whether v is a member. */
struct byteset byteset_from_bytes(const uint8_t *bytes);
void byteset_to_bytes(const struct byteset *set, uint8_t *bytes);

/* These need a set that is not empty. */
/* The member that people would most like to read: a letter, else a digit, else another printable one. */
uint8_t byteset_choose(const struct byteset *set);
/* The narrowest range that holds every member. */
struct range byteset_hull(const struct byteset *set);
/* The bits in which members differ. */
uint8_t byteset_varying_bits(const struct byteset *set);
/* The condition that `byte` is a member. */
const struct expr *byteset_term(struct expr_pool *pool, const struct byteset *set, const struct expr *byte);
