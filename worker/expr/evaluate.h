/* The values of terms under a model.
 *
 * An evaluator remembers every value until its model changes, so that a term costs only its new nodes. It
 * looks at just the taken side of an if-then-else, and notices sweeps by itself. */
#pragma once

#include "worker/expr/expr.h"

/* Gives the value of a variable. It must not use the evaluator. */
typedef uint8_t expr_model(const void *context, uint32_t variable);
/* The model whose context is an array with a byte for each variable. */
expr_model expr_model_of_array;

struct expr_evaluator;

/* Borrows the pool. */
struct expr_evaluator *expr_evaluator_new(const struct expr_pool *pool);
void expr_evaluator_free(struct expr_evaluator *evaluator);

/* Forgets all values, in constant time. Call it again whenever the model's answers change. */
void expr_evaluator_set_model(struct expr_evaluator *evaluator, expr_model *model, const void *context);

/* For a term of at most 64 bits; its operands may be wider. */
uint64_t expr_evaluate(struct expr_evaluator *evaluator, const struct expr *term);
struct wide expr_evaluate_wide(struct expr_evaluator *evaluator, const struct expr *term);

/* One node's value from those of its operands, all at most 64 bits wide. Not for a variable. */
static inline __attribute__((always_inline)) uint64_t expr_apply(const struct expr *term, uint64_t a,
                                                                 uint64_t b, uint64_t c) {
    switch ((enum operation)term->operation) {
    case OP_CONSTANT: return term->parameter;
    case OP_EXTRACT: return a >> term->parameter & bits_mask(term->width);
    case OP_CONCAT: return a << term->operands[1]->width | b;
    case OP_ZEXT: return a;
    case OP_SEXT: return (uint64_t)bits_signed(a, term->operands[0]->width) & bits_mask(term->width);
    case OP_ITE: return a ? b : c;
    case OP_SELECT: return expr_table_at(term->table, a);
#define X(name, ...) \
    case OP_##name: return operation_apply(OP_##name, term->operands[0]->width, a, b);
        OPERATIONS_ARITHMETIC(X)
        OPERATIONS_COMPARISON(X)
#undef X
    default: return float_apply(expr_float_operation(term), (uint64_t[3]){a, b, c});
    }
}

/* Whether the term or one of its operands is wider than 64 bits, so that expr_apply cannot serve. */
static inline bool expr_is_wide(const struct expr *term) {
    return term->width > 64 || (term->operand_count && term->operands[0]->width > 64);
}

/* As expr_apply, for any widths. */
struct wide expr_apply_wide(const struct expr *term, const struct wide operands[3]);
