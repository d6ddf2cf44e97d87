#include "client/cli/report.h"

#include "client/cli/advice.h"
#include "client/cli/inputs.h"
#include "client/cli/json.h"
#include "client/cli/outcome.h"
#include "client/cli/status.h"
#include "client/cli/text.h"

#include <inttypes.h>

enum { STATES_SHOWN = 10, ERRORS_SHOWN = 3, HOTSPOTS_SHOWN = 5, SLOW_SECONDS = 5 };

static const char *plural(uint64_t count) { return count == 1 ? "" : "s"; }

static void print_verdict(const struct report *report) {
    const Pb__JobStatus *status = report->status;
    uint64_t found = status_stash_size(status, "found");
    printf("%s: ", status_verdict_name(status->verdict));
    if (status->verdict == PB__VERDICT__VERDICT_FOUND)
        printf("%" PRIu64 " input%s%s\n", found, plural(found),
               status->complete ? "" : ", and there may be more");
    else if (status->verdict == PB__VERDICT__VERDICT_EXHAUSTED)
        puts(report->spec->n_find ? "no input of this shape reaches a target" : "every path has ended");
    else
        puts(report->spec->n_find ? "nothing was found, but an input may exist" : "not every path has ended");
}

static bool print_state(void *program, const struct client_state *state, GError **error G_GNUC_UNUSED) {
    putchar('\n');
    outcome_print(state, program);
    return true;
}

static bool print_stash(const struct report *report, const char *stash, uint64_t shown, GError **error) {
    uint64_t size = status_stash_size(report->status, stash);
    if (size == 0) return true;
    g_autofree char *program = report->spec->board ? NULL
                               : report->program   ? g_strdup(report->program)
                                                   : client_program_name(report->spec);
    if (!client_each_state(report->client, report->status->id, stash, shown, true, print_state, program,
                           error))
        return false;
    if (size > shown) printf("\n... and %" PRIu64 " more in the stash %s.\n", size - shown, stash);
    return true;
}

static bool print_states(const struct report *report, GError **error) {
    for (const char *const *stash = inputs_result_stashes(report->spec); *stash; stash++) {
        if (!print_stash(report, *stash, STATES_SHOWN, error)) return false;
    }
    if (advice_suspects_crashes(report) && !print_stash(report, "crashed", 1, error)) return false;
    return report->status->complete || print_stash(report, "errored", ERRORS_SHOWN, error);
}

static void print_list(const char *heading, const char *first, char *const *items, size_t count) {
    if (first || count) printf("\n%s:\n", heading);
    if (first) text_print(stdout, "  %s", first);
    for (size_t i = 0; i < count; i++) text_print(stdout, "  %s", items[i]);
}

static void print_hotspots(const Pb__JobStatus *status) {
    const Pb__Hotspot *top[HOTSPOTS_SHOWN];
    size_t count = status_top_hotspots(status, HOTSPOT_FORKS, top, HOTSPOTS_SHOWN);
    if (count) puts("\nMost forks:");
    for (size_t i = 0; i < count; i++)
        text_print(stdout, "  %10" PRIu64 "  %s", top[i]->forks, top[i]->place);

    count = status_top_hotspots(status, HOTSPOT_SOLVER_TIME, top, HOTSPOTS_SHOWN);
    if (count) puts("\nMost solver time:");
    for (size_t i = 0; i < count; i++)
        text_print(stdout, "  %8.2f s  %s", (double)top[i]->solver_nanoseconds / 1e9, top[i]->place);
}

static double seconds_of(const struct report *report) {
    return report->is_local ? report->seconds : status_seconds(report->status);
}

static void print_totals(const struct report *report) {
    const Pb__JobStatus *status = report->status;
    uint64_t instructions = status_counter(status, "instructions"),
             queries = status_counter(status, "solver_queries");
    g_autofree char *stashes = status_list_stashes(status);
    putchar('\n');
    if (*stashes) text_print(stdout, "Stashes: %s", stashes);
    printf("%.2f s, %" PRIu64 " path%s, %" PRIu64 " blocks covered, %" PRIu64 " instructions, %" PRIu64
           " solver quer%s (%.0f%% of the time)\n",
           seconds_of(report), status->paths, plural(status->paths), status->blocks, instructions, queries,
           queries == 1 ? "y" : "ies", 100 * status_solver_share(status));
}

static bool print_for_people(const struct report *report, const GPtrArray *advice, bool is_slow,
                             GError **error) {
    const Pb__JobStatus *status = report->status;
    print_verdict(report);
    if (report->note) puts(report->note);
    if (!print_states(report, error)) return false;
    print_list("The verdict assumes", NULL, status->assumes, status->n_assumes);
    print_list("Not complete", report->cutoff, status->reasons, status->n_reasons);
    if (is_slow) print_hotspots(status);
    print_list("What may help", NULL, (char **)advice->pdata, advice->len);
    print_totals(report);
    return true;
}

static bool was_slow(const struct report *report) {
    return report->status->phase != PB__PHASE__PHASE_FINISHED || seconds_of(report) >= SLOW_SECONDS;
}

json_t *report_to_json(const struct report *report) {
    g_autoptr(GPtrArray) advice = advice_for(report, was_slow(report));
    json_t *summary = to_json_summary(report->status);
    if (report->cutoff)
        json_array_insert_new(json_object_get(summary, "reasons"), 0, to_json_text(report->cutoff));
    json_object_set_new(json_object_get(summary, "stats"), "seconds", json_real(seconds_of(report)));
    json_object_set_new(summary, "advice", to_json_texts((char **)advice->pdata, advice->len));
    return summary;
}

bool report_print(const struct report *report, bool as_json, GError **error) {
    if (!as_json) {
        g_autoptr(GPtrArray) advice = advice_for(report, was_slow(report));
        return print_for_people(report, advice, was_slow(report), error);
    }
    if (report->note) text_print(stderr, "%s", report->note);
    print_json(report_to_json(report));
    return true;
}
