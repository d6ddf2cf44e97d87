#include "client/lib/manager/parcel.h"

#include "worker/explore/outcome.h"

enum { PARCEL_BYTES = 32 << 20, STEP_BLOCKS = 1 << 16, SPARE_BLOCKS = 10000 };

void parcel_init(struct parcel *parcel, struct warren_project *project) {
    *parcel = (struct parcel){project, *project->spec, project->search->plan, NULL};
    parcel->spec.keeps_records = true;
    parcel->plan.spec = &parcel->spec;
    parcel->report = report_new(&parcel->plan, project->engine, project->search->codec);
}

void parcel_release(struct parcel *parcel) { report_free(parcel->report); }

static void add_item(struct parcel *parcel, const struct parcel_item *item) {
    struct state *state = item->state->state;
    if (item->category == PB__CATEGORY__CATEGORY_ACTIVE || path_is_pending(state->path)) {
        report_active(parcel->report, &(struct entry){.state = state}, 0)->category = item->category;
        return;
    }
    driver_enter(parcel->project->driver, state_copy(state));
    g_autofree char *reason = outcome_reason(parcel->project->engine);
    report_finished(parcel->report, item->category, reason, NULL);
    state_free(driver_leave(parcel->project->driver));
}

Pb__SimSuccessors *parcel_pack(struct parcel *parcel, const struct parcel_item *items, size_t count) {
    state_codec_forget(parcel->project->search->codec);
    for (size_t i = 0; i < count && report_size(parcel->report) < PARCEL_BYTES; i++)
        add_item(parcel, &items[i]);
    Pb__SimSuccessors *message = (Pb__SimSuccessors *)report_finish(parcel->report);
    for (size_t i = 0; i < message->n_successors; i++) {
        Pb__Summary *summary = message->successors[i]->summary;
        if (!items[i].error) continue;
        summary->error_code = warren_error_code(items[i].error);
        summary->reason = (char *)warren_error_message(items[i].error);
        summary->trace = (char *)warren_error_trace(items[i].error);
    }
    return message;
}

Pb__Successor *parcel_keep(const struct client_state *state, struct arena *arena) {
    Pb__Successor *stored = arena_message(arena, &pb__successor__descriptor);
    stored->category = state->category;
    stored->summary = arena_message(arena, &pb__summary__descriptor);
    stored->summary->block_count = state->summary->block_count;
    stored->summary->error_code = state->summary->error_code;
    stored->summary->reason = arena_copy(arena, state->summary->reason, strlen(state->summary->reason));
    stored->summary->trace = arena_copy(arena, state->summary->trace, strlen(state->summary->trace));
    stored->record =
        (ProtobufCBinaryData){state->record.len, arena_copy(arena, state->record.data, state->record.len)};
    if (!state->record.len && state->outcome) stored->outcome = arena_pack(arena, &state->outcome->base);
    return stored;
}

struct warren_error *parcel_error(const Pb__Summary *summary) {
    struct warren_error *error =
        warren_error_new(summary->error_code ? summary->error_code : WARREN_ERROR_EXECUTION, summary->reason);
    warren_error_set_trace(error, summary->trace);
    return error;
}

/* ---- Running a path again ---- */

static struct warren_content content_of(ProtobufCBinaryData bytes) {
    return (struct warren_content){.data = bytes.len ? bytes.data : (const void *)"", .size = bytes.len};
}

static struct warren_content *contents_of(Pb__NamedBytes *const *list, size_t count, struct arena *arena) {
    struct warren_content *contents = ARENA_NEW(arena, struct warren_content, count + 1);
    for (size_t i = 0; i < count; i++) {
        contents[i] = content_of(list[i]->value);
        contents[i].name = arena_copy(arena, list[i]->name.data, list[i]->name.len);
    }
    return contents;
}

static struct warren_error *start_with_inputs(struct warren_state **state, struct warren_project *project,
                                              const Pb__Outcome *outcome, struct arena *arena) {
    struct warren_content input = content_of(outcome->standard_input);
    struct warren_content *arguments = ARENA_NEW(arena, struct warren_content, outcome->n_arguments + 1);
    for (size_t i = 0; i < outcome->n_arguments; i++) arguments[i] = content_of(outcome->arguments[i]);
    struct warren_state_options options = {sizeof options,
                                           &input,
                                           arguments,
                                           outcome->n_arguments,
                                           contents_of(outcome->environment, outcome->n_environment, arena),
                                           outcome->n_environment,
                                           contents_of(outcome->files, outcome->n_files, arena),
                                           outcome->n_files};
    return warren_project_entry_state(state, project, &options);
}

/* Variables for the symbols that the path will make, each with the one value that it had. */
static void declare_symbols(struct path *path, const Pb__Outcome *outcome) {
    for (size_t i = 0; i < outcome->n_symbols; i++) {
        ProtobufCBinaryData value = outcome->symbols[i]->value;
        for (size_t k = 0; k < value.len && path_variable_count(path) < PATH_MAX_VARIABLES; k++) {
            uint8_t allowed[32] = {0};
            allowed[value.data[k] / 8] = 1U << value.data[k] % 8;
            path_declare(path, 1, allowed);
        }
    }
}

static bool run_to_end(struct warren_project *project, const Pb__Successor *stored) {
    const struct targets *targets = project->search->plan.targets;
    const struct driver *driver = project->driver;
    while (driver->state->block_count <= 2 * stored->summary->block_count + SPARE_BLOCKS) {
        bool is_avoided = stored->category == PB__CATEGORY__CATEGORY_AVOIDED &&
                          targets_check(targets, project->engine) == MATCH_AVOID;
        if (is_avoided || state_has_ended(driver->state)) return driver->state->phase != PHASE_FAILED;
        engine_step(project->engine, targets_watch_blocks(targets) ? 1 : STEP_BLOCKS);
    }
    return false;
}

static struct warren_error *run_again(struct warren_state **state, struct warren_project *project,
                                      const Pb__Successor *stored) {
    SCOPED_ARENA(arena);
    struct driver *driver = project->driver;
    const Pb__Outcome *outcome =
        arena_unpack(&arena, &pb__outcome__descriptor, stored->outcome.data, stored->outcome.len);
    if (!outcome) return api_error(WARREN_ERROR_DAMAGED, "a path's outcome cannot be decoded");
    g_autoptr(warren_state) made = NULL;
    API_TRY(start_with_inputs(&made, project, outcome, &arena));
    struct path *values = path_copy(made->state->path);
    declare_symbols(values, outcome);
    driver->replay = values;
    driver_enter(driver, state_copy(made->state));
    bool has_arrived = run_to_end(project, stored);
    state_free(made->state);
    made->state = driver_leave(driver);
    driver->replay = NULL;
    path_free(made->state->path);
    made->state->path = values;
    if (!has_arrived)
        return api_error(WARREN_ERROR_EXECUTION,
                         "only the input of this path was kept, and it does not lead to the same end");
    *state = g_steal_pointer(&made);
    return NULL;
}

static struct warren_error *decode(struct warren_state **state, struct warren_project *project,
                                   ProtobufCBinaryData record, blob_fetcher *fetch, void *context) {
    g_autoptr(GArray) citations = g_array_new(false, false, sizeof(struct citation));
    GError *failure = NULL;
    struct blob_set *blobs = project->blobs;
    blob_set_swap_fetcher(blobs, &fetch, &context);
    struct state *decoded =
        state_decode(project->search->codec, record.data, record.len, citations, &failure);
    blob_set_swap_fetcher(blobs, &fetch, &context);
    if (decoded) *state = state_wrap(project, decoded);
    return api_error_from(failure);
}

struct warren_error *parcel_open(struct warren_state **state, struct warren_project *project,
                                 const Pb__Successor *stored, blob_fetcher *fetch, void *context) {
    if (stored->record.len)
        API_TRY(decode(state, project, stored->record, fetch, context));
    else if (stored->outcome.len)
        API_TRY(run_again(state, project, stored));
    else
        API_TRY(warren_project_entry_state(state, project, NULL));
    (*state)->category = stored->category;
    (*state)->was_stashed = true;
    return NULL;
}
