/* Nodes and edges, and the text of a given graph. */
#include "worker/graph/cfg.h"

#include <inttypes.h>

static gint compare_addresses(gconstpointer left, gconstpointer right, gpointer unused) {
    (void)unused;
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

static void node_free(gpointer data) {
    struct cfg_node *node = data;
    g_ptr_array_unref(node->successors);
    g_ptr_array_unref(node->predecessors);
    g_ptr_array_unref(node->callers);
    g_free(node);
}

struct cfg *cfg_new(void) {
    struct cfg *cfg = g_new(struct cfg, 1);
    *cfg = (struct cfg){1, true, g_tree_new_full(compare_addresses, NULL, NULL, node_free), NULL};
    return cfg;
}

struct cfg *cfg_share(struct cfg *cfg) {
    if (cfg) cfg->references++;
    return cfg;
}

static void forget_analysis(struct cfg *cfg) {
    if (cfg->loops) g_ptr_array_unref(g_steal_pointer(&cfg->loops));
}

void cfg_release(struct cfg *cfg) {
    if (!cfg || --cfg->references) return;
    forget_analysis(cfg);
    g_tree_unref(cfg->nodes);
    g_free(cfg);
}

struct cfg_node *cfg_node_at(const struct cfg *cfg, uint64_t address) {
    return g_tree_lookup(cfg->nodes, &address);
}

struct cfg_node *cfg_node_around(const struct cfg *cfg, uint64_t address) {
    GTreeNode *after = g_tree_upper_bound(cfg->nodes, &address);
    GTreeNode *at = after ? g_tree_node_previous(after) : g_tree_node_last(cfg->nodes);
    struct cfg_node *node = at ? g_tree_node_value(at) : NULL;
    return node && address < node->end ? node : NULL;
}

GPtrArray *cfg_list_nodes(const struct cfg *cfg) {
    GPtrArray *nodes = g_ptr_array_sized_new((unsigned)g_tree_nnodes(cfg->nodes));
    for (GTreeNode *at = g_tree_node_first(cfg->nodes); at; at = g_tree_node_next(at))
        g_ptr_array_add(nodes, g_tree_node_value(at));
    return nodes;
}

struct cfg_node *cfg_add_node(struct cfg *cfg, uint64_t address) {
    struct cfg_node *node = cfg_node_at(cfg, address);
    if (node) return node;
    forget_analysis(cfg);
    node = g_new(struct cfg_node, 1);
    *node = (struct cfg_node){.address = address,
                              .end = address + 1,
                              .is_unresolved = true,
                              .successors = g_ptr_array_new(),
                              .predecessors = g_ptr_array_new(),
                              .callers = g_ptr_array_new()};
    g_tree_insert(cfg->nodes, &node->address, node);
    return node;
}

void cfg_add_edge(struct cfg *cfg, struct cfg_node *from, struct cfg_node *to) {
    bool has_fewer = from->successors->len < to->predecessors->len;
    if (g_ptr_array_find(has_fewer ? from->successors : to->predecessors, has_fewer ? to : from, NULL))
        return;
    forget_analysis(cfg);
    g_ptr_array_add(from->successors, to);
    g_ptr_array_add(to->predecessors, from);
}

/* `open` gains the nodes that have an unknown edge, wherever in the text that is said. */
static bool parse_edge(struct cfg *cfg, const char *edge, const struct steering *steering, GPtrArray *open,
                       GError **error) {
    g_auto(GStrv) ends = g_strsplit(edge, ">", 3);
    uint64_t from = 0, to = 0;
    if (g_strv_length(ends) != 2) {
        g_autofree char *printable = g_strescape(edge, NULL);
        return error_set(error, ERROR_INPUT, "\"%.60s\" is not FROM>TO", printable);
    }
    if (!steering_resolve(&from, steering, ends[0], error)) return false;
    struct cfg_node *node = cfg_add_node(cfg, from);
    node->is_unresolved = false;
    if (strcmp(ends[1], "?") == 0) {
        g_ptr_array_add(open, node);
    } else if (*ends[1]) {
        if (!steering_resolve(&to, steering, ends[1], error)) return false;
        cfg_add_edge(cfg, node, cfg_add_node(cfg, to));
    }
    return true;
}

struct cfg *cfg_parse(char *const *edges, const struct steering *steering, GError **error) {
    struct cfg *cfg = cfg_new();
    g_autoptr(GPtrArray) open = g_ptr_array_new();
    for (; *edges; edges++) {
        if (parse_edge(cfg, *edges, steering, open, error)) continue;
        cfg_release(cfg);
        return NULL;
    }
    for (unsigned i = 0; i < open->len; i++) ((struct cfg_node *)open->pdata[i])->is_unresolved = true;
    return cfg;
}

char *cfg_format(const struct cfg *cfg) {
    GString *text = g_string_new(NULL);
    g_autoptr(GPtrArray) nodes = cfg_list_nodes(cfg);
    for (unsigned i = 0; i < nodes->len; i++) {
        const struct cfg_node *node = nodes->pdata[i];
        for (unsigned k = 0; k < node->successors->len; k++)
            g_string_append_printf(text, "@%" PRIx64 ">@%" PRIx64 " ", node->address,
                                   ((const struct cfg_node *)node->successors->pdata[k])->address);
        if (node->is_unresolved || !node->successors->len)
            g_string_append_printf(text, "@%" PRIx64 ">%s ", node->address, node->is_unresolved ? "?" : "");
    }
    return g_string_free(text, false);
}
