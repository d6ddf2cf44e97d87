/* Submitting, watching and steering jobs. */
#include "client/lib/internal.h"

#define LONGEST_POLL G_TIME_SPAN_SECOND
#define REPLY_ALLOWANCE G_TIME_SPAN_SECOND

static bool add_file(Pb__Submit *submit, const Pb__JobFile *file, struct blob_set *blobs, GError **error) {
    const struct blob *blob = blob_set_get(blobs, file->blob, error);
    if (blob) submit->files[submit->n_files++] = (ProtobufCBinaryData){blob->size, (uint8_t *)blob->data};
    return blob != NULL;
}

uint64_t client_submit(struct client *client, const Pb__JobSpec *spec, struct blob_set *blobs,
                       const Pb__JobSettings *settings, enum submit_mode mode, GError **error) {
    SCOPED_ARENA(arena);
    Pb__Submit submit = PB__SUBMIT__INIT;
    submit.spec = arena_pack(&arena, &spec->base);
    submit.settings = (Pb__JobSettings *)settings;
    submit.resume = mode == SUBMIT_RESUME;
    submit.is_empty = mode == SUBMIT_EMPTY;
    submit.files = ARENA_NEW(&arena, ProtobufCBinaryData, spec->n_libraries + 1);
    if (!add_file(&submit, spec->program, blobs, error)) return 0;
    for (size_t i = 0; i < spec->n_libraries; i++)
        if (!add_file(&submit, spec->libraries[i], blobs, error)) return 0;
    const Pb__Reply *reply =
        client_tell(client, &REQUEST(submit, SUBMIT, &submit), PB__REPLY__BODY_NUMBER, &arena, error);
    return reply ? reply->number : 0;
}

static bool check_status(const Pb__JobStatus *status, GError **error) {
    return status->settings || error_set(error, ERROR_DAMAGED, "a job's status lacks its settings");
}

const Pb__JobStatus *client_status(struct client *client, uint64_t job, struct arena *arena, GError **error) {
    Pb__GetStatus get = PB__GET_STATUS__INIT;
    get.job = job;
    get.detailed = true;
    const Pb__Reply *reply =
        client_ask(client, &REQUEST(get_status, GET_STATUS, &get), PB__REPLY__BODY_STATUS, arena, error);
    return reply && check_status(reply->status, error) ? reply->status : NULL;
}

bool client_job_settled(const Pb__JobStatus *status) { return status->phase >= PB__PHASE__PHASE_FINISHED; }

static const Pb__JobStatus *recall_status(const struct client *client, uint64_t job, struct arena *arena) {
    size_t size = 0;
    const void *packed = client->last_status ? g_bytes_get_data(client->last_status, &size) : NULL;
    const Pb__JobStatus *status = arena_unpack(arena, &pb__job_status__descriptor, packed, size);
    return status && status->settings && status->id == job ? status : NULL;
}

/* One long poll, whose answer is remembered. False on an error, but not on silence. */
static bool poll_status(struct client *client, uint64_t job, int64_t deadline, int interrupt,
                        bool *has_settled, GError **error) {
    SCOPED_ARENA(arena);
    int64_t left = deadline - g_get_monotonic_time();
    int64_t wait = CLAMP(left, 0, LONGEST_POLL);
    Pb__GetStatus get = PB__GET_STATUS__INIT;
    get.job = job;
    get.wait_milliseconds = (wait + G_TIME_SPAN_MILLISECOND - 1) / G_TIME_SPAN_MILLISECOND;
    struct patience patience = {MIN(deadline, G_MAXINT64 - REPLY_ALLOWANCE) + REPLY_ALLOWANCE,
                                wait + REPLY_ALLOWANCE, interrupt};
    GError *failure = NULL;
    const Pb__Reply *reply =
        client_exchange(client, &REQUEST(get_status, GET_STATUS, &get), patience, &arena, &failure);
    if (failure) g_propagate_error(error, failure);
    if (!reply) return !failure;
    if (!reply_check(reply, PB__REPLY__BODY_STATUS, error) || !check_status(reply->status, error))
        return false;
    ProtobufCBinaryData packed = arena_pack(&arena, &reply->status->base);
    g_bytes_unref(client->last_status);
    client->last_status = g_bytes_new(packed.data, packed.len);
    *has_settled = client_job_settled(reply->status);
    return true;
}

const Pb__JobStatus *client_wait(struct client *client, uint64_t job, int64_t microseconds, int interrupt,
                                 struct arena *arena, GError **error) {
    int64_t now = g_get_monotonic_time();
    int64_t deadline = microseconds < 0 || microseconds > G_MAXINT64 - now ? G_MAXINT64 : now + microseconds;
    bool has_settled = false;
    do {
        if (!local_check(client, error) ||
            !poll_status(client, job, deadline, interrupt, &has_settled, error))
            return NULL;
    } while (!has_settled && g_get_monotonic_time() < deadline && !descriptor_is_readable(interrupt));
    const Pb__JobStatus *status = recall_status(client, job, arena);
    return status ? status : client_status(client, job, arena, error);
}

const Pb__Overview *client_overview(struct client *client, struct arena *arena, GError **error) {
    g_autoptr(GPtrArray) jobs = g_ptr_array_new();
    Pb__ListJobs list = PB__LIST_JOBS__INIT;
    Pb__Overview *page = NULL;
    do {
        const Pb__Reply *reply =
            client_ask(client, &REQUEST(list_jobs, LIST_JOBS, &list), PB__REPLY__BODY_OVERVIEW, arena, error);
        if (!reply) return NULL;
        page = reply->overview;
        for (size_t i = 0; i < page->n_jobs; i++) {
            if (!check_status(page->jobs[i], error)) return NULL;
            g_ptr_array_add(jobs, page->jobs[i]);
            list.after = page->jobs[i]->id;
        }
    } while (page->more && page->n_jobs);
    page->n_jobs = jobs->len;
    page->jobs = arena_copy(arena, jobs->pdata, jobs->len * sizeof *page->jobs);
    return page;
}

const Pb__Vitals *client_vitals(struct client *client, struct arena *arena, GError **error) {
    Pb__GetVitals get = PB__GET_VITALS__INIT;
    const Pb__Reply *reply =
        client_ask(client, &REQUEST(get_vitals, GET_VITALS, &get), PB__REPLY__BODY_VITALS, arena, error);
    return reply ? reply->vitals : NULL;
}

bool client_control(struct client *client, uint64_t job, Pb__Action action, const Pb__JobSettings *settings,
                    GError **error) {
    SCOPED_ARENA(arena);
    Pb__Control control = PB__CONTROL__INIT;
    control.job = job;
    control.action = action;
    control.settings = (Pb__JobSettings *)settings;
    /* Removing a job twice is an error, and the rest can be repeated. */
    return (action == PB__ACTION__ACTION_REMOVE ? client_tell : client_ask)(
               client, &REQUEST(control, CONTROL, &control), PB__REPLY__BODY_NUMBER, &arena, error) != NULL;
}

const Pb__JobSpec *client_spec(struct client *client, uint64_t job, struct arena *arena, GError **error) {
    const Pb__JobStatus *status = client_status(client, job, arena, error);
    return status ? client_spec_of(client, status, arena, error) : NULL;
}

const Pb__JobSpec *client_spec_of(struct client *client, const Pb__JobStatus *status, struct arena *arena,
                                  GError **error) {
    ProtobufCBinaryData packed;
    if (!client_read_blob(client, status->id, status->spec, &packed, arena, error)) return NULL;
    const Pb__JobSpec *spec = arena_unpack(arena, &pb__job_spec__descriptor, packed.data, packed.len);
    if (!spec) error_set(error, ERROR_DAMAGED, "the job's description cannot be decoded");
    return spec;
}

char *client_program_name(const Pb__JobSpec *spec) {
    if (!spec->program || !spec->program->path.len) return g_strdup("program");
    g_autofree char *path = g_strndup((const char *)spec->program->path.data, spec->program->path.len);
    return g_path_get_basename(path);
}
