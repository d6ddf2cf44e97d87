#include "client/lib/input.h"

#include "common/file.h"

#include <string.h>

enum { BYTE_SET_SIZE = 256 / 8 };

static const struct {
    const char *name, *members;
} byte_classes[] = {
    {"printable", " -~"},     {"graph", "!-~"},           {"alnum", "0-9A-Za-z"}, {"alpha", "A-Za-z"},
    {"lower", "a-z"},         {"upper", "A-Z"},           {"digit", "0-9"},       {"hex", "0-9A-Fa-f"},
    {"ascii", "\\x00-\\x7f"}, {"nonzero", "\\x01-\\xff"},
};

/* The value of two hex digits, or -1. */
static int hex_pair(const char *text) {
    if (!g_ascii_isxdigit(text[0]) || !g_ascii_isxdigit(text[1])) return -1;
    return g_ascii_xdigit_value(text[0]) << 4 | g_ascii_xdigit_value(text[1]);
}

/* Reads one member of a set: an ASCII character, \n, \r, \t, \xNN or escaped punctuation. -1 for all else. */
static int next_member(const char **cursor) {
    uint8_t character = *(*cursor)++;
    if (character != '\\') return character < 0x80 ? character : -1;
    character = *(*cursor)++;
    switch (character) {
    case 'n': return '\n';
    case 'r': return '\r';
    case 't': return '\t';
    case 'x': {
        int value = hex_pair(*cursor);
        if (value >= 0) *cursor += 2;
        return value;
    }
    default: return g_ascii_ispunct(character) ? character : -1;
    }
}

static bool parse_members(uint8_t *set, const char *members, GError **error) {
    bool inverted = *members == '^';
    for (const char *cursor = members + inverted; *cursor;) {
        int first = next_member(&cursor), last = first;
        if (first >= 0 && cursor[0] == '-' && cursor[1]) {
            cursor++;
            last = next_member(&cursor);
        }
        if (first < 0 || last < first)
            return error_set(error, ERROR_INPUT, "expected a set of bytes such as [a-z0-9_] or [^\\n\\x00]");
        for (int value = first; value <= last; value++) set[value / 8] |= 1 << value % 8;
    }
    bool any = false;
    for (size_t i = 0; i < BYTE_SET_SIZE; i++) {
        if (inverted) set[i] = ~set[i];
        any |= set[i] != 0;
    }
    return any || error_set(error, ERROR_INPUT, "the set of bytes is empty");
}

static bool parse_class(uint8_t *set, const char *name, GError **error) {
    if (name[0] == '[' && g_str_has_suffix(name, "]")) {
        g_autofree char *members = g_strndup(name + 1, strlen(name) - 2);
        return parse_members(set, members, error);
    }
    g_autoptr(GString) known = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(byte_classes); i++) {
        if (g_str_equal(name, byte_classes[i].name))
            return parse_members(set, byte_classes[i].members, error);
        g_string_append_printf(known, "%s, ", byte_classes[i].name);
    }
    return error_set(error, ERROR_INPUT, "unknown byte class; use %sor a set such as [a-f_]", known->str);
}

/* Reads decimal digits. A number too large for the type comes out as the largest. */
static bool next_size(uint64_t *size, const char **cursor) {
    if (!g_ascii_isdigit(**cursor)) return false;
    *size = g_ascii_strtoull(*cursor, (char **)cursor, 10);
    return true;
}

static bool parse_symbolic(Pb__InputPiece *piece, const char *text, bool size_is_longest,
                           struct input_totals *totals, struct arena *arena, GError **error) {
    uint64_t longest = 0;
    bool valid = next_size(&longest, &text);
    uint64_t shortest = size_is_longest ? 0 : longest;
    if (valid && g_str_has_prefix(text, "..")) {
        text += 2;
        shortest = longest;
        valid = next_size(&longest, &text);
    }
    if (!valid || (*text && *text != ':'))
        return error_set(error, ERROR_INPUT,
                         "expected a size in bytes, as in sym:32, sym:0..32 or sym:32:printable");
    if (shortest > longest) return error_set(error, ERROR_INPUT, "the shortest size is above the longest");
    if (longest > INPUT_SYMBOLIC_LIMIT - totals->symbolic)
        return error_set(error, ERROR_INPUT, "too large: a job has at most %d symbolic bytes in all",
                         INPUT_SYMBOLIC_LIMIT);
    totals->symbolic += longest;
    totals->names_symbols = true;
    piece->min_length = shortest;
    piece->max_length = longest;
    if (!*text) return true;
    piece->allowed = (ProtobufCBinaryData){BYTE_SET_SIZE, ARENA_NEW(arena, uint8_t, BYTE_SET_SIZE)};
    return parse_class(piece->allowed.data, text + 1, error);
}

static bool set_literal(Pb__InputPiece *piece, const void *data, size_t size, struct input_totals *totals,
                        struct arena *arena, GError **error) {
    if (size > INPUT_LITERAL_LIMIT - totals->literal)
        return error_set(error, ERROR_INPUT, "too large: a job has at most %d known bytes of input in all",
                         INPUT_LITERAL_LIMIT);
    totals->literal += size;
    if (size) piece->literal = (ProtobufCBinaryData){size, arena_copy(arena, data, size)};
    return true;
}

static GBytes *decode_hex(const char *digits, GError **error) {
    size_t size = (strlen(digits) + 1) / 2;
    g_autofree uint8_t *data = g_malloc(size);
    for (size_t i = 0; i < size; i++) {
        int value = hex_pair(digits + 2 * i);
        if (value < 0) {
            error_set(error, ERROR_INPUT, "expected pairs of hex digits");
            return NULL;
        }
        data[i] = value;
    }
    return g_bytes_new_take(g_steal_pointer(&data), size);
}

static GBytes *read_literal(const char *text, GError **error) {
    const char *rest = strchrnul(text, ':') + 1;
    if (g_str_has_prefix(text, "text:")) return g_bytes_new_static(rest, strlen(rest));
    if (g_str_has_prefix(text, "hex:")) return decode_hex(rest, error);
    if (g_str_has_prefix(text, "file:")) return file_read(rest, INPUT_LITERAL_LIMIT, error);
    error_set(error, ERROR_INPUT, "expected sym:N, sym:M..N, text:TEXT, hex:DIGITS or file:PATH");
    return NULL;
}

static Pb__InputPiece *parse(const char *text, bool is_argument, struct input_totals *totals,
                             struct arena *arena, GError **error) {
    Pb__InputPiece *piece = ARENA_NEW(arena, Pb__InputPiece, 1);
    pb__input_piece__init(piece);
    if (g_str_has_prefix(text, "sym:"))
        return parse_symbolic(piece, text + strlen("sym:"), is_argument, totals, arena, error) ? piece : NULL;

    g_autoptr(GBytes) bytes =
        is_argument ? g_bytes_new_static(text, strlen(text)) : read_literal(text, error);
    if (!bytes) return NULL;
    return set_literal(piece, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), totals, arena, error)
               ? piece
               : NULL;
}

Pb__InputPiece *input_parse(const char *text, struct input_totals *totals, struct arena *arena,
                            GError **error) {
    return parse(text, false, totals, arena, error);
}

Pb__InputPiece *input_parse_argument(const char *text, struct input_totals *totals, struct arena *arena,
                                     GError **error) {
    return parse(text, true, totals, arena, error);
}

Pb__Technique *input_parse_named(const char *text, struct arena *arena, GError **error) {
    if (!g_utf8_validate(text, -1, NULL)) {
        error_set(error, ERROR_INPUT, "expected text in UTF-8");
        return NULL;
    }
    Pb__Technique *named = arena_message(arena, &pb__technique__descriptor);
    char *rest = arena_copy(arena, text, strlen(text));
    named->parameters = ARENA_NEW(arena, char *, strlen(text) + 1);
    named->name = strsep(&rest, ":");
    while (rest) named->parameters[named->n_parameters++] = strsep(&rest, ",");
    return named;
}

static bool is_symbolic(const Pb__Input *input) {
    for (size_t i = 0; input && i < input->n_pieces; i++)
        if (input->pieces[i]->max_length) return true;
    return false;
}

static char *name_of(struct input_choice choice) {
    if (choice.source == SOURCE_STDIN) return g_strdup("stdin");
    if (choice.source == SOURCE_ARGUMENT) return g_strdup_printf("arg:%zu", choice.index + 1);
    g_autofree char *name = g_strndup((const char *)choice.input->name.data, choice.input->name.len);
    return g_strconcat(choice.source == SOURCE_FILE ? "file:" : "env:", name, NULL);
}

bool input_choose(struct input_choice *choice, const Pb__JobSpec *spec, const char *name, const char *option,
                  GError **error) {
    Pb__Input *const *lists[SOURCE_COUNT] = {&spec->standard_input, spec->arguments, spec->files,
                                             spec->environment};
    size_t counts[SOURCE_COUNT] = {1, spec->n_arguments, spec->n_files, spec->n_environment}, matches = 0;
    g_autoptr(GString) names = g_string_new(NULL);
    for (enum input_source source = 0; source < SOURCE_COUNT; source++) {
        for (size_t index = 0; index < counts[source]; index++) {
            struct input_choice candidate = {source, index, lists[source][index]};
            if (!is_symbolic(candidate.input)) continue;
            g_autofree char *own = name_of(candidate);
            g_string_append_printf(names, "%s%s", names->len ? ", " : "", own);
            if (name && !g_str_equal(name, own)) continue;
            *choice = candidate;
            matches++;
        }
    }
    if (!names->len)
        return error_set(error, ERROR_INPUT,
                         "the job has no symbolic standard input, argument, file or variable");
    return matches == 1 ||
           error_set(error, ERROR_INPUT, "%s must name one of the job's symbolic inputs: %.400s", option,
                     names->str);
}
