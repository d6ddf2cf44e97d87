#include "client/cli/text.h"

#include <stdbool.h>
#include <string.h>

static void append_escape(GString *out, uint8_t byte) {
    switch (byte) {
    case '\n': g_string_append(out, "\\n"); break;
    case '\r': g_string_append(out, "\\r"); break;
    case '\t': g_string_append(out, "\\t"); break;
    default: g_string_append_printf(out, "\\%03o", byte);
    }
}

void text_append_printable(GString *out, const char *text, size_t size) {
    for (const char *end = text + size; text < end;) {
        gunichar character = g_utf8_get_char_validated(text, end - text);
        if (g_unichar_validate(character) && g_unichar_isprint(character)) {
            g_string_append_unichar(out, character);
            text = g_utf8_next_char(text);
        } else {
            append_escape(out, *text++);
        }
    }
}

void text_print(FILE *stream, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    g_autoptr(GString) line = g_string_new(NULL);
    text_append_printable(line, text, strlen(text));
    g_string_append_c(line, '\n');
    fputs(line->str, stream);
}

void text_print_lines(FILE *stream, const char *lines) {
    while (*lines) {
        const char *end = strchrnul(lines, '\n');
        text_print(stream, "%.*s", (int)(end - lines), lines);
        lines = *end ? end + 1 : end;
    }
}

/* The escapes that C, printf and $'...' have in common. Each character of `special` is escaped too. */
static void append_escaped(GString *out, const uint8_t *data, size_t size, const char *special) {
    for (size_t i = 0; i < size; i++) {
        if (data[i] == '\\')
            g_string_append(out, "\\\\");
        else if (!g_ascii_isprint(data[i]) || strchr(special, data[i]))
            append_escape(out, data[i]);
        else
            g_string_append_c(out, data[i]);
    }
}

void text_append_word(GString *out, const uint8_t *data, size_t size) {
    bool bare = size > 0 && data[0] != '=', plain = true;
    for (size_t i = 0; i < size; i++) {
        plain &= g_ascii_isprint(data[i]) && data[i] != '\'';
        bare &= plain && (g_ascii_isalnum(data[i]) || strchr("_./:=@%+,-", data[i]));
    }
    const char *quote = bare ? "" : "'";
    g_string_append(out, plain ? quote : "$'");
    if (plain)
        g_string_append_len(out, (const char *)data, size);
    else
        append_escaped(out, data, size, "'");
    g_string_append(out, quote);
}

void text_append_string_word(GString *out, const char *text) {
    text_append_word(out, (const uint8_t *)text, strlen(text));
}

void text_append_printf(GString *out, const uint8_t *data, size_t size) {
    g_string_append(out, size && data[0] == '-' ? "printf -- '" : "printf '");
    append_escaped(out, data, size, "'%");
    g_string_append_c(out, '\'');
}

void text_append_quoted(GString *out, const uint8_t *data, size_t size) {
    g_string_append_c(out, '"');
    append_escaped(out, data, size, "\"");
    g_string_append_c(out, '"');
}

void text_append_hex(GString *out, const uint8_t *data, size_t size) {
    size_t start = out->len;
    char *digit = g_string_set_size(out, start + 2 * size)->str + start;
    for (size_t i = 0; i < size; i++) {
        uint8_t byte = data[i];
        *digit++ = "0123456789abcdef"[byte >> 4];
        *digit++ = "0123456789abcdef"[byte & 15];
    }
}
