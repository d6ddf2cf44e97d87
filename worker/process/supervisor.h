/* The parent of worker processes. It starts them by exec of this program, replaces those that die, holds them
 * to their memory limit, and tells the coordinator how each one ended. They die with it. */
#pragma once

#include "common/error.h"
#include "common/log.h"

struct worker_options {
    unsigned count; /* 0 for the cores that this process may use */
    size_t memory;  /* bytes for each; 0 for an equal share of most of what this process may use */
    struct log log;
};

/* Works for the coordinator at `endpoint`, waiting for it whenever it is away, until the descriptor `stop`
 * becomes readable; then the workers hand their work back. `keys` may be NULL for ipc://. False if the
 * options are bad or the coordinator refuses the key. */
bool supervisor_serve(const char *endpoint, const char *keys, const struct worker_options *options, int stop,
                      GError **error);
