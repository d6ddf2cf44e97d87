/* Merging the states of a stash, group by group. */
#include "client/lib/manager/manager.h"

struct merger {
    struct warren_manager *manager;
    const struct warren_merge_options *options;
    GHashTable *by_key; /* GBytes * -> GArray *, borrowed */
    GPtrArray *groups;  /* arrays of indices, in the order of their first states */
    struct rope *states;
};

/* ---- Groups ---- */

static GBytes *default_key(const struct warren_state *handle) {
    const struct state *state = handle->state;
    uint64_t words[] = {state->phase, state->address, state->address_space, state->address_fields[0],
                        state->address_fields[1]};
    GByteArray *key = g_byte_array_append(g_byte_array_new(), (const uint8_t *)words, sizeof words);
    const struct warren_frame *frame = NULL;
    for (size_t i = 0; (frame = warren_callstack_frame(handle, i)); i++)
        g_byte_array_append(key, (const uint8_t *)&frame->func_addr, sizeof frame->func_addr);
    return g_byte_array_free_to_bytes(key);
}

static struct warren_error *add_to_group(void *context, struct warren_state *state, size_t index) {
    struct merger *merger = context;
    const struct warren_merge_options *options = merger->options;
    uint64_t number = 0;
    if (options->merge_key) API_TRY(options->merge_key(&number, options->context, state));
    g_autoptr(GBytes) key = options->merge_key ? g_bytes_new(&number, sizeof number) : default_key(state);
    GArray *group = g_hash_table_lookup(merger->by_key, key);
    if (!group) {
        group = g_array_new(false, false, sizeof index);
        g_ptr_array_add(merger->groups, group);
        g_hash_table_insert(merger->by_key, g_bytes_ref(key), group);
    }
    g_array_append_val(group, index);
    return NULL;
}

/* ---- Closest relatives first ---- */

struct relative {
    struct warren_state *state;
    const uint32_t *choices;
    size_t depth, index;
    size_t shared; /* how many forks it has in common with the one before it */
};

static size_t shared_forks(const struct relative *a, const struct relative *b) {
    size_t count = 0;
    while (count < MIN(a->depth, b->depth) && a->choices[count] == b->choices[count]) count++;
    return count;
}

static int in_tree_order(const void *left, const void *right) {
    const struct relative *a = left, *b = right;
    size_t at = shared_forks(a, b);
    if (at < MIN(a->depth, b->depth)) return a->choices[at] < b->choices[at] ? -1 : 1;
    return a->depth != b->depth ? (a->depth < b->depth ? -1 : 1)
                                : (a->index > b->index) - (a->index < b->index);
}

/* Merges the last two of the stack. The one that came first in the stash leads, and gives its slots. */
static struct warren_error *merge_top(struct relative *stack, size_t *height,
                                      struct warren_state_list *made) {
    struct relative *low = &stack[*height - 2], *high = &stack[--*height];
    bool is_in_order = low->index < high->index;
    struct warren_state *pair[] = {is_in_order ? low->state : high->state,
                                   is_in_order ? high->state : low->state};
    API_TRY(warren_state_merge(&low->state, pair, 2));
    low->index = MIN(low->index, high->index);
    state_list_take(made, low->state);
    return NULL;
}

/* Relatives differ by few constraints, so the conditions that tell them apart stay small. */
static struct warren_error *merge_relatives(struct warren_state **merged,
                                            const struct warren_state_list *group) {
    SCOPED_ARENA(arena);
    SCOPED_LIST(made);
    struct relative *all = ARENA_NEW(&arena, struct relative, group->count);
    for (size_t i = 0; i < group->count; i++) {
        const struct lineage *lineage = group->items[i]->state->lineage;
        all[i] = (struct relative){group->items[i], lineage_choices(lineage, &arena), lineage_depth(lineage),
                                   i, 0};
    }
    qsort(all, group->count, sizeof *all, in_tree_order);
    for (size_t i = 1; i < group->count; i++) all[i].shared = shared_forks(&all[i - 1], &all[i]);
    size_t height = 0;
    for (size_t i = 0; i < group->count; i++) {
        while (height > 1 && all[height - 1].shared >= all[i].shared) API_TRY(merge_top(all, &height, &made));
        all[height++] = all[i];
    }
    while (height > 1) API_TRY(merge_top(all, &height, &made));
    *merged = warren_state_ref(all[0].state);
    return NULL;
}

/* ---- The stash ---- */

/* `*merged` stays NULL for a group that cannot be merged. */
static struct warren_error *merge_group(struct warren_state **merged, const struct merger *merger,
                                        const struct warren_state_list *group) {
    const struct warren_merge_options *options = merger->options;
    if (options->merge_func) {
        API_TRY(options->merge_func(merged, options->context, group->items, group->count));
        return manager_check_states(merger->manager, merged, *merged != NULL);
    }
    warren_error_free(merger->manager->settings->options.no_hierarchy
                          ? warren_state_merge(merged, group->items, group->count)
                          : merge_relatives(merged, group));
    return NULL;
}

/* Runs of them stay whole, so that stored states stay where they are stored. */
static struct rope *lone_states(const struct merger *merger) {
    struct rope *lone = NULL;
    size_t first = 0, end = 0;
    for (guint i = 0; i < merger->groups->len; i++) {
        const GArray *group = merger->groups->pdata[i];
        size_t index = g_array_index(group, size_t, 0);
        if (group->len > 1) continue;
        if (index != end) {
            rope_append(&lone, rope_slice(merger->states, first, end - first));
            first = index;
        }
        end = index + 1;
    }
    return rope_join(lone, rope_slice(merger->states, first, end - first));
}

static struct warren_error *add_merged(struct rope **result, const struct merger *merger,
                                       const GArray *group) {
    g_autoptr(owned_rope) members = NULL;
    g_autoptr(warren_state) merged = NULL;
    SCOPED_LIST(states);
    for (guint i = 0; i < group->len; i++)
        rope_append(&members, rope_slice(merger->states, g_array_index(group, size_t, i), 1));
    API_TRY(manager_list(&states, merger->manager, members));
    merger->manager->walks++;
    struct warren_error *error = merge_group(&merged, merger, &states);
    merger->manager->walks--;
    /* Paths that have ended in one way are still that together. */
    bool is_alike = merged && !merger->options->merge_func;
    for (size_t i = 1; is_alike && i < states.count; i++)
        is_alike = states.items[i]->category == states.items[0]->category;
    if (is_alike) merged->category = states.items[0]->category;
    rope_append(result, merged ? rope_of(&merged, 1) : rope_share(members));
    return error;
}

static void free_group(gpointer group) { g_array_unref(group); }

static struct warren_error *merge_stash(struct warren_manager *manager, const char *stash,
                                        const struct warren_merge_options *options) {
    struct warren_move_options pruning = {sizeof pruning, .from_stash = stash};
    if (!options->no_prune) API_TRY(warren_manager_prune(manager, &pruning));
    SCOPED_HOLD(hold);
    API_TRY(manager_hold(&hold, manager, stash));
    struct rope *states = hold.states;
    g_autoptr(GHashTable) by_key =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    g_autoptr(GPtrArray) groups = g_ptr_array_new_with_free_func(free_group);
    struct merger merger = {manager, options, by_key, groups, states};
    API_TRY(manager_each(manager, states, add_to_group, &merger));
    g_autoptr(owned_rope) result = lone_states(&merger);
    for (guint i = 0; i < groups->len; i++)
        if (((const GArray *)groups->pdata[i])->len > 1)
            API_TRY(add_merged(&result, &merger, groups->pdata[i]));
    if (options->merge_func) ledger_assume(&manager->ledger, "states that a callback has merged", false);
    manager->expected -= MIN(manager->expected, rope_count(states) - rope_count(result));
    manager_replace(manager, stash, states, rope_share(result));
    return NULL;
}

struct warren_error *warren_manager_merge(struct warren_manager *manager,
                                          const struct warren_merge_options *options) {
    struct warren_merge_options own;
    API_NOT_NULL(manager);
    API_OPTIONS(own, options);
    const char *stash = own.stash ? own.stash : STASH_ACTIVE;
    API_REQUIRE(!g_str_equal(stash, WARREN_ALL), "one stash is merged at a time");
    API_TRY(manager_catch_up(NULL, manager));
    manager_begin(manager);
    return manager_end(manager, merge_stash(manager, stash, &own), false);
}
