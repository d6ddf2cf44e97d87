/* A worker's or a client's connection to the coordinator. It connects again by itself, and any message may be
 * lost when it does. One thread at a time may use it. Deadlines are on GLib's monotonic clock. */
#pragma once

#include "common/arena.h"
#include "common/blob.h"
#include "common/transport/keys.h"
#include "common/transport/route.h"
#include "proto/wire.pb-c.h"

/* Where a coordinator listens for its own process, within its ZeroMQ context. */
#define INNER_ENDPOINT "inproc://coordinator"

struct channel;

/* `keys` is a key folder, and may be NULL unless the endpoint is tcp://. */
struct channel *channel_open(const char *endpoint, const char *keys, enum role role, GError **error);
/* Borrows the coordinator's context, which will know it as `route`. */
struct channel *channel_open_inner(void *context, const struct route *route, GError **error);
void channel_close(struct channel *channel);
/* Drops the connection and what is queued on it, and makes another: after a partition, TCP may take minutes
 * to notice that one is dead. */
bool channel_reconnect(struct channel *channel, GError **error);

/* Never waits. False if the request is too large. */
bool channel_send(struct channel *channel, const Pb__Request *request, GError **error);
/* NULL without an error at the deadline, or if the descriptor `interrupt` (-1 for none) is readable. NULL
 * with an error if the coordinator will never talk to this peer. */
const Pb__Reply *channel_receive(struct channel *channel, int64_t deadline, int interrupt,
                                 struct arena *arena, GError **error);

/* False, and an error, if `reply` is a refusal or anything else than `expected`. */
bool reply_check(const Pb__Reply *reply, Pb__Reply__BodyCase expected, GError **error);

/* Sends a request, and returns its reply or NULL and an error. It may set the request's id. */
typedef const Pb__Reply *request_caller(void *context, Pb__Request *request, struct arena *arena,
                                        GError **error);
/* Owned bytes, read a part at a time. */
GBytes *request_blob(request_caller *call, void *context, uint64_t job, const struct blob_id *id,
                     GError **error);

/* A request with one body, as in REQUEST(pulse, PULSE, &pulse). */
#define REQUEST(field, FIELD, body)                                           \
    ((Pb__Request){.base = PROTOBUF_C_MESSAGE_INIT(&pb__request__descriptor), \
                   .body_case = PB__REQUEST__BODY_##FIELD,                    \
                   .field = (body)})
