/* Files that the user names, read without waiting on a pipe or filling memory from a device. */
#pragma once

#include "common/error.h"

/* Owned contents of a regular file of at most `limit` bytes. */
GBytes *host_file_read(const char *path, size_t limit, GError **error);
