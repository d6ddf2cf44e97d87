/* A worker process: leases states, explores below them, and sends back the results. */
#pragma once

#include "worker/process/runner.h"

/* A program that starts workers must, when this is its first argument, call worker_main before all else. */
#define WORKER_COMMAND "worker-process"

/* The places of its arguments. The last is left out for ipc://. */
enum {
    WORKER_PARENT = 2,
    WORKER_ID,
    WORKER_MEMORY,
    WORKER_STALL,
    WORKER_PLUGINS,
    WORKER_ENDPOINT,
    WORKER_KEYS
};

/* The exit statuses of a worker that finds it has gone over its memory limit, or makes no progress. */
enum { WORKER_OVER_MEMORY = 4, WORKER_STALLED };

/* Takes main's own arguments. On false, the caller prints the error and exits with status 2. */
bool worker_main(int argc, char **argv, plugin_loader *load_plugins, GError **error);
