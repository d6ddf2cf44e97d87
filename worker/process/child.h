/* One worker process, as its parent sees it. */
#pragma once

#include "common/error.h"

#include <stdint.h>
#include <sys/types.h>

struct child_plan {
    const char *endpoint, *keys;
    int anchor; /* a descriptor to inherit, or -1 */
    size_t memory;
    const char *plugins, *executable; /* as in struct worker_options */
};

/* A zeroed struct is no child. */
struct child {
    pid_t process;
    uint64_t id;
    int lifeline; /* a pipe that hangs up when the process ends */
    bool is_over_limit;
    int64_t started;
};

enum child_end {
    CHILD_LEFT,    /* by itself, or killed from outside */
    CHILD_FAULTED, /* it crashed or outgrew its memory: a state may be to blame */
    CHILD_REFUSED, /* it could not work at all, and has said why */
};

/* The child dies with the calling thread. */
bool child_start(struct child *child, const struct child_plan *plan, GError **error);
/* Kills it if it is over the limit. */
void child_check_memory(struct child *child, const struct child_plan *plan);
/* Waits for its end. `*cause` is owned text. Leaves only `id` and `started` set. */
enum child_end child_reap(struct child *child, const struct child_plan *plan, char **cause);
