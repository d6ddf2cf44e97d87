#include "worker/process/supervisor.h"

#include "common/transport/channel.h"
#include "common/transport/thread.h"
#include "worker/process/child.h"
#include "worker/process/resources.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

#define RESTART_INTERVAL (20 * G_TIME_SPAN_MILLISECOND)
#define RETRY_INTERVAL G_TIME_SPAN_SECOND /* after a worker could not work at all */
#define HELLO_INTERVAL G_TIME_SPAN_SECOND
#define SILENCE_LIMIT (5 * G_TIME_SPAN_SECOND)
#define GRACE (5 * G_TIME_SPAN_SECOND)
#define PRIVATE_GRACE G_TIME_SPAN_SECOND /* a user is waiting */

enum {
    TICK_MILLISECONDS = 20, /* in which a worker can outgrow its limit by some tens of megabytes */
    WORKER_LIMIT = 4096,
    SMALLEST_MEMORY = 32 << 20,
    MEMORY_PERCENT = 80,
    CROWDED_PERCENT = 90,
    REFUSAL_LIMIT = 3,
};

struct supervisor {
    struct child_plan plan;
    struct log log;
    unsigned count;
    struct child *children;
    struct pollfd *polled; /* the children's lifelines, and then the descriptor that stops it */
    unsigned refusals;     /* in a row */
    int64_t hold_until;
    size_t room; /* for all the children, if their limits add up to more; else 0 */

    struct channel *channel; /* a private coordinator's is opened only if there is a death to report */
    struct arena arena;
    bool is_remote, has_met, is_in_touch, has_complained;
    int64_t last_hello, last_heard;
    int health_file; /* -1 for none */
};

static bool supervisor_init(struct supervisor *supervisor, struct child_plan plan,
                            const struct worker_options *options, GError **error) {
    *supervisor = (struct supervisor){.plan = plan, .log = options->log, .health_file = -1};
    if (options->count > WORKER_LIMIT)
        return error_set(error, ERROR_INPUT, "one host may run at most %d workers", WORKER_LIMIT);
    if (options->memory && options->memory < SMALLEST_MEMORY)
        return error_set(error, ERROR_INPUT, "a worker needs at least %d MiB of memory",
                         SMALLEST_MEMORY >> 20);
    if (options->plugins && !g_file_test(options->plugins, G_FILE_TEST_IS_DIR))
        return error_set(error, ERROR_INPUT, "there is no folder of plugins at %s", options->plugins);
    supervisor->plan.plugins = options->plugins;
    supervisor->plan.executable = options->executable;
    supervisor->count = options->count ? options->count : resources_cores();
    supervisor->plan.stall = options->stall ? options->stall : G_TIME_SPAN_MINUTE;
    size_t percent = resources_memory() / 100;
    size_t memory = options->memory ? options->memory : percent * MEMORY_PERCENT / supervisor->count;
    supervisor->plan.memory = MAX(memory, (size_t)SMALLEST_MEMORY);
    if (supervisor->plan.memory > percent * CROWDED_PERCENT / supervisor->count)
        supervisor->room = percent * CROWDED_PERCENT;
    supervisor->children = g_new0(struct child, supervisor->count);
    supervisor->polled = g_new0(struct pollfd, supervisor->count + 1);
    /* Inherited as ignored, it would make the kernel discard how children end. */
    struct sigaction action;
    if (sigaction(SIGCHLD, NULL, &action) == 0 && action.sa_handler == SIG_IGN) signal(SIGCHLD, SIG_DFL);
    return true;
}

static void supervisor_clear(struct supervisor *supervisor) {
    if (supervisor->health_file >= 0) close(supervisor->health_file);
    channel_close(supervisor->channel);
    arena_release(&supervisor->arena);
    g_free(supervisor->children);
    g_free(supervisor->polled);
}

/* ---- The health file ---- */

static bool open_health_file(struct supervisor *supervisor, const char *path, GError **error) {
    if (!path) return true;
    supervisor->health_file = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
    return supervisor->health_file >= 0 ||
           error_set(error, ERROR_INPUT, "cannot write %s: %s", path, g_strerror(errno));
}

/* The lines are of one length, so each replaces the last. One that cannot be written leaves the file stale,
 * which is the right report. */
static void report_health(const struct supervisor *supervisor, const char *line) {
    if (supervisor->health_file < 0) return;
    G_GNUC_UNUSED ssize_t written = pwrite(supervisor->health_file, line, strlen(line), 0);
}

/* ---- The coordinator ---- */

static bool report_death(struct supervisor *supervisor, uint64_t worker, const char *fault, GError **error) {
    const struct child_plan *plan = &supervisor->plan;
    if (!supervisor->channel &&
        !(supervisor->channel = channel_open(plan->endpoint, plan->keys, ROLE_WORKER, error)))
        return false;
    Pb__Death death = PB__DEATH__INIT;
    death.worker = worker;
    death.fault = (char *)fault;
    return channel_send(supervisor->channel, &REQUEST(death, DEATH, &death), error);
}

/* Hellos tell whether the key is still good, and whether the connection is. */
static bool keep_in_touch(struct supervisor *supervisor, GError **error) {
    int64_t now = g_get_monotonic_time();
    GError *failure = NULL;
    for (const Pb__Reply *reply;
         (reply = channel_receive(supervisor->channel, 0, -1, &supervisor->arena, &failure));) {
        /* A coordinator that refuses for a trouble of its own may be put right. */
        if (reply->body_case == PB__REPLY__BODY_REFUSAL && reply->refusal->code != ERROR_INPUT) continue;
        if (!reply_check(reply, PB__REPLY__BODY_NUMBER, error)) return false;
        if (!supervisor->is_in_touch)
            log_line(&supervisor->log, "working for %s with %u worker%s", supervisor->plan.endpoint,
                     supervisor->count, supervisor->count == 1 ? "" : "s");
        supervisor->is_in_touch = supervisor->has_met = true;
        supervisor->last_heard = now;
        arena_reset(&supervisor->arena);
    }
    if (failure) {
        g_propagate_error(error, failure);
        return false;
    }
    if (now - supervisor->last_heard > SILENCE_LIMIT) {
        if (!supervisor->has_complained || supervisor->is_in_touch)
            log_line(&supervisor->log, "waiting for the coordinator at %s", supervisor->plan.endpoint);
        supervisor->has_complained = true;
        supervisor->is_in_touch = false;
        supervisor->last_heard = now;
        if (!channel_reconnect(supervisor->channel, error)) return false;
    } else if (now - supervisor->last_hello < HELLO_INTERVAL) {
        return true;
    }
    Pb__Hello hello = PB__HELLO__INIT;
    hello.as_worker = true;
    supervisor->last_hello = now;
    report_health(supervisor, supervisor->is_in_touch ? "working\n" : "waiting\n");
    return channel_send(supervisor->channel, &REQUEST(hello, HELLO, &hello), error);
}

/* ---- The children ---- */

static bool start_missing(struct supervisor *supervisor, GError **error) {
    int64_t now = g_get_monotonic_time();
    for (unsigned i = 0; i < supervisor->count && now >= supervisor->hold_until; i++) {
        struct child *child = &supervisor->children[i];
        if (child->process || (child->started && now - child->started < RESTART_INTERVAL)) continue;
        if (!child_start(child, &supervisor->plan, error)) return false;
    }
    return true;
}

static bool bury(struct supervisor *supervisor, struct child *child, GError **error) {
    g_autofree char *cause = NULL;
    enum child_end end = child_reap(child, &supervisor->plan, &cause);
    int64_t now = g_get_monotonic_time();
    if (supervisor->is_remote) log_line(&supervisor->log, "%s; starting another", cause);
    if (end != CHILD_REFUSED || now - child->started > SILENCE_LIMIT) supervisor->refusals = 0;
    if (end == CHILD_REFUSED) {
        supervisor->hold_until = now + RETRY_INTERVAL;
        if (++supervisor->refusals >= REFUSAL_LIMIT * supervisor->count)
            return error_set(error, ERROR_SYSTEM, "workers cannot start: %s", cause);
    }
    return report_death(supervisor, child->id, end == CHILD_FAULTED ? cause : "", error);
}

/* The kernel would kill the largest too, but in a pod it may take this process along, and nobody would tell.
 */
static void relieve_crowding(struct supervisor *supervisor) {
    struct child *largest = NULL;
    size_t total = 0, most = 0;
    for (struct child *child = supervisor->children; child < supervisor->children + supervisor->count;
         child++) {
        if (!child->process) continue;
        if (child->is_crowded_out || child->is_over_limit) return;
        size_t size = resources_size(child->process);
        total += size;
        if (size > most) largest = child;
        most = MAX(most, size);
    }
    if (largest && total > supervisor->room) child_crowd_out(largest);
}

/* Waits a tick at most. Returns whether `stop` is readable. */
static bool await_events(struct supervisor *supervisor, int stop) {
    for (unsigned i = 0; i < supervisor->count; i++) {
        const struct child *child = &supervisor->children[i];
        supervisor->polled[i] = (struct pollfd){child->process ? child->lifeline : -1, POLLIN, 0};
    }
    supervisor->polled[supervisor->count] = (struct pollfd){stop, POLLIN, 0};
    poll(supervisor->polled, supervisor->count + 1, TICK_MILLISECONDS);
    return supervisor->polled[supervisor->count].revents != 0;
}

static bool supervise(struct supervisor *supervisor, int stop, GError **error) {
    for (;;) {
        if (supervisor->is_remote && !keep_in_touch(supervisor, error)) return false;
        /* No worker starts before the key is known to be good, so that a refusal is one message. */
        if ((!supervisor->is_remote || supervisor->has_met) && !start_missing(supervisor, error))
            return false;
        if (await_events(supervisor, stop)) return true;
        for (unsigned i = 0; i < supervisor->count; i++) {
            struct child *child = &supervisor->children[i];
            if (supervisor->polled[i].revents && !bury(supervisor, child, error)) return false;
            if (child->process) child_check_memory(child, &supervisor->plan);
        }
        if (supervisor->room) relieve_crowding(supervisor);
    }
}

static unsigned signal_children(const struct supervisor *supervisor, int number) {
    unsigned count = 0;
    for (unsigned i = 0; i < supervisor->count; i++)
        if (supervisor->children[i].process) count += kill(supervisor->children[i].process, number) == 0;
    return count;
}

static void end_children(struct supervisor *supervisor, int64_t grace) {
    int64_t deadline = g_get_monotonic_time() + grace;
    while (signal_children(supervisor, g_get_monotonic_time() < deadline ? SIGTERM : SIGKILL)) {
        await_events(supervisor, -1);
        for (unsigned i = 0; i < supervisor->count; i++) {
            g_autofree char *cause = NULL;
            if (supervisor->polled[i].revents)
                child_reap(&supervisor->children[i], &supervisor->plan, &cause);
        }
    }
}

bool supervisor_serve(const char *endpoint, const char *keys, const struct worker_options *options, int stop,
                      GError **error) {
    struct supervisor supervisor;
    if (!supervisor_init(&supervisor, (struct child_plan){endpoint, keys, .anchor = -1}, options, error))
        return false;
    supervisor.is_remote = true;
    supervisor.last_heard = g_get_monotonic_time();
    supervisor.channel = channel_open(endpoint, keys, ROLE_WORKER, error);
    bool was_stopped = supervisor.channel && open_health_file(&supervisor, options->health_file, error) &&
                       supervise(&supervisor, stop, error);
    report_health(&supervisor, "stopped\n");
    end_children(&supervisor, was_stopped ? GRACE : 0);
    supervisor_clear(&supervisor);
    return was_stopped;
}

/* ---- On a thread ---- */

struct crew {
    struct supervisor supervisor;
    struct thread thread;
    atomic_bool hands_back, has_failed;
    GError *failure;
};

static void run_crew(void *context, int stop) {
    struct crew *crew = context;
    if (!supervise(&crew->supervisor, stop, &crew->failure)) atomic_store(&crew->has_failed, true);
    end_children(&crew->supervisor, atomic_load(&crew->hands_back) ? PRIVATE_GRACE : 0);
}

struct crew *crew_start(const char *endpoint, int anchor, const struct worker_options *options,
                        GError **error) {
    struct crew *crew = g_new0(struct crew, 1);
    if (supervisor_init(&crew->supervisor, (struct child_plan){endpoint, .anchor = anchor}, options, error) &&
        thread_start(&crew->thread, "supervisor", run_crew, crew, error))
        return crew;
    crew_free(crew);
    return NULL;
}

bool crew_check(struct crew *crew, GError **error) {
    return !atomic_load(&crew->has_failed) || error_set(error, ERROR_SYSTEM, "%s", crew->failure->message);
}

void crew_stop(struct crew *crew, bool hand_back) {
    atomic_store(&crew->hands_back, hand_back);
    thread_stop(&crew->thread);
    if (hand_back) thread_join(&crew->thread);
}

void crew_free(struct crew *crew) {
    if (!crew) return;
    thread_join(&crew->thread);
    supervisor_clear(&crew->supervisor);
    g_clear_error(&crew->failure);
    g_free(crew);
}
