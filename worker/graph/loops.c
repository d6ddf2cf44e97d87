/* Functions, loops and the order of nodes, all from one depth-first walk. */
#include "worker/graph/cfg.h"

struct visit {
    struct cfg_node *node;
    unsigned next;
};

/* Adds the nodes that it enters to `order`. It stays out of other functions. */
static void walk(struct cfg_node *root, GPtrArray *order, uint32_t *clock) {
    g_autoptr(GArray) stack = g_array_new(false, false, sizeof(struct visit));
    for (struct cfg_node *next = root; next || stack->len;) {
        if (next) {
            next->entered = ++*clock;
            next->function = root;
            g_ptr_array_add(order, next);
            g_array_append_val(stack, ((struct visit){next, 0}));
        }
        struct visit *top = &g_array_index(stack, struct visit, stack->len - 1);
        if (top->next < top->node->successors->len) {
            next = top->node->successors->pdata[top->next++];
            if (next->entered || next->is_function) next = NULL;
        } else {
            top->node->left = ++*clock;
            g_array_set_size(stack, stack->len - 1);
            next = NULL;
        }
    }
}

static bool is_below(const struct cfg_node *node, const struct cfg_node *ancestor) {
    return node->entered >= ancestor->entered && node->left <= ancestor->left;
}

bool cfg_loop_contains(const struct cfg_loop *loop, const struct cfg_node *node) {
    const struct cfg_loop *around = node ? node->loop : NULL;
    while (around && around != loop) around = around->outer;
    return around;
}

static void loop_free(gpointer data) {
    struct cfg_loop *loop = data;
    g_ptr_array_unref(loop->body);
    g_ptr_array_unref(loop->exits);
    g_free(loop);
}

static bool is_header(const struct cfg_node *node) {
    for (unsigned i = 0; i < node->predecessors->len; i++)
        if (is_below(node->predecessors->pdata[i], node)) return true;
    return false;
}

/* Its body is what leads back to the header from below it. Outer loops have been found already. */
static struct cfg_loop *loop_at(struct cfg_node *header) {
    struct cfg_loop *loop = g_new(struct cfg_loop, 1);
    *loop = (struct cfg_loop){header, header->loop, g_ptr_array_new(), g_ptr_array_new()};
    header->loop = loop;
    g_ptr_array_add(loop->body, header);
    for (unsigned i = 0; i < loop->body->len; i++) {
        const GPtrArray *before = ((const struct cfg_node *)loop->body->pdata[i])->predecessors;
        for (unsigned k = 0; k < before->len; k++) {
            struct cfg_node *node = before->pdata[k];
            if (node->loop == loop || !is_below(node, header)) continue;
            node->loop = loop;
            g_ptr_array_add(loop->body, node);
        }
    }
    g_autoptr(GHashTable) exits = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < loop->body->len; i++) {
        const GPtrArray *after = ((const struct cfg_node *)loop->body->pdata[i])->successors;
        for (unsigned k = 0; k < after->len; k++) {
            struct cfg_node *node = after->pdata[k];
            if (node->loop != loop && g_hash_table_add(exits, node)) g_ptr_array_add(loop->exits, node);
        }
    }
    return loop;
}

void cfg_analyse(struct cfg *cfg) {
    if (cfg->loops) return;
    g_autoptr(GPtrArray) nodes = cfg_list_nodes(cfg);
    g_autoptr(GPtrArray) order = g_ptr_array_new();
    for (unsigned i = 0; i < nodes->len; i++) {
        struct cfg_node *node = nodes->pdata[i];
        node->entered = node->left = 0;
        node->loop = NULL;
    }
    /* A loop that nothing leads to is entered last, at its lowest address. */
    uint32_t clock = 0;
    for (unsigned pass = 0; pass < 2; pass++)
        for (unsigned i = 0; i < nodes->len; i++) {
            struct cfg_node *node = nodes->pdata[i];
            if (!node->entered && (pass || node->is_function || !node->predecessors->len))
                walk(node, order, &clock);
        }
    cfg->loops = g_ptr_array_new_with_free_func(loop_free);
    for (unsigned i = 0; i < order->len; i++)
        if (is_header(order->pdata[i])) g_ptr_array_add(cfg->loops, loop_at(order->pdata[i]));
}

/* What stands for the node directly within `loop`: itself, or the header of an inner loop around it. */
static const struct cfg_node *within(const struct cfg_loop *loop, const struct cfg_node *node) {
    for (const struct cfg_loop *inner = node->loop; inner != loop; inner = inner->outer) node = inner->header;
    return node;
}

int cfg_compare_progress(const struct cfg_node *a, const struct cfg_node *b) {
    const struct cfg_loop *shared = a->loop;
    while (shared && !cfg_loop_contains(shared, b)) shared = shared->outer;
    if (shared && (a == shared->header || b == shared->header))
        return (a == shared->header) - (b == shared->header);
    uint32_t first = within(shared, a)->left, second = within(shared, b)->left;
    return (first < second) - (first > second);
}
