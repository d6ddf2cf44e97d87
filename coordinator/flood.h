/* Cuts off a TCP peer that sends much and completes no message. ZeroMQ limits the size of a frame and the
 * number of messages, but keeps any number of frames until their message ends. */
#pragma once

#include "common/error.h"
#include "common/log.h"

#include <zmq.h>

struct flood;

/* Before the router is bound. Borrows all three. */
struct flood *flood_open(void *context, void *router, const struct log *log, GError **error);
/* Before the router is closed. Accepts NULL. */
void flood_close(struct flood *flood);
/* A frame has been received. */
void flood_note(struct flood *flood, const zmq_msg_t *message);
void flood_tend(struct flood *flood, int64_t now);
