/* Files that the user names, read without waiting on a pipe or filling memory from a device. */
#pragma once

#include "common/error.h"

#include <sys/stat.h>

/* If not, the error says what `path` is. */
bool file_is_regular(const struct stat *status, const char *path, GError **error);
/* Owned contents of a regular file of at most `limit` bytes. */
GBytes *file_read(const char *path, size_t limit, GError **error);
