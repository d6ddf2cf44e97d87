/* Whatever the bytes, what reaches the terminal is printable, and its escapes decode to those bytes. */
#include "client/cli/text.h"

#include <assert.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    g_autoptr(GString) out = g_string_new(NULL);
    text_append_printable(out, (const char *)data, size);
    assert(g_utf8_validate_len(out->str, out->len, NULL));
    for (const char *next = out->str; *next; next = g_utf8_next_char(next))
        assert(!g_unichar_iscntrl(g_utf8_get_char(next)));

    g_string_truncate(out, 0);
    text_append_quoted(out, data, size);
    for (size_t i = 0; i < out->len; i++) assert(g_ascii_isprint(out->str[i]));
    g_autofree char *decoded = g_strcompress(out->str);
    assert(memcmp(decoded + 1, data, size) == 0);
    return 0;
}
