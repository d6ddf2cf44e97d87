/* Connecting, and getting an answer to a request. */
#include "client/lib/internal.h"

#include "coordinator/server.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#define HELLO_PATIENCE (4 * G_TIME_SPAN_SECOND)
#define PATIENCE (60 * G_TIME_SPAN_SECOND)
#define REPEAT_INTERVAL (2 * G_TIME_SPAN_SECOND)
#define RECONNECT_INTERVAL (10 * G_TIME_SPAN_SECOND)

enum { SLOWEST_BYTES_PER_MICROSECOND = 1 };

struct client *client_new(void) {
    struct client *client = g_new0(struct client, 1);
    client->interrupt = -1;
    client->fetchers = g_ptr_array_new_with_free_func(g_free);
    return client;
}

void client_close(struct client *client) {
    if (!client) return;
    if (client->local) local_close(client);
    channel_close(client->channel);
    g_free(client->endpoint);
    g_bytes_unref(client->last_status);
    g_ptr_array_unref(client->fetchers);
    g_free(client);
}

bool descriptor_is_readable(int descriptor) {
    return poll(&(struct pollfd){descriptor, POLLIN, 0}, 1, 0) > 0;
}

/* Replies to earlier requests are passed over. A refusal with no id is of something that could not be read.
 */
static const Pb__Reply *await_reply(struct client *client, int64_t deadline, int interrupt,
                                    struct arena *arena, GError **error) {
    for (const Pb__Reply *reply;
         (reply = channel_receive(client->channel, deadline, interrupt, arena, error));)
        if (reply->id == client->last_request || !reply->id) return reply;
    return NULL;
}

const Pb__Reply *client_exchange(struct client *client, Pb__Request *request, struct patience patience,
                                 struct arena *arena, GError **error) {
    request->id = ++client->last_request;
    /* Nothing is lost within one process. */
    bool repeats = patience.repeat && client->endpoint;
    int64_t now = g_get_monotonic_time();
    for (int64_t connected = now; channel_send(client->channel, request, error);) {
        GError *failure = NULL;
        int64_t deadline = repeats ? MIN(patience.deadline, now + patience.repeat) : patience.deadline;
        const Pb__Reply *reply = await_reply(client, deadline, patience.interrupt, arena, &failure);
        if (failure) g_propagate_error(error, failure);
        now = g_get_monotonic_time();
        if (reply || failure || !repeats || now >= patience.deadline ||
            descriptor_is_readable(patience.interrupt))
            return reply;
        if (now - connected < RECONNECT_INTERVAL) continue;
        connected = now;
        if (!channel_reconnect(client->channel, error)) break;
    }
    return NULL;
}

static const Pb__Reply *call(struct client *client, Pb__Request *request, Pb__Reply__BodyCase expected,
                             int64_t microseconds, int64_t repeat, struct arena *arena, GError **error) {
    GError *failure = NULL;
    struct patience patience = {client->endpoint ? g_get_monotonic_time() + microseconds : G_MAXINT64, repeat,
                                client->interrupt};
    const Pb__Reply *reply = client_exchange(client, request, patience, arena, &failure);
    if (reply) return reply_check(reply, expected, error) ? reply : NULL;
    if (failure)
        g_propagate_error(error, failure);
    else if (!client->endpoint)
        error_set(error, ERROR_SYSTEM, "the coordinator is stopping");
    else
        error_set(error, ERROR_SYSTEM, "no coordinator answers at %s%s", client->endpoint,
                  repeat ? "" : "; the request may or may not have taken effect");
    return NULL;
}

const Pb__Reply *client_ask(struct client *client, Pb__Request *request, Pb__Reply__BodyCase expected,
                            struct arena *arena, GError **error) {
    return call(client, request, expected, PATIENCE, REPEAT_INTERVAL, arena, error);
}

const Pb__Reply *client_tell(struct client *client, Pb__Request *request, Pb__Reply__BodyCase expected,
                             struct arena *arena, GError **error) {
    int64_t upload = (int64_t)pb__request__get_packed_size(request) / SLOWEST_BYTES_PER_MICROSECOND;
    return call(client, request, expected, PATIENCE + upload, 0, arena, error);
}

struct client *client_attach(struct server *server, int interrupt, GError **error) {
    struct client *client = client_new();
    client->interrupt = interrupt;
    if ((client->channel = server_open_channel(server, error))) return client;
    client_close(client);
    return NULL;
}

/* ZeroMQ would try a socket that is another user's for ever, without a word. */
static bool check_access(const char *endpoint, GError **error) {
    if (endpoint_is_tcp(endpoint) || access(endpoint + strlen("ipc://"), W_OK) == 0 || errno != EACCES)
        return true;
    return error_set(error, ERROR_INPUT, "cannot connect to %s: only its owner may", endpoint);
}

struct client *client_connect(const char *endpoint, const char *keys, GError **error) {
    SCOPED_ARENA(arena);
    struct client *client = client_new();
    client->endpoint = g_strdup(endpoint);
    client->channel = channel_open(endpoint, keys, ROLE_CLIENT, error);
    Pb__Hello hello = PB__HELLO__INIT;
    if (client->channel && check_access(endpoint, error) &&
        call(client, &REQUEST(hello, HELLO, &hello), PB__REPLY__BODY_NUMBER, HELLO_PATIENCE, REPEAT_INTERVAL,
             &arena, error))
        return client;
    client_close(client);
    return NULL;
}
