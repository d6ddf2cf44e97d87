/* Rules that bound how often a path goes round. */
#include "worker/rules/kinds.h"

#define NO_BOUND "9223372036854775807"

/* The slot is a stack of these: one for each loop that the path is in, followed by one for each place at
 * which a fork has kept it inside. */
struct trips {
    uint64_t header, address;
    uint64_t back_edges, visits;
};

static bool has_address(const GArray *addresses, uint64_t address) {
    for (unsigned i = 0; i < addresses->len; i++)
        if (g_array_index(addresses, uint64_t, i) == address) return true;
    return false;
}

/* Unless forks count, it is enough to see a path at the headers, just before them, and at the exits. */
static bool prepare_seer(struct rule *rule, const struct rule_setting *setting, GError **error) {
    (void)setting, (void)error;
    rule->watches_blocks = !((struct loop_seer *)rule)->limit_concrete_loops;
    return true;
}

static bool enters(const struct cfg_loop *loop, const struct cfg_node *from) {
    return from && !cfg_loop_contains(loop, from) && g_ptr_array_find(loop->header->predecessors, from, NULL);
}

static void start_seer(struct rule *rule, struct engine *engine) {
    (void)engine;
    struct loop_seer *seer = (struct loop_seer *)rule;
    seer->watched = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < rule->cfg->loops->len; i++) {
        struct cfg_loop *loop = rule->cfg->loops->pdata[i];
        if (seer->loops->len
                ? !has_address(seer->loops, loop->header->address)
                : seer->functions->len && !has_address(seer->functions, loop->header->function->address))
            continue;
        g_hash_table_insert(seer->watched, GSIZE_TO_POINTER(loop->header->address), loop);
        g_array_append_val(rule->stops, loop->header->address);
        for (unsigned k = 0; k < loop->header->predecessors->len; k++) {
            const struct cfg_node *before = loop->header->predecessors->pdata[k];
            if (enters(loop, before)) g_array_append_val(rule->stops, before->address);
        }
        for (unsigned k = 0; k < loop->exits->len; k++)
            g_array_append_val(rule->stops, ((struct cfg_node *)loop->exits->pdata[k])->address);
    }
}

static const struct cfg_loop *loop_at(const struct loop_seer *seer, uint64_t header) {
    return g_hash_table_lookup(seer->watched, GSIZE_TO_POINTER(header));
}

static const struct trips *stack_of(const struct loop_seer *seer, const struct state *state, size_t *count) {
    const struct slot *slot = slot_find(state->slots, seer->rule.slot);
    *count = slot ? slot->size / sizeof(struct trips) : 0;
    return slot ? (const struct trips *)slot->data : NULL;
}

/* Its index, or `count`. */
static size_t find_trips(const struct trips *stack, size_t count, uint64_t header, uint64_t address) {
    for (size_t i = count; i > 0; i--)
        if (stack[i - 1].header == header && stack[i - 1].address == address) return i - 1;
    return count;
}

uint64_t loop_seer_trips(const struct loop_seer *seer, const struct state *state, uint64_t header) {
    size_t count = 0;
    const struct trips *stack = stack_of(seer, state, &count);
    size_t at = find_trips(stack, count, header, header);
    if (at == count) return 0;
    return seer->use_header ? stack[at].visits : stack[at].back_edges;
}

/* Leaves `kept` entries on the stack, and gives the one for that place, which is added if need be. */
static struct trips *edit_trips(const struct loop_seer *seer, struct state *state, size_t kept,
                                uint64_t header, uint64_t address) {
    size_t count = 0;
    size_t at = find_trips(stack_of(seer, state, &count), kept, header, address);
    struct trips *stack = slot_edit(&state->slots, seer->rule.slot, MAX(kept, at + 1) * sizeof *stack);
    if (at == kept) stack[at] = (struct trips){header, address, 0, 0};
    return &stack[at];
}

/* Whether the block that starts there ends in a branch out of the loop. */
static bool may_leave(const struct cfg_loop *loop, const struct cfg_node *node) {
    while (node && node->successors->len == 1 && !node->is_call &&
           ((const struct cfg_node *)node->successors->pdata[0])->address == node->end)
        node = node->successors->pdata[0];
    for (unsigned i = 0; node && i < node->successors->len; i++)
        if (!cfg_loop_contains(loop, node->successors->pdata[i])) return true;
    return false;
}

/* How much of the stack is left at a node. Leaving a loop leaves those above it too. */
static size_t loops_still_in(const struct loop_seer *seer, const struct state *state,
                             const struct cfg_node *node) {
    size_t count = 0;
    const struct trips *stack = stack_of(seer, state, &count);
    for (size_t i = 0; node && i < count; i++) {
        const struct cfg_loop *loop = loop_at(seer, stack[i].header);
        if (!loop || g_ptr_array_find(loop->exits, node, NULL)) return i;
    }
    return count;
}

static void judge_loops(struct rule *rule, struct engine *engine, const struct move *move,
                        struct ruling *ruling) {
    const struct loop_seer *seer = (struct loop_seer *)rule;
    struct state *state = engine->driver->state;
    uint64_t address = engine->driver->machine.address, trips = 0;
    const struct cfg_node *from = cfg_node_around(rule->cfg, move->from);
    size_t count = 0, kept = loops_still_in(seer, state, cfg_node_at(rule->cfg, address));
    const struct trips *stack = stack_of(seer, state, &count);
    const struct cfg_loop *loop = loop_at(seer, address);
    const struct cfg_loop *current = kept ? loop_at(seer, stack[kept - 1].header) : NULL;

    if (loop && find_trips(stack, kept, address, address) == kept) {
        edit_trips(seer, state, kept, address, address)->visits = 1;
    } else if (loop && (seer->limit_concrete_loops || move->has_forked)) {
        struct trips *made = edit_trips(seer, state, kept, address, address);
        made->back_edges += !enters(loop, from);
        made->visits++;
        trips = seer->use_header ? made->visits : made->back_edges;
    } else if (current && !seer->limit_concrete_loops && move->has_forked && may_leave(current, from)) {
        trips = ++edit_trips(seer, state, kept, current->header->address, address)->back_edges;
    } else if (kept < count) {
        slot_edit(&state->slots, rule->slot, kept * sizeof *stack);
    }
    if (trips > seer->bound) *ruling = ruling_cut(seer->discard_stash, "a loop has gone past its bound");
}

static void release_seer(struct rule *rule) {
    struct loop_seer *seer = (struct loop_seer *)rule;
    if (seer->watched) g_hash_table_unref(seer->watched);
}

const struct rule_kind rule_loop_seer = {
    "loop-seer",
    sizeof(struct loop_seer),
    (const struct parameter[]){PARAMETER(loop_seer, bound, COUNT, NO_BOUND),
                               PARAMETER(loop_seer, discard_stash, STASH, "spinning"),
                               PARAMETER(loop_seer, functions, PLACES, ""),
                               PARAMETER(loop_seer, loops, PLACES, ""),
                               PARAMETER(loop_seer, use_header, FLAG, "false"),
                               PARAMETER(loop_seer, limit_concrete_loops, FLAG, "true"),
                               GRAPH_PARAMETER(cfg, ""),
                               {0}},
    .needs_graph = true,
    .prepare = prepare_seer,
    .start = start_seer,
    .judge = judge_loops,
    .release = release_seer,
};

static void judge_visits(struct rule *rule, struct engine *engine, const struct move *move,
                         struct ruling *ruling) {
    (void)move;
    const struct loop_seer *seer = (struct loop_seer *)rule;
    if (visits_add(engine->driver->state, rule->slot, engine->driver->machine.address) - 1 > seer->bound)
        *ruling = ruling_cut(seer->discard_stash, "a block has run more often than its bound");
}

const struct rule_kind rule_local_loop_seer = {
    "local-loop-seer",
    sizeof(struct loop_seer),
    (const struct parameter[]){PARAMETER(loop_seer, bound, COUNT, NO_BOUND),
                               PARAMETER(loop_seer, discard_stash, STASH, "spinning"),
                               {0}},
    .watches_blocks = true,
    .judge = judge_visits,
};

static void judge_bucket(struct rule *rule, struct engine *engine, const struct move *move,
                         struct ruling *ruling) {
    if (!move->has_forked) return;
    uint64_t count = visits_add(engine->driver->state, rule->slot, engine->driver->machine.address);
    if (count & (count - 1))
        *ruling =
            ruling_cut(STASH_DROP, "the bucketizer keeps a branch only when its count is a power of two");
}

const struct rule_kind rule_bucketizer = {"bucketizer", sizeof(struct rule), .watches_blocks = true,
                                          .precedes_targets = true, .judge = judge_bucket};
