#include "client/cli/http/metrics.h"

#include "client/cli/status.h"
#include "coordinator/stash/stash.h"

#include <inttypes.h>

static void declare(GString *out, const char *name, const char *type, const char *help) {
    g_string_append_printf(out, "# HELP warren_%s %s\n# TYPE warren_%s %s\n", name, help, name, type);
}

static void add(GString *out, const char *name, const char *type, double value, const char *help) {
    declare(out, name, type, help);
    g_string_append_printf(out, "warren_%s %.15g\n", name, value);
}

static void add_labelled(GString *out, const char *name, const char *label, const char *text,
                         uint64_t value) {
    g_string_append_printf(out, "warren_%s{%s=\"%s\"} %" PRIu64 "\n", name, label, text, value);
}

static void add_jobs(GString *out, const Pb__Overview *overview) {
    declare(out, "jobs", "gauge", "Jobs in the store.");
    for (Pb__Phase phase = 0; phase < pb__phase__descriptor.n_values; phase++) {
        uint64_t count = 0;
        for (size_t i = 0; i < overview->n_jobs; i++) count += overview->jobs[i]->phase == phase;
        add_labelled(out, "jobs", "phase", status_phase_name(phase), count);
    }
    declare(out, "states", "gauge", "States in the stashes that workers fill, over all jobs.");
    for (size_t category = 0; category < CATEGORY_COUNT; category++) {
        const char *stash = status_category_name(category);
        uint64_t count = 0;
        for (size_t i = 0; i < overview->n_jobs; i++) count += status_stash_size(overview->jobs[i], stash);
        add_labelled(out, "states", "stash", stash, count);
    }
}

static void add_totals(GString *out, const uint64_t *totals) {
    static const struct {
        const char *name;
        double divisor;
        const char *help;
    } rows[TOTAL_COUNT] = {
        [TOTAL_PATHS] = {"paths_total", 1, "Paths that have ended, in any way."},
        [TOTAL_INSTRUCTIONS] = {"instructions_total", 1, "Guest instructions executed."},
        [TOTAL_FORKS] = {"forks_total", 1, "Branches that could go both ways."},
        [TOTAL_SOLVER_QUERIES] = {"solver_queries_total", 1, "Questions put to the solver."},
        [TOTAL_SOLVER_UNKNOWN] = {"solver_undecided_total", 1, "Those that it put off or gave up on."},
        [TOTAL_SOLVER_TIME] = {"solver_seconds_total", 1e9, "Workers' time in the solver."},
        [TOTAL_SEARCH_TIME] = {"search_seconds_total", 1e9,
                               "Workers' time exploring, the solver's included."},
    };
    for (enum total i = 0; i < TOTAL_COUNT; i++)
        add(out, rows[i].name, "counter", (double)totals[i] / rows[i].divisor, rows[i].help);
}

static void add_commits(GString *out, const Pb__Vitals *vitals) {
    declare(out, "commit_duration_seconds", "histogram", "Time to make a batch of changes durable.");
    uint64_t count = 0;
    for (size_t class = 0; class < vitals->n_commits; class ++) {
        g_autofree char *bound = g_strdup_printf("%.7g", (double)COMMIT_BOUND_MICROSECONDS(class) / 1e6);
        count += vitals->commits[class];
        add_labelled(out, "commit_duration_seconds_bucket", "le",
                     class + 1 < vitals->n_commits ? bound : "+Inf", count);
    }
    g_string_append_printf(out,
                           "warren_commit_duration_seconds_sum %.6f\n"
                           "warren_commit_duration_seconds_count %" PRIu64 "\n",
                           (double)vitals->commit_microseconds / 1e6, count);
}

GBytes *metrics_format(const struct samples *samples) {
    const Pb__Overview *overview = samples->overview;
    GString *out = g_string_new(NULL);
    declare(out, "build_info", "gauge", "The version of the coordinator.");
    add_labelled(out, "build_info", "version", WARREN_VERSION, 1);
    add(out, "backlog_states", "gauge", (double)samples->backlog,
        "Active states of running jobs, leased or waiting.");
    /* How much lies below a state is unknown, so the number grows for as long as all stay busy. */
    uint64_t room = overview->busy_workers < overview->workers ? 1 : MAX(overview->busy_workers, 1);
    add(out, "wanted_workers", "gauge", (double)MIN(samples->backlog, overview->busy_workers + room),
        "Worker processes that running jobs could keep busy next.");
    declare(out, "workers", "gauge", "Worker processes that are connected.");
    add_labelled(out, "workers", "state", "busy", overview->busy_workers);
    add_labelled(out, "workers", "state", "idle", overview->workers - overview->busy_workers);
    add_jobs(out, overview);
    add_totals(out, samples->cluster.totals);
    add_commits(out, samples->vitals);
    add(out, "store_size_bytes", "gauge", (double)overview->store_bytes, "The size of the store.");
    add(out, "store_writable", "gauge", !*overview->trouble, "0 while the store's disk is full.");
    return g_string_free_to_bytes(out);
}
