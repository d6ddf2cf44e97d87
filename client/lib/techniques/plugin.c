/* Techniques that plugins add. */
#include "client/lib/techniques/stock.h"

struct user_technique {
    struct warren_project *project;
    struct warren_plugin_technique_options options;
    char *why, *said; /* `said` is the last stash or error that it gave */
    uint64_t addresses[];
};

static void release_technique(void *data) {
    struct user_technique *technique = data;
    if (technique->options.release) technique->options.release(technique->options.context);
    g_free(technique->why);
    g_free(technique->said);
    g_free(technique);
}

struct warren_error *warren_plugin_add_technique(struct warren_plugin *plugin, const char *name,
                                                 const struct warren_plugin_technique_options *options) {
    struct warren_plugin_technique_options own;
    API_OPTIONS(own, options);
    API_REQUIRE(own.filter || own.rank, "it needs a filter or a rank");
    API_REQUIRE(own.addresses || !own.address_count, "addresses is NULL");
    struct user_technique *technique = g_malloc(sizeof *technique + own.address_count * sizeof(uint64_t));
    *technique = (struct user_technique){warren_plugin_project(plugin), own, NULL, NULL};
    if (own.address_count) memcpy(technique->addresses, own.addresses, own.address_count * sizeof(uint64_t));
    struct warren_error *error = plugin_register(
        plugin, "technique", name, (struct attachment){technique, .release = release_technique});
    if (error)
        g_free(technique);
    else
        technique->why = g_strdup_printf("the technique %s has filed it", name);
    return error;
}

static void judge(void *context, struct engine *engine, struct ruling *ruling) {
    struct user_technique *technique = context;
    bool applies = !technique->options.address_count;
    for (size_t i = 0; i < technique->options.address_count; i++)
        applies |= technique->addresses[i] == engine->driver->machine.address;
    if (!applies || !technique->options.filter) return;

    const char *stash = NULL;
    struct loan loan;
    state_lend(&loan, technique->project);
    g_autoptr(warren_error) error =
        technique->options.filter(&stash, technique->options.context, loan.handle);
    state_take_back(&loan);
    if (!error && !stash) return;
    if (!error && !(stash_check_name(stash, NULL) && stash_may_hold_cuts(stash)))
        error = api_error(WARREN_ERROR_MISUSE, "a technique named a stash that cannot hold a cut state");
    g_free(technique->said);
    technique->said = g_strdup(error ? warren_error_message(error) : stash);
    *ruling = error ? (struct ruling){FATE_FAIL, .why = technique->said}
                    : ruling_cut(technique->said, technique->why);
}

static double rank(void *context, struct state *state) {
    const struct user_technique *technique = context;
    struct warren_project *project = technique->project;
    struct loan loan;
    driver_enter(project->driver, state_copy(state));
    state_lend(&loan, project);
    double key = technique->options.rank(technique->options.context, loan.handle);
    state_take_back(&loan);
    state_free(driver_leave(project->driver));
    return key;
}

struct warren_error *plugin_rule_bind(struct rule *rule, struct warren_project *project) {
    if (rule->kind != &rule_plugin) return NULL;
    struct plugin_rule *bound = (struct plugin_rule *)rule;
    struct user_technique *technique = bound->context = plugin_lookup(project, "technique", bound->name);
    if (!technique)
        return api_error(WARREN_ERROR_INPUT, "no plugin of the job has the technique \"%.60s\"", bound->name);
    bound->judge = judge;
    bound->rank = rank;
    rule->picks = technique->options.rank;
    rule->watches_blocks = technique->options.filter && !technique->options.address_count;
    g_array_append_vals(rule->stops, technique->addresses, (unsigned)technique->options.address_count);
    return NULL;
}
