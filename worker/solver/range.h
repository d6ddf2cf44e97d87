/* Ranges that may wrap around, so that one form serves signed and unsigned bounds, == and !=.
 * A range is never empty. `mask` is the greatest value of the width in use. */
#pragma once

#include "worker/expr/expr.h"

#include <glib.h>

/* start, start + 1, ... start + span. */
struct range {
    uint64_t start, span;
};

enum range_overlap { RANGE_DISJOINT, RANGE_EXACT, RANGE_LOOSE };

static inline struct range range_between(uint64_t low, uint64_t high) {
    return (struct range){low, high - low};
}
static inline struct range range_of_term(const struct expr *term) {
    return range_between(term->low, term->high);
}
static inline uint64_t range_end(struct range a, uint64_t mask) { return (a.start + a.span) & mask; }
static inline bool range_wraps(struct range a, uint64_t mask) { return a.span > mask - a.start; }
static inline uint64_t range_low(struct range a, uint64_t mask) { return range_wraps(a, mask) ? 0 : a.start; }
static inline uint64_t range_high(struct range a, uint64_t mask) {
    return range_wraps(a, mask) ? mask : a.start + a.span;
}
static inline bool range_has(struct range a, uint64_t value, uint64_t mask) {
    return ((value - a.start) & mask) <= a.span;
}
static inline bool range_within(struct range a, struct range b, uint64_t mask) {
    return b.span == mask || (a.span <= b.span && ((a.start - b.start) & mask) <= b.span - a.span);
}
static inline struct range range_shifted(struct range a, uint64_t by, uint64_t mask) {
    return (struct range){(a.start + by) & mask, a.span};
}
/* The range of ~x. */
static inline struct range range_inverted(struct range a, uint64_t mask) {
    return (struct range){~(a.start + a.span) & mask, a.span};
}
/* The other values, for a range that is not full. */
static inline struct range range_complement(struct range a, uint64_t mask) {
    return (struct range){(a.start + a.span + 1) & mask, mask - a.span - 1};
}
/* How far `value` is from the nearer end; 0 inside. */
static inline uint64_t range_distance(struct range a, uint64_t value, uint64_t mask) {
    if (range_has(a, value, mask)) return 0;
    return MIN((a.start - value) & mask, (value - a.start - a.span) & mask);
}
static inline uint64_t range_nearest(struct range a, uint64_t value, uint64_t mask) {
    uint64_t distance = range_distance(a, value, mask);
    return ((value + distance) & mask) == a.start ? a.start : (value - distance) & mask;
}

/* Narrows `*a` to what it shares with `b`. If that is two pieces, `*a` is LOOSE: it holds more than those. */
static inline enum range_overlap range_intersect(struct range *a, struct range b, uint64_t mask) {
    if (b.span == mask) return RANGE_EXACT;
    if (a->span == mask) {
        *a = b;
        return RANGE_EXACT;
    }
    uint64_t first = (b.start - a->start) & mask, last = (first + b.span) & mask;
    if (first <= last) {
        if (first > a->span) return RANGE_DISJOINT;
        *a = (struct range){b.start, MIN(last, a->span) - first};
        return RANGE_EXACT;
    }
    if (first > a->span) {
        a->span = MIN(last, a->span);
        return RANGE_EXACT;
    }
    if (b.span < a->span) *a = b;
    return RANGE_LOOSE;
}

/* A range that holds both. */
static inline struct range range_hull(struct range a, struct range b, uint64_t mask) {
    const struct range candidates[] = {a,
                                       b,
                                       {a.start, (range_end(b, mask) - a.start) & mask},
                                       {b.start, (range_end(a, mask) - b.start) & mask}};
    struct range best = {0, mask};
    for (size_t i = 0; i < G_N_ELEMENTS(candidates); i++)
        if (candidates[i].span < best.span && range_within(a, candidates[i], mask) &&
            range_within(b, candidates[i], mask))
            best = candidates[i];
    return best;
}
