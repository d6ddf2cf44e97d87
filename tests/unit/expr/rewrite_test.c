/* The rules give the forms that they promise, and never change a value. */
#include "tests/unit/expr/twin.h"
#include "worker/expr/print.h"
#include "worker/solver/z3.h"

#include <string.h>

/* Cooking `recipe` gives the very term that `simple` does, and that term's top is `top`. */
static const struct {
    unsigned width;
    const char *recipe, *simple, *top;
} FORMS[] = {
#include "tests/unit/expr/forms.inc"
};

static void rules_give_their_forms(void **state) {
    unsigned wrong = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(FORMS); i++) {
        struct twins *twins = twins_new(*state);
        const struct expr *term = twins_cook(twins, FORMS[i].recipe, FORMS[i].width)->term;
        const struct expr *simple = twins_cook(twins, FORMS[i].simple, FORMS[i].width)->term;
        g_autofree char *text = expr_print(term, 200), *wanted = expr_print(simple, 200);
        if (term != simple || !g_str_has_prefix(text, FORMS[i].top)) {
            print_error("%s\n  gives  %s\n  wanted %s\n", FORMS[i].recipe, text, wanted);
            wrong++;
        }
        twins_free(twins);
    }
    assert_int_equal(wrong, 0);
}

static void cook_random_terms(GRand *random, bool rough) {
    static const unsigned widths[] = {1, 2, 3, 4, 5, 8, 8, 12, 16, 32, 32, 63, 64, 64, 65, 128, 200, 256};
    for (unsigned round = seeded_rounds(1500); round--;) {
        struct twins *twins = twins_new(random);
        twins->rough = rough;
        unsigned pair[2];
        for (unsigned i = 0; i < 2; i++) pair[i] = widths[g_rand_int(random) % G_N_ELEMENTS(widths)];
        for (unsigned i = 0; i < 12; i++) twins_add_random(twins, pair[g_rand_int(random) % 4 == 0]);
        twins_free(twins);
    }
}

static void values_and_facts_hold_under_sample_models(void **state) { cook_random_terms(*state, false); }
static void rules_put_up_with_unsimplified_operands(void **state) { cook_random_terms(*state, true); }

static void z3_proves_narrow_terms_equal(void **state) {
    struct z3_terms *terms = z3_terms_new();
    Z3_context context = z3_terms_context(terms);
    Z3_solver solver = Z3_mk_simple_solver(context);
    Z3_solver_inc_ref(context, solver);
    for (unsigned round = seeded_rounds(500); round--;) {
        struct twins *twins = twins_new(*state);
        unsigned width = 2 + g_rand_int(*state) % 4;
        for (unsigned i = 0; i < 3; i++) {
            const struct twin *twin = twins_add_random(twins, width);
            Z3_ast plain = z3_translate(terms, &twin->plain), ours = z3_translate(terms, twin->term);
            Z3_solver_push(context, solver);
            Z3_solver_assert(context, solver,
                             z3_keep(terms, Z3_mk_distinct(context, 2, (Z3_ast[]){plain, ours})));
            if (Z3_solver_check(context, solver) != Z3_L_FALSE)
                fail_msg("%s is not %s", expr_print(&twin->plain, 400), expr_print(twin->term, 400));
            Z3_solver_pop(context, solver, 1);
        }
        z3_terms_clear(terms);
        twins_free(twins);
    }
    Z3_solver_dec_ref(context, solver);
    z3_terms_free(terms);
}

static Z3_model z3_model_of(struct z3_terms *terms, const uint8_t *bytes) {
    Z3_context context = z3_terms_context(terms);
    Z3_model model = Z3_mk_model(context);
    Z3_model_inc_ref(context, model);
    for (unsigned i = 0; i < TWIN_VARIABLES; i++) {
        Z3_ast value = z3_number(terms, 8, bytes[i]), variable = z3_variable(terms, i);
        Z3_add_const_interp(context, model, Z3_get_app_decl(context, Z3_to_app(context, variable)), value);
    }
    return model;
}

/* The other tests take the plain evaluation of a term for the truth. */
static void z3_evaluates_terms_of_all_widths_alike(void **state) {
    struct z3_terms *terms = z3_terms_new();
    Z3_context context = z3_terms_context(terms);
    for (unsigned round = seeded_rounds(150); round--;) {
        struct twins *twins = twins_new(*state);
        unsigned width = 1 + g_rand_int(*state) % (round % 2 ? 64 : EXPR_MAX_WIDTH),
                 sample = round % TWIN_SAMPLES;
        Z3_model model = z3_model_of(terms, twins->models[sample]);
        for (unsigned i = 0; i < 6; i++) {
            const struct twin *twin = twins_add_random(twins, width);
            const struct expr *ours =
                expr_wide_constant(twins->pool, twin->plain.width, twin->values[sample]);
            Z3_ast sides[] = {z3_translate(terms, &twin->plain), z3_translate(terms, ours)}, equal;
            assert_true(Z3_model_eval(context, model, z3_keep(terms, Z3_mk_eq(context, sides[0], sides[1])),
                                      true, &equal));
            if (Z3_get_bool_value(context, equal) != Z3_L_TRUE) fail_msg("%s", expr_print(&twin->plain, 400));
        }
        Z3_model_dec_ref(context, model);
        z3_terms_clear(terms);
        twins_free(twins);
    }
    z3_terms_free(terms);
}

int main(void) {
    g_autoptr(GRand) random = seeded_random();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate(rules_give_their_forms, random),
        cmocka_unit_test_prestate(values_and_facts_hold_under_sample_models, random),
        cmocka_unit_test_prestate(rules_put_up_with_unsimplified_operands, random),
        cmocka_unit_test_prestate(z3_proves_narrow_terms_equal, random),
        cmocka_unit_test_prestate(z3_evaluates_terms_of_all_widths_alike, random),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
