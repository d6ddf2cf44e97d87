/* Expressions in stored states. */
#pragma once

#include "common/arena.h"
#include "common/error.h"
#include "proto/expr.pb-c.h"
#include "worker/expr/expr.h"

/* Collects terms into one graph. A writer is reused, and a graph costs only what it holds. */
struct expr_writer;

struct expr_writer *expr_writer_new(struct expr_pool *pool);
void expr_writer_free(struct expr_writer *writer);
/* Returns the term's node number. */
uint32_t expr_writer_add(struct expr_writer *writer, const struct expr *term);
/* Returns the graph, allocated in `arena`, and starts an empty one. */
Pb__ExprGraph *expr_writer_finish(struct expr_writer *writer, struct arena *arena);

/* The terms of a graph, by node number. */
struct expr_nodes {
    const struct expr **terms;
    size_t count;
};

/* Checks everything: the graph may be damaged, or NULL for an empty one. `nodes` is allocated in `arena`. */
bool expr_read(struct expr_nodes *nodes, struct expr_pool *pool, const Pb__ExprGraph *graph,
               struct arena *arena, GError **error);
