/* Circuits against evaluation, and whole queries over free bytes against Z3. */
#include "tests/unit/solver/bench.h"

#include "worker/solver/blast.h"
#include "worker/solver/tape.h"
#include "worker/solver/z3.h"

#include <inttypes.h>

enum { VARIABLES = 6 };

static bool level_of(const bool *levels, literal bit) { return levels[ABS(bit)] != (bit < 0); }

/* Inputs follow the constant, in the order of their variables' bits. */
static void simulate(const struct gates *gates, const uint8_t *values, bool *levels) {
    for (literal number = LITERAL_TRUE; number < (literal)gates->all.count; number++) {
        const struct gate *gate = &gates->all.items[number];
        int input = number - LITERAL_TRUE - 1;
        bool a = level_of(levels, gate->inputs[0]), b = level_of(levels, gate->inputs[1]),
             c = level_of(levels, gate->inputs[2]);
        switch (gate->kind) {
        case GATE_INPUT: levels[number] = input < 0 || values[input / 8] >> input % 8 & 1; break;
        case GATE_AND: levels[number] = a && b; break;
        case GATE_XOR: levels[number] = a != b; break;
        case GATE_MUX: levels[number] = a ? b : c; break;
        case GATE_MAJORITY: levels[number] = a + b + c >= 2; break;
        }
    }
}

static void check_circuit(struct bench *bench, const struct tape *tape) {
    struct gates gates;
    gates_init(&gates);
    literal inputs[VARIABLES][8];
    for (unsigned i = 0; i < 8 * VARIABLES; i++) inputs[i / 8][i % 8] = gates_input(&gates);
    g_autofree literal *words = g_new(literal, tape->nodes.count * EXPR_MAX_WIDTH);
    for (size_t i = 0; i < tape->nodes.count; i++) {
        const struct tape_node *node = &tape->nodes.items[i];
        const literal *operands[3];
        for (unsigned j = 0; j < 3; j++) operands[j] = words + node->operands[j] * EXPR_MAX_WIDTH;
        if (node->term->operation == OP_VARIABLE)
            memcpy(words + i * EXPR_MAX_WIDTH, inputs[node->term->parameter], sizeof *inputs);
        else
            blast_node(&gates, node->term, operands, words + i * EXPR_MAX_WIDTH);
    }
    g_autofree bool *levels = g_new0(bool, gates.all.count);
    for (unsigned trial = 0; trial < 8; trial++) {
        static const uint8_t edges[] = {0, 0, 1, 0x7f, 0x80, 0xff};
        uint8_t values[VARIABLES];
        for (unsigned i = 0; i < VARIABLES; i++)
            values[i] = trial % 2 ? bench_below(bench, 256) : edges[bench_below(bench, sizeof edges)];
        bench_set_model(bench, values);
        simulate(&gates, values, levels);
        for (size_t i = 0; i < tape->nodes.count; i++) {
            const struct expr *term = tape->nodes.items[i].term;
            struct wide built = {0};
            for (unsigned bit = 0; bit < term->width; bit++)
                built.words[bit / 64] |= (uint64_t)level_of(levels, words[i * EXPR_MAX_WIDTH + bit])
                                         << bit % 64;
            assert_true(wide_equal(built, expr_evaluate_wide(bench->evaluator, term)));
        }
    }
    gates_release(&gates);
}

static void circuits_compute_their_terms(void **state) {
    struct tape tape = {0};
    for (unsigned round = seeded_rounds(2000); round--;) {
        tape_clear(&tape);
        tape_add(&tape, bench_term(*state, VARIABLES, 6));
        check_circuit(*state, &tape);
    }
    tape_release(&tape);
}

static Z3_lbool z3_verdict(struct z3_terms *terms, const struct expr *condition) {
    Z3_context context = z3_terms_context(terms);
    Z3_solver z3 = Z3_mk_simple_solver(context);
    Z3_solver_inc_ref(context, z3);
    Z3_solver_assert(context, z3, z3_holds(terms, condition));
    Z3_lbool verdict = Z3_solver_check(context, z3);
    Z3_solver_dec_ref(context, z3);
    z3_terms_clear(terms);
    return verdict;
}

static void refutations_agree_with_z3(void **state) {
    struct bench *bench = *state;
    struct z3_terms *terms = z3_terms_new();
    unsigned refuted = 0;
    for (unsigned round = seeded_rounds(60); round--;) {
        struct path *path = bench_path(bench, VARIABLES);
        const struct expr *all = expr_constant(bench->pool, 1, 1);
        for (unsigned step = 0; step < 12 && path; step++) {
            uint8_t values[VARIABLES];
            for (unsigned i = 0; i < VARIABLES; i++) values[i] = bench_below(bench, 256);
            bench_set_model(bench, values);
            const struct expr *condition = bench_condition(bench, VARIABLES, 2);
            all = expr_binary(bench->pool, OP_AND, all, condition);
            path = bench_assume(path, condition, AMPLE_EFFORT);
        }
        if (path)
            assert_true(path_evaluate(path, all));
        else
            assert_int_equal(z3_verdict(terms, all), Z3_L_FALSE);
        refuted += !path;
        path_free(path);
    }
    assert_true(refuted > 10);
    z3_terms_free(terms);
}

static const struct expr *float_of(struct bench *bench, enum operation operation, unsigned width,
                                   const struct expr *a, const struct expr *b) {
    return expr_float(bench->pool, (struct float_operation){operation, ROUND_NEAREST, a->width, width},
                      (const struct expr *[3]){a, b});
}

/* Mostly an edge: a zero, a subnormal, a tie, the end of an integer type, an infinity or a NaN. */
static uint64_t random_float(struct bench *bench, unsigned width) {
    unsigned fraction_width = width == 32 ? 23 : 52;
    uint64_t bias = width == 32 ? 127 : 1023,
             noise = (uint64_t)g_rand_int(bench->random) << 32 | g_rand_int(bench->random);
    const uint64_t exponents[] = {0,
                                  1,
                                  bias - 1,
                                  bias,
                                  bias + 1,
                                  bias + 15,
                                  bias + 31,
                                  bias + 63,
                                  bias + fraction_width,
                                  2 * bias,
                                  2 * bias + 1,
                                  2 * bias + 1,
                                  noise % bias + bias / 2};
    const uint64_t fractions[] = {0, 0, 1, UINT64_MAX, bits_sign(fraction_width), noise, noise};
    return (noise & bits_sign(width)) |
           exponents[bench_below(bench, G_N_ELEMENTS(exponents))] << fraction_width |
           (fractions[bench_below(bench, G_N_ELEMENTS(fractions))] & bits_mask(fraction_width));
}

static void z3_gives_floats_our_meaning(void **state) {
    struct bench *bench = *state;
    struct z3_terms *terms = z3_terms_new();
    Z3_context context = z3_terms_context(terms);
    for (unsigned round = seeded_rounds(1300); round--;) {
        unsigned width = 32U << bench_below(bench, 2);
        struct float_operation operation = {OP_FADD + round % (OP_FLE - OP_FADD + 1), bench_below(bench, 4),
                                            width, width};
        if (operation.operation >= OP_FEQ) operation.result_width = 1;
        if (operation.operation == OP_FCONVERT) operation.result_width = 96 - width;
        if (operation.operation == OP_TO_SIGNED) operation.result_width = 16U << bench_below(bench, 3);
        if (operation.operation == OP_FROM_SIGNED) operation.result_width = 32U << bench_below(bench, 2);
        const struct expr *operands[3];
        uint64_t values[3];
        Z3_ast variables[24], bytes[24];
        for (unsigned i = 0; i < 3; i++) {
            operands[i] = bench_word(bench, 8 * i, width / 8);
            values[i] = random_float(bench, width);
        }
        for (unsigned i = 0; i < G_N_ELEMENTS(bytes); i++) {
            variables[i] = z3_variable(terms, i);
            bytes[i] = z3_number(terms, 8, values[i / 8] >> i % 8 * 8 & UINT8_MAX);
        }
        Z3_ast term = z3_translate(terms, expr_float(bench->pool, operation, operands));
        term = z3_keep(terms, Z3_substitute(context, term, G_N_ELEMENTS(bytes), variables, bytes));
        uint64_t result;
        assert_true(Z3_get_numeral_uint64(context, z3_keep(terms, Z3_simplify(context, term)), &result));
        if (result != float_apply(operation, values))
            fail_msg("operation %d, rounding %d: %" PRIx64 " %" PRIx64 " %" PRIx64 " gives %" PRIx64 " in Z3",
                     operation.operation, operation.rounding, values[0], values[1], values[2], result);
        z3_terms_clear(terms);
    }
    z3_terms_free(terms);
}

static void floats_are_decided(void **state) {
    struct bench *bench = *state;
    enum { TINY = 0x3727c5ac /* 1e-5 */, ONE = 0x3f800000, LARGE = 0x44800000 /* 1024 */ };
    const struct expr *x = bench_word(bench, 0, 4), *large = expr_constant(bench->pool, 32, LARGE);
    const struct expr *absorbed = float_of(bench, OP_FEQ, 1, float_of(bench, OP_FADD, 32, large, x), large);
    for (unsigned only_z3 = 0; only_z3 < 2; only_z3++) {
        if (only_z3) bench_use_only(bench, "smt");
        struct path *path =
            bench_assume(bench_path(bench, 4),
                         float_of(bench, OP_FLT, 1, expr_constant(bench->pool, 32, TINY), x), AMPLE_EFFORT);
        path = bench_assume(path, absorbed, AMPLE_EFFORT);
        assert_in_range(path_evaluate(path, x), TINY + 1, 0x38800000 /* half a unit of 1024 */);
        assert_int_equal(bench_counter(bench, "solver_smt_calls") > 0, only_z3);
        if (only_z3)
            assert_int_equal(path_admits(path,
                                         float_of(bench, OP_FLT, 1, expr_constant(bench->pool, 32, ONE), x),
                                         AMPLE_EFFORT),
                             SOLVER_UNSAT);
        path_free(path);
    }
}

static bool stop_at_zero(void *polls_left) { return --*(int *)polls_left <= 0; }

static void a_stopped_query_is_unknown(void **state) {
    struct bench *bench = *state;
    const struct expr *a = expr_zext(bench->pool, bench_word(bench, 0, 4), 64),
                      *b = expr_zext(bench->pool, bench_word(bench, 4, 4), 64);
    const struct expr *factors =
        bench_with(bench, OP_EQ, expr_binary(bench->pool, OP_MUL, a, b), UINT64_C(3037000493) * 2147483659);
    static const char *const links[] = {"sat", "search", "smt"};
    for (size_t i = 0; i < G_N_ELEMENTS(links); i++) {
        struct path *path = bench_path(bench, 8), *other;
        bench_use_only(bench, links[i]);
        assert_false(path_split(path, factors, SOLVER_EFFORT_CHEAP, &other));
        int polls_left = 12;
        solver_set_stop(bench->solver, stop_at_zero, &polls_left);
        assert_int_equal(path_settle(other, 40), SOLVER_UNKNOWN);
        assert_true(path_is_pending(other) && polls_left <= 0);
        solver_set_stop(bench->solver, NULL, NULL);
        assert_int_equal(path_settle(other, SOLVER_EFFORT_FIRST), SOLVER_UNKNOWN);
        path_free(path);
        path_free(other);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        BENCH_TEST(circuits_compute_their_terms), BENCH_TEST(refutations_agree_with_z3),
        BENCH_TEST(z3_gives_floats_our_meaning), BENCH_TEST(floats_are_decided),
        BENCH_TEST(a_stopped_query_is_unknown)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
