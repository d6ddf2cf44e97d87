/* Filing a result: whole, once, and only under a live lease. */
#include "coordinator/schedule/internal.h"

#include "coordinator/stash/blobs.h"
#include "coordinator/stash/control.h"
#include "coordinator/stash/states.h"
#include "coordinator/stash/status.h"

enum { HOLDING_LIMIT = 1 << 16, REFUSAL_LIMIT = 32 };

static bool bad_ticket(GError **error) {
    return error_set(error, ERROR_DAMAGED, "its tickets are not those of the states that it holds");
}

static bool bind_tickets(struct session *session, const Pb__Result *result, GError **error) {
    if (result->n_tickets > session->granted.length) return bad_ticket(error);
    for (size_t i = 0; i < result->n_tickets; i++) {
        if (g_hash_table_contains(session->held, &result->tickets[i])) return bad_ticket(error);
        struct holding *holding = g_queue_pop_head(&session->granted);
        holding->ticket = result->tickets[i];
        session->grants_ahead -= holding->ends_grant;
        g_hash_table_add(session->held, holding);
    }
    return true;
}

static bool check_ended(const struct session *session, uint64_t *tickets, size_t count, GHashTable *ended) {
    for (size_t i = 0; i < count; i++)
        if (!g_hash_table_contains(session->held, &tickets[i]) || !g_hash_table_add(ended, &tickets[i]))
            return false;
    return true;
}

static bool check_tickets(const struct session *session, const Pb__SimSuccessors *report, GError **error) {
    g_autoptr(GHashTable) ended = g_hash_table_new(g_int64_hash, g_int64_equal);
    g_autoptr(GHashTable) begun = g_hash_table_new(g_int64_hash, g_int64_equal);
    if (!check_ended(session, report->consumed, report->n_consumed, ended) ||
        !check_ended(session, report->returned, report->n_returned, ended) ||
        ((report->n_successors || report->n_endings) && !report->n_consumed))
        return bad_ticket(error);
    for (size_t i = 0; i < report->n_successors; i++) {
        uint64_t *ticket = &report->successors[i]->ticket;
        if (!*ticket) continue;
        bool is_taken = g_hash_table_contains(session->held, ticket) && !g_hash_table_contains(ended, ticket);
        if (is_taken || !g_hash_table_add(begun, ticket) || session->is_alone) return bad_ticket(error);
    }
    guint held = g_hash_table_size(session->held) - g_hash_table_size(ended) + g_hash_table_size(begun);
    return held <= HOLDING_LIMIT || error_set(error, ERROR_DAMAGED, "it keeps too many states");
}

static struct holding *take_holding(struct session *session, uint64_t ticket) {
    gpointer holding = NULL;
    g_hash_table_steal_extended(session->held, &ticket, &holding, NULL);
    return holding;
}

static void file(struct session *session, const Pb__SimSuccessors *report) {
    struct share *share = session->share;
    struct job *job = share->job;
    struct caution caution = {0};
    states_begin_report(job, report);
    for (size_t i = 0; i < report->n_returned; i++)
        suspects_release(share, take_holding(session, report->returned[i]));
    for (size_t i = 0; i < report->n_consumed; i++) {
        g_autofree struct holding *holding = take_holding(session, report->consumed[i]);
        caution = suspects_inherit(holding->caution, report->n_successors + report->n_endings > 1);
        stash_remove_leased(job, holding->entry);
        states_delete(job, holding->entry.state);
    }
    for (size_t i = 0; i < report->n_successors; i++) {
        const Pb__Successor *successor = report->successors[i];
        bool is_suspect =
            caution.level && successor->category == PB__CATEGORY__CATEGORY_ACTIVE && !successor->is_hooked;
        struct entry entry = states_file(job, successor, successor->ticket || is_suspect);
        if (!successor->ticket && !is_suspect) continue;
        struct holding *holding = g_new(struct holding, 1);
        *holding = (struct holding){.ticket = successor->ticket, .entry = entry, .caution = caution};
        if (is_suspect)
            g_queue_push_head(&share->suspects, holding);
        else
            g_hash_table_add(session->held, holding);
    }
    for (size_t i = 0; i < report->n_endings; i++) states_file_endings(job, report->endings[i]);
    blobs_settle(job);
}

static bool accept(struct session *session, const Pb__Result *result, GError **error) {
    const Pb__SimSuccessors *report = result->successors;
    if (!session->share || !report) return error_set(error, ERROR_DAMAGED, "it is not of any state");
    if (!bind_tickets(session, result, error) || !check_tickets(session, report, error) ||
        !states_check(session->share->job, report, error))
        return false;
    file(session, report);
    session->results++;
    session->share->refusals = 0;
    return true;
}

static void carry_on(struct scheduler *scheduler, struct session *session, const Pb__Pulse *pulse) {
    if (!session->granted.length && !g_hash_table_size(session->held))
        session_assign(scheduler, session, NULL);
    else if (session->advice == PB__ADVICE__ADVICE_SHARE)
        session_advise(scheduler, session, PB__ADVICE__ADVICE_CONTINUE);
    session->wants_review = true;
    session_update(scheduler, session, pulse);
}

/* If no worker can send a sound result, the job would otherwise go round for ever. */
static void refuse(struct scheduler *scheduler, struct session *session, const GError *cause) {
    if (store_failed(scheduler->catalog->store)) return;
    g_autofree char *text = g_strdup_printf("a result from worker %016" G_GINT64_MODIFIER "x is refused: %s",
                                            session->worker, cause->message);
    log_line(scheduler->log, "%s", text);
    if (session->share && ++session->share->refusals == REFUSAL_LIMIT)
        control_fail(session->share->job, text);
    session_revoke(scheduler, session);
}

void scheduler_result(struct scheduler *scheduler, const struct route *route, const Pb__Result *result) {
    const Pb__Pulse *pulse = result->pulse;
    struct session *session = pulse ? session_hear(scheduler, route, pulse) : NULL;
    if (!session || pulse->results <= session->results) return;
    struct job *job = session->share ? session->share->job : NULL;
    g_autoptr(GError) error = NULL;
    if (pulse->lease != session->lease || pulse->results != session->results + 1) {
        session_revoke(scheduler, session);
    } else if (job && *result->failure) {
        control_fail(job, result->failure);
    } else if (accept(session, result, &error)) {
        carry_on(scheduler, session, pulse);
    } else {
        refuse(scheduler, session, error);
    }
    /* At once, so that the next result in this round cannot overshoot a limit. */
    if (job && status_phase(job) != PB__PHASE__PHASE_RUNNING) scheduler_dismiss(scheduler, job);
}
