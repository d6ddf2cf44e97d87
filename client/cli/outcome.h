/* One path for people: how it ends, and shell commands that drive the real program down it. */
#pragma once

#include "client/lib/client.h"

/* `program` is the command's first word, or NULL for firmware, which has none. The state need not have an
 * outcome. */
void outcome_print(const struct client_state *state, const char *program);
