#include "client/cli/status.h"

#include "coordinator/stash/stash.h"

#include <glib.h>
#include <inttypes.h>
#include <stdbool.h>

/* A newer coordinator may send values that the table lacks. */
#define NAME_IN(names, value) ((size_t)(value) < G_N_ELEMENTS(names) ? (names)[value] : "unknown")

const char *status_phase_name(Pb__Phase phase) {
    static const char *const names[] = {
        [PB__PHASE__PHASE_RUNNING] = "running",     [PB__PHASE__PHASE_PAUSED] = "paused",
        [PB__PHASE__PHASE_DISK_FULL] = "disk-full", [PB__PHASE__PHASE_FINISHED] = "finished",
        [PB__PHASE__PHASE_LIMITED] = "limited",     [PB__PHASE__PHASE_CANCELLED] = "cancelled",
        [PB__PHASE__PHASE_FAILED] = "failed",
    };
    return NAME_IN(names, phase);
}

const char *status_verdict_name(Pb__Verdict verdict) {
    static const char *const names[] = {
        [PB__VERDICT__VERDICT_INCOMPLETE] = "incomplete",
        [PB__VERDICT__VERDICT_FOUND] = "found",
        [PB__VERDICT__VERDICT_EXHAUSTED] = "exhausted",
    };
    return NAME_IN(names, verdict);
}

const char *status_category_name(Pb__Category category) {
    return (size_t)category < CATEGORY_COUNT ? stash_for_category(category) : "unknown";
}

static uint64_t value_of(Pb__Counter *const *counters, size_t count, const char *name) {
    for (size_t i = 0; i < count; i++) {
        if (g_str_equal(counters[i]->name, name)) return counters[i]->value;
    }
    return 0;
}

uint64_t status_counter(const Pb__JobStatus *status, const char *name) {
    return value_of(status->counters, status->n_counters, name);
}

uint64_t status_stash_size(const Pb__JobStatus *status, const char *name) {
    return value_of(status->stashes, status->n_stashes, name);
}

double status_seconds(const Pb__JobStatus *status) { return (double)status->microseconds / 1e6; }

double status_solver_share(const Pb__JobStatus *status) {
    double solver = (double)status_counter(status, "solver_nanoseconds");
    double all = (double)status_counter(status, "search_nanoseconds");
    return all > 0 ? MIN(solver / all, 1) : 0;
}

static uint64_t cost_of(const Pb__Hotspot *hotspot, enum hotspot_cost cost) {
    const uint64_t nanoseconds_shown = 10 * 1000 * 1000;
    return cost == HOTSPOT_FORKS ? hotspot->forks : hotspot->solver_nanoseconds / nanoseconds_shown;
}

static int dearer_first(const void *left, const void *right, void *cost) {
    uint64_t first = cost_of(*(Pb__Hotspot *const *)left, *(enum hotspot_cost *)cost);
    uint64_t second = cost_of(*(Pb__Hotspot *const *)right, *(enum hotspot_cost *)cost);
    return (first < second) - (first > second);
}

size_t status_top_hotspots(const Pb__JobStatus *status, enum hotspot_cost cost, const Pb__Hotspot **top,
                           size_t room) {
    g_autofree Pb__Hotspot **sorted = g_memdup2(status->hotspots, status->n_hotspots * sizeof *sorted);
    g_qsort_with_data(sorted, (int)status->n_hotspots, sizeof *sorted, dearer_first, &cost);
    size_t count = 0;
    for (; count < MIN(room, status->n_hotspots) && cost_of(sorted[count], cost); count++)
        top[count] = sorted[count];
    return count;
}

char *status_list_stashes(const Pb__JobStatus *status) {
    GString *list = g_string_new(NULL);
    for (size_t i = 0; i < status->n_stashes; i++)
        g_string_append_printf(list, "%s%s %" PRIu64, i ? ", " : "", status->stashes[i]->name,
                               status->stashes[i]->value);
    return g_string_free(list, false);
}
