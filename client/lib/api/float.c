/* claripy's floats, in terms of the few operations that the pool has. */
#include "client/lib/api/base.h"

#include <math.h>

struct floats {
    struct expr_pool *pool;
    enum rounding rounding;
};

static bool is_float_width(size_t width) { return width == 32 || width == 64; }

static const struct expr *float_constant(struct expr_pool *pool, double value, unsigned width) {
    union {
        double wide;
        float narrow;
        uint64_t wide_bits;
        uint32_t narrow_bits;
    } number = {value};
    if (width == 32) number.narrow = (float)value;
    return expr_constant(pool, width, width == 32 ? number.narrow_bits : number.wide_bits);
}

static const struct expr *apply(struct floats floats, enum operation operation, unsigned width,
                                const struct expr *a, const struct expr *b) {
    return expr_float(floats.pool, (struct float_operation){operation, floats.rounding, a->width, width},
                      (const struct expr *[3]){a, b});
}

struct warren_error *warren_expr_fpv(struct warren_expr **result, struct warren_project *project,
                                     double value, size_t width) {
    API_NOT_NULL(result);
    API_NOT_NULL(project);
    API_REQUIRE(is_float_width(width), "a float has 32 or 64 bits");
    *result = expr_wrap(project, float_constant(project->pool, value, (unsigned)width));
    return NULL;
}

static const struct expr *operate(struct floats floats, enum warren_float operation, const struct expr *a,
                                  const struct expr *b) {
    struct expr_pool *pool = floats.pool;
    unsigned width = a->width;
    const struct expr *sign = expr_constant(pool, width, bits_sign(width));
    const struct expr *magnitude = expr_binary(pool, OP_AND, a, expr_not(pool, sign));
    switch (operation) {
    case WARREN_FP_ADD: return apply(floats, OP_FADD, width, a, b);
    case WARREN_FP_SUB: return apply(floats, OP_FSUB, width, a, b);
    case WARREN_FP_MUL: return apply(floats, OP_FMUL, width, a, b);
    case WARREN_FP_DIV: return apply(floats, OP_FDIV, width, a, b);
    case WARREN_FP_EQ: return apply(floats, OP_FEQ, 1, a, b);
    case WARREN_FP_NE: return expr_not(pool, apply(floats, OP_FEQ, 1, a, b));
    case WARREN_FP_LT: return apply(floats, OP_FLT, 1, a, b);
    case WARREN_FP_LE: return apply(floats, OP_FLE, 1, a, b);
    case WARREN_FP_GT: return apply(floats, OP_FLT, 1, b, a);
    case WARREN_FP_GE: return apply(floats, OP_FLE, 1, b, a);
    case WARREN_FP_NEG: return expr_binary(pool, OP_XOR, a, sign);
    case WARREN_FP_ABS: return magnitude;
    case WARREN_FP_SQRT: return apply(floats, OP_FSQRT, width, a, NULL);
    case WARREN_FP_ROUND: return apply(floats, OP_FROUND, width, a, NULL);
    case WARREN_FP_IS_NAN: return expr_binary(pool, OP_ULT, float_constant(pool, INFINITY, width), magnitude);
    case WARREN_FP_IS_INF: break;
    }
    return expr_binary(pool, OP_EQ, magnitude, float_constant(pool, INFINITY, width));
}

struct warren_error *warren_expr_float(struct warren_expr **result, enum warren_float operation,
                                       enum warren_rounding rounding, struct warren_expr *a,
                                       struct warren_expr *b) {
    API_NOT_NULL(result);
    API_NOT_NULL(a);
    API_REQUIRE((unsigned)operation <= WARREN_FP_IS_INF && (unsigned)rounding <= WARREN_ROUND_TO_ZERO,
                "there is no such operation or rounding");
    API_REQUIRE(is_float_width(a->width), "a float has 32 or 64 bits");
    if (operation >= WARREN_FP_NEG)
        API_REQUIRE(!b, "the operation takes one operand");
    else
        API_REQUIRE(b && b->project == a->project && b->width == a->width,
                    "the operation takes two floats of one project and width");
    struct floats floats = {a->project->pool, (enum rounding)rounding};
    *result = expr_wrap(a->project, operate(floats, operation, a->limbs[0], b ? b->limbs[0] : NULL));
    return NULL;
}

/* A number with the top bit set is halved first. Keeping its lowest bit makes it round as the whole would. */
static const struct expr *from_unsigned(struct floats floats, const struct expr *a, unsigned width) {
    struct expr_pool *pool = floats.pool;
    a = expr_zext(pool, a, 64);
    const struct expr *one = expr_constant(pool, 64, 1);
    const struct expr *halved =
        expr_binary(pool, OP_OR, expr_binary(pool, OP_LSHR, a, one), expr_binary(pool, OP_AND, a, one));
    const struct expr *half = apply(floats, OP_FROM_SIGNED, width, halved, NULL);
    return expr_ite(pool, expr_extract(pool, a, 63, 1), apply(floats, OP_FADD, width, half, half),
                    apply(floats, OP_FROM_SIGNED, width, a, NULL));
}

static const struct expr *to_integer(struct floats floats, const struct expr *a, unsigned width,
                                     bool is_signed) {
    struct expr_pool *pool = floats.pool;
    const struct expr *small = apply(floats, OP_TO_SIGNED, 64, a, NULL);
    if (is_signed || width < 64) return expr_extract(pool, small, 0, width);
    const struct expr *limit = float_constant(pool, 0x1p63, a->width);
    const struct expr *excess =
        apply(floats, OP_TO_SIGNED, 64, apply(floats, OP_FSUB, a->width, a, limit), NULL);
    return expr_ite(pool, apply(floats, OP_FLT, 1, a, limit), small,
                    expr_binary(pool, OP_XOR, excess, expr_constant(pool, 64, bits_sign(64))));
}

struct warren_error *warren_expr_convert(struct warren_expr **result, enum warren_conversion conversion,
                                         enum warren_rounding rounding, struct warren_expr *a, size_t width) {
    API_NOT_NULL(result);
    API_NOT_NULL(a);
    API_REQUIRE((unsigned)conversion <= WARREN_FP_TO_UNSIGNED && (unsigned)rounding <= WARREN_ROUND_TO_ZERO,
                "there is no such conversion or rounding");
    bool from_integer = conversion == WARREN_FP_FROM_SIGNED || conversion == WARREN_FP_FROM_UNSIGNED;
    bool to_float = conversion < WARREN_FP_TO_SIGNED;
    API_REQUIRE((from_integer ? a->width <= 64 : is_float_width(a->width)) &&
                    (to_float ? is_float_width(width) : width && width <= 64),
                "a float has 32 or 64 bits, and an integer up to 64");
    struct floats floats = {a->project->pool, (enum rounding)rounding};
    const struct expr *term = a->limbs[0];
    if (!to_float)
        term = to_integer(floats, term, (unsigned)width, conversion == WARREN_FP_TO_SIGNED);
    else if (conversion == WARREN_FP_FROM_UNSIGNED)
        term = from_unsigned(floats, term, (unsigned)width);
    else if (from_integer || width != a->width)
        term = apply(floats, from_integer ? OP_FROM_SIGNED : OP_FCONVERT, (unsigned)width, term, NULL);
    *result = expr_wrap(a->project, term);
    return NULL;
}
