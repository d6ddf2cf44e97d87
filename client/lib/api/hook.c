/* The user's hooks. A callback is straight code that runs once, so it forks by copying its state, and not by
 * being run again as summaries do. */
#include "client/lib/api/base.h"
#include "worker/state/call.h"

#include <inttypes.h>

struct user_hook {
    struct hook base;
    size_t references; /* the table's, and one for each run: a hook may remove itself */
    struct warren_project *project;
    struct warren_hook_options options;
    const struct summary *summary;
    char *name, *assumption;
    bool is_of_plugin;
    uint64_t continuation; /* the address of the hook that calls return to, or 0 */
    bool is_continuation;
};

struct warren_procedure {
    struct warren_state *state;
    GPtrArray *run; /* all the procedures of this run, itself included */
    bool has_gone;
    const struct user_hook *hook;
    struct value result; /* in a continuation */
};

static void hook_unref(struct user_hook *hook) {
    if (!hook || --hook->references) return;
    if (hook->options.release) hook->options.release(hook->options.context);
    g_free(hook->name);
    g_free(hook->assumption);
    g_free(hook);
}

static struct user_hook *hook_at(const struct warren_project *project, uint64_t address) {
    return (struct user_hook *)engine_hook_at(project->engine, address);
}

/* ---- What a callback can do ---- */

struct warren_state *warren_procedure_state(const struct warren_procedure *procedure) {
    return procedure ? procedure->state : NULL;
}

struct read_word {
    unsigned index;
    struct value value;
};

static void read_argument(struct machine *machine, void *word) {
    ((struct read_word *)word)->value = call_argument(machine, ((struct read_word *)word)->index);
}
static void read_return_address(struct machine *machine, void *word) {
    ((struct read_word *)word)->value = call_return_address(machine);
}

static struct warren_error *read_word(struct warren_expr **value, struct warren_procedure *procedure,
                                      unsigned index, void (*read)(struct machine *machine, void *word)) {
    API_NOT_NULL(value);
    API_NOT_NULL(procedure);
    struct warren_state *state = procedure->state;
    struct read_word word = {.index = index};
    if (state->state->registers[state->project->driver->machine.arch->stack_pointer].expr)
        API_TRY(state_need_model(state->state));
    API_TRY(state_act(state, read, &word));
    *value = expr_export_value(state, word.value, warren_project_bits(state->project));
    return NULL;
}

struct warren_error *warren_procedure_arg(struct warren_expr **value, struct warren_procedure *procedure,
                                          unsigned index) {
    return read_word(value, procedure, index, read_argument);
}

struct warren_error *warren_procedure_return_address(struct warren_expr **address,
                                                     struct warren_procedure *procedure) {
    return read_word(address, procedure, 0, read_return_address);
}

#define API_STILL_HERE(procedure) \
    API_REQUIRE((procedure) && !(procedure)->has_gone, "the procedure is NULL, or has already ended")

static void return_value(struct machine *machine, void *value) {
    call_return(machine, *(struct value *)value);
}

struct warren_error *warren_procedure_ret(struct warren_procedure *procedure, struct warren_expr *value) {
    API_STILL_HERE(procedure);
    struct warren_state *state = procedure->state;
    const struct arch *arch = state->project->driver->machine.arch;
    struct value result = state->state->registers[arch->calls.result];
    if (value) API_TRY(expr_import_word(&result, state, value));
    if (state->state->registers[arch->stack_pointer].expr) API_TRY(state_need_model(state->state));
    API_TRY(state_act(state, return_value, &result));
    procedure->has_gone = true;
    return NULL;
}

struct warren_error *warren_procedure_jump(struct warren_procedure *procedure, struct warren_expr *target) {
    API_STILL_HERE(procedure);
    struct value address;
    API_TRY(expr_import_word(&address, procedure->state, target));
    state_jump(procedure->state->state, address);
    procedure->has_gone = true;
    return NULL;
}

struct warren_error *warren_procedure_exit(struct warren_procedure *procedure, struct warren_expr *code) {
    API_STILL_HERE(procedure);
    struct value status;
    API_TRY(expr_import_word(&status, procedure->state, code));
    procedure->state->state->phase = PHASE_EXITED;
    procedure->state->state->operand = value_extract(procedure->state->project->pool, status, 0, 8);
    procedure->has_gone = true;
    return NULL;
}

struct warren_error *warren_procedure_call(struct warren_procedure *procedure, struct warren_expr *function,
                                           struct warren_expr *const *arguments, size_t count) {
    API_STILL_HERE(procedure);
    API_REQUIRE(procedure->hook->continuation, "the hook has no continuation");
    API_TRY(guest_call(procedure->state, function, arguments, count, procedure->hook->continuation));
    procedure->has_gone = true;
    return NULL;
}

struct warren_error *warren_procedure_result(struct warren_expr **value, struct warren_procedure *procedure) {
    API_NOT_NULL(value);
    API_REQUIRE(procedure && procedure->hook->is_continuation, "the procedure is NULL, or no continuation");
    *value = expr_export_value(procedure->state, procedure->result,
                               warren_project_bits(procedure->state->project));
    return NULL;
}

/* Consumes the state. The rest is as in `like`. */
static struct warren_procedure *procedure_new(struct warren_procedure like, struct warren_state *state) {
    struct warren_procedure *procedure = g_memdup2(&like, sizeof like);
    procedure->state = state;
    g_ptr_array_add(like.run, procedure);
    return procedure;
}

static void procedure_free(gpointer procedure) {
    warren_state_unref(((struct warren_procedure *)procedure)->state);
    g_free(procedure);
}

static void take_side(struct state *state, const struct expr *condition, bool holds) {
    if (!expr_is_constant(condition))
        state->lineage =
            lineage_extend(state->lineage, (uint32_t)path_constraint_count(state->path) * 2 + holds);
    path_require(state->path, condition);
}

struct warren_error *warren_procedure_fork(struct warren_procedure **other,
                                           struct warren_procedure *procedure,
                                           struct warren_expr *condition) {
    API_NOT_NULL(other);
    API_STILL_HERE(procedure);
    struct warren_state *state = procedure->state;
    /* Paths must stay disjoint, and a replay must know which to take. */
    g_autoptr(warren_expr) choice = warren_expr_ref(condition);
    if (!choice) API_TRY(warren_solver_bvs(&choice, state, "fork", 1));
    const struct expr *term = NULL;
    API_TRY(expr_import(&term, state, choice, 1));
    *other = procedure_new(*procedure, state_wrap(state->project, state_copy(state->state)));
    take_side((*other)->state->state, term, true);
    take_side(state->state, expr_not(state->project->pool, term), false);
    return NULL;
}

/* ---- A run ---- */

/* A callback that has set the instruction pointer has said where to go. */
static struct warren_error *conclude(struct warren_procedure *procedure, const struct user_hook *hook,
                                     uint64_t address) {
    struct state *state = procedure->state->state;
    bool is_here = !procedure->has_gone && state->phase == PHASE_RUNNING && state->address == address &&
                   !state->address_space;
    if (is_here && hook->options.is_function) API_TRY(warren_procedure_ret(procedure, NULL));
    state = procedure->state->state;
    bool was_steered = state->steered_block == state->block_count + 1;
    state->block_count++;
    if (is_here && !hook->options.is_function) {
        state->address += hook->options.length;
        if (!hook->options.length) state->hooked_block = state->block_count + 1;
        if (!hook->options.length && was_steered) state->steered_block = state->block_count + 1;
    }
    if (!hook->is_of_plugin) state_edit(state);
    return NULL;
}

/* Collects what can go on. The first has a model; the others may be pending. */
static struct warren_error *collect(GPtrArray *successors, GPtrArray *run, const struct user_hook *hook,
                                    uint64_t address) {
    for (unsigned i = 0; i < run->len; i++) {
        struct warren_procedure *procedure = run->pdata[i];
        bool is_possible = path_settle(procedure->state->state->path, SOLVER_EFFORT_FIRST) != SOLVER_UNSAT;
        if (is_possible && !successors->len) API_TRY(state_settle(&is_possible, procedure->state->state));
        if (!is_possible) continue;
        API_TRY(conclude(procedure, hook, address));
        g_ptr_array_add(successors, state_copy(procedure->state->state));
    }
    return NULL;
}

static struct warren_error *call_back(GPtrArray *successors, struct user_hook *hook,
                                      const struct state *before) {
    struct warren_project *project = hook->project;
    g_autoptr(GPtrArray) run = g_ptr_array_new_with_free_func(procedure_free);
    struct warren_procedure *procedure = procedure_new((struct warren_procedure){.run = run, .hook = hook},
                                                       state_wrap(project, state_copy(before)));
    const char *outer_assumption = project->hook_assumption;
    bool was_in_plugin = project->is_in_plugin;
    project->hook_assumption = hook->assumption;
    project->is_in_plugin = hook->is_of_plugin;
    struct warren_error *error =
        hook->is_continuation ? guest_call_finish(&procedure->result, procedure->state) : NULL;
    if (!error) error = hook->options.run(hook->options.context, procedure);
    if (!error) error = collect(successors, run, hook, before->address);
    project->hook_assumption = outer_assumption;
    project->is_in_plugin = was_in_plugin;
    return error;
}

static void free_state(gpointer state) { state_free(state); }

static void run_callback(struct user_hook *hook) {
    struct warren_project *project = hook->project;
    struct driver *driver = project->driver;
    uint64_t address = driver->machine.address;
    if (hook->is_of_plugin) driver_using_symbol(driver);
    g_autoptr(GPtrArray) successors = g_ptr_array_new_with_free_func(free_state);
    struct loan loan;
    state_lend(&loan, project);
    struct warren_error *error = call_back(successors, hook, loan.handle->state);
    if (!error && successors->len) {
        state_free(loan.handle->state);
        loan.handle->state = g_ptr_array_steal_index(successors, 0);
    } else if (!error) {
        loan.handle->state->phase = PHASE_EXCLUDED;
    }
    state_take_back(&loan);
    while (!error && successors->len) {
        struct state *sibling = g_ptr_array_steal_index(successors, 0);
        sibling->forked_at = address;
        sibling->effort = SOLVER_EFFORT_FIRST;
        g_ptr_array_add(driver->siblings, sibling);
        driver->forks++;
    }
    if (!error) return;
    g_autofree char *reason = g_strdup_printf("%s, in %s", warren_error_message(error), hook->assumption);
    state_fail(driver->state, reason);
    warren_error_free(project->hook_error);
    project->hook_error = error;
}

/* Workers lack the hook, so whichever way the summary ends, their replays must start after it. */
static void run_summary(struct engine *engine, const struct summary *summary, bool is_of_plugin) {
    struct driver *driver = engine->driver;
    jmp_buf unwind;
    memcpy(unwind, driver->unwind, sizeof unwind);
    volatile bool has_unwound = true;
    if (_setjmp(driver->unwind) == 0) {
        engine_run_summary(engine, summary);
        has_unwound = false;
    }
    memcpy(driver->unwind, unwind, sizeof unwind);
    if (!is_of_plugin) state_edit(driver->state);
    if (has_unwound) _longjmp(driver->unwind, 1);
}

static bool run(struct engine *engine, struct hook *base) {
    struct user_hook *hook = (struct user_hook *)base;
    /* A replay starts after the path's last callback, so the path passed here before the hook was there. */
    if (hook->project->is_starting || (engine->driver->replay && !hook->is_of_plugin)) return false;
    state_assume(engine->driver->state, hook->assumption);
    if (hook->summary) {
        run_summary(engine, hook->summary, hook->is_of_plugin);
        return true;
    }
    hook->references++;
    run_callback(hook);
    hook_unref(hook);
    return true;
}

/* ---- The table ---- */

static struct warren_error *refuse_return(void *context G_GNUC_UNUSED,
                                          struct warren_procedure *procedure G_GNUC_UNUSED) {
    return api_error(WARREN_ERROR_EXECUTION, "the hook that made this call has been removed");
}

static void replace_hook(struct warren_project *project, uint64_t address, struct user_hook *hook) {
    struct user_hook *old = hook_at(project, address);
    /* Paths may still be on their way there. */
    struct user_hook *continuation = old && old->continuation ? hook_at(project, old->continuation) : NULL;
    if (continuation) continuation->options.run = refuse_return;
    engine_set_hook(project->engine, address, hook ? &hook->base : NULL);
    hook_unref(old);
}

static struct warren_error *do_nothing(void *context G_GNUC_UNUSED,
                                       struct warren_procedure *procedure G_GNUC_UNUSED) {
    return NULL;
}

static struct warren_error *hook_new(struct user_hook **made, struct warren_project *project,
                                     uint64_t address, struct warren_hook_options settings) {
    API_REQUIRE(!settings.run != !settings.summary, "a hook has either `run` or `summary`");
    API_REQUIRE(!settings.length || (settings.run && !settings.is_function),
                "a function has no length to skip");
    const struct summary *summary = settings.summary ? libc_summary(settings.summary) : NULL;
    if (settings.summary && !summary)
        return api_failure(
            api_error(WARREN_ERROR_INPUT, "there is no summary of \"%.60s\"", settings.summary));
    /* Angr's scripts bind this one to spare the real library's start, but its other functions need that. */
    if (summary == libc_summary("__libc_start_main") && project->spec->libc == PB__LIBC_MODE__LIBC_REAL) {
        settings.run = do_nothing;
        settings.is_function = false;
        summary = NULL;
    }
    g_autofree char *place = NULL;
    API_TRY(warren_project_describe_addr(&place, project, address));

    const char *plugin = plugins_loading(project);
    struct user_hook *hook = *made = g_new(struct user_hook, 1);
    *hook = (struct user_hook){{run}, 1, project, settings, summary, .is_of_plugin = project->is_in_plugin};
    hook->name = g_utf8_make_valid(settings.name ? settings.name : summary ? summary->name : "callback", -1);
    hook->assumption = g_strdup_printf("the hook \"%s\"%s%s at %s", hook->name,
                                       plugin ? " of the plugin " : "", plugin ? plugin : "", place);
    return NULL;
}

struct warren_error *hook_for_step(struct hook **hook, struct warren_project *project, uint64_t address,
                                   const struct warren_hook_options *options) {
    struct warren_hook_options settings;
    API_OPTIONS(settings, options);
    API_REQUIRE(!settings.continuation, "only a hook of the project can have a continuation");
    settings.release = NULL;
    struct user_hook *made = NULL;
    API_TRY(hook_new(&made, project, address, settings));
    *hook = &made->base;
    return NULL;
}

void hook_release(struct hook *hook) { hook_unref((struct user_hook *)hook); }
const char *hook_name(const struct hook *hook) { return ((const struct user_hook *)hook)->name; }

/* Continuations are hooks at the addresses above the one that steering returns to. */
static struct warren_error *add_continuation(uint64_t *place, struct warren_project *project,
                                             uint64_t address, struct warren_hook_options settings) {
    enum { MAX_CONTINUATIONS = 256, SPACING = 4 };
    API_REQUIRE(settings.run, "a continuation needs a `run`");
    unsigned number = 1;
    while (hook_at(project, STEERING_RETURN_ADDRESS + number * SPACING)) number++;
    API_REQUIRE(number <= MAX_CONTINUATIONS, "a project has up to %d continuations", MAX_CONTINUATIONS);
    struct user_hook *hook = NULL;
    API_TRY(hook_new(&hook, project, address,
                     (struct warren_hook_options){.run = settings.continuation,
                                                  .context = settings.context,
                                                  .name = settings.name,
                                                  .is_function = true}));
    hook->is_continuation = true;
    *place = hook->continuation = STEERING_RETURN_ADDRESS + number * SPACING;
    replace_hook(project, *place, hook);
    return NULL;
}

struct warren_error *warren_project_hook(struct warren_project *project, uint64_t address,
                                         const struct warren_hook_options *options) {
    struct warren_hook_options settings;
    API_NOT_NULL(project);
    API_OPTIONS(settings, options);
    API_REQUIRE(settings.replace || !hook_at(project, address), "0x%" PRIx64 " is already hooked", address);
    API_REQUIRE(plugins_loading(project) || !project->is_in_plugin,
                "a plugin hooks only in warren_plugin_init");
    struct user_hook *hook = NULL;
    API_TRY(hook_new(&hook, project, address, settings));
    struct warren_error *error =
        settings.continuation ? add_continuation(&hook->continuation, project, address, settings) : NULL;
    if (error) {
        hook->options.release = NULL;
        hook_unref(hook);
    } else {
        replace_hook(project, address, hook);
    }
    return error;
}

struct warren_error *warren_project_unhook(struct warren_project *project, uint64_t address) {
    API_NOT_NULL(project);
    const struct user_hook *hook = hook_at(project, address);
    API_REQUIRE(hook, "0x%" PRIx64 " is not hooked", address);
    API_REQUIRE(!hook->is_of_plugin || plugins_loading(project),
                "the hook is a plugin's, which the workers have too");
    replace_hook(project, address, NULL);
    return NULL;
}

struct warren_error *warren_project_hook_symbol(struct warren_project *project, const char *place,
                                                const struct warren_hook_options *options) {
    uint64_t address = 0;
    API_TRY(warren_project_find_symbol(&address, project, place));
    return warren_project_hook(project, address, options);
}

struct warren_error *warren_project_unhook_symbol(struct warren_project *project, const char *place) {
    uint64_t address = 0;
    API_TRY(warren_project_find_symbol(&address, project, place));
    return warren_project_unhook(project, address);
}

const char *warren_project_hooked_by(const struct warren_project *project, uint64_t address) {
    const struct user_hook *hook = project ? hook_at(project, address) : NULL;
    return hook ? hook->name : NULL;
}

static GArray *hooked_addresses(const struct warren_project *project) {
    GArray *addresses = g_array_new(false, false, sizeof(uint64_t));
    GHashTableIter hooks;
    gpointer key = NULL;
    for (g_hash_table_iter_init(&hooks, project->engine->hooks);
         g_hash_table_iter_next(&hooks, &key, NULL);) {
        uint64_t address = GPOINTER_TO_SIZE(key);

        g_array_append_val(addresses, address);
    }
    return addresses;
}

static gint by_address(gconstpointer left, gconstpointer right) {
    return (*(const uint64_t *)left > *(const uint64_t *)right) -
           (*(const uint64_t *)left < *(const uint64_t *)right);
}

GArray *hooks_of_client(const struct warren_project *project) {
    GArray *addresses = hooked_addresses(project);
    for (unsigned i = addresses->len; i-- > 0;)
        if (hook_at(project, g_array_index(addresses, uint64_t, i))->is_of_plugin)
            g_array_remove_index_fast(addresses, i);
    g_array_sort(addresses, by_address);
    return addresses;
}

void hooks_release(struct warren_project *project) {
    g_autoptr(GArray) addresses = hooked_addresses(project);
    for (unsigned i = 0; i < addresses->len; i++)
        replace_hook(project, g_array_index(addresses, uint64_t, i), NULL);
}
