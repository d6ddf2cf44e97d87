/* Commands on whole jobs and on the store. */
#include "client/cli/command.h"
#include "client/cli/json.h"
#include "client/cli/report.h"
#include "client/cli/status.h"
#include "client/cli/text.h"

#include <inttypes.h>

static void print_jobs(const Pb__Overview *overview) {
    printf("%6s  %-9s  %-10s  %7s  %10s  %10s  %7s  %10s  %s\n", "JOB", "PHASE", "VERDICT", "WORKERS",
           "PATHS", "ACTIVE", "FOUND", "SECONDS", "NAME");
    for (size_t i = 0; i < overview->n_jobs; i++) {
        const Pb__JobStatus *job = overview->jobs[i];
        bool has_verdict = client_job_settled(job) || job->verdict == PB__VERDICT__VERDICT_FOUND;
        text_print(
            stdout, "%6" PRIu64 "  %-9s  %-10s  %7u  %10" PRIu64 "  %10" PRIu64 "  %7" PRIu64 "  %10.1f  %s",
            job->id, status_phase_name(job->phase), has_verdict ? status_verdict_name(job->verdict) : "-",
            job->workers, job->paths, status_stash_size(job, "active"), status_stash_size(job, "found"),
            status_seconds(job), job->settings ? job->settings->name : "");
    }
}

bool command_jobs(struct invocation *invocation, GError **error) {
    const Pb__Overview *overview = client_overview(invocation->client, &invocation->arena, error);
    if (!overview) return false;
    if (invocation->options->json)
        print_json(to_json_jobs(overview));
    else
        print_jobs(overview);
    return true;
}

static bool print_cluster(struct invocation *invocation, GError **error) {
    const Pb__Overview *overview = client_overview(invocation->client, &invocation->arena, error);
    if (!overview) return false;
    if (invocation->options->json) {
        print_json(to_json_cluster(overview));
        return true;
    }
    printf("Workers: %u, of which %u busy\nStore: %.1f MiB\n", overview->workers, overview->busy_workers,
           (double)overview->store_bytes / 0x1p20);
    if (*overview->trouble) text_print(stdout, "Trouble: %s", overview->trouble);
    putchar('\n');
    print_jobs(overview);
    return true;
}

bool command_status(struct invocation *invocation, GError **error) {
    if (!invocation->job) return print_cluster(invocation, error);
    struct report report = {.client = invocation->client};
    report.spec = client_spec(invocation->client, invocation->job, &invocation->arena, error);
    if (!report.spec) return false;
    const Pb__JobStatus *status = report.status =
        client_status(invocation->client, invocation->job, &invocation->arena, error);
    if (!status) return false;
    if (!invocation->options->json)
        text_print(stdout, "Job %" PRIu64 " (%s) is %s%s%s", status->id,
                   status->settings ? status->settings->name : "", status_phase_name(status->phase),
                   *status->note ? ": " : "", status->note);
    return report_print(&report, invocation->options->json, error);
}

static bool control_job(struct invocation *invocation, uint64_t job, Pb__Action action, GError **error) {
    if (action != PB__ACTION__ACTION_RESUME)
        return client_control(invocation->client, job, action, NULL, error);
    const Pb__JobStatus *status = client_status(invocation->client, job, &invocation->arena, error);
    if (!status) return false;
    Pb__JobSettings settings = PB__JOB_SETTINGS__INIT;
    if (status->settings) settings = *status->settings;
    options_apply_settings(invocation->options, &settings);
    return client_control(invocation->client, job, action, &settings, error);
}

/* A job that has finished is neither paused nor cancelled by being told to. */
static const char *outcome_of(struct invocation *invocation, uint64_t job, Pb__Action action,
                              const char *usual) {
    if (action != PB__ACTION__ACTION_PAUSE && action != PB__ACTION__ACTION_CANCEL) return usual;
    const Pb__JobStatus *status = client_status(invocation->client, job, &invocation->arena, NULL);
    return status && status->phase == PB__PHASE__PHASE_FINISHED ? status_phase_name(status->phase) : usual;
}

/* Every id is looked up first, so that a mistyped one changes nothing. */
static bool control(struct invocation *invocation, Pb__Action action, const char *result, GError **error) {
    const struct options *options = invocation->options;
    g_autofree uint64_t *jobs = g_new(uint64_t, options->operand_count);
    for (size_t i = 0; i < options->operand_count; i++) {
        arena_reset(&invocation->arena);
        if (!command_parse_id(&jobs[i], "job", options->operands[i], error) ||
            !client_status(invocation->client, jobs[i], &invocation->arena, error))
            return false;
    }
    g_autoptr(GHashTable) seen = g_hash_table_new(g_int64_hash, g_int64_equal);
    for (size_t i = 0; i < options->operand_count; i++) {
        if (!g_hash_table_add(seen, &jobs[i])) continue;
        arena_reset(&invocation->arena);
        if (!control_job(invocation, jobs[i], action, error)) return false;
        const char *outcome = outcome_of(invocation, jobs[i], action, result);
        if (options->json)
            print_json(json_pack("{sI ss}", "id", (json_int_t)jobs[i], "result", outcome));
        else
            printf("Job %" PRIu64 " is %s.\n", jobs[i], outcome);
    }
    return true;
}

bool command_pause(struct invocation *invocation, GError **error) {
    return control(invocation, PB__ACTION__ACTION_PAUSE, "paused", error);
}

bool command_resume(struct invocation *invocation, GError **error) {
    return control(invocation, PB__ACTION__ACTION_RESUME, "resumed", error);
}

bool command_cancel(struct invocation *invocation, GError **error) {
    return control(invocation, PB__ACTION__ACTION_CANCEL, "cancelled", error);
}

bool command_remove(struct invocation *invocation, GError **error) {
    return control(invocation, PB__ACTION__ACTION_REMOVE, "removed", error);
}

static void print_census(const struct client_census *census, const char *result, bool as_json) {
    if (as_json)
        print_json(json_pack("{sI sI sI sI}", "jobs", (json_int_t)census->jobs, "states",
                             (json_int_t)census->states, "blobs", (json_int_t)census->blobs, "bytes",
                             (json_int_t)census->bytes));
    else
        printf("%s. Jobs: %" PRIu64 ", states: %" PRIu64 ", blobs: %" PRIu64 ", bytes: %" PRIu64 "\n", result,
               census->jobs, census->states, census->blobs, census->bytes);
}

bool command_check(struct invocation *invocation, GError **error) {
    struct client_census census;
    if (!client_check(invocation->client, &census, error)) return false;
    print_census(&census, "The store is sound", invocation->options->json);
    return true;
}

bool command_backup(struct invocation *invocation, GError **error) {
    struct client_census census;
    if (!client_backup(invocation->client, invocation->options->operands[0], &census, error)) return false;
    print_census(&census, "The store is copied", invocation->options->json);
    return true;
}
