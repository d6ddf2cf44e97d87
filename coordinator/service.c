#include "coordinator/requests.h"

enum {
    ROUND_BYTES = 8 << 20,
    READS_PER_ROUND = 32,
    UNPACK_ALLOWANCE = 128 << 20, /* beyond twice a request's own size */
};

#define BUSY_TICK (20 * G_TIME_SPAN_MILLISECOND)
#define IDLE_TICK (250 * G_TIME_SPAN_MILLISECOND)
#define RETRY_INTERVAL (500 * G_TIME_SPAN_MILLISECOND)
#define SNAPSHOT_PATIENCE (30 * G_TIME_SPAN_SECOND)

static void admit_all(struct service *service) {
    for (struct job *job = catalog_next(service->catalog, 0); job;
         job = catalog_next(service->catalog, job->id))
        requests_admit(service, job);
}

/* Forgets all that is not in the store, leases included. */
static void load(struct service *service) {
    const struct service_options *options = &service->options;
    scheduler_free(service->scheduler);
    catalog_free(service->catalog);
    service->catalog = catalog_load(options->store);
    /* Far from the ids of the last scheduler's leases. */
    uint64_t epoch = options->epoch + (service->restarts++ << 40);
    service->scheduler =
        scheduler_new(service->catalog, epoch, options->lease_microseconds, options->outlet, &options->log);
    if (store_commit(options->store, service->damage ? NULL : &service->damage)) admit_all(service);
}

struct service *service_new(const struct service_options *options, GError **error) {
    struct service *service = g_new(struct service, 1);
    *service = (struct service){.options = *options,
                                .started_jobs = g_array_new(false, false, sizeof(uint64_t)),
                                .writing = g_array_new(false, false, sizeof(struct exchange)),
                                .reading = g_array_new(false, false, sizeof(struct exchange)),
                                .waiting = g_array_new(false, false, sizeof(struct waiter)),
                                .snapshots = g_ptr_array_new(),
                                .may_sweep = !options->is_private};
    load(service);
    if (!service->damage) return service;
    g_propagate_error(error, g_steal_pointer(&service->damage));
    service_free(service);
    return NULL;
}

void service_free(struct service *service) {
    if (!service) return;
    store_abort(service->options.store);
    snapshots_close_idle(service, G_MAXINT64);
    scheduler_free(service->scheduler);
    catalog_free(service->catalog);
    g_array_unref(service->started_jobs);
    g_array_unref(service->writing);
    g_array_unref(service->reading);
    g_array_unref(service->waiting);
    g_ptr_array_unref(service->snapshots);
    arena_release(&service->round);
    arena_release(&service->scratch);
    g_clear_error(&service->trouble);
    g_clear_error(&service->damage);
    g_free(service);
}

const GError *service_damage(const struct service *service) { return service->damage; }

bool service_is_sweeping(const struct service *service) {
    return service->catalog->littered.length && service->may_sweep && !service->damage;
}

/* ---- Taking requests in ---- */

static void send_reply(struct service *service, const struct route *route, const Pb__Reply *reply) {
    if (reply->body_case) service->options.outlet.send(service->options.outlet.context, route, reply);
}

void service_refuse(struct service *service, const struct route *route, uint64_t id, const GError *error) {
    Pb__Refusal refusal = PB__REFUSAL__INIT;
    refusal.code = error->code;
    refusal.text = error->message;
    Pb__Reply reply = PB__REPLY__INIT;
    reply.id = id;
    reply.body_case = PB__REPLY__BODY_REFUSAL;
    reply.refusal = &refusal;
    send_reply(service, route, &reply);
}

/* NULL, and an error, if the request is to be refused unanswered. */
static const struct request_kind *screen(const struct service *service, const struct exchange *exchange,
                                         GError **error) {
    const struct request_kind *kind = exchange->request ? requests_kind(exchange->request) : NULL;
    if (!exchange->rights)
        error_set(error, ERROR_INPUT, "the coordinator refuses this key: it is not authorized");
    else if (!kind)
        error_set(error, ERROR_DAMAGED, "the coordinator cannot decode the request");
    else if (!(kind->rights & exchange->rights))
        error_set(error, ERROR_INPUT, "the coordinator refuses this key: it has no right to the request");
    else if (service->damage)
        error_set(error, ERROR_DAMAGED, "%s", service->damage->message);
    else
        return kind;
    return NULL;
}

void service_receive(struct service *service, const struct route *route, unsigned rights,
                     ProtobufCBinaryData request) {
    struct exchange exchange = {.route = *route, .rights = rights, .reply = PB__REPLY__INIT};
    exchange.request = arena_unpack_within(&service->round, &pb__request__descriptor, request.data,
                                           request.len, 2 * request.len + UNPACK_ALLOWANCE);
    exchange.reply.id = exchange.request ? exchange.request->id : 0;
    g_autoptr(GError) error = NULL;
    const struct request_kind *kind = screen(service, &exchange, &error);
    if (kind)
        g_array_append_val(kind->writes ? service->writing : service->reading, exchange);
    else
        service_refuse(service, route, exchange.reply.id, error);
}

void service_hear_part(struct service *service, const struct route *route) {
    scheduler_hear_route(service->scheduler, route);
}

bool service_is_laden(const struct service *service) {
    return service->round.used >= ROUND_BYTES || service->reading->len >= READS_PER_ROUND;
}

/* ---- Ending a round ---- */

/* On false, `failure` says why, and the service has gone back to the last commit. */
static bool commit(struct service *service, GError **failure) {
    catalog_flush(service->catalog);
    if (store_commit(service->options.store, failure)) return true;
    GError **kept = (*failure)->code == ERROR_DAMAGED ? &service->damage : &service->trouble;
    if (!*kept) {
        *kept = g_error_copy(*failure);
        if (kept == &service->trouble)
            log_line(&service->options.log, "%s; jobs are paused until there is room", (*kept)->message);
    }
    service->retry_time = service->now + RETRY_INTERVAL;
    service->may_sweep = false;
    load(service);
    return false;
}

static void retry_writing(struct service *service) {
    if (!service->trouble || service->now < service->retry_time) return;
    service->retry_time = service->now + RETRY_INTERVAL;
    service->may_sweep = true;
    /* Space that was freed within the store does not show on the disk. */
    if (!service->has_freed_space && !store_has_room(service->options.store)) return;
    service->has_freed_space = false;
    g_clear_error(&service->trouble);
    log_line(&service->options.log, "there is room for the store again; jobs go on");
    admit_all(service);
}

static void apply_writes(struct service *service) {
    retry_writing(service);
    scheduler_pass_time(service->scheduler, service->now);
    for (guint i = 0; i < service->writing->len; i++) {
        struct exchange *exchange = &g_array_index(service->writing, struct exchange, i);
        g_autoptr(GError) error = NULL;
        if (!requests_kind(exchange->request)->answer(service, exchange, &error))
            service_refuse(service, &exchange->route, exchange->reply.id, error);
    }
    scheduler_plan(service->scheduler);
}

static void finish_writes(struct service *service) {
    g_autoptr(GError) failure = NULL;
    if (service->damage)
        g_array_set_size(service->writing, 0);
    else
        apply_writes(service);
    if (commit(service, &failure)) scheduler_acknowledge(service->scheduler);
    for (guint i = 0; i < service->writing->len; i++) {
        const struct exchange *exchange = &g_array_index(service->writing, struct exchange, i);
        if (!exchange->reply.body_case) continue;
        service->may_sweep |= !failure;
        if (failure)
            service_refuse(service, &exchange->route, exchange->reply.id, failure);
        else
            send_reply(service, &exchange->route, &exchange->reply);
    }
    g_array_set_size(service->writing, 0);
}

/* Sends what was read, unless reading failed or met damage. Consumes `error`. */
static void conclude_read(struct service *service, const struct route *route, const Pb__Reply *reply,
                          GError *error) {
    g_autoptr(GError) refusal = error;
    g_autoptr(GError) failure = NULL;
    if (store_failed(service->options.store)) commit(service, &failure);
    const GError *cause = service->damage ? service->damage : failure ? failure : refusal;
    if (cause)
        service_refuse(service, route, reply->id, cause);
    else
        send_reply(service, route, reply);
    arena_reset(&service->scratch);
    arena_reset(&service->catalog->scratch);
}

static void finish_reads(struct service *service) {
    for (guint i = 0; i < service->reading->len; i++) {
        struct exchange *exchange = &g_array_index(service->reading, struct exchange, i);
        GError *error = NULL;
        requests_kind(exchange->request)->answer(service, exchange, &error);
        conclude_read(service, &exchange->route, &exchange->reply, error);
    }
    g_array_set_size(service->reading, 0);
}

/* Returns the earliest deadline of those that go on waiting. */
static int64_t wake_waiters(struct service *service) {
    int64_t earliest = G_MAXINT64;
    for (guint i = service->waiting->len; i-- > 0;) {
        struct waiter waiter = g_array_index(service->waiting, struct waiter, i);
        if (!service->damage && !requests_waiter_is_due(service, &waiter)) {
            earliest = MIN(earliest, waiter.deadline);
            continue;
        }
        Pb__Reply reply = PB__REPLY__INIT;
        GError *error = NULL;
        reply.id = waiter.id;
        requests_answer_waiter(service, &waiter, &reply, &error);
        conclude_read(service, &waiter.route, &reply, error);
        g_array_remove_index_fast(service->waiting, i);
    }
    return earliest;
}

/* In a batch of its own: on a full disk it may fail, and must take nothing else with it. */
static void sweep(struct service *service) {
    g_autoptr(GError) failure = NULL;
    catalog_sweep(service->catalog);
    if (!commit(service, &failure)) return;
    if (service->trouble && !service_is_sweeping(service)) service->has_freed_space = true;
    admit_all(service); /* a job may be within its disk limit again */
}

int64_t service_finish_round(struct service *service, int64_t now) {
    service->now = now;
    finish_reads(service);
    finish_writes(service);
    if (service_is_sweeping(service)) sweep(service);
    int64_t deadline = wake_waiters(service);
    store_abort(service->options.store); /* the reads' batch */
    snapshots_close_idle(service, now - SNAPSHOT_PATIENCE);
    arena_reset(&service->round);
    if (service_is_sweeping(service)) return now;
    int64_t tick = scheduler_busy_workers(service->scheduler, NULL) ? BUSY_TICK : IDLE_TICK;
    return MIN(deadline, now + tick);
}
