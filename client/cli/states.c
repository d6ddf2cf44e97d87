/* Commands on a job's stashes and states. */
#include "client/cli/command.h"
#include "client/cli/export/export.h"
#include "client/cli/json.h"
#include "client/cli/outcome.h"
#include "client/cli/report.h"
#include "client/cli/status.h"
#include "client/cli/text.h"
#include "worker/explore/explorer.h"

#include <inttypes.h>

static bool pass_over(void *context G_GNUC_UNUSED, const struct client_state *state G_GNUC_UNUSED,
                      GError **error G_GNUC_UNUSED) {
    return true;
}

/* Refuses a mistyped stash, among the operands after the job, before anything is written. */
static bool check_stashes(const struct invocation *invocation, GError **error) {
    const struct options *options = invocation->options;
    for (size_t i = 1; i < options->operand_count; i++)
        if (!client_each_state(invocation->client, invocation->job, options->operands[i], 1, false, pass_over,
                               NULL, error))
            return false;
    return true;
}

bool command_stash_count(struct invocation *invocation, GError **error) {
    const struct options *options = invocation->options;
    if (!check_stashes(invocation, error)) return false;
    const Pb__JobStatus *status =
        client_status(invocation->client, invocation->job, &invocation->arena, error);
    if (!status) return false;
    if (options->operand_count > 1)
        printf("%" PRIu64 "\n", status_stash_size(status, options->operands[1]));
    else if (options->json)
        print_json(to_json_counters(status->stashes, status->n_stashes));
    else
        for (size_t i = 0; i < status->n_stashes; i++)
            text_print(stdout, "%-14s %10" PRIu64, status->stashes[i]->name, status->stashes[i]->value);
    return true;
}

static bool list_state(void *context, const struct client_state *state, GError **error G_GNUC_UNUSED) {
    const struct options *options = context;
    const Pb__Summary *summary = state->summary;
    if (options->json)
        print_json(to_json_state(state));
    else
        text_print(stdout, "%10" PRIu64 "  %#14" PRIx64 "  %10" PRIu64 "  %6u%s%s", state->id,
                   summary->address, summary->block_count, summary->depth, *summary->reason ? "  " : "",
                   summary->reason);
    return true;
}

bool command_stash_list(struct invocation *invocation, GError **error) {
    struct options *options = invocation->options;
    if (options->operand_count == 1) return command_stash_count(invocation, error);
    if (!check_stashes(invocation, error)) return false;
    if (!options->json)
        printf("%10s  %14s  %10s  %6s  %s\n", "STATE", "ADDRESS", "BLOCKS", "DEPTH", "REASON");
    return client_each_state(invocation->client, invocation->job, options->operands[1], options->limit, false,
                             list_state, options, error);
}

static bool move(struct invocation *invocation, const char *target, GError **error) {
    const struct options *options = invocation->options;
    const char *result = target ? "moved" : "dropped";
    uint64_t count;
    if (!client_move(invocation->client, invocation->job, options->operands[1], target, options->limit,
                     &count, error))
        return false;
    if (options->json)
        print_json(json_pack("{sI}", result, (json_int_t)count));
    else
        printf("%" PRIu64 " %s\n", count, result);
    return true;
}

bool command_stash_move(struct invocation *invocation, GError **error) {
    const char *target = invocation->options->operands[2];
    return *target ? move(invocation, target, error)
                   : error_set(error, ERROR_INPUT, "a stash's name cannot be empty");
}

bool command_stash_drop(struct invocation *invocation, GError **error) {
    return move(invocation, NULL, error);
}

/* Owned text on the machine's state. It is empty for a path of which only the outcome was kept. */
static char *describe(struct invocation *invocation, const Pb__JobSpec *spec,
                      const struct client_state *state, GError **error) {
    if (!client_state_has_machine(state)) return g_strdup("");
    struct blob_set *blobs = client_blobs(invocation->client, invocation->job);
    struct explorer *explorer = explorer_new(spec, blobs, error);
    char *text = NULL;
    if (explorer) {
        text = explorer_describe(explorer, state->record.data, state->record.len, error);
        explorer_free(explorer);
    }
    blob_set_free(blobs);
    return text;
}

bool command_state(struct invocation *invocation, GError **error) {
    uint64_t id;
    if (!command_parse_id(&id, "state", invocation->options->operands[1], error)) return false;
    const Pb__JobSpec *spec = client_spec(invocation->client, invocation->job, &invocation->arena, error);
    if (!spec) return false;
    const struct client_state *state =
        client_get_state(invocation->client, invocation->job, id, &invocation->arena, error);
    g_autofree char *description = state ? describe(invocation, spec, state, error) : NULL;
    if (!description) return false;

    if (invocation->options->json) {
        print_json(to_json_described_state(state, description));
        return true;
    }
    g_autofree char *program = client_program_name(spec);
    outcome_print(state, spec->board ? NULL : program);
    if (*description) putchar('\n');
    text_print_lines(stdout, description);
    return true;
}

bool command_export(struct invocation *invocation, GError **error) {
    const struct options *options = invocation->options;
    const Pb__JobSpec *spec = client_spec(invocation->client, invocation->job, &invocation->arena, error);
    if (!spec || !check_stashes(invocation, error)) return false;
    if (options->state && options->operand_count > 1)
        return error_set(error, ERROR_INPUT, "give --state or stashes, not both");
    const char *path = options->output ? options->output : options->inputs;
    struct export_request request = {
        options->format ? options->format : "jsonl", path ? path : "-",
        options->operand_count > 1 ? (const char *const *)options->operands + 1 : NULL, options->state, -1};
    return export_write(request, invocation->client, invocation->job, spec, options, error);
}
