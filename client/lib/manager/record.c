/* Error records. */
#include "client/lib/manager/depot.h"
#include "worker/engine/backtrace.h"

struct warren_error_record {
    size_t references;
    struct warren_state *state;
    struct warren_error *error;
};

struct telling {
    struct engine *engine;
    char *(*tell)(struct engine *engine);
    char *text;
};

static void run_teller(struct machine *machine G_GNUC_UNUSED, void *context) {
    struct telling *telling = context;
    telling->text = telling->tell(telling->engine);
}

char *state_tell(struct warren_state *state, char *(*tell)(struct engine *engine)) {
    struct telling telling = {state->project->engine, tell, NULL};
    warren_error_free(state_look(state, run_teller, &telling));
    return telling.text;
}

static char *tell_trace(struct engine *engine) {
    uint64_t calls[16];
    size_t count = backtrace_calls(&engine->driver->machine, calls, G_N_ELEMENTS(calls));
    GString *text = g_string_new(NULL);
    g_string_printf(text, "at %s\n", engine_place(engine, engine->driver->machine.address));
    for (size_t i = 0; i < count; i++)
        g_string_append_printf(text, "called from %s\n", engine_place(engine, calls[i]));
    return g_string_free(text, false);
}

char *state_trace(struct warren_state *state) {
    char *text = state_tell(state, tell_trace);
    return text ? text : g_strdup("");
}

struct warren_error *warren_error_record_new(struct warren_error_record **record, struct warren_state *state,
                                             const struct warren_error *error) {
    API_NOT_NULL(record);
    API_NOT_NULL(state);
    API_NOT_NULL(error);
    struct warren_error_record *made = g_new(struct warren_error_record, 1);
    *made = (struct warren_error_record){1, warren_state_ref(state), warren_error_copy(error)};
    g_autofree char *trace = *warren_error_trace(error) ? NULL : state_trace(state);
    if (trace) warren_error_set_trace(made->error, trace);
    *record = made;
    return NULL;
}

struct warren_error_record *warren_error_record_ref(struct warren_error_record *record) {
    if (record) record->references++;
    return record;
}

void warren_error_record_unref(struct warren_error_record *record) {
    if (!record || --record->references) return;
    warren_state_unref(record->state);
    warren_error_free(record->error);
    g_free(record);
}

struct warren_state *warren_error_record_state(const struct warren_error_record *record) {
    return record ? record->state : NULL;
}
const struct warren_error *warren_error_record_error(const struct warren_error_record *record) {
    return record ? record->error : NULL;
}

struct warren_error *warren_error_record_reraise(const struct warren_error_record *record) {
    API_NOT_NULL(record);
    return warren_error_copy(record->error);
}

/* ---- A manager's ---- */

void manager_keep_record(struct warren_manager *manager, struct warren_error_record *record) {
    ledger_count(&manager->ledger, PB__CATEGORY__CATEGORY_ERRORED, warren_error_message(record->error));
    g_ptr_array_add(manager->errors, warren_error_record_ref(record));
    manager->ledger.now.errors = manager->errors->len;
}

struct warren_error *manager_record(struct warren_manager *manager, struct warren_state *state,
                                    const struct warren_error *error,
                                    const struct warren_step_options *options) {
    g_autoptr(warren_error_record) record = NULL;
    API_TRY(warren_error_record_new(&record, state, error));
    if (!options || !options->error_list) {
        manager_keep_record(manager, record);
        return NULL;
    }
    ledger_count(&manager->ledger, PB__CATEGORY__CATEGORY_ERRORED, warren_error_message(error));
    return options->error_list(options->context, record);
}

size_t warren_manager_errored_count(const struct warren_manager *manager) {
    return manager ? manager->errors->len : 0;
}

struct warren_error *warren_manager_errored(struct warren_error_record **record,
                                            struct warren_manager *manager, size_t index) {
    API_NOT_NULL(record);
    API_NOT_NULL(manager);
    API_TRY(manager_catch_up(NULL, manager));
    API_REQUIRE(index < manager->errors->len, "there are %u error records, so none at %zu",
                manager->errors->len, index);
    struct warren_error_record **known = (struct warren_error_record **)&manager->errors->pdata[index];
    if (!*known) {
        const struct rope *leaf = rope_leaf(manager->stored_errors, &index);
        API_TRY(shelf_get_record(known, leaf->shelf, leaf->first + index));
    }
    *record = warren_error_record_ref(*known);
    return NULL;
}
