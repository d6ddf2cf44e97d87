/* The coordinator: one thread that owns a store and answers workers and clients. */
#pragma once

#include "common/error.h"
#include "common/log.h"

struct server;

/* Something that runs beside the coordinator in its process. `stop` follows any call of `start`. */
struct companion {
    bool (*start)(void *context, struct server *server, GError **error);
    void (*stop)(void *context);
    void *context;
};

struct coordinator_options {
    const char *store;          /* a folder; made if it is missing or empty */
    const char *endpoint;       /* tcp://HOST:PORT, where port 0 takes a free one, or ipc://PATH */
    const char *keys;           /* a key folder; may be NULL for ipc:// */
    int64_t lease_microseconds; /* a worker silent for so long loses its states; 0 for ten seconds */
    int stop;       /* a descriptor, such as a signalfd, that becomes readable when it is time to end */
    struct log log; /* its first line is "listening on ENDPOINT" */
    const struct companion *companion; /* may be NULL */
};

/* Serves until told to stop. False if it cannot start, or finds its store damaged. */
bool coordinator_serve(const struct coordinator_options *options, GError **error);
