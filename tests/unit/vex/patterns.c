#include "tests/unit/vex/patterns.h"

#include <stdint.h>
#include <string.h>

struct patterns {
    unsigned unit;
    bool big_endian;
    char **lines;
    char **fields[26];    /* by letter: its numbers */
    GHashTable *sections; /* name -> GPtrArray of lines */
    GPtrArray *all;
};

struct patterns *patterns_read(const char *path, unsigned unit, bool big_endian) {
    g_autofree char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, NULL)) g_error("cannot read %s", path);
    struct patterns *patterns = g_new(struct patterns, 1);
    *patterns = (struct patterns){
        unit, big_endian, g_strsplit(text, "\n", 0),
        .sections = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_ptr_array_unref),
        .all = g_ptr_array_new()};
    const char *section = NULL;
    for (char **each = patterns->lines; *each; each++) {
        char *line = *each;
        line[strcspn(line, "#]")] = 0;
        g_strstrip(line);
        if (*line == '[') {
            section = line + 1;
            g_hash_table_insert(patterns->sections, line + 1, g_ptr_array_new());
        } else if (strchr(line, '=')) {
            patterns->fields[*line - 'a'] = g_strsplit(line + strlen("r = "), " ", 0);
        } else if (*line) {
            g_assert(section);
            g_ptr_array_add(g_hash_table_lookup(patterns->sections, section), line);
            if (*section != '-') g_ptr_array_add(patterns->all, line);
        }
    }
    return patterns;
}

void patterns_free(struct patterns *patterns) {
    for (size_t i = 0; i < G_N_ELEMENTS(patterns->fields); i++) g_strfreev(patterns->fields[i]);
    g_hash_table_unref(patterns->sections);
    g_ptr_array_unref(patterns->all);
    g_strfreev(patterns->lines);
    g_free(patterns);
}

/* Appends binary digits. */
// NOLINTNEXTLINE(misc-no-recursion): as deep as sections use each other
static bool expand(const struct patterns *patterns, const char *section, GRand *random, GString *digits) {
    const GPtrArray *lines = section ? g_hash_table_lookup(patterns->sections, section) : patterns->all;
    if (!lines) g_error("there is no section %s", section);
    const char *line = lines->pdata[g_rand_int(random) % lines->len];
    bool is_required = *line != '?';
    for (const char *at = line + !is_required; *at; at++) {
        if (*at == '<') {
            g_autofree char *name = g_strndup(at + 1, strcspn(at + 1, ">"));
            is_required &= expand(patterns, name, random, digits);
            at = strchr(at, '>');
        } else if (g_ascii_isdigit(*at) || *at == 'x') {
            g_string_append_c(digits, *at == 'x' ? "01"[g_rand_boolean(random)] : *at);
        } else if (g_ascii_islower(*at)) {
            char **numbers = patterns->fields[*at - 'a'];
            if (!numbers) g_error("there is no field %c", *at);
            gint64 number = g_ascii_strtoll(numbers[g_rand_int(random) % g_strv_length(numbers)], NULL, 0);
            size_t width = strspn(at, (char[]){*at, 0});
            at += width - 1;
            while (width--) g_string_append_c(digits, "01"[(guint64)number >> width & 1]);
        }
    }
    if (digits->len % (8 * (size_t)patterns->unit) && !section)
        g_error("this has the wrong length: %s", line);
    return is_required;
}

bool patterns_generate(const struct patterns *patterns, const char *section, GRand *random,
                       GByteArray *code) {
    g_autoptr(GString) digits = g_string_new(NULL);
    bool is_required = expand(patterns, section, random, digits);
    for (size_t at = 0; at < digits->len / 8; at++) {
        const char *from = digits->str + 8 * (patterns->big_endian ? at : at ^ (patterns->unit - 1));
        uint8_t byte = 0;
        for (unsigned i = 0; i < 8; i++) byte = (uint8_t)(byte << 1 | (from[i] == '1'));
        g_byte_array_append(code, &byte, 1);
    }
    return is_required;
}
