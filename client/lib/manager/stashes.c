/* Reading and writing a manager's stashes, and the bracket around each call that changes them. */
#include "client/lib/manager/depot.h"

enum {
    POLL_MICROSECONDS = 20000,
    USER_STASH_LIMIT = STASH_LIMIT - 16, /* leaves room for those that workers fill */
};

/* ---- Calls ---- */

static void count_states(const struct warren_manager *manager, size_t *all, size_t *unexplored) {
    *all = *unexplored = 0;
    for (guint i = 0; i < manager->stashes->len; i++) {
        const struct stash *stash = manager->stashes->pdata[i];
        *all += rope_count(stash->states);
        *unexplored += rope_unexplored(stash->states);
    }
}

void manager_begin(struct warren_manager *manager) {
    warren_manager_ref(manager);
    if (manager->depth++) return;
    for (guint i = 0; i < manager->stashes->len; i++)
        g_ptr_array_add(manager->undo, rope_share(((struct stash *)manager->stashes->pdata[i])->states));
    manager->undo_accounts = manager->ledger.now;
    count_states(manager, &manager->expected, &manager->first_unexplored);
}

void manager_forget_undo(struct warren_manager *manager) { g_ptr_array_set_size(manager->undo, 0); }

static void undo(struct warren_manager *manager) {
    g_ptr_array_set_size(manager->stashes, (gint)manager->undo->len);
    for (guint i = 0; i < manager->undo->len; i++) {
        struct stash *stash = manager->stashes->pdata[i];
        rope_release(stash->states);
        stash->states = g_steal_pointer(&manager->undo->pdata[i]);
    }
    g_ptr_array_set_size(manager->errors, (gint)manager->undo_accounts.errors);
    ledger_roll_back(&manager->ledger, &manager->undo_accounts);
}

/* Callbacks may leave states out without saying so. Outside a step, only unexplored ones are a loss. */
static void count_losses(struct warren_manager *manager, bool has_stepped) {
    size_t all = 0, unexplored = 0;
    count_states(manager, &all, &unexplored);
    size_t missing = manager->expected - MIN(manager->expected, all);
    if (!has_stepped)
        missing = MIN(missing, manager->first_unexplored - MIN(manager->first_unexplored, unexplored));
    manager->ledger.now.abandoned += missing;
}

struct warren_error *manager_end(struct warren_manager *manager, struct warren_error *error,
                                 bool has_stepped) {
    if (--manager->depth == 0) {
        if (error && manager->undo->len)
            undo(manager);
        else
            count_losses(manager, has_stepped);
        manager_forget_undo(manager);
    }
    warren_manager_unref(manager);
    return error;
}

void warren_manager_interrupt(struct warren_manager *manager) {
    if (manager) atomic_store(&manager->is_interrupted, true);
}

struct warren_error *manager_poll(struct warren_manager *manager) {
    if (atomic_load_explicit(&manager->is_interrupted, memory_order_relaxed)) {
        atomic_store(&manager->is_interrupted, false);
        return api_error(WARREN_ERROR_INTERRUPTED, "the manager was interrupted");
    }
    const struct warren_manager_options *options = &manager->settings->options;
    int64_t now = options->poll ? g_get_monotonic_time() : 0;
    if (!options->poll || now < manager->next_poll) return NULL;
    manager->next_poll = now + POLL_MICROSECONDS;
    return options->poll(options->context);
}

/* ---- Stashes by name ---- */

struct stash *manager_find(const struct warren_manager *manager, const char *name) {
    for (guint i = 0; i < manager->stashes->len; i++) {
        struct stash *stash = manager->stashes->pdata[i];
        if (stash->name[0] == name[0] && strcmp(stash->name, name) == 0) return stash;
    }
    return NULL;
}

struct stash *manager_ensure(struct warren_manager *manager, const char *name) {
    struct stash *stash = manager_find(manager, name);
    if (stash) return stash;
    stash = g_new0(struct stash, 1);
    stash->name = g_strdup(name);
    g_ptr_array_add(manager->stashes, stash);
    return stash;
}

struct warren_error *manager_read(struct rope **states, struct warren_manager *manager, const char *name) {
    API_TRY(manager_catch_up(NULL, manager));
    const struct stash *stash = manager_find(manager, name);
    if (!stash && !g_str_equal(name, WARREN_ALL))
        return api_error(WARREN_ERROR_INPUT, "there is no stash '%.64s'", name);
    *states = stash ? rope_share(stash->states) : NULL;
    for (guint i = 0; !stash && i < manager->stashes->len; i++)
        rope_append(states, rope_share(((struct stash *)manager->stashes->pdata[i])->states));
    return NULL;
}

struct warren_error *manager_hold(struct hold *hold, struct warren_manager *manager, const char *name) {
    API_TRY(manager_read(&hold->states, manager, name));
    struct stash *stash = manager_find(manager, name);
    if (stash->is_held)
        return api_error(WARREN_ERROR_MISUSE,
                         "a callback cannot take states out of '%s' while it is being stepped or sorted",
                         name);
    stash->is_held = true;
    hold->stash = stash;
    return NULL;
}

void hold_release(struct hold *hold) {
    if (hold->stash) hold->stash->is_held = false;
    rope_release(hold->states);
}

struct warren_error *manager_check_target(struct warren_manager *manager, const char *name) {
    API_TRY(manager_catch_up(NULL, manager));
    if (manager_find(manager, name) || g_str_equal(name, WARREN_DROP)) return NULL;
    GError *failure = NULL;
    if (!stash_check_name(name, &failure)) return api_error_from(failure);
    if (g_strv_contains((const char *[]){WARREN_ALL, STASH_ERRORED, STASH_HOOKED, NULL}, name))
        return api_error(WARREN_ERROR_INPUT, "states cannot be put in '%s'", name);
    if (manager->stashes->len < USER_STASH_LIMIT) return NULL;
    return api_error(WARREN_ERROR_INPUT, "a manager may have at most %d stashes", USER_STASH_LIMIT);
}

void manager_put(struct warren_manager *manager, const char *name, struct rope *states) {
    const char *const *auto_drop = manager->settings->options.auto_drop;
    struct stash *stash = g_str_equal(name, WARREN_DROP) ? NULL : manager_ensure(manager, name);
    if (stash && !(auto_drop && g_strv_contains(auto_drop, name))) {
        rope_append(&stash->states, states);
        return;
    }
    manager->ledger.now.abandoned += rope_unexplored(states);
    manager->first_unexplored -= MIN(manager->first_unexplored, rope_unexplored(states));
    manager->expected -= MIN(manager->expected, rope_count(states));
    rope_release(states);
}

void manager_replace(struct warren_manager *manager, const char *name, const struct rope *old,
                     struct rope *states) {
    struct stash *stash = manager_ensure(manager, name);
    g_autoptr(owned_rope) current = g_steal_pointer(&stash->states);
    manager_put(manager, name, rope_join(states, rope_slice(current, rope_count(old), SIZE_MAX)));
}

struct warren_error *manager_check_states(const struct warren_manager *manager,
                                          struct warren_state *const *states, size_t count) {
    API_REQUIRE(states || !count, "the states are NULL");
    for (size_t i = 0; i < count; i++)
        API_REQUIRE(states[i] && states[i]->project == manager->project,
                    "a state is NULL or of another project");
    return NULL;
}

/* Managers share handles, so one has the category that it has in the manager that last read it. That is not
 * so for a callback's reading, since the round may have filed the state by then. */
static struct warren_error *read_state(struct warren_state **state, const struct rope *states, size_t index,
                                       bool is_for_callback) {
    const struct rope *leaf = rope_leaf(states, &index);
    API_TRY(rope_get(state, leaf, index));
    if (!is_for_callback) (*state)->category = leaf->category;
    return NULL;
}

struct warren_error *manager_each(struct warren_manager *manager, const struct rope *states,
                                  state_visitor *visit, void *context) {
    struct warren_error *error = NULL;
    manager->walks++;
    for (size_t i = 0; !error && i < rope_count(states); i++) {
        g_autoptr(warren_state) state = NULL;
        error = manager_poll(manager);
        if (!error) error = read_state(&state, states, i, manager->walks > 1);
        if (!error) error = visit(context, state, i);
    }
    manager->walks--;
    return error;
}

static struct warren_error *add_to_list(void *list, struct warren_state *state, size_t index G_GNUC_UNUSED) {
    return warren_state_list_append(list, state);
}

struct warren_error *manager_list(struct warren_state_list *list, struct warren_manager *manager,
                                  const struct rope *states) {
    return manager_each(manager, states, add_to_list, list);
}

/* ---- The public calls ---- */

const char *warren_manager_stash_name(const struct warren_manager *manager, size_t index) {
    return manager && index < manager->stashes->len
               ? ((const struct stash *)manager->stashes->pdata[index])->name
               : NULL;
}

bool warren_manager_has_stash(const struct warren_manager *manager, const char *stash) {
    return manager && manager_find(manager, stash ? stash : STASH_ACTIVE);
}

struct warren_error *warren_manager_count(size_t *count, struct warren_manager *manager, const char *stash) {
    API_NOT_NULL(count);
    API_NOT_NULL(manager);
    g_autoptr(owned_rope) states = NULL;
    API_TRY(manager_read(&states, manager, stash ? stash : STASH_ACTIVE));
    *count = rope_count(states);
    return NULL;
}

struct warren_error *warren_manager_get(struct warren_state **state, struct warren_manager *manager,
                                        const char *stash, size_t index) {
    API_NOT_NULL(state);
    API_NOT_NULL(manager);
    g_autoptr(owned_rope) states = NULL;
    API_TRY(manager_read(&states, manager, stash ? stash : STASH_ACTIVE));
    API_REQUIRE(index < rope_count(states), "the stash has %zu states, so none at %zu", rope_count(states),
                index);
    return read_state(state, states, index, manager->walks > 0);
}

struct warren_error *warren_manager_range(struct warren_state_list *states, struct warren_manager *manager,
                                          const char *stash, size_t first, size_t count) {
    API_NOT_NULL(states);
    API_NOT_NULL(manager);
    g_autoptr(owned_rope) all = NULL;
    API_TRY(manager_read(&all, manager, stash ? stash : STASH_ACTIVE));
    g_autoptr(owned_rope) wanted = rope_slice(all, first, count);
    size_t had = states->count;
    struct warren_error *error = manager_list(states, manager, wanted);
    if (error) warren_error_free(warren_state_list_remove(states, had, states->count - had));
    return error;
}

/* Whether it may have left other paths, or a target, behind. A blank state's start is not the program's. */
static bool is_under_way(const struct warren_state *handle) {
    const struct state *state = handle->state;
    return state->lineage || (!state->is_edited && state->block_count > handle->project->loaded->block_count);
}

/* Within a call, a technique may be putting back states that it took out. */
static void account_for(struct warren_manager *manager, struct warren_state *const *states, size_t count) {
    g_autoptr(GHashTable) seen = count > 1 ? g_hash_table_new(NULL, NULL) : NULL;
    bool is_late = false, has_twins = false;
    for (size_t i = 0; !is_late && i < count; i++) {
        is_late = is_under_way(states[i]) && (manager->depth == 1 || !states[i]->was_stashed);
        has_twins |= seen && !g_hash_table_add(seen, states[i]);
    }
    if (is_late) ledger_assume(&manager->ledger, ASSUMES_LATE_START, false);
    if (has_twins && manager->depth > 1) ledger_assume(&manager->ledger, ASSUMES_REPLACED, false);
}

static struct warren_error *write_stash(struct warren_manager *manager, const char *name,
                                        struct warren_state *const *states, size_t count, bool replaces) {
    API_TRY(manager_check_target(manager, name));
    API_TRY(manager_check_states(manager, states, count));
    SCOPED_HOLD(old);
    if (replaces && manager_find(manager, name)) API_TRY(manager_hold(&old, manager, name));
    manager_begin(manager);
    account_for(manager, states, count);
    struct rope *added = rope_of(states, count);
    if (old.stash) rope_release(g_steal_pointer(&old.stash->states));
    if (!replaces && manager->depth == 1) manager->expected += count;
    manager_put(manager, name, added);
    return manager_end(manager, NULL, false);
}

struct warren_error *warren_manager_populate(struct warren_manager *manager, const char *stash,
                                             struct warren_state *const *states, size_t count) {
    API_NOT_NULL(manager);
    return write_stash(manager, stash ? stash : STASH_ACTIVE, states, count, false);
}

struct warren_error *warren_manager_assign(struct warren_manager *manager, const char *stash,
                                           struct warren_state *const *states, size_t count) {
    API_NOT_NULL(manager);
    return write_stash(manager, stash ? stash : STASH_ACTIVE, states, count, true);
}
