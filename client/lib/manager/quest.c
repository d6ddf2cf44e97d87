/* The explorer technique, and `explore`, which installs it for one run. */
#include "client/lib/techniques/stock.h"
#include "worker/explore/replay.h"
#include "worker/linux/process.h"

enum { CONDITION_LIMIT = 1 << 16, PUT_OFF_ROUNDS = 4096 };

/* ---- Replaying a find ---- */

/* A callback is not asked again, so its find must come to the same place with the same output. */
struct likeness {
    struct predicate base;
    const struct state *found;
    ProtobufCBinaryData output;
    uint64_t end; /* its exit code or signal */
    struct arena arena;
};

static ProtobufCBinaryData output_of(struct machine *machine, struct arena *arena) {
    process_mirror_output(machine);
    return output_evaluate(machine, CHANNEL_STDOUT, true, arena);
}

static void take_likeness(struct machine *machine, void *context) {
    struct likeness *likeness = context;
    likeness->output = output_of(machine, &likeness->arena);
    likeness->end = machine_evaluate(machine, likeness->found->operand);
}

static struct value is_alike(struct machine *machine, const struct predicate *predicate) {
    const struct likeness *likeness = (const struct likeness *)predicate;
    const struct state *state = driver_of(machine)->state, *found = likeness->found;
    if (state->phase != found->phase) return value_of(0);
    bool is_there = state_has_ended(state) ? machine_evaluate(machine, state->operand) == likeness->end
                                           : machine->address == found->address;
    if (!is_there) return value_of(0);
    ProtobufCBinaryData output = output_of(machine, &machine->scratch);
    return value_of(output.len == likeness->output.len &&
                    (!output.len || memcmp(output.data, likeness->output.data, output.len) == 0));
}

/* Adding a stop has all blocks lifted again, so it is done only for a find that a replay runs past. */
static enum replay_result replay_to(struct warren_manager *manager, struct state *found,
                                    struct targets *targets) {
    struct engine *engine = manager->project->engine;
    struct plan plan = manager->project->search->plan;
    Pb__JobSpec spec = *plan.spec;
    spec.starts_late = ledger_starts_late(&manager->ledger);
    plan.spec = &spec;
    plan.targets = targets;
    replay_probe_flags(found, &plan, engine, manager->project->search->startup, &manager->is_interrupted);
    enum replay_result result =
        replay_find(found, &plan, engine, manager->project->search->startup, &manager->is_interrupted);
    if (result != REPLAY_FAILS || !g_hash_table_add(engine->stops, GSIZE_TO_POINTER(found->address)))
        return result;
    block_cache_invalidate(engine->blocks);
    result = replay_find(found, &plan, engine, manager->project->search->startup, &manager->is_interrupted);
    g_hash_table_remove(engine->stops, GSIZE_TO_POINTER(found->address));
    block_cache_invalidate(engine->blocks);
    return result;
}

static struct warren_error *replay(enum replay_result *result, struct warren_manager *manager,
                                   struct warren_state *state, struct targets *targets) {
    if (targets) {
        *result = replay_to(manager, state->state, targets);
        return NULL;
    }
    struct likeness likeness = {.base = {.test = is_alike}, .found = state->state};
    struct warren_error *error = state_look(state, take_likeness, &likeness);
    struct targets *alike = targets_of_predicate(&likeness.base);
    if (!error) *result = replay_to(manager, state->state, alike);
    targets_free(alike);
    arena_release(&likeness.arena);
    return error;
}

/* `targets` are those that it has met, or NULL if a callback chose it. */
static struct warren_error *file_find(struct warren_filing *filing, const struct quest *quest,
                                      struct warren_manager *manager, struct warren_state *state,
                                      struct targets *targets, const struct warren_step_options *options) {
    bool is_satisfiable = false;
    g_autoptr(warren_error) undecided = state_settle(&is_satisfiable, state->state);
    if (!is_satisfiable) {
        if (!undecided) ledger_file_unsat(&manager->ledger, state);
        filing->stash = undecided ? "interrupted" : "pruned";
        return NULL;
    }
    enum replay_result result = REPLAY_FAILS;
    API_TRY(replay(&result, manager, state, targets));
    if (result == REPLAY_STOPPED) return manager_poll(manager);
    state->changes++; /* it may have gained assumptions */
    filing->stash = result == REPLAY_WORKS ? quest->options.find_stash : WARREN_DROP;
    if (result == REPLAY_WORKS) {
        ledger_file(&manager->ledger, state, PB__CATEGORY__CATEGORY_FOUND, NULL);
        return NULL;
    }
    state->category = PB__CATEGORY__CATEGORY_ERRORED;
    g_autoptr(warren_error) error =
        api_error(WARREN_ERROR_EXECUTION, "the input of a find does not reach it when run again");
    return manager_record(manager, state, error, options);
}

/* ---- Matching ---- */

/* Consumes `state`. The handle has all else that the original has. */
static struct warren_error *handle_like(struct warren_state **handle, struct warren_state *original,
                                        struct state *state) {
    struct warren_error *error = warren_state_copy(handle, original);
    state_free(error ? state : (*handle)->state);
    if (!error) (*handle)->state = state;
    return error;
}

/* Checking may narrow the state, so `*checked` takes its place. The inputs that fork off join the round. */
static struct warren_error *check_targets(enum match *match, struct warren_state **checked,
                                          const struct quest *quest, struct warren_manager *manager,
                                          struct warren_state *state, const char *stash) {
    struct driver *driver = manager->project->driver;
    bool is_satisfiable = false;
    warren_error_free(state_settle(&is_satisfiable, state->state));
    if (!is_satisfiable) return NULL; /* its step will say so */
    driver_enter(driver, state_copy(state->state));
    *match = targets_check(quest->targets, manager->project->engine);
    API_TRY(handle_like(checked, state, driver_leave(driver)));
    while (driver->siblings->len) {
        g_autoptr(warren_state) sibling = NULL;
        API_TRY(handle_like(&sibling, state, g_ptr_array_steal_index(driver->siblings, 0)));
        if (path_settle(sibling->state->path, SOLVER_EFFORT_FIRST) == SOLVER_UNSAT) continue;
        manager->expected++;
        API_TRY(manager->extra ? warren_state_list_append(manager->extra, sibling)
                               : warren_manager_populate(manager, stash, &sibling, 1));
    }
    return NULL;
}

static bool is_at_a_stop(const struct quest *quest, const struct state *state) {
    for (guint i = 0; i < quest->stops->len; i++)
        if (g_array_index(quest->stops, uint64_t, i) == state->address) return !state->address_space;
    return false;
}

static struct warren_error *ask(enum match *match, const struct warren_explore_options *options,
                                enum match kind, struct warren_state *state) {
    const struct warren_condition *condition = kind == MATCH_FIND ? &options->find : &options->avoid;
    bool matches = false;
    if (condition->test) API_TRY(condition->test(&matches, condition->context, state));
    if (matches) *match = kind;
    return NULL;
}

static struct warren_error *filter(struct warren_filing *filing, void *context,
                                   struct warren_manager *manager, struct warren_state *given,
                                   const struct warren_step_options *options) {
    const struct quest *quest = context;
    const struct warren_explore_options *wanted = &quest->options;
    enum match by_data = MATCH_NONE;
    g_autoptr(warren_state) checked = NULL;
    if (wanted->find.where || wanted->avoid.where || is_at_a_stop(quest, given->state))
        API_TRY(check_targets(&by_data, &checked, quest, manager, given, options->stash));
    struct warren_state *state = checked ? checked : given;

    if (state->state->options & OPTION_UNICORN) quests_note_stretch(manager);
    enum match match = by_data, first = wanted->avoid_priority ? MATCH_AVOID : MATCH_FIND;
    if (match != first) API_TRY(ask(&match, wanted, first, state));
    if (!match) API_TRY(ask(&match, wanted, first == MATCH_FIND ? MATCH_AVOID : MATCH_FIND, state));
    if (!match && quest->pruner && cfg_prunes(quest->pruner, state, options)) match = MATCH_AVOID;
    if (match == MATCH_FIND) {
        API_TRY(
            file_find(filing, quest, manager, state, by_data == MATCH_FIND ? quest->targets : NULL, options));
    } else if (match == MATCH_AVOID) {
        ledger_file(&manager->ledger, state, PB__CATEGORY__CATEGORY_AVOIDED, NULL);
        filing->stash = wanted->avoid_stash;
    } else {
        API_TRY(warren_manager_filter(filing, manager, state, options));
    }
    if (!filing->state && checked) manager->vouched = filing->state = g_steal_pointer(&checked);
    return NULL;
}

/* ---- The other hooks ---- */

static struct warren_error *step(void *context, struct warren_manager *manager,
                                 const struct warren_step_options *options) {
    struct quest *quest = context;
    API_REQUIRE(!g_str_equal(options->stash, quest->options.find_stash) &&
                    !g_str_equal(options->stash, quest->options.avoid_stash),
                "an explorer cannot step a stash that it fills");
    struct driver *driver = manager->project->driver;
    bool had_target = driver->has_target;
    driver->has_target = (quest->wheres.n_find || quest->options.find.test) && quest->goal < INT64_MAX;
    quest->puts_off = driver->has_target && quest->has_favoured && quest->rounds_put_off < PUT_OFF_ROUNDS;
    quest->rounds_put_off += quest->has_waiting;
    quest->has_favoured = quest->has_waiting = false;
    struct warren_error *error = warren_manager_step(manager, options);
    driver->has_target = had_target;
    return error;
}

static struct warren_error *selector(bool *is_selected, void *context, struct warren_manager *manager,
                                     struct warren_state *state, const struct warren_step_options *options) {
    struct quest *quest = context;
    if (state->state->is_disfavoured && quest->puts_off) {
        quest->has_waiting = true;
        return NULL;
    }
    API_TRY(warren_manager_selector(is_selected, manager, state, options));
    quest->has_favoured |= *is_selected && !state->state->is_disfavoured;
    return NULL;
}

void quests_list_stops(const struct warren_manager *manager, GArray *stops) {
    const struct warren_technique *technique = NULL;
    for (size_t i = 0; (technique = warren_manager_technique(manager, i)); i++)
        if (technique->quest)
            g_array_append_vals(stops, technique->quest->stops->data, technique->quest->stops->len);
}

void quests_note_stretch(struct warren_manager *manager) {
    const struct warren_technique *technique = NULL;
    for (size_t i = 0; (technique = warren_manager_technique(manager, i)); i++)
        if (technique->quest && (technique->quest->options.find.test || technique->quest->options.avoid.test))
            ledger_assume(
                &manager->ledger,
                "that a callback's condition holds nowhere within a merged region or a run of Unicorn",
                false);
}

static struct warren_error *complete(bool *is_complete, void *context, struct warren_manager *manager) {
    const struct quest *quest = context;
    const struct stash *found = manager_find(manager, quest->options.find_stash);
    *is_complete = found && rope_count(found->states) >= quest->goal;
    return NULL;
}

static struct warren_error *read_targets(struct quest *quest, struct warren_project *project) {
    GError *failure = NULL;
    struct targets *targets = targets_new(&quest->wheres, project->search->plan.steering, &failure);
    struct warren_error *error = targets ? plugins_bind(project, targets) : api_error_from(failure);
    if (!error && quest->options.cfg)
        error = cfg_pruner_new(&quest->pruner, quest->options.cfg, project, targets);
    if (error) {
        targets_free(targets);
        return error;
    }
    quest->project = warren_project_ref(project);
    quest->targets = targets;
    targets_list_stops(targets, quest->stops);
    return NULL;
}

static struct warren_error *setup(void *context, struct warren_manager *manager) {
    struct quest *quest = context;
    const struct warren_explore_options *options = &quest->options;
    if (!quest->project) API_TRY(read_targets(quest, manager->project));
    API_REQUIRE(quest->project == manager->project, "the explorer has been used with another project");
    API_TRY(warren_manager_populate(manager, options->find_stash, NULL, 0));
    API_TRY(warren_manager_populate(manager, options->avoid_stash, NULL, 0));
    const struct stash *found = manager_find(manager, options->find_stash);
    struct ledger *ledger = &manager->ledger;
    ledger->earlier_finds = ledger->now.filed[PB__CATEGORY__CATEGORY_FOUND];
    ledger->wanted_finds = quest->goal - MIN(quest->goal, found ? rope_count(found->states) : 0);
    if (ledger->has_stepped && (quest->wheres.n_find || options->find.test))
        ledger_assume(ledger, ASSUMES_LATE_START, false);
    return NULL;
}

static void release(void *context) {
    struct quest *quest = context;
    rule_free(quest->pruner);
    warren_cfg_unref(quest->options.cfg);
    targets_free(quest->targets);
    warren_project_unref(quest->project);
    g_array_unref(quest->stops);
    arena_release(&quest->arena);
    g_free(quest);
}

/* ---- Making one ---- */

static struct warren_error *check_condition(const struct warren_condition *condition) {
    API_REQUIRE(condition->addresses || !condition->address_count, "a condition's addresses are NULL");
    API_REQUIRE(condition->address_count <= CONDITION_LIMIT, "a condition has at most %d addresses",
                CONDITION_LIMIT);
    return NULL;
}

static ProtobufCBinaryData keep_text(struct quest *quest, const char *text) {
    return (ProtobufCBinaryData){strlen(text), arena_copy(&quest->arena, text, strlen(text))};
}

/* Writes it as the WHEREs of a job, and makes it point to the quest's own copies. */
static ProtobufCBinaryData *keep_condition(struct quest *quest, struct warren_condition *condition,
                                           size_t *count) {
    size_t text_count = condition->where ? g_strv_length((char **)condition->where) : 0;
    ProtobufCBinaryData *wheres =
        ARENA_NEW(&quest->arena, ProtobufCBinaryData, text_count + condition->address_count + 1);
    const char **texts = ARENA_NEW(&quest->arena, const char *, text_count + 1);
    for (*count = 0; *count < text_count; ++*count) {
        wheres[*count] = keep_text(quest, condition->where[*count]);
        texts[*count] = (const char *)wheres[*count].data;
    }
    for (size_t i = 0; i < condition->address_count; i++) {
        g_autofree char *text = g_strdup_printf("@%" G_GINT64_MODIFIER "x", condition->addresses[i]);
        wheres[(*count)++] = keep_text(quest, text);
    }
    condition->where = text_count ? texts : NULL;
    condition->addresses =
        arena_copy(&quest->arena, condition->addresses, condition->address_count * sizeof(uint64_t));
    return wheres;
}

struct warren_error *warren_technique_explorer(struct warren_technique **technique,
                                               const struct warren_explore_options *options) {
    struct warren_explore_options given;
    API_NOT_NULL(technique);
    API_OPTIONS(given, options);
    API_TRY(check_condition(&given.find));
    API_TRY(check_condition(&given.avoid));
    API_REQUIRE(!given.cfg || !given.find.test, "a graph cannot tell where a callback finds");
    g_autofree char *on_workers = given.cfg ? cfg_pruner_text(warren_cfg_ref(given.cfg)) : g_strdup("");
    struct quest *quest = g_new(struct quest, 1);
    *quest = (struct quest){given, given.num_find ? given.num_find : 1, PB__JOB_SPEC__INIT,
                            .stops = g_array_new(false, false, sizeof(uint64_t))};
    quest->options.run = NULL;
    quest->options.find_stash =
        (const char *)keep_text(quest, given.find_stash ? given.find_stash : "found").data;
    quest->options.avoid_stash =
        (const char *)keep_text(quest, given.avoid_stash ? given.avoid_stash : "avoid").data;
    quest->wheres.find = keep_condition(quest, &quest->options.find, &quest->wheres.n_find);
    quest->wheres.avoid = keep_condition(quest, &quest->options.avoid, &quest->wheres.n_avoid);
    quest->wheres.avoid_priority = given.avoid_priority;

    struct warren_technique_options hooks = {sizeof hooks,
                                             "Explorer",
                                             setup,
                                             complete,
                                             step,
                                             filter,
                                             selector,
                                             .on_workers =
                                                 given.find.test || given.avoid.test ? NULL : on_workers,
                                             .context = quest,
                                             .release = release};
    API_TRY(warren_technique_new(technique, &hooks));
    (*technique)->quest = quest;
    return NULL;
}

struct warren_error *warren_manager_explore(struct warren_manager *manager,
                                            const struct warren_explore_options *options) {
    struct warren_explore_options given;
    API_NOT_NULL(manager);
    API_OPTIONS(given, options);
    API_TRY(manager_catch_up(NULL, manager));
    g_autoptr(warren_manager) held = warren_manager_ref(manager);
    g_autoptr(warren_technique) explorer = NULL;
    API_TRY(warren_technique_explorer(&explorer, &given));
    struct quest *quest = explorer->quest;
    const struct stash *found = manager_find(held, quest->options.find_stash);
    quest->goal += MIN(found ? rope_count(found->states) : 0, UINT64_MAX - quest->goal);
    API_TRY(warren_manager_use_technique(held, explorer));
    struct warren_error *error = warren_manager_run(held, given.run);
    warren_error_free(warren_manager_remove_technique(held, explorer)); /* a callback may have done so */
    return error;
}
