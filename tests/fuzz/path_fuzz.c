/* Any path is refused or read. What is read satisfies its own constraints, and survives a round trip.
 *
 * The first byte says how many of the others are the graph; the rest are the path. */
#include "worker/solver/path.h"

#include <assert.h>

/* Listing the constraints visits every variable. */
enum { MAX_LISTED_VARIABLES = 4096 };

static void check_path(struct solver *solver, struct expr_pool *pool, struct path *path,
                       struct arena *arena) {
    if (path_settle(path, SOLVER_EFFORT_CHEAP) == SOLVER_UNSAT) return;
    if (!path_is_pending(path) && path_variable_count(path) <= MAX_LISTED_VARIABLES) {
        g_autoptr(GPtrArray) constraints = path_constraints(path);
        uint64_t all = 1;
        for (guint i = 0; i < constraints->len; i++) all &= path_evaluate(path, constraints->pdata[i]);
        assert(all);
    }
    struct expr_writer *writer = expr_writer_new(pool);
    const Pb__Path *message = path_write(path, writer, arena);
    struct expr_nodes nodes;
    bool is_read = expr_read(&nodes, pool, expr_writer_finish(writer, arena), arena, NULL);
    struct path *again = is_read ? path_read(solver, message, &nodes, NULL) : NULL;
    bool is_same = again && path_variable_count(again) == path_variable_count(path) &&
                   path_is_pending(again) == path_is_pending(path);
    assert(is_same);
    path_free(again);
    expr_writer_free(writer);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (!size || data[0] >= size) return 0;
    struct arena arena = {0};
    struct expr_pool *pool = expr_pool_new();
    struct solver *solver = solver_new(pool);
    const Pb__ExprGraph *graph = arena_unpack(&arena, &pb__expr_graph__descriptor, data + 1, data[0]);
    const Pb__Path *message =
        arena_unpack(&arena, &pb__path__descriptor, data + 1 + data[0], size - 1 - data[0]);
    struct expr_nodes nodes;
    struct path *path =
        expr_read(&nodes, pool, graph, &arena, NULL) ? path_read(solver, message, &nodes, NULL) : NULL;
    if (path) check_path(solver, pool, path, &arena);
    path_free(path);
    solver_free(solver);
    expr_pool_free(pool);
    arena_release(&arena);
    return 0;
}
