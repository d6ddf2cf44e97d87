/* What VEX computes in pure helpers of its own, here for symbolic values too. */
#include "worker/vex/algebra.h"
#include "worker/vex/x86_lift.h"

static struct operand call(struct lifter *lifter, helper_function *function, uint64_t parameter,
                           IRExpr *const *arguments) {
    struct word words[BUILDER_MAX_ARGUMENTS];
    size_t count = 0;
    for (; arguments[count]; count++) words[count] = translate_word(lifter, arguments[count]);
    return operand_of(lifter_pure(lifter, function, parameter, 64, words, count), 64);
}

/* Defines the call_lowering x86_NAME from the formula NAME_in, which takes VEX's arguments. */
#define LOWER_BY_FORMULA(name, argument_count)                                                       \
    ALGEBRA_HELPER(name, name##_in, argument_count)                                                  \
    struct operand x86_##name(struct lifter *lifter, IRExpr *const *arguments, unsigned parameter) { \
        return call(lifter, name, parameter, arguments);                                             \
    }

static term crc32_in(struct algebra in, const term *arguments, uint64_t width) {
    const uint64_t castagnoli = 0x82f63b78;
    term crc = arguments[0];
    for (unsigned at = 0; at < width; at++) {
        if (at % 8 == 0) crc = term_apply(in, OP_XOR, 32, crc, term_extract(in, arguments[1], at, 8));
        term feedback = term_with(in, OP_AND, 32, term_sext(in, term_bit(in, crc, 0), 1, 32), castagnoli);
        crc = term_apply(in, OP_XOR, 32, term_with(in, OP_LSHR, 32, crc, 1), feedback);
    }
    return crc;
}
LOWER_BY_FORMULA(crc32, 2)

/* The bits, and the mask. */
static term deposit_bits_in(struct algebra in, const term *arguments, uint64_t unused) {
    (void)unused;
    term bits = arguments[0], result = value_of(0);
    for (unsigned at = 0; at < 64; at++) {
        term chosen = term_bit(in, arguments[1], at);
        result = term_concat(in, term_and(in, chosen, term_bit(in, bits, 0)), 1, result, at);
        bits = term_ite(in, chosen, term_extract(in, bits, 1, 63), bits);
    }
    return result;
}
LOWER_BY_FORMULA(deposit_bits, 2)

static term extract_bits_in(struct algebra in, const term *arguments, uint64_t unused) {
    (void)unused;
    term result = value_of(0);
    for (unsigned at = 64; at--;)
        result = term_ite(in, term_bit(in, arguments[1], at),
                          term_concat(in, result, 63, term_bit(in, arguments[0], at), 1), result);
    return result;
}
LOWER_BY_FORMULA(extract_bits, 2)

/* The third argument is 1 for the upper half. */
static term carryless_product_in(struct algebra in, const term *arguments, uint64_t unused) {
    (void)unused;
    term result = value_of(0);
    for (unsigned at = 0; at < 64; at++) {
        term shifted = arguments[2].bits ? term_with(in, OP_LSHR, 64, arguments[0], 64 - at)
                                         : term_with(in, OP_SHL, 64, arguments[0], at);
        result = term_apply(in, OP_XOR, 64, result,
                            term_ite(in, term_bit(in, arguments[1], at), shifted, value_of(0)));
    }
    return result;
}
LOWER_BY_FORMULA(carryless_product, 3)

static term multiply_add_words_in(struct algebra in, const term *arguments, uint64_t unused) {
    (void)unused;
    term products[4];
    for (unsigned i = 0; i < 4; i++)
        products[i] =
            term_apply(in, OP_MUL, 32, term_sext(in, term_extract(in, arguments[0], 16 * i, 16), 16, 32),
                       term_sext(in, term_extract(in, arguments[1], 16 * i, 16), 16, 32));
    return term_concat(in, term_apply(in, OP_ADD, 32, products[2], products[3]), 32,
                       term_apply(in, OP_ADD, 32, products[0], products[1]), 32);
}
LOWER_BY_FORMULA(multiply_add_words, 2)

/* The sum of the distances between `count` bytes of each vector, from the given ones on. */
static term distance(struct algebra in, const term *a, unsigned first_a, const term *b, unsigned first_b,
                     unsigned count) {
    term sum = value_of(0);
    for (unsigned i = 0; i < count; i++) {
        term x = term_lane(in, a, 8, first_a + i), y = term_lane(in, b, 8, first_b + i);
        term apart = term_ite(in, term_apply(in, OP_ULT, 8, x, y), term_apply(in, OP_SUB, 8, y, x),
                              term_apply(in, OP_SUB, 8, x, y));
        sum = term_apply(in, OP_ADD, 16, sum, apart);
    }
    return sum;
}

static term sum_differences_in(struct algebra in, const term *arguments, uint64_t unused) {
    (void)unused;
    return distance(in, &arguments[0], 0, &arguments[1], 0, 8);
}
LOWER_BY_FORMULA(sum_differences, 2)

/* mpsadbw: two vectors, each with its upper word first, and the immediate plus 128 for the result's upper
 * word. */
static term slide_differences_in(struct algebra in, const term *arguments, uint64_t unused) {
    (void)unused;
    term fixed[] = {arguments[1], arguments[0]}, sliding[] = {arguments[3], arguments[2]},
         result = value_of(0);
    unsigned control = arguments[4].bits, start = (control & 4) + (control & 128 ? 4 : 0);
    for (unsigned i = 0; i < 4; i++)
        result = term_concat(in, distance(in, fixed, 4 * (control & 3), sliding, start + i, 4), 16, result,
                             16 * i);
    return result;
}
LOWER_BY_FORMULA(slide_differences, 5)

/* phminposuw: the position, above the value. */
static term least_word_in(struct algebra in, const term *arguments, uint64_t unused) {
    (void)unused;
    term best = term_lane(in, arguments, 16, 0);
    for (unsigned i = 1; i < 8; i++) {
        term lane = term_lane(in, arguments, 16, i);
        best = term_ite(in, term_apply(in, OP_ULT, 16, lane, best), term_concat(in, value_of(i), 3, lane, 16),
                        best);
    }
    return best;
}
LOWER_BY_FORMULA(least_word, 2)
