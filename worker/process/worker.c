/* A worker process has two threads. One explores. The other, the keeper, tends the connection whenever the
 * first is away in the engine for long, so that heartbeats go on and a revoked lease ends a hard query.
 * It ends the process if the first shows no progress, since heartbeats alone would keep the lease for ever.
 */
#include "worker/process/worker.h"

#include "common/transport/channel.h"
#include "common/transport/thread.h"
#include "worker/process/resources.h"
#include "worker/process/runner.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <unistd.h>

#define PULSE_INTERVAL (500 * G_TIME_SPAN_MILLISECOND)
#define SILENCE_LIMIT (10 * G_TIME_SPAN_SECOND)
#define FAREWELL_PATIENCE (3 * G_TIME_SPAN_SECOND)

enum { KEEPER_MILLISECONDS = 50 };

struct worker {
    size_t memory;
    int64_t stall;
    int termination; /* readable after SIGTERM */
    atomic_bool stop, progress;

    GMutex lock; /* over all below */
    struct channel *channel;
    struct lease lease;
    struct arena arena;
    int64_t last_sent, last_heard;
    uint64_t last_request;
    bool is_leaving, is_away;
    GError *failure;
};

static bool send_request(void *context, const Pb__Request *request, GError **error) {
    struct worker *worker = context;
    /* The parent would only notice a moment later, and blame the next state. */
    if (request->body_case == PB__REQUEST__BODY_RESULT && resources_peak(getpid()) > worker->memory)
        _exit(WORKER_OVER_MEMORY);
    if (request->body_case != PB__REQUEST__BODY_READ_BLOB) worker->last_sent = g_get_monotonic_time();
    return worker->failure || channel_send(worker->channel, request, error);
}

static void keep_alive(struct worker *worker) {
    int64_t now = g_get_monotonic_time();
    if (now - worker->last_heard > SILENCE_LIMIT && !worker->failure) {
        channel_reconnect(worker->channel, &worker->failure);
        worker->lease.is_void = true;
        worker->last_heard = now;
    }
    if (now - worker->last_sent >= PULSE_INTERVAL)
        send_request(worker, &REQUEST(pulse, PULSE, &worker->lease.pulse), NULL);
}

/* Takes one reply, waiting for it at most until the next heartbeat if `waits`. NULL if none came. */
static const Pb__Reply *listen_once(struct worker *worker, bool waits, struct arena *arena) {
    const Pb__Reply *reply = NULL;
    if (!worker->failure)
        reply = channel_receive(worker->channel, waits ? worker->last_sent + PULSE_INTERVAL : 0,
                                waits ? worker->termination : -1, arena, &worker->failure);
    if (reply) {
        worker->last_heard = g_get_monotonic_time();
        lease_receive(&worker->lease, reply);
    }
    struct signalfd_siginfo signal_read;
    if (!reply && read(worker->termination, &signal_read, sizeof signal_read) > 0) worker->is_leaving = true;
    if (worker->failure) worker->lease.is_void = worker->is_leaving = true;
    keep_alive(worker);
    return reply;
}

static void listen_to_all(struct worker *worker, bool waits) {
    for (; listen_once(worker, waits, &worker->arena); waits = false) arena_reset(&worker->arena);
}

static void keep(void *context, int end) {
    struct worker *worker = context;
    struct pollfd stop = {end, POLLIN, 0};
    int64_t stalled = 0; /* counted in ticks, so that a process that was stopped is not blamed */
    while (poll(&stop, 1, KEEPER_MILLISECONDS) <= 0) {
        g_mutex_lock(&worker->lock);
        if (atomic_exchange(&worker->progress, false) || !worker->is_away) stalled = 0;
        if (stalled > worker->stall) _exit(WORKER_STALLED);
        stalled += KEEPER_MILLISECONDS * G_TIME_SPAN_MILLISECOND;
        listen_to_all(worker, false);
        if (worker->lease.is_void || worker->is_leaving) atomic_store(&worker->stop, true);
        g_mutex_unlock(&worker->lock);
    }
}

/* ---- The runner's port ---- */

static int64_t read_clock(void *context) {
    (void)context;
    return g_get_monotonic_time();
}

static void step_out(void *context) {
    struct worker *worker = context;
    atomic_store(&worker->stop, false);
    atomic_store(&worker->progress, true);
    worker->is_away = true;
    g_mutex_unlock(&worker->lock);
}

static void step_in(void *context) {
    struct worker *worker = context;
    g_mutex_lock(&worker->lock);
    worker->is_away = false;
}

static const Pb__Reply *call(void *context, Pb__Request *request, struct arena *arena, GError **error) {
    struct worker *worker = context;
    request->id = ++worker->last_request;
    send_request(worker, request, NULL);
    int64_t deadline = g_get_monotonic_time() + SILENCE_LIMIT;
    while (!worker->lease.is_void && g_get_monotonic_time() < deadline) {
        const Pb__Reply *reply = listen_once(worker, true, arena);
        if (reply && reply->id == request->id) return reply;
        if (worker->is_leaving) deadline = MIN(deadline, g_get_monotonic_time() + FAREWELL_PATIENCE);
    }
    worker->lease.is_void = true;
    error_set(error, ERROR_SYSTEM, "the coordinator did not send a blob");
    return NULL;
}

static GBytes *fetch(void *context, uint64_t job, const struct blob_id *id, GError **error) {
    struct worker *worker = context;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&worker->lock);
    (void)locker;
    atomic_store(&worker->progress, true);
    return request_blob(call, worker, job, id, error);
}

/* ---- The process ---- */

static void work(struct worker *worker, plugin_loader *load_plugins, const char *plugin_folder) {
    struct runner_port port = {worker,  read_clock,    send_request, fetch,         step_out,
                               step_in, &worker->stop, load_plugins, plugin_folder, &worker->progress};
    struct runner *runner = runner_new(&worker->lease, port, worker->memory);
    g_mutex_lock(&worker->lock);
    bool is_busy = runner_step(runner);
    struct thread keeper = {0};
    thread_start(&keeper, "keeper", keep, worker, &worker->failure);
    for (listen_to_all(worker, !is_busy); !worker->is_leaving; listen_to_all(worker, !is_busy))
        is_busy = runner_step(runner);

    /* The coordinator answers by ending the turn. One that never answered has nothing to take back. */
    runner_leave(runner);
    int64_t deadline = worker->lease.pulse.lease ? g_get_monotonic_time() + FAREWELL_PATIENCE : 0;
    while (!worker->lease.is_void && g_get_monotonic_time() < deadline) listen_to_all(worker, true);
    g_mutex_unlock(&worker->lock);
    thread_join(&keeper);
    runner_free(runner);
}

static bool parse_number(guint64 *number, const char *text) {
    return g_ascii_string_to_unsigned(text, 10, 0, G_MAXUINT64, number, NULL);
}

static bool catch_termination(struct worker *worker, GError **error) {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    worker->termination = signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);
    return worker->termination >= 0 ||
           error_set(error, ERROR_SYSTEM, "a worker cannot open a descriptor: %s", g_strerror(errno));
}

bool worker_main(int argc, char **argv, plugin_loader *load_plugins, GError **error) {
    guint64 parent = 0, id = 0, memory = 0, stall = 0;
    if (argc < WORKER_KEYS || argc > WORKER_KEYS + 1 || !parse_number(&parent, argv[WORKER_PARENT]) ||
        !parse_number(&id, argv[WORKER_ID]) || !parse_number(&memory, argv[WORKER_MEMORY]) ||
        !parse_number(&stall, argv[WORKER_STALL]))
        return error_set(error, ERROR_INPUT,
                         WORKER_COMMAND " is not for users; 'warren worker' starts workers");
    prctl(PR_SET_NAME, "warren-worker");
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if ((guint64)getppid() != parent) return true; /* it died before that took effect */

    struct worker worker = {.memory = memory, .stall = (int64_t)stall, .last_heard = g_get_monotonic_time()};
    if (!catch_termination(&worker, error) ||
        !(worker.channel = channel_open(argv[WORKER_ENDPOINT], argv[WORKER_KEYS], ROLE_WORKER, error)))
        return false;
    lease_init(&worker.lease, id);
    work(&worker, load_plugins, *argv[WORKER_PLUGINS] ? argv[WORKER_PLUGINS] : NULL);
    lease_clear(&worker.lease);
    channel_close(worker.channel);
    arena_release(&worker.arena);
    if (worker.failure) g_propagate_error(error, worker.failure);
    return !worker.failure;
}
