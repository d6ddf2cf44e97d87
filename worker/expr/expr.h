/* Symbolic expressions: immutable, hash-consed bit-vector terms.
 *
 * Equal terms are the same pointer. Constructors simplify, so the result may have any shape, and it is a
 * constant whenever all of its bits are known. Every variable is one byte, named by a number; a wider
 * symbol is a concatenation. No walk over a term recurses.
 *
 * Terms belong to their pool and every pointer to one is borrowed. A term lives until a sweep finds it
 * unmarked; the pool's owner sweeps only between steps. */
#pragma once

#include "worker/expr/operation.h"

#include <stddef.h>

enum { EXPR_MAX_WIDTH = 256 };

/* Nodes are 8-byte aligned: memory tags the low three bits of pointers to them. */
struct expr {
    uint8_t operation; /* enum operation */
    uint8_t operand_count;
    uint16_t width;
    uint32_t id; /* unique among live nodes and dense, so that side tables can be arrays */
    const struct expr *operands[3];
    /* CONSTANT: the value, if it is at most 64 bits wide. VARIABLE: its number. EXTRACT: the lowest bit.
     * A float operation: the rounding. */
    uint64_t parameter;
    /* What holds for every assignment, for widths up to 64: known bits, and unsigned bounds. */
    uint64_t zeros, ones, low, high;
};

struct expr_pool;

struct expr_pool *expr_pool_new(void);
void expr_pool_free(struct expr_pool *pool);
size_t expr_pool_bytes(const struct expr_pool *pool);
/* Grows with every call of a constructor that has operands: a step that leaves it alone only moved terms. */
uint64_t expr_pool_constructions(const struct expr_pool *pool);

/* Reclamation: mark every root, then sweep. */
void expr_mark(struct expr_pool *pool, const struct expr *root);
void expr_sweep(struct expr_pool *pool);

static inline bool expr_is_constant(const struct expr *term) { return term->operation == OP_CONSTANT; }

/* `bits` is cut or zero-extended to the width. */
const struct expr *expr_constant(struct expr_pool *pool, unsigned width, uint64_t bits);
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
 * Solvers see a balanced if-then-else tree over the bits of the index. */
const struct expr *expr_select(struct expr_pool *pool, const struct expr *index, unsigned width,
                               const uint64_t *table, size_t count);
const struct expr *expr_float(struct expr_pool *pool, struct float_operation operation,
                              const struct expr *const operands[3]);
