/* Sharing, reclamation, and terms far deeper than any stack. */
#include "tests/unit/expr/twin.h"
#include "worker/expr/codec.h"
#include "worker/expr/evaluate.h"
#include "worker/expr/print.h"

#include <string.h>

enum { DEPTH = 1000000 };

static uint8_t scrambled(const void *context, uint32_t variable) {
    (void)context;
    return (uint8_t)(variable * 37 + 11);
}

static uint64_t value_of_term(struct expr_pool *pool, const struct expr *term) {
    struct expr_evaluator *evaluator = expr_evaluator_new(pool);
    expr_evaluator_set_model(evaluator, scrambled, NULL);
    uint64_t value = expr_evaluate(evaluator, term);
    expr_evaluator_free(evaluator);
    return value;
}

static const struct expr *input(struct expr_pool *pool, unsigned number) {
    return expr_zext(pool, expr_variable(pool, number), 32);
}

static const struct expr *with(struct expr_pool *pool, enum operation operation, const struct expr *a,
                               uint64_t bits) {
    return expr_binary(pool, operation, a, expr_constant(pool, a->width, bits));
}

static void a_million_deep(void **state) {
    (void)state;
    struct expr_pool *pool = expr_pool_new(), *other = expr_pool_new();
    const struct expr *hash = input(pool, 0);
    uint32_t expected = scrambled(NULL, 0);
    for (unsigned i = 0; i < DEPTH / 2; i++) {
        hash = with(pool, OP_MUL, expr_binary(pool, OP_XOR, hash, input(pool, 1 + i % 50)), 16777619);
        expected = (expected ^ scrambled(NULL, 1 + i % 50)) * 16777619;
    }
    assert_true(hash->depth >= DEPTH);
    expr_mark(pool, hash);
    expr_sweep(pool);
    assert_int_equal(value_of_term(pool, hash), expected);
    assert_int_equal(value_of_term(pool, expr_extract(pool, hash, 0, 8)), expected & 0xff);
    assert_int_equal(value_of_term(pool, with(pool, OP_EQ, hash, expected)), 1);
    g_autofree char *text = expr_print(hash, 100);
    assert_in_range(strlen(text), 50, 100);

    struct arena arena = {0};
    struct expr_nodes nodes;
    struct expr_writer *writer = expr_writer_new(pool);
    uint32_t number = expr_writer_add(writer, hash);
    assert_true(expr_read(&nodes, other, expr_writer_finish(writer, &arena), &arena, NULL));
    assert_int_equal(value_of_term(other, nodes.terms[number]), expected);
    expr_writer_free(writer);
    arena_release(&arena);
    expr_pool_free(other);
    expr_pool_free(pool);
}

/* The work of building a chain of `length` links, and of cutting and testing it at each of them. */
static uint64_t work_for_chain(enum operation operation, bool chooses, unsigned length) {
    struct expr_pool *pool = expr_pool_new();
    const struct expr *chain = with(pool, OP_MUL, input(pool, 0), 0x01010101);
    for (unsigned i = 1; i <= length; i++) {
        const struct expr *next = with(pool, OP_MUL, input(pool, i), 0x00010001);
        if (chooses)
            chain = expr_ite(pool, with(pool, OP_EQ, next, 0), expr_constant(pool, 32, i), chain);
        else
            chain = expr_binary(pool, operation, chain, next);
        expr_extract(pool, chain, 0, 8);
        with(pool, OP_EQ, chain, 0);
        with(pool, OP_ULT, chain, 100);
    }
    uint64_t work = expr_pool_constructions(pool);
    expr_pool_free(pool);
    return work;
}

static void long_chains_cost_linear_work(void **state) {
    (void)state;
    static const enum operation operations[] = {OP_ADD, OP_SUB, OP_MUL, OP_OR, OP_XOR, OP_ITE};
    for (size_t i = 0; i < G_N_ELEMENTS(operations); i++) {
        uint64_t shorter = work_for_chain(operations[i], operations[i] == OP_ITE, 2000);
        uint64_t longer = work_for_chain(operations[i], operations[i] == OP_ITE, 8000);
        assert_in_range(longer, shorter, 5 * shorter);
    }
}

static const struct expr *lookup(struct expr_pool *pool, unsigned number) {
    const uint64_t table[] = {9, number + 1000, 4, 1, 7};
    return expr_select(pool, expr_variable(pool, number), 32, table, G_N_ELEMENTS(table));
}

static void a_sweep_keeps_just_what_is_marked(void **state) {
    (void)state;
    enum { COUNT = 5000, KEPT_EVERY = 100 };
    struct expr_pool *pool = expr_pool_new();
    size_t empty = expr_pool_bytes(pool);
    struct expr_evaluator *evaluator = expr_evaluator_new(pool);
    expr_evaluator_set_model(evaluator, scrambled, NULL);
    const struct expr *kept[COUNT / KEPT_EVERY] = {0};
    for (unsigned round = 0; round < 3; round++) {
        for (unsigned i = 0; i < COUNT; i++) {
            unsigned number = i % KEPT_EVERY ? i + round * COUNT : i;
            const struct expr *term =
                expr_binary(pool, OP_ADD, lookup(pool, number), input(pool, number + 1));
            assert_int_equal(expr_evaluate(evaluator, term), value_of_term(pool, term));
            assert_true(term->id < 8 * COUNT);
            if (i % KEPT_EVERY) continue;
            if (round) assert_ptr_equal(term, kept[i / KEPT_EVERY]);
            kept[i / KEPT_EVERY] = term;
        }
        size_t full = expr_pool_bytes(pool);
        for (size_t i = 0; i < G_N_ELEMENTS(kept); i++) expr_mark(pool, kept[i]);
        expr_sweep(pool);
        assert_true(expr_pool_bytes(pool) < full / 20);
    }
    expr_sweep(pool);
    assert_int_equal(expr_pool_bytes(pool), empty);
    expr_evaluator_free(evaluator);
    expr_pool_free(pool);
}

static void terms_know_their_variables(void **state) {
    (void)state;
    struct expr_pool *pool = expr_pool_new();
    const struct expr *square =
        expr_binary(pool, OP_MUL, input(pool, 70), with(pool, OP_ADD, input(pool, 70), 1));
    const struct expr *both = expr_binary(pool, OP_XOR, square, input(pool, 3));
    assert_true(expr_has_one_variable(square) && square->first_variable == 70);
    assert_false(expr_has_one_variable(both) || expr_has_one_variable(expr_constant(pool, 8, 1)));
    assert_true(expr_may_share_variables(square, both));
    assert_false(expr_may_share_variables(square, input(pool, 6)));
    assert_false(expr_may_share_variables(both, input(pool, 4)));
    expr_pool_free(pool);
}

static void rebuilding_simplifies(void **state) {
    (void)state;
    struct expr_pool *pool = expr_pool_new();
    const struct expr *sum = expr_binary(pool, OP_ADD, input(pool, 0), input(pool, 1));
    const struct expr *same[3] = {input(pool, 2), input(pool, 2)}, *index[3] = {expr_constant(pool, 8, 2)};
    assert_ptr_equal(expr_rebuild(pool, sum, sum->operands), sum);
    assert_ptr_equal(expr_rebuild(pool, sum, same), with(pool, OP_SHL, input(pool, 2), 1));
    assert_ptr_equal(expr_rebuild(pool, lookup(pool, 0)->operands[0], index), expr_constant(pool, 16, 4));
    expr_pool_free(pool);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_million_deep),
        cmocka_unit_test(long_chains_cost_linear_work),
        cmocka_unit_test(a_sweep_keeps_just_what_is_marked),
        cmocka_unit_test(terms_know_their_variables),
        cmocka_unit_test(rebuilding_simplifies),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
