/* Sharing workers among jobs, and states among workers.
 *
 * Each job is charged for the workers' time that it uses, divided by its weight. A free worker goes to the
 * job that would then have been charged least, and a busy one is asked to yield when that is clearly another.
 */
#include "coordinator/schedule/internal.h"

#include "coordinator/stash/status.h"

#include <math.h>

enum {
    QUANTUM_MICROSECONDS = 200000, /* about the time between a busy worker's results */
    ASKED_PER_IDLE_WORKER = 2,     /* to share, since some have nothing to give */
    LEEWAY_QUANTA = 3,
    URGENT_GRANT = 64,
};

static void session_free(gpointer data) {
    struct session *session = data;
    g_queue_clear_full(&session->granted, g_free);
    g_hash_table_unref(session->held);
    g_free(session);
}

static void share_free(gpointer data) {
    struct share *share = data;
    g_queue_clear_full(&share->suspects, g_free);
    g_free(share);
}

struct scheduler *scheduler_new(struct catalog *catalog, uint64_t epoch, int64_t lease_microseconds,
                                struct outlet outlet, const struct log *log) {
    struct scheduler *scheduler = g_new(struct scheduler, 1);
    *scheduler = (struct scheduler){
        .catalog = catalog,
        .outlet = outlet,
        .log = log,
        .last_lease = epoch,
        .lease_microseconds = lease_microseconds,
        .sessions = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, session_free),
        .addressed = g_ptr_array_new(),
        .shares = g_ptr_array_new_with_free_func(share_free),
    };
    return scheduler;
}

void scheduler_free(struct scheduler *scheduler) {
    if (!scheduler) return;
    g_hash_table_unref(scheduler->sessions);
    g_ptr_array_unref(scheduler->addressed);
    g_ptr_array_unref(scheduler->shares);
    g_free(scheduler);
}

void scheduler_admit(struct scheduler *scheduler, struct job *job) {
    if (job->share || status_phase(job) != PB__PHASE__PHASE_RUNNING) return;
    job->share = g_new(struct share, 1);
    *job->share = (struct share){.job = job, .used = -INFINITY};
    g_ptr_array_add(scheduler->shares, job->share);
}

void scheduler_dismiss(struct scheduler *scheduler, struct job *job) {
    struct share *share = g_steal_pointer(&job->share);
    if (!share) return;
    while (share->sessions.length) {
        GQueue holdings = session_end_turn(scheduler, g_queue_peek_head(&share->sessions));
        g_queue_clear_full(&holdings, g_free);
    }
    stash_release_all(job);
    job_touch(job); /* for the time that it has used */
    g_ptr_array_remove(scheduler->shares, share);
}

unsigned scheduler_busy_workers(const struct scheduler *scheduler, const struct job *job) {
    if (job) return job->share ? job->share->sessions.length : 0;
    unsigned count = 0;
    for (guint i = 0; i < scheduler->shares->len; i++)
        count += ((const struct share *)scheduler->shares->pdata[i])->sessions.length;
    return count;
}

unsigned scheduler_idle_workers(const struct scheduler *scheduler) {
    unsigned count = scheduler->idle.length;
    for (const GList *link = scheduler->by_age.head; link; link = link->next)
        count += session_is_between_turns(link->data);
    return count;
}

/* ---- Accounts ---- */

static double cost(const struct share *share, double worker_microseconds) {
    return ldexp(worker_microseconds, -share->job->record->settings->priority);
}

/* What the job will have been charged after one more quantum, with `change` more workers. */
static double outlook(const struct share *share, int change) {
    double workers = (double)share->sessions.length - share->yielding + change;
    return share->used + cost(share, workers * QUANTUM_MICROSECONDS);
}

/* A job may lag or lead by a few of its own quanta, so that it can win a worker whatever the weights are. */
static void charge(struct scheduler *scheduler, struct share *share, int64_t elapsed) {
    double workers = share->sessions.length;
    double leeway = cost(share, LEEWAY_QUANTA * QUANTUM_MICROSECONDS);
    share->used = MAX(share->used, scheduler->front - leeway) + cost(share, workers * (double)elapsed);
    if (!share->sessions.length) return;
    share->job->record->microseconds += elapsed;
    scheduler->front = MAX(scheduler->front, share->used - workers * leeway);
}

void scheduler_pass_time(struct scheduler *scheduler, int64_t now) {
    int64_t elapsed =
        scheduler->last_now ? CLAMP(now - scheduler->last_now, 0, scheduler->lease_microseconds / 4) : 0;
    scheduler->last_now = now;
    scheduler->clock += elapsed;
    for (guint i = scheduler->shares->len; i-- > 0;) charge(scheduler, scheduler->shares->pdata[i], elapsed);
}

static void dismiss_stopped(struct scheduler *scheduler) {
    for (guint i = scheduler->shares->len; i-- > 0;) {
        struct share *share = scheduler->shares->pdata[i];
        if (status_phase(share->job) != PB__PHASE__PHASE_RUNNING) scheduler_dismiss(scheduler, share->job);
    }
}

static uint64_t on_offer(const struct share *share) {
    return stash_waiting(share->job) + share->suspects.length;
}

/* The job with the best claim to one more worker, among those that have a state for it. */
static struct share *neediest(const struct scheduler *scheduler) {
    struct share *best = NULL;
    for (guint i = 0; i < scheduler->shares->len; i++) {
        struct share *share = scheduler->shares->pdata[i];
        if ((!best || outlook(share, 1) < outlook(best, 1)) && on_offer(share)) best = share;
    }
    return best;
}

/* ---- Planning ---- */

static void employ_idle_workers(struct scheduler *scheduler) {
    for (struct share *share; scheduler->idle.length && (share = neediest(scheduler));) {
        struct session *session = g_queue_peek_head(&scheduler->idle);
        uint64_t even_part =
            (stash_waiting(share->job) + scheduler->idle.length - 1) / scheduler->idle.length;
        session->is_busy = false;
        session->wants_review = true;
        if (share->suspects.length)
            grant_suspect(scheduler, session, share);
        else
            grant_states(scheduler, session, share, MIN(even_part, session->appetite));
    }
}

/* Whether a waiting state ranks before all that the session is exploring. */
static bool is_outranked(const struct session *session) {
    struct entry waiting;
    uint64_t list = 0;
    if (!g_hash_table_size(session->held) || !stash_peek(session->share->job, &waiting, &list)) return false;
    GHashTableIter held;
    g_hash_table_iter_init(&held, session->held);
    for (gpointer holding; g_hash_table_iter_next(&held, NULL, &holding);)
        if (((const struct holding *)holding)->entry.rank <= waiting.rank) return false;
    return true;
}

/* So that a worker has its next states before it finishes the last. */
static void grant_ahead(struct scheduler *scheduler, struct session *session) {
    struct share *share = session->share;
    uint64_t waiting = stash_waiting(share->job);
    if (session->grants_ahead + session->is_busy > 1 || share->suspects.length || !waiting) return;
    uint64_t even_part = (waiting + share->sessions.length - 1) / share->sessions.length;
    uint64_t wanted =
        session->appetite < URGENT_GRANT && is_outranked(session) ? URGENT_GRANT : session->appetite;
    grant_states(scheduler, session, share, MIN(even_part, wanted));
}

/* What the reviews of one round compare each job with. */
struct rivals {
    const struct share *neediest;
    double best_served; /* the highest outlook of a job that gave up a worker */
    uint64_t yielding;
};

static struct rivals survey(const struct scheduler *scheduler) {
    struct rivals rivals = {neediest(scheduler), -INFINITY, 0};
    for (guint i = 0; i < scheduler->shares->len; i++) {
        const struct share *share = scheduler->shares->pdata[i];
        rivals.yielding += share->yielding;
        if (share->sessions.length) rivals.best_served = MAX(rivals.best_served, outlook(share, -1));
    }
    return rivals;
}

static void review(struct scheduler *scheduler, struct session *session, struct rivals *rivals) {
    struct share *share = session->share;
    const struct share *rival = rivals->neediest;
    if (!share || session->is_alone || session->advice == PB__ADVICE__ADVICE_YIELD) return;
    if (rival && rivals->yielding < on_offer(rival) && outlook(rival, 1) < outlook(share, -1)) {
        session_advise(scheduler, session, PB__ADVICE__ADVICE_YIELD);
        rivals->yielding++;
    } else if (outlook(share, 1) >= rivals->best_served) {
        grant_ahead(scheduler, session);
    } else if (!on_offer(share)) {
        /* The job is due more workers, and must have states waiting to get them. */
        session_advise(scheduler, session, PB__ADVICE__ADVICE_SHARE);
    }
}

static void ask_to_share(struct scheduler *scheduler, struct share *share) {
    GQueue *sessions = &share->sessions;
    guint wanted = ASKED_PER_IDLE_WORKER * scheduler->idle.length;
    for (guint left = sessions->length; left && share->sharing < MIN(wanted, sessions->length); left--) {
        GList *link = g_queue_pop_tail_link(sessions);
        struct session *session = link->data;
        g_queue_push_head_link(sessions, link);
        if (session->advice == PB__ADVICE__ADVICE_CONTINUE && !session->is_alone)
            session_advise(scheduler, session, PB__ADVICE__ADVICE_SHARE);
    }
}

void scheduler_plan(struct scheduler *scheduler) {
    dismiss_stopped(scheduler);
    sessions_expire(scheduler);
    employ_idle_workers(scheduler);
    struct rivals rivals = survey(scheduler);
    for (guint i = 0; i < scheduler->addressed->len; i++) {
        struct session *session = scheduler->addressed->pdata[i];
        if (session->wants_review) review(scheduler, session, &rivals);
        session->wants_review = false;
    }
    for (guint i = 0; i < scheduler->shares->len; i++) ask_to_share(scheduler, scheduler->shares->pdata[i]);
}
