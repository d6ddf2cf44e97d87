/* The stock layers that hand a step to the worker's own. */
#include "client/lib/engine/step.h"
#include "worker/arch/linux.h"
#include "worker/engine/platform.h"
#include "worker/engine/unicorn.h"

#include <inttypes.h>

static bool must_begin_again(const struct state *state, const struct layer *layer, uint64_t block_count) {
    if (layer == &jump_layer) return state->phase == PHASE_JUMPING;
    if (layer == &steering_layer && state->steered_block == block_count + 1) return false;
    return !state_has_ended(state) && state->block_count == block_count;
}

struct warren_error *run_layer(GPtrArray *states, struct warren_project *project, struct state *state,
                               const struct layer *layer) {
    struct driver *driver = project->driver;
    uint64_t block_count = state->block_count;
    unsigned first = states->len, siblings = driver->siblings->len;
    bool was_favoured = !state->is_disfavoured;
    g_ptr_array_add(states, state);
    for (unsigned i = first; i < states->len; i++) {
        bool is_possible = true;
        API_TRY(state_settle(&is_possible, states->pdata[i]));
        if (!is_possible) continue;
        driver_enter(driver, states->pdata[i]);
        /* An explorer puts off the hard side of a summary, which then begins the step again. */
        bool is_put_off = driver->has_target && was_favoured && driver->state->is_disfavoured;
        bool may_run = (i - first < STEP_MAX_FORKS && !is_put_off) || layer == &jump_layer;
        if (i == first || (may_run && driver->state->phase != PHASE_FAULTING &&
                           must_begin_again(driver->state, layer, block_count)))
            engine_try(project->engine, layer);
        if (driver->state->phase == PHASE_FAULTING) engine_try(project->engine, &failure_layer);
        states->pdata[i] = driver_leave(driver);
        take_siblings(states, driver, siblings);
    }
    return NULL;
}

struct warren_error *step_failure(struct warren_project *project, struct warren_state *state) {
    struct warren_error *error = g_steal_pointer(&project->hook_error);
    if (!error || !g_str_has_prefix(state->state->reason, warren_error_message(error))) {
        warren_error_free(error);
        error = warren_error_new(WARREN_ERROR_EXECUTION, state->state->reason);
    }
    if (*warren_error_trace(error)) return error;
    enum { MAX_FRAMES = 32 };
    g_autoptr(GString) trace = g_string_new(NULL);
    for (size_t i = 0; i < MIN(warren_callstack_depth(state), (size_t)MAX_FRAMES); i++) {
        g_autofree char *place = NULL;
        warren_error_free(
            warren_project_describe_addr(&place, project, warren_callstack_frame(state, i)->call_site_addr));
        g_string_append_printf(trace, "called from the block at %s\n", place);
    }
    warren_error_set_trace(error, trace->str);
    return error;
}

/* Runs the layer on a copy of the step's state. That it fails for every input is an error. */
static struct warren_error *take_step(GPtrArray *states, struct warren_successors *step,
                                      const struct layer *layer) {
    step->is_processed = true;
    API_TRY(run_layer(states, step->project, state_copy(step->state->state), layer));
    if (states->len > 1 || ((struct state *)states->pdata[0])->phase != PHASE_FAILED) return NULL;
    g_autoptr(warren_state) failed = state_wrap(step->project, g_ptr_array_steal_index(states, 0));
    return step_failure(step->project, failed);
}

struct warren_error *take_plain_step(struct warren_successors *step, const struct layer *layer) {
    g_autoptr(GPtrArray) states = state_array_new();
    API_TRY(take_step(states, step, layer));
    for (unsigned i = 0; i < states->len; i++)
        API_TRY(exits_add(step, g_steal_pointer(&states->pdata[i]), exit_of_step(step, WARREN_JUMP_BORING)));
    return NULL;
}

/* ---- Failure ---- */

struct warren_error *failure_process(void *context G_GNUC_UNUSED, struct warren_successors *step,
                                     const struct warren_step_parameters *parameters G_GNUC_UNUSED) {
    const struct state *state = step->state->state;
    if (state->phase == PHASE_FAILED) return step_failure(step->project, step->state);
    if (state->phase == PHASE_UNCONSTRAINED)
        return api_error(WARREN_ERROR_VALUE, "the instruction pointer has too many values");
    if (state->phase == PHASE_FAULTING) return take_plain_step(step, &failure_layer);
    step->is_processed = state_has_ended(state);
    return NULL;
}

/* ---- Procedures: system calls, hooks and summaries ---- */

struct procedure {
    enum warren_event event;
    const struct layer *layer;
    unsigned result_slot;
    uint64_t return_address; /* or 0 */
};

static struct warren_error *inspect_procedure(struct warren_successors *step, struct state *state,
                                              const struct procedure *procedure, enum warren_when when) {
    if (!is_inspected(step, state, procedure->event)) return NULL;
    struct value *result = &state->registers[procedure->result_slot];
    const struct expr *term =
        when == WARREN_AFTER && !state_has_ended(state)
            ? value_expr(step->project->pool, *result, warren_project_bits(step->project))
            : NULL;
    struct warren_inspection event = {procedure->event, when,
                                      .attributes = {{.text = step->artifacts.name},
                                                     attribute_number(step, step->state->state->address),
                                                     {term, .is_writable = term != NULL}}};
    API_TRY(inspect_bare(step, state, &event));
    if (event.attributes[2].term != term) *result = value_of_expr(event.attributes[2].term);
    return NULL;
}

/* A procedure that calls the guest has it return to a place where the engine has a say. */
static bool has_called(struct warren_successors *step, struct state *state, uint64_t old_return_address) {
    struct driver *driver = step->project->driver;
    unsigned slot = driver->machine.arch->stack_pointer;
    struct value now = state->registers[slot], before = step->state->state->registers[slot];
    if (now.expr || before.expr || now.bits > before.bits) return false;
    uint64_t address = peek_return_address(driver, state);
    if (!address || (address == old_return_address && now.bits == before.bits)) return false;
    driver_enter(driver, state);
    bool is_ours = address == STEERING_RETURN_ADDRESS || engine_hook_at(step->project->engine, address) ||
                   platform_hook_at(&driver->machine, address);
    driver_leave(driver);
    return is_ours;
}

static struct exit exit_of_procedure(struct warren_successors *step, struct state *state,
                                     const struct procedure *procedure) {
    struct exit exit = exit_of_step(step, WARREN_JUMP_BORING);
    if (procedure->event == WARREN_EVENT_SYSCALL || state_has_ended(state)) return exit;
    if (MAX(state->hooked_block, state->steered_block) == state->block_count + 1)
        exit.jumpkind = WARREN_JUMP_NO_HOOK;
    else if (state->phase == PHASE_RUNNING && state->address == procedure->return_address)
        exit.jumpkind = WARREN_JUMP_RET;
    else if (has_called(step, state, procedure->return_address))
        exit.jumpkind = WARREN_JUMP_CALL;
    else
        exit.may_be_return = true;
    return exit;
}

static struct warren_error *run_procedure(struct warren_successors *step, struct procedure procedure) {
    if (is_inspected(step, step->state->state, procedure.event)) step_own_state(step);
    API_TRY(inspect_procedure(step, step->state->state, &procedure, WARREN_BEFORE));
    API_TRY(state_need_model(step->state->state));
    procedure.return_address = peek_return_address(step->project->driver, step->state->state);
    g_autoptr(GPtrArray) states = state_array_new();
    struct driver *driver = step->project->driver;
    __attribute__((cleanup(effects_clear))) struct effects effects;
    driver->observer = effects_init(&effects, step);
    struct warren_error *error = take_step(states, step, procedure.layer);
    driver->observer = NULL;
    API_TRY(error);
    step->artifacts.no_ret = true;
    for (unsigned i = 0; i < states->len; i++) {
        struct state *state = states->pdata[i];
        if (path_is_pending(state->path)) continue;
        g_autoptr(GPtrArray) actions = NULL;
        API_TRY(effects_raise(&actions, &effects, state));
        API_TRY(inspect_procedure(step, state, &procedure, WARREN_AFTER));
        struct exit exit = exit_of_procedure(step, state, &procedure);
        exit.actions = actions;
        step->artifacts.no_ret &= state_has_ended(state);
        step->artifacts.adds_exits |= exit.jumpkind != WARREN_JUMP_NO_HOOK;
        API_TRY(exits_add(step, g_steal_pointer(&states->pdata[i]), exit));
    }
    return NULL;
}

static char *system_call_name(const struct linux_calls *calls, struct value number) {
    static const char *const names[] = {
#define X(NAME, name) [KERNEL_##NAME] = #name,
        KERNEL_CALLS(X)
#undef X
    };
    if (number.expr) return g_strdup("a symbolic system call");
    struct linux_call call = linux_call_numbered(calls, (uint32_t)number.bits);
    const char *name = call.call ? names[call.call] : call.name;
    return name ? g_strdup(name) : g_strdup_printf("sys_%" PRIu64, number.bits);
}

static void name_step(struct warren_successors *step, char *name) {
    g_free((void *)step->artifacts.name);
    step->artifacts.name = name;
}

struct warren_error *syscall_process(void *context G_GNUC_UNUSED, struct warren_successors *step,
                                     const struct warren_step_parameters *parameters G_GNUC_UNUSED) {
    const struct state *state = step->state->state;
    if (state->phase != PHASE_SYSTEM_CALL) return NULL;
    const struct linux_calls *calls = &step->project->driver->machine.arch->kernel->calls;
    name_step(step, system_call_name(calls, state->registers[calls->number]));
    step->artifacts.is_syscall = true;
    return run_procedure(step,
                         (struct procedure){WARREN_EVENT_SYSCALL, &system_call_layer, calls->result, 0});
}

/* The layer that has a say where the running state is, or NULL. It is as the worker's stack would choose. */
static const struct layer *find_procedure(struct engine *engine, const char **name) {
    struct machine *machine = &engine->driver->machine;
    const struct state *state = engine->driver->state;
    const struct hook *hook = engine_hook_at(engine, machine->address);
    const struct summary *summary = steering_hook_at(engine->steering, machine->address);
    if (!summary) summary = platform_hook_at(machine, machine->address);
    if (steering_is_due(engine)) {
        *name = "steering";
        return &steering_layer;
    }
    if (hook && state->hooked_block != state->block_count + 1)
        *name = hook_name(hook);
    else if (summary)
        *name = summary->name;
    return *name ? &hook_layer : NULL;
}

static bool run_given(struct engine *engine) { return engine->procedure->run(engine, engine->procedure); }

static struct warren_error *run_given_procedure(struct warren_successors *step, struct procedure procedure,
                                                const struct warren_hook_options *options) {
    struct engine *engine = step->project->engine;
    struct hook *hook = NULL, *outer = engine->procedure;
    API_TRY(hook_for_step(&hook, step->project, step->address.number, options));
    name_step(step, g_strdup(hook_name(hook)));
    engine->procedure = hook;
    procedure.layer = &(struct layer){run_given, hook_layer.locate};
    struct warren_error *error = run_procedure(step, procedure);
    engine->procedure = outer;
    hook_release(hook);
    return error;
}

struct warren_error *hooks_process(void *context G_GNUC_UNUSED, struct warren_successors *step,
                                   const struct warren_step_parameters *parameters) {
    struct state *state = step->state->state;
    if (state->phase != PHASE_RUNNING || state->address_space) return NULL;
    struct driver *driver = step->project->driver;
    struct procedure procedure = {WARREN_EVENT_SIMPROCEDURE,
                                  .result_slot = driver->machine.arch->calls.result};
    if (parameters->procedure) return run_given_procedure(step, procedure, parameters->procedure);
    if (parameters->irsb || parameters->insn_bytes) return NULL;
    const char *name = NULL;
    driver_enter(driver, state);
    procedure.layer = find_procedure(step->project->engine, &name);
    driver_leave(driver);
    if (!procedure.layer) return NULL;
    name_step(step, g_strdup(name));
    return run_procedure(step, procedure);
}

/* ---- Unicorn ---- */

/* Whether the step asks for something that Unicorn would pass over. */
static bool needs_blocks(const struct warren_successors *step,
                         const struct warren_step_parameters *parameters) {
    enum {
        UNAFFECTED = 1 << WARREN_EVENT_ENGINE_PROCESS | 1 << WARREN_EVENT_SIMPROCEDURE |
                     1 << WARREN_EVENT_SYSCALL | 1 << WARREN_EVENT_FORK | 1 << WARREN_EVENT_CONSTRAINTS |
                     1 << WARREN_EVENT_MEMORY_PAGE_MAP | 1 << WARREN_EVENT_SYMBOLIC_VARIABLE |
                     1 << WARREN_EVENT_ADDRESS_CONCRETIZATION,
        HARMLESS = OPTIONS_OF_WORKERS | OPTION_LAZY_SOLVES | OPTION_TRACK_CONSTRAINT_ACTIONS,
    };
    const struct state *state = step->state->state;
    return parameters->num_inst || parameters->max_size || parameters->irsb || parameters->insn_bytes ||
           parameters->skip_stmts || parameters->has_last_stmt || parameters->whitelist ||
           inspected_events(step, state) & ~UNAFFECTED || step_options(step, state) & ~HARMLESS;
}

static void run_stretch(struct machine *machine G_GNUC_UNUSED, void *context) {
    enum { MAX_BLOCKS = 1000000 };
    struct warren_successors *step = context;
    step->artifacts.unicorn_blocks = unicorn_run_stretch(step->project->engine, MAX_BLOCKS);
}

struct warren_error *unicorn_process(void *context G_GNUC_UNUSED, struct warren_successors *step,
                                     const struct warren_step_parameters *parameters) {
    struct state *start = step->state->state;
    if (!(start->options & OPTION_UNICORN) || start->block_count < start->unicorn_block ||
        start->phase != PHASE_RUNNING || start->address_space || needs_blocks(step, parameters))
        return NULL;
    driver_enter(step->project->driver, state_copy(start));
    engine_ask(step->project->engine, run_stretch, step);
    g_autoptr(warren_state) state = state_wrap(step->project, driver_leave(step->project->driver));
    if (state->state->phase == PHASE_FAILED) return step_failure(step->project, state);
    if (!step->artifacts.unicorn_blocks) {
        step_own_state(step);
        step->state->state->unicorn_block = state->state->unicorn_block;
        return NULL;
    }
    step->is_processed = true;
    return exits_add(step, state_unwrap(g_steal_pointer(&state)), exit_of_step(step, WARREN_JUMP_BORING));
}
