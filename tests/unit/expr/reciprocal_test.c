/* Division by multiplication is recognised only when it is exact, which a few sample values cannot show. */
#include "tests/unit/expr/twin.h"
#include "worker/expr/evaluate.h"
#include "worker/expr/rewrite.h"

enum form { UNSIGNED, UNSIGNED_CORRECTED, SIGNED, SIGNED_CORRECTED, SIGNED_BY_PRODUCT, FORM_COUNT };

static const struct expr *build(struct expr_pool *pool, enum form form, uint8_t multiplier, unsigned shift) {
    const struct expr *x = expr_variable(pool, 0),
                      *t = expr_with(pool, form >= SIGNED ? OP_SMULH : OP_UMULH, x, multiplier);
    if (form == UNSIGNED_CORRECTED)
        t = expr_binary(pool, OP_ADD, expr_with(pool, OP_LSHR, expr_binary(pool, OP_SUB, x, t), 1), t);
    if (form == SIGNED_CORRECTED) t = expr_binary(pool, OP_ADD, t, x);
    if (form < SIGNED) return expr_with(pool, OP_LSHR, t, shift);
    return expr_binary(pool, OP_SUB, expr_with(pool, OP_ASHR, t, shift),
                       expr_with(pool, OP_ASHR, form == SIGNED_BY_PRODUCT ? t : x, 7));
}

static uint8_t compute(enum form form, uint8_t multiplier, unsigned shift, uint8_t x) {
    uint8_t t = form >= SIGNED ? (int8_t)x * (int8_t)multiplier >> 8 : x * multiplier >> 8;
    if (form == UNSIGNED_CORRECTED) t += (uint8_t)(x - t) >> 1;
    if (form == SIGNED_CORRECTED) t += x;
    return form < SIGNED ? t >> shift
                         : ((int8_t)t >> shift) - ((int8_t)(form == SIGNED_BY_PRODUCT ? t : x) >> 7);
}

static void every_multiplier_and_shift_of_a_byte(void **state) {
    (void)state;
    struct expr_pool *pool = expr_pool_new();
    struct expr_evaluator *evaluator = expr_evaluator_new(pool);
    for (enum form form = 0; form < FORM_COUNT; form++) {
        unsigned recognised = 0;
        for (unsigned choice = 0; choice < 256 * 8; choice++) {
            const struct expr *term = build(pool, form, choice / 8, choice % 8), *core = term;
            while (is_extension(core) || is(core, OP_EXTRACT)) core = core->operands[0];
            recognised += is(core, OP_UDIV) || is(core, OP_SDIV);
            for (unsigned x = 0; x < 256; x++) {
                uint8_t byte = x;
                expr_evaluator_set_model(evaluator, expr_model_of_array, &byte);
                assert_int_equal(expr_evaluate(evaluator, term), compute(form, choice / 8, choice % 8, x));
            }
        }
        assert_true(recognised >= 50);
    }
    expr_evaluator_free(evaluator);
    expr_pool_free(pool);
}

/* As gcc divides an int by 7, and by its neighbours among the multipliers, when the int is a short. */
static void a_signed_division_of_what_is_never_negative(void **state) {
    (void)state;
    struct expr_pool *pool = expr_pool_new();
    struct expr_evaluator *evaluator = expr_evaluator_new(pool);
    const struct expr *x =
        expr_zext(pool, expr_concat(pool, expr_variable(pool, 1), expr_variable(pool, 0)), 32);
    for (int64_t error = -(1 << 16); error <= 1 << 16; error += 1 << 14) {
        int64_t multiplier = (int32_t)0x92492493 + error;
        const struct expr *product = expr_with(pool, OP_MUL, expr_sext(pool, x, 64), (uint64_t)multiplier);
        const struct expr *sum = expr_binary(pool, OP_ADD, expr_extract(pool, product, 32, 32), x);
        const struct expr *term = expr_with(pool, OP_ASHR, sum, 2), *core = term;
        while (is_extension(core) || is(core, OP_EXTRACT)) core = core->operands[0];
        assert_true(error || is(core, OP_UDIV));
        for (int64_t value = 0; value <= UINT16_MAX; value++) {
            uint8_t bytes[] = {value, value >> 8};
            expr_evaluator_set_model(evaluator, expr_model_of_array, bytes);
            assert_int_equal(expr_evaluate(evaluator, term),
                             (uint32_t)(((value * multiplier >> 32) + value) >> 2));
        }
    }
    expr_evaluator_free(evaluator);
    expr_pool_free(pool);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_multiplier_and_shift_of_a_byte),
                                       cmocka_unit_test(a_signed_division_of_what_is_never_negative)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
