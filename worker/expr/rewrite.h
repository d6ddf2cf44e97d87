/* The rewriter, for this folder only.
 *
 * A rule returns a simpler equal term, or NULL if it does not apply. Rules build their results with the
 * constructors, so they nest; expr.c bounds that, and remembers answers. A rule may count on its operands
 * being well typed and not all constant, but on no normal form: a curbed constructor or a stored graph may
 * lack it.
 *
 * The normal forms are:
 *   - A commutative operation has its constant, or else its shallower operand, on the right.
 *   - The constant of a sum or of an XOR is outermost, and x - c is x + -c.
 *   - A right shift by a constant, and an AND with one run of ones, are extensions of slices.
 *   - A concatenation nests to the right, and neighbouring slices of one term are fused.
 *   - Extensions are outside bitwise operations and if-then-else, and comparisons have shed them. */
#pragma once

#include "worker/expr/pool.h"

/* Limits for one outermost constructor, which keep its time and stack constant whatever the term. */
enum {
    DESCENT_MAX_NESTING = 80,
    DESCENT_MAX_STEPS = 400,
    REWRITE_MAX_NESTING = 128,
    REWRITE_MAX_STEPS = 2000,
};

/* Tries a rule, and returns its result if it has one. */
#define TRY(rule)                          \
    do {                                   \
        const struct expr *tried = (rule); \
        if (tried) return tried;           \
    } while (0)

/* The values from `first` to `first + span`, wrapping around at the width. */
struct interval {
    uint64_t first, span;
};

static inline bool interval_contains(struct interval interval, uint64_t value, uint64_t mask) {
    return ((value - interval.first) & mask) <= interval.span;
}

/* The interval must leave something out. */
static inline struct interval interval_complement(struct interval interval, uint64_t mask) {
    return (struct interval){(interval.first + interval.span + 1) & mask, mask - interval.span - 1};
}

/* expr.c */
bool shape_is_valid(const struct shape *shape);
/* Calls the constructor for the shape, which is not that of a leaf or a SELECT. */
const struct expr *shape_build(struct expr_pool *pool, const struct shape *shape);
/* The node of a valid shape, rewritten only if expr.h promises that no such node exists. */
const struct expr *shape_restore(struct expr_pool *pool, const struct shape *shape);
/* Like expr_extract, but never redoes arithmetic at the narrower width, so slices can be put together again.
 */
const struct expr *expr_slice(struct expr_pool *pool, const struct expr *a, unsigned lowest, unsigned width);
const struct expr *expr_within(struct expr_pool *pool, const struct expr *a, struct interval interval);
/* Rules that follow a chain of operands ask first, so that they stop while there is room to finish well. */
bool rewrite_may_descend(struct expr_pool *pool);
/* A binary node as it stands, but for the order of commutative operands. */
const struct expr *plain_binary(struct expr_pool *pool, enum operation operation, const struct expr *a,
                                const struct expr *b);

/* rewrite_slice.c. `narrows` tells expr_extract from expr_slice. */
const struct expr *rewrite_extract(struct expr_pool *pool, const struct expr *a, unsigned lowest,
                                   unsigned width, bool narrows);
const struct expr *rewrite_concat(struct expr_pool *pool, const struct expr *high, const struct expr *low);
const struct expr *rewrite_zext(struct expr_pool *pool, const struct expr *a, unsigned width);
const struct expr *rewrite_sext(struct expr_pool *pool, const struct expr *a, unsigned width);
const struct expr *rewrite_shift(struct expr_pool *pool, enum operation operation, const struct expr *a,
                                 const struct expr *amount);
/* The OR, XOR or sum of terms that have no set bit in common. */
const struct expr *rewrite_disjoint(struct expr_pool *pool, const struct expr *a, const struct expr *b);

/* rewrite_logic.c */
const struct expr *rewrite_not(struct expr_pool *pool, const struct expr *a);
const struct expr *rewrite_bitwise(struct expr_pool *pool, enum operation operation, const struct expr *a,
                                   const struct expr *b);
const struct expr *rewrite_bit_count(struct expr_pool *pool, enum operation operation, const struct expr *a);

/* rewrite_sum.c */
const struct expr *rewrite_sum(struct expr_pool *pool, enum operation operation, const struct expr *a,
                               const struct expr *b);
const struct expr *rewrite_product(struct expr_pool *pool, const struct expr *a, const struct expr *b);
/* a == b, if what the sides have in common cancels. */
const struct expr *rewrite_equal_sums(struct expr_pool *pool, const struct expr *a, const struct expr *b);

/* rewrite_divide.c */
const struct expr *rewrite_division(struct expr_pool *pool, enum operation operation, const struct expr *a,
                                    const struct expr *b);

/* rewrite_reciprocal.c: for a slice, and for a sum. */
const struct expr *rewrite_reciprocal(struct expr_pool *pool, const struct expr *a, unsigned lowest,
                                      unsigned width);
const struct expr *rewrite_signed_reciprocal(struct expr_pool *pool, const struct expr *a,
                                             const struct expr *b);

/* rewrite_compare.c. The operation is EQ, ULT or SLT. */
const struct expr *rewrite_comparison(struct expr_pool *pool, enum operation operation, const struct expr *a,
                                      const struct expr *b);
/* The AND of two truth values that compare the same terms. */
const struct expr *rewrite_both_comparisons(struct expr_pool *pool, const struct expr *a,
                                            const struct expr *b);

/* rewrite_interval.c. Always applies. */
const struct expr *rewrite_within(struct expr_pool *pool, const struct expr *a, struct interval interval);

/* rewrite_equation.c: `*a` == `*value`. The first undoes one operation in place; the second is a rule. */
bool equation_invert(struct expr_pool *pool, const struct expr **a, uint64_t *value);
const struct expr *rewrite_equation(struct expr_pool *pool, const struct expr *a, uint64_t value);

/* rewrite_choice.c */
const struct expr *rewrite_ite(struct expr_pool *pool, const struct expr *condition, const struct expr *then,
                               const struct expr *otherwise);
/* Moves an operation whose other operands are constant into a choice among constants. */
const struct expr *rewrite_into_choice(struct expr_pool *pool, const struct shape *shape);
/* Moves a binary operation into two choices that are made alike. */
const struct expr *rewrite_paired_choices(struct expr_pool *pool, enum operation operation,
                                          const struct expr *a, const struct expr *b);

/* rewrite_table.c. Tables up to this size are recomputed to absorb an operation. */
enum { REWRITE_MAX_TABLE = 512 };
/* Overwrites the entries, which fit the width. Always applies. */
const struct expr *rewrite_select(struct expr_pool *pool, const struct expr *index, unsigned width,
                                  uint64_t *entries, size_t count);

/* Fills in as much of a node as expr_apply reads. */
static inline void shape_sketch(const struct shape *shape, struct expr *node) {
    node->operation = shape->operation;
    node->operand_count = shape->operand_count;
    node->width = shape->width;
    node->parameter = shape->parameter;
    for (unsigned i = 0; i < 3; i++) node->operands[i] = shape->operands[i];
}

static inline bool is(const struct expr *term, enum operation operation) {
    return term->operation == operation;
}
static inline bool is_extension(const struct expr *term) { return is(term, OP_ZEXT) || is(term, OP_SEXT); }
static inline bool is_extended_truth(const struct expr *term, enum operation extension) {
    return is(term, extension) && term->operands[0]->width == 1;
}
static inline bool is_value(const struct expr *term, uint64_t bits) {
    return expr_is_constant(term) && term->width <= 64 && term->parameter == bits;
}
/* Whether the term is this operation with a constant on the right, and at most 64 bits wide. */
static inline bool is_with_constant(const struct expr *term, enum operation operation) {
    return is(term, operation) && expr_is_constant(term->operands[1]) && term->operands[0]->width <= 64;
}
static inline uint64_t right_constant(const struct expr *term) { return term->operands[1]->parameter; }
static inline bool is_shift_left(const struct expr *term) {
    return is_with_constant(term, OP_SHL) && right_constant(term) < term->width;
}
/* An equation on a word of plain variables stays whole, so that solvers can relate it to the word's order. */
static inline bool is_input_word(const struct expr *term) {
    if (term->width > 64) return false;
    while (is(term, OP_CONCAT) && is(term->operands[0], OP_VARIABLE)) term = term->operands[1];
    return is(term, OP_VARIABLE);
}
static inline bool is_negation_of(const struct expr *a, const struct expr *b) {
    return (is(a, OP_NOT) && a->operands[0] == b) || (is(b, OP_NOT) && b->operands[0] == a);
}
/* If `part` is an operand of the binary `term`, the other one. */
static inline const struct expr *other_operand(const struct expr *term, enum operation operation,
                                               const struct expr *part) {
    if (!is(term, operation)) return NULL;
    return term->operands[0] == part   ? term->operands[1]
           : term->operands[1] == part ? term->operands[0]
                                       : NULL;
}
/* An order that is the same in every pool, but for a collision of hashes. */
static inline bool goes_before(const struct expr *a, const struct expr *b) {
    if (expr_is_constant(a) != expr_is_constant(b)) return expr_is_constant(b);
    if (a->depth != b->depth) return a->depth > b->depth;
    return a->hash != b->hash ? a->hash < b->hash : a->id < b->id;
}

/* The narrowest width of a truth value or a machine word that holds this many bits. */
static inline unsigned natural_width(unsigned bits) {
    return bits <= 1 ? 1 : bits <= 8 ? 8 : 1U << bits_length(bits - 1);
}

static inline const struct expr *expr_with(struct expr_pool *pool, enum operation operation,
                                           const struct expr *a, uint64_t constant) {
    return expr_binary(pool, operation, a, expr_constant(pool, a->width, constant));
}
static inline const struct expr *expr_not_if(struct expr_pool *pool, bool negate, const struct expr *a) {
    return negate ? expr_not(pool, a) : a;
}
static inline const struct expr *expr_extend(struct expr_pool *pool, enum operation extension,
                                             const struct expr *a, unsigned width) {
    return extension == OP_SEXT ? expr_sext(pool, a, width) : expr_zext(pool, a, width);
}
/* Cuts or extends to the width. */
static inline const struct expr *expr_resize(struct expr_pool *pool, enum operation extension,
                                             const struct expr *a, unsigned width) {
    return width < a->width ? expr_slice(pool, a, 0, width) : expr_extend(pool, extension, a, width);
}
static inline const struct expr *expr_sign_bit(struct expr_pool *pool, const struct expr *a) {
    return expr_slice(pool, a, a->width - 1U, 1);
}
