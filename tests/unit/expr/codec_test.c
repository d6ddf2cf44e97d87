#include "tests/unit/expr/twin.h"
#include "worker/expr/codec.h"
#include "worker/expr/evaluate.h"
#include "worker/expr/print.h"

#include <string.h>

static void terms_come_back_the_same(void **state) {
    struct arena arena = {0};
    for (unsigned round = seeded_rounds(300); round--; arena_reset(&arena)) {
        struct twins *twins = twins_new(*state);
        struct expr_pool *other = expr_pool_new();
        struct expr_writer *writer = expr_writer_new(twins->pool);
        struct expr_evaluator *evaluator = expr_evaluator_new(other);
        expr_evaluator_set_model(evaluator, expr_model_of_array, twins->models[round % TWIN_SAMPLES]);
        for (unsigned i = 0; i < 10; i++) {
            const struct twin *twin = twins_add_random(twins, round % 8 ? 1U << round % 8 : 256);
            uint32_t number = expr_writer_add(writer, twin->term);
            assert_int_equal(expr_writer_add(writer, twin->term), number);
            ProtobufCBinaryData bytes = arena_pack(&arena, &expr_writer_finish(writer, &arena)->base);
            const Pb__ExprGraph *graph =
                arena_unpack(&arena, &pb__expr_graph__descriptor, bytes.data, bytes.len);
            struct expr_nodes nodes;
            assert_true(expr_read(&nodes, twins->pool, graph, &arena, NULL));
            assert_int_equal(nodes.count, number + 1);
            assert_ptr_equal(nodes.terms[number], twin->term);
            assert_true(expr_read(&nodes, other, graph, &arena, NULL));
            assert_int_equal(nodes.terms[number]->hash, twin->term->hash);
            assert_true(wide_equal(expr_evaluate_wide(evaluator, nodes.terms[number]),
                                   twin->values[round % TWIN_SAMPLES]));
        }
        expr_evaluator_free(evaluator);
        expr_writer_free(writer);
        expr_pool_free(other);
        twins_free(twins);
    }
    arena_release(&arena);
}

/* Stored codes are spelt as numbers, since they must never change. */
static const struct {
    uint32_t operations[6], widths[6];
    uint64_t operands[14];
    size_t operand_count;
    const char *outcome; /* the last term, or the end of the error */
} GRAPHS[] = {
    {{2, 1, 20}, {8, 8, 8}, {7, 65, 2, 1}, 4, "add:8(v7, 0x41)"},
    {{2, 2, 43}, {8, 8, 1}, {0, 1, 2, 1}, 4, "not(ult(v1, v0))"},
    {{2, 8, 2, 8, 31},
     {8, 4, 8, 4, 4},
     {0, 1, 0, 3, 5, 9, 2, 1, 1, 2, 3, 1},
     12,
     "xor:4(select:4[3](v0), select:4[3](v1))"},
    {{2, 58, 55}, {8, 32, 32}, {0, 1, 0, 1, 3}, 5, "fsqrt:32(from_signed:32(v0))"},
    {{1, 2, 4}, {72, 8, 80}, {5, 1, 0, 2, 1}, 5, "concat:80(0x10000000000000005, v0)"},
    {{9}, {8}, {0}, 1, "0 has an unknown operation"},
    {{1}, {257}, {0}, 5, "0 has an impossible width"},
    {{1}, {8}, {256}, 1, "0 has a value wider than itself"},
    {{1}, {128}, {1}, 1, "0 is cut short"},
    {{1}, {8}, {1, 1}, 2, "have operands left over"},
    {{2}, {16}, {0}, 1, "0 does not fit its operands"},
    {{2}, {8}, {UINT64_C(1) << 32}, 1, "0 does not fit its operands"},
    {{2, 10}, {8, 8}, {0, 0}, 2, "1 has an operand that is not before it"},
    {{2, 10}, {8, 8}, {0, 2}, 2, "1 has an operand that is not before it"},
    {{2, 3}, {8, 4}, {0, 1, 5}, 3, "1 does not fit its operands"},
    {{2, 1, 20}, {8, 9, 8}, {0, 0, 2, 1}, 4, "2 does not fit its operands"},
    {{2, 7}, {8, 8}, {0, 1, 1, 1}, 4, "1 does not fit its operands"},
    {{2, 55}, {8, 8}, {0, 1, 0}, 3, "1 does not fit its operands"},
    {{2, 58}, {8, 32}, {0, 1, 4}, 3, "1 does not fit its operands"},
    {{2, 8}, {8, 8}, {0, 1, 1}, 3, "1 has no table"},
    {{2, 8}, {8, 8}, {0, 1, 0, 0}, 4, "1 has no table"},
    {{2, 8}, {8, 8}, {0, 1, 0, UINT64_MAX}, 4, "1 is cut short"},
    {{2, 8}, {8, 2}, {0, 1, 0, 2, 1, 4}, 6, "1 has an entry wider than itself"},
};

static void fixed_graphs_are_read_or_refused(void **state) {
    (void)state;
    struct arena arena = {0};
    struct expr_pool *pool = expr_pool_new();
    for (size_t i = 0; i < G_N_ELEMENTS(GRAPHS); i++) {
        Pb__ExprGraph graph = PB__EXPR_GRAPH__INIT;
        while (GRAPHS[i].operations[graph.n_operations]) graph.n_widths = ++graph.n_operations;
        graph.operations = (uint32_t *)GRAPHS[i].operations;
        graph.widths = (uint32_t *)GRAPHS[i].widths;
        graph.operands = (uint64_t *)GRAPHS[i].operands;
        graph.n_operands = GRAPHS[i].operand_count;
        struct expr_nodes nodes;
        g_autoptr(GError) error = NULL;
        g_autofree char *outcome = expr_read(&nodes, pool, &graph, &arena, &error)
                                       ? expr_print(nodes.terms[nodes.count - 1], 100)
                                       : g_strdup(error->message);
        if (!g_str_has_suffix(outcome, GRAPHS[i].outcome)) fail_msg("graph %zu: %s", i, outcome);
        graph.n_widths--;
        assert_false(expr_read(&nodes, pool, &graph, &arena, NULL));
    }
    expr_pool_free(pool);
    arena_release(&arena);
}

int main(void) {
    g_autoptr(GRand) random = seeded_random();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate(terms_come_back_the_same, random),
        cmocka_unit_test(fixed_graphs_are_read_or_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
