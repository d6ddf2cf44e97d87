/* Makes a stock technique from its name and parameters. */
#include "client/lib/techniques/stock.h"

void recipe_say(struct recipe *recipe, const char *format, ...) {
    if (!recipe->parameters) recipe->parameters = g_ptr_array_new_with_free_func(g_free);
    va_list arguments;
    va_start(arguments, format);
    g_ptr_array_add(recipe->parameters, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}

void rule_start_in(struct rule *rule, struct warren_project *project) {
    driver_enter(project->driver, state_copy(project->loaded));
    rule_start(rule, project->engine);
    state_free(driver_leave(project->driver));
}

struct ruling rule_ask(struct rule *rule, struct warren_state *state, struct ruling so_far) {
    struct warren_project *project = state->project;
    const struct slot *slots = state->state->slots;
    enum phase phase = state->state->phase;
    driver_enter(project->driver, state->state);
    rule_judge(rule, project->engine, &so_far);
    state->state = driver_leave(project->driver);
    state->changes +=
        rule->mark_slot || so_far.fate || slots != state->state->slots || phase != state->state->phase;
    return so_far;
}

static void stock_free(void *context) {
    struct stock *stock = context;
    if (stock->user.release) stock->user.release(stock->user.context);
    if (stock->likeness) g_hash_table_unref(stock->likeness);
    if (stock->goals) g_array_unref(stock->goals);
    state_list_clear(&stock->kept);
    g_free(stock->waiting_stash);
    rule_free(stock->rule);
    arena_release(&stock->arena);
    warren_project_unref(stock->project);
    g_free(stock);
}

struct stock *stock_of(struct warren_technique *technique, const struct rule_kind *kind) {
    struct stock *stock =
        technique && technique->options.release == stock_free ? technique->options.context : NULL;
    return stock && stock->rule->kind == kind ? stock : NULL;
}

/* A comma would end its parameter, and a list takes a semicolon for one. */
static char *text_for_workers(const char *name, const GPtrArray *parameters) {
    GString *text = g_string_new(name);
    for (unsigned i = 0; i < parameters->len; i++)
        g_string_append_printf(text, "%c%s", i ? ',' : ':', g_strdelimit(parameters->pdata[i], ",", ';'));
    return g_string_free(text, false);
}

/* What only a search at full speed has, such as `fair`, is checked as a worker would check it. */
static struct warren_error *check_for_workers(struct warren_project *project, const char *name,
                                              const GPtrArray *parameters) {
    Pb__Technique given = PB__TECHNIQUE__INIT, *list = &given;
    given.name = (char *)name;
    given.parameters = (char **)parameters->pdata;
    given.n_parameters = parameters->len;
    Pb__JobSpec spec = *project->spec;
    spec.techniques = &list;
    spec.n_techniques = 1;
    struct plan plan;
    GError *error = NULL;
    if (plan_read(&plan, &spec, project->blobs, &error)) plan_release(&plan);
    return api_error_from(error);
}

static struct warren_error *rule_for(struct rule **rule, struct warren_project *project,
                                     const struct rule_kind *kind, const GPtrArray *parameters) {
    GError *error = NULL;
    *rule = rule_new(kind, (char **)parameters->pdata, parameters->len,
                     &(struct rule_setting){.steering = project->search->plan.steering}, &error);
    if (!*rule) {
        g_prefix_error(&error, "%s: ", kind->name);
        return api_failure(api_error_from(error));
    }
    struct warren_error *unbound = plugin_rule_bind(*rule, project);
    if (unbound) rule_free(*rule);
    return unbound;
}

struct warren_error *recipe_make(struct warren_technique **technique, struct stock **made,
                                 struct warren_project *project, struct recipe *recipe) {
    g_autoptr(GPtrArray) parameters = recipe->parameters ? recipe->parameters : g_ptr_array_new();
    API_NOT_NULL(technique);
    API_NOT_NULL(project);
    const struct rule_kind *kind = rule_kind_named(recipe->name);
    g_autofree char *text = text_for_workers(recipe->name, parameters);
    struct warren_technique_options hooks = {sizeof hooks, recipe->name,
                                             .on_workers = recipe->needs_lockstep ? NULL : text};
    if (!kind) {
        API_TRY(check_for_workers(project, recipe->name, parameters));
        return warren_technique_new(technique, &hooks);
    }
    struct rule *rule = NULL;
    API_TRY(rule_for(&rule, project, kind, parameters));
    if (recipe->recovered) rule->cfg = cfg_share(recipe->recovered);
    struct stock *stock = hooks.context = g_new0(struct stock, 1);
    *stock = (struct stock){warren_project_ref(project), rule, .user = recipe->user};
    hooks.release = stock_free;
    stock_set_hooks(&hooks, stock);
    struct warren_error *error = warren_technique_new(technique, &hooks);
    if (error) {
        stock->user.release = NULL;
        stock_free(stock);
    } else if (made) {
        *made = stock;
    }
    return error;
}

struct warren_error *warren_technique_by_name(struct warren_technique **technique,
                                              struct warren_project *project, const char *name,
                                              const char *const *parameters) {
    API_NOT_NULL(name);
    struct recipe recipe = {.name = name};
    for (; parameters && *parameters; parameters++) recipe_say(&recipe, "%s", *parameters);
    return recipe_make(technique, NULL, project, &recipe);
}
