/* What is known of a cluster from asking its coordinator at intervals: how it stands, how fast it goes, and
 * how it has gone. */
#pragma once

#include "client/cli/http/history.h"
#include "client/lib/client.h"

/* What only grows as a job runs. All but the first are the names of workers' counters. */
#define SAMPLE_TOTALS(X)                     \
    X(TOTAL_PATHS, paths)                    \
    X(TOTAL_INSTRUCTIONS, instructions)      \
    X(TOTAL_FORKS, forks)                    \
    X(TOTAL_SOLVER_QUERIES, solver_queries)  \
    X(TOTAL_SOLVER_UNKNOWN, solver_unknown)  \
    X(TOTAL_SOLVER_TIME, solver_nanoseconds) \
    X(TOTAL_SEARCH_TIME, search_nanoseconds)

enum total {
#define X(constant, name) constant,
    SAMPLE_TOTALS(X)
#undef X
        TOTAL_COUNT
};

struct trend {
    uint64_t totals[TOTAL_COUNT];
    double rates[TOTAL_COUNT]; /* for each second, over the last few */
    struct history *history;   /* may be NULL */
};

struct samples {
    const Pb__Overview *overview; /* the latest; NULL before the first */
    const Pb__Vitals *vitals;
    uint64_t backlog;     /* active states of running jobs */
    struct trend cluster; /* of work done since the first sample, so that removing a job takes nothing away */
    int64_t time;

    GHashTable *jobs;    /* id -> struct track * */
    GQueue with_history; /* tracks, the one that changed last at the head */
    bool has_unsaved_history;
    struct arena arena;
};

struct samples *samples_new(void);
void samples_free(struct samples *samples);

bool samples_take(struct samples *samples, struct client *client, GError **error);
/* The jobs' histories, in a file. They are only for people to look at, so a file that cannot be written or
 * read is no error. Restoring comes before the first sample. */
void samples_save(struct samples *samples, const char *path);
void samples_restore(struct samples *samples, const char *path);
/* NULL for a job that no sample has had. */
const struct trend *samples_job(const struct samples *samples, uint64_t job);
/* Owned: the rate of each total, by its name. Accepts NULL. */
json_t *trend_rates_to_json(const struct trend *trend);
