/* What the stock techniques do to whole stashes between lockstep rounds, where a worker would order its
 * frontier. */
#include "client/lib/techniques/stock.h"

#define DEPRIORITIZED "deprioritized"
#define SPILLED "spilled"

static size_t size_of(const struct warren_manager *manager, const char *name) {
    const struct stash *stash = manager_find(manager, name);
    return stash ? rope_count(stash->states) : 0;
}

/* Moves as many as there are of `count` states, from `first` on. */
static void shift(struct warren_manager *manager, const char *from, const char *to, size_t first,
                  size_t count) {
    g_autoptr(owned_rope) states = rope_share(manager_ensure(manager, from)->states);
    struct rope *part = rope_slice(states, first, count);
    manager_replace(
        manager, from, states,
        rope_join(rope_slice(states, 0, first), rope_slice(states, first + rope_count(part), SIZE_MAX)));
    manager_put(manager, to, part);
}

static void shift_last(struct warren_manager *manager, const char *from, const char *to, size_t count) {
    size_t size = size_of(manager, from);
    shift(manager, from, to, size - MIN(size, count), count);
}

static struct warren_error *list_all(struct warren_state_list *list, struct warren_manager *manager,
                                     const char *stash) {
    return warren_manager_range(list, manager, stash, 0, SIZE_MAX);
}

/* ---- Orders ---- */

static struct warren_error *shuffle(struct warren_state_list *result, void *dfs,
                                    struct warren_state *const *states, size_t count) {
    for (size_t i = 0; i < count; i++) API_TRY(warren_state_list_append(result, states[i]));
    dfs_shuffle(dfs, (void **)result->items, count);
    return NULL;
}

static struct warren_error *dfs_round(void *context, struct warren_manager *manager,
                                      const struct warren_step_options *options) {
    struct deferring *dfs = (struct deferring *)((struct stock *)context)->rule;
    API_TRY(warren_manager_step(manager, options));
    size_t count = size_of(manager, options->stash);
    if (!count) shift_last(manager, dfs->deferred_stash, options->stash, 1);
    struct warren_split_options split = {sizeof split,
                                         .stash_ranker = shuffle,
                                         .context = dfs,
                                         .has_limit = true,
                                         .limit = 1,
                                         .from_stash = options->stash,
                                         .to_stash = dfs->deferred_stash};
    return count > 1 ? warren_manager_split(manager, &split) : NULL;
}

/* How like the others a waiting state has been, on average. */
struct likeness {
    double mean;
    size_t count;
};

/* Compares two states, and counts that for the first, or for both. */
static struct warren_error *compare(struct stock *stock, struct warren_state *a, struct warren_state *b,
                                    bool for_both) {
    double similarity = 0;
    if (stock->user.similarity)
        API_TRY(stock->user.similarity(&similarity, stock->user.context, a, b));
    else
        similarity = unique_similarity(stock->rule, a->state, b->state);
    for (unsigned i = 0; i <= for_both; i++) {
        struct warren_state *state = i ? b : a;
        struct likeness *likeness = g_hash_table_lookup(stock->likeness, state);
        if (!likeness)
            g_hash_table_insert(stock->likeness, warren_state_ref(state),
                                likeness = g_new0(struct likeness, 1));
        likeness->mean =
            (likeness->mean * (double)likeness->count + similarity) / (double)(likeness->count + 1);
        likeness->count++;
    }
    return NULL;
}

/* The states from `first_new` on have just been made. */
static struct warren_error *compare_all(struct stock *stock, const struct warren_state_list *waiting,
                                        size_t first_new, const struct warren_state_list *ended) {
    for (size_t i = first_new; i < waiting->count; i++)
        for (size_t k = 0; k < waiting->count; k++)
            if (k != i) API_TRY(compare(stock, waiting->items[i], waiting->items[k], k < first_new));
    for (size_t i = 0; i < waiting->count; i++)
        for (size_t k = 0; k < ended->count; k++)
            API_TRY(compare(stock, waiting->items[i], ended->items[k], false));
    return NULL;
}

static struct likeness likeness_of(const struct stock *stock, struct warren_state *state) {
    const struct likeness *likeness = g_hash_table_lookup(stock->likeness, state);
    return likeness ? *likeness : (struct likeness){0, 0};
}

static struct warren_error *unique_round(void *context, struct warren_manager *manager,
                                         const struct warren_step_options *options) {
    struct stock *stock = context;
    const char *deferred = ((const struct deferring *)stock->rule)->deferred_stash;
    if (!stock->likeness)
        stock->likeness = g_hash_table_new_full(NULL, NULL, (GDestroyNotify)warren_state_unref, g_free);
    API_TRY(warren_manager_step(manager, options));
    size_t first_new = size_of(manager, deferred);
    shift(manager, options->stash, deferred, 0, SIZE_MAX);
    SCOPED_LIST(waiting);
    SCOPED_LIST(ended);
    API_TRY(list_all(&waiting, manager, deferred));
    if (size_of(manager, "deadended") > stock->deadended_seen)
        API_TRY(warren_manager_range(&ended, manager, "deadended", stock->deadended_seen, SIZE_MAX));
    stock->deadended_seen = size_of(manager, "deadended");
    API_TRY(compare_all(stock, &waiting, first_new, &ended));

    size_t best = 0;
    for (size_t i = 1; i < waiting.count; i++) {
        struct likeness ours = likeness_of(stock, waiting.items[i]),
                        least = likeness_of(stock, waiting.items[best]);
        if (ours.mean < least.mean || (!(ours.mean > least.mean) && ours.count < least.count)) best = i;
    }
    if (waiting.count) g_hash_table_remove(stock->likeness, waiting.items[best]);
    shift(manager, deferred, options->stash, best, 1);
    return NULL;
}

static struct warren_error *stochastic_round(void *context, struct warren_manager *manager,
                                             const struct warren_step_options *options) {
    struct stock *stock = context;
    struct stochastic_search *search = (struct stochastic_search *)stock->rule;
    if (!stock->kept.count) API_TRY(warren_manager_range(&stock->kept, manager, options->stash, 0, 1));
    API_TRY(warren_manager_step(manager, options));
    SCOPED_LIST(next);
    API_TRY(list_all(&next, manager, options->stash));
    bool restarts = stock->kept.count && stochastic_restarts(search, !next.count);
    if (!restarts && next.count < 2) return NULL;

    g_autofree struct state **states = g_new(struct state *, next.count + 1);
    for (size_t i = 0; i < next.count; i++) states[i] = next.items[i]->state;
    size_t chosen = restarts ? next.count : stochastic_choose(search, states, next.count);
    for (size_t i = 0; i < next.count; i++)
        if (i != chosen)
            ledger_file(&manager->ledger, next.items[i], PB__CATEGORY__CATEGORY_CUT,
                        "the stochastic search has taken another path");
    g_autoptr(owned_rope) old = rope_share(manager_ensure(manager, options->stash)->states);
    g_autoptr(warren_state) going_on =
        restarts ? state_wrap(stock->project, state_copy(stock->kept.items[0]->state))
                 : warren_state_ref(next.items[chosen]);
    manager_replace(manager, options->stash, old, rope_of(&going_on, 1));
    manager->expected = manager->expected + 1 - MIN(manager->expected, next.count);
    return NULL;
}

/* ---- Director ---- */

static struct warren_error *report_goals(struct stock *stock, struct warren_manager *manager,
                                         const char *stash) {

    SCOPED_LIST(states);
    API_TRY(list_all(&states, manager, stash));
    for (size_t goal = 0; goal < stock->goals->len; goal++)
        for (size_t i = 0; i < states.count; i++) {
            const struct state *state = states.items[i]->state;
            struct warren_goal wanted = g_array_index(stock->goals, struct warren_goal, goal);
            if (state->phase != PHASE_RUNNING || state->address != wanted.address) continue;
            bool holds = !wanted.test;
            if (!holds) API_TRY(wanted.test(&holds, stock->user.context, states.items[i]));
            if (holds)
                API_TRY(stock->user.goal_satisfied(stock->user.context, goal, states.items[i], manager));
        }
    return NULL;
}

static struct warren_error *is_astray(bool *result, void *director, struct warren_state *state) {
    *result = !director_favours(director, state->state->address);
    return NULL;
}

static struct warren_error *director_round(void *context, struct warren_manager *manager,
                                           const struct warren_step_options *options) {
    struct stock *stock = context;
    struct director *director = (struct director *)stock->rule;
    if (stock->user.goal_satisfied) API_TRY(report_goals(stock, manager, options->stash));
    struct warren_move_options move = {sizeof move, options->stash, DEPRIORITIZED, is_astray, director};
    API_TRY(warren_manager_move(manager, &move));
    if (!size_of(manager, options->stash))
        shift_last(manager, DEPRIORITIZED, options->stash, director->num_fallback_states);
    API_TRY(stock_step(stock, manager, options));
    if (!size_of(manager, options->stash))
        shift_last(manager, DEPRIORITIZED, options->stash, director->num_fallback_states);
    return NULL;
}

/* ---- The mergepoint ---- */

static struct warren_error *mergepoint_round(void *context, struct warren_manager *manager,
                                             const struct warren_step_options *options) {
    struct stock *stock = context;
    const struct manual_mergepoint *point = (const struct manual_mergepoint *)stock->rule;
    API_TRY(stock_step(stock, manager, options));
    size_t waiting = size_of(manager, stock->waiting_stash);
    if (!waiting || (++stock->rounds_waited < point->wait_counter && size_of(manager, options->stash)))
        return NULL;
    struct warren_merge_options merge = {sizeof merge, .stash = stock->waiting_stash,
                                         .no_prune = !point->prune};
    if (waiting > 1) API_TRY(warren_manager_merge(manager, &merge));
    shift(manager, stock->waiting_stash, options->stash, 0, SIZE_MAX);
    return NULL;
}

/* ---- Memory ---- */

/* Puts the lowest keys first. */
static struct warren_error *sort(const struct stock *stock, struct warren_manager *manager,
                                 const char *stash) {
    struct warren_split_options split = {sizeof split,
                                         .state_ranker = stock->user.priority,
                                         .context = stock->user.context,
                                         .has_limit = true,
                                         .limit = SIZE_MAX,
                                         .from_stash = stash,
                                         .to_stash = SPILLED};
    return stock->user.priority ? warren_manager_split(manager, &split) : NULL;
}

/* Brings a stash within its bounds, by way of the one behind it. It is filled to half-way between them. */
static struct warren_error *balance(const struct stock *stock, struct warren_manager *manager,
                                    const char *front, const char *back, uint64_t min, uint64_t max) {
    size_t count = size_of(manager, front);
    if (count > max) {
        API_TRY(sort(stock, manager, front));
        shift(manager, front, back, max, SIZE_MAX);
    } else if (count < MAX(min, 1U) && size_of(manager, back)) {
        API_TRY(sort(stock, manager, back));
        shift(manager, back, front, 0, MAX((min + max) / 2, 1U) - count);
    }
    return NULL;
}

static struct warren_error *spiller_round(void *context, struct warren_manager *manager,
                                          const struct warren_step_options *options) {
    const struct stock *stock = context;
    const struct spiller *spiller = (const struct spiller *)stock->rule;
    API_TRY(warren_manager_step(manager, options));
    if (!size_of(manager, spiller->staging_stash))
        API_TRY(balance(stock, manager, spiller->staging_stash, SPILLED, spiller->staging_min,
                        spiller->staging_max));
    API_TRY(balance(stock, manager, spiller->src_stash, spiller->staging_stash, spiller->min, spiller->max));
    return balance(stock, manager, spiller->staging_stash, SPILLED, spiller->staging_min,
                   spiller->staging_max);
}

static struct warren_error *watcher_round(void *context, struct warren_manager *manager,
                                          const struct warren_step_options *options) {
    const struct memory_watcher *watcher = (const struct memory_watcher *)((struct stock *)context)->rule;
    if (!memory_is_low(watcher->rule.min_memory)) return warren_manager_step(manager, options);
    shift(manager, options->stash, watcher->memory_stash, 0, SIZE_MAX);
    return NULL;
}

__typeof__(stock_step) *stock_round_for(const struct rule_kind *kind) {
    static const struct {
        const struct rule_kind *kind;
        __typeof__(stock_step) *round;
    } rounds[] = {
        {&rule_dfs, dfs_round},
        {&rule_unique_search, unique_round},
        {&rule_stochastic_search, stochastic_round},
        {&rule_director, director_round},
        {&rule_manual_mergepoint, mergepoint_round},
        {&rule_spiller, spiller_round},
        {&rule_memory_watcher, watcher_round},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rounds); i++)
        if (rounds[i].kind == kind) return rounds[i].round;
    return NULL;
}
