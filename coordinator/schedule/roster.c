/* The workers, for people to look at. */
#include "coordinator/schedule/internal.h"

enum { ROSTER_LIMIT = 1024 };

static void list_sessions(const struct scheduler *scheduler, const GQueue *sessions, Pb__Vitals *vitals,
                          struct arena *arena) {
    for (const GList *link = sessions->head; link && vitals->n_workers < ROSTER_LIMIT; link = link->next) {
        const struct session *session = link->data;
        if (sessions == &scheduler->by_age && !session_is_between_turns(session)) continue;
        Pb__WorkerView *view = arena_message(arena, &pb__worker_view__descriptor);
        view->id = session->worker;
        view->job = session->share ? session->share->job->id : 0;
        view->states = session->granted.length + g_hash_table_size(session->held);
        view->silent_microseconds = scheduler->clock - session->heard;
        vitals->workers[vitals->n_workers++] = view;
    }
}

void scheduler_list_workers(const struct scheduler *scheduler, Pb__Vitals *vitals, struct arena *arena) {
    vitals->workers = ARENA_NEW(arena, Pb__WorkerView *, ROSTER_LIMIT);
    for (guint i = 0; i < scheduler->shares->len; i++) {
        const struct share *share = scheduler->shares->pdata[i];
        list_sessions(scheduler, &share->sessions, vitals, arena);
    }
    list_sessions(scheduler, &scheduler->idle, vitals, arena);
    list_sessions(scheduler, &scheduler->by_age, vitals, arena);
}
