#include "coordinator/requests.h"

#include "coordinator/stash/blobs.h"
#include "coordinator/stash/control.h"
#include "coordinator/stash/rearrange.h"
#include "coordinator/stash/states.h"
#include "coordinator/stash/status.h"

#include <string.h>

enum {
    STATES_PER_PAGE = 4096,
    JOBS_PER_PAGE = 256,
    WAITER_LIMIT = 1 << 14,
    LONGEST_WAIT_MILLISECONDS = 60000
};

static bool reply_number(struct exchange *exchange, uint64_t number) {
    exchange->reply.body_case = PB__REPLY__BODY_NUMBER;
    exchange->reply.number = number;
    return true;
}

/* ---- Workers ---- */

static bool answer_hello(struct service *service, struct exchange *exchange, GError **error) {
    (void)service;
    enum role role = exchange->request->hello->as_worker ? ROLE_WORKER : ROLE_CLIENT;
    if (!(exchange->rights & 1U << role))
        return error_set(error, ERROR_INPUT, "the coordinator refuses this key: it is not a %s's",
                         role_name(role));
    return reply_number(exchange, 0);
}

static bool take_pulse(struct service *service, struct exchange *exchange, GError **error) {
    (void)error;
    scheduler_pulse(service->scheduler, &exchange->route, exchange->request->pulse);
    return true;
}

static bool take_result(struct service *service, struct exchange *exchange, GError **error) {
    (void)error;
    scheduler_result(service->scheduler, &exchange->route, exchange->request->result);
    return true;
}

static bool take_death(struct service *service, struct exchange *exchange, GError **error) {
    (void)error;
    scheduler_death(service->scheduler, exchange->request->death);
    return true;
}

static bool answer_read_blob(struct service *service, struct exchange *exchange, GError **error) {
    const Pb__ReadBlob *read = exchange->request->read_blob;
    struct job *job = catalog_find(service->catalog, read->job, error);
    if (!job) return false;
    Pb__BlobPart *part = arena_message(&service->scratch, &pb__blob_part__descriptor);
    if (!blobs_size(job, read->id, &part->size) || read->offset > part->size)
        return error_set(error, ERROR_DAMAGED, "job %" G_GUINT64_FORMAT " has no such blob", job->id);
    part->data = blobs_read(job, read->id, part->size, read->offset, PAGE_BYTES, &service->scratch);
    exchange->reply.body_case = PB__REPLY__BODY_BLOB_PART;
    exchange->reply.blob_part = part;
    return true;
}

/* ---- Changing jobs ---- */

static bool was_started(const struct service *service, const struct job *job) {
    for (guint i = 0; i < service->started_jobs->len; i++)
        if (g_array_index(service->started_jobs, uint64_t, i) == job->id) return true;
    return false;
}

void requests_admit(struct service *service, struct job *job) {
    if (!service->trouble && (!service->options.is_private || was_started(service, job)))
        scheduler_admit(service->scheduler, job);
}

static void start(struct service *service, struct job *job) {
    if (service->options.is_private && !was_started(service, job))
        g_array_append_val(service->started_jobs, job->id);
    requests_admit(service, job);
}

static bool answer_submit(struct service *service, struct exchange *exchange, GError **error) {
    uint64_t date = g_get_real_time() / G_TIME_SPAN_SECOND;
    struct job *job = control_submit(service->catalog, exchange->request->submit, date, error);
    if (!job) return false;
    start(service, job);
    return reply_number(exchange, job->id);
}

static bool answer_control(struct service *service, struct exchange *exchange, GError **error) {
    const Pb__Control *control = exchange->request->control;
    struct job *job = catalog_find(service->catalog, control->job, error);
    if (!job) return false;
    int32_t priority = job->record->settings->priority;
    if (!control_apply(job, control->action, control->settings, error)) return false;
    bool resumes = control->action == PB__ACTION__ACTION_RESUME;
    /* What it was charged at a low priority would keep it waiting for minutes at a high one. */
    if (!resumes || priority != job->record->settings->priority) scheduler_dismiss(service->scheduler, job);
    if (resumes) start(service, job);
    return reply_number(exchange, 0);
}

static bool answer_move_states(struct service *service, struct exchange *exchange, GError **error) {
    const Pb__MoveStates *move = exchange->request->move_states;
    struct job *job = catalog_find(service->catalog, move->job, error);
    if (!job) return false;
    if (strcmp(move->source, stash_source(job->record)->name) == 0)
        scheduler_dismiss(service->scheduler, job);
    uint64_t moved = 0;
    bool is_done = stash_move(job, move, &moved, error);
    requests_admit(service, job);
    return is_done && reply_number(exchange, moved);
}

static bool check_revision(const struct job *job, uint64_t revision, GError **error) {
    return job->record->revision == revision ||
           error_set(error, ERROR_SYSTEM, "someone else has changed the stashes of job %" G_GUINT64_FORMAT,
                     job->id);
}

static bool answer_rearrange(struct service *service, struct exchange *exchange, GError **error) {
    const Pb__Rearrange *request = exchange->request->rearrange;
    struct job *job = catalog_find(service->catalog, request->job, error);
    if (!job) return false;
    if (job->record->revision == request->next_revision) return reply_number(exchange, 0);
    if (!check_revision(job, request->revision, error)) return false;
    scheduler_dismiss(service->scheduler, job);
    /* Taking leased states back changes it too. */
    bool is_done = check_revision(job, request->revision, error) && rearrange(job, request, error);
    requests_admit(service, job);
    return is_done && reply_number(exchange, 0);
}

/* ---- Reading jobs ---- */

static bool answer_get_record(struct service *service, struct exchange *exchange, GError **error) {
    struct job *job = catalog_find(service->catalog, exchange->request->get_record->job, error);
    if (!job) return false;
    exchange->reply.body_case = PB__REPLY__BODY_RECORD;
    exchange->reply.record = job->record;
    return true;
}

static Pb__JobStatus *describe(struct service *service, struct job *job, bool detailed) {
    Pb__JobStatus *status = status_describe(job, detailed, &service->scratch);
    status->workers = scheduler_busy_workers(service->scheduler, job);
    if (service->trouble && status->phase == PB__PHASE__PHASE_RUNNING) {
        status->phase = PB__PHASE__PHASE_DISK_FULL;
        status->note = service->trouble->message;
    }
    return status;
}

static bool has_settled(const struct job *job) { return status_phase(job) >= PB__PHASE__PHASE_FINISHED; }

bool requests_waiter_is_due(const struct service *service, const struct waiter *waiter) {
    const struct job *job = catalog_find(service->catalog, waiter->job, NULL);
    return !job || has_settled(job) || service->now >= waiter->deadline;
}

bool requests_answer_waiter(struct service *service, const struct waiter *waiter, Pb__Reply *reply,
                            GError **error) {
    struct job *job = catalog_find(service->catalog, waiter->job, error);
    if (!job) return false;
    reply->body_case = PB__REPLY__BODY_STATUS;
    reply->status = describe(service, job, waiter->detailed || has_settled(job));
    return true;
}

static bool answer_get_status(struct service *service, struct exchange *exchange, GError **error) {
    const Pb__GetStatus *get = exchange->request->get_status;
    int64_t wait = MIN(get->wait_milliseconds, LONGEST_WAIT_MILLISECONDS) * G_TIME_SPAN_MILLISECOND;
    struct waiter waiter = {exchange->route, exchange->request->id, get->job, service->now + wait,
                            get->detailed};
    if (requests_waiter_is_due(service, &waiter))
        return requests_answer_waiter(service, &waiter, &exchange->reply, error);
    /* A client asks one thing at a time, so this replaces its last question. */
    for (guint i = service->waiting->len; i-- > 0;)
        if (memcmp(&g_array_index(service->waiting, struct waiter, i).route, &waiter.route,
                   sizeof waiter.route) == 0)
            g_array_remove_index_fast(service->waiting, i);
    if (service->waiting->len == WAITER_LIMIT)
        return error_set(error, ERROR_SYSTEM, "too many clients are waiting");
    g_array_append_val(service->waiting, waiter);
    return true;
}

static bool answer_list_jobs(struct service *service, struct exchange *exchange, GError **error) {
    (void)error;
    Pb__Overview *overview = arena_message(&service->scratch, &pb__overview__descriptor);
    overview->jobs = ARENA_NEW(&service->scratch, Pb__JobStatus *, JOBS_PER_PAGE);
    struct job *job = catalog_next(service->catalog, exchange->request->list_jobs->after);
    for (size_t bytes = 0; job && overview->n_jobs < JOBS_PER_PAGE && bytes < PAGE_BYTES;
         job = catalog_next(service->catalog, job->id)) {
        overview->jobs[overview->n_jobs] = describe(service, job, false);
        bytes += pb__job_status__get_packed_size(overview->jobs[overview->n_jobs++]);
    }
    overview->more = job != NULL;
    overview->busy_workers = scheduler_busy_workers(service->scheduler, NULL);
    overview->workers = overview->busy_workers + scheduler_idle_workers(service->scheduler);
    overview->store_bytes = store_size(service->options.store);
    if (service->trouble) overview->trouble = service->trouble->message;
    exchange->reply.body_case = PB__REPLY__BODY_OVERVIEW;
    exchange->reply.overview = overview;
    return true;
}

static bool answer_get_vitals(struct service *service, struct exchange *exchange, GError **error) {
    (void)error;
    Pb__Vitals *vitals = arena_message(&service->scratch, &pb__vitals__descriptor);
    const struct commit_times *times = store_commit_times(service->options.store);
    vitals->n_commits = COMMIT_CLASSES;
    vitals->commits = arena_copy(&service->scratch, times->counts, sizeof times->counts);
    vitals->commit_microseconds = times->microseconds;
    scheduler_list_workers(service->scheduler, vitals, &service->scratch);
    exchange->reply.body_case = PB__REPLY__BODY_VITALS;
    exchange->reply.vitals = vitals;
    return true;
}

/* ---- Reading states ---- */

enum detail { DETAIL_SUMMARY, DETAIL_OUTCOME, DETAIL_RECORD };

/* Of `count` states in one row; NULL if the first is not there. */
static Pb__StateView *view_states(struct service *service, struct job *job, uint64_t id, uint64_t count,
                                  enum detail detail) {
    size_t index = 0;
    Pb__StoredState *state = states_find(job, id, &index, &service->catalog->scratch);
    if (!state) return NULL;
    if (detail < DETAIL_RECORD) state->record = state->record_blob = (ProtobufCBinaryData){0};
    if (detail < DETAIL_OUTCOME) state->outcome = state->outcome_blob = (ProtobufCBinaryData){0};
    if (detail < DETAIL_OUTCOME && state->endings) {
        memset(state->endings->ends, 0, state->endings->n_ends * sizeof *state->endings->ends);
        state->endings->outcomes.len = 0;
    }
    Pb__StateView *view = arena_message(&service->scratch, &pb__state_view__descriptor);
    view->id = id;
    view->state = arena_pack(&service->scratch, &state->base);
    view->first = index;
    view->count = count;
    return view;
}

struct pager {
    Pb__StatePage *page;
    uint64_t left;
    size_t full; /* of the arena of what is read, sent or not */
};

static struct pager begin_page(struct service *service, struct exchange *exchange, uint64_t limit) {
    struct pager pager = {arena_message(&service->scratch, &pb__state_page__descriptor),
                          MIN(limit, STATES_PER_PAGE), service->catalog->scratch.used + 2 * PAGE_BYTES};
    pager.page->states = ARENA_NEW(&service->scratch, Pb__StateView *, pager.left);
    exchange->reply.body_case = PB__REPLY__BODY_STATE_PAGE;
    exchange->reply.state_page = pager.page;
    return pager;
}

static void add_to_page(struct service *service, struct pager *pager, Pb__StateView *view) {
    if (view)
        pager->page->states[pager->page->n_states++] = view;
    else
        store_report_damage(service->options.store, "a state is missing");
    pager->left = view && service->catalog->scratch.used < pager->full ? pager->left - view->count : 0;
}

static bool end_page(struct service *service, const struct pager *pager, const struct key *cursor) {
    pager->page->more = !pager->left;
    pager->page->cursor =
        (ProtobufCBinaryData){cursor->size, arena_copy(&service->scratch, cursor->bytes, cursor->size)};
    return true;
}

static bool answer_list_states(struct service *service, struct exchange *exchange, GError **error) {
    const Pb__ListStates *list = exchange->request->list_states;
    struct job *job = catalog_find(service->catalog, list->job, error);
    struct stash_walk walk;
    if (!job || !stash_walk_begin(&walk, job, list->stash, list->cursor, error)) return false;
    struct pager pager = begin_page(service, exchange, list->limit ? list->limit : UINT64_MAX);
    struct entry first;
    for (uint64_t count; pager.left && (count = stash_walk_next(&walk, pager.left, &first));)
        add_to_page(
            service, &pager,
            view_states(service, job, first.state, count, list->outcomes ? DETAIL_OUTCOME : DETAIL_SUMMARY));
    return end_page(service, &pager, &walk.at);
}

static bool answer_read_list(struct service *service, struct exchange *exchange, GError **error) {
    const Pb__ReadList *read = exchange->request->read_list;
    struct job *job = catalog_find(service->catalog, read->job, error);
    if (!job || !check_revision(job, read->revision, error)) return false;
    struct list_reader reader = {job, stash_list_find(job, read->list), .passed = read->passed};
    if (!reader.list || read->first >= reader.list->count || !key_parse(&reader.at, read->cursor) ||
        (read->cursor.len &&
         (read->cursor.len < ENTRY_LIST_PREFIX || key_number(&reader.at, 0, JOB_PREFIX) != job->id ||
          key_number(&reader.at, JOB_PREFIX, sizeof read->list) != read->list)))
        return error_set(error, ERROR_INPUT, "job %" G_GUINT64_FORMAT " has no such place in a list",
                         job->id);
    struct pager pager = begin_page(service, exchange, MIN(read->limit, reader.list->count - read->first));
    struct entry first;
    for (uint64_t index = read->first, count;
         pager.left && (count = stash_list_read(&reader, index, pager.left, &first)); index += count)
        add_to_page(service, &pager, view_states(service, job, first.state, count, DETAIL_RECORD));
    return end_page(service, &pager, &reader.at);
}

static bool answer_get_state(struct service *service, struct exchange *exchange, GError **error) {
    const Pb__GetState *get = exchange->request->get_state;
    struct job *job = catalog_find(service->catalog, get->job, error);
    if (!job) return false;
    Pb__StateView *view = view_states(service, job, get->id, 1, DETAIL_RECORD);
    if (!view)
        return error_set(error, ERROR_INPUT, "job %" G_GUINT64_FORMAT " has no state %" G_GUINT64_FORMAT,
                         job->id, get->id);
    exchange->reply.body_case = PB__REPLY__BODY_STATE;
    exchange->reply.state = view;
    return true;
}

const struct request_kind *requests_kind(const Pb__Request *request) {
    static const struct request_kind kinds[] = {
        [PB__REQUEST__BODY_HELLO] = {RIGHT_WORKER | RIGHT_CLIENT, false, answer_hello},
        [PB__REQUEST__BODY_PULSE] = {RIGHT_WORKER, true, take_pulse},
        [PB__REQUEST__BODY_RESULT] = {RIGHT_WORKER, true, take_result},
        [PB__REQUEST__BODY_DEATH] = {RIGHT_WORKER, true, take_death},
        [PB__REQUEST__BODY_READ_BLOB] = {RIGHT_WORKER | RIGHT_CLIENT, false, answer_read_blob},
        [PB__REQUEST__BODY_SUBMIT] = {RIGHT_CLIENT, true, answer_submit},
        [PB__REQUEST__BODY_GET_STATUS] = {RIGHT_CLIENT, false, answer_get_status},
        [PB__REQUEST__BODY_LIST_JOBS] = {RIGHT_CLIENT, false, answer_list_jobs},
        [PB__REQUEST__BODY_GET_VITALS] = {RIGHT_CLIENT, false, answer_get_vitals},
        [PB__REQUEST__BODY_CONTROL] = {RIGHT_CLIENT, true, answer_control},
        [PB__REQUEST__BODY_LIST_STATES] = {RIGHT_CLIENT, false, answer_list_states},
        [PB__REQUEST__BODY_GET_STATE] = {RIGHT_CLIENT, false, answer_get_state},
        [PB__REQUEST__BODY_MOVE_STATES] = {RIGHT_CLIENT, true, answer_move_states},
        [PB__REQUEST__BODY_READ_SNAPSHOT] = {RIGHT_CLIENT, false, snapshots_answer},
        [PB__REQUEST__BODY_GET_RECORD] = {RIGHT_CLIENT, false, answer_get_record},
        [PB__REQUEST__BODY_READ_LIST] = {RIGHT_CLIENT, false, answer_read_list},
        [PB__REQUEST__BODY_REARRANGE] = {RIGHT_CLIENT, true, answer_rearrange},
    };
    size_t index = request->body_case;
    return index < G_N_ELEMENTS(kinds) && kinds[index].answer ? &kinds[index] : NULL;
}
