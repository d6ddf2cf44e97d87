#include "common/transport/thread.h"

#include <errno.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <unistd.h>

static gpointer enter(gpointer data) {
    const struct thread *thread = data;
    thread->run(thread->context, thread->stop);
    return NULL;
}

bool thread_start(struct thread *thread, const char *name, void (*run)(void *context, int stop),
                  void *context, GError **error) {
    *thread = (struct thread){NULL, eventfd(0, EFD_CLOEXEC), run, context};
    if (thread->stop < 0)
        return error_set(error, ERROR_SYSTEM, "cannot start a thread: %s", g_strerror(errno));
    sigset_t blocked, before;
    sigfillset(&blocked);
    /* Its own faults must reach their handlers. */
    sigdelset(&blocked, SIGSEGV);
    sigdelset(&blocked, SIGBUS);
    sigdelset(&blocked, SIGFPE);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    thread->handle = g_thread_try_new(name, enter, thread, error);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (!thread->handle) close(thread->stop);
    return thread->handle != NULL;
}

void thread_stop(const struct thread *thread) {
    if (thread->handle) eventfd_write(thread->stop, 1);
}

void thread_join(struct thread *thread) {
    if (!thread->handle) return;
    thread_stop(thread);
    g_thread_join(g_steal_pointer(&thread->handle));
    close(thread->stop);
}
