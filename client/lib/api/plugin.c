#include "client/lib/api/base.h"

#include <dlfcn.h>

struct warren_plugin {
    struct warren_project *project;
    const Pb__Technique *given; /* its name and parameters */
    void *library;
    bool is_loading;
    bool was_asked[]; /* for each parameter */
};

struct warren_project *warren_plugin_project(const struct warren_plugin *plugin) {
    return plugin ? plugin->project : NULL;
}

const char *warren_plugin_parameter(struct warren_plugin *plugin, const char *key) {
    const char *value = NULL;
    for (size_t i = 0; plugin && key && i < plugin->given->n_parameters; i++) {
        const char *parameter = plugin->given->parameters[i];
        if (!g_str_has_prefix(parameter, key) || parameter[strlen(key)] != '=') continue;
        plugin->was_asked[i] = true;
        value = parameter + strlen(key) + 1;
    }
    return value;
}

/* ---- The registry ---- */

struct warren_error *plugin_register(struct warren_plugin *plugin, const char *kind, const char *name,
                                     struct attachment item) {
    API_NOT_NULL(plugin);
    API_REQUIRE(name && *name, "a %s needs a name", kind);
    API_REQUIRE(plugin->is_loading, "a plugin adds a %s only in warren_plugin_init", kind);
    API_REQUIRE(!plugin_lookup(plugin->project, kind, name), "there is already a %s \"%.60s\"", kind, name);
    g_hash_table_insert(plugin->project->registry, g_strconcat(kind, ":", name, NULL),
                        g_memdup2(&item, sizeof item));
    return NULL;
}

void *plugin_lookup(const struct warren_project *project, const char *kind, const char *name) {
    g_autofree char *key = g_strconcat(kind, ":", name, NULL);
    const struct attachment *item = g_hash_table_lookup(project->registry, key);
    return item ? item->data : NULL;
}

/* ---- Predicates ---- */

struct user_predicate {
    struct predicate base;
    struct warren_project *project;
    struct warren_predicate_options options;
    uint64_t addresses[];
};

static struct warren_error *ask(const struct expr **term, const struct user_predicate *predicate,
                                struct warren_state *state) {
    g_autoptr(warren_state) copy = state_wrap(state->project, state_copy(state->state));
    g_autoptr(warren_expr) matches = NULL;
    API_TRY(predicate->options.test(&matches, predicate->options.context, copy));
    if (matches) API_TRY(expr_import(term, copy, matches, 1));
    API_REQUIRE(!copy->changes, "a predicate must not change its state or add symbols");
    return NULL;
}

static struct value test(struct machine *machine, const struct predicate *base) {
    const struct user_predicate *predicate = (const struct user_predicate *)base;
    struct warren_project *project = predicate->project;
    const struct expr *term = NULL;
    struct loan loan;
    driver_using_symbol(project->driver);
    state_lend(&loan, project);
    bool was_in_plugin = project->is_in_plugin;
    project->is_in_plugin = true;
    struct warren_error *error = ask(&term, predicate, loan.handle);
    project->is_in_plugin = was_in_plugin;
    state_take_back(&loan);
    if (!error) return term ? value_of_expr(term) : value_of(0);
    const char *message =
        arena_copy(&machine->scratch, warren_error_message(error), strlen(warren_error_message(error)));
    warren_error_free(error);
    machine_fail(machine, "%s, in a plugin's predicate", message);
}

static void release_predicate(void *data) {
    struct user_predicate *predicate = data;
    if (predicate->options.release) predicate->options.release(predicate->options.context);
    g_free(predicate);
}

struct warren_error *warren_plugin_add_predicate(struct warren_plugin *plugin, const char *name,
                                                 const struct warren_predicate_options *options) {
    struct warren_predicate_options settings;
    API_NOT_NULL(plugin);
    API_OPTIONS(settings, options);
    API_NOT_NULL(settings.test);
    size_t count = settings.address_count;
    API_ADDRESSES("a predicate", settings.addresses, count);
    struct user_predicate *predicate = g_malloc(sizeof *predicate + count * sizeof(uint64_t));
    *predicate = (struct user_predicate){{test, predicate->addresses, count}, plugin->project, settings};
    if (count) memcpy(predicate->addresses, settings.addresses, count * sizeof(uint64_t));
    struct warren_error *error = plugin_register(
        plugin, "predicate", name, (struct attachment){predicate, .release = release_predicate});
    if (error) g_free(predicate);
    return error;
}

static const struct predicate *find_predicate(void *project, const char *name) {
    return plugin_lookup(project, "predicate", name);
}

struct warren_error *plugins_bind(struct warren_project *project, struct targets *targets) {
    const char *missing = targets_bind(targets, project->engine, find_predicate, project);
    return missing
               ? api_error(WARREN_ERROR_INPUT, "no plugin of the job has the predicate \"%.60s\"", missing)
               : NULL;
}

/* ---- Loading ---- */

static struct warren_error *initialise(struct warren_plugin *plugin) {
    const char *folder = plugin->project->plugin_folder;
    if (!folder)
        return api_error(WARREN_ERROR_INPUT, "%s has no folder of plugins; name one with --plugins",
                         g_get_host_name());
    g_autofree char *path = g_strdup_printf("%s/%s.so", *folder ? folder : ".", plugin->given->name);
    if (!g_file_test(path, G_FILE_TEST_EXISTS))
        return api_error(WARREN_ERROR_INPUT, "%s has no file %s", g_get_host_name(), path);
    plugin->library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    __typeof__(warren_plugin_init) *init =
        plugin->library ? dlsym(plugin->library, "warren_plugin_init") : NULL;
    if (!init) return warren_error_new(WARREN_ERROR_INPUT, dlerror());
    plugin->is_loading = true;
    struct warren_error *error = init(plugin);
    plugin->is_loading = false;
    for (size_t i = 0; !error && i < plugin->given->n_parameters; i++)
        if (!plugin->was_asked[i])
            error =
                api_error(WARREN_ERROR_INPUT, "it has no parameter \"%.60s\"", plugin->given->parameters[i]);
    return error;
}

static struct warren_error *load(struct warren_project *project, const Pb__Technique *given) {
    struct warren_plugin *plugin = g_malloc0(sizeof *plugin + given->n_parameters * sizeof(bool));
    plugin->project = project;
    plugin->given = given;
    g_ptr_array_add(project->plugins, plugin);
    project->is_in_plugin = true;
    g_autoptr(warren_error) error = initialise(plugin);
    project->is_in_plugin = false;
    return error ? api_error(warren_error_code(error), "the plugin %s: %s", given->name,
                             warren_error_message(error))
                 : NULL;
}

struct warren_error *plugins_load(struct warren_project *project) {
    for (size_t i = 0; i < project->spec->n_plugins; i++) API_TRY(load(project, project->spec->plugins[i]));
    struct plan *plan = &project->search->plan;
    API_TRY(plugins_bind(project, plan->targets));
    for (unsigned i = 0; plan->rules && i < plan->rules->len; i++)
        API_TRY(plugin_rule_bind(plan->rules->pdata[i], project));
    plan_heed_watchers(plan);
    return NULL;
}

const char *plugins_loading(const struct warren_project *project) {
    const struct warren_plugin *last =
        project->plugins->len ? project->plugins->pdata[project->plugins->len - 1] : NULL;
    return last && last->is_loading ? last->given->name : NULL;
}

void plugins_unload(struct warren_project *project) {
    for (unsigned i = 0; i < project->plugins->len; i++) {
        struct warren_plugin *plugin = project->plugins->pdata[i];
        if (plugin->library) dlclose(plugin->library);
        g_free(plugin);
    }
    g_ptr_array_unref(project->plugins);
}
