/* The little of ZeroMQ that both ends use. */
#pragma once

#include "common/error.h"

#include <protobuf-c/protobuf-c.h>
#include <zmq.h>

/* A socket that drops what is unsent when it is closed. */
void *socket_open(void *context, int type, GError **error);
/* Accepts NULL. */
void socket_close(void *socket);
void socket_set(void *socket, int option, int value);
/* Sends without waiting: a message that cannot be queued is lost, as the protocol allows any to be. */
void socket_send_part(void *socket, const uint8_t *message, size_t total, size_t offset, size_t size);
void socket_send_whole(void *socket, const ProtobufCMessage *message);
/* Reads and drops the remaining frames of the ZeroMQ message of which `frame` was the last one read. */
void socket_skip_rest(void *socket, zmq_msg_t *frame);
/* zmq_poll with a deadline on GLib's monotonic clock. */
void socket_poll(zmq_pollitem_t *items, int count, int64_t deadline);
void socket_end_context(void *context);
