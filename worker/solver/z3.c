#include "worker/solver/z3.h"

#include "worker/expr/walk.h"

#include <glib.h>

struct z3_terms {
    Z3_context context;
    Z3_ast_vector kept;
    struct expr_memo memo;
    struct expr_walk walk;
};

/* Z3 holds a fresh AST only until its next call, so each one is kept as it is made. */
#define MAKE(name, ...) z3_keep(terms, Z3_mk_##name(terms->context, __VA_ARGS__))

static void abort_on_error(Z3_context context, Z3_error_code code) {
    g_error("Z3: %s", Z3_get_error_msg(context, code));
}

struct z3_terms *z3_terms_new(void) {
    struct z3_terms *terms = g_new0(struct z3_terms, 1);
    Z3_config config = Z3_mk_config();
    terms->context = Z3_mk_context_rc(config);
    Z3_del_config(config);
    Z3_set_error_handler(terms->context, abort_on_error);
    terms->kept = Z3_mk_ast_vector(terms->context);
    Z3_ast_vector_inc_ref(terms->context, terms->kept);
    return terms;
}

void z3_terms_free(struct z3_terms *terms) {
    if (!terms) return;
    Z3_ast_vector_dec_ref(terms->context, terms->kept);
    Z3_del_context(terms->context);
    expr_memo_release(&terms->memo);
    expr_walk_release(&terms->walk);
    g_free(terms);
}

Z3_context z3_terms_context(const struct z3_terms *terms) { return terms->context; }

void z3_terms_clear(struct z3_terms *terms) {
    Z3_ast_vector_resize(terms->context, terms->kept, 0);
    expr_memo_clear(&terms->memo);
}

Z3_ast z3_keep(struct z3_terms *terms, Z3_ast ast) {
    Z3_ast_vector_push(terms->context, terms->kept, ast);
    return ast;
}

static Z3_sort keep_sort(struct z3_terms *terms, Z3_sort sort) {
    z3_keep(terms, Z3_sort_to_ast(terms->context, sort));
    return sort;
}

Z3_ast z3_number(struct z3_terms *terms, unsigned width, uint64_t bits) {
    return MAKE(unsigned_int64, bits, Z3_mk_bv_sort(terms->context, width));
}

Z3_ast z3_variable(struct z3_terms *terms, uint32_t number) {
    char name[16];
    g_snprintf(name, sizeof name, "v%" G_GUINT32_FORMAT, number);
    Z3_symbol symbol = Z3_mk_string_symbol(terms->context, name);
    return MAKE(const, symbol, Z3_mk_bv_sort(terms->context, 8));
}

static Z3_ast bit_is_set(struct z3_terms *terms, Z3_ast a, unsigned position) {
    return MAKE(eq, MAKE(extract, position, position, a), z3_number(terms, 1, 1));
}

static Z3_ast as_bit(struct z3_terms *terms, Z3_ast formula) {
    return MAKE(ite, formula, z3_number(terms, 1, 1), z3_number(terms, 1, 0));
}

static Z3_ast constant(struct z3_terms *terms, const struct expr *term) {
    if (term->width <= 64) return z3_number(terms, term->width, term->parameter);
    struct wide value = expr_wide_value(term);
    Z3_ast all = z3_number(terms, 64, value.words[0]);
    for (unsigned i = 1; i < WIDE_WORDS; i++) all = MAKE(concat, z3_number(terms, 64, value.words[i]), all);
    return MAKE(extract, term->width - 1, 0, all);
}

static Z3_ast select_entry(struct z3_terms *terms, const struct expr *term, Z3_ast index) {
    size_t count = term->table->count;
    unsigned index_width = term->operands[0]->width, bit = 0;
    Z3_ast *level = g_new(Z3_ast, count);
    for (size_t i = 0; i < count; i++) level[i] = z3_number(terms, term->width, term->table->entries[i]);
    Z3_ast last = z3_number(terms, term->width, expr_table_at(term->table, count));
    for (; count > 1 && bit < index_width; bit++, count = (count + 1) / 2) {
        Z3_ast odd = bit_is_set(terms, index, bit);
        for (size_t i = 0; i < count; i += 2)
            level[i / 2] = MAKE(ite, odd, i + 1 < count ? level[i + 1] : last, level[i]);
    }
    Z3_ast entry = count ? level[0] : last;
    g_free(level);
    if (bit == index_width) return entry;
    Z3_ast upper = MAKE(extract, index_width - 1, bit, index);
    return MAKE(ite, MAKE(eq, upper, z3_number(terms, index_width - bit, 0)), entry, last);
}

static Z3_ast count_bits(struct z3_terms *terms, enum operation operation, unsigned width, Z3_ast a) {
    Z3_ast count = z3_number(terms, width, operation == OP_POPCOUNT ? 0 : width);
    for (unsigned i = 0; i < width; i++) {
        if (operation == OP_POPCOUNT) {
            count = MAKE(bvadd, count, MAKE(zero_ext, width - 1, MAKE(extract, i, i, a)));
            continue;
        }
        Z3_ast is_set = bit_is_set(terms, a, operation == OP_CLZ ? i : width - 1 - i);
        count = MAKE(ite, is_set, z3_number(terms, width, width - 1 - i), count);
    }
    return count;
}

/* ---- Floats. Z3 has a single NaN, so the bits of a NaN result are worked out beside it. ---- */

static unsigned fraction_bits(unsigned width) { return width == 32 ? 23 : 52; }
static uint64_t quiet_bit(unsigned width) { return UINT64_C(1) << (fraction_bits(width) - 1); }

static Z3_sort float_sort(struct z3_terms *terms, unsigned width) {
    unsigned precision = fraction_bits(width) + 1;
    return keep_sort(terms, Z3_mk_fpa_sort(terms->context, width - precision, precision));
}

static Z3_ast rounding_mode(struct z3_terms *terms, enum rounding rounding) {
    static Z3_ast (*const modes[])(Z3_context) = {Z3_mk_fpa_rne, Z3_mk_fpa_rtn, Z3_mk_fpa_rtp, Z3_mk_fpa_rtz};
    return z3_keep(terms, modes[rounding](terms->context));
}

static Z3_ast converted_nan(struct z3_terms *terms, Z3_ast a, unsigned from, unsigned to) {
    if (from == to) return a;
    Z3_ast head = MAKE(concat, MAKE(extract, from - 1, from - 1, a),
                       z3_number(terms, to - 1 - fraction_bits(to), bits_mask(to - 1 - fraction_bits(to))));
    unsigned gap = fraction_bits(64) - fraction_bits(32);
    if (to == 32) return MAKE(concat, head, MAKE(extract, fraction_bits(64) - 1, gap, a));
    return MAKE(concat, MAKE(concat, head, MAKE(extract, fraction_bits(32) - 1, 0, a)),
                z3_number(terms, gap, 0));
}

/* The first operand that is a NaN comes out, made quiet; an invalid operation gives the default NaN. */
static Z3_ast float_bits(struct z3_terms *terms, const struct expr *term, Z3_ast result, const Z3_ast bits[3],
                         const Z3_ast floats[3]) {
    unsigned width = term->width;
    Z3_ast nan = z3_number(terms, width, bits_mask(width) & ~(quiet_bit(width) - 1));
    for (unsigned i = term->operand_count; i--;) {
        Z3_ast passed = converted_nan(terms, bits[i], term->operands[i]->width, width);
        passed = MAKE(bvor, passed, z3_number(terms, width, quiet_bit(width)));
        nan = MAKE(ite, MAKE(fpa_is_nan, floats[i]), passed, nan);
    }
    return MAKE(ite, MAKE(fpa_is_nan, result), nan, MAKE(fpa_to_ieee_bv, result));
}

static Z3_ast to_signed(struct z3_terms *terms, const struct expr *term, Z3_ast mode, Z3_ast a) {
    uint64_t least = UINT64_C(1) << (term->width - 1);
    Z3_sort sort = float_sort(terms, term->operands[0]->width);
    Z3_ast whole = MAKE(fpa_round_to_integral, mode, a);
    Z3_ast limit = MAKE(fpa_numeral_double, (double)least, sort);
    Z3_ast fits = MAKE(fpa_lt, MAKE(fpa_abs, whole), limit);
    Z3_ast value = MAKE(fpa_to_sbv, rounding_mode(terms, ROUND_TO_ZERO), whole, term->width);
    return MAKE(ite, fits, value, z3_number(terms, term->width, least));
}

static Z3_ast float_node(struct z3_terms *terms, const struct expr *term, const Z3_ast bits[3]) {
    Z3_ast mode = rounding_mode(terms, (enum rounding)term->parameter), floats[3] = {0}, result;
    if (term->operation == OP_FROM_SIGNED) {
        Z3_ast whole = MAKE(sign_ext, 65 - term->operands[0]->width, bits[0]);
        return MAKE(fpa_to_ieee_bv, MAKE(fpa_to_fp_signed, mode, whole, float_sort(terms, term->width)));
    }
    for (unsigned i = 0; i < term->operand_count; i++)
        floats[i] = MAKE(fpa_to_fp_bv, bits[i], float_sort(terms, term->operands[i]->width));
    Z3_ast a = floats[0], b = floats[1];
    switch (term->operation) {
    case OP_FEQ: return as_bit(terms, MAKE(fpa_eq, a, b));
    case OP_FLT: return as_bit(terms, MAKE(fpa_lt, a, b));
    case OP_FLE: return as_bit(terms, MAKE(fpa_leq, a, b));
    case OP_TO_SIGNED: return to_signed(terms, term, mode, a);
    case OP_FADD: result = MAKE(fpa_add, mode, a, b); break;
    case OP_FSUB: result = MAKE(fpa_sub, mode, a, b); break;
    case OP_FMUL: result = MAKE(fpa_mul, mode, a, b); break;
    case OP_FDIV: result = MAKE(fpa_div, mode, a, b); break;
    case OP_FMA: result = MAKE(fpa_fma, mode, a, b, floats[2]); break;
    case OP_FSQRT: result = MAKE(fpa_sqrt, mode, a); break;
    case OP_FROUND: result = MAKE(fpa_round_to_integral, mode, a); break;
    case OP_FCONVERT: result = MAKE(fpa_to_fp_float, mode, a, float_sort(terms, term->width)); break;
    default: g_assert_not_reached();
    }
    return float_bits(terms, term, result, bits, floats);
}

/* ---- Terms ---- */

typedef Z3_ast binary_maker(Z3_context, Z3_ast, Z3_ast);

static binary_maker *const binary_makers[UINT8_MAX] = {
    [OP_CONCAT] = Z3_mk_concat, [OP_ADD] = Z3_mk_bvadd,   [OP_SUB] = Z3_mk_bvsub,   [OP_MUL] = Z3_mk_bvmul,
    [OP_UDIV] = Z3_mk_bvudiv,   [OP_UREM] = Z3_mk_bvurem, [OP_SDIV] = Z3_mk_bvsdiv, [OP_SREM] = Z3_mk_bvsrem,
    [OP_AND] = Z3_mk_bvand,     [OP_OR] = Z3_mk_bvor,     [OP_XOR] = Z3_mk_bvxor,   [OP_SHL] = Z3_mk_bvshl,
    [OP_LSHR] = Z3_mk_bvlshr,   [OP_ASHR] = Z3_mk_bvashr, [OP_EQ] = Z3_mk_eq,       [OP_ULT] = Z3_mk_bvult,
    [OP_ULE] = Z3_mk_bvule,     [OP_SLT] = Z3_mk_bvslt,   [OP_SLE] = Z3_mk_bvsle,
};

static Z3_ast node(struct z3_terms *terms, const struct expr *term, const Z3_ast operands[3]) {
    enum operation operation = term->operation;
    unsigned width = term->width;
    Z3_ast a = operands[0], b = operands[1];
    if (binary_makers[operation]) {
        Z3_ast result = z3_keep(terms, binary_makers[operation](terms->context, a, b));
        return operation_compares(operation) ? as_bit(terms, result) : result;
    }
    switch (operation) {
    case OP_CONSTANT: return constant(terms, term);
    case OP_VARIABLE: return z3_variable(terms, (uint32_t)term->parameter);
    case OP_EXTRACT: return MAKE(extract, term->parameter + width - 1, term->parameter, a);
    case OP_ZEXT: return MAKE(zero_ext, width - term->operands[0]->width, a);
    case OP_SEXT: return MAKE(sign_ext, width - term->operands[0]->width, a);
    case OP_ITE: return MAKE(ite, bit_is_set(terms, a, 0), b, operands[2]);
    case OP_SELECT: return select_entry(terms, term, a);
    case OP_NOT: return MAKE(bvnot, a);
    case OP_NE: return MAKE(bvnot, as_bit(terms, MAKE(eq, a, b)));
    case OP_CLZ:
    case OP_CTZ:
    case OP_POPCOUNT: return count_bits(terms, operation, width, a);
    case OP_UMULH:
        return MAKE(extract, 2 * width - 1, width,
                    MAKE(bvmul, MAKE(zero_ext, width, a), MAKE(zero_ext, width, b)));
    case OP_SMULH:
        return MAKE(extract, 2 * width - 1, width,
                    MAKE(bvmul, MAKE(sign_ext, width, a), MAKE(sign_ext, width, b)));
    default: return float_node(terms, term, operands);
    }
}

Z3_ast z3_translate(struct z3_terms *terms, const struct expr *term) {
    expr_walk_start(&terms->walk, term);
    for (const struct expr *next; (next = expr_walk_next(&terms->walk, &terms->memo));) {
        Z3_ast operands[3] = {0};
        for (unsigned i = 0; i < next->operand_count; i++)
            operands[i] = expr_memo_get(&terms->memo, next->operands[i]).pointer;
        Z3_ast ast = node(terms, next, operands);
        expr_memo_add(&terms->memo, next)->pointer = ast;
    }
    return expr_memo_get(&terms->memo, term).pointer;
}

Z3_ast z3_holds(struct z3_terms *terms, const struct expr *condition) {
    return bit_is_set(terms, z3_translate(terms, condition), 0);
}
