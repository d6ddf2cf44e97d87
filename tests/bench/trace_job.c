/* trace_job FILE PROGRAM [OPTION...] runs every path of a job, as `warren explore` with no target would, and
 * writes the trace that scaling_bench reads. */
#include "client/cli/options.h"
#include "tests/bench/trace.h"
#include "worker/explore/explorer.h"

#include <time.h>

enum { STEPS_PER_SAMPLE = 256 };

struct totals {
    uint64_t outcomes, outcome_bytes, records, record_bytes, state_nanoseconds;
};

static uint64_t nanoseconds(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * UINT64_C(1000000000) + time.tv_nsec;
}

/* Takes a report, and has another explorer read its states. */
static void sample(struct explorer *explorer, struct explorer *reader, struct blob_set *blobs,
                   struct totals *totals) {
    uint64_t start = nanoseconds();
    const Pb__SimSuccessors *report = explorer_report(explorer, SIZE_MAX);
    for (size_t i = 0; i < report->n_blobs; i++)
        blob_set_add(blobs, g_bytes_new(report->blobs[i]->data.data, report->blobs[i]->data.len));
    for (size_t i = 0; i < report->n_endings; i++) {
        totals->outcomes += report->endings[i]->n_ends;
        totals->outcome_bytes += report->endings[i]->outcomes.len;
    }
    for (size_t i = 0; i < report->n_successors; i++) {
        const Pb__Successor *successor = report->successors[i];
        totals->outcomes += successor->outcome.len > 0;
        totals->outcome_bytes += successor->outcome.len;
        if (successor->category != PB__CATEGORY__CATEGORY_ACTIVE) continue;
        totals->records++;
        totals->record_bytes += successor->record.len;
        explorer_adopt(reader, successor->record.data, successor->record.len, NULL);
    }
    totals->state_nanoseconds += nanoseconds() - start;
    explorer_report(reader, 0);
}

int main(int argc, char **argv) {
    GError *error = NULL;
    struct options *options = argc > 2 ? options_parse(OPTIONS_JOB, argv + 2, &error) : NULL;
    struct blob_set *blobs = blob_set_new(NULL, NULL);
    if (!options || !options->operand_count ||
        !job_prepare(&options->job, options->operands[0], options->sysroot, blobs, &error))
        g_error("%s", error ? error->message : "usage: trace_job FILE PROGRAM [OPTION...]");

    uint64_t start = nanoseconds();
    struct explorer *explorer = explorer_new(&options->job.spec, blobs, &error);
    struct trace_header header = {.setup_nanoseconds = nanoseconds() - start};
    if (!explorer) g_error("%s", error->message);
    struct explorer *reader = explorer_new(&options->job.spec, blobs, NULL);
    g_autoptr(GByteArray) trace = g_byte_array_set_size(g_byte_array_new(), sizeof header);
    struct totals totals = {0};
    explorer_adopt(explorer, NULL, 0, NULL);
    for (size_t before, steps = 1; (before = explorer_backlog(explorer)); steps++) {
        start = nanoseconds();
        explorer_run(explorer, &(struct budget){0}); /* with no time, it takes one step */
        uint64_t spent = nanoseconds() - start;
        struct trace_step step = {MIN(spent, UINT32_MAX), explorer_backlog(explorer) + 1 - before};
        g_byte_array_append(trace, (const uint8_t *)&step, sizeof step);
        if (steps % STEPS_PER_SAMPLE == 0) sample(explorer, reader, blobs, &totals);
    }
    header.outcome_size = totals.outcome_bytes / MAX(totals.outcomes, 1);
    header.record_size = totals.record_bytes / MAX(totals.records, 1);
    header.state_nanoseconds = totals.state_nanoseconds / MAX(2 * totals.records, 1);
    memcpy(trace->data, &header, sizeof header);
    if (!g_file_set_contents(argv[1], (const char *)trace->data, trace->len, &error))
        g_error("%s", error->message);
    explorer_free(reader);
    explorer_free(explorer);
    blob_set_free(blobs);
    options_free(options);
    return 0;
}
