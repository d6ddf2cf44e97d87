#include "common/transport/channel.h"

#include "common/transport/endpoint.h"
#include "common/transport/frame.h"
#include "common/transport/socket.h"

#include <errno.h>
#include <string.h>

enum {
    REPLY_LIMIT = 64 << 20,
    PART_BYTES = 128 << 10, /* each part renews a lease, so on a slow link one must not take long */
    /* A coordinator with another key just hangs up, as one that is going down may, but it does so every time.
     */
    HANDSHAKE_FAILURE_LIMIT = 15,
};

struct channel {
    char *endpoint;
    void *context;
    bool owns_context;
    struct identity identity; /* for tcp:// */
    struct route route;       /* for an inner one */
    void *socket, *monitor;
    unsigned connections, handshake_failures;
    bool has_met;
};

static bool secure(struct channel *channel, GError **error) {
    const struct identity *identity = &channel->identity;
    g_autofree char *events = g_strdup_printf("inproc://events-%u", channel->connections++);
    socket_set(channel->socket, ZMQ_IPV6, strchr(channel->endpoint, '[') != NULL);
    channel->monitor = socket_open(channel->context, ZMQ_PAIR, error);
    if (!channel->monitor) return false;
    /* ZeroMQ's own thread would block on a full queue of events. */
    socket_set(channel->monitor, ZMQ_RCVHWM, 0);
    int failures = ZMQ_EVENT_HANDSHAKE_FAILED_AUTH | ZMQ_EVENT_HANDSHAKE_FAILED_PROTOCOL |
                   ZMQ_EVENT_HANDSHAKE_FAILED_NO_DETAIL;
    if (zmq_setsockopt(channel->socket, ZMQ_CURVE_SERVERKEY, identity->coordinator_key, KEY_SIZE) != 0 ||
        zmq_setsockopt(channel->socket, ZMQ_CURVE_PUBLICKEY, identity->public_key, KEY_SIZE) != 0 ||
        zmq_setsockopt(channel->socket, ZMQ_CURVE_SECRETKEY, identity->secret_key, KEY_SIZE) != 0 ||
        zmq_socket_monitor(channel->socket, events, failures) != 0 ||
        zmq_connect(channel->monitor, events) != 0)
        return error_set(error, ERROR_SYSTEM, "cannot set up CURVE: %s", zmq_strerror(errno));
    return true;
}

static void disconnect(struct channel *channel) {
    if (channel->monitor) zmq_socket_monitor(channel->socket, NULL, 0);
    socket_close(g_steal_pointer(&channel->monitor));
    socket_close(g_steal_pointer(&channel->socket));
}

bool channel_reconnect(struct channel *channel, GError **error) {
    disconnect(channel);
    channel->socket = socket_open(channel->context, ZMQ_DEALER, error);
    if (!channel->socket) return false;
    const int64_t reply_limit = REPLY_LIMIT;
    zmq_setsockopt(channel->socket, ZMQ_MAXMSGSIZE, &reply_limit, sizeof reply_limit);
    socket_set(channel->socket, ZMQ_SNDHWM, 0); /* senders bound what they have in flight */
    if (channel->route.size)
        zmq_setsockopt(channel->socket, ZMQ_ROUTING_ID, channel->route.bytes, channel->route.size);
    if (endpoint_is_tcp(channel->endpoint) && !secure(channel, error)) return false;
    return zmq_connect(channel->socket, channel->endpoint) == 0 ||
           error_set(error, ERROR_INPUT, "cannot connect to %s: %s", channel->endpoint, zmq_strerror(errno));
}

static struct channel *open_with(struct channel model, const char *endpoint, GError **error) {
    struct channel *channel = g_memdup2(&model, sizeof model);
    channel->endpoint = g_strdup(endpoint);
    if (channel_reconnect(channel, error)) return channel;
    channel_close(channel);
    return NULL;
}

struct channel *channel_open(const char *endpoint, const char *keys, enum role role, GError **error) {
    struct channel model = {.owns_context = true};
    if (!endpoint_check(endpoint, error) ||
        (endpoint_is_tcp(endpoint) && !keys_load_identity(&model.identity, keys, role, error)))
        return NULL;
    model.context = zmq_ctx_new();
    return open_with(model, endpoint, error);
}

struct channel *channel_open_inner(void *context, const struct route *route, GError **error) {
    return open_with((struct channel){.context = context, .route = *route}, INNER_ENDPOINT, error);
}

void channel_close(struct channel *channel) {
    if (!channel) return;
    disconnect(channel);
    if (channel->owns_context) socket_end_context(channel->context);
    g_free(channel->endpoint);
    explicit_bzero(&channel->identity, sizeof channel->identity);
    g_free(channel);
}

bool channel_send(struct channel *channel, const Pb__Request *request, GError **error) {
    size_t total = pb__request__get_packed_size(request);
    if (total > MESSAGE_LIMIT) return error_set(error, ERROR_INPUT, "at most 1 GiB can be sent at once");
    if (total <= PART_BYTES) {
        socket_send_whole(channel->socket, &request->base);
        return true;
    }
    g_autofree uint8_t *message = g_malloc(total);
    pb__request__pack(request, message);
    for (size_t offset = 0; offset < total; offset += PART_BYTES)
        socket_send_part(channel->socket, message, total, offset, MIN(total - offset, (size_t)PART_BYTES));
    return true;
}

static bool check_event(struct channel *channel, GError **error) {
    uint16_t event = 0;
    if (zmq_recv(channel->monitor, &event, sizeof event, ZMQ_DONTWAIT) < 0) return true;
    char address = 0;
    zmq_recv(channel->monitor, &address, sizeof address, ZMQ_DONTWAIT);
    if (event == ZMQ_EVENT_HANDSHAKE_FAILED_AUTH)
        return error_set(error, ERROR_INPUT, "the coordinator at %s refuses this key: it is not authorized",
                         channel->endpoint);
    if (channel->has_met || ++channel->handshake_failures < HANDSHAKE_FAILURE_LIMIT) return true;
    return error_set(error, ERROR_INPUT,
                     "%s refuses the handshake: it is not the coordinator that these keys are for",
                     channel->endpoint);
}

static const Pb__Reply *decode(const struct channel *channel, zmq_msg_t *message, struct arena *arena,
                               GError **error) {
    struct frame frame;
    const Pb__Reply *reply = NULL;
    if (frame_parse(&frame, zmq_msg_data(message), zmq_msg_size(message), error)) {
        if (frame.part.len == frame.total)
            reply = arena_unpack(arena, &pb__reply__descriptor, frame.part.data, frame.part.len);
        if (!reply) error_set(error, ERROR_DAMAGED, "a reply cannot be decoded");
    }
    if (!reply) g_prefix_error(error, "the coordinator at %s: ", channel->endpoint);
    return reply;
}

const Pb__Reply *channel_receive(struct channel *channel, int64_t deadline, int interrupt,
                                 struct arena *arena, GError **error) {
    zmq_pollitem_t items[] = {{channel->socket, 0, ZMQ_POLLIN, 0},
                              {NULL, interrupt, ZMQ_POLLIN, 0},
                              {channel->monitor, -1, ZMQ_POLLIN, 0}};
    do {
        socket_poll(items, G_N_ELEMENTS(items), deadline);
        if (items[2].revents && !check_event(channel, error)) return NULL;
    } while (!items[0].revents && !items[1].revents && g_get_monotonic_time() < deadline);
    if (!items[0].revents) return NULL;

    zmq_msg_t message;
    const Pb__Reply *reply = NULL;
    zmq_msg_init(&message);
    if (zmq_msg_recv(&message, channel->socket, ZMQ_DONTWAIT) >= 0) {
        channel->has_met = true;
        reply = decode(channel, &message, arena, error);
        socket_skip_rest(channel->socket, &message);
    }
    zmq_msg_close(&message);
    return reply;
}

bool reply_check(const Pb__Reply *reply, Pb__Reply__BodyCase expected, GError **error) {
    if (reply->body_case == PB__REPLY__BODY_REFUSAL)
        return error_set(error, MIN(reply->refusal->code, ERROR_SYSTEM), "%s", reply->refusal->text);
    return reply->body_case == expected ||
           error_set(error, ERROR_DAMAGED, "the coordinator's reply is not to what was asked");
}

GBytes *request_blob(request_caller *call, void *context, uint64_t job, const struct blob_id *id,
                     GError **error) {
    Pb__ReadBlob read = PB__READ_BLOB__INIT;
    read.job = job;
    read.id = (ProtobufCBinaryData){sizeof id->bytes, (uint8_t *)id->bytes};
    g_autoptr(GByteArray) content = g_byte_array_new();
    struct arena arena = {0};
    bool is_whole = false;
    for (; !is_whole; read.offset = content->len, arena_reset(&arena)) {
        const Pb__Reply *reply = call(context, &REQUEST(read_blob, READ_BLOB, &read), &arena, error);
        if (!reply || !reply_check(reply, PB__REPLY__BODY_BLOB_PART, error)) break;
        const Pb__BlobPart *part = reply->blob_part;
        g_byte_array_append(content, part->data.data, part->data.len);
        /* Whoever asked checks the bytes against the id. */
        is_whole = !part->data.len || content->len >= MIN(part->size, (uint64_t)MESSAGE_LIMIT);
    }
    arena_release(&arena);
    return is_whole ? g_byte_array_free_to_bytes(g_steal_pointer(&content)) : NULL;
}
