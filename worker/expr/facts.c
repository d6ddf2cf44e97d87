/* A node starts out knowing nothing. Its operation then sets whichever of known bits, unsigned bounds and
 * signed bounds it can tell, and `reconcile` lets each sharpen the others. */
#include "worker/expr/facts.h"

#include <glib.h>

typedef __int128 exact; /* holds any sum of two bounds, and any product of two signed ones */

static uint64_t possible_ones(const struct expr *term) { return ~term->zeros & bits_mask(term->width); }
static uint64_t low_bits(unsigned count) { return count ? bits_mask(MIN(count, 64)) : 0; }
static unsigned trailing_ones(uint64_t bits) { return ~bits ? (unsigned)__builtin_ctzll(~bits) : 64; }

static void know_nothing(struct expr *node) {
    uint64_t mask = bits_mask(MIN(node->width, 64));
    node->zeros = node->ones = node->low = 0;
    node->high = mask;
    node->signed_high = (int64_t)(mask >> 1);
    node->signed_low = ~node->signed_high;
}

static inline void bound(struct expr *node, uint64_t low, uint64_t high) {
    node->low = MAX(node->low, low);
    node->high = MIN(node->high, high);
}

static inline void bound_signed(struct expr *node, int64_t low, int64_t high) {
    node->signed_low = MAX(node->signed_low, low);
    node->signed_high = MIN(node->signed_high, high);
}

/* The node is some integer from `low` to `high`, cut to its width. */
static inline void bound_wrapped(struct expr *node, exact low, exact high) {
    uint64_t mask = bits_mask(node->width);
    if (high - low > (exact)mask) return;
    uint64_t first = (uint64_t)low & mask, last = (uint64_t)high & mask;
    int64_t signed_first = bits_signed(first, node->width), signed_last = bits_signed(last, node->width);
    if (first <= last) bound(node, first, last);
    if (signed_first <= signed_last) bound_signed(node, signed_first, signed_last);
}

static void reconcile(struct expr *node) {
    unsigned width = node->width;
    uint64_t mask = bits_mask(width), sign = bits_sign(width);
    node->zeros &= mask;
    node->ones &= mask;
    uint64_t possible = possible_ones(node), open_sign = sign & possible & ~node->ones;
    bound(node, node->ones, possible);
    bound_signed(node, bits_signed(node->ones | open_sign, width), bits_signed(possible & ~open_sign, width));
    if ((node->signed_low < 0) == (node->signed_high < 0))
        bound(node, (uint64_t)node->signed_low & mask, (uint64_t)node->signed_high & mask);
    if (!((node->low ^ node->high) & sign))
        bound_signed(node, bits_signed(node->low, width), bits_signed(node->high, width));
    uint64_t shared_prefix = mask & ~low_bits(bits_length(node->low ^ node->high));
    node->ones |= node->low & shared_prefix;
    node->zeros |= ~node->low & shared_prefix;
}

/* A carry is known where the least and the greatest sum agree on it. */
static void add_bits(struct expr *node, const struct expr *a, uint64_t b_zeros, uint64_t b_ones,
                     unsigned carry) {
    uint64_t least = a->ones + b_ones + carry, greatest = ~a->zeros + ~b_zeros + carry;
    uint64_t known_carries = (least ^ a->ones ^ b_ones) | ~(greatest ^ a->zeros ^ b_zeros);
    uint64_t known = (a->zeros | a->ones) & (b_zeros | b_ones) & known_carries;
    node->zeros = ~least & known;
    node->ones = least & known;
}

static void derive_sum(struct expr *node, const struct expr *a, const struct expr *b) {
    add_bits(node, a, b->zeros, b->ones, 0);
    bound_wrapped(node, (exact)a->low + b->low, (exact)a->high + b->high);
    bound_wrapped(node, (exact)a->signed_low + b->signed_low, (exact)a->signed_high + b->signed_high);
}

static void derive_difference(struct expr *node, const struct expr *a, const struct expr *b) {
    add_bits(node, a, b->ones, b->zeros, 1);
    bound_wrapped(node, (exact)a->low - b->high, (exact)a->high - b->low);
    bound_wrapped(node, (exact)a->signed_low - b->signed_high, (exact)a->signed_high - b->signed_low);
}

/* The node is the signed product, shifted right. */
static void bound_signed_product(struct expr *node, const struct expr *a, int64_t b_low, int64_t b_high,
                                 unsigned shift) {
    exact p = (exact)a->signed_low * b_low, q = (exact)a->signed_low * b_high;
    exact r = (exact)a->signed_high * b_low, s = (exact)a->signed_high * b_high;
    exact least = MIN(p, q), greatest = MAX(p, q);
    bound_wrapped(node, MIN(least, MIN(r, s)) >> shift, MAX(greatest, MAX(r, s)) >> shift);
}

static void bound_product(struct expr *node, const struct expr *a, uint64_t b_low, uint64_t b_high) {
    uint64_t greatest;
    if (!__builtin_mul_overflow(a->high, b_high, &greatest))
        bound_wrapped(node, (exact)a->low * b_low, greatest);
}

static void derive_product(struct expr *node, const struct expr *a, const struct expr *b) {
    uint64_t known = low_bits(trailing_ones((a->zeros | a->ones) & (b->zeros | b->ones)));
    node->ones = a->ones * b->ones & known;
    node->zeros = (~node->ones & known) | low_bits(trailing_ones(a->zeros) + trailing_ones(b->zeros));
    bound_product(node, a, b->low, b->high);
    bound_signed_product(node, a, b->signed_low, b->signed_high, 0);
}

static void derive_signed_quotient(struct expr *node, const struct expr *a, const struct expr *b) {
    if (b->signed_low <= 0) return;
    bound_signed(node, a->signed_low / (a->signed_low < 0 ? b->signed_low : b->signed_high),
                 a->signed_high / (a->signed_high < 0 ? b->signed_high : b->signed_low));
}

static void derive_signed_remainder(struct expr *node, const struct expr *a, const struct expr *b) {
    bound_signed(node, MIN(a->signed_low, 0), MAX(a->signed_high, 0));
    if (b->signed_low > 0) bound_signed(node, 1 - b->signed_high, b->signed_high - 1);
}

static void derive_left_shift(struct expr *node, const struct expr *a, const struct expr *amount) {
    if (amount->low >= node->width) {
        node->high = 0;
        return;
    }
    node->zeros = low_bits(trailing_ones(a->zeros) + (unsigned)amount->low);
    if (expr_is_constant(amount)) {
        node->zeros |= a->zeros << amount->low;
        node->ones = a->ones << amount->low;
    }
    if (amount->high >= MIN(node->width, 63U)) return;
    bound_product(node, a, UINT64_C(1) << amount->low, UINT64_C(1) << amount->high);
    bound_signed_product(node, a, INT64_C(1) << amount->low, INT64_C(1) << amount->high, 0);
}

static void derive_signed_shift(struct expr *node, const struct expr *a, const struct expr *amount) {
    uint64_t least = MIN(amount->low, 63), most = MIN(amount->high, 63);
    bound_signed(node, a->signed_low >> (a->signed_low < 0 ? least : most),
                 a->signed_high >> (a->signed_high < 0 ? most : least));
}

/* The bounds of an arm of an if-then-else, given that the arm is taken: this bounds minima and maxima. */
struct arm {
    uint64_t low, high;
    int64_t signed_low, signed_high;
};

static struct arm taken_arm(const struct expr *term, const struct expr *condition, bool holds) {
    struct arm arm = {term->low, term->high, term->signed_low, term->signed_high};
    if (condition->operation != OP_ULT && condition->operation != OP_SLT) return arm;
    const struct expr *lesser = condition->operands[!holds], *greater = condition->operands[holds];
    /* The comparison is not decided, so the strict bounds cannot overflow. */
    if (condition->operation == OP_ULT) {
        if (term == lesser) arm.high = MIN(arm.high, greater->high - holds);
        if (term == greater) arm.low = MAX(arm.low, lesser->low + holds);
    } else {
        if (term == lesser) arm.signed_high = MIN(arm.signed_high, greater->signed_high - holds);
        if (term == greater) arm.signed_low = MAX(arm.signed_low, lesser->signed_low + holds);
    }
    return arm;
}

static void derive_choice(struct expr *node, const struct expr *condition, const struct expr *a,
                          const struct expr *b) {
    struct arm then = taken_arm(a, condition, true), otherwise = taken_arm(b, condition, false);
    node->zeros = a->zeros & b->zeros;
    node->ones = a->ones & b->ones;
    bound(node, MIN(then.low, otherwise.low), MAX(then.high, otherwise.high));
    bound_signed(node, MIN(then.signed_low, otherwise.signed_low),
                 MAX(then.signed_high, otherwise.signed_high));
}

static void derive_structure(struct expr *node, const struct expr *a, const struct expr *b) {
    unsigned shift = (unsigned)node->parameter;
    switch (node->operation) {
    case OP_EXTRACT:
        node->zeros = a->zeros >> shift;
        node->ones = a->ones >> shift;
        bound_wrapped(node, a->low >> shift, a->high >> shift);
        bound_wrapped(node, a->signed_low >> shift, a->signed_high >> shift);
        break;
    case OP_CONCAT:
        node->zeros = a->zeros << b->width | b->zeros;
        node->ones = a->ones << b->width | b->ones;
        bound(node, a->low << b->width | b->low, a->high << b->width | b->high);
        bound_signed(node, (int64_t)((uint64_t)a->signed_low << b->width | b->low),
                     (int64_t)((uint64_t)a->signed_high << b->width | b->high));
        break;
    case OP_ZEXT:
        node->zeros = ~possible_ones(a);
        node->ones = a->ones;
        bound(node, a->low, a->high);
        break;
    case OP_SEXT:
        node->zeros = (uint64_t)bits_signed(a->zeros, a->width);
        node->ones = (uint64_t)bits_signed(a->ones, a->width);
        bound_signed(node, a->signed_low, a->signed_high);
        break;
    default: derive_choice(node, a, b, node->operands[2]);
    }
}

static void derive_unary(struct expr *node, const struct expr *a) {
    unsigned width = node->width;
    switch (node->operation) {
    case OP_NOT:
        node->zeros = a->ones;
        node->ones = a->zeros;
        bound(node, bits_mask(width) - a->high, bits_mask(width) - a->low);
        bound_signed(node, ~a->signed_high, ~a->signed_low);
        break;
    case OP_CLZ: bound(node, width - bits_length(a->high), width - bits_length(a->low)); break;
    case OP_CTZ:
        bound(node, trailing_ones(a->zeros), operation_apply(OP_CTZ, width, a->ones, 0));
        if (a->low) bound(node, 0, bits_length(a->high) - 1);
        break;
    default:
        bound(node, (unsigned)__builtin_popcountll(a->ones),
              (unsigned)__builtin_popcountll(possible_ones(a)));
    }
}

static void derive_binary(struct expr *node, const struct expr *a, const struct expr *b) {
    unsigned width = a->width;
    switch (node->operation) {
    case OP_ADD: derive_sum(node, a, b); break;
    case OP_SUB: derive_difference(node, a, b); break;
    case OP_MUL: derive_product(node, a, b); break;
    case OP_UMULH:
        bound(node, operation_apply(OP_UMULH, width, a->low, b->low),
              operation_apply(OP_UMULH, width, a->high, b->high));
        break;
    case OP_SMULH: bound_signed_product(node, a, b->signed_low, b->signed_high, width); break;
    case OP_UDIV: bound(node, b->high ? a->low / b->high : 0, b->low ? a->high / b->low : UINT64_MAX); break;
    case OP_UREM: bound(node, 0, b->low ? MIN(a->high, b->high - 1) : a->high); break;
    case OP_SDIV: derive_signed_quotient(node, a, b); break;
    case OP_SREM: derive_signed_remainder(node, a, b); break;
    case OP_AND:
        node->zeros = a->zeros | b->zeros;
        node->ones = a->ones & b->ones;
        bound(node, 0, MIN(a->high, b->high));
        break;
    case OP_OR:
        node->zeros = a->zeros & b->zeros;
        node->ones = a->ones | b->ones;
        bound(node, MAX(a->low, b->low), UINT64_MAX);
        break;
    case OP_XOR:
        node->zeros = (a->zeros & b->zeros) | (a->ones & b->ones);
        node->ones = (a->zeros & b->ones) | (a->ones & b->zeros);
        break;
    case OP_SHL: derive_left_shift(node, a, b); break;
    case OP_LSHR:
        bound(node, operation_apply(OP_LSHR, width, a->low, b->high),
              operation_apply(OP_LSHR, width, a->high, b->low));
        break;
    case OP_ASHR: derive_signed_shift(node, a, b); break;
    case OP_EQ:
        node->zeros = (a->zeros & b->ones) || (a->ones & b->zeros) || a->high < b->low || b->high < a->low;
        break;
    case OP_ULT: bound(node, a->high < b->low, a->low < b->high); break;
    case OP_SLT: bound(node, a->signed_high < b->signed_low, a->signed_low < b->signed_high); break;
    default: break;
    }
}

void facts_derive(struct expr *node) {
    know_nothing(node);
    if (node->width > 64) return;
    if (expr_is_constant(node)) {
        node->ones = node->low = node->high = node->parameter;
        node->zeros = ~node->parameter & bits_mask(node->width);
        node->signed_low = node->signed_high = bits_signed(node->parameter, node->width);
        return;
    }
    const struct expr *a = node->operands[0], *b = node->operands[1];
    if (!node->operand_count || a->width > 64 || operation_is_float(node->operation)) return;
    if (node->operation < OP_NOT)
        derive_structure(node, a, b);
    else if (b)
        derive_binary(node, a, b);
    else
        derive_unary(node, a);
    reconcile(node);
}

struct table_facts facts_of_table(const struct expr_table *table) {
    struct table_facts facts = {UINT64_MAX, UINT64_MAX, UINT64_MAX, 0};
    for (size_t i = 0; i < table->count; i++) {
        uint64_t entry = table->entries[i];
        facts.zeros &= ~entry;
        facts.ones &= entry;
        facts.low = MIN(facts.low, entry);
        facts.high = MAX(facts.high, entry);
    }
    return facts;
}

void facts_derive_select(struct expr *node, const struct table_facts *table) {
    know_nothing(node);
    node->zeros = table->zeros;
    node->ones = table->ones;
    bound(node, table->low, table->high);
    reconcile(node);
}

/* The position of the highest bit of a constant that differs from `fill`, plus one. */
static unsigned wide_length(const struct expr *constant, bool fill) {
    unsigned length = constant->width;
    while (length && wide_bit(expr_wide_value(constant), length - 1) == fill) length--;
    return length;
}

unsigned facts_unsigned_bits(const struct expr *term) {
    if (term->width > 64 && term->operation == OP_ZEXT) term = term->operands[0];
    if (term->width <= 64) return MAX(bits_length(term->high), 1);
    return expr_is_constant(term) ? MAX(wide_length(term, false), 1) : term->width;
}

unsigned facts_signed_bits(const struct expr *term) {
    if (term->width > 64 && term->operation == OP_ZEXT) return facts_unsigned_bits(term) + 1;
    if (term->width > 64 && term->operation == OP_SEXT) term = term->operands[0];
    if (term->width <= 64) return bits_length((uint64_t)MAX(term->signed_high, ~term->signed_low)) + 1;
    if (!expr_is_constant(term)) return term->width;
    return wide_length(term, wide_bit(expr_wide_value(term), term->width - 1U)) + 1;
}

unsigned facts_extended_from(const struct expr *term, enum operation extension) {
    if (expr_is_constant(term))
        return extension == OP_ZEXT ? facts_unsigned_bits(term) : facts_signed_bits(term);
    if (term->operation == extension) return term->operands[0]->width;
    if (term->operation != OP_ZEXT) return term->width;
    return MAX(term->operands[0]->width, facts_unsigned_bits(term) + 1);
}
