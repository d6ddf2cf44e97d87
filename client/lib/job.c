#include "client/lib/job.h"

#include "client/lib/quantity.h"
#include "common/file.h"
#include "worker/explore/explorer.h"
#include "worker/rules/kinds.h"
#include "worker/state/option.h"

#include <string.h>

#define DEFAULT_STDIN "sym:64"

/* An array in an arena has room for the next power of two. */
static void *with_room(struct arena *arena, void *array, size_t count, size_t size) {
    if (count & (count - 1)) return array;
    void *larger = arena_allocate(arena, count ? 2 * count : 1, size);
    return count ? memcpy(larger, array, count * size) : larger;
}

#define APPEND(job, message, field, value)                                                              \
    do {                                                                                                \
        (message)->field =                                                                              \
            with_room(&(job)->arena, (message)->field, (message)->n_##field, sizeof *(message)->field); \
        (message)->field[(message)->n_##field++] = (value);                                             \
    } while (0)

static ProtobufCBinaryData copy_text(struct job *job, const char *text, size_t size) {
    return (ProtobufCBinaryData){size, arena_copy(&job->arena, text, size)};
}

static Pb__Input *new_input(struct job *job) {
    Pb__Input *input = ARENA_NEW(&job->arena, Pb__Input, 1);
    pb__input__init(input);
    return input;
}

void job_init(struct job *job) {
    *job = (struct job){.spec = PB__JOB_SPEC__INIT};
    job->spec.find_limit = 1;
    job->spec.standard_input = new_input(job);
}

void job_release(struct job *job) {
    seeds_release(&job->seeds);
    arena_release(&job->arena);
}

static bool add_piece(struct job *job, Pb__Input *input, const char *text, GError **error) {
    Pb__InputPiece *piece = input_parse(text, &job->totals, &job->arena, error);
    if (!piece) return false;
    APPEND(job, input, pieces, piece);
    return true;
}

/* For an argument or a variable, which a zero byte would end. */
static bool add_string_piece(struct job *job, Pb__Input *input, const char *text, GError **error) {
    if (!add_piece(job, input, text, error)) return false;
    ProtobufCBinaryData literal = input->pieces[input->n_pieces - 1]->literal;
    if (literal.len && memchr(literal.data, 0, literal.len))
        return error_set(error, ERROR_INPUT, "an argument or a variable cannot hold a zero byte");
    return true;
}

bool job_add_stdin(struct job *job, const char *option G_GNUC_UNUSED, const char *value, GError **error) {
    return add_piece(job, job->spec.standard_input, value, error);
}

/* The input that NAME=INPUT names, added to `inputs` if it is new. */
static Pb__Input *named_input(struct job *job, Pb__Input ***inputs, size_t *count, const char *value,
                              GError **error) {
    size_t size = strcspn(value, "=");
    if (size == 0 || !value[size] || !g_utf8_validate_len(value, size, NULL)) {
        error_set(error, ERROR_INPUT, "expected a name in UTF-8, then = and the input, as in key=sym:16");
        return NULL;
    }
    for (size_t i = 0; i < *count; i++) {
        Pb__Input *known = (*inputs)[i];
        if (known->name.len == size && memcmp(known->name.data, value, size) == 0) return known;
    }
    Pb__Input *input = new_input(job);
    input->name = copy_text(job, value, size);
    *inputs = with_room(&job->arena, *inputs, *count, sizeof input);
    return (*inputs)[(*count)++] = input;
}

bool job_add_file(struct job *job, const char *option G_GNUC_UNUSED, const char *value, GError **error) {
    Pb__Input *file = named_input(job, &job->spec.files, &job->spec.n_files, value, error);
    return file && add_piece(job, file, value + file->name.len + 1, error);
}

bool job_add_variable(struct job *job, const char *option G_GNUC_UNUSED, const char *value, GError **error) {
    Pb__Input *variable = named_input(job, &job->spec.environment, &job->spec.n_environment, value, error);
    return variable && add_string_piece(job, variable, value + variable->name.len + 1, error);
}

bool job_add_argument(struct job *job, const char *text, GError **error) {
    if (job->spec.n_arguments == JOB_REPEAT_LIMIT)
        return error_set(error, ERROR_INPUT, "a guest has at most %d arguments", JOB_REPEAT_LIMIT);
    Pb__InputPiece *piece = input_parse_argument(text, &job->totals, &job->arena, error);
    if (!piece) return false;
    Pb__Input *argument = new_input(job);
    APPEND(job, argument, pieces, piece);
    APPEND(job, &job->spec, arguments, argument);
    return true;
}

bool job_extend_argument(struct job *job, const char *option G_GNUC_UNUSED, const char *value,
                         GError **error) {
    size_t size = strcspn(value, "=");
    if (!value[size]) return error_set(error, ERROR_INPUT, "expected N=INPUT, as in 1=sym:16");
    g_autofree char *number = g_strndup(value, size);
    uint64_t position;
    if (!quantity_parse_count(&position, number, 1, job->spec.n_arguments + 1, error)) return false;
    if (position > job->spec.n_arguments) APPEND(job, &job->spec, arguments, new_input(job));
    return add_string_piece(job, job->spec.arguments[position - 1], value + size + 1, error);
}

bool job_add_find(struct job *job, const char *option G_GNUC_UNUSED, const char *value,
                  GError **error G_GNUC_UNUSED) {
    APPEND(job, &job->spec, find, copy_text(job, value, strlen(value)));
    return true;
}

bool job_add_avoid(struct job *job, const char *option G_GNUC_UNUSED, const char *value,
                   GError **error G_GNUC_UNUSED) {
    APPEND(job, &job->spec, avoid, copy_text(job, value, strlen(value)));
    return true;
}

bool job_set_find_limit(struct job *job, const char *option G_GNUC_UNUSED, const char *value,
                        GError **error) {
    job->spec.find_limit = 0;
    return g_str_equal(value, "all") ||
           quantity_parse_count(&job->spec.find_limit, value, 1, INT64_MAX, NULL) ||
           error_set(error, ERROR_INPUT, "expected a number above zero, or all");
}

bool job_set_libc(struct job *job, const char *option G_GNUC_UNUSED, const char *value, GError **error) {
    static const char *const modes[] = {
        [PB__LIBC_MODE__LIBC_AUTO] = "auto",
        [PB__LIBC_MODE__LIBC_SUMMARY] = "summary",
        [PB__LIBC_MODE__LIBC_REAL] = "real",
    };
    for (size_t mode = 0; mode < G_N_ELEMENTS(modes); mode++) {
        if (!g_str_equal(value, modes[mode])) continue;
        job->spec.libc = mode;
        return true;
    }
    return error_set(error, ERROR_INPUT, "expected auto, summary or real");
}

/* Workers share no files, so KEY=file:PATH takes the file's text along. */
static bool read_in_file(struct job *job, char **parameter, GError **error) {
    enum { MAX_BYTES = 64 << 20 };
    static const char prefix[] = "=file:";
    char *value = strchr(*parameter, '=');
    if (!value || !g_str_has_prefix(value, prefix)) return true;
    g_autoptr(GBytes) content = file_read(value + strlen(prefix), MAX_BYTES, error);
    if (!content) return false;
    size_t size = 0;
    const char *text = g_bytes_get_data(content, &size);
    if (size && !g_utf8_validate_len(text, size, NULL))
        return error_set(error, ERROR_INPUT, "%s is not text", value + strlen(prefix));
    g_autofree char *whole =
        g_strdup_printf("%.*s=%.*s", (int)(value - *parameter), *parameter, (int)size, size ? text : "");
    *parameter = arena_copy(&job->arena, whole, strlen(whole));
    return true;
}

uint64_t job_threads(const struct job *job) {
    uint64_t threads = 0;
    for (size_t i = 0; i < job->spec.n_techniques; i++) {
        const Pb__Technique *given = job->spec.techniques[i];
        if (rule_kind_named(given->name) != &rule_threading) continue;
        struct rule *rule = rule_new(&rule_threading, given->parameters, given->n_parameters,
                                     &(struct rule_setting){0}, NULL);
        if (rule) threads = ((const struct threading *)rule)->threads;
        rule_free(rule);
    }
    return threads;
}

bool job_add_technique(struct job *job, const char *option G_GNUC_UNUSED, const char *value, GError **error) {
    Pb__Technique *technique = input_parse_named(value, &job->arena, error);
    for (size_t i = 0; technique && i < technique->n_parameters; i++)
        if (!read_in_file(job, &technique->parameters[i], error)) return false;
    if (technique) APPEND(job, &job->spec, techniques, technique);
    return technique != NULL;
}

bool job_add_plugin(struct job *job, const char *option G_GNUC_UNUSED, const char *value, GError **error) {
    Pb__Technique *plugin = input_parse_named(value, &job->arena, error);
    if (plugin) APPEND(job, &job->spec, plugins, plugin);
    return plugin != NULL;
}

bool job_add_state_option(struct job *job, const char *option G_GNUC_UNUSED, const char *value,
                          GError **error) {
    uint32_t bits = option_named(value);
    if (!bits) return error_set(error, ERROR_INPUT, "there is no such state option");
    if (bits & ~OPTIONS_OF_WORKERS)
        return error_set(error, ERROR_INPUT, "that option is for stepping through the library");
    job->spec.state_options |= bits;
    return true;
}

bool job_add_steering(struct job *job, const char *option, const char *value, GError **error G_GNUC_UNUSED) {
    Pb__Steering *steering = ARENA_NEW(&job->arena, Pb__Steering, 1);
    pb__steering__init(steering);
    steering->option = arena_copy(&job->arena, option, strlen(option));
    steering->text = copy_text(job, value, strlen(value));
    APPEND(job, &job->spec, steering, steering);
    job->totals.names_symbols |= strchr(value, '$') != NULL;
    return true;
}

bool job_add_seed(struct job *job, const char *option G_GNUC_UNUSED, const char *value, GError **error) {
    return seeds_read(&job->seeds, value, error);
}

bool job_set_main_input(struct job *job, const char *option G_GNUC_UNUSED, const char *value,
                        GError **error G_GNUC_UNUSED) {
    job->main_input = arena_copy(&job->arena, value, strlen(value));
    return true;
}

static Pb__Board *board_of(struct job *job) {
    if (!job->spec.board) job->spec.board = arena_message(&job->arena, &pb__board__descriptor);
    return job->spec.board;
}

bool job_set_processor(struct job *job, const char *option G_GNUC_UNUSED, const char *value, GError **error) {
    board_of(job)->processor = arena_copy(&job->arena, value, strlen(value));
    return g_utf8_validate(value, -1, NULL) || error_set(error, ERROR_INPUT, "expected text in UTF-8");
}

bool job_set_address(struct job *job, const char *option, const char *value, GError **error) {
    Pb__Board *board = board_of(job);
    if (g_str_equal(option, "base")) {
        board->has_origin_case = PB__BOARD__HAS_ORIGIN_ORIGIN;
        return quantity_parse_address(&board->origin, value, error);
    }
    if (g_str_equal(option, "entry")) {
        board->has_entry_case = PB__BOARD__HAS_ENTRY_ENTRY;
        return quantity_parse_address(&board->entry, value, error);
    }
    board->has_console_case = PB__BOARD__HAS_CONSOLE_CONSOLE;
    return quantity_parse_address(&board->console, value, error);
}

bool job_add_range(struct job *job, const char *option, const char *value, GError **error) {
    Pb__Range *range = arena_message(&job->arena, &pb__range__descriptor);
    char *size = arena_copy(&job->arena, value, strlen(value)), *start = strsep(&size, ":");
    bool is_hex = size && g_ascii_strncasecmp(size, "0x", 2) == 0;
    if (!size || !quantity_parse_address(&range->start, start, NULL) ||
        !(is_hex ? quantity_parse_address : quantity_parse_size)(&range->size, size, NULL) || !range->size)
        return error_set(error, ERROR_INPUT,
                         "expected ADDRESS:SIZE, as in 0x20000000:64K or 0x40004400:0x400");
    Pb__Board *board = board_of(job);
    if (g_str_equal(option, "ram"))
        APPEND(job, board, ram, range);
    else
        APPEND(job, board, devices, range);
    return true;
}

G_GNUC_PRINTF(2, 3) static void add_note(struct job *job, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *sentence = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *note = job->note ? g_strconcat(job->note, " ", sentence, NULL) : g_strdup(sentence);
    job->note = arena_copy(&job->arena, note, strlen(note));
}

static bool add_default_stdin(struct job *job, GError **error) {
    const struct seeds *seeds = &job->seeds;
    if (!seeds->longest) {
        add_note(job,
                 "No symbolic input was named, so standard input is 64 symbolic bytes (--stdin " DEFAULT_STDIN
                 ").");
        return add_piece(job, job->spec.standard_input, DEFAULT_STDIN, error);
    }
    g_autofree char *input = seeds->shortest == seeds->longest
                                 ? g_strdup_printf("sym:%zu", seeds->longest)
                                 : g_strdup_printf("sym:%zu..%zu", seeds->shortest, seeds->longest);
    add_note(job, "No symbolic input was named, so standard input has the size of the seeds (--stdin %s).",
             input);
    return add_piece(job, job->spec.standard_input, input, error);
}

static bool add_seeds(struct job *job, GError **error) {
    if (!job->seeds.contents)
        return !job->main_input || error_set(error, ERROR_INPUT, "--seed-for needs a --seed");
    size_t changed = 0;
    if (!seeds_fit(&job->seeds, &job->spec, job->main_input, &changed, &job->arena, error)) return false;
    if (changed) add_note(job, "Seeds that were cut, filled or changed to fit the input: %zu.", changed);
    return true;
}

bool job_prepare(struct job *job, const char *program, const char *sysroot, struct blob_set *blobs,
                 GError **error) {
    const Pb__JobSpec *spec = &job->spec;
    if (spec->board &&
        (spec->standard_input->n_pieces || spec->n_arguments || spec->n_files || spec->n_environment))
        return error_set(
            error, ERROR_INPUT,
            "firmware has no standard input, arguments, files or variables; its input comes from a --device");
    bool lacks_input = !spec->board && !job->totals.names_symbols && spec->standard_input->n_pieces == 0;
    if ((lacks_input && !add_default_stdin(job, error)) || !add_seeds(job, error)) return false;
    if (!explorer_prepare(&job->spec, program, sysroot, blobs, &job->arena, error)) return false;
    return !spec->is_library || spec->n_steering || job->makes_own_states ||
           error_set(error, ERROR_INPUT, "%s is a shared library, not a program; name a function with --call",
                     program);
}
