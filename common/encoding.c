#include "common/encoding.h"

#include <string.h>

char *encoding_decode(const char *data, size_t size, const char *path, GError **error) {
    bool is_utf16 = size >= 2 && (memcmp(data, "\xff\xfe", 2) == 0 || memcmp(data, "\xfe\xff", 2) == 0);
    gsize length = 0;
    g_autofree char *text =
        g_convert(size ? data : "", size, "UTF-8", is_utf16 ? "UTF-16" : "UTF-8", NULL, &length, NULL);
    if (text && g_utf8_validate_len(text, length, NULL)) return g_steal_pointer(&text);
    error_set(error, ERROR_INPUT, "%s is not text in UTF-8; save it in that encoding", path);
    return NULL;
}
