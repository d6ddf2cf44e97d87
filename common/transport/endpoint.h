/* Endpoints, and the sockets that listen on them. Those are made here and handed to ZeroMQ, which would
 * replace any file at an ipc path, leave it open to other users, and not resolve a host's name. */
#pragma once

#include "common/error.h"

/* Checks the form of an endpoint that a user gave. */
bool endpoint_check(const char *endpoint, GError **error);
bool endpoint_is_tcp(const char *endpoint);

/* A zeroed struct is closed. */
struct listener {
    char *endpoint; /* as peers reach it, with the port that was taken */
    int socket;     /* -1 once ZeroMQ has it */
    int anchor;     /* for a private listener, the descriptor that `endpoint` goes through; else -1 */
};

bool listener_open(struct listener *listener, const char *endpoint, GError **error);
/* One for this process and the children that inherit its anchor. It is bound in a private folder that is
 * removed at once, so nobody else can reach it, and nothing is left behind however the process ends. */
bool listener_open_private(struct listener *listener, GError **error);
void listener_close(struct listener *listener);
