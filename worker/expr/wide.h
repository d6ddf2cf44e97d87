/* Concrete bit-vectors of up to 256 bits: the slow, general twin of operation_apply. */
#pragma once

#include "worker/expr/operation.h"

enum { WIDE_WORDS = 4, WIDE_BITS = 64 * WIDE_WORDS };

/* Least significant word first. Bits above the width in use are zero. */
struct wide {
    uint64_t words[WIDE_WORDS];
};

static inline struct wide wide_of(uint64_t bits) { return (struct wide){{bits}}; }
static inline bool wide_bit(struct wide a, unsigned position) {
    return a.words[position / 64] >> position % 64 & 1;
}

bool wide_equal(struct wide a, struct wide b);
struct wide wide_ones(unsigned width);
struct wide wide_extract(struct wide a, unsigned lowest, unsigned width);
struct wide wide_concat(struct wide high, struct wide low, unsigned low_width);
struct wide wide_sext(struct wide a, unsigned from, unsigned to);
/* An arithmetic operation or a comparison, on operands that fit `width`. */
struct wide wide_apply(enum operation operation, unsigned width, struct wide a, struct wide b);
