#include "common/transport/socket.h"

#include "common/transport/frame.h"

#include <errno.h>
#include <string.h>

void *socket_open(void *context, int type, GError **error) {
    void *socket = context ? zmq_socket(context, type) : NULL;
    if (socket)
        socket_set(socket, ZMQ_LINGER, 0);
    else
        error_set(error, ERROR_SYSTEM, "cannot open a socket: %s", zmq_strerror(errno));
    return socket;
}

void socket_close(void *socket) {
    if (socket) zmq_close(socket);
}

void socket_set(void *socket, int option, int value) {
    if (zmq_setsockopt(socket, option, &value, sizeof value) != 0) g_error("ZeroMQ lacks option %d", option);
}

static uint8_t *begin_frame(zmq_msg_t *frame, size_t total, size_t offset, size_t size) {
    if (zmq_msg_init_size(frame, FRAME_HEADER_SIZE + size) != 0) g_error("no memory for a message");
    uint8_t *bytes = zmq_msg_data(frame);
    frame_write_header(bytes, total, offset);
    return bytes + FRAME_HEADER_SIZE;
}

static void send_frame(void *socket, zmq_msg_t *frame) {
    while (zmq_msg_send(frame, socket, ZMQ_DONTWAIT) < 0 && errno == EINTR) continue;
    zmq_msg_close(frame);
}

void socket_send_part(void *socket, const uint8_t *message, size_t total, size_t offset, size_t size) {
    zmq_msg_t frame;
    memcpy(begin_frame(&frame, total, offset, size), message + offset, size);
    send_frame(socket, &frame);
}

void socket_send_whole(void *socket, const ProtobufCMessage *message) {
    size_t size = protobuf_c_message_get_packed_size(message);
    zmq_msg_t frame;
    protobuf_c_message_pack(message, begin_frame(&frame, size, 0, size));
    send_frame(socket, &frame);
}

void socket_skip_rest(void *socket, zmq_msg_t *frame) {
    while (zmq_msg_more(frame) && zmq_msg_recv(frame, socket, ZMQ_DONTWAIT) >= 0) continue;
}

void socket_poll(zmq_pollitem_t *items, int count, int64_t deadline) {
    int64_t now = g_get_monotonic_time();
    int64_t left = CLAMP(deadline - now, 0, G_TIME_SPAN_HOUR);
    if (zmq_poll(items, count, (left + G_TIME_SPAN_MILLISECOND - 1) / G_TIME_SPAN_MILLISECOND) >= 0) return;
    for (int i = 0; i < count; i++) items[i].revents = 0;
}

void socket_end_context(void *context) {
    while (context && zmq_ctx_term(context) != 0 && errno == EINTR) continue;
}
