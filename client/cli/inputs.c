/* A job may have millions of these lines, so they are put together directly. Jansson writes only the strings.
 */
#include "client/cli/inputs.h"

#include "client/cli/interrupt.h"
#include "client/cli/json.h"
#include "client/cli/text.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { FLUSH_SIZE = 1 << 16, LEADING_STATES = 1 << 16 };

struct inputs_file {
    const char *path, *stash;
    FILE *stream;
    bool has_old_content;
    int interrupt;
    GString *pending;
    GByteArray *cursor; /* in `stash` */
    bool is_leading;
};

const char *const *inputs_result_stashes(const Pb__JobSpec *spec) {
    static const char *const finds[] = {"found", NULL}, *const finished[] = {"deadended", "crashed", NULL};
    return spec->n_find ? finds : finished;
}

/* As g_string_append_len, whose call costs several times more than copying a short text. */
static inline void append_sized(GString *out, const char *text, size_t size) {
    if (out->len + size >= out->allocated_len) g_string_set_size(out, out->len + size)->len -= size;
    *(char *)mempcpy(out->str + out->len, text, size) = 0;
    out->len += size;
}

static inline void append(GString *out, const char *text) { append_sized(out, text, strlen(text)); }

static int append_piece(const char *text, size_t size, void *out) {
    g_string_append_len(out, text, size);
    return 0;
}

/* Consumes `value`. */
static void append_json(GString *out, json_t *value) {
    json_dump_callback(value, append_piece, out, JSON_STYLE);
    json_decref(value);
}

static void append_text(GString *out, const char *text, size_t size) {
    size_t plain = 0;
    while (plain < size && g_ascii_isprint(text[plain]) && text[plain] != '"' && text[plain] != '\\') plain++;
    if (plain < size) {
        g_autofree char *terminated = g_strndup(text, size);
        append_json(out, to_json_text(terminated));
        return;
    }
    append(out, "\"");
    append_sized(out, text, size);
    append(out, "\"");
}

static void append_number(GString *out, uint64_t number) {
    char digits[20], *first = digits + sizeof digits;
    do *--first = '0' + number % 10;
    while (number /= 10);
    append_sized(out, first, digits + sizeof digits - first);
}

static void append_bytes(GString *out, ProtobufCBinaryData bytes) {
    append(out, "\"");
    if (bytes.len) text_append_hex(out, bytes.data, bytes.len);
    append(out, "\"");
}

static void append_named(GString *out, Pb__NamedBytes *const *items, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (i) append(out, ", ");
        append_text(out, (const char *)items[i]->name.data, items[i]->name.len);
        append(out, ": ");
        append_bytes(out, items[i]->value);
    }
}

static void append_optional(GString *out, bool is_present, uint32_t number) {
    if (is_present)
        append_number(out, number);
    else
        append(out, "null");
}

void inputs_append(GString *out, const struct client_state *state, const char *stash) {
    const Pb__Outcome *outcome = state->outcome;
    append(out, "{\"id\": ");
    append_number(out, state->id);
    append(out, ", \"stash\": ");
    append_text(out, stash, strlen(stash));
    append(out, ", \"stdin\": ");
    append_bytes(out, outcome->standard_input);
    append(out, ", \"args\": [");
    for (size_t i = 0; i < outcome->n_arguments; i++) {
        if (i) append(out, ", ");
        append_bytes(out, outcome->arguments[i]);
    }
    append(out, "], \"files\": {");
    append_named(out, outcome->files, outcome->n_files);
    append(out, "}, \"env\": {");
    append_named(out, outcome->environment, outcome->n_environment);
    append(out, "}, \"symbols\": {");
    append_named(out, outcome->symbols, outcome->n_symbols);
    append(out, "}, \"assumes\": [");
    for (size_t i = 0; i < outcome->n_assumes; i++) {
        if (i) append(out, ", ");
        append_text(out, outcome->assumes[i], strlen(outcome->assumes[i]));
    }
    append(out, "], \"stdout\": ");
    append_bytes(out, outcome->standard_output);
    append(out, ", \"stderr\": ");
    append_bytes(out, outcome->standard_error);
    append(out, ", \"exit\": ");
    append_optional(out, outcome->end_case == PB__OUTCOME__END_EXIT_CODE, outcome->exit_code);
    append(out, ", \"signal\": ");
    append_optional(out, outcome->end_case == PB__OUTCOME__END_SIGNAL, outcome->signal);
    append(out, "}");
}

static bool cannot_write(const char *path, GError **error) {
    return error_set(error, ERROR_SYSTEM, "cannot write the inputs to %s: %s", path, g_strerror(errno));
}

struct inputs_file *inputs_open(const char *path, int interrupt, GError **error) {
    FILE *stream = g_str_equal(path, "-") ? stdout : fopen(path, "ae");
    if (!stream) {
        cannot_write(path, error);
        return NULL;
    }
    struct inputs_file *file = g_new(struct inputs_file, 1);
    *file = (struct inputs_file){.path = path,
                                 .stream = stream,
                                 .has_old_content = stream != stdout,
                                 .interrupt = interrupt,
                                 .pending = g_string_new(NULL),
                                 .cursor = g_byte_array_new()};
    return file;
}

static bool flush(struct inputs_file *file, GError **error) {
    /* EINVAL is for a pipe or a device. */
    if (file->has_old_content && ftruncate(fileno(file->stream), 0) != 0 && errno != EINVAL)
        return cannot_write(file->path, error);
    file->has_old_content = false;
    fwrite(file->pending->str, 1, file->pending->len, file->stream);
    g_string_truncate(file->pending, 0);
    /* A reader that has left, such as `head`, has all that it wanted. */
    return (fflush(file->stream) == 0 && !ferror(file->stream)) || errno == EPIPE ||
           cannot_write(file->path, error);
}

static bool write_state(void *context, const struct client_state *state, GError **error) {
    struct inputs_file *file = context;
    if (!state->outcome) return true;
    inputs_append(file->pending, state, file->stash);
    g_string_append_c(file->pending, '\n');
    if (file->pending->len < FLUSH_SIZE) return true;
    if (!file->is_leading && interrupt_take(file->interrupt))
        return error_set(error, ERROR_SYSTEM, "interrupted while writing the inputs to %s", file->path);
    return flush(file, error);
}

bool inputs_can_lead(const struct inputs_file *file) {
    struct stat status;
    return file->stream != stdout && fstat(fileno(file->stream), &status) == 0 && S_ISREG(status.st_mode);
}

bool inputs_lead(struct inputs_file *file, struct client *client, uint64_t job, const char *stash,
                 GError **error) {
    file->stash = stash;
    file->is_leading = true;
    return client_each_state_after(client, job, stash, file->cursor, LEADING_STATES, true, write_state, file,
                                   error);
}

bool inputs_write(struct inputs_file *file, struct client *client, uint64_t job, const char *const *stashes,
                  uint64_t limit, GError **error) {
    for (file->is_leading = false; *stashes; stashes++, g_byte_array_set_size(file->cursor, 0)) {
        file->stash = *stashes;
        if (!client_each_state_after(client, job, file->stash, file->cursor, limit, true, write_state, file,
                                     error))
            return false;
    }
    return flush(file, error);
}

void inputs_close(struct inputs_file *file) {
    if (!file) return;
    if (file->stream != stdout) fclose(file->stream);
    g_string_free(file->pending, true);
    g_byte_array_unref(file->cursor);
    g_free(file);
}
