#include "worker/expr/value.h"

#include "worker/expr/rewrite.h"

#include <assert.h>

static unsigned width_of(struct value value) {
    return value.expr ? value.expr->width : MAX(bits_length(value.bits), 1);
}

/* A width that holds both: that of a term if it will do, since then nothing has to be extended. */
static unsigned common_width(struct value a, struct value b) {
    unsigned width = MAX(width_of(a), width_of(b));
    bool is_at_hand = (a.expr && a.expr->width == width) || (b.expr && b.expr->width == width);
    return is_at_hand ? width : natural_width(width);
}

const struct expr *value_expr(struct expr_pool *pool, struct value value, unsigned width) {
    if (!value.expr) return expr_constant(pool, width, value.bits);
    if (value.expr->width == width) return value.expr;
    return value.expr->width < width ? expr_zext(pool, value.expr, width)
                                     : expr_extract(pool, value.expr, 0, width);
}

struct value value_extract(struct expr_pool *pool, struct value a, unsigned lowest, unsigned width) {
    if (!a.expr) return value_of(lowest < 64 ? a.bits >> lowest & bits_mask(width) : 0);
    if (lowest >= a.expr->width) return value_of(0);
    if (lowest == 0 && width >= a.expr->width) return a;
    return value_of_narrowest(expr_extract(pool, a.expr, lowest, MIN(width, a.expr->width - lowest)));
}

static struct value apply_symbolic(struct expr_pool *pool, enum operation operation, unsigned width,
                                   struct value a, struct value b) {
    const struct expr *left = value_expr(pool, a, width);
    if (operation_operand_count(operation) == 1) return value_of_narrowest(expr_unary(pool, operation, left));
    return value_of_narrowest(expr_binary(pool, operation, left, value_expr(pool, b, width)));
}

static bool ignores_width(enum operation operation) {
    return (operation >= OP_AND && operation <= OP_XOR) || (operation >= OP_EQ && operation <= OP_ULE);
}

struct value value_combine(struct expr_pool *pool, enum operation operation, struct value a, struct value b) {
    assert(ignores_width(operation));
    if (!a.expr && !b.expr) return value_of(operation_apply(operation, 64, a.bits, b.bits));
    if (operation == OP_AND && !a.expr) a.bits &= bits_mask(b.expr->width);
    if (operation == OP_AND && !b.expr) b.bits &= bits_mask(a.expr->width);
    return apply_symbolic(pool, operation, common_width(a, b), a, b);
}

struct value value_apply(struct expr_pool *pool, enum operation operation, unsigned width, struct value a,
                         struct value b) {
    if (operation_operand_count(operation) == 1) b = value_of(0);
    if (!a.expr && !b.expr)
        return value_of(
            operation_apply(operation, width, a.bits & bits_mask(width), b.bits & bits_mask(width)));
    if (!ignores_width(operation)) return apply_symbolic(pool, operation, width, a, b);
    a = value_extract(pool, a, 0, width);
    return value_combine(pool, operation, a, value_extract(pool, b, 0, width));
}

struct value value_concat(struct expr_pool *pool, struct value high, unsigned high_width, struct value low,
                          unsigned low_width) {
    assert(high_width + low_width <= 64);
    high = value_extract(pool, high, 0, high_width);
    low = value_extract(pool, low, 0, low_width);
    if (value_is(high, 0)) return low;
    if (!high.expr && !low.expr) return value_of(high.bits << low_width | low.bits);
    const struct expr *upper = high.expr ? high.expr : expr_constant(pool, high_width, high.bits);
    return value_of_narrowest(expr_concat(pool, upper, value_expr(pool, low, low_width)));
}

struct value value_sext(struct expr_pool *pool, struct value a, unsigned from, unsigned to) {
    if (!a.expr) return value_of((uint64_t)bits_signed(a.bits, from) & bits_mask(to));
    if (a.expr->width < from) return a;
    return value_of_narrowest(expr_sext(pool, value_expr(pool, a, from), to));
}

struct value value_ite(struct expr_pool *pool, struct value condition, struct value then,
                       struct value otherwise) {
    if (condition.expr && condition.expr->width > 1) condition = value_ne(pool, condition, value_of(0));
    if (!condition.expr) return condition.bits ? then : otherwise;
    if (value_same(then, otherwise)) return then;
    unsigned width = common_width(then, otherwise);
    const struct expr *taken = value_expr(pool, then, width);
    return value_of_narrowest(expr_ite(pool, condition.expr, taken, value_expr(pool, otherwise, width)));
}

struct value value_float(struct expr_pool *pool, struct float_operation operation,
                         const struct value operands[3]) {
    unsigned count = operation_operand_count(operation.operation);
    uint64_t bits[3] = {0};
    bool concrete = true;
    for (unsigned i = 0; i < count; i++) {
        concrete &= !operands[i].expr;
        bits[i] = operands[i].bits & bits_mask(operation.operand_width);
    }
    if (concrete) return value_of(float_apply(operation, bits));
    const struct expr *terms[3] = {0};
    for (unsigned i = 0; i < count; i++) terms[i] = value_expr(pool, operands[i], operation.operand_width);
    return value_of_narrowest(expr_float(pool, operation, terms));
}

struct value value_within(struct expr_pool *pool, struct value a, uint64_t low, uint64_t high) {
    low = MAX(low, value_low(a));
    high = MIN(high, value_high(a));
    if (low > high || !a.expr) return value_of(low <= high);
    return value_of_expr(expr_within(pool, a.expr, (struct interval){low, high - low}));
}
