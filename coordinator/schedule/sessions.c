/* Workers' turns and leases: how they begin, how they are kept alive, and how they end. */
#include "coordinator/schedule/internal.h"

#include "coordinator/stash/tally.h"

#include <string.h>

/* Two heartbeats. */
#define PROBE_INTERVAL G_TIME_SPAN_SECOND

enum { SESSION_LIMIT = 1 << 16, APPETITE_LIMIT = 4096 };

void session_address(struct scheduler *scheduler, struct session *session) {
    if (!session->owes_standing) g_ptr_array_add(scheduler->addressed, session);
    session->owes_standing = true;
}

static void count_advice(struct session *session, int change) {
    if (session->advice == PB__ADVICE__ADVICE_SHARE) session->share->sharing += change;
    if (session->advice == PB__ADVICE__ADVICE_YIELD) session->share->yielding += change;
}

void session_advise(struct scheduler *scheduler, struct session *session, Pb__Advice advice) {
    count_advice(session, -1);
    session->advice = advice;
    count_advice(session, 1);
    session_address(scheduler, session);
}

static GQueue *work_queue(struct scheduler *scheduler, const struct session *session) {
    return session->share ? &session->share->sessions : &scheduler->idle;
}

void session_assign(struct scheduler *scheduler, struct session *session, struct share *share) {
    session_advise(scheduler, session, PB__ADVICE__ADVICE_CONTINUE);
    g_queue_unlink(work_queue(scheduler, session), &session->work_link);
    session->share = share;
    session->is_alone = false;
    /* The last to fall idle is the first to be given work: it is the likeliest to be alive and warm. */
    g_queue_push_head_link(work_queue(scheduler, session), &session->work_link);
}

static void begin_turn(struct scheduler *scheduler, struct session *session) {
    if (!++scheduler->last_lease) ++scheduler->last_lease;
    session->lease = scheduler->last_lease;
    session->grants = session->results = session->last_job = 0;
    g_queue_push_head_link(&scheduler->idle, &session->work_link);
}

GQueue session_end_turn(struct scheduler *scheduler, struct session *session) {
    GQueue holdings = session->granted;
    if (!session->lease) return holdings;
    g_queue_init(&session->granted);
    session->grants_ahead = 0;
    GHashTableIter held;
    g_hash_table_iter_init(&held, session->held);
    for (gpointer holding; g_hash_table_iter_next(&held, NULL, &holding);)
        g_queue_push_tail(&holdings, holding);
    g_hash_table_steal_all(session->held);

    session_assign(scheduler, session, NULL);
    g_queue_unlink(&scheduler->idle, &session->work_link);
    session->lease = 0;
    return holdings;
}

void session_revoke(struct scheduler *scheduler, struct session *session) {
    struct share *share = session->share;
    GQueue holdings = session_end_turn(scheduler, session);
    while (holdings.length) suspects_release(share, g_queue_pop_head(&holdings));
}

static struct session *find_or_add(struct scheduler *scheduler, uint64_t worker) {
    struct session *session = g_hash_table_lookup(scheduler->sessions, &worker);
    if (session) {
        g_queue_unlink(&scheduler->by_age, &session->age_link);
    } else {
        if (g_hash_table_size(scheduler->sessions) == SESSION_LIMIT) return NULL;
        session = g_new0(struct session, 1);
        session->worker = worker;
        session->held = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free);
        session->age_link.data = session->work_link.data = session;
        g_hash_table_insert(scheduler->sessions, &session->worker, session);
    }
    session->heard = scheduler->clock;
    g_queue_push_tail_link(&scheduler->by_age, &session->age_link);
    return session;
}

struct session *session_hear(struct scheduler *scheduler, const struct route *route, const Pb__Pulse *pulse) {
    struct session *session = find_or_add(scheduler, pulse->worker);
    if (!session || session->is_dead || pulse->turn < session->turn) return NULL;
    session->route = *route;
    session->is_cut_off = false;
    session->has_left = pulse->leaving;
    session_address(scheduler, session);
    if (pulse->turn > session->turn) {
        session_revoke(scheduler, session);
        session->turn = pulse->turn;
        if (!pulse->lease) begin_turn(scheduler, session);
    }
    if (pulse->lease && pulse->lease != session->lease) session_revoke(scheduler, session);
    return session->lease ? session : NULL;
}

void session_update(struct scheduler *scheduler, struct session *session, const Pb__Pulse *pulse) {
    session->is_busy = pulse->busy;
    session->appetite = CLAMP(pulse->appetite, 1, APPETITE_LIMIT);
    if (pulse->leaving) session_revoke(scheduler, session);
}

void scheduler_pulse(struct scheduler *scheduler, const struct route *route, const Pb__Pulse *pulse) {
    struct session *session = session_hear(scheduler, route, pulse);
    if (!session) return;
    if (pulse->results > session->results)
        session_revoke(scheduler, session);
    else if (pulse->results == session->results)
        session_update(scheduler, session, pulse);
}

void scheduler_hear_route(struct scheduler *scheduler, const struct route *route) {
    for (const GList *link = scheduler->by_age.tail; link; link = link->prev) {
        struct session *session = link->data;
        if (!session->lease || memcmp(&session->route, route, sizeof *route) != 0) continue;
        session_address(scheduler, find_or_add(scheduler, session->worker));
        return;
    }
}

void scheduler_death(struct scheduler *scheduler, const Pb__Death *death) {
    struct session *session = find_or_add(scheduler, death->worker);
    if (!session) return;
    session->is_dead = true;
    struct share *share = session->share;
    if (!*death->fault) session_revoke(scheduler, session);
    g_autofree char *fault = tally_clean_text(death->fault);
    GQueue holdings = session_end_turn(scheduler, session);
    while (holdings.length) suspects_accuse(share, g_queue_pop_head(&holdings), fault);
}

static void take_back(struct scheduler *scheduler, struct session *session, const char *cause) {
    if (session->share)
        log_line(scheduler->log, "worker %016" G_GINT64_MODIFIER "x %s; its states go to others",
                 session->worker, cause);
    session_revoke(scheduler, session);
}

/* Sending to a quiet worker shows whether its connection has closed. If so, its lease need not run out first.
 */
static void probe_quiet_sessions(struct scheduler *scheduler) {
    for (const GList *link = scheduler->by_age.head; link; link = link->next) {
        struct session *session = link->data;
        if (scheduler->clock - session->heard < PROBE_INTERVAL) return;
        if (session->lease && session->is_cut_off) take_back(scheduler, session, "has gone");
        if (!session->lease || scheduler->clock - session->probed < PROBE_INTERVAL) continue;
        session->probed = scheduler->clock;
        session_address(scheduler, session);
    }
}

void sessions_expire(struct scheduler *scheduler) {
    probe_quiet_sessions(scheduler);
    for (struct session *session; (session = g_queue_peek_head(&scheduler->by_age));) {
        if (scheduler->clock - session->heard <= scheduler->lease_microseconds) return;
        take_back(scheduler, session, "is silent");
        if (session->owes_standing) g_ptr_array_remove_fast(scheduler->addressed, session);
        g_queue_unlink(&scheduler->by_age, &session->age_link);
        g_hash_table_remove(scheduler->sessions, &session->worker);
    }
}

void scheduler_acknowledge(struct scheduler *scheduler) {
    for (guint i = 0; i < scheduler->addressed->len; i++) {
        struct session *session = scheduler->addressed->pdata[i];
        session->owes_standing = false;
        if (session->is_dead) continue;
        Pb__Standing standing = PB__STANDING__INIT;
        standing.turn = session->turn;
        standing.lease = session->lease;
        standing.grants = session->grants;
        standing.results = session->results;
        standing.advice = session->lease ? session->advice : PB__ADVICE__ADVICE_REVOKED;
        Pb__Reply reply = PB__REPLY__INIT;
        reply.body_case = PB__REPLY__BODY_STANDING;
        reply.standing = &standing;
        session->is_cut_off = !scheduler->outlet.send(scheduler->outlet.context, &session->route, &reply);
    }
    g_ptr_array_set_size(scheduler->addressed, 0);
}
