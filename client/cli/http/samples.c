#include "client/cli/http/samples.h"

#include "client/cli/json.h"
#include "client/cli/status.h"
#include "common/file.h"

#include <math.h>

enum { JOBS_WITH_HISTORY = 256, SAVED_BYTES = 128 << 20 };

#define RATE_SECONDS 3.0

static const char *const total_names[] = {
#define X(constant, name) #name,
    SAMPLE_TOTALS(X)
#undef X
};

struct track {
    uint64_t job; /* first, as it is the key */
    struct trend trend;
    uint64_t digest; /* of what its history shows, as last seen */
    double weight;   /* of all that its rates are averages of; it grows from 0 towards 1 */
    int64_t seen;
    GList link; /* in with_history, while it has one */
};

struct samples *samples_new(void) {
    struct samples *samples = g_new0(struct samples, 1);
    samples->jobs = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free);
    samples->cluster.history = history_new();
    return samples;
}

static void drop_history(struct samples *samples, struct track *track) {
    if (!track->trend.history) return;
    g_queue_unlink(&samples->with_history, &track->link);
    history_free(g_steal_pointer(&track->trend.history));
}

void samples_free(struct samples *samples) {
    while (samples->with_history.length) drop_history(samples, g_queue_peek_head(&samples->with_history));
    g_hash_table_unref(samples->jobs);
    history_free(samples->cluster.history);
    arena_release(&samples->arena);
    g_free(samples);
}

static struct track *add_track(struct samples *samples, uint64_t job) {
    struct track *track = g_new(struct track, 1);
    *track = (struct track){.job = job, .link = {.data = track}};
    g_hash_table_add(samples->jobs, track);
    return track;
}

/* Consumes `history`. */
static void give_history(struct samples *samples, struct track *track, struct history *history) {
    if (samples->with_history.length == JOBS_WITH_HISTORY)
        drop_history(samples, g_queue_peek_tail(&samples->with_history));
    track->trend.history = history;
    g_queue_push_head_link(&samples->with_history, &track->link);
}

/* 0 for a job on which no work has been done. */
static uint64_t digest_of(const Pb__JobStatus *job) {
    uint64_t digest = job->microseconds + job->paths;
    for (size_t i = 0; digest && i < job->n_stashes; i++)
        digest = digest * 31 + g_str_hash(job->stashes[i]->name) * job->stashes[i]->value;
    return digest;
}

/* A job's clock is the time for which it has been worked on, so a pause takes no room. */
static void record_job(struct samples *samples, struct track *track, const Pb__JobStatus *job) {
    struct history *history = track->trend.history;
    if (history) {
        g_queue_unlink(&samples->with_history, &track->link);
        g_queue_push_head_link(&samples->with_history, &track->link);
    } else {
        give_history(samples, track, history = history_new());
        if (!track->digest) history_advance(history, 0);
    }
    samples->has_unsaved_history = true;
    history_advance(history, (int64_t)(job->microseconds / G_TIME_SPAN_MILLISECOND));
    history_set(history, "paths", job->paths);
    history_set(history, "blocks", job->blocks);
    for (size_t i = 0; i < job->n_stashes; i++) {
        g_autofree char *name = g_strconcat("stash:", job->stashes[i]->name, NULL);
        history_set(history, name, job->stashes[i]->value);
    }
}

static void count_work(struct samples *samples, struct track *track, const Pb__JobStatus *job,
                       double seconds) {
    bool is_running = job->phase == PB__PHASE__PHASE_RUNNING && seconds > 0;
    double share = 1 - exp(-seconds / RATE_SECONDS);
    track->weight = is_running ? track->weight + share * (1 - track->weight) : 0;
    for (enum total i = 0; i < TOTAL_COUNT; i++) {
        uint64_t total = i == TOTAL_PATHS ? job->paths : status_counter(job, total_names[i]);
        uint64_t gain = total - MIN(total, track->trend.totals[i]);
        double *rate = &track->trend.rates[i];
        track->trend.totals[i] += gain;
        *rate = is_running ? *rate + share / track->weight * ((double)gain / seconds - *rate) : 0;
        if (seconds > 0) samples->cluster.totals[i] += gain;
        samples->cluster.rates[i] += *rate;
    }
}

/* `seconds` have passed since the last sample; 0 if this is the first. */
static void follow_job(struct samples *samples, const Pb__JobStatus *job, double seconds) {
    struct track *track = g_hash_table_lookup(samples->jobs, &job->id);
    uint64_t digest = digest_of(job);
    if (!track) {
        track = add_track(samples, job->id);
        if (seconds == 0) track->digest = digest;
    }
    if (digest != track->digest) record_job(samples, track, job);
    count_work(samples, track, job, seconds);
    track->digest = digest;
    track->seen = samples->time;
    if (job->phase == PB__PHASE__PHASE_RUNNING) samples->backlog += status_stash_size(job, "active");
}

static gboolean forget_if_removed(gpointer track, gpointer value G_GNUC_UNUSED, gpointer samples) {
    if (((struct track *)track)->seen == ((struct samples *)samples)->time) return false;
    drop_history(samples, track);
    return true;
}

static void record_cluster(const struct samples *samples) {
    struct history *history = samples->cluster.history;
    history_advance(history, samples->time / G_TIME_SPAN_MILLISECOND);
    history_set(history, "paths", samples->cluster.totals[TOTAL_PATHS]);
    history_set(history, "instructions", samples->cluster.totals[TOTAL_INSTRUCTIONS]);
    history_set(history, "backlog", samples->backlog);
    history_set(history, "workers", samples->overview->workers);
    history_set(history, "busy_workers", samples->overview->busy_workers);
}

bool samples_take(struct samples *samples, struct client *client, GError **error) {
    struct arena arena = {0};
    const Pb__Vitals *vitals = client_vitals(client, &arena, error);
    const Pb__Overview *overview = vitals ? client_overview(client, &arena, error) : NULL;
    if (!overview) {
        arena_release(&arena);
        return false;
    }
    int64_t now = MAX(g_get_monotonic_time(), samples->time + 1);
    double seconds = samples->overview ? (double)(now - samples->time) / G_TIME_SPAN_SECOND : 0;
    arena_release(&samples->arena);
    samples->arena = arena;
    samples->overview = overview;
    samples->vitals = vitals;
    samples->time = now;
    samples->backlog = 0;
    for (enum total i = 0; i < TOTAL_COUNT; i++) samples->cluster.rates[i] = 0;
    for (size_t i = 0; i < overview->n_jobs; i++) follow_job(samples, overview->jobs[i], seconds);
    g_hash_table_foreach_remove(samples->jobs, forget_if_removed, samples);
    record_cluster(samples);
    return true;
}

void samples_save(struct samples *samples, const char *path) {
    if (!samples->has_unsaved_history) return;
    g_autoptr(GString) text = g_string_new("[");
    for (const GList *link = samples->with_history.tail; link; link = link->prev) {
        const struct track *track = link->data;
        json_t *entry = history_to_json(track->trend.history);
        json_object_set_new(entry, "job", json_integer(track->job));
        g_autofree char *line = format_json(entry);
        g_string_append_printf(text, "%s%s\n", line, link->prev ? "," : "");
    }
    g_string_append(text, "]\n");
    samples->has_unsaved_history = !g_file_set_contents_full(path, text->str, (gssize)text->len,
                                                             G_FILE_SET_CONTENTS_CONSISTENT, 0600, NULL);
}

void samples_restore(struct samples *samples, const char *path) {
    g_autoptr(GBytes) text = file_read(path, SAVED_BYTES, NULL);
    json_t *entries = text ? json_loadb(g_bytes_get_data(text, NULL), g_bytes_get_size(text), 0, NULL) : NULL;
    for (size_t i = 0; i < json_array_size(entries); i++) {
        json_t *entry = json_array_get(entries, i);
        uint64_t job = json_integer_value(json_object_get(entry, "job"));
        if (!samples_job(samples, job))
            give_history(samples, add_track(samples, job), history_from_json(entry));
    }
    json_decref(entries);
}

const struct trend *samples_job(const struct samples *samples, uint64_t job) {
    const struct track *track = g_hash_table_lookup(samples->jobs, &job);
    return track ? &track->trend : NULL;
}

json_t *trend_rates_to_json(const struct trend *trend) {
    json_t *rates = json_object();
    for (enum total i = 0; i < TOTAL_COUNT; i++)
        json_object_set_new(rates, total_names[i], json_real(trend ? trend->rates[i] : 0));
    return rates;
}
