#include "client/cli/job_file.h"

#include "common/encoding.h"

#include <string.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static bool is_blank(const char *character) {
    gunichar value = g_utf8_get_char(character);
    return g_unichar_isspace(value) || g_str_has_prefix(character, BYTE_ORDER_MARK);
}

/* Cuts off the next line, without the blanks around it. */
static char *next_line(char **rest) {
    char *line = *rest, *end = line + strcspn(line, "\r\n");
    *rest = *end ? end + (g_str_has_prefix(end, "\r\n") ? 2 : 1) : NULL;
    while (line < end && is_blank(line)) line = g_utf8_next_char(line);
    while (line < end && is_blank(g_utf8_prev_char(end))) end = g_utf8_prev_char(end);
    *end = 0;
    return line;
}

/* Joins the lines of the next job. */
static void next_job(GString *job, char **rest, size_t *lines) {
    g_string_truncate(job, 0);
    while (*rest) {
        const char *line = next_line(rest);
        ++*lines;
        if (*line == '#' || (!*line && job->len)) {
            if (job->len) continue;
            return;
        }
        g_string_append(job, line);
        size_t backslashes = 0, length = strlen(line);
        while (backslashes < length && line[length - 1 - backslashes] == '\\') backslashes++;
        if (backslashes % 2 == 0) return;
        job->str[job->len - 1] = ' ';
    }
}

static bool visit_job(const char *job, job_file_visitor *visit, void *context, GError **error) {
    g_auto(GStrv) words = NULL;
    if (!g_shell_parse_argv(job, NULL, &words, NULL))
        return error_set(error, ERROR_INPUT, "a quotation mark is not closed, or the line has no words");
    return visit(context, words, error);
}

bool job_file_each(GBytes *contents, const char *path, job_file_visitor *visit, void *context,
                   GError **error) {
    g_autofree char *text =
        encoding_decode(g_bytes_get_data(contents, NULL), g_bytes_get_size(contents), path, error);
    if (!text) return false;
    g_autoptr(GString) job = g_string_new(NULL);
    size_t lines = 0, jobs = 0;
    for (char *rest = text; rest;) {
        size_t first = lines + 1;
        next_job(job, &rest, &lines);
        if (job->len == 0) continue;
        jobs++;
        if (visit_job(job->str, visit, context, error)) continue;
        g_prefix_error(error, "%s:%zu: ", path, first);
        return false;
    }
    return jobs > 0 || error_set(error, ERROR_INPUT, "%s has no job in it", path);
}
