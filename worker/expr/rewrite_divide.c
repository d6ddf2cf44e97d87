/* Rules for division and remainder. */
#include "worker/expr/rewrite.h"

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
