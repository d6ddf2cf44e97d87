#include "coordinator/server.h"

#include "common/transport/frame.h"
#include "common/transport/random.h"
#include "common/transport/socket.h"
#include "coordinator/flood.h"
#include "coordinator/gate.h"

#include <errno.h>
#include <string.h>

enum {
    CURVE_OVERHEAD = 64,
    /* Frames queued from and to one peer, which bound the memory that it can take. */
    INBOUND_QUEUE = 4,
    OUTBOUND_QUEUE = 128,
    FAREWELL_MILLISECONDS = 200,
};

#define DEFAULT_LEASE (10 * G_TIME_SPAN_SECOND)
#define LONGEST_INTAKE (10 * G_TIME_SPAN_MILLISECOND)

struct server {
    void *context, *router;
    struct gate *gate;   /* NULL where the file system decides who may connect */
    struct flood *flood; /* likewise */
    struct assembler *assembler;
    struct service *service;
    struct log log;
    bool is_private;
    /* Inner channels' routes begin with this. A peer may name its own route, but cannot guess one. */
    uint64_t inner_secret;
    uint32_t inner_channels;
};

static bool send_reply(void *context, const struct route *route, const Pb__Reply *reply) {
    struct server *server = context;
    if (zmq_send(server->router, route->bytes, route->size, ZMQ_SNDMORE | ZMQ_DONTWAIT) < 0)
        return errno != EHOSTUNREACH;
    socket_send_whole(server->router, &reply->base);
    return true;
}

static bool bind_router(struct server *server, struct listener *listener, const char *keys, GError **error) {
    const int64_t frame_limit = FRAME_HEADER_SIZE + FRAME_PART_LIMIT + CURVE_OVERHEAD;
    zmq_setsockopt(server->router, ZMQ_MAXMSGSIZE, &frame_limit, sizeof frame_limit);
    socket_set(server->router, ZMQ_ROUTER_MANDATORY, 1);
    socket_set(server->router, ZMQ_RCVHWM, INBOUND_QUEUE);
    socket_set(server->router, ZMQ_SNDHWM, OUTBOUND_QUEUE);
    socket_set(server->router, ZMQ_TCP_KEEPALIVE, 1); /* to let go of hosts that have vanished */
    if (zmq_bind(server->router, INNER_ENDPOINT) != 0)
        return error_set(error, ERROR_SYSTEM, "cannot listen within the process: %s", zmq_strerror(errno));
    if (!listener) return true;
    if (endpoint_is_tcp(listener->endpoint) &&
        (!(server->gate = gate_open(server->context, server->router, keys, &server->log, error)) ||
         !(server->flood = flood_open(server->context, server->router, &server->log, error))))
        return false;
    socket_set(server->router, ZMQ_USE_FD, listener->socket);
    if (zmq_bind(server->router, listener->endpoint) != 0)
        return error_set(error, ERROR_SYSTEM, "cannot listen on %s: %s", listener->endpoint,
                         zmq_strerror(errno));
    listener->socket = -1;
    return true;
}

struct server *server_open(const struct service_options *options, struct listener *listener, const char *keys,
                           GError **error) {
    struct server *server = g_new(struct server, 1);
    *server = (struct server){.context = zmq_ctx_new(),
                              .assembler = assembler_new(),
                              .log = options->log,
                              .is_private = options->is_private,
                              .inner_secret = random_id() | 1}; /* ZeroMQ keeps routes that begin with 0 */
    struct service_options completed = *options;
    completed.epoch = random_id();
    completed.outlet = (struct outlet){send_reply, server};
    if (!completed.lease_microseconds) completed.lease_microseconds = DEFAULT_LEASE;
    if ((server->service = service_new(&completed, error)) &&
        (server->router = socket_open(server->context, ZMQ_ROUTER, error)) &&
        bind_router(server, listener, keys, error))
        return server;
    server_close(server);
    return NULL;
}

void server_close(struct server *server) {
    if (!server) return;
    service_free(server->service);
    assembler_free(server->assembler);
    flood_close(server->flood);
    socket_close(server->router);
    gate_close(server->gate);
    socket_end_context(server->context);
    g_free(server);
}

struct channel *server_open_channel(struct server *server, GError **error) {
    struct route route = {sizeof server->inner_secret + sizeof server->inner_channels, {0}};
    server->inner_channels++;
    memcpy(route.bytes, &server->inner_secret, sizeof server->inner_secret);
    memcpy(route.bytes + sizeof server->inner_secret, &server->inner_channels, sizeof server->inner_channels);
    return channel_open_inner(server->context, &route, error);
}

static unsigned rights_of(const struct server *server, const struct route *route, const zmq_msg_t *message) {
    if (!server->gate) return RIGHT_WORKER | RIGHT_CLIENT;
    bool is_inner = memcmp(route->bytes, &server->inner_secret, sizeof server->inner_secret) == 0;
    return is_inner ? RIGHT_CLIENT : gate_rights(server->gate, message);
}

static void take_frame(struct server *server, const struct route *route, zmq_msg_t *message, int64_t now) {
    unsigned rights = rights_of(server, route, message);
    g_autoptr(GError) error = NULL;
    struct frame frame;
    if (frame_parse(&frame, zmq_msg_data(message), zmq_msg_size(message), &error)) {
        if (frame.part.len == frame.total) {
            service_receive(server->service, route, rights, frame.part);
        } else if (rights) {
            if (rights & RIGHT_WORKER) service_hear_part(server->service, route);
            g_autoptr(GByteArray) whole = assembler_add(server->assembler, route, &frame, now, &error);
            if (whole)
                service_receive(server->service, route, rights,
                                (ProtobufCBinaryData){whole->len, whole->data});
        }
    }
    if (error) service_refuse(server->service, route, 0, error);
}

/* False if there is none. */
static bool take_message(struct server *server, int64_t now) {
    struct route route = {0};
    int size = zmq_recv(server->router, route.bytes, sizeof route.bytes, ZMQ_DONTWAIT);
    if (size < 0) return false;
    route.size = size;
    zmq_msg_t message;
    zmq_msg_init(&message);
    if (zmq_msg_recv(&message, server->router, ZMQ_DONTWAIT) >= 0 && (size_t)size <= sizeof route.bytes &&
        !zmq_msg_more(&message))
        take_frame(server, &route, &message, now);
    if (server->flood) flood_note(server->flood, &message);
    socket_skip_rest(server->router, &message);
    zmq_msg_close(&message);
    return true;
}

static int64_t run_round(struct server *server) {
    int64_t start = g_get_monotonic_time();
    int64_t now = start;
    if (server->gate) gate_tend(server->gate, now);
    while (now - start < LONGEST_INTAKE && !service_is_laden(server->service) && take_message(server, now))
        now = g_get_monotonic_time();
    if (server->flood) flood_tend(server->flood, now);
    assembler_expire(server->assembler, now);
    return service_finish_round(server->service, now);
}

bool server_run(struct server *server, int stop, GError **error) {
    zmq_pollitem_t items[] = {{NULL, stop, ZMQ_POLLIN, 0},
                              {server->router, 0, ZMQ_POLLIN, 0},
                              {server->gate ? gate_socket(server->gate) : NULL, -1, ZMQ_POLLIN, 0}};
    while (!items[0].revents || (server->is_private && service_is_sweeping(server->service))) {
        int64_t deadline = run_round(server);
        const GError *damage = service_damage(server->service);
        if (damage && !server->is_private) {
            socket_set(server->router, ZMQ_LINGER, FAREWELL_MILLISECONDS); /* so that clients hear why */
            return error_set(error, ERROR_DAMAGED, "%s", damage->message);
        }
        socket_poll(items, G_N_ELEMENTS(items), deadline);
    }
    return true;
}
