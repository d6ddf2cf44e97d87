/* The parent of worker processes. It starts them by exec of this program, replaces those that die, holds them
 * to their memory limit, and tells the coordinator how each one ended. They die with it. */
#pragma once

#include "common/error.h"
#include "common/log.h"

struct worker_options {
    unsigned count; /* 0 for the cores that this process may use */
    size_t memory;  /* bytes for each; 0 for an equal share of most of what this process may use */
    struct log log;
    int64_t stall; /* microseconds that a worker may go without progress; 0 for a minute */
    /* Both are borrowed while the workers run, and may be NULL. */
    const char *plugins;    /* the folder of plugins */
    const char *executable; /* `warren`, if this program is not it */
    /* For supervisor_serve; may be NULL. Each second it gets the line `working` or `waiting`. */
    const char *health_file;
};

/* Works for the coordinator at `endpoint`, waiting for it whenever it is away, until the descriptor `stop`
 * becomes readable; then the workers hand their work back. `keys` may be NULL for ipc://. False if the
 * options are bad or the coordinator refuses the key. */
bool supervisor_serve(const char *endpoint, const char *keys, const struct worker_options *options, int stop,
                      GError **error);

/* The same on a thread of its own, for a private coordinator. */
struct crew;

/* Workers inherit the descriptor `anchor`, which `endpoint` goes through. */
struct crew *crew_start(const char *endpoint, int anchor, const struct worker_options *options,
                        GError **error);
/* False, and an error, if it has given up because workers cannot be started. */
bool crew_check(struct crew *crew, GError **error);
/* Without `hand_back` the workers are killed, and this does not wait for their end. */
void crew_stop(struct crew *crew, bool hand_back);
/* Accepts NULL. */
void crew_free(struct crew *crew);
