/* The VEX layer: one block, as a whole or, under a watch, an instruction at a time.
 *
 * Each state that runs the block is a *runner*. A fork within an instruction makes another, which starts at
 * that instruction. The branch that ends a block is not run, but becomes two exits. */
#include "client/lib/engine/watch.h"
#include "worker/vex/lift.h"

#include <inttypes.h>

enum { FASTPATH_INSTRUCTIONS = 4 };

struct runner {
    struct state *state;
    unsigned at;   /* the instruction that it is to run, or has last begun */
    unsigned rank; /* among the runners as they were made */
    bool has_left; /* the block, or has ended */
    struct step_outcome outcome;
    const struct step_block *last; /* what has given the outcome */
    GPtrArray *actions;
};

struct block_run {
    struct warren_successors *step;
    const struct warren_step_parameters *parameters;
    struct driver *driver;
    struct step_cache *cache;
    struct step_shape shape;
    const struct step_block *block;
    bool is_sliced, is_piecewise;
    struct watch watch;     /* only if it is piecewise */
    struct runner *runners; /* `few`, or an allocation */
    unsigned count, room;
    struct runner few[4];
    struct runner *running;
    bool has_returned; /* from the last piece, which did not unwind */
};

/* ---- Choosing the block ---- */

static bool keeps(const void *context, int64_t statement) {
    const struct warren_step_parameters *slice = context;
    bool is_listed = !slice->whitelist;
    for (size_t i = 0; slice->whitelist && i < slice->whitelist_count; i++)
        is_listed |= slice->whitelist[i] == statement;
    if (statement == STEP_DEFAULT_EXIT) return is_listed && !slice->has_last_stmt;
    return is_listed && (size_t)statement >= slice->skip_stmts &&
           (!slice->has_last_stmt || (size_t)statement <= slice->last_stmt);
}
G_STATIC_ASSERT((int)STEP_DEFAULT_EXIT == WARREN_DEFAULT_STATEMENT);

static size_t clamped(size_t wanted, size_t limit) { return wanted ? MIN(wanted, limit) : limit; }

static struct step_shape shape_of(const struct warren_step_parameters *parameters, uint64_t address) {
    if (parameters->irsb)
        return (struct step_shape){address, warren_block_bytes(parameters->irsb),
                                   warren_block_size(parameters->irsb),
                                   .max_instructions = LIFT_MAX_INSTRUCTIONS};
    size_t size = parameters->insn_bytes ? parameters->insn_byte_count : parameters->max_size;
    return (struct step_shape){address, parameters->insn_bytes, clamped(size, LIFT_MAX_BYTES),
                               .max_instructions =
                                   (unsigned)clamped(parameters->num_inst, LIFT_MAX_INSTRUCTIONS)};
}

/* The block's first stop point, or 0. */
static uint64_t first_stop(struct engine *engine, const struct step_block *block) {
    for (unsigned i = 0; i < block->place_count; i++)
        if (engine_stops_step_at(engine, block->places[i])) return block->places[i];
    return 0;
}

/* Needs the running state. */
static void find_block(struct block_run *run) {
    run->block = step_cache_get(run->cache, &run->shape);
    if (!run->block || run->parameters->irsb) return;
    run->shape.stop = first_stop(run->step->project->engine, run->block);
    if (run->shape.stop) run->block = step_cache_get(run->cache, &run->shape);
}

static struct warren_error *raise_on_step(struct warren_successors *step, struct warren_inspection event) {
    if (!is_inspected(step, step->state->state, event.event)) return NULL;
    step_own_state(step);
    API_TRY(inspect(step, step->state, &event));
    return state_need_model(step->state->state);
}

static struct warren_error *raise_lift(struct block_run *run, enum warren_when when, size_t size) {
    g_autoptr(GString) code = g_string_new(NULL);
    for (size_t i = 0; when == WARREN_AFTER && i < size; i++)
        g_string_append_printf(code, "%02x", run->block->code[i]);
    return raise_on_step(
        run->step, (struct warren_inspection){WARREN_EVENT_VEX_LIFT, when,
                                              .attributes = {attribute_number(run->step, run->shape.address),
                                                             attribute_number(run->step, size),
                                                             {.text = code->len ? code->str : NULL}}});
}

static struct warren_error *lift(struct block_run *run) {
    struct warren_successors *step = run->step;
    bool is_new = false;
    if (is_inspected(step, step->state->state, WARREN_EVENT_VEX_LIFT)) {
        driver_enter(run->driver, step->state->state);
        is_new = !step_cache_find(run->cache, &run->shape);
        driver_leave(run->driver);
    }
    if (is_new) API_TRY(raise_lift(run, WARREN_BEFORE, run->shape.size));
    driver_enter(run->driver, step->state->state);
    find_block(run);
    if (run->block && run->parameters->traceflags) {
        struct step_shape listed = run->shape;
        listed.listing = g_string_new(NULL);
        step_cache_get(run->cache, &listed);
        g_free((void *)step->artifacts.trace);
        step->artifacts.trace = g_string_free(listed.listing, false);
    }
    driver_leave(run->driver);
    return is_new && run->block ? raise_lift(run, WARREN_AFTER, run->block->size) : NULL;
}

/* ---- Running it ---- */

static unsigned index_of(const struct step_block *block, uint64_t address) {
    unsigned index = 0;
    while (index + 1 < block->count && block->addresses[index] != address) index++;
    return index;
}

/* Consumes the state. */
static void add_runner(struct block_run *run, struct state *state, GPtrArray *actions) {
    if (run->count == run->room) {
        struct runner *runners = g_new(struct runner, run->room *= 4);
        memcpy(runners, run->runners, run->count * sizeof *runners);
        if (run->runners != run->few) g_free(run->runners);
        run->runners = runners;
    }
    run->runners[run->count] =
        (struct runner){state, index_of(run->block, state->address), run->count, .actions = actions};
    run->count++;
}

static bool is_sliced_away(const struct block_run *run, unsigned at) {
    const struct step_block *block = run->block;
    if (at + 1 == block->count && keeps(run->parameters, STEP_DEFAULT_EXIT)) return false;
    for (unsigned statement = block->first_statements[at]; statement < block->first_statements[at + 1];
         statement++)
        if (keeps(run->parameters, statement)) return false;
    return true;
}

/* The rest of the block, or its next instruction. */
static const struct step_block *next_piece(struct block_run *run, unsigned at) {
    const struct step_block *block = run->block;
    if (!at && !run->is_piecewise) return block;
    size_t offset = block->addresses[at] - block->addresses[0];
    struct step_shape shape = {
        block->addresses[at],
        block->code + offset,
        block->size - offset,
        run->is_piecewise ? 1 : block->count - at,
        block->first_statements[at],
        .is_probed = run->is_sliced || watch_needs_probes(run->step, run->driver->state),
        .stop = run->shape.stop,
        .keeps = run->is_sliced ? keeps : NULL,
        .context = run->parameters};
    return step_cache_get(run->cache, &shape);
}

static void run_piece(struct machine *machine, void *context) {
    struct block_run *run = context;
    struct runner *runner = run->running;
    struct driver *driver = run->driver;
    if (run->is_piecewise) watch_begin_instruction(&run->watch, machine->address);
    runner->last = next_piece(run, runner->at);
    g_assert(runner->last);
    uint64_t instructions = driver->instructions;
    runner->outcome = step_cache_run(run->cache, runner->last);
    runner->at += (unsigned)(driver->instructions - instructions) - 1;
    if (run->is_piecewise) watch_end_instruction(&run->watch);
    run->has_returned = true;
}

/* Runs the running state's next piece, and makes runners of its siblings. */
static void advance(struct block_run *run, unsigned index) {
    struct driver *driver = run->driver;
    struct runner *runner = run->running = &run->runners[index];
    unsigned siblings = driver->siblings->len, action_count = runner->actions ? runner->actions->len : 0;
    run->watch.actions = runner->actions;
    run->watch.has_moved = run->has_returned = false;
    runner->outcome = (struct step_outcome){0};
    bool is_skipped = run->is_sliced && is_sliced_away(run, runner->at);
    if (!is_skipped) engine_ask(run->step->project->engine, run_piece, run);
    driver->watcher = NULL;
    if (!is_skipped && !run->has_returned) {
        runner->outcome.reached_end = false;
        if (!run->watch.has_moved && !run->is_piecewise)
            runner->at = index_of(run->block, driver->machine.address);
        if (!run->is_sliced && !run->shape.code) engine_recover(run->step->project->engine);
    }
    /* A conditional instruction is left by an exit to the next. */
    bool is_at_next = run->has_returned && driver->state->phase == PHASE_RUNNING &&
                      driver->machine.address == run->block->addresses[runner->at + 1];
    bool goes_on =
        (is_skipped || runner->outcome.reached_end || is_at_next) && runner->at + 1 < run->block->count;
    runner->has_left = !goes_on;
    if (goes_on) driver->machine.address = run->block->addresses[++runner->at];
    if (is_skipped) runner->outcome.reached_end = true;
    if (is_skipped) runner->last = NULL;

    GPtrArray *actions = runner->actions;
    for (unsigned i = siblings; i < driver->siblings->len; i++)
        add_runner(run, driver->siblings->pdata[i], actions ? actions_new(actions, action_count) : NULL);
    g_ptr_array_set_size(driver->siblings, (int)siblings);
}

static struct warren_error *run_all(struct block_run *run) {
    uint64_t block_count = run->runners[0].state->block_count;
    for (unsigned i = 0; i < run->count; i++) {
        bool is_possible = true;
        API_TRY(state_settle(&is_possible, run->runners[i].state));
        if (!is_possible || i >= STEP_MAX_FORKS) continue;
        driver_enter(run->driver, run->runners[i].state);
        while (!run->runners[i].has_left) advance(run, i);
        struct state *state = run->runners[i].state = driver_leave(run->driver);
        state->block_count = block_count + 1;
        if (run->watch.error) return g_steal_pointer(&run->watch.error);
    }
    return NULL;
}

/* ---- Its exits ---- */

static enum warren_jumpkind jumpkind_of(IRJumpKind jump) {
    switch (jump) {
    case Ijk_Call: return WARREN_JUMP_CALL;
    case Ijk_Ret: return WARREN_JUMP_RET;
    case Ijk_Sys_syscall: return WARREN_JUMP_SYSCALL;
    default: return WARREN_JUMP_BORING;
    }
}

/* Consumes `state`, which is past the branch. The solver's answer comes first, unless someone may yet change
 * the guard, or wants it left open. */
static struct warren_error *add_branch(struct block_run *run, struct state *state,
                                       const struct runner *runner, struct exit exit, bool has_default) {
    struct expr_pool *pool = run->driver->machine.pool;
    struct value guard = runner->outcome.guard;
    if (guard.expr && run->driver->replay) guard = value_of(path_evaluate(run->driver->replay, guard.expr));
    struct state *taken = NULL;
    struct exit side = exit;
    bool is_open = state->options & OPTION_LAZY_SOLVES || is_inspected(run->step, state, WARREN_EVENT_EXIT) ||
                   is_inspected(run->step, state, WARREN_EVENT_CONSTRAINTS);
    side.adds_guard = exit.adds_guard = true;
    if (guard.expr && !is_open) {
        struct driver *driver = run->driver;
        unsigned siblings = driver->siblings->len;
        driver_enter(driver, state);
        bool holds = machine_decide(&driver->machine, guard);
        struct state *own = driver_leave(driver);
        bool has_forked = driver->siblings->len > siblings;
        struct state *other =
            has_forked ? g_ptr_array_steal_index(driver->siblings, siblings) : state_copy(own);
        if (!has_forked) path_require(other->path, expr_constant(pool, 1, 0));
        other->forked_at = exit.instruction;
        taken = holds ? own : other;
        state = holds ? other : own;
        side.adds_guard = exit.adds_guard = false;
    } else {
        taken = state_copy(state);
    }
    taken->address = runner->last->taken;
    side.guard = guard;
    exit.guard = value_not(pool, guard);
    side.shows_guard = exit.shows_guard = side.is_conditional = true;
    side.jumpkind = jumpkind_of(runner->last->taken_jump);
    side.statement = runner->last->branch_statement;
    struct warren_error *error = exits_add(run->step, taken, side);
    if (!error && has_default) return exits_add(run->step, state, exit);
    state_free(state);
    return error;
}

/* Consumes a state that has faulted. */
static struct warren_error *add_fault(struct block_run *run, struct state *state, struct exit exit) {
    g_autoptr(GPtrArray) states = state_array_new();
    API_TRY(run_layer(states, run->step->project, state, &failure_layer));
    for (unsigned i = 0; i < states->len; i++)
        API_TRY(exits_add(run->step, g_steal_pointer(&states->pdata[i]), exit));
    return NULL;
}

static struct warren_error *add_exits(struct block_run *run, struct runner *runner) {
    struct warren_successors *step = run->step;
    struct exit exit = exit_of_step(step, WARREN_JUMP_BORING);
    exit.instruction = run->block->addresses[runner->at];
    exit.actions = runner->actions;
    if (is_inspected(step, runner->state, WARREN_EVENT_IRSB) && runner->outcome.reached_end)
        API_TRY(inspect_bare(
            step, runner->state,
            &(struct warren_inspection){WARREN_EVENT_IRSB, WARREN_AFTER,
                                        .attributes = {attribute_number(step, run->shape.address)}}));
    struct state *state = g_steal_pointer(&runner->state);
    if (!runner->outcome.reached_end) {
        exit.is_conditional = true;
        return state->phase == PHASE_FAULTING ? add_fault(run, state, exit) : exits_add(step, state, exit);
    }
    bool has_default = !run->is_sliced || keeps(run->parameters, STEP_DEFAULT_EXIT);
    exit.statement = has_default ? WARREN_DEFAULT_STATEMENT : WARREN_NO_STATEMENT;
    if (has_default) exit.jumpkind = jumpkind_of(run->block->jump);
    if (runner->last && runner->last->is_branch && !path_is_pending(state->path))
        return add_branch(run, state, runner, exit, has_default);
    if (!has_default) {
        unsigned at = runner->at;
        while (at && is_sliced_away(run, at)) at--;
        state_jump(state, value_of(run->block->addresses[at]));
    }
    return exits_add(step, state, exit);
}

static int by_exit(const void *first, const void *second) {
    const struct runner *a = first, *b = second;
    unsigned one = a->at * 2 + a->outcome.reached_end, other = b->at * 2 + b->outcome.reached_end;
    return one != other ? (one > other) - (one < other) : (a->rank > b->rank) - (a->rank < b->rank);
}

static void set_artifacts(struct block_run *run, unsigned first, unsigned end) {
    const struct step_block *block = run->block;
    struct warren_artifacts *artifacts = &run->step->artifacts;
    size_t list_size = (end - first) * sizeof(uint64_t);
    uint8_t *both = g_malloc(list_size + block->size);
    g_free((void *)artifacts->insn_addrs);
    artifacts->insn_addrs = memcpy(both, block->addresses + first, list_size);
    artifacts->insn_count = end - first;
    artifacts->irsb_size = block->size;
    artifacts->irsb_direct_next = block->is_direct;
    artifacts->irsb_default_jumpkind = jumpkind_of(block->jump);
    run->step->code = memcpy(both + list_size, block->code, block->size);
    run->step->block_address = run->shape.address;
}

static struct warren_error *run_block(struct block_run *run) {
    struct warren_successors *step = run->step;
    const struct warren_step_parameters *parameters = run->parameters;
    API_TRY(raise_on_step(
        step, (struct warren_inspection){WARREN_EVENT_IRSB, WARREN_BEFORE,
                                         .attributes = {attribute_number(step, run->shape.address)}}));
    if (step->state->state->address != step->address.number || step->state->state->phase != PHASE_RUNNING)
        return exits_add(step, state_copy(step->state->state), exit_of_step(step, WARREN_JUMP_BORING));
    unsigned first = 0;
    if (step_options(step, step->state->state) & OPTION_SUPER_FASTPATH &&
        run->block->count > FASTPATH_INSTRUCTIONS) {
        first = run->block->count - FASTPATH_INSTRUCTIONS;
        step_depart(step, "only the last four instructions of a block were run (SUPER_FASTPATH)");
    }
    run->is_sliced = parameters->skip_stmts || parameters->has_last_stmt || parameters->whitelist;
    if (run->is_sliced) step_depart(step, "only some statements of a block were run");
    struct state *state = state_copy(step->state->state);
    state->address = run->block->addresses[first];
    run->is_piecewise = run->is_sliced || (parameters->has_opt_level && !parameters->opt_level) ||
                        watch_is_needed(step, state);
    if (run->is_piecewise) watch_init(&run->watch, step);
    add_runner(run, state, run->is_piecewise ? actions_new(NULL, 0) : NULL);
    API_TRY(run_all(run));

    if (run->count == 1 && run->runners->state->phase == PHASE_FAILED && run->runners->at == first) {
        g_autoptr(warren_state) failed = state_wrap(step->project, g_steal_pointer(&run->runners->state));
        return step_failure(step->project, failed);
    }
    if (run->count > 1) qsort(run->runners, run->count, sizeof *run->runners, by_exit);
    set_artifacts(run, first, run->runners[run->count - 1].at + 1);
    for (unsigned i = 0; i < run->count; i++) API_TRY(add_exits(run, &run->runners[i]));
    return NULL;
}

/* There is no instruction here that is whole and concrete. The worker's layer faults, or forks on a byte. */
static struct warren_error *run_no_block(struct block_run *run) {
    struct warren_successors *step = run->step;
    driver_enter(run->driver, step->state->state);
    bool is_cut = run->shape.code ||
                  step_cache_get(run->cache, &(struct step_shape){run->shape.address, NULL, LIFT_MAX_BYTES,
                                                                  .max_instructions = 1});
    driver_leave(run->driver);
    if (is_cut)
        return api_error(WARREN_ERROR_EXECUTION, "the block at 0x%" PRIx64 " has no whole instruction",
                         run->shape.address);
    return take_plain_step(step, &vex_layer);
}

struct warren_error *block_process(void *context G_GNUC_UNUSED, struct warren_successors *step,
                                   const struct warren_step_parameters *parameters) {
    const struct state *state = step->state->state;
    if (state->address_space || (state->phase != PHASE_RUNNING && state->phase != PHASE_JUMPING)) return NULL;
    step->is_processed = true;
    if (state->phase == PHASE_JUMPING)
        return exits_add(step, state_copy(state), exit_of_step(step, WARREN_JUMP_BORING));
    struct stepping *stepping = step->project->stepping;
    if (!stepping->blocks) stepping->blocks = step_cache_new(step->project->driver);
    step_cache_trim(stepping->blocks);

    step->address.number = state->address; /* a layer may have moved it */
    uint64_t address = parameters->irsb ? warren_block_addr(parameters->irsb) : state->address;
    struct block_run run = {step,
                            parameters,
                            step->project->driver,
                            stepping->blocks,
                            shape_of(parameters, address),
                            .runners = run.few,
                            .room = G_N_ELEMENTS(run.few)};
    if (run.shape.code) step_depart(step, "code that was given in place of the program's");
    stepping->is_in_block = true;
    struct warren_error *error = lift(&run);
    if (!error) error = run.block ? run_block(&run) : run_no_block(&run);
    stepping->is_in_block = false;
    for (unsigned i = 0; i < run.count; i++) {
        state_free(run.runners[i].state);
        if (run.runners[i].actions) g_ptr_array_unref(run.runners[i].actions);
    }
    if (run.runners != run.few) g_free(run.runners);
    watch_clear(&run.watch);
    return error;
}
