#include "worker/solver/blast.h"

#include <string.h>

/* Room for a full product. */
enum { MAX_BITS = 2 * EXPR_MAX_WIDTH };

static void fill(literal *out, unsigned width, literal bit) {
    for (unsigned i = 0; i < width; i++) out[i] = bit;
}

static void copy(literal *out, const literal *a, unsigned width) { memmove(out, a, width * sizeof *out); }

static void extend(literal *out, unsigned to, const literal *a, unsigned from, bool is_signed) {
    copy(out, a, from);
    fill(out + from, to - from, is_signed ? a[from - 1] : LITERAL_FALSE);
}

static void constant(literal *out, unsigned width, struct wide value) {
    for (unsigned i = 0; i < width; i++) out[i] = literal_of(wide_bit(value, i));
}

static void choose(struct gates *gates, literal *out, unsigned width, literal condition, const literal *then,
                   const literal *otherwise) {
    for (unsigned i = 0; i < width; i++) out[i] = gates_mux(gates, condition, then[i], otherwise[i]);
}

/* a + b, or a - b if `sign` is -1. Returns the carry, which for a subtraction says that a >= b. */
static literal add(struct gates *gates, literal *out, unsigned width, const literal *a, int sign,
                   const literal *b) {
    literal carry = literal_of(sign < 0);
    for (unsigned i = 0; i < width; i++) {
        literal left = a[i], right = sign * b[i];
        out[i] = gates_xor(gates, gates_xor(gates, left, right), carry);
        carry = gates_majority(gates, left, right, carry);
    }
    return carry;
}

static void negate_if(struct gates *gates, literal *out, unsigned width, literal condition,
                      const literal *a) {
    literal any_below = LITERAL_FALSE;
    for (unsigned i = 0; i < width; i++) {
        literal bit = a[i];
        out[i] = gates_xor(gates, bit, gates_and(gates, condition, any_below));
        any_below = gates_or(gates, any_below, bit);
    }
}

static literal less(struct gates *gates, unsigned width, const literal *a, const literal *b, bool is_signed) {
    literal result = LITERAL_FALSE;
    for (unsigned i = 0; i < width; i++) {
        int sign = is_signed && i == width - 1 ? -1 : 1;
        result = gates_majority(gates, -sign * a[i], sign * b[i], result);
    }
    return result;
}

static literal equal(struct gates *gates, unsigned width, const literal *a, const literal *b) {
    literal result = LITERAL_TRUE;
    for (unsigned i = 0; i < width; i++) result = gates_and(gates, result, -gates_xor(gates, a[i], b[i]));
    return result;
}

static literal any_set(struct gates *gates, const literal *a, unsigned first, unsigned end) {
    literal result = LITERAL_FALSE;
    for (unsigned i = first; i < end; i++) result = gates_or(gates, result, a[i]);
    return result;
}

static unsigned count_other_than(const literal *a, unsigned width, literal first, literal second) {
    unsigned count = 0;
    for (unsigned i = 0; i < width; i++) count += a[i] != first && a[i] != second;
    return count;
}

/* A run of ones in the factor takes one subtraction and one addition. */
static void multiply_by_constant(struct gates *gates, literal *out, unsigned width, const literal *a,
                                 const literal *factor) {
    fill(out, width, LITERAL_FALSE);
    bool carry = false;
    for (unsigned i = 0; i < width; i++) {
        if ((factor[i] == LITERAL_TRUE) == carry) continue;
        /* Subtracting fills the upper bits with gates, which a short run does not repay. */
        unsigned needed = carry ? 1 : 3;
        carry = i + needed < width && !count_other_than(factor + i + 1, needed, LITERAL_TRUE, LITERAL_TRUE);
        add(gates, out + i, width - i, out + i, carry ? -1 : 1, a);
    }
}

static void multiply(struct gates *gates, literal *out, unsigned width, const literal *a, const literal *b) {
    if (count_other_than(a, width, LITERAL_FALSE, LITERAL_TRUE) <
        count_other_than(b, width, LITERAL_FALSE, LITERAL_TRUE)) {
        const literal *plainer = a;
        a = b;
        b = plainer;
    }
    if (!count_other_than(b, width, LITERAL_FALSE, LITERAL_TRUE)) {
        multiply_by_constant(gates, out, width, a, b);
        return;
    }
    fill(out, width, LITERAL_FALSE);
    for (unsigned i = 0; i < width; i++) {
        literal row[MAX_BITS];
        for (unsigned j = 0; j < width - i; j++) row[j] = gates_and(gates, a[j], b[i]);
        add(gates, out + i, width - i, out + i, 1, row);
    }
}

static void multiply_high(struct gates *gates, literal *out, unsigned width, const literal *a,
                          const literal *b, bool is_signed) {
    literal left[MAX_BITS], right[MAX_BITS], product[MAX_BITS];
    extend(left, 2 * width, a, width, is_signed);
    extend(right, 2 * width, b, width, is_signed);
    multiply(gates, product, 2 * width, left, right);
    copy(out, product + width, width);
}

/* Long division, which for a zero divisor gives what SMT-LIB asks. */
static void divide(struct gates *gates, literal *quotient, literal *remainder, unsigned width,
                   const literal *a, const literal *b) {
    /* A remainder is less than a divisor that cannot be zero, so it needs one bit more at most. */
    unsigned used = width;
    if (count_other_than(b, width, LITERAL_TRUE, LITERAL_TRUE) < width)
        while (used > 1 && b[used - 1] == LITERAL_FALSE && b[used - 2] == LITERAL_FALSE) used--;
    fill(remainder, width, LITERAL_FALSE);
    for (unsigned i = width; i--;) {
        literal difference[EXPR_MAX_WIDTH];
        unsigned length = MIN(width - i, used);
        copy(remainder + 1, remainder, length - 1);
        remainder[0] = a[i];
        literal fits = add(gates, difference, length, remainder, -1, b);
        quotient[i] = gates_and(gates, fits, -any_set(gates, b, length, used));
        choose(gates, remainder, length, quotient[i], difference, remainder);
    }
}

static void division(struct gates *gates, enum operation operation, literal *out, unsigned width,
                     const literal *a, const literal *b) {
    bool is_signed = operation == OP_SDIV || operation == OP_SREM;
    literal a_negative = is_signed ? a[width - 1] : LITERAL_FALSE,
            b_negative = is_signed ? b[width - 1] : LITERAL_FALSE;
    literal left[EXPR_MAX_WIDTH], right[EXPR_MAX_WIDTH], quotient[EXPR_MAX_WIDTH], remainder[EXPR_MAX_WIDTH];
    negate_if(gates, left, width, a_negative, a);
    negate_if(gates, right, width, b_negative, b);
    divide(gates, quotient, remainder, width, left, right);
    if (operation == OP_UREM || operation == OP_SREM)
        negate_if(gates, out, width, a_negative, remainder);
    else
        negate_if(gates, out, width, gates_xor(gates, a_negative, b_negative), quotient);
}

static void shift(struct gates *gates, enum operation operation, literal *out, unsigned width,
                  const literal *a, const literal *amount) {
    literal filler = operation == OP_ASHR ? a[width - 1] : LITERAL_FALSE, moved[EXPR_MAX_WIDTH];
    unsigned stage = 0;
    copy(out, a, width);
    for (unsigned by = 1; by < width; by *= 2, stage++) {
        fill(moved, width, filler);
        if (operation == OP_SHL)
            copy(moved + by, out, width - by);
        else
            copy(moved, out + by, width - by);
        choose(gates, out, width, amount[stage], moved, out);
    }
    fill(moved, width, filler);
    choose(gates, out, width, any_set(gates, amount, stage, width), moved, out);
}

static void count_bits(struct gates *gates, enum operation operation, literal *out, unsigned width,
                       const literal *a) {
    unsigned used = MIN(g_bit_storage(width), width);
    literal word[EXPR_MAX_WIDTH];
    constant(out, width, wide_of(operation == OP_POPCOUNT ? 0 : width));
    for (unsigned i = 0; i < width; i++) {
        if (operation == OP_POPCOUNT) {
            extend(word, used, a + i, 1, false);
            add(gates, out, MIN(g_bit_storage(i + 1), used), out, 1, word);
            continue;
        }
        constant(word, used, wide_of(width - 1 - i));
        choose(gates, out, used, a[operation == OP_CLZ ? i : width - 1 - i], word, out);
    }
}

static void look_up(struct gates *gates, const struct expr *term, literal *out, const literal *index) {
    const struct expr_table *table = term->table;
    unsigned index_width = term->operands[0]->width;
    literal *level = g_new(literal, table->count);
    for (unsigned position = 0; position < term->width; position++) {
        size_t count = table->count;
        unsigned bit = 0;
        literal last = literal_of(table->entries[count - 1] >> position & 1);
        for (size_t i = 0; i < count; i++) level[i] = literal_of(table->entries[i] >> position & 1);
        for (; count > 1 && bit < index_width; bit++, count = (count + 1) / 2)
            for (size_t i = 0; i < count; i += 2)
                level[i / 2] = gates_mux(gates, index[bit], i + 1 < count ? level[i + 1] : last, level[i]);
        out[position] =
            gates_mux(gates, any_set(gates, index, bit, index_width), last, count ? level[0] : last);
    }
    g_free(level);
}

static void bitwise(struct gates *gates, enum operation operation, literal *out, unsigned width,
                    const literal *a, const literal *b) {
    literal (*gate)(struct gates *, literal, literal) = operation == OP_AND  ? gates_and
                                                        : operation == OP_OR ? gates_or
                                                                             : gates_xor;
    for (unsigned i = 0; i < width; i++) out[i] = operation == OP_NOT ? -a[i] : gate(gates, a[i], b[i]);
}

void blast_node(struct gates *gates, const struct expr *term, const literal *const operands[3],
                literal *out) {
    enum operation operation = term->operation;
    const literal *a = operands[0], *b = operands[1];
    unsigned width = term->width, inner = term->operand_count ? term->operands[0]->width : 0;
    switch (operation) {
    case OP_CONSTANT: constant(out, width, expr_wide_value(term)); break;
    case OP_EXTRACT: copy(out, a + term->parameter, width); break;
    case OP_CONCAT:
        copy(out, b, width - inner);
        copy(out + width - inner, a, inner);
        break;
    case OP_ZEXT:
    case OP_SEXT: extend(out, width, a, inner, operation == OP_SEXT); break;
    case OP_ITE: choose(gates, out, width, *a, b, operands[2]); break;
    case OP_SELECT: look_up(gates, term, out, a); break;
    case OP_NOT:
    case OP_AND:
    case OP_OR:
    case OP_XOR: bitwise(gates, operation, out, width, a, b); break;
    case OP_CLZ:
    case OP_CTZ:
    case OP_POPCOUNT: count_bits(gates, operation, out, width, a); break;
    case OP_ADD:
    case OP_SUB: add(gates, out, width, a, operation == OP_ADD ? 1 : -1, b); break;
    case OP_MUL: multiply(gates, out, width, a, b); break;
    case OP_UMULH:
    case OP_SMULH: multiply_high(gates, out, width, a, b, operation == OP_SMULH); break;
    case OP_UDIV:
    case OP_UREM:
    case OP_SDIV:
    case OP_SREM: division(gates, operation, out, width, a, b); break;
    case OP_SHL:
    case OP_LSHR:
    case OP_ASHR: shift(gates, operation, out, width, a, b); break;
    case OP_EQ: *out = equal(gates, inner, a, b); break;
    case OP_ULT:
    case OP_SLT: *out = less(gates, inner, a, b, operation == OP_SLT); break;
    default: g_assert_not_reached();
    }
    for (unsigned i = 0; i < width && width <= 64; i++)
        if ((term->zeros | term->ones) >> i & 1) out[i] = literal_of(term->ones >> i & 1);
}

literal blast_within(struct gates *gates, const literal *word, unsigned width, struct range range) {
    uint64_t mask = bits_mask(width);
    literal start[64], end[64];
    bool all_but_one = range.span == mask - 1;
    constant(start, width, wide_of(range.start - all_but_one));
    if (!range.span || all_but_one) return (all_but_one ? -1 : 1) * equal(gates, width, word, start);
    constant(end, width, wide_of(range_end(range, mask)));
    literal from_start = -less(gates, width, word, start, false),
            to_end = -less(gates, width, end, word, false);
    return (range_wraps(range, mask) ? gates_or : gates_and)(gates, from_start, to_end);
}
