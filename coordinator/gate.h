/* Who may talk to a coordinator over TCP: the ZAP handler, and the rights of each key. */
#pragma once

#include "common/error.h"
#include "common/log.h"

#include <zmq.h>

struct gate;

/* Makes `router` a CURVE server that admits only authorized keys. Call it before binding. Borrows `log`. */
struct gate *gate_open(void *context, void *router, const char *keys, const struct log *log, GError **error);
void gate_close(struct gate *gate);
/* Readable when gate_tend has a handshake to judge. */
void *gate_socket(const struct gate *gate);
/* Also follows changes to the list of authorized keys. */
void gate_tend(struct gate *gate, int64_t now);
/* The rights that a message's sender has now: none, if its key has been revoked since it connected. */
unsigned gate_rights(const struct gate *gate, const zmq_msg_t *message);
