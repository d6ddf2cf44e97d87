/* A value is a word of the guest: 64 concrete bits, or an expression of up to 64 bits.
 *
 * Values have no width of their own. Like C's unsigned integers they are zero-extended, and an operation
 * that depends on a width takes it, and cuts its operands to it. A truth value is 0 or 1. Work on concrete
 * values builds no expression. */
#pragma once

#include "worker/expr/expr.h"

struct value {
    uint64_t bits;           /* meaningless if `expr` is set */
    const struct expr *expr; /* never a constant */
};

static inline struct value value_of(uint64_t bits) { return (struct value){bits, NULL}; }
static inline struct value value_of_expr(const struct expr *term) {
    return expr_is_constant(term) ? value_of(term->parameter) : (struct value){0, term};
}
/* A value is zero-extended anyway, and the narrow term is the cheaper one. Results below are made by this. */
static inline struct value value_of_narrowest(const struct expr *term) {
    return value_of_expr(term->operation == OP_ZEXT ? term->operands[0] : term);
}
static inline bool value_is(struct value value, uint64_t bits) { return !value.expr && value.bits == bits; }
static inline bool value_same(struct value a, struct value b) {
    return a.expr == b.expr && (a.expr || a.bits == b.bits);
}
/* Bounds that hold for every assignment. */
static inline uint64_t value_low(struct value value) { return value.expr ? value.expr->low : value.bits; }
static inline uint64_t value_high(struct value value) { return value.expr ? value.expr->high : value.bits; }

/* The value as a term of exactly `width` bits. */
const struct expr *value_expr(struct expr_pool *pool, struct value value, unsigned width);

/* An arithmetic operation or a comparison; `b` is ignored by those with one operand. */
struct value value_apply(struct expr_pool *pool, enum operation operation, unsigned width, struct value a,
                         struct value b);
struct value value_extract(struct expr_pool *pool, struct value a, unsigned lowest, unsigned width);
struct value value_concat(struct expr_pool *pool, struct value high, unsigned high_width, struct value low,
                          unsigned low_width);
struct value value_sext(struct expr_pool *pool, struct value a, unsigned from, unsigned to);
struct value value_ite(struct expr_pool *pool, struct value condition, struct value then,
                       struct value otherwise);
struct value value_float(struct expr_pool *pool, struct float_operation operation,
                         const struct value operands[3]);
/* table[index], as a balanced tree; an index past the end gives the last entry. */
struct value value_select(struct expr_pool *pool, struct value index, unsigned width,
                          const struct value *table, size_t count);

/* For AND, OR, XOR and the unsigned comparisons, whose result is the same at any width that holds both. */
struct value value_combine(struct expr_pool *pool, enum operation operation, struct value a, struct value b);

static inline struct value value_eq(struct expr_pool *pool, struct value a, struct value b) {
    return value_combine(pool, OP_EQ, a, b);
}
static inline struct value value_ne(struct expr_pool *pool, struct value a, struct value b) {
    return value_combine(pool, OP_NE, a, b);
}
static inline struct value value_ult(struct expr_pool *pool, struct value a, struct value b) {
    return value_combine(pool, OP_ULT, a, b);
}
static inline struct value value_ule(struct expr_pool *pool, struct value a, struct value b) {
    return value_combine(pool, OP_ULE, a, b);
}
static inline struct value value_and(struct expr_pool *pool, struct value a, struct value b) {
    return value_combine(pool, OP_AND, a, b);
}
static inline struct value value_or(struct expr_pool *pool, struct value a, struct value b) {
    return value_combine(pool, OP_OR, a, b);
}
/* Negates a truth value. */
static inline struct value value_not(struct expr_pool *pool, struct value truth) {
    return value_apply(pool, OP_NOT, 1, truth, truth);
}
static inline struct value value_add(struct expr_pool *pool, unsigned width, struct value a, struct value b) {
    return value_apply(pool, OP_ADD, width, a, b);
}
static inline struct value value_sub(struct expr_pool *pool, unsigned width, struct value a, struct value b) {
    return value_apply(pool, OP_SUB, width, a, b);
}
/* low <= a <= high, unsigned. */
struct value value_within(struct expr_pool *pool, struct value a, uint64_t low, uint64_t high);
