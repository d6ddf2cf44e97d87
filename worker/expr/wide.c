#include "worker/expr/wide.h"

#include <string.h>

static const struct wide ZERO;

bool wide_equal(struct wide a, struct wide b) { return memcmp(&a, &b, sizeof a) == 0; }

struct wide wide_ones(unsigned width) {
    struct wide result = ZERO;
    for (unsigned i = 0; 64 * i < width; i++)
        result.words[i] = width - 64 * i < 64 ? bits_mask(width - 64 * i) : UINT64_MAX;
    return result;
}

static struct wide bitwise(enum operation operation, struct wide a, struct wide b) {
    for (unsigned i = 0; i < WIDE_WORDS; i++)
        a.words[i] = operation_apply(operation, 64, a.words[i], b.words[i]);
    return a;
}

static struct wide cut(struct wide a, unsigned width) { return bitwise(OP_AND, a, wide_ones(width)); }
static struct wide invert(struct wide a, unsigned width) { return bitwise(OP_XOR, a, wide_ones(width)); }

static struct wide shift_left(struct wide a, unsigned amount) {
    struct wide result = ZERO;
    unsigned words = amount / 64, bits = amount % 64;
    for (unsigned i = words; i < WIDE_WORDS; i++) {
        result.words[i] = a.words[i - words] << bits;
        if (bits && i > words) result.words[i] |= a.words[i - words - 1] >> (64 - bits);
    }
    return result;
}

static struct wide shift_right(struct wide a, unsigned amount) {
    struct wide result = ZERO;
    unsigned words = amount / 64, bits = amount % 64;
    for (unsigned i = words; i < WIDE_WORDS; i++) {
        result.words[i - words] = a.words[i] >> bits;
        if (bits && i + 1 < WIDE_WORDS) result.words[i - words] |= a.words[i + 1] << (64 - bits);
    }
    return result;
}

struct wide wide_extract(struct wide a, unsigned lowest, unsigned width) {
    return cut(shift_right(a, lowest), width);
}

struct wide wide_concat(struct wide high, struct wide low, unsigned low_width) {
    return bitwise(OP_OR, shift_left(high, low_width), low);
}

struct wide wide_sext(struct wide a, unsigned from, unsigned to) {
    return wide_bit(a, from - 1) ? wide_concat(wide_ones(to - from), a, from) : a;
}

static struct wide add(struct wide a, struct wide b, unsigned carry_in) {
    unsigned __int128 carry = carry_in;
    for (unsigned i = 0; i < WIDE_WORDS; i++, carry >>= 64) {
        carry += (unsigned __int128)a.words[i] + b.words[i];
        a.words[i] = (uint64_t)carry;
    }
    return a;
}

static struct wide subtract(struct wide a, struct wide b) { return add(a, invert(b, WIDE_BITS), 1); }

static struct wide negate_if(bool negative, struct wide a, unsigned width) {
    return negative ? cut(subtract(ZERO, a), width) : a;
}

static bool less(struct wide a, struct wide b) {
    for (unsigned i = WIDE_WORDS; i--;)
        if (a.words[i] != b.words[i]) return a.words[i] < b.words[i];
    return false;
}

static bool signed_less(struct wide a, struct wide b, unsigned width) {
    return less(a, b) != (wide_bit(a, width - 1) != wide_bit(b, width - 1));
}

struct product {
    struct wide low, high; /* the first `width` bits, and the rest */
};

static struct product multiply(struct wide a, struct wide b, unsigned width) {
    uint64_t words[2 * WIDE_WORDS] = {0};
    for (unsigned i = 0; i < WIDE_WORDS; i++) {
        unsigned __int128 carry = 0;
        for (unsigned j = 0; j < WIDE_WORDS; j++, carry >>= 64) {
            carry += (unsigned __int128)a.words[i] * b.words[j] + words[i + j];
            words[i + j] = (uint64_t)carry;
        }
        words[i + WIDE_WORDS] = (uint64_t)carry;
    }
    struct wide low, high;
    memcpy(&low, words, sizeof low);
    memcpy(&high, words + WIDE_WORDS, sizeof high);
    return (struct product){low, wide_concat(high, shift_right(low, width), WIDE_BITS - width)};
}

static struct wide signed_high_product(struct wide a, struct wide b, unsigned width) {
    struct wide high = multiply(a, b, width).high;
    if (wide_bit(a, width - 1)) high = subtract(high, b);
    return wide_bit(b, width - 1) ? subtract(high, a) : high;
}

/* Long division, which for a zero divisor gives just what SMT-LIB asks for. */
static struct wide divide(struct wide a, struct wide b, unsigned width, bool want_remainder) {
    unsigned __int128 divisor = (unsigned __int128)b.words[1] << 64 | b.words[0];
    if (width <= 128 && divisor) {
        unsigned __int128 dividend = (unsigned __int128)a.words[1] << 64 | a.words[0];
        unsigned __int128 result = want_remainder ? dividend % divisor : dividend / divisor;
        return (struct wide){{(uint64_t)result, (uint64_t)(result >> 64)}};
    }
    struct wide quotient = ZERO, remainder = ZERO;
    for (unsigned i = width; i--;) {
        remainder = wide_concat(remainder, wide_of(wide_bit(a, i)), 1);
        if (less(remainder, b)) continue;
        remainder = subtract(remainder, b);
        quotient.words[i / 64] |= UINT64_C(1) << i % 64;
    }
    return want_remainder ? remainder : quotient;
}

static struct wide signed_divide(struct wide a, struct wide b, unsigned width, bool want_remainder) {
    bool a_negative = wide_bit(a, width - 1), b_negative = wide_bit(b, width - 1);
    struct wide magnitude =
        divide(negate_if(a_negative, a, width), negate_if(b_negative, b, width), width, want_remainder);
    return negate_if(want_remainder ? a_negative : a_negative != b_negative, magnitude, width);
}

static unsigned count_bits(enum operation operation, struct wide a, unsigned width) {
    unsigned count = 0;
    for (unsigned i = 0; i < width; i++) {
        bool set = wide_bit(a, operation == OP_CLZ ? width - 1 - i : i);
        if (set && operation != OP_POPCOUNT) return i;
        count += set;
    }
    return operation == OP_POPCOUNT ? count : width;
}

static struct wide apply_uncut(enum operation operation, unsigned width, struct wide a, struct wide b) {
    unsigned amount = less(b, wide_of(width)) ? (unsigned)b.words[0] : width;
    switch (operation) {
    case OP_NOT: return invert(a, width);
    case OP_CLZ:
    case OP_CTZ:
    case OP_POPCOUNT: return wide_of(count_bits(operation, a, width));
    case OP_ADD: return add(a, b, 0);
    case OP_SUB: return subtract(a, b);
    case OP_MUL: return multiply(a, b, width).low;
    case OP_UMULH: return multiply(a, b, width).high;
    case OP_SMULH: return signed_high_product(a, b, width);
    case OP_UDIV:
    case OP_UREM: return divide(a, b, width, operation == OP_UREM);
    case OP_SDIV:
    case OP_SREM: return signed_divide(a, b, width, operation == OP_SREM);
    case OP_SHL: return shift_left(a, amount);
    case OP_LSHR: return shift_right(a, amount);
    case OP_ASHR:
        return wide_bit(a, width - 1) ? invert(shift_right(invert(a, width), amount), width)
                                      : shift_right(a, amount);
    case OP_EQ: return wide_of(wide_equal(a, b));
    case OP_NE: return wide_of(!wide_equal(a, b));
    case OP_ULT: return wide_of(less(a, b));
    case OP_ULE: return wide_of(!less(b, a));
    case OP_SLT: return wide_of(signed_less(a, b, width));
    case OP_SLE: return wide_of(!signed_less(b, a, width));
    default: return bitwise(operation, a, b);
    }
}

struct wide wide_apply(enum operation operation, unsigned width, struct wide a, struct wide b) {
    return cut(apply_uncut(operation, width, a, b), width);
}
