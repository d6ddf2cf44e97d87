/* `explore` and `wait`: follow a job until it settles, then give its results. */
#include "client/cli/command.h"
#include "client/cli/export/export.h"
#include "client/cli/http/monitor.h"
#include "client/cli/inputs.h"
#include "client/cli/interrupt.h"
#include "client/cli/progress.h"
#include "client/cli/report.h"
#include "client/cli/text.h"

#include <errno.h>

/* Microseconds between writing the inputs of a job that still runs: a part of its age, within bounds. */
enum { LEAD_DIVISOR = 32, SHORTEST_LEAD = 10000, LONGEST_LEAD = 100000 };

struct follower {
    struct invocation *invocation;
    struct inputs_file *inputs; /* or NULL */
    struct report report;
    int64_t start;
    int interrupt;
    bool was_interrupted;
};

/* Sets the report's status, and its cutoff if the job has not settled. */
static bool await_job(struct follower *follower, GError **error) {
    struct invocation *invocation = follower->invocation;
    struct report *report = &follower->report;
    uint64_t timeout = invocation->options->timeout;
    int64_t deadline = timeout ? follower->start + (int64_t)timeout : INT64_MAX;
    bool draws = progress_is_wanted(), is_sound = true;
    /* In a cluster, others may move the stashes meanwhile. */
    bool leads = report->is_local && follower->inputs && inputs_can_lead(follower->inputs);
    struct progress progress = {0};
    for (int64_t now = g_get_monotonic_time(), drawn = now; is_sound;) {
        int64_t slice = leads   ? CLAMP((now - follower->start) / LEAD_DIVISOR, SHORTEST_LEAD, LONGEST_LEAD)
                        : draws ? PROGRESS_MICROSECONDS
                                : G_TIME_SPAN_HOUR;
        arena_reset(&invocation->arena);
        report->status = client_wait(invocation->client, invocation->job, CLAMP(deadline - now, 0, slice),
                                     follower->interrupt, &invocation->arena, error);
        if (!report->status || client_job_settled(report->status)) break;
        now = g_get_monotonic_time();
        follower->was_interrupted = interrupt_take(follower->interrupt);
        if (follower->was_interrupted || now >= deadline) {
            report->cutoff =
                follower->was_interrupted ? "interrupted" : "the time given by --timeout ran out";
            break;
        }
        if (draws && (!leads || now - drawn >= PROGRESS_MICROSECONDS))
            progress_draw(&progress, report->status, (double)((drawn = now) - follower->start) / 1e6);
        is_sound = !leads || inputs_lead(follower->inputs, invocation->client, invocation->job,
                                         *inputs_result_stashes(report->spec), error);
    }
    progress_erase(&progress);
    report->seconds = (double)(g_get_monotonic_time() - follower->start) / 1e6;
    report->is_discarded = report->is_local && !invocation->options->store && !follower->was_interrupted;
    return report->status && is_sound;
}

/* Workers that are cut off get a moment to file their work, which may even finish the job. */
static bool stop_work(struct follower *follower, GError **error) {
    struct invocation *invocation = follower->invocation;
    struct report *report = &follower->report;
    if (report->is_local) client_stop_workers(invocation->client, report->cutoff != NULL);
    if (!report->cutoff) return true;
    report->status = client_status(invocation->client, invocation->job, &invocation->arena, error);
    if (report->status && client_job_settled(report->status)) report->cutoff = NULL;
    return report->status != NULL;
}

static enum exit_status exit_status_of(const struct report *report) {
    switch (report->status->verdict) {
    case PB__VERDICT__VERDICT_FOUND: return EXIT_DONE;
    case PB__VERDICT__VERDICT_EXHAUSTED: return report->spec->n_find ? EXIT_NOT_FOUND : EXIT_DONE;
    default: return EXIT_INCOMPLETE;
    }
}

static struct export_request export_at(const struct options *options, size_t index, int interrupt) {
    return (struct export_request){
        .format = options->exports[index][0], .path = options->exports[index][1], .interrupt = interrupt};
}

static bool check_exports(const struct options *options, struct blob_set *blobs, GError **error) {
    for (size_t i = 0; i < options->export_count; i++)
        if (!export_check(export_at(options, i, -1), &options->job.spec, blobs, options, error)) return false;
    return true;
}

/* An interrupted job is kept, and `export` can do this later. */
static bool write_exports(const struct follower *follower, GError **error) {
    const struct invocation *invocation = follower->invocation;
    const struct options *options = invocation->options;
    for (size_t i = 0; i < options->export_count && !follower->was_interrupted; i++)
        if (!export_write(export_at(options, i, follower->interrupt), invocation->client, invocation->job,
                          follower->report.spec, options, error))
            return false;
    return true;
}

static bool follow(struct follower *follower, GError **error) {
    struct invocation *invocation = follower->invocation;
    const struct options *options = invocation->options;
    struct report *report = &follower->report;
    struct inputs_file *inputs = follower->inputs =
        options->inputs ? inputs_open(options->inputs, follower->interrupt, error) : NULL;
    if (options->inputs && !inputs) return false;

    report->client = invocation->client;
    bool done = await_job(follower, error) && stop_work(follower, error) &&
                (!inputs || inputs_write(inputs, invocation->client, invocation->job,
                                         inputs_result_stashes(report->spec), 0, error)) &&
                write_exports(follower, error) && report_print(report, options->json, error);
    inputs_close(inputs);
    if (done) invocation->status = exit_status_of(report);
    return done;
}

static bool keep_for_later(struct invocation *invocation, GError **error) {
    const char *store = client_keep_store(invocation->client, error);
    if (!store) return false;
    g_autoptr(GString) line = g_string_new(NULL);
    text_append_string_word(line, program_invocation_name);
    g_string_append(line, " explore");
    if (!invocation->options->store) {
        g_string_append(line, " --store ");
        text_append_string_word(line, store);
    }
    for (char *const *word = invocation->options->words; *word; word++) {
        g_string_append_c(line, ' ');
        text_append_string_word(line, *word);
    }
    fflush(stdout);
    text_print(stderr, "The job is kept in %s. To resume it:", store);
    text_print(stderr, "  %s", line->str);
    return true;
}

static void print_log(void *context G_GNUC_UNUSED, const char *line) {
    text_print(stderr, "warren: %s", line);
}

/* The workers start first, so that they are ready by the time that the job is. */
static bool start_local_job(struct invocation *invocation, struct monitor *monitor, GError **error) {
    struct options *options = invocation->options;
    if (!options->workers) options->workers = job_threads(&options->job);
    struct worker_options workers = {options->workers,
                                     options->memory,
                                     {.write = print_log},
                                     .stall = (int64_t)options->stall,
                                     .plugins = options->plugins};
    invocation->client = client_start(&workers, error);
    if (!invocation->client) return false;

    struct blob_set *blobs = blob_set_new(NULL, NULL);
    if (job_prepare(&options->job, options->operands[0], options->sysroot, blobs, error) &&
        check_exports(options, blobs, error) &&
        client_open_store(invocation->client, options->store, STORE_ANY, error) &&
        (!monitor || monitor_start(monitor, client_server(invocation->client), NULL, &workers.log, error))) {
        g_autofree char *name = client_program_name(&options->job.spec);
        Pb__JobSettings settings = PB__JOB_SETTINGS__INIT;
        settings.name = name;
        invocation->job =
            client_submit(invocation->client, &options->job.spec, blobs, &settings, SUBMIT_RESUME, error);
    }
    blob_set_free(blobs);
    return invocation->job != 0;
}

static bool explore(struct invocation *invocation, struct monitor *monitor, GError **error) {
    const struct options *options = invocation->options;
    struct follower follower = {
        .invocation = invocation,
        .report = {.spec = &options->job.spec, .program = options->operands[0], .is_local = true},
        .start = g_get_monotonic_time(),
        .interrupt = interrupt_open(error),
    };
    if (follower.interrupt < 0 || !start_local_job(invocation, monitor, error)) return false;
    follower.report.note = options->job.note;
    if (follow(&follower, error)) {
        if (monitor && !follower.was_interrupted) monitor_linger(monitor);
        return !follower.was_interrupted || !follower.report.cutoff || keep_for_later(invocation, error);
    }
    /* Results that could not be written are still in the store. */
    if (follower.report.status) keep_for_later(invocation, NULL);
    return false;
}

bool command_explore(struct invocation *invocation, GError **error) {
    struct monitor *monitor;
    if (!monitor_new(&monitor, invocation->options, error)) return false;
    bool done = explore(invocation, monitor, error);
    monitor_free(monitor);
    return done;
}

bool command_wait(struct invocation *invocation, GError **error) {
    struct arena lasting = {0};
    struct follower follower = {
        .invocation = invocation,
        .report = {.spec = client_spec(invocation->client, invocation->job, &lasting, error)},
        .start = g_get_monotonic_time(),
        .interrupt = -1, /* the job is safe whatever ends this process */
    };
    bool done = follower.report.spec && follow(&follower, error);
    arena_release(&lasting);
    return done;
}
