#include "client/lib/techniques/stock.h"

static struct warren_cfg *wrap(struct warren_project *project, struct cfg *graph) {
    struct warren_cfg *cfg = g_rc_box_new(struct warren_cfg);
    *cfg = (struct warren_cfg){warren_project_ref(project), graph, g_hash_table_new(NULL, NULL)};
    return cfg;
}

struct warren_error *warren_project_cfg(struct warren_cfg **cfg, struct warren_project *project) {
    API_NOT_NULL(cfg);
    API_NOT_NULL(project);
    driver_enter(project->driver, state_copy(project->loaded));
    struct cfg *graph = cfg_recover(&project->driver->machine);
    state_free(driver_leave(project->driver));
    *cfg = wrap(project, graph);
    return NULL;
}

struct warren_error *warren_cfg_new(struct warren_cfg **cfg, struct warren_project *project) {
    API_NOT_NULL(cfg);
    API_NOT_NULL(project);
    *cfg = wrap(project, cfg_new());
    return NULL;
}

struct warren_cfg *warren_cfg_ref(struct warren_cfg *cfg) {
    return cfg ? g_rc_box_acquire(cfg) : NULL;
}

static void clear(gpointer data) {
    struct warren_cfg *cfg = data;
    cfg_release(cfg->graph);
    g_hash_table_unref(cfg->unresolved);
    warren_project_unref(cfg->project);
}

void warren_cfg_unref(struct warren_cfg *cfg) {
    if (cfg) g_rc_box_release_full(cfg, clear);
}

struct warren_error *warren_cfg_add_edge(struct warren_cfg *cfg, uint64_t from, uint64_t to) {
    API_REQUIRE(cfg && cfg->graph->is_given, "the graph must be one of warren_cfg_new");
    struct cfg_node *node = cfg_add_node(cfg->graph, from);
    node->is_unresolved = g_hash_table_contains(cfg->unresolved, node);
    cfg_add_edge(cfg->graph, node, cfg_add_node(cfg->graph, to));
    return NULL;
}

struct warren_error *warren_cfg_add_node(struct warren_cfg *cfg, uint64_t address, bool is_unresolved) {
    API_REQUIRE(cfg && cfg->graph->is_given, "the graph must be one of warren_cfg_new");
    struct cfg_node *node = cfg_add_node(cfg->graph, address);
    node->is_unresolved = is_unresolved;
    if (is_unresolved)
        g_hash_table_add(cfg->unresolved, node);
    else
        g_hash_table_remove(cfg->unresolved, node);
    return NULL;
}

/* Writes the nodes' addresses at `*room`, and moves that past them. */
static const uint64_t *put_addresses(uint64_t **room, const GPtrArray *nodes) {
    for (unsigned i = 0; i < nodes->len; i++)
        (*room)[i] = ((const struct cfg_node *)nodes->pdata[i])->address;
    *room += nodes->len;
    return *room - nodes->len;
}

struct warren_error *warren_cfg_nodes(struct warren_cfg_node **nodes, size_t *count, struct warren_cfg *cfg) {
    API_REQUIRE(nodes && count && cfg, "an argument is NULL");
    cfg_analyse(cfg->graph);
    g_autoptr(GPtrArray) all = cfg_list_nodes(cfg->graph);
    size_t edges = 0;
    for (unsigned i = 0; i < all->len; i++)
        edges += ((const struct cfg_node *)all->pdata[i])->successors->len;
    *count = all->len;
    *nodes = g_malloc(all->len * sizeof **nodes + (edges + 1) * sizeof(uint64_t));
    uint64_t *room = (uint64_t *)(*nodes + all->len);
    for (unsigned i = 0; i < all->len; i++) {
        const struct cfg_node *node = all->pdata[i];
        (*nodes)[i] = (struct warren_cfg_node){
            .address = node->address,
            .size = cfg->graph->is_given ? 0 : node->end - node->address,
            .function = node->function->address,
            .callee = node->callee ? node->callee->address : 0,
            .is_call = node->is_call,
            .is_return = node->is_return,
            .is_unresolved = node->is_unresolved,
            .successors = put_addresses(&room, node->successors),
            .successor_count = node->successors->len,
        };
    }
    return NULL;
}

struct warren_error *warren_cfg_loops(struct warren_loop **loops, size_t *count, struct warren_cfg *cfg) {
    API_REQUIRE(loops && count && cfg, "an argument is NULL");
    cfg_analyse(cfg->graph);
    const GPtrArray *all = cfg->graph->loops;
    size_t addresses = 0;
    for (unsigned i = 0; i < all->len; i++) {
        const struct cfg_loop *loop = all->pdata[i];
        addresses += loop->body->len + loop->exits->len;
    }
    *count = all->len;
    *loops = g_malloc(all->len * sizeof **loops + (addresses + 1) * sizeof(uint64_t));
    uint64_t *room = (uint64_t *)(*loops + all->len);
    for (unsigned i = 0; i < all->len; i++) {
        const struct cfg_loop *loop = all->pdata[i];
        (*loops)[i] = (struct warren_loop){
            .header = loop->header->address,
            .function = loop->header->function->address,
            .outer = loop->outer ? loop->outer->header->address : 0,
            .body = put_addresses(&room, loop->body),
            .body_count = loop->body->len,
            .exit_count = loop->exits->len,
        };
        (*loops)[i].exits = put_addresses(&room, loop->exits);
    }
    return NULL;
}

char *cfg_pruner_text(const struct warren_cfg *cfg) {
    g_autofree char *edges = cfg->graph->is_given ? cfg_format(cfg->graph) : NULL;
    return g_strconcat("cfg:graph=", edges, NULL);
}

struct warren_error *cfg_pruner_new(struct rule **rule, struct warren_cfg *cfg,
                                    struct warren_project *project, const struct targets *targets) {
    API_REQUIRE(cfg->project == project, "the graph is of another project");
    API_REQUIRE(g_tree_nnodes(cfg->graph->nodes), "the graph is empty");
    g_autoptr(GArray) finds = targets_places(targets, MATCH_FIND);
    g_autoptr(GArray) avoids = targets_places(targets, MATCH_AVOID);
    g_autofree char *text = cfg_pruner_text(cfg);
    char *parameter = strchr(text, ':') + 1;
    GError *error = NULL;
    *rule = rule_new(&rule_cfg, &parameter, 1,
                     &(struct rule_setting){project->search->plan.steering, finds, avoids}, &error);
    if (*rule && !cfg->graph->is_given) (*rule)->cfg = cfg_share(cfg->graph);
    g_prefix_error(&error, "cfg: ");
    return api_error_from(error);
}

/* A proof holds only for the stock engine, running the program's own code. */
bool cfg_prunes(struct rule *pruner, struct warren_state *state, const struct warren_step_options *options) {
    struct warren_step_parameters own;
    g_autoptr(warren_error) misuse = api_read_options(__func__, &own, sizeof own, options->parameters);
    bool is_stock = !misuse && !options->successor_func && !warren_state_is_local(state) && !own.engine &&
                    !own.has_force_addr && !own.procedure && !own.irsb && !own.skip_stmts &&
                    !own.has_last_stmt && !own.whitelist && !own.thumb && !own.insn_bytes;
    return (is_stock || pruner->cfg->is_given) &&
           rule_ask(pruner, state, (struct ruling){0}).fate == FATE_AVOID;
}
