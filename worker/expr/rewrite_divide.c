/* Rules for division. Compilers divide by multiplying with a reciprocal; turning that back gives quotients
 * and remainders their tight bounds, which keeps the tables that they index small. */
#include "worker/expr/rewrite.h"

typedef unsigned __int128 product;

static const struct expr *narrow_unsigned(struct expr_pool *pool, enum operation operation,
                                          const struct expr *a, const struct expr *b) {
    unsigned width = natural_width(MAX(8, MAX(facts_unsigned_bits(a), facts_unsigned_bits(b))));
    if (width >= a->width) return NULL;
    const struct expr *divisor = expr_slice(pool, b, 0, width);
    const struct expr *result = expr_binary(pool, operation, expr_slice(pool, a, 0, width), divisor);
    if (operation == OP_UREM) return expr_zext(pool, result, a->width);
    return expr_sext(pool, expr_concat(pool, expr_with(pool, OP_EQ, divisor, 0), result), a->width);
}

static const struct expr *narrow_signed(struct expr_pool *pool, enum operation operation,
                                        const struct expr *a, const struct expr *b) {
    unsigned width = natural_width(MAX(8, MAX(facts_signed_bits(a), facts_signed_bits(b))));
    if (width >= a->width || width > 64) return NULL;
    const struct expr *dividend = expr_slice(pool, a, 0, width), *divisor = expr_slice(pool, b, 0, width);
    const struct expr *result = expr_binary(pool, operation, dividend, divisor);
    if (operation == OP_SREM) return expr_sext(pool, result, a->width);
    /* The least number divided by -1 is the one quotient that needs a bit more. */
    const struct expr *is_least = expr_with(pool, OP_EQ, dividend, bits_sign(width));
    const struct expr *overflows =
        expr_binary(pool, OP_AND, is_least, expr_with(pool, OP_EQ, divisor, UINT64_MAX));
    if (is_value(overflows, 0)) return expr_sext(pool, result, a->width);
    const struct expr *sign = expr_binary(pool, OP_XOR, overflows, expr_sign_bit(pool, result));
    return expr_sext(pool, expr_concat(pool, sign, result), a->width);
}

static const struct expr *divide_unsigned(struct expr_pool *pool, enum operation operation,
                                          const struct expr *a, const struct expr *b) {
    if (a->high < b->low) return operation == OP_UREM ? a : expr_constant(pool, a->width, 0);
    if (!expr_is_constant(b)) return NULL;
    uint64_t divisor = b->parameter;
    if (!divisor) return operation == OP_UREM ? a : expr_constant(pool, a->width, UINT64_MAX);
    if (divisor & (divisor - 1)) return NULL;
    return operation == OP_UREM ? expr_with(pool, OP_AND, a, divisor - 1)
                                : expr_with(pool, OP_LSHR, a, bits_length(divisor) - 1);
}

const struct expr *rewrite_division(struct expr_pool *pool, enum operation operation, const struct expr *a,
                                    const struct expr *b) {
    if (operation == OP_UDIV || operation == OP_UREM) {
        if (a->width <= 64) TRY(divide_unsigned(pool, operation, a, b));
        return narrow_unsigned(pool, operation, a, b);
    }
    if (facts_unsigned_bits(a) < a->width && facts_unsigned_bits(b) < b->width)
        return expr_binary(pool, operation == OP_SDIV ? OP_UDIV : OP_UREM, a, b);
    if (a->width > 1 && is_value(b, 1)) return operation == OP_SDIV ? a : expr_constant(pool, a->width, 0);
    return narrow_signed(pool, operation, a, b);
}

/* The d for which x * multiplier >> shift is x / d for all x up to `greatest`, or 0. The multiplier is above
 * 2^shift / d by some error, and all is well while the errors add up to less than one step. */
static uint64_t divisor_of(uint64_t multiplier, unsigned shift, uint64_t greatest) {
    if (multiplier < 3 || shift > 127) return 0;
    product one = (product)1 << shift, divisor = one / multiplier + 1;
    if (divisor < 3 || divisor > greatest) return 0;
    return (divisor * multiplier - one) * greatest < one ? (uint64_t)divisor : 0;
}

const struct expr *rewrite_reciprocal(struct expr_pool *pool, const struct expr *a, unsigned lowest,
                                      unsigned width) {
    bool is_high = is_with_constant(a, OP_UMULH);
    if (!is_high && !is_with_constant(a, OP_MUL)) return NULL;
    const struct expr *x = a->operands[0];
    if (!is_high && (product)x->high * right_constant(a) > bits_mask(a->width)) return NULL;
    if (lowest + width < bits_length(a->high)) return NULL;
    uint64_t divisor = divisor_of(right_constant(a), lowest + (is_high ? a->width : 0), x->high);
    return divisor ? expr_resize(pool, OP_ZEXT, expr_with(pool, OP_UDIV, x, divisor), width) : NULL;
}

/* (x * multiplier >> shift) - (x >> its sign), with signed shifts, rounds towards zero. */
const struct expr *rewrite_signed_reciprocal(struct expr_pool *pool, const struct expr *a,
                                             const struct expr *b) {
    if (!is(b, OP_SEXT) || b->operands[0]->width != 1) return NULL;
    const struct expr *whole = is(a, OP_SEXT) ? a->operands[0] : a;
    unsigned shift = 0, kept = whole->width;
    if (is(whole, OP_EXTRACT)) {
        shift = (unsigned)whole->parameter;
        whole = whole->operands[0];
    }
    bool is_high = is_with_constant(whole, OP_SMULH);
    if ((!is_high && !is_with_constant(whole, OP_MUL)) || whole->operands[1]->signed_low <= 0) return NULL;
    const struct expr *x = whole->operands[0];
    uint64_t multiplier = right_constant(whole), magnitude = bits_sign(facts_signed_bits(x));
    if (!is_high && (product)magnitude * multiplier >= bits_sign(whole->width)) return NULL;
    if (shift + kept < facts_signed_bits(whole) || expr_sign_bit(pool, x) != b->operands[0]) return NULL;
    uint64_t divisor = divisor_of(multiplier, shift + (is_high ? whole->width : 0), magnitude - 1);
    /* Below zero the errors may add up to a whole step, but there is one number more. */
    if (!divisor ||
        ((product)divisor * multiplier - ((product)1 << (shift + (is_high ? whole->width : 0)))) * magnitude >
            (product)1 << (shift + (is_high ? whole->width : 0)))
        return NULL;
    return expr_resize(pool, OP_SEXT, expr_with(pool, OP_SDIV, x, divisor), a->width);
}
