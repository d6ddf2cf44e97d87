/* Expressions: immutable bit-vectors, which mean the same in every state of their project.
 *
 * A truth value is a bit-vector of width 1, so AND, OR, XOR and NOT serve for logic too. A float is its IEEE
 * 754 bits, 32 or 64 of them. Bytes are in claripy's order: the first is the most significant. Constructors
 * simplify, so a result may have any shape.
 *
 * Arithmetic takes up to WARREN_ARITHMETIC_BITS. Longer strings can be joined, cut, extended, reversed,
 * chosen between, combined bit by bit, tested for equality, stored, loaded and evaluated. */
#pragma once

#include <warren/project.h>

enum { WARREN_ARITHMETIC_BITS = 256, WARREN_MAX_BITS = 8 << 24 };

struct warren_expr;

struct warren_expr *warren_expr_ref(struct warren_expr *expr);
void warren_expr_unref(struct warren_expr *expr);

/* A symbol. One name is one symbol, as with claripy's explicit_name; warren_solver_bvs makes fresh ones. */
struct warren_error *warren_expr_bvs(struct warren_expr **result, struct warren_project *project,
                                     const char *name, size_t width);
/* `value` is cut or zero-extended to the width. */
struct warren_error *warren_expr_bvv(struct warren_expr **result, struct warren_project *project,
                                     uint64_t value, size_t width);
/* A constant of one or more bytes. */
struct warren_error *warren_expr_bytes(struct warren_expr **result, struct warren_project *project,
                                       const void *data, size_t size);
struct warren_error *warren_expr_fpv(struct warren_expr **result, struct warren_project *project,
                                     double value, size_t width);

enum warren_unary {
    WARREN_NOT,
    WARREN_NEG,
    WARREN_REVERSE, /* of whole bytes */
    WARREN_CLZ,
    WARREN_CTZ,
    WARREN_POPCOUNT,
};

/* Division by zero and over-long shifts follow SMT-LIB. SREM has the sign of the dividend, as claripy's SMod.
 */
enum warren_binary {
    WARREN_ADD,
    WARREN_SUB,
    WARREN_MUL,
    WARREN_UDIV,
    WARREN_UREM,
    WARREN_SDIV,
    WARREN_SREM,
    WARREN_AND,
    WARREN_OR,
    WARREN_XOR,
    WARREN_SHL,
    WARREN_LSHR,
    WARREN_ASHR,
    WARREN_ROTATE_LEFT,
    WARREN_ROTATE_RIGHT,
    WARREN_EQ, /* this and the rest give a truth value */
    WARREN_NE,
    WARREN_ULT,
    WARREN_ULE,
    WARREN_UGT,
    WARREN_UGE,
    WARREN_SLT,
    WARREN_SLE,
    WARREN_SGT,
    WARREN_SGE,
};

struct warren_error *warren_expr_unary(struct warren_expr **result, enum warren_unary operation,
                                       struct warren_expr *a);
/* The operands have one width. */
struct warren_error *warren_expr_binary(struct warren_expr **result, enum warren_binary operation,
                                        struct warren_expr *a, struct warren_expr *b);
/* The same with a constant of the width of `a`. */
struct warren_error *warren_expr_binary_value(struct warren_expr **result, enum warren_binary operation,
                                              struct warren_expr *a, uint64_t b);
struct warren_error *warren_expr_if(struct warren_expr **result, struct warren_expr *condition,
                                    struct warren_expr *then, struct warren_expr *otherwise);
/* Bits `high` down to `low`, both included. */
struct warren_error *warren_expr_extract(struct warren_expr **result, size_t high, size_t low,
                                         struct warren_expr *a);
/* The first part is the most significant. */
struct warren_error *warren_expr_concat(struct warren_expr **result, struct warren_expr *const *parts,
                                        size_t count);
struct warren_error *warren_expr_zero_extend(struct warren_expr **result, size_t extra_bits,
                                             struct warren_expr *a);
struct warren_error *warren_expr_sign_extend(struct warren_expr **result, size_t extra_bits,
                                             struct warren_expr *a);

enum warren_rounding { WARREN_ROUND_NEAREST, WARREN_ROUND_DOWN, WARREN_ROUND_UP, WARREN_ROUND_TO_ZERO };

enum warren_float {
    WARREN_FP_ADD,
    WARREN_FP_SUB,
    WARREN_FP_MUL,
    WARREN_FP_DIV,
    WARREN_FP_EQ, /* comparisons give a truth value; with a NaN, only NE holds */
    WARREN_FP_NE,
    WARREN_FP_LT,
    WARREN_FP_LE,
    WARREN_FP_GT,
    WARREN_FP_GE,
    WARREN_FP_NEG, /* this and the rest take one operand, and `b` is NULL */
    WARREN_FP_ABS,
    WARREN_FP_SQRT,
    WARREN_FP_ROUND, /* to an integral float */
    WARREN_FP_IS_NAN,
    WARREN_FP_IS_INF,
};

struct warren_error *warren_expr_float(struct warren_expr **result, enum warren_float operation,
                                       enum warren_rounding rounding, struct warren_expr *a,
                                       struct warren_expr *b);

/* Integers have up to 64 bits. A float that does not fit the integer, or a NaN, gives an unspecified one. */
enum warren_conversion {
    WARREN_FP_TO_FP,
    WARREN_FP_FROM_SIGNED,
    WARREN_FP_FROM_UNSIGNED,
    WARREN_FP_TO_SIGNED,
    WARREN_FP_TO_UNSIGNED,
};

/* `width` is that of the result. */
struct warren_error *warren_expr_convert(struct warren_expr **result, enum warren_conversion conversion,
                                         enum warren_rounding rounding, struct warren_expr *a, size_t width);

struct warren_project *warren_expr_project(const struct warren_expr *expr);
size_t warren_expr_width(const struct warren_expr *expr);
bool warren_expr_symbolic(const struct warren_expr *expr);
/* Whether they have the same structure. Equal expressions may not. */
bool warren_expr_identical(const struct warren_expr *a, const struct warren_expr *b);
/* Of a constant that fits 64 bits. */
struct warren_error *warren_expr_concrete_value(uint64_t *value, struct warren_expr *expr);
/* For people, and cut short where it is long. */
struct warren_error *warren_expr_text(char **text, struct warren_expr *expr);
