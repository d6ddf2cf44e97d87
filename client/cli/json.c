#include "client/cli/json.h"

#include "client/cli/inputs.h"
#include "client/cli/status.h"

#include <inttypes.h>

json_t *to_json_text(const char *text) {
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    return json_string(valid);
}

json_t *to_json_texts(char *const *texts, size_t count) {
    json_t *array = json_array();
    for (size_t i = 0; i < count; i++) json_array_append_new(array, to_json_text(texts[i]));
    return array;
}

json_t *to_json_counters(Pb__Counter *const *counters, size_t count) {
    json_t *object = json_object();
    for (size_t i = 0; i < count; i++)
        json_object_set_new(object, counters[i]->name, json_integer(counters[i]->value));
    return object;
}

static json_t *to_json_stats(const Pb__JobStatus *status) {
    json_t *stats = json_pack("{sf sI sI si si si}", "seconds", status_seconds(status), "paths",
                              (json_int_t)status->paths, "blocks", (json_int_t)status->blocks, "instructions",
                              0, "forks", 0, "solver_queries", 0);
    json_object_update_new(stats, to_json_counters(status->counters, status->n_counters));
    return stats;
}

json_t *to_json_job(const Pb__JobStatus *status) {
    const Pb__JobSettings *settings =
        status->settings ? status->settings : &(Pb__JobSettings)PB__JOB_SETTINGS__INIT;
    json_t *job = json_object();
    json_object_set_new(job, "verdict", json_string(status_verdict_name(status->verdict)));
    json_object_set_new(job, "complete", json_boolean(status->complete));
    json_object_set_new(job, "stashes", to_json_counters(status->stashes, status->n_stashes));
    json_object_set_new(job, "stats", to_json_stats(status));
    json_object_set_new(job, "id", json_integer(status->id));
    json_object_set_new(job, "name", to_json_text(settings->name));
    json_object_set_new(job, "priority", json_integer(settings->priority));
    json_object_set_new(job, "phase", json_string(status_phase_name(status->phase)));
    json_object_set_new(job, "note", to_json_text(status->note));
    json_object_set_new(job, "workers", json_integer(status->workers));
    json_object_set_new(job, "submitted", json_integer(status->submitted));
    json_object_set_new(job, "bytes", json_integer(status->bytes));
    return job;
}

json_t *to_json_jobs(const Pb__Overview *overview) {
    json_t *jobs = json_array();
    for (size_t i = 0; i < overview->n_jobs; i++) json_array_append_new(jobs, to_json_job(overview->jobs[i]));
    return jobs;
}

json_t *to_json_cluster(const Pb__Overview *overview) {
    return json_pack("{sI sI sI so so}", "workers", (json_int_t)overview->workers, "busy_workers",
                     (json_int_t)overview->busy_workers, "store_bytes", (json_int_t)overview->store_bytes,
                     "trouble", to_json_text(overview->trouble), "jobs", to_json_jobs(overview));
}

static json_t *to_json_hotspots(Pb__Hotspot *const *hotspots, size_t count) {
    json_t *array = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(array, json_pack("{so sI sf}", "place", to_json_text(hotspots[i]->place),
                                               "forks", (json_int_t)hotspots[i]->forks, "solver_seconds",
                                               (double)hotspots[i]->solver_nanoseconds / 1e9));
    return array;
}

json_t *to_json_summary(const Pb__JobStatus *status) {
    json_t *summary = to_json_job(status);
    json_object_set_new(summary, "reasons", to_json_texts(status->reasons, status->n_reasons));
    json_object_set_new(summary, "assumes", to_json_texts(status->assumes, status->n_assumes));
    json_object_set_new(summary, "hotspots", to_json_hotspots(status->hotspots, status->n_hotspots));
    json_object_set_new(summary, "functions", to_json_hotspots(status->functions, status->n_functions));
    return summary;
}

json_t *to_json_state(const struct client_state *state) {
    const Pb__Summary *summary = state->summary;
    g_autofree char *address = g_strdup_printf("0x%" PRIx64, summary->address);
    return json_pack("{sI ss ss sI sI so}", "id", (json_int_t)state->id, "category",
                     status_category_name(state->category), "address", address, "blocks",
                     (json_int_t)summary->block_count, "depth", (json_int_t)summary->depth, "reason",
                     to_json_text(summary->reason));
}

json_t *to_json_state_with_input(const struct client_state *state) {
    json_t *object = to_json_state(state);
    if (!state->outcome) return object;
    g_autoptr(GString) line = g_string_new(NULL);
    inputs_append(line, state, "");
    json_object_update_new(object, json_loads(line->str, 0, NULL));
    json_object_del(object, "stash");
    return object;
}

json_t *to_json_described_state(const struct client_state *state, const char *description) {
    json_t *object = to_json_state_with_input(state);
    json_object_set_new(object, "description", to_json_text(description));
    return object;
}

void print_json(json_t *value) {
    json_dumpf(value, stdout, JSON_STYLE);
    putchar('\n');
    json_decref(value);
}

char *format_json(json_t *value) {
    char *text = json_dumps(value, JSON_STYLE); /* GLib's allocator is malloc */
    json_decref(value);
    return text;
}
