#include "client/cli/http/api.h"

#include "client/cli/command.h"
#include "client/cli/http/describe.h"
#include "client/cli/json.h"
#include "client/cli/report.h"

#include <inttypes.h>

enum { USUAL_STATES = 100, MOST_STATES = 1000, LIST_BYTES = 1 << 20, MOST_SEGMENTS = 4 };

static int running_then_newest(const void *left, const void *right) {
    const Pb__JobStatus *first = *(Pb__JobStatus *const *)left, *second = *(Pb__JobStatus *const *)right;
    int order = client_job_settled(first) - client_job_settled(second);
    return order ? order : (first->id < second->id) - (first->id > second->id);
}

static json_t *to_json_roster(const Pb__Vitals *vitals) {
    json_t *roster = json_array();
    for (size_t i = 0; i < vitals->n_workers; i++) {
        const Pb__WorkerView *worker = vitals->workers[i];
        g_autofree char *id = g_strdup_printf("%016" PRIx64, worker->id);
        json_array_append_new(roster, json_pack("{ss so sI sf}", "id", id, "job",
                                                worker->job ? json_integer(worker->job) : json_null(),
                                                "states", (json_int_t)worker->states, "silent_seconds",
                                                (double)worker->silent_microseconds / 1e6));
    }
    return roster;
}

static void add_rates(json_t *object, const struct trend *trend) {
    json_object_set_new(object, "rates", trend_rates_to_json(trend));
}

static json_t *answer_status(const struct samples *samples, uint64_t limit) {
    Pb__Overview shown = *samples->overview;
    g_autofree Pb__JobStatus **jobs = shown.jobs = g_memdup2(shown.jobs, shown.n_jobs * sizeof *jobs);
    if (limit && jobs) {
        qsort(jobs, shown.n_jobs, sizeof *jobs, running_then_newest);
        shown.n_jobs = MIN(shown.n_jobs, limit);
    }
    json_t *status = to_json_cluster(&shown);
    for (size_t i = 0; jobs && i < shown.n_jobs; i++)
        add_rates(json_array_get(json_object_get(status, "jobs"), i), samples_job(samples, jobs[i]->id));
    add_rates(status, &samples->cluster);
    json_object_set_new(status, "job_count", json_integer(samples->overview->n_jobs));
    json_object_set_new(status, "backlog", json_integer(samples->backlog));
    json_object_set_new(status, "roster", to_json_roster(samples->vitals));
    return status;
}

/* The monotonic clock, on which it is kept, means nothing to a reader. */
static json_t *answer_cluster_history(const struct samples *samples) {
    json_t *history = history_to_json(samples->cluster.history), *time;
    int64_t epoch = (g_get_real_time() - g_get_monotonic_time()) / G_TIME_SPAN_MILLISECOND;
    size_t index;
    json_array_foreach(json_object_get(history, "milliseconds"), index, time) {
        json_integer_set(time, json_integer_value(time) + epoch);
    }
    return history;
}

static json_t *to_json_targets(const ProtobufCBinaryData *targets, size_t count, struct arena *arena) {
    json_t *array = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(array, to_json_text(arena_copy(arena, targets[i].data, targets[i].len)));
    return array;
}

static json_t *answer_job(const struct api *api, uint64_t job, struct arena *arena, GError **error) {
    struct report report = {.status = client_status(api->client, job, arena, error)};
    if (!report.status || !(report.spec = client_spec_of(api->client, report.status, arena, error)))
        return NULL;
    json_t *summary = report_to_json(&report);
    g_autofree char *program = client_program_name(report.spec);
    json_object_set_new(summary, "program", to_json_text(program));
    json_object_set_new(summary, "find", to_json_targets(report.spec->find, report.spec->n_find, arena));
    json_object_set_new(summary, "avoid", to_json_targets(report.spec->avoid, report.spec->n_avoid, arena));
    add_rates(summary, samples_job(api->samples, job));
    return summary;
}

struct listing {
    json_t *states;
    size_t bytes;
};

static bool list_state(void *context, const struct client_state *state, GError **error) {
    struct listing *listing = context;
    json_array_append_new(listing->states, to_json_state_with_input(state));
    if (state->outcome) listing->bytes += pb__outcome__get_packed_size(state->outcome);
    return listing->bytes < LIST_BYTES || error_set(error, ERROR_INPUT, "the list is full");
}

static json_t *answer_stash(const struct api *api, uint64_t job, const char *stash, uint64_t limit,
                            GError **error) {
    struct listing listing = {json_array(), 0};
    GError *failure = NULL;
    limit = limit ? MIN(limit, MOST_STATES) : USUAL_STATES;
    if (client_each_state(api->client, job, stash, limit, true, list_state, &listing, &failure) ||
        listing.bytes >= LIST_BYTES) {
        g_clear_error(&failure);
        return listing.states;
    }
    g_propagate_error(error, failure);
    json_decref(listing.states);
    return NULL;
}

/* A state that cannot be loaded still has its input and its reason to show. */
static json_t *answer_state(const struct api *api, uint64_t job, const char *word, struct arena *arena,
                            GError **error) {
    uint64_t id;
    if (!command_parse_id(&id, "state", word, error)) return NULL;
    const struct client_state *state = client_get_state(api->client, job, id, arena, error);
    if (!state) return NULL;
    if (!client_state_has_machine(state)) return to_json_described_state(state, "");
    g_autoptr(GError) failure = NULL;
    g_autofree char *text = describe_apart(api->client, job, state, api->interrupt, &failure);
    json_t *object = to_json_described_state(state, text ? text : "");
    if (!text) json_object_set_new(object, "description_error", to_json_text(failure->message));
    return object;
}

static json_t *no_such_path(GError **error) {
    error_set(error, ERROR_INPUT, "the API has no such path");
    return NULL;
}

static json_t *answer_job_history(const struct api *api, uint64_t job, GError **error) {
    const struct trend *trend = samples_job(api->samples, job);
    if (trend) return history_to_json(trend->history);
    /* It may be newer than the last sample. */
    struct arena arena = {0};
    bool exists = client_status(api->client, job, &arena, error);
    arena_release(&arena);
    return exists ? history_to_json(NULL) : NULL;
}

/* `words` follow "jobs" in the path. */
static json_t *answer_on_job(const struct api *api, char **words, uint64_t limit, struct arena *arena,
                             GError **error) {
    uint64_t job;
    if (!command_parse_id(&job, "job", words[0], error)) return NULL;
    if (!words[1]) return answer_job(api, job, arena, error);
    if (!words[2])
        return g_str_equal(words[1], "history") ? answer_job_history(api, job, error) : no_such_path(error);
    if (g_str_equal(words[1], "stashes")) return answer_stash(api, job, words[2], limit, error);
    if (g_str_equal(words[1], "states")) return answer_state(api, job, words[2], arena, error);
    return no_such_path(error);
}

json_t *api_answer(const struct api *api, const char *path, uint64_t limit, GError **error) {
    if (g_str_equal(path, "status")) return answer_status(api->samples, limit);
    if (g_str_equal(path, "history")) return answer_cluster_history(api->samples);
    if (!g_str_has_prefix(path, "jobs/")) return no_such_path(error);
    g_auto(GStrv) words = g_strsplit(path, "/", MOST_SEGMENTS);
    struct arena arena = {0};
    json_t *answer = answer_on_job(api, words + 1, limit, &arena, error);
    arena_release(&arena);
    return answer;
}
