#include "client/cli/advice.h"

#include "client/cli/status.h"
#include "worker/explore/explorer.h"

#include <inttypes.h>
#include <string.h>

enum { MANY_FORKS = 1000 };

/* A remedy for paths that stopped short with `cause` in their reason. */
static const struct {
    const char *cause, *remedy;
} remedies[] = {
    {"use --libc real", "--libc real runs the program's own C library in place of the summaries."},
    {"not modelled", "--return FUNCTION=VALUE stands in for a function that needs what is not modelled."},
    {"instruction", "--skip ADDRESS steps over an instruction that cannot be run."},
    {"memory limit", "--max-memory SIZE gives each worker more room."},
};

static bool any_stop(const Pb__JobStatus *status, const char *cause) {
    for (size_t i = 0; i < status->n_stops; i++) {
        if (strstr(status->stops[i]->text, cause)) return true;
    }
    return false;
}

static void advise_on_stops(GPtrArray *advice, const Pb__JobStatus *status) {
    for (size_t i = 0; i < G_N_ELEMENTS(remedies); i++) {
        if (any_stop(status, remedies[i].cause)) g_ptr_array_add(advice, g_strdup(remedies[i].remedy));
    }
    if (status_stash_size(status, "unconstrained"))
        g_ptr_array_add(
            advice,
            g_strdup(
                "The input decides where the program jumps: --find ADDRESS gives one that jumps there."));
}

static void advise_on_speed(GPtrArray *advice, const Pb__JobStatus *status) {
    const Pb__Hotspot *top;
    if (status_solver_share(status) > 0.5 && status_top_hotspots(status, HOTSPOT_SOLVER_TIME, &top, 1))
        g_ptr_array_add(
            advice, g_strdup_printf(
                        "The solver takes most of the time, above all at %s. Give the bytes that you know "
                        "with text:, or step over a hash or a cipher with --return FUNCTION=VALUE.",
                        top->place));
    if (status_top_hotspots(status, HOTSPOT_FORKS, &top, 1) && top->forks >= MANY_FORKS)
        g_ptr_array_add(
            advice, g_strdup_printf(
                        "Paths multiply at %s. Try fewer symbolic bytes or a class such as sym:N:printable, "
                        "--avoid for what means failure, or --return FUNCTION=VALUE if it does not matter.",
                        top->place));
}

bool advice_suspects_crashes(const struct report *report) {
    uint64_t crashed = status_stash_size(report->status, "crashed");
    return report->spec->n_find && report->status->verdict == PB__VERDICT__VERDICT_EXHAUSTED && crashed &&
           (report->spec->board || crashed == report->status->paths);
}

static const char *remedy_for_no_find(const struct report *report) {
    const Pb__Board *board = report->spec->board;
    if (advice_suspects_crashes(report))
        return board ? "A crash may mean a wrong --arch, --base or --entry, a cut image, or a missing --ram "
                       "or --device."
                     : "Every path crashed. If the file is firmware, describe its board with --arch, --ram "
                       "and --device.";
    if (!board)
        return "The input may need another length (sym:0..N tries them all), or another way in: "
               "--stdin, --file, --env or an argument.";
    return board->has_console_case
               ? "Code that only an interrupt reaches needs its own --entry."
               : "Firmware prints nothing until --console names the register that it writes to.";
}

/* It costs a download of the program, so only where a number may have been mistyped. */
static void advise_on_places(GPtrArray *advice, const struct report *report) {
    bool has_number = false;
    for (size_t i = 0; i < report->spec->n_find; i++) {
        g_autofree char *where =
            g_strndup((const char *)report->spec->find[i].data, report->spec->find[i].len);
        has_number |= where && strcspn(where, "0123456789") < strcspn(where, ":");
    }
    if (!has_number || !report->client) return;
    struct blob_set *blobs = client_blobs(report->client, report->status->id);
    explorer_doubt_places(advice, report->spec, blobs);
    blob_set_free(blobs);
}

GPtrArray *advice_for(const struct report *report, bool is_slow) {
    const Pb__JobStatus *status = report->status;
    GPtrArray *advice = g_ptr_array_new_with_free_func(g_free);
    if (status->verdict != PB__VERDICT__VERDICT_FOUND && (report->cutoff || client_job_settled(status)))
        advise_on_places(advice, report);
    if (!status->complete) advise_on_stops(advice, status);
    if (is_slow) advise_on_speed(advice, status);
    if (report->cutoff && report->is_discarded)
        g_ptr_array_add(advice,
                        g_strdup("With --store DIR, the same command goes on from where it stopped."));
    if (status->phase == PB__PHASE__PHASE_LIMITED && !report->is_local)
        g_ptr_array_add(advice, g_strdup_printf("`warren resume %" PRIu64 "` goes on, and takes new limits.",
                                                status->id));
    if (status->verdict == PB__VERDICT__VERDICT_EXHAUSTED && report->spec->n_find)
        g_ptr_array_add(advice, g_strdup(remedy_for_no_find(report)));
    return advice;
}
