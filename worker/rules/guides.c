/* Rules that steer by a graph, or by a plugin. */
#include "worker/graph/lookahead.h"
#include "worker/rules/kinds.h"

#define ASSUMES_GRAPH "the given graph has every edge of the blocks that it resolves"
#define ASSUMES_SLICE "a jump that the slice forces"

/* A place where proofs keep failing is tried less and less often. */
enum { FREE_FAILURES = 16 };

struct pruner {
    struct rule rule;
    GArray *finds, *avoids;
    GHashTable *reaching;
    GHashTable *failures; /* address -> how many tries have failed or been left out, since one held */
    struct lookahead *lookahead;
};

static bool prepare_pruner(struct rule *rule, const struct rule_setting *setting, GError **error) {
    struct pruner *pruner = (struct pruner *)rule;
    if (!setting->finds || !setting->finds->len)
        return error_set(error, ERROR_INPUT, "it needs a find, and every find must be a place");
    pruner->finds = g_array_copy((GArray *)setting->finds);
    pruner->avoids = g_array_copy((GArray *)setting->avoids);
    pruner->failures = g_hash_table_new(NULL, NULL);
    pruner->lookahead = lookahead_new(pruner->finds, pruner->avoids);
    for (unsigned i = 0; rule->cfg && i < pruner->finds->len; i++)
        if (!cfg_node_at(rule->cfg, g_array_index(pruner->finds, uint64_t, i)))
            return error_set(error, ERROR_INPUT, "the given graph must have a node at each find");
    rule->watches_blocks = rule->cfg;
    return true;
}

static void start_pruner(struct rule *rule, struct engine *engine) {
    (void)engine;
    struct pruner *pruner = (struct pruner *)rule;
    pruner->reaching =
        cfg_reaching(rule->cfg, &(struct cfg_query){pruner->finds, pruner->avoids, UINT_MAX - 1, UINT_MAX - 1,
                                                    rule->cfg->is_given});
}

static bool is_ruled_out(struct pruner *pruner, struct engine *engine) {
    gpointer place = GSIZE_TO_POINTER(engine->driver->machine.address);
    size_t failures = GPOINTER_TO_SIZE(g_hash_table_lookup(pruner->failures, place));
    bool holds = (failures < FREE_FAILURES || !(failures & (failures - 1))) &&
                 lookahead_rules_out(pruner->lookahead, engine);
    g_hash_table_insert(pruner->failures, place, GSIZE_TO_POINTER(holds ? 0 : failures + 1));
    return holds;
}

/* A given graph is taken at its word. A recovered one only says where a proof is worth trying, and that only
 * after a fork: a path that never forks again is quicker to run. */
static void judge_reach(struct rule *rule, struct engine *engine, const struct move *move,
                        struct ruling *ruling) {
    struct pruner *pruner = (struct pruner *)rule;
    const struct cfg_node *node = cfg_node_around(rule->cfg, engine->driver->machine.address);
    if (!node || (move->from && !move->has_forked && !rule->cfg->is_given) ||
        g_hash_table_contains(pruner->reaching, node))
        return;
    if (rule->cfg->is_given) state_assume(engine->driver->state, ASSUMES_GRAPH);
    if (rule->cfg->is_given || is_ruled_out(pruner, engine)) ruling->fate = FATE_AVOID;
}

static void release_pruner(struct rule *rule) {
    struct pruner *pruner = (struct pruner *)rule;
    if (!pruner->finds) return;
    g_array_unref(pruner->finds);
    g_array_unref(pruner->avoids);
    g_hash_table_unref(pruner->failures);
    if (pruner->reaching) g_hash_table_unref(pruner->reaching);
    lookahead_free(pruner->lookahead);
}

const struct rule_kind rule_cfg = {
    "cfg",
    sizeof(struct pruner),
    (const struct parameter[]){GRAPH_PARAMETER(graph, ""), {0}},
    .needs_graph = true,
    .prepare = prepare_pruner,
    .start = start_pruner,
    .judge = judge_reach,
    .release = release_pruner,
};

static bool prepare_director(struct rule *rule, const struct rule_setting *setting, GError **error) {
    (void)setting;
    const struct director *director = (struct director *)rule;
    g_array_append_vals(rule->stops, director->goals->data, director->goals->len);
    return director->num_fallback_states ||
           error_set(error, ERROR_INPUT, "num_fallback_states must be at least 1");
}

/* Code that the graph lacks, such as a library's, may lead anywhere. */
bool director_favours(struct director *director, uint64_t address) {
    struct cfg *cfg = director->rule.cfg;
    if (!director->reaching)
        director->reaching = cfg_reaching(
            cfg, &(struct cfg_query){director->goals, NULL, MIN(director->peek_blocks, UINT_MAX - 1),
                                     MIN(director->peek_functions, UINT_MAX - 1), false});
    const struct cfg_node *node = cfg_node_around(cfg, address);
    return !node || (node->is_unresolved && !node->is_return) ||
           g_hash_table_contains(director->reaching, node);
}

void director_add_goal(struct director *director, uint64_t address) {
    g_array_append_val(director->goals, address);
    g_array_append_val(director->rule.stops, address);
    g_clear_pointer(&director->reaching, g_hash_table_unref);
}

static void judge_direction(struct rule *rule, struct engine *engine, const struct move *move,
                            struct ruling *ruling) {
    (void)move;
    if (!director_favours((struct director *)rule, engine->driver->machine.address))
        ruling->fate = FATE_DEFER;
}

static void release_director(struct rule *rule) {
    struct director *director = (struct director *)rule;
    if (director->reaching) g_hash_table_unref(director->reaching);
}

const struct rule_kind rule_director = {
    "director",
    sizeof(struct director),
    (const struct parameter[]){PARAMETER(director, goals, PLACES, NULL),
                               PARAMETER(director, peek_blocks, COUNT, "100"),
                               PARAMETER(director, peek_functions, COUNT, "5"),
                               PARAMETER(director, num_fallback_states, COUNT, "5"),
                               {0}},
    .needs_graph = true,
    .prepare = prepare_director,
    .judge = judge_direction,
    .release = release_director,
};

struct slicecutor {
    struct rule rule;
    bool force_taking_exit, force_sat;
};

static bool prepare_slice(struct rule *rule, const struct rule_setting *setting, GError **error) {
    (void)setting;
    return rule->cfg || error_set(error, ERROR_INPUT, "the slice has no edges");
}

static void force_exit(struct engine *engine, uint64_t address, struct ruling *ruling) {
    rule_force(engine, address, ASSUMES_SLICE);
    *ruling = (struct ruling){FATE_PINNED, STASH_DROP, .why = "the slice forces it to go elsewhere"};
}

static void judge_slice(struct rule *rule, struct engine *engine, const struct move *move,
                        struct ruling *ruling) {
    const struct slicecutor *slice = (struct slicecutor *)rule;
    enum phase phase = engine->driver->state->phase;
    const struct cfg_node *from = cfg_node_at(rule->cfg, move->from);
    const struct cfg_node *first = from && from->successors->len ? from->successors->pdata[0] : NULL;
    if (phase == PHASE_UNCONSTRAINED && first && slice->force_taking_exit)
        force_exit(engine, first->address, ruling);
    if (phase != PHASE_RUNNING || !move->from) return;
    if (from &&
        g_ptr_array_find(from->successors, cfg_node_at(rule->cfg, engine->driver->machine.address), NULL))
        return;
    if (!from || from->is_unresolved)
        *ruling = ruling_cut("mystery", "the slice does not say where this block leads");
    else if (first && slice->force_sat && !move->has_forked)
        force_exit(engine, first->address, ruling);
    else
        *ruling = ruling_cut("cut", "it leaves the slice");
}

const struct rule_kind rule_slicecutor = {
    "slicecutor",
    sizeof(struct slicecutor),
    (const struct parameter[]){GRAPH_PARAMETER(annotated_cfg, NULL),
                               PARAMETER(slicecutor, force_taking_exit, FLAG, "false"),
                               PARAMETER(slicecutor, force_sat, FLAG, "false"),
                               {0}},
    .stashes = (const char *const[]){"cut", "mystery", NULL},
    .watches_blocks = true,
    .precedes_targets = true,
    .sees_wild_jumps = true,
    .prepare = prepare_slice,
    .judge = judge_slice,
};

static void judge_by_plugin(struct rule *rule, struct engine *engine, const struct move *move,
                            struct ruling *ruling) {
    (void)move;
    const struct plugin_rule *plugin = (struct plugin_rule *)rule;
    if (plugin->judge)
        plugin->judge(plugin->context, engine, ruling);
    else
        *ruling = (struct ruling){FATE_FAIL, .why = "the job's plugins are not loaded"};
}

static size_t pick_by_plugin(struct rule *rule, struct state *const *states, size_t count) {
    const struct plugin_rule *plugin = (struct plugin_rule *)rule;
    size_t best = 0;
    double least = 0;
    for (size_t i = 0; i < count; i++) {
        double rank = plugin->rank(plugin->context, states[i]);
        if (i && !(rank < least)) continue;
        least = rank;
        best = i;
    }
    return best;
}

static bool prepare_plugin(struct rule *rule, const struct rule_setting *setting, GError **error) {
    rule->picks = false;
    return program_spec(setting->steering->scope.program)->n_plugins ||
           error_set(error, ERROR_INPUT, "it needs --plugin");
}

const struct rule_kind rule_plugin = {
    "plugin",
    sizeof(struct plugin_rule),
    (const struct parameter[]){PARAMETER(plugin_rule, name, WORD, NULL), {0}},
    .prepare = prepare_plugin,
    .judge = judge_by_plugin,
    .pick = pick_by_plugin,
};
