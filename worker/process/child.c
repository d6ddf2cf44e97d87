#include "worker/process/child.h"

#include "common/transport/random.h"
#include "worker/process/resources.h"
#include "worker/process/worker.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STATUS_REFUSED = 2, STATUS_NOT_LOADED = 127 };

static const char *executable_of(const struct child_plan *plan) {
    return plan->executable ? plan->executable : "/proc/self/exe";
}

static int spawn(struct child *child, const struct child_plan *plan, int lifeline) {
    g_autofree char *parent = g_strdup_printf("%d", getpid());
    g_autofree char *id = g_strdup_printf("%" G_GUINT64_FORMAT, child->id);
    g_autofree char *memory = g_strdup_printf("%zu", plan->memory);
    g_autofree char *stall = g_strdup_printf("%" G_GINT64_FORMAT, plan->stall);
    const char *arguments[] = {"warren",
                               WORKER_COMMAND,
                               [WORKER_PARENT] = parent,
                               [WORKER_ID] = id,
                               [WORKER_MEMORY] = memory,
                               [WORKER_STALL] = stall,
                               [WORKER_PLUGINS] = plan->plugins ? plan->plugins : "",
                               [WORKER_ENDPOINT] = plan->endpoint,
                               [WORKER_KEYS] = plan->keys,
                               NULL};

    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    /* Duplicating a descriptor onto itself lets it survive the exec. */
    posix_spawn_file_actions_adddup2(&files, lifeline, lifeline);
    if (plan->anchor >= 0) posix_spawn_file_actions_adddup2(&files, plan->anchor, plan->anchor);

    /* A terminal's Ctrl-C is for the parent, and SIGTERM waits until the worker reads it. */
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGINT);
    sigaddset(&blocked, SIGTERM);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &blocked);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);

    int result =
        posix_spawn(&child->process, executable_of(plan), &files, &attributes, (char **)arguments, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    return result;
}

bool child_start(struct child *child, const struct child_plan *plan, GError **error) {
    *child = (struct child){.id = random_id(), .started = g_get_monotonic_time()};
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return error_set(error, ERROR_SYSTEM, "cannot start a worker: %s", g_strerror(errno));
    int result = spawn(child, plan, ends[1]);
    close(ends[1]);
    child->lifeline = ends[0];
    child->oom_kills = resources_oom_kills("");
    if (!result) return true;
    close(ends[0]);
    child->process = 0;
    return error_set(error, ERROR_SYSTEM, "cannot start a worker: %s: %s", executable_of(plan),
                     g_strerror(result));
}

void child_check_memory(struct child *child, const struct child_plan *plan) {
    if (child->is_over_limit || resources_peak(child->process) <= plan->memory) return;
    child->is_over_limit = true;
    kill(child->process, SIGKILL);
}

void child_crowd_out(struct child *child) {
    child->is_crowded_out = true;
    kill(child->process, SIGKILL);
}

static bool is_crash(int number) {
    return number == SIGSEGV || number == SIGBUS || number == SIGILL || number == SIGFPE ||
           number == SIGABRT || number == SIGTRAP || number == SIGSYS;
}

enum child_end child_reap(struct child *child, const struct child_plan *plan, char **cause) {
    int status = 0;
    while (waitpid(child->process, &status, 0) < 0 && errno == EINTR) continue;
    close(child->lifeline);
    child->process = 0;
    if (child->is_over_limit || (WIFEXITED(status) && WEXITSTATUS(status) == WORKER_OVER_MEMORY)) {
        *cause = g_strdup_printf("a worker went over its memory limit of %zu MiB", plan->memory >> 20);
        return CHILD_FAULTED;
    }
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL &&
        (child->is_crowded_out || resources_oom_kills("") > child->oom_kills)) {
        *cause = g_strdup("a worker ran its host or control group out of memory");
        return CHILD_FAULTED;
    }
    if (WIFEXITED(status) && WEXITSTATUS(status) == WORKER_STALLED) {
        *cause = g_strdup_printf("a worker stalled for %g s", (double)plan->stall / G_TIME_SPAN_SECOND);
        return CHILD_FAULTED;
    }
    if (WIFSIGNALED(status)) {
        bool has_crashed = is_crash(WTERMSIG(status));
        *cause = g_strdup_printf("a worker %s (%s)", has_crashed ? "crashed" : "was killed",
                                 g_strsignal(WTERMSIG(status)));
        return has_crashed ? CHILD_FAULTED : CHILD_LEFT;
    }
    int code = WEXITSTATUS(status);
    *cause = g_strdup_printf("a worker ended with exit status %d", code);
    if (code == STATUS_REFUSED || code == STATUS_NOT_LOADED) return CHILD_REFUSED;
    return code ? CHILD_FAULTED : CHILD_LEFT;
}
