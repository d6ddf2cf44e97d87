/* Making, copying and freeing managers. */
#include "client/lib/manager/depot.h"

#define CODE(name) (1U << WARREN_ERROR_##name)

static const char *const standard_stashes[] = {STASH_ACTIVE, "stashed",       "pruned", "unsat",
                                               "deadended",  "unconstrained", "crashed"};

/* ---- Settings ---- */

static const char *keep_text(struct settings *settings, const char *text) {
    return text ? arena_copy(&settings->arena, text, strlen(text)) : NULL;
}

static struct settings *settings_new(const struct warren_manager_options *given) {
    struct settings *settings = g_rc_box_new0(struct settings);
    struct warren_manager_options *own = &settings->options;
    *own = *given;
    own->release = NULL; /* a call that fails has not taken the context */
    const char **texts[] = {&own->coordinator, &own->keys, &own->name, &own->store, &own->executable};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) *texts[i] = keep_text(settings, *texts[i]);
    if (given->auto_drop) {
        const char **names =
            ARENA_NEW(&settings->arena, const char *, g_strv_length((char **)given->auto_drop) + 1);
        for (size_t i = 0; given->auto_drop[i]; i++) names[i] = keep_text(settings, given->auto_drop[i]);
        own->auto_drop = names;
    }
    uint32_t usual = CODE(EXECUTION) | CODE(UNSAT) | CODE(VALUE);
    settings->resilient_codes =
        own->resilience == WARREN_RESILIENCE_LISTED ? own->resilient_codes & ~CODE(INTERRUPTED)
        : own->resilience == WARREN_RESILIENCE_ALL  ? usual | CODE(CALLBACK) | CODE(MISUSE) | CODE(INPUT)
                                                    : usual;
    return settings;
}

static void settings_clear(gpointer data) {
    struct settings *settings = data;
    if (settings->options.release) settings->options.release(settings->options.context);
    arena_release(&settings->arena);
}

static struct warren_error *check_options(const struct warren_manager_options *options) {
    API_REQUIRE((unsigned)options->resilience <= WARREN_RESILIENCE_LISTED, "there is no such resilience");
    API_REQUIRE((unsigned)options->completion_mode <= WARREN_COMPLETE_ALL,
                "there is no such completion mode");
    API_REQUIRE(!options->coordinator || !options->store, "give `coordinator` or `store`, not both");
    API_REQUIRE((options->stashes || !options->stash_count) &&
                    (options->errored || !options->errored_count) &&
                    (options->techniques || !options->technique_count),
                "a list of the options is NULL");
    return NULL;
}

/* ---- Life ---- */

static void free_stash(gpointer data) {
    struct stash *stash = data;
    rope_release(stash->states);
    rope_release(stash->stored);
    g_free(stash->name);
    g_free(stash);
}

static void release_rope(gpointer rope) { rope_release(rope); }
static void release_record(gpointer record) { warren_error_record_unref(record); }
static void release_installed(gpointer installed) {
    warren_technique_unref(((struct installed *)installed)->technique);
}

/* Consumes the settings. `original` may be NULL. */
static struct warren_manager *allocate(struct warren_project *project, struct settings *settings,
                                       const struct ledger *original) {
    struct warren_manager *manager = g_new(struct warren_manager, 1);
    *manager = (struct warren_manager){.references = 1,
                                       .project = warren_project_ref(project),
                                       .settings = settings,
                                       .stashes = g_ptr_array_new_with_free_func(free_stash),
                                       .errors = g_ptr_array_new_with_free_func(release_record),
                                       .techniques = g_array_new(false, false, sizeof(struct installed)),
                                       .sources = g_ptr_array_new(),
                                       .undo = g_ptr_array_new_with_free_func(release_rope)};
    g_array_set_clear_func(manager->techniques, release_installed);
    for (size_t i = 0; i < HOOK_COUNT; i++) manager->chain[i] = UINT64_MAX;
    ledger_init(&manager->ledger, original);
    return manager;
}

struct warren_manager *warren_manager_ref(struct warren_manager *manager) {
    if (manager) manager->references++;
    return manager;
}

void warren_manager_unref(struct warren_manager *manager) {
    if (!manager || --manager->references) return;
    manager->references = 1; /* what follows may take and drop references */
    if (manager->depot && manager->depot->is_durable) {
        g_autoptr(warren_error) error = manager_sync(manager, NULL);
        if (!error) depot_hand_back(manager->depot);
    }
    g_array_unref(manager->techniques);
    g_ptr_array_unref(manager->stashes);
    g_ptr_array_unref(manager->errors);
    g_ptr_array_unref(manager->undo);
    rope_release(manager->stored_errors);
    ledger_release(&manager->ledger);
    for (guint i = 0; i < manager->sources->len; i++) {
        struct depot *source = manager->sources->pdata[i];
        g_ptr_array_remove_fast(source->readers, manager);
        depot_release(source);
    }
    g_ptr_array_unref(manager->sources);
    depot_close(manager->depot);
    g_rc_box_release_full(manager->settings, settings_clear);
    warren_project_unref(manager->project);
    g_free(manager);
}

struct warren_project *warren_manager_project(const struct warren_manager *manager) {
    return manager ? manager->project : NULL;
}
uint64_t warren_manager_job(const struct warren_manager *manager) {
    return manager && manager->depot ? manager->depot->job : 0;
}

/* ---- New ones ---- */

static void add_standard_stashes(struct warren_manager *manager) {
    for (size_t i = 0; i < G_N_ELEMENTS(standard_stashes); i++) manager_ensure(manager, standard_stashes[i]);
}

static struct warren_error *add_states(struct warren_manager *manager,
                                       const struct warren_manager_options *options) {
    if (!options->stashes) add_standard_stashes(manager);
    for (size_t i = 0; options->stashes && i < options->stash_count; i++) {
        const struct warren_stash_content *stash = &options->stashes[i];
        API_TRY(warren_manager_populate(manager, stash->name, stash->states, stash->count));
    }
    if (options->active_states || options->active_count)
        return warren_manager_populate(manager, NULL, options->active_states, options->active_count);
    if (options->stashes) return NULL;
    g_autoptr(warren_state) entry = NULL;
    API_TRY(warren_project_entry_state(&entry, manager->project, NULL));
    return warren_manager_populate(manager, NULL, &entry, 1);
}

static struct warren_error *add_errors(struct warren_manager *manager,
                                       const struct warren_manager_options *options) {
    for (size_t i = 0; i < options->errored_count; i++) {
        struct warren_state *state = warren_error_record_state(options->errored[i]);
        API_TRY(manager_check_states(manager, &state, 1));
        manager_keep_record(manager, options->errored[i]);
    }
    return NULL;
}

static struct warren_error *add_techniques(struct warren_manager *manager,
                                           const struct warren_manager_options *options) {
    for (size_t i = 0; i < options->technique_count; i++)
        API_TRY(warren_manager_use_technique(manager, options->techniques[i]));
    return NULL;
}

struct warren_error *warren_manager_new(struct warren_manager **manager, struct warren_project *project,
                                        const struct warren_manager_options *options) {
    struct warren_manager_options given;
    API_NOT_NULL(manager);
    API_NOT_NULL(project);
    API_OPTIONS(given, options);
    API_TRY(check_options(&given));
    g_autoptr(warren_manager) made = allocate(project, settings_new(&given), NULL);
    API_TRY(add_states(made, &given));
    API_TRY(add_errors(made, &given));
    API_TRY(add_techniques(made, &given));
    if (given.coordinator || given.store) {
        API_TRY(depot_open(&made->depot, project, &made->settings->options));
        made->depot->is_durable = true;
        API_TRY(manager_sync(made, NULL));
    }
    made->settings->options.release = given.release;
    *manager = g_steal_pointer(&made);
    return NULL;
}

struct warren_error *warren_manager_attach(struct warren_manager **manager, struct warren_project *project,
                                           const struct warren_manager_options *options) {
    struct warren_manager_options given;
    API_NOT_NULL(manager);
    API_NOT_NULL(project);
    API_OPTIONS(given, options);
    API_TRY(check_options(&given));
    API_REQUIRE(project->client, "the project is not one of warren_project_attach");
    API_REQUIRE(!given.active_states && !given.stashes && !given.errored && !given.coordinator &&
                    !given.store,
                "the job has its own states and its own coordinator");
    g_autoptr(warren_manager) made = allocate(project, settings_new(&given), NULL);
    add_standard_stashes(made);
    made->depot = depot_attach(project);
    API_TRY(manager_catch_up(NULL, made));
    made->ledger.has_stepped = true;
    made->ledger.wanted_finds = made->depot->find_limit;
    API_TRY(add_techniques(made, &given));
    made->settings->options.release = given.release;
    *manager = g_steal_pointer(&made);
    return NULL;
}

/* ---- Copies ---- */

static void read_from(struct warren_manager *copy, struct depot *depot) {
    g_ptr_array_add(copy->sources, depot_share(depot));
    g_ptr_array_add(depot->readers, copy);
}

static struct warren_error *copy_state(void *list, struct warren_state *state, size_t index G_GNUC_UNUSED) {
    struct warren_state *copy = NULL;
    API_TRY(warren_state_copy(&copy, state));
    copy->category = state->category;
    state_list_take(list, copy);
    return NULL;
}

struct warren_error *warren_manager_copy(struct warren_manager **copy, struct warren_manager *manager,
                                         bool deep) {
    API_NOT_NULL(copy);
    API_NOT_NULL(manager);
    API_TRY(manager_catch_up(NULL, manager));
    g_autoptr(warren_manager) made =
        allocate(manager->project, g_rc_box_acquire(manager->settings), &manager->ledger);
    for (guint i = 0; i < manager->stashes->len; i++) {
        const struct stash *stash = manager->stashes->pdata[i];
        SCOPED_LIST(copies);
        if (deep) API_TRY(manager_each(manager, stash->states, copy_state, &copies));
        manager_ensure(made, stash->name)->states = deep ? rope_of_list(&copies) : rope_share(stash->states);
    }
    for (guint i = 0; i < manager->errors->len; i++)
        g_ptr_array_add(made->errors, warren_error_record_ref(manager->errors->pdata[i]));
    made->stored_errors = rope_share(manager->stored_errors);
    for (guint i = 0; i < manager->techniques->len; i++) {
        struct installed installed = g_array_index(manager->techniques, struct installed, i);
        warren_technique_ref(installed.technique);
        g_array_append_val(made->techniques, installed);
    }
    made->last_serial = manager->last_serial;
    memcpy(made->last_run, manager->last_run, sizeof made->last_run);
    if (manager->depot) read_from(made, manager->depot);
    for (guint i = 0; i < manager->sources->len; i++) read_from(made, manager->sources->pdata[i]);
    *copy = g_steal_pointer(&made);
    return NULL;
}
