/* The service behind a ZeroMQ socket. */
#pragma once

#include "common/transport/channel.h"
#include "common/transport/endpoint.h"
#include "coordinator/service.h"

struct server;

/* Takes the listener's socket; a private service may have none. The epoch and the outlet in `options` are the
 * server's to set. `keys` is a key folder, needed for tcp://. */
struct server *server_open(const struct service_options *options, struct listener *listener, const char *keys,
                           GError **error);
/* Inner channels must have been closed. */
void server_close(struct server *server);
/* A channel within this process, which has a client's rights and needs no key. */
struct channel *server_open_channel(struct server *server, GError **error);

/* Serves until the descriptor `stop` is readable. A public service also ends, with an error, on finding its
 * store damaged. A private one first finishes deleting what it was told to. May run on a thread of its own.
 */
bool server_run(struct server *server, int stop, GError **error);
