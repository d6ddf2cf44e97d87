/* Terms as text for people. */
#pragma once

#include "worker/expr/expr.h"

/* Returns owned text (g_free) of about `limit` characters at most, such as "eq(add:8(v0, v1), 0x41)". What
 * lies too deep to fit is shown as "...". The cost follows the limit, not the size of the term. */
char *expr_print(const struct expr *term, size_t limit);
