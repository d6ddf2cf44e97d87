/* Symbolic expressions: immutable, hash-consed bit-vector terms.
 *
 * Equal terms are the same pointer. Constructors simplify, so the result may have any shape, and it is a
 * constant whenever all of its bits are known. Every variable is one byte, named by a number; a wider
 * symbol is a concatenation. No walk over a term recurses.
 *
 * Of the comparisons only EQ, ULT and SLT occur in terms, with a constant always on the right. The others
 * are NOT of those, so a condition and its negation differ by one NOT node. Likewise the OR of truth
 * values is built from AND and NOT.
 *
 * Terms belong to their pool and every pointer to one is borrowed. A term lives until a sweep finds it
 * unmarked; the pool's owner sweeps only between steps. */
#pragma once

#include "worker/expr/wide.h"

#include <stddef.h>

enum { EXPR_MAX_WIDTH = WIDE_BITS };

/* The constants behind a SELECT. Equal tables are the same pointer, and live as long as a term uses them. */
struct expr_table {
    const uint64_t *entries;
    size_t count; /* at least one; an index past the end gives the last entry */
};

/* Nodes are 8-byte aligned: memory tags the low three bits of pointers to them. */
struct expr {
    uint8_t operation; /* enum operation */
    uint8_t operand_count;
    uint16_t width;
    uint32_t id; /* unique among live nodes and dense, so that side tables can be arrays */
    union {
        const struct expr *operands[3];
        uint64_t upper_words[3]; /* of a constant */
    };
    union {
        /* CONSTANT: the low 64 bits of the value. VARIABLE: its number. EXTRACT: the lowest bit.
         * A float operation: the rounding. */
        uint64_t parameter;
        const struct expr_table *table; /* SELECT */
    };
    /* What holds for every assignment, for widths up to 64: known bits within the width, and bounds
     * as an unsigned and as a signed number. */
    uint64_t zeros, ones, low, high;
    int64_t signed_low, signed_high;
    /* The variables used: bit n % 64 for each number n, and the least and the greatest number. */
    uint64_t variable_mask;
    uint32_t first_variable, last_variable;
    /* These two follow from the structure alone, so they are the same in every pool. A leaf has depth 0. */
    uint32_t hash;
    uint32_t depth : 31;
    uint32_t marked : 1;
};

struct expr_pool;

struct expr_pool *expr_pool_new(void);
void expr_pool_free(struct expr_pool *pool);
/* The memory in use, which falls when a sweep frees terms. */
size_t expr_pool_bytes(const struct expr_pool *pool);
/* Grows with every call of a constructor that has operands: a step that leaves it alone only moved terms. */
uint64_t expr_pool_constructions(const struct expr_pool *pool);

/* Reclamation: mark every root, then sweep. */
void expr_mark(struct expr_pool *pool, const struct expr *root);
void expr_sweep(struct expr_pool *pool);
/* Ids are reused after a sweep, so a side table holds only while this count stays the same. */
uint64_t expr_pool_sweeps(const struct expr_pool *pool);

static inline bool expr_is_constant(const struct expr *term) { return term->operation == OP_CONSTANT; }
/* Every term but a constant uses a variable. If it uses just one, that is `first_variable`. */
static inline bool expr_has_one_variable(const struct expr *term) {
    return term->first_variable == term->last_variable;
}
/* False only if the terms have no variable in common. */
static inline bool expr_may_share_variables(const struct expr *a, const struct expr *b) {
    return (a->variable_mask & b->variable_mask) && a->first_variable <= b->last_variable &&
           b->first_variable <= a->last_variable;
}
/* The value of a constant of any width. */
static inline struct wide expr_wide_value(const struct expr *constant) {
    const uint64_t *upper = constant->upper_words;
    return (struct wide){{constant->parameter, upper[0], upper[1], upper[2]}};
}
static inline uint64_t expr_table_at(const struct expr_table *table, uint64_t index) {
    return table->entries[index < table->count ? index : table->count - 1];
}
/* For a term whose operation is a float operation. */
static inline struct float_operation expr_float_operation(const struct expr *term) {
    return (struct float_operation){(enum operation)term->operation, (enum rounding)term->parameter,
                                    term->operands[0]->width, term->width};
}

/* `bits` is cut or zero-extended to the width. */
const struct expr *expr_constant(struct expr_pool *pool, unsigned width, uint64_t bits);
const struct expr *expr_wide_constant(struct expr_pool *pool, unsigned width, struct wide bits);
const struct expr *expr_variable(struct expr_pool *pool, uint32_t number);
/* An arithmetic operation or a comparison. Operands have one width. */
const struct expr *expr_unary(struct expr_pool *pool, enum operation operation, const struct expr *a);
const struct expr *expr_binary(struct expr_pool *pool, enum operation operation, const struct expr *a,
                               const struct expr *b);
const struct expr *expr_extract(struct expr_pool *pool, const struct expr *a, unsigned lowest,
                                unsigned width);
const struct expr *expr_concat(struct expr_pool *pool, const struct expr *high, const struct expr *low);
/* `width` is that of the result, and may be that of `a`. */
const struct expr *expr_zext(struct expr_pool *pool, const struct expr *a, unsigned width);
const struct expr *expr_sext(struct expr_pool *pool, const struct expr *a, unsigned width);
const struct expr *expr_ite(struct expr_pool *pool, const struct expr *condition, const struct expr *then,
                            const struct expr *otherwise);
/* table[index] for a table of constants, which is copied; an index past the end gives the last entry.
 * Index and entries are at most 64 bits wide. Solvers see a balanced if-then-else tree over the bits
 * of the index. */
const struct expr *expr_select(struct expr_pool *pool, const struct expr *index, unsigned width,
                               const uint64_t *table, size_t count);
const struct expr *expr_float(struct expr_pool *pool, struct float_operation operation,
                              const struct expr *const operands[3]);
/* The operation of `term` on other operands of the same widths, simplified. */
const struct expr *expr_rebuild(struct expr_pool *pool, const struct expr *term,
                                const struct expr *const operands[3]);

static inline const struct expr *expr_not(struct expr_pool *pool, const struct expr *a) {
    return expr_unary(pool, OP_NOT, a);
}
