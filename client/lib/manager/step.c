/* Lockstep rounds, with the techniques' hooks around each of their parts. */
#include "client/lib/manager/manager.h"
#include "worker/explore/outcome.h"

enum { SPILL_STATES = 1 << 18, SPILL_BYTES = 1 << 30 };

typedef struct warren_successors warren_successors;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(warren_successors, warren_successors_unref)

/* ---- The chain of hooks ---- */

static bool has_hook(const struct warren_technique_options *hooks, enum hook_kind kind) {
    const bool has[HOOK_COUNT] = {hooks->step, hooks->filter, hooks->selector, hooks->step_state,
                                  hooks->successors};
    return has[kind];
}

/* The next technique's turn. While it lasts, the manager's function of that name reaches only older ones. */
struct turn {
    uint64_t *chain, outer;
    struct warren_technique *technique; /* NULL if it is the manager's own turn */
};

static struct turn take_turn(struct warren_manager *manager, enum hook_kind kind) {
    struct turn turn = {&manager->chain[kind], manager->chain[kind], NULL};
    *turn.chain = 0;
    for (guint i = manager->techniques->len; !turn.technique && i-- > 0;) {
        const struct installed *installed = &g_array_index(manager->techniques, struct installed, i);
        if (installed->serial >= turn.outer || !has_hook(&installed->technique->options, kind)) continue;
        turn.technique = warren_technique_ref(installed->technique);
        *turn.chain = installed->serial;
    }
    return turn;
}

static void end_turn(struct turn *turn) {
    *turn->chain = turn->outer;
    warren_technique_unref(turn->technique);
}

/* Returns from the function with the result of the next technique's hook, if there is one. */
#define OFFER(kind, hook, ...)                                                                       \
    __attribute__((cleanup(end_turn))) struct turn turn = take_turn(manager, kind);                  \
    const struct warren_technique_options *hooks = turn.technique ? &turn.technique->options : NULL; \
    if (hooks) return hooks->hook(__VA_ARGS__)

#define STEP_OPTIONS(own, given)                            \
    struct warren_step_options own;                         \
    API_NOT_NULL(manager);                                  \
    API_OPTIONS(own, given);                                \
    (own).size = sizeof(own);                               \
    (own).stash = (own).stash ? (own).stash : STASH_ACTIVE; \
    (own).target_stash = (own).target_stash ? (own).target_stash : (own).stash

/* ---- One state ---- */

struct warren_error *warren_manager_filter(struct warren_filing *filing, struct warren_manager *manager,
                                           struct warren_state *state,
                                           const struct warren_step_options *options) {
    STEP_OPTIONS(own, options);
    API_NOT_NULL(filing);
    API_STATE_OF(manager->project, state);
    *filing = (struct warren_filing){0};
    OFFER(HOOK_FILTER, filter, filing, hooks->context, manager, state, &own);
    return own.filter_func ? own.filter_func(filing, own.context, state) : NULL;
}

struct warren_error *warren_manager_selector(bool *selected, struct warren_manager *manager,
                                             struct warren_state *state,
                                             const struct warren_step_options *options) {
    STEP_OPTIONS(own, options);
    API_NOT_NULL(selected);
    API_STATE_OF(manager->project, state);
    *selected = false;
    OFFER(HOOK_SELECTOR, selector, selected, hooks->context, manager, state, &own);
    if (own.selector_func) return own.selector_func(selected, own.context, state);
    *selected = true;
    return NULL;
}

static size_t live_successors(const struct warren_successors *successors) {
    return warren_successors_count(successors, WARREN_FLAT_SUCCESSORS) +
           warren_successors_count(successors, WARREN_UNCONSTRAINED_SUCCESSORS);
}

struct warren_error *warren_manager_successors(struct warren_successors **successors,
                                               struct warren_manager *manager, struct warren_state *state,
                                               const struct warren_step_options *options) {
    STEP_OPTIONS(own, options);
    API_NOT_NULL(successors);
    API_STATE_OF(manager->project, state);
    *successors = NULL;
    OFFER(HOOK_SUCCESSORS, successors, successors, hooks->context, manager, state, &own);
    manager->engine_steps++;
    if (own.successor_func) {
        ledger_assume(&manager->ledger, "successors that a callback has chosen", false);
        API_TRY(own.successor_func(successors, own.context, state, own.parameters));
    } else {
        API_TRY(warren_project_successors(successors, manager->project, state, own.parameters));
    }
    /* Counted here, so that those which a technique takes out are missed. */
    size_t live = live_successors(*successors);
    if (live) manager->expected += live - 1;
    return NULL;
}

static void file_unconstrained(struct warren_buckets *buckets, struct warren_manager *manager,
                               struct warren_state *state) {
    g_autofree char *reason = state_tell(state, outcome_reason);
    ledger_file(&manager->ledger, state, PB__CATEGORY__CATEGORY_UNCONSTRAINED,
                reason ? reason : "a jump has too many targets");
    state_list_take(warren_buckets_get(buckets, "unconstrained"), warren_state_ref(state));
}

static void file_ended(struct warren_buckets *buckets, struct warren_manager *manager,
                       struct warren_state *state) {
    enum warren_status status = warren_state_status(state);
    if (status == WARREN_UNCONSTRAINED) {
        file_unconstrained(buckets, manager, state);
        return;
    }
    Pb__Category category = status == WARREN_CRASHED    ? PB__CATEGORY__CATEGORY_CRASHED
                            : status == WARREN_EXCLUDED ? PB__CATEGORY__CATEGORY_AVOIDED
                            : status == WARREN_EXITED   ? PB__CATEGORY__CATEGORY_DEADENDED
                                                        : PB__CATEGORY__CATEGORY_CUT;
    ledger_file(&manager->ledger, state, category, "its step gave no successor, though it had not ended");
    const char *stash = category == PB__CATEGORY__CATEGORY_CUT ? "deadended" : stash_for_category(category);
    state_list_take(warren_buckets_get(buckets, stash), warren_state_ref(state));
}

static void file_unsat(struct warren_buckets *buckets, const char *stash, struct warren_manager *manager,
                       struct warren_state *state) {
    ledger_file_unsat(&manager->ledger, state);
    state_list_take(warren_buckets_get(buckets, stash), warren_state_ref(state));
}

static void file_successors(struct warren_buckets *buckets, struct warren_manager *manager,
                            struct warren_state *state, const struct warren_successors *successors) {
    struct warren_state *next = NULL;
    for (size_t i = 0; (next = warren_successors_get(successors, WARREN_FLAT_SUCCESSORS, i)); i++)
        state_list_take(&buckets->target, warren_state_ref(next));
    for (size_t i = 0; (next = warren_successors_get(successors, WARREN_UNCONSTRAINED_SUCCESSORS, i)); i++)
        file_unconstrained(buckets, manager, next);
    size_t live = live_successors(successors), unsat = 0;
    bool keeps_unsat = !live || manager->settings->options.save_unsat;
    for (; (next = warren_successors_get(successors, WARREN_UNSAT_SUCCESSORS, unsat)); unsat++) {
        if (keeps_unsat)
            file_unsat(buckets, "unsat", manager, next);
        else if (next->state->assumptions != state->state->assumptions)
            ledger_assume_as(&manager->ledger, next, false);
    }
    if (keeps_unsat) manager->expected += unsat - (!live && unsat && !successors_have_lost(successors));
    if (!live && !unsat) file_ended(buckets, manager, state);
}

static void suggest(const struct warren_manager *manager, struct warren_state *state) {
    const struct warren_manager_options *options = &manager->settings->options;
    if (!options->suggest) return;
    g_autofree char *trace = state_trace(state);
    g_autofree char *advice = g_strdup_printf(
        "The solver gave up on a state with %zu constraints, which is now in `interrupted`. Narrow the "
        "input, or hook the code that mixes it.\n%s",
        path_constraint_count(state->state->path), trace);
    options->suggest(options->context, advice);
}

/* Consumes the error. */
static struct warren_error *file_failure(struct warren_buckets *buckets, struct warren_manager *manager,
                                         struct warren_state *state, struct warren_error *failure,
                                         const struct warren_step_options *options) {
    g_autoptr(warren_error) error = failure;
    enum warren_code code = warren_error_code(error);
    if (code == WARREN_ERROR_UNDECIDED) {
        suggest(manager, state);
        return warren_state_list_append(warren_buckets_get(buckets, "interrupted"), state);
    }
    if (code == WARREN_ERROR_UNSAT && path_settle(state->state->path, SOLVER_EFFORT_LAST) == SOLVER_UNSAT) {
        file_unsat(buckets, "pruned", manager, state);
        return NULL;
    }
    if (code >= 32 || !(manager->settings->resilient_codes >> code & 1)) return g_steal_pointer(&error);
    manager->expected -= manager->expected > 0;
    return manager_record(manager, state, error, options);
}

struct warren_error *warren_manager_step_state(struct warren_buckets *buckets, struct warren_manager *manager,
                                               struct warren_state *state,
                                               const struct warren_step_options *options) {
    STEP_OPTIONS(own, options);
    API_NOT_NULL(buckets);
    API_STATE_OF(manager->project, state);
    OFFER(HOOK_STEP_STATE, step_state, buckets, hooks->context, manager, state, &own);
    g_autoptr(warren_successors) successors = NULL;
    struct warren_error *error = warren_manager_successors(&successors, manager, state, &own);
    if (error) return file_failure(buckets, manager, state, error, &own);
    API_REQUIRE(successors, "a callback gave neither successors nor an error");
    file_successors(buckets, manager, state, successors);
    return NULL;
}

/* ---- A round ---- */

struct round {
    struct warren_manager *manager;
    const struct warren_step_options *options;
    struct warren_buckets filed, one;
};

/* Moves the states, so that each stash gets them in the order of their parents. */
static void pour(struct warren_state_list *into, struct warren_state_list *from) {
    for (size_t i = 0; i < from->count; i++) state_list_take(into, from->items[i]);
    from->count = 0;
}

static struct warren_state_list *list_for(struct round *round, const char *stash) {
    return warren_buckets_get(&round->filed, g_str_equal(stash, round->options->target_stash) ? NULL : stash);
}

static struct warren_error *take_state(struct round *round, struct warren_state *given) {
    struct warren_manager *manager = round->manager;
    const struct warren_step_options *options = round->options;
    struct warren_filing filing = {0};
    given->category = PB__CATEGORY__CATEGORY_ACTIVE;
    manager->vouched = NULL;
    struct warren_error *error = warren_manager_filter(&filing, manager, given, options);
    g_autoptr(warren_state) state = filing.state ? filing.state : warren_state_ref(given);
    if (error) return error;
    if (state != given && state != manager->vouched)
        ledger_compare(&manager->ledger, &given, 1, &(struct warren_state_list){1, 1, &state});
    if (filing.stash && !g_str_equal(filing.stash, options->stash))
        return warren_state_list_append(list_for(round, filing.stash), state);
    bool is_selected = false;
    API_TRY(warren_manager_selector(&is_selected, manager, state, options));
    if (!is_selected) return warren_state_list_append(list_for(round, options->stash), state);

    uint64_t engine_steps = manager->engine_steps;
    API_TRY(warren_manager_step_state(&round->one, manager, state, options));
    /* A technique that has stepped it by other means may have left out what it liked. */
    bool is_unseen = manager->engine_steps == engine_steps;
    if (is_unseen) ledger_compare(&manager->ledger, &state, 1, &round->one.target);
    pour(&round->filed.target, &round->one.target);
    for (guint i = 0; round->one.others && i < round->one.others->len; i++) {
        struct bucket *bucket = round->one.others->pdata[i];
        if (is_unseen) ledger_compare(&manager->ledger, &state, 1, &bucket->states);
        pour(list_for(round, bucket->name), &bucket->states);
    }
    g_clear_pointer(&round->one.others, g_ptr_array_unref);
    project_collect(manager->project);
    return NULL;
}

static struct warren_error *take_with_extras(void *context, struct warren_state *state,
                                             size_t index G_GNUC_UNUSED) {
    struct round *round = context;
    SCOPED_LIST(extra);
    struct warren_state_list *outer = round->manager->extra;
    round->manager->extra = &extra;
    struct warren_error *error = take_state(round, state);
    for (size_t i = 0; !error && i < extra.count; i++) error = take_state(round, extra.items[i]);
    round->manager->extra = outer;
    return error;
}

static struct warren_error *check_buckets(struct warren_manager *manager,
                                          const struct warren_buckets *buckets) {
    for (guint i = 0; buckets->others && i < buckets->others->len; i++) {
        const struct bucket *bucket = buckets->others->pdata[i];
        API_TRY(manager_check_target(manager, bucket->name));
        manager_put(manager, bucket->name, NULL); /* so that the next is counted after it */
        API_TRY(manager_check_states(manager, bucket->states.items, bucket->states.count));
    }
    return manager_check_states(manager, buckets->target.items, buckets->target.count);
}

static void put_others(struct warren_manager *manager, const struct warren_buckets *buckets) {
    for (guint i = 0; buckets->others && i < buckets->others->len; i++) {
        const struct bucket *bucket = buckets->others->pdata[i];
        manager_put(manager, bucket->name, rope_of_list(&bucket->states));
    }
}

static struct warren_error *play_round(struct warren_manager *manager,
                                       const struct warren_step_options *options) {
    SCOPED_HOLD(hold);
    API_REQUIRE(!g_str_equal(options->stash, WARREN_ALL), "one stash is stepped at a time");
    API_TRY(manager_hold(&hold, manager, options->stash));
    API_TRY(manager_check_target(manager, options->target_stash));
    manager_put(manager, options->target_stash, NULL);
    manager->ledger.has_stepped = true;
    struct round round = {.manager = manager, .options = options};
    struct warren_error *error = manager_each(manager, hold.states, take_with_extras, &round);
    if (!error) error = check_buckets(manager, &round.filed);
    if (!error) {
        manager_replace(manager, options->stash, hold.states, NULL);
        manager_put(manager, options->target_stash, rope_of_list(&round.filed.target));
        put_others(manager, &round.filed);
    }
    buckets_clear(&round.one);
    buckets_clear(&round.filed);
    return error;
}

typedef struct warren_error *round_function(struct warren_manager *manager,
                                            const struct warren_step_options *options);

/* No step is in place, since a round that fails must leave its states as they were. */
static struct warren_error *add_stops(round_function *play, struct warren_manager *manager,
                                      const struct warren_step_options *options, const GArray *more) {
    if (!more->len && !options->parameters) return play(manager, options);
    struct warren_step_parameters parameters;
    API_OPTIONS(parameters, options->parameters);
    API_REQUIRE(parameters.extra_stop_points || !parameters.extra_stop_point_count,
                "the stop points are NULL");
    g_autoptr(GArray) stops = g_array_copy((GArray *)more);
    g_array_append_vals(stops, parameters.extra_stop_points, (guint)parameters.extra_stop_point_count);
    parameters.size = sizeof parameters;
    parameters.is_inline = false;
    parameters.extra_stop_points = (const uint64_t *)(void *)stops->data;
    parameters.extra_stop_point_count = stops->len;
    struct warren_step_options own = *options;
    own.parameters = &parameters;
    return play(manager, &own);
}

struct warren_error *step_with_stops(struct warren_manager *manager,
                                     const struct warren_step_options *options, const GArray *stops) {
    return add_stops(warren_manager_step, manager, options, stops);
}

struct warren_error *step_alone(struct warren_state_list *next, struct warren_manager *manager,
                                struct warren_state *state) {
    SCOPED_BUCKETS(buckets);
    uint64_t chain[HOOK_COUNT];
    memcpy(chain, manager->chain, sizeof chain);
    memset(manager->chain, 0, sizeof chain);
    manager->walks++;
    struct warren_error *error = warren_manager_step_state(&buckets, manager, state, NULL);
    manager->walks--;
    memcpy(manager->chain, chain, sizeof chain);
    if (error) return error;
    pour(next, &buckets.target);
    put_others(manager, &buckets);
    project_collect(manager->project);
    return NULL;
}

static struct warren_error *step_in_turn(struct warren_manager *manager,
                                         const struct warren_step_options *options) {
    OFFER(HOOK_STEP, step, hooks->context, manager, options);
    /* Here and not in the explorer's hook, which a step within another does not pass through. */
    g_autoptr(GArray) stops = g_array_new(false, false, sizeof(uint64_t));
    quests_list_stops(manager, stops);
    API_TRY(add_stops(play_round, manager, options, stops));
    return options->step_func ? options->step_func(options->context, manager) : NULL;
}

/* States that the user holds stay in memory, so the next try waits until there are twice as many. */
static struct warren_error *spill(struct warren_manager *manager) {
    const struct warren_project *project = manager->project;
    size_t live = project->states.length;
    if (live < manager->spill_at || (live < SPILL_STATES && project->driver->memory.bytes < SPILL_BYTES))
        return NULL;
    API_TRY(manager_sync(manager, NULL));
    manager->spill_at = 2 * (size_t)project->states.length;
    return NULL;
}

struct warren_error *warren_manager_step(struct warren_manager *manager,
                                         const struct warren_step_options *options) {
    STEP_OPTIONS(own, options);
    API_REQUIRE(!manager->walks, "it cannot be called from this manager's callback that is given a state");
    API_TRY(manager_catch_up(NULL, manager));
    if (!manager->depth && !manager->project->callbacks) API_TRY(spill(manager));
    manager_begin(manager);
    return manager_end(manager, step_in_turn(manager, &own), true);
}

/* ---- Many rounds ---- */

static bool needs_lockstep(const struct warren_run_options *run, const struct warren_step_options *step) {
    return run->has_n || run->until || step->filter_func || step->selector_func || step->successor_func ||
           step->step_func || step->error_list || step->parameters ||
           (step->target_stash && !g_str_equal(step->target_stash, step->stash));
}

/* Such a technique may have parked states, which it brings back when the stash is empty. */
static bool may_refill(const struct warren_manager *manager) {
    const struct warren_technique *technique = NULL;
    for (size_t i = 0; (technique = warren_manager_technique(manager, i)); i++)
        if (technique->options.step && !technique->quest) return true;
    return false;
}

static struct warren_error *run_rounds(struct warren_manager *manager, const struct warren_run_options *run,
                                       const struct warren_step_options *step) {
    bool is_lockstep = needs_lockstep(run, step), is_done = false;
    for (uint64_t round = 0; !is_done && (!run->has_n || round < run->n); round++) {
        size_t count = 0;
        API_TRY(warren_manager_count(&count, manager, step->stash));
        API_TRY(warren_manager_complete(&is_done, manager));
        if (is_done || !count) break;
        if (!is_lockstep && search_is_possible(manager, step->stash)) {
            bool needs_round = false;
            API_TRY(search_stash(&needs_round, manager, step->stash));
            API_TRY(warren_manager_count(&count, manager, step->stash));
            if (!needs_round && (count || !may_refill(manager))) continue;
        }
        API_TRY(warren_manager_step(manager, step));
        if (run->until) API_TRY(run->until(&is_done, run->context, manager));
    }
    return NULL;
}

struct warren_error *warren_manager_run(struct warren_manager *manager,
                                        const struct warren_run_options *options) {
    struct warren_run_options run;
    struct warren_step_options step;
    API_NOT_NULL(manager);
    API_OPTIONS(run, options);
    API_OPTIONS(step, run.step);
    step.size = sizeof step;
    step.stash = run.stash ? run.stash : step.stash ? step.stash : STASH_ACTIVE;
    g_strlcpy(manager->last_run, step.stash, sizeof manager->last_run);
    g_autoptr(warren_manager) held = warren_manager_ref(manager);
    return run_rounds(held, &run, &step);
}
