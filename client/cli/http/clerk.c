#include "client/cli/http/clerk.h"

#include "client/cli/http/api.h"
#include "client/cli/http/metrics.h"
#include "common/transport/thread.h"

#include <errno.h>
#include <sys/eventfd.h>
#include <unistd.h>

/* A sample lists every job, so with very many it is taken less often. */
enum { JOBS_PER_SECOND = 2000 };

#define SAVE_INTERVAL G_TIME_SPAN_MINUTE

struct clerk {
    struct api api; /* the thread's own */
    char *history;
    struct thread thread;

    GMutex lock;
    GCond has_work;
    GQueue questions;
    GBytes *metrics;
    int64_t sample_due; /* when the next sample is or was due */
    bool is_stopping;
};

/* False if there is none. */
static bool take_sample(struct clerk *clerk) {
    struct samples *samples = clerk->api.samples;
    if (!samples_take(samples, clerk->api.client, NULL)) return false;
    GBytes *metrics = metrics_format(samples);
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&clerk->lock);
    g_bytes_unref(clerk->metrics);
    clerk->metrics = metrics;
    clerk->sample_due =
        samples->time + G_TIME_SPAN_SECOND * (int64_t)(1 + samples->overview->n_jobs / JOBS_PER_SECOND);
    return true;
}

static void refuse(struct question *question) {
    error_set(&question->error, ERROR_SYSTEM, "the coordinator is not serving");
    question->on_answer(question);
}

static void answer(struct clerk *clerk, struct question *question) {
    if (!clerk->api.samples->overview) {
        refuse(question);
        return;
    }
    question->answer = api_answer(&clerk->api, question->path, question->limit, &question->error);
    question->on_answer(question);
}

/* False once it is time to stop. Otherwise `question` is NULL if the deadline has come. */
static bool await_question(struct clerk *clerk, int64_t deadline, struct question **question) {
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&clerk->lock);
    while (!clerk->is_stopping && !clerk->questions.length &&
           g_cond_wait_until(&clerk->has_work, &clerk->lock, deadline))
        continue;
    if (clerk->is_stopping) return false;
    *question = g_get_monotonic_time() < deadline ? g_queue_pop_head(&clerk->questions) : NULL;
    return true;
}

static void serve(void *context, int stop G_GNUC_UNUSED) {
    struct clerk *clerk = context;
    if (clerk->history) samples_restore(clerk->api.samples, clerk->history);
    int64_t deadline = 0, save_due = g_get_monotonic_time() + SAVE_INTERVAL;
    for (struct question *question; await_question(clerk, deadline, &question);) {
        if (question)
            answer(clerk, question);
        else
            deadline = take_sample(clerk) ? clerk->sample_due : g_get_monotonic_time() + G_TIME_SPAN_SECOND;
        if (!clerk->history || deadline < save_due) continue;
        samples_save(clerk->api.samples, clerk->history);
        save_due = deadline + SAVE_INTERVAL;
    }
    if (clerk->history) samples_save(clerk->api.samples, clerk->history);
}

struct clerk *clerk_start(struct server *server, const char *history, GError **error) {
    struct clerk *clerk = g_new0(struct clerk, 1);
    clerk->history = g_strdup(history);
    g_mutex_init(&clerk->lock);
    g_cond_init(&clerk->has_work);
    clerk->sample_due = g_get_monotonic_time();
    clerk->api = (struct api){.samples = samples_new(), .interrupt = eventfd(0, EFD_CLOEXEC)};
    if (clerk->api.interrupt < 0)
        error_set(error, ERROR_SYSTEM, "cannot serve HTTP: %s", g_strerror(errno));
    else if ((clerk->api.client = client_attach(server, clerk->api.interrupt, error)) &&
             thread_start(&clerk->thread, "clerk", serve, clerk, error))
        return clerk;
    clerk_free(clerk);
    return NULL;
}

void clerk_stop(struct clerk *clerk) {
    g_mutex_lock(&clerk->lock);
    clerk->is_stopping = true;
    g_cond_signal(&clerk->has_work);
    g_mutex_unlock(&clerk->lock);
    eventfd_write(clerk->api.interrupt, 1);
    thread_join(&clerk->thread);
    while (clerk->questions.length) refuse(g_queue_pop_head(&clerk->questions));
}

void clerk_free(struct clerk *clerk) {
    client_close(clerk->api.client);
    if (clerk->api.interrupt >= 0) close(clerk->api.interrupt);
    samples_free(clerk->api.samples);
    g_free(clerk->history);
    g_bytes_unref(clerk->metrics);
    g_cond_clear(&clerk->has_work);
    g_mutex_clear(&clerk->lock);
    g_free(clerk);
}

void clerk_ask(struct clerk *clerk, struct question *question) {
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&clerk->lock);
    if (clerk->is_stopping) {
        refuse(question);
        return;
    }
    g_queue_push_tail(&clerk->questions, question);
    g_cond_signal(&clerk->has_work);
}

GBytes *clerk_metrics(struct clerk *clerk) {
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&clerk->lock);
    return clerk->metrics ? g_bytes_ref(clerk->metrics) : NULL;
}

int64_t clerk_overdue(struct clerk *clerk) {
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&clerk->lock);
    return MAX(g_get_monotonic_time() - clerk->sample_due, 0);
}
