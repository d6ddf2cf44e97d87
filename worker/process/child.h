/* One worker process, as its parent sees it. */
#pragma once

#include "common/error.h"

#include <stdint.h>
#include <sys/types.h>

struct child_plan {
    const char *endpoint, *keys;
    int anchor; /* a descriptor to inherit, or -1 */
    size_t memory;
    int64_t stall;                    /* microseconds */
    const char *plugins, *executable; /* as in struct worker_options */
};

/* A zeroed struct is no child. */
struct child {
    pid_t process;
    uint64_t id;
    int lifeline; /* a pipe that hangs up when the process ends */
    bool is_over_limit, is_crowded_out;
    size_t oom_kills; /* resources_oom_kills, when it started */
    int64_t started;
};

enum child_end {
    CHILD_LEFT,    /* by itself, or killed from outside */
    CHILD_FAULTED, /* it crashed, stalled or outgrew its memory: a state may be to blame */
    CHILD_REFUSED, /* it could not work at all, and has said why */
};

/* The child dies with the calling thread. */
bool child_start(struct child *child, const struct child_plan *plan, GError **error);
/* Kills it if it is over the limit. */
void child_check_memory(struct child *child, const struct child_plan *plan);
/* Kills it, since the workers together are about to run out of memory. */
void child_crowd_out(struct child *child);
/* Waits for its end. `*cause` is owned text. Leaves only `id` and `started` set. */
enum child_end child_reap(struct child *child, const struct child_plan *plan, char **cause);
