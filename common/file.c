#include "common/file.h"

#include <errno.h>

bool file_is_regular(const struct stat *status, const char *path, GError **error) {
    const char *kind = S_ISDIR(status->st_mode)    ? "a folder"
                       : S_ISFIFO(status->st_mode) ? "a pipe"
                       : S_ISSOCK(status->st_mode) ? "a socket"
                                                   : "a device";
    return S_ISREG(status->st_mode) || error_set(error, ERROR_INPUT, "%s is %s, not a file", path, kind);
}

static bool is_fit(const char *path, size_t limit, GError **error) {
    struct stat status;
    if (stat(path, &status) != 0)
        return error_set(error, ERROR_INPUT, "cannot read %s: %s", path, g_strerror(errno));
    if (!file_is_regular(&status, path, error)) return false;
    return (size_t)status.st_size <= limit ||
           error_set(error, ERROR_INPUT, "%s is too large: the limit is %zu bytes", path, limit);
}

GBytes *file_read(const char *path, size_t limit, GError **error) {
    char *data;
    gsize size;
    if (!is_fit(path, limit, error) || !g_file_get_contents(path, &data, &size, error)) return NULL;
    return g_bytes_new_take(data, size);
}
