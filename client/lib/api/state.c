#include "client/lib/api/base.h"

#include <inttypes.h>

/* ---- Handles ---- */

static struct warren_state *wrap(struct warren_project *project, struct state *state) {
    struct warren_state *handle = g_new(struct warren_state, 1);
    *handle = (struct warren_state){1, project, state, .link = {.data = handle},
                                    .holds_project = !project->is_in_plugin};
    if (handle->holds_project) warren_project_ref(project);
    g_queue_push_tail_link(&project->states, &handle->link);
    return handle;
}

struct warren_state *state_wrap(struct warren_project *project, struct state *state) {
    if (state->phase != PHASE_UNSTARTED) return wrap(project, state);
    state_free(state);
    return wrap(project, state_copy(project->loaded));
}

struct state *state_unwrap(struct warren_state *handle) {
    struct state *state =
        handle->references == 1 ? g_steal_pointer(&handle->state) : state_copy(handle->state);
    warren_state_unref(handle);
    return state;
}

static void load(struct machine *machine, void *given) { engine_load(machine, given); }

struct warren_error *state_load(struct warren_state **state, struct warren_project *project,
                                const struct given_list *given) {
    struct driver *driver = project->driver;
    g_autoptr(warren_state) handle =
        wrap(project, state_new(driver->machine.arch, &driver->memory, driver->solver));
    API_TRY(state_act(handle, load, (void *)given));
    *state = g_steal_pointer(&handle);
    return NULL;
}

struct warren_state *warren_state_ref(struct warren_state *state) {
    if (state) state->references++;
    return state;
}

void warren_state_unref(struct warren_state *state) {
    if (!state || --state->references) return;
    g_queue_unlink(&state->project->states, &state->link);
    state_free(state->state);
    if (state->holds_project) warren_project_unref(state->project);
    g_free(state);
}

struct warren_project *warren_state_project(const struct warren_state *state) {
    return state ? state->project : NULL;
}

struct warren_error *warren_state_copy(struct warren_state **copy, struct warren_state *state) {
    API_NOT_NULL(copy);
    API_NOT_NULL(state);
    *copy = wrap(state->project, state_copy(state->state));
    return NULL;
}

void state_assume_change(struct warren_state *handle, const char *what) {
    const char *hook = handle->project->hook_assumption;
    state_assume(handle->state, hook ? hook : what);
}

/* A plugin's changes are made again by a replay. */
void state_note_change(struct warren_state *handle, const char *what) {
    handle->changes++;
    state_assume_change(handle, what);
    if (!handle->project->is_in_plugin) state_edit(handle->state);
}

/* ---- Running code on one ---- */

static bool attempt(struct driver *driver, void (*action)(struct machine *machine, void *context),
                    void *context) {
    arena_reset(&driver->machine.scratch);
    if (_setjmp(driver->unwind) != 0) return false;
    action(&driver->machine, context);
    return true;
}

static struct warren_error *failure_of(const struct state *state) {
    if (state->phase == PHASE_FAILED) return warren_error_new(WARREN_ERROR_EXECUTION, state->reason);
    if (state->phase != PHASE_FAULTING || state->operand.expr)
        return api_error(WARREN_ERROR_EXECUTION, "the access would fault");
    return api_error(WARREN_ERROR_EXECUTION, "nothing is mapped at 0x%" PRIx64, state->operand.bits >> 8);
}

static struct warren_error *act(struct warren_state *handle,
                                void (*action)(struct machine *machine, void *context), void *context,
                                bool keeps) {
    struct driver *driver = handle->project->driver;
    struct driver_pause pause;
    struct state *paused = driver->state ? driver_pause(driver, &pause) : NULL;
    unsigned siblings = driver->siblings->len;
    driver_enter(driver, state_copy(handle->state));
    bool is_done = attempt(driver, action, context);
    struct state *acted = driver_leave(driver);
    struct warren_error *error = is_done ? NULL : failure_of(acted);
    if (!error && driver->siblings->len > siblings)
        error = api_error(WARREN_ERROR_VALUE, "an address or a condition has several values");
    while (driver->siblings->len > siblings)
        state_free(g_ptr_array_steal_index(driver->siblings, driver->siblings->len - 1));
    state_free(keeps && !error ? handle->state : acted);
    if (keeps && !error) handle->state = acted;
    if (paused) driver_resume(driver, &pause, paused);
    return error;
}

struct warren_error *state_act(struct warren_state *handle,
                               void (*action)(struct machine *machine, void *context), void *context) {
    return act(handle, action, context, true);
}

struct warren_error *state_look(struct warren_state *handle,
                                void (*action)(struct machine *machine, void *context), void *context) {
    return act(handle, action, context, false);
}

void state_lend(struct loan *loan, struct warren_project *project) {
    project->callbacks++;
    loan->handle = wrap(project, driver_pause(project->driver, &loan->pause));
}

void state_take_back(struct loan *loan) {
    struct warren_state *handle = g_steal_pointer(&loan->handle);
    struct warren_project *project = handle->project;
    driver_resume(project->driver, &loan->pause, state_unwrap(handle));
    project->callbacks--;
}

/* ---- Where it is ---- */

enum warren_status warren_state_status(const struct warren_state *state) {
    static const enum warren_status statuses[PHASE_COUNT] = {[PHASE_EXITED] = WARREN_EXITED,
                                                             [PHASE_KILLED] = WARREN_CRASHED,
                                                             [PHASE_FAILED] = WARREN_FAILED,
                                                             [PHASE_UNCONSTRAINED] = WARREN_UNCONSTRAINED,
                                                             [PHASE_EXCLUDED] = WARREN_EXCLUDED};
    return state ? statuses[state->state->phase] : WARREN_RUNNING;
}

struct warren_error *warren_state_exit_code(struct warren_expr **code, struct warren_state *state) {
    API_NOT_NULL(code);
    API_NOT_NULL(state);
    API_REQUIRE(state->state->phase == PHASE_EXITED, "the state has not exited");
    *code = expr_export_value(state, state->state->operand, 8);
    return NULL;
}

int warren_state_signal(const struct warren_state *state) {
    return warren_state_status(state) == WARREN_CRASHED ? (int)state->state->operand.bits : 0;
}

struct warren_error *warren_state_addr(struct warren_address *address, struct warren_state *state) {
    API_NOT_NULL(address);
    API_NOT_NULL(state);
    const struct state *inner = state->state;
    struct warren_address result = state_place(inner);
    if (inner->phase == PHASE_JUMPING || inner->phase == PHASE_UNCONSTRAINED) {
        g_autoptr(warren_expr) target = expr_export_value(state, inner->operand, 64);
        API_TRY(warren_solver_eval_one(&result.number, state, target, NULL));
    }
    *address = result;
    return NULL;
}

void state_jump(struct state *state, struct value target) {
    state->phase = target.expr ? PHASE_JUMPING : PHASE_RUNNING;
    state->operand = target.expr ? target : value_of(0);
    if (!target.expr) state->address = target.bits;
    state->address_space = state->jump_targets = 0;
    state->address_fields[0] = state->address_fields[1] = state->steered_block = state->hooked_block = 0;
}

struct warren_error *warren_state_set_addr(struct warren_state *state, struct warren_address address) {
    API_NOT_NULL(state);
    API_REQUIRE(address.space || address.number <= bits_mask(warren_project_bits(state->project)),
                "the address is wider than a word");
    state_go_to(state->state, address);
    state_note_change(state, ASSUMES_CHANGED);
    return NULL;
}

const char *warren_state_assumes(const struct warren_state *state, size_t index) {
    if (!state) return NULL;
    const GPtrArray *options = state->project->search->plan.steering->assumptions;
    if (index < options->len) return options->pdata[index];
    index -= options->len;
    const struct note *note = state->state->assumptions;
    size_t count = note_count(note);
    if (index >= count) return NULL;
    while (--count > index) note = note->earlier;
    return note->text;
}

/* ---- Slots ---- */

G_STATIC_ASSERT((int)WARREN_MAX_SLOT_BYTES == SLOT_MAX_BYTES && (int)WARREN_MAX_SLOTS == SLOT_MAX_COUNT);

const void *warren_globals_get(size_t *size, const struct warren_state *state, const char *name) {
    const struct slot *slot = state && name ? slot_find(state->state->slots, name) : NULL;
    if (size) *size = slot ? slot->size : 0;
    return slot ? slot->data : NULL;
}

struct warren_error *warren_globals_set(struct warren_state *state, const char *name, const void *data,
                                        size_t size) {
    enum { MAX_NAME = 256 };
    API_NOT_NULL(state);
    API_NOT_NULL(name);
    API_REQUIRE(strlen(name) <= MAX_NAME && g_utf8_validate(name, -1, NULL),
                "a name is up to %d bytes of UTF-8", MAX_NAME);
    API_REQUIRE(size <= SLOT_MAX_BYTES, "a slot has at most %d bytes", SLOT_MAX_BYTES);
    struct slot **slots = &state->state->slots;
    API_REQUIRE(!data || slot_find(*slots, name) || slot_count(*slots) < SLOT_MAX_COUNT,
                "a state has at most %d slots", SLOT_MAX_COUNT);
    *slots = slot_set(*slots, name, data, size);
    state->changes++;
    return NULL;
}

const char *warren_globals_name(const struct warren_state *state, size_t index) {
    const struct slot *slot = state ? state->state->slots : NULL;
    while (slot && index--) slot = slot->next;
    return slot ? slot->name : NULL;
}
