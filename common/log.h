/* Where a long-running part tells its operator what happened. Libraries never print. */
#pragma once

#include <glib.h>

/* A zeroed struct discards. `write` gets one line without its end, maybe on another thread. The line may
 * hold text from peers, so it must be escaped before it reaches a terminal. */
struct log {
    void (*write)(void *context, const char *line);
    void *context;
};

void log_line(const struct log *log, const char *format, ...) G_GNUC_PRINTF(2, 3);
