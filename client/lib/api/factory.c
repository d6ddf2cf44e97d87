/* Entry, blank and call states. */
#include "client/lib/api/base.h"
#include "worker/state/access.h"
#include "worker/state/call.h"

#include <inttypes.h>

#define ASSUMES_GIVEN "inputs that were given through the library"

enum { UNKNOWN_LOCALS_BYTES = 4096, MAX_START_STEPS = 1 << 24, MAX_CALL_ARGUMENTS = 64 };

struct warren_error *content_bind(struct given_input *input, struct warren_state *into,
                                  const struct warren_content *content, bool is_named, struct arena *arena) {
    API_REQUIRE(!is_named || (content->name && *content->name), "a file or a variable needs a name");
    API_REQUIRE(content->expr || content->data || !content->size, "an input has a size and no data");
    API_REQUIRE(warren_expr_width(content->expr) % 8 == 0, "an input must be whole bytes");
    size_t size = content->expr ? content->expr->width / 8 : content->size;
    API_REQUIRE(size <= GIVEN_MAX_BYTES, "an input has at most %d bytes", GIVEN_MAX_BYTES);
    g_autoptr(warren_expr) bound = NULL;
    if (content->expr) API_TRY(expr_bind(&bound, into, content->expr));
    struct value *bytes = ARENA_NEW(arena, struct value, size);
    for (size_t i = 0; i < size; i++)
        bytes[i] = bound ? expr_byte(bound, i) : value_of(((const uint8_t *)content->data)[i]);
    *input = (struct given_input){is_named ? content->name : "", bytes, size};
    return NULL;
}

static struct warren_error *load_given(struct warren_state **result, struct warren_project *project,
                                       const struct warren_state_options *options, struct arena *arena) {
    const struct {
        const struct warren_content *contents;
        size_t count;
    } kinds[GIVEN_KINDS] = {[GIVEN_STDIN] = {options->standard_input, options->standard_input != NULL},
                            [GIVEN_ARGUMENTS] = {options->arguments, options->argument_count},
                            [GIVEN_FILES] = {options->files, options->file_count},
                            [GIVEN_ENVIRONMENT] = {options->environment, options->environment_count}};
    /* The symbols come after the job's variables, which every way of loading declares alike. */
    g_autoptr(warren_state) names = state_wrap(project, state_copy(project->loaded));
    struct given_list lists[GIVEN_KINDS] = {0};
    bool is_any_given = false;
    for (enum given_kind kind = 0; kind < GIVEN_KINDS; kind++) {
        size_t count = kinds[kind].count;
        API_REQUIRE(kinds[kind].contents || !count, "a list of inputs has a count and no items");
        API_REQUIRE(count <= GIVEN_MAX_COUNT, "a list of inputs has at most %d items", GIVEN_MAX_COUNT);
        if (!kinds[kind].contents) continue;
        struct given_input *inputs = ARENA_NEW(arena, struct given_input, count + 1);
        for (size_t i = 0; i < count; i++)
            API_TRY(content_bind(&inputs[i], names, &kinds[kind].contents[i], kind >= GIVEN_FILES, arena));
        lists[kind] = (struct given_list){inputs, count};
        is_any_given = true;
    }
    if (!is_any_given) {
        *result = g_steal_pointer(&names);
        return NULL;
    }
    API_TRY(state_load(result, project, lists));
    struct state *state = (*result)->state;
    path_free(state->path);
    state->path = path_copy(names->state->path);
    state->symbols = note_share(names->state->symbols);
    state->variable_count = names->state->variable_count;
    state_assume(state, ASSUMES_GIVEN);
    state_edit(state);
    return NULL;
}

struct warren_error *warren_project_entry_state(struct warren_state **state, struct warren_project *project,
                                                const struct warren_state_options *options) {
    struct warren_state_options settings;
    API_NOT_NULL(state);
    API_NOT_NULL(project);
    API_OPTIONS(settings, options);
    struct arena arena = {0};
    struct warren_error *error = load_given(state, project, &settings, &arena);
    arena_release(&arena);
    return error;
}

/* Runs the program, without the user's hooks, to where --start would take over. */
static void start_library(struct machine *machine, void *context) {
    struct warren_project *project = context;
    struct driver *driver = driver_of(machine);
    uint64_t goal = steering_first_place(project->search->plan.steering), forks = driver->forks;
    jmp_buf unwind;
    memcpy(unwind, driver->unwind, sizeof unwind);
    project->is_starting = true;
    for (size_t left = MAX_START_STEPS;
         left && machine->address != goal && driver->forks == forks && !state_has_ended(driver->state);
         left--)
        engine_step(project->engine, 1);
    project->is_starting = false;
    memcpy(driver->unwind, unwind, sizeof unwind);
    if (driver->forks != forks) machine_fail(machine, "the program depends on its input before main");
    if (machine->address != goal || state_has_ended(driver->state))
        machine_fail(machine, "the program does not get to main");
}

static void forget_frame(struct machine *machine, void *address) {
    struct driver *driver = driver_of(machine);
    steering_start_at(machine, *(const uint64_t *)address);
    uint64_t bottom = machine->registers[machine->arch->stack_pointer].bits - UNKNOWN_LOCALS_BYTES;
    uint32_t first = driver_symbol(driver, "start:locals", UNKNOWN_LOCALS_BYTES);
    for (uint32_t i = 0; i < UNKNOWN_LOCALS_BYTES; i++)
        access_poke(machine, bottom + i, 1, driver_variable(driver, first + i));
    driver->state->has_entered = true;
}

static struct warren_error *make_blank(struct warren_state **result, struct warren_project *project,
                                       uint64_t address, const struct warren_state_options *options,
                                       const char *kind) {
    API_NOT_NULL(result);
    API_NOT_NULL(project);
    API_REQUIRE(address <= bits_mask(warren_project_bits(project)), "the address is wider than a word");
    g_autoptr(warren_state) state = NULL;
    API_TRY(warren_project_entry_state(&state, project, options));
    g_autoptr(warren_error) unstarted = state_act(state, start_library, project);
    project->is_starting = false;
    /* Summaries have their data from the load, so they can do without the program's start. */
    if (unstarted && project->spec->libc != PB__LIBC_MODE__LIBC_SUMMARY) return g_steal_pointer(&unstarted);
    if (unstarted)
        state_assume(state->state, "that the program's initialisers, which cannot be run, do not matter");
    API_TRY(state_act(state, forget_frame, &address));
    g_autofree char *place = NULL;
    API_TRY(warren_project_describe_addr(&place, project, address));
    g_autofree char *assumption = g_strdup_printf("a %s state at %s", kind, place);
    state_assume(state->state, assumption);
    state_edit(state->state);
    state->state->block_count = state->state->steered_block = 0;
    *result = g_steal_pointer(&state);
    return NULL;
}

struct warren_error *warren_project_blank_state(struct warren_state **state, struct warren_project *project,
                                                uint64_t address,
                                                const struct warren_state_options *options) {
    return make_blank(state, project, address, options, "blank");
}

struct call {
    struct value arguments[MAX_CALL_ARGUMENTS];
    size_t count;
};

static void enter(struct machine *machine, void *context) {
    const struct call *call = context;
    call_enter(machine, value_of(machine->address), call->arguments, call->count, STEERING_RETURN_ADDRESS);
}

struct warren_error *warren_project_call_state(struct warren_state **state, struct warren_project *project,
                                               uint64_t function, struct warren_expr *const *arguments,
                                               size_t count, const struct warren_state_options *options) {
    API_NOT_NULL(state);
    API_REQUIRE(arguments || !count, "arguments is NULL");
    API_REQUIRE(count <= MAX_CALL_ARGUMENTS, "a call has at most %d arguments", MAX_CALL_ARGUMENTS);
    g_autoptr(warren_state) made = NULL;
    API_TRY(make_blank(&made, project, function, options, "call"));
    struct call call = {.count = count};
    for (size_t i = 0; i < count; i++) API_TRY(expr_import_word(&call.arguments[i], made, arguments[i]));
    API_TRY(state_act(made, enter, &call));
    state_edit(made->state);
    *state = g_steal_pointer(&made);
    return NULL;
}
