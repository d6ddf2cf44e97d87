/* `debug`: the library's prompt, at a stored state. The job is not touched. */
#include "client/cli/command.h"
#include "client/lib/manager/parcel.h"

static GBytes *fetch_blob(void *context, const struct blob_id *id, GError **error) {
    const struct invocation *invocation = context;
    return client_fetch_blob(invocation->client, invocation->job, id, error);
}

static struct warren_error *debug(struct invocation *invocation, const Pb__Successor *stored) {
    g_autoptr(warren_project) project = NULL;
    g_autoptr(warren_state) state = NULL;
    API_TRY(project_of_job(&project, invocation->client, invocation->job, invocation->options->plugins));
    API_TRY(parcel_open(&state, project, stored, fetch_blob, invocation));
    if (stored->category != PB__CATEGORY__CATEGORY_ERRORED) return warren_state_debug(state, stdin, stdout);
    g_autoptr(warren_error) failure = parcel_error(stored->summary);
    struct warren_error_record *record = NULL;
    API_TRY(warren_error_record_new(&record, state, failure));
    struct warren_error *error = warren_error_record_debug(record, stdin, stdout);
    warren_error_record_unref(record);
    return error;
}

bool command_debug(struct invocation *invocation, GError **error) {
    uint64_t id = 0;
    if (!command_parse_id(&id, "state", invocation->options->operands[1], error)) return false;
    const struct client_state *state =
        client_get_state(invocation->client, invocation->job, id, &invocation->arena, error);
    return state && api_error_to(error, debug(invocation, parcel_keep(state, &invocation->arena)));
}
