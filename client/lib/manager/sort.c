/* Moving, splitting and replacing states without stepping them. */
#include "client/lib/manager/manager.h"

#include <math.h>

enum { DEFAULT_LIMIT = 8 };

/* ---- Moving ---- */

/* Cuts a rope where the answers change, so that stored states stay where they are stored. */
struct sieve {
    const struct warren_move_options *options;
    struct ledger *ledger;
    bool wants_unsat;
    struct rope *states, *parts[2]; /* those that stay, and those that go */
    size_t run_start;
    bool run_goes;
};

static void end_run(struct sieve *sieve, size_t end) {
    rope_append(&sieve->parts[sieve->run_goes],
                rope_slice(sieve->states, sieve->run_start, end - sieve->run_start));
    sieve->run_start = end;
}

static struct warren_error *sift(void *context, struct warren_state *state, size_t index) {
    struct sieve *sieve = context;
    bool goes = !sieve->options->filter_func;
    if (!goes) API_TRY(sieve->options->filter_func(&goes, sieve->options->context, state));
    if (goes && sieve->wants_unsat) {
        bool is_satisfiable = true; /* unless the solver shows otherwise */
        warren_error_free(state_settle(&is_satisfiable, state->state));
        goes = !is_satisfiable;
    }
    if (goes != sieve->run_goes) end_run(sieve, index);
    sieve->run_goes = goes;
    if (goes && sieve->wants_unsat) {
        ledger_file_unsat(sieve->ledger, state);
        rope_append(&sieve->parts[true], rope_of(&state, 1));
        sieve->run_start = index + 1;
    }
    return NULL;
}

static struct warren_error *take_from(struct rope **going, struct warren_manager *manager, const char *stash,
                                      const struct warren_move_options *options, bool wants_unsat) {
    SCOPED_HOLD(hold);
    API_TRY(manager_hold(&hold, manager, stash));
    struct rope *states = hold.states;
    bool asks = options->filter_func || wants_unsat;
    struct sieve sieve = {options, &manager->ledger, wants_unsat, states, .run_goes = true};
    struct warren_error *error = asks ? manager_each(manager, states, sift, &sieve) : NULL;
    end_run(&sieve, rope_count(states));
    if (error) {
        rope_release(sieve.parts[false]);
        rope_release(sieve.parts[true]);
        return error;
    }
    manager_replace(manager, stash, states, sieve.parts[false]);
    rope_append(going, sieve.parts[true]);
    return NULL;
}

static struct warren_error *move_states(struct warren_manager *manager,
                                        const struct warren_move_options *options, bool wants_unsat) {
    bool is_all = g_str_equal(options->from_stash, WARREN_ALL);
    struct rope *going = NULL;
    struct warren_error *error = NULL;
    for (size_t i = 0, count = is_all ? manager->stashes->len : 1; !error && i < count; i++)
        error =
            take_from(&going, manager, is_all ? warren_manager_stash_name(manager, i) : options->from_stash,
                      options, wants_unsat);
    manager_put(manager, options->to_stash, going);
    return error;
}

static struct warren_error *move(struct warren_manager *manager, struct warren_move_options *options,
                                 const char *from, const char *to, bool wants_unsat) {
    if (!options->from_stash) options->from_stash = from;
    if (!options->to_stash) options->to_stash = to;
    API_TRY(manager_check_target(manager, options->to_stash));
    manager_begin(manager);
    return manager_end(manager, move_states(manager, options, wants_unsat), false);
}

#define MOVE_OPTIONS(own, given)    \
    struct warren_move_options own; \
    API_NOT_NULL(manager);          \
    API_OPTIONS(own, given)

struct warren_error *warren_manager_move(struct warren_manager *manager,
                                         const struct warren_move_options *options) {
    MOVE_OPTIONS(own, options);
    API_REQUIRE(own.from_stash && own.to_stash, "both stashes must be named");
    return move(manager, &own, own.from_stash, own.to_stash, false);
}

struct warren_error *warren_manager_stash(struct warren_manager *manager,
                                          const struct warren_move_options *options) {
    MOVE_OPTIONS(own, options);
    return move(manager, &own, STASH_ACTIVE, "stashed", false);
}

struct warren_error *warren_manager_unstash(struct warren_manager *manager,
                                            const struct warren_move_options *options) {
    MOVE_OPTIONS(own, options);
    return move(manager, &own, "stashed", STASH_ACTIVE, false);
}

struct warren_error *warren_manager_drop(struct warren_manager *manager,
                                         const struct warren_move_options *options) {
    MOVE_OPTIONS(own, options);
    return move(manager, &own, STASH_ACTIVE, WARREN_DROP, false);
}

struct warren_error *warren_manager_prune(struct warren_manager *manager,
                                          const struct warren_move_options *options) {
    MOVE_OPTIONS(own, options);
    return move(manager, &own, STASH_ACTIVE, "pruned", true);
}

/* ---- Splitting ---- */

struct ranked {
    double key;
    size_t index;
};

struct ranking {
    const struct warren_split_options *options;
    struct ranked *order;
};

static struct warren_error *rank(void *context, struct warren_state *state, size_t index) {
    const struct ranking *ranking = context;
    ranking->order[index] = (struct ranked){0, index};
    API_TRY(ranking->options->state_ranker(&ranking->order[index].key, ranking->options->context, state));
    API_REQUIRE(!isnan(ranking->order[index].key), "a state's rank is not a number");
    return NULL;
}

static int by_key(const void *left, const void *right) {
    const struct ranked *a = left, *b = right;
    return a->key != b->key ? (a->key > b->key) - (a->key < b->key)
                            : (a->index > b->index) - (a->index < b->index);
}

static struct warren_error *rank_each(struct rope **sorted, struct warren_manager *manager,
                                      struct rope *states, const struct warren_split_options *options) {
    size_t count = rope_count(states);
    g_autofree struct ranked *order = g_new(struct ranked, count + 1);
    API_TRY(manager_each(manager, states, rank, &(struct ranking){options, order}));
    qsort(order, count, sizeof *order, by_key);
    for (size_t first = 0, end = 1; first < count; first = end++) {
        while (end < count && order[end].index == order[end - 1].index + 1) end++;
        rope_append(sorted, rope_slice(states, order[first].index, end - first));
    }
    return NULL;
}

/* Calls a function of the user's on all the states. */
static struct warren_error *rewrite(struct rope **result, struct warren_manager *manager,
                                    const struct rope *states, warren_list_function *function, void *context,
                                    bool replaces) {
    SCOPED_LIST(given);
    SCOPED_LIST(made);
    API_TRY(manager_list(&given, manager, states));
    manager->walks++;
    struct warren_error *error = function(&made, context, given.items, given.count);
    manager->walks--;
    API_TRY(error);
    API_TRY(manager_check_states(manager, made.items, made.count));
    if (replaces) ledger_compare(&manager->ledger, given.items, given.count, &made);
    *result = rope_of_list(&made);
    return NULL;
}

static struct warren_error *ask_splitter(struct rope **sorted, size_t *limit, struct warren_manager *manager,
                                         const struct rope *states,
                                         const struct warren_split_options *options) {
    SCOPED_LIST(given);
    SCOPED_LIST(stay);
    SCOPED_LIST(go);
    API_TRY(manager_list(&given, manager, states));
    manager->walks++;
    struct warren_error *error =
        options->stash_splitter(&stay, &go, options->context, given.items, given.count);
    manager->walks--;
    API_TRY(error);
    *limit = stay.count;
    for (size_t i = 0; i < go.count; i++) state_list_take(&stay, warren_state_ref(go.items[i]));
    API_TRY(manager_check_states(manager, stay.items, stay.count));
    ledger_compare(&manager->ledger, given.items, given.count, &stay);
    *sorted = rope_of_list(&stay);
    return NULL;
}

static struct warren_error *split(struct warren_manager *manager,
                                  const struct warren_split_options *options) {
    SCOPED_HOLD(hold);
    g_autoptr(owned_rope) sorted = NULL;
    size_t limit = options->has_limit ? options->limit : DEFAULT_LIMIT;
    API_TRY(manager_hold(&hold, manager, options->from_stash));
    struct rope *states = hold.states;
    if (options->stash_splitter)
        API_TRY(ask_splitter(&sorted, &limit, manager, states, options));
    else if (options->stash_ranker)
        API_TRY(rewrite(&sorted, manager, states, options->stash_ranker, options->context, true));
    else if (options->state_ranker)
        API_TRY(rank_each(&sorted, manager, states, options));
    else
        sorted = rope_share(states);
    manager_replace(manager, options->from_stash, states, rope_slice(sorted, 0, limit));
    manager_put(manager, options->to_stash, rope_slice(sorted, limit, SIZE_MAX));
    return NULL;
}

struct warren_error *warren_manager_split(struct warren_manager *manager,
                                          const struct warren_split_options *options) {
    struct warren_split_options own;
    API_NOT_NULL(manager);
    API_OPTIONS(own, options);
    if (!own.from_stash) own.from_stash = STASH_ACTIVE;
    if (!own.to_stash) own.to_stash = "stashed";
    API_REQUIRE(!g_str_equal(own.from_stash, WARREN_ALL), "one stash is split at a time");
    API_TRY(manager_check_target(manager, own.to_stash));
    manager_begin(manager);
    return manager_end(manager, split(manager, &own), false);
}

/* ---- Applying ---- */

/* States that stay as they are stay in their runs, so that stored ones are neither held nor written again. */
struct application {
    struct warren_manager *manager;
    const struct warren_apply_options *options;
    struct rope *states, *results;
    size_t run_start;
    bool keeps_runs;
    size_t added; /* beyond one for each state that is not deleted */
};

static void end_kept_run(struct application *application, size_t end) {
    rope_append(&application->results,
                rope_slice(application->states, application->run_start, end - application->run_start));
    application->run_start = end + 1;
}

static struct warren_error *apply_to_state(void *context, struct warren_state *state, size_t index) {
    struct application *application = context;
    SCOPED_LIST(result);
    state_list_take(&result, warren_state_ref(state));
    API_TRY(application->options->state_func(&result, application->options->context, state));
    API_TRY(manager_check_states(application->manager, result.items, result.count));
    if (application->keeps_runs && result.count == 1 && result.items[0] == state) return NULL;
    if (application->keeps_runs && !application->options->stash_func)
        ledger_compare(&application->manager->ledger, &state, 1, &result);
    end_kept_run(application, index);
    rope_append(&application->results, rope_of_list(&result));
    application->added += result.count - (result.count > 0);
    return NULL;
}

static struct warren_error *apply(struct warren_manager *manager, const char *stash,
                                  const struct warren_apply_options *options) {
    bool is_in_place = !options->to_stash || g_str_equal(options->to_stash, stash);
    SCOPED_HOLD(hold);
    API_TRY(is_in_place ? manager_hold(&hold, manager, stash) : manager_read(&hold.states, manager, stash));
    struct rope *states = hold.states;
    /* The coordinator has each stored state in only one place. */
    struct application application = {manager, options, states, .keeps_runs = is_in_place};
    struct warren_error *error =
        options->state_func ? manager_each(manager, states, apply_to_state, &application) : NULL;
    end_kept_run(&application, rope_count(states));
    struct rope *results = application.results;
    if (error || options->stash_func) rope_release(g_steal_pointer(&results));
    if (error) return error;
    if (options->stash_func)
        API_TRY(rewrite(&results, manager, states, options->stash_func, options->context, is_in_place));
    if (!is_in_place) {
        manager->expected += rope_count(results);
        manager_put(manager, options->to_stash, results);
        return NULL;
    }
    /* So that what one state has become does not hide the loss of another. */
    size_t added = options->stash_func ? 0 : application.added;
    manager->expected += added;
    manager->first_unexplored += added;
    manager_replace(manager, stash, states, results);
    return NULL;
}

struct warren_error *warren_manager_apply(struct warren_manager *manager,
                                          const struct warren_apply_options *options) {
    struct warren_apply_options own;
    API_NOT_NULL(manager);
    API_OPTIONS(own, options);
    API_REQUIRE(own.state_func || own.stash_func, "it needs `state_func` or `stash_func`");
    const char *stash = own.stash ? own.stash : STASH_ACTIVE;
    API_TRY(own.to_stash ? manager_check_target(manager, own.to_stash) : manager_catch_up(NULL, manager));
    /* With nowhere else to put them, each stash's results stay in it. */
    bool is_each = g_str_equal(stash, WARREN_ALL) && !own.to_stash;
    struct warren_error *error = NULL;
    manager_begin(manager);
    for (size_t i = 0, count = is_each ? manager->stashes->len : 1; !error && i < count; i++)
        error = apply(manager, is_each ? warren_manager_stash_name(manager, i) : stash, &own);
    return manager_end(manager, error, false);
}
