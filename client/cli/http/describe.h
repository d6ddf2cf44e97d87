/* Describes a state in a process of its own. That loads the guest's files and runs the engine, and a state
 * that has crashed workers must not do so to the coordinator. */
#pragma once

#include "client/lib/client.h"

/* The first argument of that process. */
#define DESCRIBE_COMMAND "--describe-state"

/* Owned text, as from explorer_describe. It gives up when the descriptor `interrupt` is readable. */
char *describe_apart(struct client *client, uint64_t job, const struct client_state *state, int interrupt,
                     GError **error);
/* That process: it reads a Grant of one state, with all its blobs, and prints the text. */
bool describe_main(GError **error);
