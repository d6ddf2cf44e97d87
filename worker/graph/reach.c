/* Which nodes lead to a goal. A way first returns from some functions and then calls into others, so that it
 * never enters a function from one caller and leaves for another. The search goes backwards. */
#include "worker/graph/cfg.h"

struct step {
    struct cfg_node *node;
    unsigned blocks, calls;
};

struct search {
    const struct cfg_query *query;
    GHashTable *reaching, *blocked;
    GArray *steps;
};

static void reach(struct search *search, struct step step) {
    if (step.blocks <= search->query->max_blocks && step.calls <= search->query->max_calls &&
        !g_hash_table_contains(search->blocked, step.node) && g_hash_table_add(search->reaching, step.node))
        g_array_append_val(search->steps, step);
}

static void reach_all(struct search *search, const GPtrArray *nodes, struct step from, unsigned calls) {
    for (unsigned i = 0; nodes && i < nodes->len; i++)
        reach(search, (struct step){nodes->pdata[i], from.blocks + 1, from.calls + calls});
}

/* A function's node -> an array of its returns. */
static GHashTable *list_returns(const GPtrArray *nodes) {
    GHashTable *returns = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    for (unsigned i = 0; i < nodes->len; i++) {
        struct cfg_node *node = nodes->pdata[i];
        if (!node->is_return) continue;
        if (!g_hash_table_contains(returns, node->function))
            g_hash_table_insert(returns, node->function, g_ptr_array_new());
        g_ptr_array_add(g_hash_table_lookup(returns, node->function), node);
    }
    return returns;
}

GHashTable *cfg_reaching(struct cfg *cfg, const struct cfg_query *query) {
    cfg_analyse(cfg);
    g_autoptr(GPtrArray) nodes = cfg_list_nodes(cfg);
    g_autoptr(GHashTable) returns = list_returns(nodes);
    g_autoptr(GHashTable) blocked = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) steps = g_array_new(false, false, sizeof(struct step));
    struct search search = {query, g_hash_table_new(NULL, NULL), blocked, steps};
    for (unsigned i = 0; i < query->goals->len; i++) {
        struct cfg_node *goal = cfg_node_around(cfg, g_array_index(query->goals, uint64_t, i));
        if (goal) reach(&search, (struct step){goal, 0, 0});
    }
    for (unsigned i = 0; query->obstacles && i < query->obstacles->len; i++)
        g_hash_table_add(blocked, cfg_node_around(cfg, g_array_index(query->obstacles, uint64_t, i)));
    for (unsigned i = 0; query->is_cautious && i < nodes->len; i++)
        if (((struct cfg_node *)nodes->pdata[i])->is_unresolved)
            reach(&search, (struct step){nodes->pdata[i], 0, 0});

    for (unsigned i = 0; i < steps->len; i++) {
        struct step step = g_array_index(steps, struct step, i);
        reach_all(&search, step.node->predecessors, step, 0);
        reach_all(&search, step.node->callers, step, 1);
    }
    for (unsigned i = 0; i < steps->len; i++) {
        struct step step = g_array_index(steps, struct step, i);
        reach_all(&search, step.node->predecessors, step, 0);
        for (unsigned k = 0; k < step.node->predecessors->len; k++) {
            const struct cfg_node *before = step.node->predecessors->pdata[k];
            reach_all(&search, g_hash_table_lookup(returns, before->callee), step, 0);
        }
    }
    return search.reaching;
}
