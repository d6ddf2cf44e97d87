/* Bad input is reported through GError, in one domain. A broken invariant aborts. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define WARREN_ERROR (warren_error_quark())
GQuark warren_error_quark(void);

enum error_code {
    ERROR_INPUT,   /* the user's options or files */
    ERROR_DAMAGED, /* a record, a message or a store that is not what was written */
    ERROR_SYSTEM,  /* the host refused something */
};

/* Sets `*error` to a message that names the cause. Returns false, for `return error_set(...)`. */
bool error_set(GError **error, enum error_code code, const char *format, ...) G_GNUC_PRINTF(3, 4);
