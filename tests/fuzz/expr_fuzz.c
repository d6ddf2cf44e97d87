/* Any graph is refused or read. What is read survives a round trip, and keeps its value when it is rewritten.
 */
#include "worker/expr/codec.h"
#include "worker/expr/evaluate.h"
#include "worker/expr/print.h"

#include <assert.h>

static uint8_t scrambled(const void *size, uint32_t variable) {
    return (uint8_t)(variable * 167 + *(const size_t *)size * 29);
}

static void check_terms(struct expr_pool *pool, struct expr_nodes nodes, struct arena *arena, size_t seed) {
    struct expr_writer *writer = expr_writer_new(pool);
    struct expr_evaluator *evaluator = expr_evaluator_new(pool);
    expr_evaluator_set_model(evaluator, scrambled, &seed);
    uint32_t *numbers = ARENA_NEW(arena, uint32_t, nodes.count);
    for (size_t i = 0; i < nodes.count; i++) {
        const struct expr *term = nodes.terms[i], *zero = expr_constant(pool, term->width, 0);
        struct wide value = expr_evaluate_wide(evaluator, term);
        assert(term->width > 64 || (value.words[0] >= term->low && value.words[0] <= term->high));
        uint64_t is_zero = expr_evaluate(evaluator, expr_binary(pool, OP_EQ, term, zero));
        uint64_t is_odd = expr_evaluate(evaluator, expr_extract(pool, term, 0, 1));
        assert(is_zero == wide_equal(value, wide_of(0)) && is_odd == wide_bit(value, 0));
        numbers[i] = expr_writer_add(writer, term);
    }
    if (nodes.count) g_free(expr_print(nodes.terms[nodes.count - 1], 80));
    struct expr_nodes again;
    bool is_read = expr_read(&again, pool, expr_writer_finish(writer, arena), arena, NULL);
    assert(is_read);
    for (size_t i = 0; i < nodes.count; i++) assert(again.terms[numbers[i]] == nodes.terms[i]);
    expr_evaluator_free(evaluator);
    expr_writer_free(writer);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct arena arena = {0};
    struct expr_pool *pool = expr_pool_new();
    struct expr_nodes nodes;
    const Pb__ExprGraph *graph = arena_unpack(&arena, &pb__expr_graph__descriptor, data, size);
    if (expr_read(&nodes, pool, graph, &arena, NULL)) check_terms(pool, nodes, &arena, size);
    expr_pool_free(pool);
    arena_release(&arena);
    return 0;
}
