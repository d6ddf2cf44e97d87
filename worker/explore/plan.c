#include "worker/explore/plan.h"

#include "worker/explore/explorer.h"
#include "worker/linux/process.h"

static bool refuse_parameter(const char *parameter, const char *wanted, GError **error) {
    g_autofree char *printable = g_strescape(parameter, NULL);
    return error_set(error, ERROR_INPUT, "\"%.60s\" is not %s", printable, wanted);
}

/* Reads a technique's one parameter. `form` is its key, "=", and a word for the number. */
static bool read_number(uint64_t *number, const Pb__Technique *technique, const char *form, uint64_t low,
                        uint64_t high, GError **error) {
    if (technique->n_parameters != 1)
        return error_set(error, ERROR_INPUT, "it takes one parameter, %s", form);
    const char *parameter = technique->parameters[0];
    size_t key = strcspn(form, "=") + 1;
    return (strncmp(parameter, form, key) == 0 &&
            g_ascii_string_to_unsigned(parameter + key, 10, low, high, number, NULL)) ||
           refuse_parameter(parameter, form, error);
}

static bool use_compiler(struct plan *plan, const Pb__Technique *technique, GError **error) {
    return read_number(&plan->heat, technique, "after=RUNS", 0, INT32_MAX, error);
}

static bool use_solver(struct plan *plan, const Pb__Technique *technique, GError **error) {
    if (plan->solver) return error_set(error, ERROR_INPUT, "it is given twice");
    plan->solver = technique;
    struct expr_pool *pool = expr_pool_new();
    struct solver *solver = solver_new(pool);
    bool is_valid = plan_configure_solver(plan, solver, error);
    solver_free(solver);
    expr_pool_free(pool);
    return is_valid;
}

bool plan_configure_solver(const struct plan *plan, struct solver *solver, GError **error) {
    for (size_t i = 0; plan->solver && i < plan->solver->n_parameters; i++) {
        const char *parameter = plan->solver->parameters[i], *value = strchrnul(parameter, '=');
        g_autofree char *link = g_strndup(parameter, (size_t)(value - parameter));
        bool enabled = strcmp(value, "=on") == 0;
        if ((!enabled && strcmp(value, "=off") != 0) || !solver_enable(solver, link, enabled))
            return refuse_parameter(parameter, "LINK=on or LINK=off for a link of the solver", error);
    }
    return true;
}

static void use_breadth_first(struct plan *plan) { plan->order = ORDER_BREADTH_FIRST; }
static void use_fair(struct plan *plan) { plan->order = ORDER_FAIR; }
static void use_merging(struct plan *plan) { plan->merges = true; }
static void use_no_merging(struct plan *plan) { plan->merges = false; }

/* A technique has one of the two functions, the first if it takes no parameters. */
static const struct technique {
    const char *name;
    void (*use)(struct plan *plan);
    bool (*use_with)(struct plan *plan, const Pb__Technique *technique, GError **error);
} techniques[] = {
    {"bfs", use_breadth_first, NULL},   {"fair", use_fair, NULL},     {"merge", use_merging, NULL},
    {"no-merge", use_no_merging, NULL}, {"solver", NULL, use_solver}, {"compile", NULL, use_compiler},
};

static bool use_rule(struct plan *plan, const struct rule_kind *kind, const Pb__Technique *given,
                     GError **error) {
    g_autoptr(GArray) finds = targets_places(plan->targets, MATCH_FIND);
    g_autoptr(GArray) avoids = targets_places(plan->targets, MATCH_AVOID);
    struct rule *rule = rule_new(kind, given->parameters, given->n_parameters,
                                 &(struct rule_setting){plan->steering, finds, avoids}, error);
    if (!rule) {
        g_prefix_error(error, "--technique %s: ", kind->name);
        return false;
    }
    if (!plan->rules) plan->rules = g_ptr_array_new_with_free_func((GDestroyNotify)rule_free);
    g_ptr_array_add(plan->rules, rule);
    if (rule->wants_depth_first) plan->order = ORDER_DEPTH_FIRST;
    return true;
}

void plan_heed_watchers(struct plan *plan) {
    plan->merges &= !targets_watch_blocks(plan->targets);
    for (unsigned i = 0; plan->rules && i < plan->rules->len; i++) {
        const struct rule *rule = plan->rules->pdata[i];
        plan->merges &= !rule->watches_blocks;
        plan->counts_forks |= rule->watches_blocks;
        if (rule->picks) plan->order = ORDER_BREADTH_FIRST; /* which ends a turn at each fork */
    }
}

static bool use_technique(struct plan *plan, const Pb__Technique *given, GError **error) {
    const struct rule_kind *kind = rule_kind_named(given->name);
    if (kind) return use_rule(plan, kind, given, error);
    g_autoptr(GString) names = g_string_new(NULL);
    for (const struct technique *known = techniques; known < techniques + G_N_ELEMENTS(techniques); known++) {
        g_string_append_printf(names, "%s%s", names->len ? ", " : "", known->name);
        if (g_ascii_strcasecmp(known->name, given->name) != 0) continue;
        if (known->use) known->use(plan);
        if (known->use ? !given->n_parameters || error_set(error, ERROR_INPUT, "it takes no parameters")
                       : known->use_with(plan, given, error))
            return true;
        g_prefix_error(error, "--technique %s: ", known->name);
        return false;
    }
    rule_list_kinds(names);
    g_autofree char *printable = g_strescape(given->name, NULL);
    return error_set(error, ERROR_INPUT, "unknown technique \"%.60s\"; there are %s", printable, names->str);
}

/* The name becomes part of a path on the workers, and the job comes from elsewhere. */
static bool check_plugin(const Pb__JobSpec *spec, size_t index, GError **error) {
    enum { MAX_NAME = 64 };
    const Pb__Technique *plugin = spec->plugins[index];
    size_t length = strspn(plugin->name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-");
    if (!length || length > MAX_NAME || plugin->name[length])
        return refuse_parameter(plugin->name, "a plugin's name, which has only letters, digits, - and _",
                                error);
    for (size_t i = 0; i < index; i++)
        if (strcmp(spec->plugins[i]->name, plugin->name) == 0)
            return error_set(error, ERROR_INPUT, "the plugin %s is given twice", plugin->name);
    for (size_t i = 0; i < plugin->n_parameters; i++)
        if (!strchr(plugin->parameters[i], '='))
            return refuse_parameter(plugin->parameters[i], "KEY=VALUE", error);
    return true;
}

bool plan_read(struct plan *plan, const Pb__JobSpec *spec, struct blob_set *blobs, GError **error) {
    /* Merged paths share a find, so merging is for jobs that want just one. */
    *plan = (struct plan){.spec = spec,
                          .order = spec->n_find || spec->n_seeds ? ORDER_FAIR : ORDER_DEPTH_FIRST,
                          .merges = spec->n_find && spec->find_limit == 1 && !spec->n_seeds,
                          .heat = TRACE_HEAT};
    for (size_t i = 0; i < spec->n_plugins; i++)
        if (!check_plugin(spec, i, error)) return false;
    plan->program = program_open(spec, blobs, error);
    if (plan->program) plan->steering = steering_new(plan->program, error);
    if (plan->steering) plan->targets = targets_new(spec, plan->steering, error);
    bool is_valid = plan->targets;
    for (size_t i = 0; is_valid && i < spec->n_techniques; i++)
        is_valid = use_technique(plan, spec->techniques[i], error);
    if (is_valid)
        plan_heed_watchers(plan);
    else
        plan_release(plan);
    return is_valid;
}

void plan_release(struct plan *plan) {
    if (plan->rules) g_ptr_array_unref(g_steal_pointer(&plan->rules));
    targets_free(g_steal_pointer(&plan->targets));
    steering_free(g_steal_pointer(&plan->steering));
    if (plan->program) program_free(g_steal_pointer(&plan->program));
}

static bool choose_libc(Pb__JobSpec *spec, const struct program *program, GError **error) {
    if (program_system(program) == SYSTEM_WINDOWS) {
        if (spec->libc == PB__LIBC_MODE__LIBC_REAL)
            return error_set(error, ERROR_INPUT, "a Windows program runs only with --libc summary");
        spec->libc = PB__LIBC_MODE__LIBC_SUMMARY;
    }
    if (spec->libc == PB__LIBC_MODE__LIBC_SUMMARY && !program_is_dynamic(program))
        return error_set(error, ERROR_INPUT, "the program is statically linked, so it needs --libc real");
    spec->libc = libc_is_summarised(program) ? PB__LIBC_MODE__LIBC_SUMMARY : PB__LIBC_MODE__LIBC_REAL;
    return true;
}

bool explorer_prepare(Pb__JobSpec *spec, const char *path, const char *sysroot, struct blob_set *blobs,
                      struct arena *arena, GError **error) {
    struct plan plan;
    if (!program_bundle(spec, path, blobs, arena, error) || !process_check(spec, error) ||
        !plan_read(&plan, spec, blobs, error))
        return false;
    bool is_valid = choose_libc(spec, plan.program, error);
    plan_release(&plan);
    return is_valid && (spec->libc != PB__LIBC_MODE__LIBC_REAL || spec->board ||
                        program_bundle_libraries(spec, path, sysroot, blobs, arena, error));
}

void explorer_doubt_places(GPtrArray *texts, const Pb__JobSpec *spec, struct blob_set *blobs) {
    struct plan plan;
    g_autoptr(GError) error = NULL;
    if (!plan_read(&plan, spec, blobs, &error)) return;
    g_autoptr(GArray) places = g_array_new(false, false, sizeof(uint64_t));
    targets_list_stops(plan.targets, places);
    for (unsigned i = 0; i < places->len; i++) {
        uint64_t place = g_array_index(places, uint64_t, i),
                 start = program_instruction_around(plan.program, place);
        if (!start) continue;
        g_autofree char *given = program_describe(plan.program, NULL, place);
        g_autofree char *around = program_describe(plan.program, NULL, start);
        g_ptr_array_add(
            texts, g_strdup_printf("%s is inside the instruction at %s; give that address.", given, around));
    }
    plan_release(&plan);
}
