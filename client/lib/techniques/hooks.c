/* Asks a rule of each state in a lockstep round. As in angr, some techniques file a successor at once, and
 * the others when it is next to be stepped. */
#include "client/lib/techniques/stock.h"
#include "worker/vex/lift.h"

#include <inttypes.h>

static bool files_at_once(const struct rule_kind *kind) {
    return kind->precedes_targets || kind->reviews || kind == &rule_stub_stasher ||
           kind == &rule_manual_mergepoint;
}

static struct warren_error *setup(void *context, struct warren_manager *manager) {
    struct stock *stock = context;
    struct rule *rule = stock->rule;
    API_REQUIRE(manager->project == stock->project, "the technique is of another project");
    rule_start_in(rule, stock->project);
    if (rule->kind == &rule_manual_mergepoint && !stock->waiting_stash)
        stock->waiting_stash =
            g_strdup_printf("merge_waiting_%#" PRIx64, g_array_index(rule->stops, uint64_t, 0));
    if (stock->waiting_stash) API_TRY(warren_manager_populate(manager, stock->waiting_stash, NULL, 0));
    for (const struct parameter *parameter = rule->kind->parameters; parameter && parameter->name;
         parameter++)
        if (parameter->type == PARAMETER_STASH)
            API_TRY(warren_manager_populate(manager, *(char **)((char *)rule + parameter->offset), NULL, 0));
    for (const char *const *stash = rule->kind->stashes; stash && *stash; stash++)
        API_TRY(warren_manager_populate(manager, *stash, NULL, 0));
    if (rule->kind == &rule_threading && !manager->settings->options.workers)
        manager->settings->options.workers = (unsigned)((const struct threading *)rule)->threads;
    return NULL;
}

/* Returns the stash that the state goes to, or NULL. One that fails is an error record at its next step. */
static const char *obey(struct stock *stock, struct warren_manager *manager, struct warren_state *state,
                        const struct ruling *ruling) {
    if (ruling->fate == FATE_DEFER) stock->rounds_waited = 0;
    if (!ruling->why) return ruling->fate == FATE_DEFER ? stock->waiting_stash : NULL;
    struct driver *driver = stock->project->driver;
    driver_enter(driver, state->state);
    g_autofree char *reason = ruling_reason(ruling, stock->project->engine);
    state->state = driver_leave(driver);
    if (ruling->fate == FATE_PINNED) {
        if (state->category == PB__CATEGORY__CATEGORY_ACTIVE)
            ledger_count(&manager->ledger, PB__CATEGORY__CATEGORY_CUT, reason);
        return NULL;
    }
    if (ruling->fate == FATE_FAIL)
        state_fail(state->state, reason);
    else if (state->category == PB__CATEGORY__CATEGORY_ACTIVE)
        ledger_file(&manager->ledger, state, PB__CATEGORY__CATEGORY_CUT, reason);
    return ruling->stash;
}

/* A rule that files at once sees here only the states that it has not seen made, such as the first. */
static struct warren_error *filter(struct warren_filing *filing, void *context,
                                   struct warren_manager *manager, struct warren_state *state,
                                   const struct warren_step_options *options) {
    struct stock *stock = context;
    struct ruling ruling = rule_ask(stock->rule, state, (struct ruling){0});
    bool holds = ruling.fate != FATE_GO_ON && ruling.fate != FATE_DEFER;
    if (holds && stock->user.bound_reached) {
        holds = false;
        API_TRY(stock->user.bound_reached(&holds, stock->user.context, state));
    }
    const char *stash = holds ? obey(stock, manager, state, &ruling) : NULL;
    if (!stash) return warren_manager_filter(filing, manager, state, options);
    filing->stash = stash;
    return NULL;
}

/* Judges the states of one bucket, and moves those that it must. */
static void sift(struct stock *stock, struct warren_manager *manager, struct warren_buckets *buckets,
                 const char *name, struct ruling so_far) {
    struct warren_state_list *list = warren_buckets_get(buckets, name);
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++) {
        struct warren_state *state = list->items[i];
        struct ruling ruling = rule_ask(stock->rule, state, so_far);
        const char *stash =
            ruling.is_missed && so_far.is_missed ? name : obey(stock, manager, state, &ruling);
        if (!stash && state->state->phase == PHASE_UNCONSTRAINED) stash = name;
        if (g_strcmp0(stash, name) == 0) {
            list->items[kept++] = state;
            continue;
        }
        if (!stash) state->category = PB__CATEGORY__CATEGORY_ACTIVE;
        state_list_take(warren_buckets_get(buckets, stash), state);
    }
    list->count = kept;
}

static bool has_bucket(const struct warren_buckets *buckets, const char *wanted) {
    const char *name = NULL;
    for (size_t i = 0; (name = warren_buckets_name(buckets, i)) && strcmp(name, wanted) != 0;) i++;
    return name;
}

static struct warren_error *step_and_sift(struct warren_buckets *buckets, void *context,
                                          struct warren_manager *manager, struct warren_state *state,
                                          const struct warren_step_options *options) {
    struct stock *stock = context;
    const struct rule_kind *kind = stock->rule->kind;
    API_TRY(warren_manager_step_state(buckets, manager, state, options));
    sift(stock, manager, buckets, NULL, (struct ruling){0});
    if (kind->reviews && has_bucket(buckets, STASH_MISSED))
        sift(stock, manager, buckets, STASH_MISSED,
             (struct ruling){FATE_CUT, STASH_MISSED, .is_missed = true});
    if (kind->sees_wild_jumps && has_bucket(buckets, "unconstrained"))
        sift(stock, manager, buckets, "unconstrained", (struct ruling){0});
    if (!stock->keep_predecessors) return NULL;
    if (stock->kept.count == stock->keep_predecessors) API_TRY(warren_state_list_remove(&stock->kept, 0, 1));
    return warren_state_list_append(&stock->kept, state);
}

/* ---- Shaping blocks ---- */

/* The caller's parameters, with every field of this release. */
#define STEP_PARAMETERS(own, options)                   \
    struct warren_step_parameters own;                  \
    API_OPTIONS(own, (options)->parameters);            \
    (own).size = sizeof(own);                           \
    struct warren_step_options with_##own = *(options); \
    with_##own.parameters = &(own)

struct warren_error *stock_step(void *context, struct warren_manager *manager,
                                const struct warren_step_options *options) {
    return step_with_stops(manager, options, ((const struct stock *)context)->rule->stops);
}

static struct warren_error *run_one_node(struct warren_successors **successors, void *context,
                                         struct warren_manager *manager, struct warren_state *state,
                                         const struct warren_step_options *options) {
    const struct stock *stock = context;
    const struct cfg_node *node = cfg_node_at(stock->rule->cfg, state->state->address);
    STEP_PARAMETERS(parameters, options);
    if (node && (!parameters.num_inst || parameters.num_inst > node->instructions))
        parameters.num_inst = node->instructions;
    return warren_manager_successors(successors, manager, state, &with_parameters);
}

static struct warren_error *run_slice(struct warren_successors **successors, void *context,
                                      struct warren_manager *manager, struct warren_state *state,
                                      const struct warren_step_options *options) {
    const struct stock *stock = context;
    STEP_PARAMETERS(parameters, options);
    for (size_t i = 0; i < stock->block_count; i++) {
        const struct warren_slice_block *block = &stock->blocks[i];
        if (block->address != state->state->address) continue;
        parameters.whitelist = block->whitelist;
        parameters.whitelist_count = block->whitelist_count;
        parameters.has_last_stmt = block->has_last_stmt;
        parameters.last_stmt = block->last_stmt;
    }
    return warren_manager_successors(successors, manager, state, &with_parameters);
}

/* A step that fails at its first instruction gives an error, and no state to judge. */
static struct warren_error *run_or_pin(struct warren_successors **successors, void *context,
                                       struct warren_manager *manager, struct warren_state *state,
                                       const struct warren_step_options *options) {
    struct stock *stock = context;
    g_autoptr(warren_error) error = warren_manager_successors(successors, manager, state, options);
    if (state->state->phase != PHASE_RUNNING ||
        !g_str_has_prefix(warren_error_message(error), LIFT_UNSUPPORTED))
        return g_steal_pointer(&error);
    g_autoptr(warren_state) copy = state_wrap(stock->project, state_copy(state->state));
    state_fail(copy->state, warren_error_message(error));
    struct ruling ruling = rule_ask(stock->rule, copy, (struct ruling){0});
    obey(stock, manager, copy, &ruling);
    return warren_manager_successors(successors, manager, copy, options);
}

/* ---- Veritesting ---- */

struct region_limits {
    const struct stock *stock;
    const struct warren_step_parameters *parameters;
    bool has_ended;
    struct warren_error *error;
};

static bool halts(void *context, struct state *state) {
    struct region_limits *limits = context;
    const struct callbacks *user = &limits->stock->user;
    for (size_t i = 0; i < limits->parameters->extra_stop_point_count; i++)
        if (limits->parameters->extra_stop_points[i] == state->address) return true;
    if (limits->has_ended || (!user->terminator && !user->deviation_filter)) return limits->has_ended;
    struct warren_project *project = limits->stock->project;
    g_autoptr(warren_state) copy = state_wrap(project, state_copy(state));
    bool deviates = false;
    project->callbacks++; /* the region's states are in no handle, so terms must not be reclaimed */
    if (user->terminator) limits->error = user->terminator(&limits->has_ended, user->context, copy);
    if (user->deviation_filter && !limits->error)
        limits->error = user->deviation_filter(&deviates, user->context, copy);
    project->callbacks--;
    limits->has_ended |= limits->error != NULL;
    return limits->has_ended || deviates;
}

static struct warren_error *step_and_merge(struct warren_buckets *buckets, void *context,
                                           struct warren_manager *manager, struct warren_state *state,
                                           const struct warren_step_options *options) {
    struct stock *stock = context;
    struct warren_step_parameters parameters;
    API_OPTIONS(parameters, options->parameters);
    API_TRY(warren_manager_step_state(buckets, manager, state, options));
    struct warren_state_list *next = warren_buckets_get(buckets, NULL);
    /* A region runs on the stock engine alone. */
    if (next->count < 2 || parameters.engine || options->successor_func || warren_state_is_local(state))
        return NULL;

    quests_note_stretch(manager);
    g_autoptr(GPtrArray) states = g_ptr_array_new();
    for (size_t i = 0; i < next->count; i++) g_ptr_array_add(states, state_unwrap(next->items[i]));
    manager->expected -= MIN(manager->expected, next->count);
    next->count = 0;
    struct region_limits limits = {stock, &parameters, false, NULL};
    struct veritesting *rule = (struct veritesting *)stock->rule;
    rule->halts = halts;
    rule->context = &limits;
    stock->rule->kind->merge(stock->rule, stock->project->engine, states);
    rule->halts = NULL;
    for (unsigned i = 0; i < states->len; i++)
        state_list_take(next, state_wrap(stock->project, states->pdata[i]));
    manager->expected += states->len;
    return limits.error;
}

static struct warren_error *has_traced(bool *complete, void *context, struct warren_manager *manager) {
    (void)context;
    size_t count = 0;
    API_TRY(warren_manager_count(&count, manager, "traced"));
    *complete = count;
    return NULL;
}

void stock_set_hooks(struct warren_technique_options *hooks, const struct stock *stock) {
    const struct rule *rule = stock->rule;
    const struct rule_kind *kind = rule->kind;
    hooks->setup = setup;
    hooks->step = stock_round_for(kind);
    if (kind->judge && kind != &rule_director && !(files_at_once(kind) && kind->is_stateless))
        hooks->filter = filter;
    if (files_at_once(kind)) hooks->step_state = step_and_sift;
    if (kind->merge) hooks->step_state = step_and_merge;
    if (kind == &rule_tracer) hooks->complete = has_traced;
    if (kind == &rule_oppologist) hooks->successors = run_or_pin;
    if (kind == &rule_slicecutor) hooks->successors = run_slice;
    if (kind == &rule_loop_seer && !(rule->cfg && rule->cfg->is_given))
        hooks->successors = run_one_node;
    else if (kind == &rule_loop_seer || kind == &rule_plugin)
        hooks->step = stock_step;
}
