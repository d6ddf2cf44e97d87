#include "client/cli/host_file.h"

#include <errno.h>
#include <sys/stat.h>

GBytes *host_file_read(const char *path, size_t limit, GError **error) {
    struct stat status;
    char *data;
    gsize size;
    if (stat(path, &status) != 0)
        error_set(error, ERROR_INPUT, "cannot read %s: %s", path, g_strerror(errno));
    else if (!S_ISREG(status.st_mode))
        error_set(error, ERROR_INPUT, "%s is %s, not a file", path,
                  S_ISDIR(status.st_mode)    ? "a folder"
                  : S_ISFIFO(status.st_mode) ? "a pipe"
                                             : "a device");
    else if ((size_t)status.st_size > limit)
        error_set(error, ERROR_INPUT, "%s is too large: the limit is %zu bytes", path, limit);
    else if (g_file_get_contents(path, &data, &size, error))
        return g_bytes_new_take(data, size);
    return NULL;
}
