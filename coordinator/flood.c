#include "coordinator/flood.h"

#include "common/transport/socket.h"

#include <errno.h>
#include <linux/tcp.h>
#include <netinet/in.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#define EVENTS_ENDPOINT "inproc://connections"
#define CHECK_INTERVAL (100 * G_TIME_SPAN_MILLISECOND)

/* Several times what ZeroMQ takes from a peer of ours before the coordinator has read any of it. */
enum { FLOOD_BYTES = 32 << 20 };

struct connection {
    uint64_t settled; /* the bytes that had been taken at the check after its last message */
    bool has_delivered;
};

struct flood {
    void *router, *events;
    const struct log *log;
    GHashTable *connections; /* descriptor -> struct connection * */
    int64_t check_time;
};

struct flood *flood_open(void *context, void *router, const struct log *log, GError **error) {
    void *events = socket_open(context, ZMQ_PAIR, error);
    if (!events) return NULL;
    struct flood *flood = g_new(struct flood, 1);
    *flood = (struct flood){router, events, log, g_hash_table_new_full(NULL, NULL, NULL, g_free), 0};
    socket_set(events, ZMQ_RCVHWM, 0); /* ZeroMQ's own thread would block on a full queue */
    if (zmq_socket_monitor(router, EVENTS_ENDPOINT, ZMQ_EVENT_ACCEPTED | ZMQ_EVENT_DISCONNECTED) == 0 &&
        zmq_connect(events, EVENTS_ENDPOINT) == 0)
        return flood;
    error_set(error, ERROR_SYSTEM, "cannot watch connections: %s", zmq_strerror(errno));
    flood_close(flood);
    return NULL;
}

void flood_close(struct flood *flood) {
    if (!flood) return;
    zmq_socket_monitor(flood->router, NULL, 0);
    socket_close(flood->events);
    g_hash_table_unref(flood->connections);
    g_free(flood);
}

static void follow_connections(struct flood *flood) {
    struct __attribute__((packed)) {
        uint16_t kind;
        int32_t descriptor;
    } event;
    while (zmq_recv(flood->events, &event, sizeof event, ZMQ_DONTWAIT) >= 0) {
        char address = 0;
        zmq_recv(flood->events, &address, sizeof address, ZMQ_DONTWAIT);
        if (event.kind == ZMQ_EVENT_ACCEPTED)
            g_hash_table_insert(flood->connections, GINT_TO_POINTER(event.descriptor),
                                g_new0(struct connection, 1));
        else
            g_hash_table_remove(flood->connections, GINT_TO_POINTER(event.descriptor));
    }
}

void flood_note(struct flood *flood, const zmq_msg_t *message) {
    int descriptor = zmq_msg_get(message, ZMQ_SRCFD);
    if (descriptor < 0) return;
    if (!g_hash_table_contains(flood->connections, GINT_TO_POINTER(descriptor))) follow_connections(flood);
    struct connection *connection = g_hash_table_lookup(flood->connections, GINT_TO_POINTER(descriptor));
    if (connection) connection->has_delivered = true;
}

/* By ZeroMQ from the kernel. 0 if it has just closed the descriptor. */
static uint64_t bytes_taken(int descriptor) {
    struct tcp_info info = {0};
    socklen_t size = sizeof info;
    int waiting = 0;
    if (getsockopt(descriptor, IPPROTO_TCP, TCP_INFO, &info, &size) != 0 ||
        ioctl(descriptor, FIONREAD, &waiting) != 0)
        return 0;
    return info.tcpi_bytes_received - MIN(info.tcpi_bytes_received, (uint64_t)waiting);
}

static gboolean cut_off_if_flooding(gpointer descriptor, gpointer value, gpointer context) {
    struct connection *connection = value;
    uint64_t taken = bytes_taken(GPOINTER_TO_INT(descriptor));
    if (connection->has_delivered) *connection = (struct connection){.settled = taken};
    if (taken <= connection->settled + FLOOD_BYTES) return false;
    log_line(((const struct flood *)context)->log, "cut off a peer whose message does not end");
    shutdown(GPOINTER_TO_INT(descriptor), SHUT_RDWR);
    return true;
}

void flood_tend(struct flood *flood, int64_t now) {
    if (now < flood->check_time) return;
    flood->check_time = now + CHECK_INTERVAL;
    follow_connections(flood);
    g_hash_table_foreach_remove(flood->connections, cut_off_if_flooding, flood);
}
