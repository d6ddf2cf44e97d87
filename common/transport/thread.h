/* A thread that serves until a descriptor tells it to stop. It leaves the process's signals to others. */
#pragma once

#include "common/error.h"

/* A zeroed struct is no thread. */
struct thread {
    GThread *handle;
    int stop;
    void (*run)(void *context, int stop);
    void *context;
};

/* `run` should return once `stop` is readable. `thread` must not move. */
bool thread_start(struct thread *thread, const char *name, void (*run)(void *context, int stop),
                  void *context, GError **error);
void thread_stop(const struct thread *thread);
/* Stops it too. */
void thread_join(struct thread *thread);
