/* Text files as editors save them. */
#pragma once

#include "common/error.h"

/* Owned UTF-8. Only a byte order mark makes the file anything else, since a guess could change its meaning.
 * `path` is for the message. */
char *encoding_decode(const char *data, size_t size, const char *path, GError **error);
