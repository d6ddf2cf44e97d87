/* Adding a successor, in the order that angr has: the exit event, the guard, the history and the call stack,
 * the fork event, the choice of list, and the exit event again. */
#include "client/lib/engine/step.h"
#include "worker/state/call.h"

static void free_state(gpointer state) { state_free(state); }
GPtrArray *state_array_new(void) { return g_ptr_array_new_with_free_func(free_state); }

void take_siblings(GPtrArray *states, struct driver *driver, unsigned first) {
    for (unsigned i = first; i < driver->siblings->len; i++)
        g_ptr_array_add(states, driver->siblings->pdata[i]);
    g_ptr_array_set_size(driver->siblings, (int)first);
}

struct exit exit_of_step(const struct warren_successors *step, enum warren_jumpkind jumpkind) {
    return (struct exit){value_of(1), .jumpkind = jumpkind, .statement = WARREN_NO_STATEMENT,
                         .instruction = step->address.number, .source = step->address.number};
}

/* ---- Symbolic targets ---- */

static int by_address(gconstpointer a, gconstpointer b) {
    uint64_t first = (*(struct state *const *)a)->address, second = (*(struct state *const *)b)->address;
    return (first > second) - (first < second);
}

static struct warren_error *resolve_target(struct warren_successors *step, struct warren_state *jumping,
                                           bool *has_targets) {
    g_autoptr(GPtrArray) states = state_array_new();
    API_TRY(run_layer(states, step->project, state_copy(jumping->state), &jump_layer));
    g_ptr_array_sort(states, by_address);
    for (unsigned i = 0; i < states->len; i++) {
        g_autoptr(warren_state) state = state_wrap(step->project, g_steal_pointer(&states->pdata[i]));
        if (path_is_pending(state->state->path)) continue;
        bool is_unconstrained = state->state->phase == PHASE_UNCONSTRAINED;
        successors_list(step, is_unconstrained ? WARREN_UNCONSTRAINED_SUCCESSORS : WARREN_FLAT_SUCCESSORS,
                        state);
        *has_targets |= !is_unconstrained;
    }
    return NULL;
}

static struct warren_error *classify(struct warren_successors *step, struct warren_state *handle,
                                     const struct exit *exit) {
    struct state *state = handle->state;
    uint32_t options = step_options(step, state);
    bool is_possible = !value_is(exit->guard, 0), is_listed = true;
    if (is_possible && path_is_pending(state->path) &&
        (!(options & OPTION_LAZY_SOLVES) || state->phase == PHASE_JUMPING))
        API_TRY(state_settle(&is_possible, state));
    if (is_possible && state->phase == PHASE_JUMPING &&
        options & (OPTION_NO_SYMBOLIC_JUMP_RESOLUTION | OPTION_NO_IP_CONCRETIZATION))
        state->phase = PHASE_UNCONSTRAINED;

    if (!is_possible) {
        successors_list(step, WARREN_UNSAT_SUCCESSORS, handle);
    } else if (state->phase == PHASE_UNCONSTRAINED) {
        successors_list(step, WARREN_UNCONSTRAINED_SUCCESSORS, handle);
        is_listed = false;
    } else if (state->phase == PHASE_JUMPING) {
        is_listed = false;
        API_TRY(resolve_target(step, handle, &is_listed));
    } else {
        successors_list(step, WARREN_FLAT_SUCCESSORS, handle);
    }
    if (is_listed && is_possible) successors_list(step, WARREN_SUCCESSORS, handle);
    if (is_listed) successors_list(step, WARREN_ALL_SUCCESSORS, handle);
    return NULL;
}

/* ---- Events and actions ---- */

static const struct expr *target_of(const struct warren_successors *step, const struct state *state) {
    struct value target = state->phase == PHASE_JUMPING ? state->operand : value_of(state->address);
    return value_expr(step->project->pool, target, warren_project_bits(step->project));
}

static struct warren_error *inspect_exit(struct warren_successors *step, struct warren_state *state,
                                         struct exit *exit, enum warren_when when) {
    struct expr_pool *pool = step->project->pool;
    bool is_open = when == WARREN_BEFORE;
    const struct expr *target = target_of(step, state->state), *guard = value_expr(pool, exit->guard, 1);
    bool can_move = is_open && state->state->phase <= PHASE_JUMPING && !state->state->address_space;
    struct warren_inspection event = {WARREN_EVENT_EXIT, when,
                                      .attributes = {{target, .is_writable = can_move},
                                                     {guard, .is_writable = is_open},
                                                     {expr_constant(pool, 8, exit->jumpkind),
                                                      warren_jumpkind_name(exit->jumpkind), is_open}}};
    API_TRY(inspect(step, state, &event));
    if (event.attributes[0].term != target) state_jump(state->state, value_of_expr(event.attributes[0].term));
    if (event.attributes[1].term != guard) {
        exit->guard = value_of_expr(event.attributes[1].term);
        exit->adds_guard = true;
    }
    const struct expr *jumpkind = event.attributes[2].term;
    API_REQUIRE(expr_is_constant(jumpkind) && jumpkind->parameter < WARREN_JUMPKINDS,
                "exit_jumpkind is set to no jumpkind");
    exit->jumpkind = (enum warren_jumpkind)jumpkind->parameter;
    return NULL;
}

static struct warren_error *add_guard(struct warren_successors *step, struct warren_state *state,
                                      struct exit *exit) {
    if (value_is(exit->guard, 1) || !(exit->adds_guard || exit->shows_guard)) return NULL;
    struct warren_inspection event = {
        WARREN_EVENT_CONSTRAINTS, WARREN_BEFORE,
        .attributes = {{value_expr(step->project->pool, exit->guard, 1), .is_writable = exit->adds_guard}}};
    bool is_seen = exit->guard.expr && is_inspected(step, state->state, WARREN_EVENT_CONSTRAINTS);
    if (is_seen) API_TRY(inspect(step, state, &event));
    const struct expr *guard = event.attributes[0].term;
    exit->guard = value_of_expr(guard);
    if (exit->adds_guard) {
        struct state *inner = state->state;
        uint32_t choice = (uint32_t)path_constraint_count(inner->path) * 2 + exit->is_conditional;
        if (exit->guard.expr) inner->lineage = lineage_extend(inner->lineage, choice);
        path_require(inner->path, guard);
    }
    event.when = WARREN_AFTER;
    event.attributes[0].is_writable = false;
    return is_seen ? inspect(step, state, &event) : NULL;
}

/* Returns the exit's actions with its own, or NULL if it has none of its own. */
static GPtrArray *track_exit(const struct warren_successors *step, const struct state *state,
                             const struct exit *exit) {
    uint32_t options = step_options(step, state);
    if (!(options & (OPTION_TRACK_JMP_ACTIONS | OPTION_TRACK_CONSTRAINT_ACTIONS))) return NULL;
    GPtrArray *actions = actions_new(exit->actions, exit->actions ? exit->actions->len : 0);
    const struct expr *guard = value_expr(step->project->pool, exit->guard, 1),
                      *target = target_of(step, state);
    struct warren_action action = {WARREN_ACTION_CONSTRAINT, .ins_addr = exit->instruction,
                                   .stmt_idx = exit->statement, .bits = 1};
    if (options & OPTION_TRACK_CONSTRAINT_ACTIONS && exit->guard.expr &&
        (exit->adds_guard || exit->shows_guard))
        actions_add(actions, &(struct action_record){action, 1, {guard}});
    action.type = WARREN_ACTION_EXIT;
    action.is_conditional = exit->is_conditional;
    action.bits = target->width;
    if (options & OPTION_TRACK_JMP_ACTIONS)
        actions_add(actions, &(struct action_record){action, 2, {target, guard}});
    return actions;
}

static struct warren_error *inspect_both(struct warren_successors *step, struct warren_state *state,
                                         enum warren_event kind, uint64_t function) {
    struct warren_inspection event = {kind, WARREN_BEFORE, .attributes = {attribute_number(step, function)}};
    API_TRY(inspect(step, state, &event));
    event.when = WARREN_AFTER;
    return inspect(step, state, &event);
}

/* Those that are news since the step began, the newest first. */
static struct warren_error *inspect_symbols(struct warren_successors *step, struct warren_state *state) {
    struct expr_pool *pool = step->project->pool;
    uint32_t known = step->state->state->variable_count;
    struct note *symbols = note_share(state->state->symbols);
    struct warren_error *error = NULL;
    for (const struct note *note = symbols; note && note->first >= known && !error; note = note->earlier) {
        const struct expr *term = note->count * 8 <= EXPR_MAX_WIDTH ? expr_variable(pool, note->first) : NULL;
        for (uint32_t i = 1; term && i < note->count; i++)
            term = expr_concat(pool, expr_variable(pool, note->first + i), term);
        struct warren_inspection event = {
            WARREN_EVENT_SYMBOLIC_VARIABLE, WARREN_AFTER,
            .attributes = {{.text = note->text}, attribute_number(step, note->count * 8ULL), {.term = term}}};
        error = inspect(step, state, &event);
    }
    note_release(symbols);
    return error;
}

/* Once for each stretch of pages that was not mapped when the step began. */
static struct warren_error *inspect_mappings(struct warren_successors *step, struct warren_state *state) {
    const struct memory *before = &step->state->state->memory;
    const struct region_list *mapped = state->state->memory.mapped;
    g_autoptr(GArray) news = g_array_new(false, false, sizeof(struct region));
    for (size_t i = 0; mapped != before->mapped && i < mapped->count; i++) {
        struct region rest = mapped->regions[i];
        for (size_t old = 0; old < before->mapped->count && rest.start < rest.end; old++) {
            const struct region *known = &before->mapped->regions[old];
            struct region gap = {.start = rest.start, .end = MIN(known->start, rest.end)};
            if (gap.start < gap.end) g_array_append_val(news, gap);
            rest.start = MAX(rest.start, known->end);
        }
        if (rest.start < rest.end) g_array_append_val(news, rest);
    }
    for (unsigned i = 0; i < news->len; i++) {
        const struct region *region = &g_array_index(news, struct region, i);
        struct warren_inspection event = {
            WARREN_EVENT_MEMORY_PAGE_MAP, WARREN_AFTER,
            .attributes = {attribute_number(step, region->start),
                           attribute_number(step, region->end - region->start)}};
        API_TRY(inspect(step, state, &event));
    }
    return NULL;
}

/* ---- One exit ---- */

/* What the jumpkind says happens next, unless something else is already under way. */
static void obey_jumpkind(struct state *state, enum warren_jumpkind jumpkind) {
    if (state->phase != PHASE_RUNNING) return;
    switch (jumpkind) {
    case WARREN_JUMP_SYSCALL: state->phase = PHASE_SYSTEM_CALL; break;
    case WARREN_JUMP_EXIT: state->phase = PHASE_EXITED; break;
    case WARREN_JUMP_SIGNAL:
    case WARREN_JUMP_NO_DECODE: state_fail(state, "the exit's jumpkind is a failure"); break;
    case WARREN_JUMP_NO_HOOK:
        if (state->steered_block != state->block_count + 1) state->hooked_block = state->block_count + 1;
        break;
    default: break;
    }
}

static enum warren_jumpkind jumpkind_of(const struct state *state, enum warren_jumpkind jumpkind) {
    switch (state->phase) {
    case PHASE_SYSTEM_CALL: return WARREN_JUMP_SYSCALL;
    case PHASE_EXITED:
    case PHASE_EXCLUDED: return WARREN_JUMP_EXIT;
    case PHASE_FAULTING:
    case PHASE_KILLED: return WARREN_JUMP_SIGNAL;
    case PHASE_FAILED: return WARREN_JUMP_NO_DECODE;
    default: return jumpkind;
    }
}

static struct warren_error *add(struct warren_successors *step, struct warren_state *state,
                                struct exit exit) {
    uint32_t events = state->state->breakpoints ? inspected_events(step, state->state) : 0;
    exit.jumpkind = jumpkind_of(state->state, exit.jumpkind);
    if (events >> WARREN_EVENT_SYMBOLIC_VARIABLE & 1) API_TRY(inspect_symbols(step, state));
    if (events >> WARREN_EVENT_MEMORY_PAGE_MAP & 1) API_TRY(inspect_mappings(step, state));
    if (events >> WARREN_EVENT_EXIT & 1) API_TRY(inspect_exit(step, state, &exit, WARREN_BEFORE));
    API_TRY(add_guard(step, state, &exit));
    obey_jumpkind(state->state, exit.jumpkind);

    g_autoptr(GPtrArray) actions = track_exit(step, state->state, &exit);
    if (actions) exit.actions = actions;
    struct call_change change = history_record(step, state, &exit);
    if (events && (change.pushes || change.pops))
        API_TRY(inspect_both(step, state, change.pushes ? WARREN_EVENT_CALL : WARREN_EVENT_RETURN,
                             change.function));
    if (events && step->lists[WARREN_SUCCESSORS].count && !value_is(exit.guard, 0))
        API_TRY(inspect(step, state, &(struct warren_inspection){WARREN_EVENT_FORK, .when = WARREN_AFTER}));
    if (step->is_edited) state_edit(state->state);
    API_TRY(classify(step, state, &exit));
    return events >> WARREN_EVENT_EXIT & 1 ? inspect_exit(step, state, &exit, WARREN_AFTER) : NULL;
}

static void return_unknown(struct machine *machine, void *result) {
    call_return(machine, *(struct value *)result);
}

/* Makes a state that has just entered a function leave it again, with a new symbol. */
static struct warren_error *skip_call(struct warren_state *state) {
    unsigned bits = warren_project_bits(state->project);
    g_autoptr(warren_expr) symbol = NULL;
    struct value result;
    API_TRY(warren_solver_bvs(&symbol, state, "fake_ret_value", bits));
    API_TRY(expr_import_word(&result, state, symbol));
    API_TRY(state_act(state, return_unknown, &result));
    state_assume(state->state, "a call that was skipped");
    state_edit(state->state);
    return NULL;
}

static struct warren_error *add_call(struct warren_successors *step, struct warren_state *state,
                                     struct exit exit, uint32_t options) {
    g_autoptr(warren_state) skipped = state_wrap(step->project, state_copy(state->state));
    API_TRY(skip_call(skipped));
    if (!(options & OPTION_CALLLESS)) {
        API_TRY(add(step, state, exit));
        exit.guard = value_of((options & OPTION_TRUE_RET_EMULATION_GUARD) != 0);
        exit.adds_guard = true;
    }
    exit.jumpkind = options & OPTION_CALLLESS ? WARREN_JUMP_RET : WARREN_JUMP_FAKE_RET;
    return add(step, skipped, exit);
}

struct warren_error *exits_add(struct warren_successors *step, struct state *state, struct exit exit) {
    g_autoptr(warren_state) handle = state_wrap(step->project, state);
    if (exit.jumpkind == WARREN_JUMP_CALL && state->phase <= PHASE_JUMPING && !path_is_pending(state->path) &&
        state->options & (OPTION_CALLLESS | OPTION_DO_RET_EMULATION))
        return add_call(step, handle, exit, state->options);
    return add(step, handle, exit);
}

struct warren_error *warren_successors_add_successor(struct warren_successors *successors,
                                                     struct warren_state *state,
                                                     const struct warren_exit *exit) {
    struct warren_exit given;
    API_NOT_NULL(successors);
    API_STATE_OF(successors->project, state);
    API_OPTIONS(given, exit);
    API_REQUIRE((unsigned)given.jumpkind < WARREN_JUMPKINDS, "there is no such jumpkind");
    API_REQUIRE(given.target || given.address.space ||
                    given.address.number <= bits_mask(warren_project_bits(state->project)),
                "the address is wider than a word");
    const struct expr *guard = NULL;
    struct value target = value_of(0);
    if (given.guard) API_TRY(expr_import(&guard, state, given.guard, 1));
    if (given.target) API_TRY(expr_import_word(&target, state, given.target));

    struct exit own = exit_of_step(successors, given.jumpkind);
    if (guard) own.guard = value_of_expr(guard);
    own.adds_guard = !given.no_add_guard;
    if (given.has_exit_stmt_idx) own.statement = given.exit_stmt_idx;
    if (given.has_exit_ins_addr) own.instruction = given.exit_ins_addr;
    if (given.has_source) own.source = given.source;
    own.is_conditional = guard && !successors->lists[WARREN_ALL_SUCCESSORS].count;
    if (given.target)
        state_jump(state->state, target);
    else
        state_go_to(state->state, given.address);
    state->state->block_count++;
    g_autofree char *layer = successors->user_layer
                                 ? g_strdup_printf("the layer \"%s\"", successors->user_layer->options.name)
                                 : NULL;
    state_note_change(state, layer ? layer : ASSUMES_CHANGED);
    return add(successors, state, own);
}
