#include "client/cli/options.h"

#include "client/cli/export/export.h"
#include "client/lib/quantity.h"
#include "coordinator/stash/settings.h"

#include <string.h>

enum { WORKER_LIMIT = 4096, QUOTED_LIMIT = 100 };

enum kind {
    KIND_JOB,
    KIND_FLAG,
    KIND_TEXT,
    KIND_NAME,
    KIND_COUNT,
    KIND_WORKERS,
    KIND_SIZE,
    KIND_DURATION,
    KIND_LOG_FORMAT,
    KIND_FORMAT,
    KIND_EXPORT,
    KIND_PRIORITY
};

struct row {
    unsigned groups;
    const char *name, *placeholder;
    struct target {
        enum kind kind;
        size_t offset; /* in struct options */
        job_option *take;
    } target;
    const char *help;
};

// clang-format off
#define JOB(function) {KIND_JOB, 0, function}
#define FIELD(kind, field) {KIND_##kind, offsetof(struct options, field), NULL}

static const struct row rows[] = {
    {OPTIONS_JOB, "stdin", "INPUT", JOB(job_add_stdin), "Standard input; repeats are joined"},
    {OPTIONS_JOB, "file", "PATH=INPUT", JOB(job_add_file), "A file that the guest can open; repeats are joined"},
    {OPTIONS_JOB, "env", "NAME=INPUT", JOB(job_add_variable), "A variable in the guest's otherwise empty environment"},
    {OPTIONS_JOB, "arg", "N=INPUT", JOB(job_extend_argument), "Join INPUT to the guest's argument N"},
    {OPTIONS_JOB, "seed", "PATH", JOB(job_add_seed), "An input to follow first, or a fuzzer's folder of them"},
    {OPTIONS_JOB, "seed-for", "NAME", JOB(job_set_main_input), "What seeds stand for: stdin, arg:N, file:PATH or env:NAME"},
    {OPTIONS_JOB, "find", "WHERE", JOB(job_add_find), "A target; with none, every path runs to its end"},
    {OPTIONS_JOB, "avoid", "WHERE", JOB(job_add_avoid), "Follow no path past this"},
    {OPTIONS_JOB, "num-find", "N|all", JOB(job_set_find_limit), "How many inputs to find (default: 1)"},
    {OPTIONS_JOB, "libc", "auto|summary|real", JOB(job_set_libc), "Model the C library, or run it (default: auto)"},
    {OPTIONS_JOB, "sysroot", "DIR", FIELD(TEXT, sysroot), "Where the guest's loader and libraries are"},
    {OPTIONS_JOB, "arch", "PROCESSOR", JOB(job_set_processor), "Firmware: its processor, such as cortex-m"},
    {OPTIONS_JOB, "base", "ADDRESS", JOB(job_set_address), "Firmware: where a raw image lies"},
    {OPTIONS_JOB, "entry", "ADDRESS", JOB(job_set_address), "Firmware: where it starts"},
    {OPTIONS_JOB, "ram", "ADDRESS:SIZE", JOB(job_add_range), "Firmware: memory that it can write"},
    {OPTIONS_JOB, "device", "ADDRESS:SIZE", JOB(job_add_range), "Firmware: registers whose reads are fresh symbols"},
    {OPTIONS_JOB, "console", "ADDRESS", JOB(job_set_address), "Firmware: the register whose writes are stdout"},
    {OPTIONS_JOB, "technique", "NAME[:KEY=VALUE,...]", JOB(job_add_technique), "Change how the search goes"},
    {OPTIONS_JOB, "plugin", "NAME[:KEY=VALUE,...]", JOB(job_add_plugin), "Use a plugin that the workers have"},
    {OPTIONS_JOB, "option", "NAME", JOB(job_add_state_option), "Set a state option, such as UNICORN"},
    {OPTIONS_JOB, "start", "PLACE", JOB(job_add_steering), "Start there, not at the entry point"},
    {OPTIONS_JOB, "call", "'FUNCTION(ARG,...)'", JOB(job_add_steering), "Run only this call"},
    {OPTIONS_JOB, "set", "[PLACE:]TARGET=VALUE", JOB(job_add_steering), "Preset a register or memory"},
    {OPTIONS_JOB, "skip", "PLACE[:LENGTH]", JOB(job_add_steering), "Jump over code"},
    {OPTIONS_JOB, "return", "PLACE=VALUE", JOB(job_add_steering), "Return a value in place of running a function"},
    {OPTIONS_JOB, "hook", "PLACE=SUMMARY", JOB(job_add_steering), "Run a C library model in place of a function"},
    {OPTIONS_JOB, "require", "PLACE:CONDITION", JOB(job_add_steering), "Go on from there only where this holds"},

    {OPTIONS_JOB_FILE, "jobs", "FILE", FIELD(TEXT, job_file), "Submit a job for each line of FILE"},
    {OPTIONS_SETTINGS, "name", "TEXT", FIELD(NAME, name), "What lists of jobs call it"},
    {OPTIONS_SETTINGS, "priority", "N", FIELD(PRIORITY, priority), "-10 to 10; each step doubles its share of workers"},
    {OPTIONS_SETTINGS, "timeout", "SECONDS", FIELD(DURATION, timeout), "Stop it once it has been worked on so long, or none"},
    {OPTIONS_SETTINGS, "max-states", "N", FIELD(COUNT, states), "Stop it when it has so many stored states, or none"},
    {OPTIONS_SETTINGS, "max-disk", "SIZE", FIELD(SIZE, disk), "Stop it when its states take so much room, or none"},

    {OPTIONS_WORKERS, "workers", "N", FIELD(WORKERS, workers), "Processes (default: the cores that may be used)"},
    {OPTIONS_WORKERS, "max-memory", "SIZE", FIELD(SIZE, memory), "For each worker, such as 2G"},
    {OPTIONS_WORKERS, "max-stall", "SECONDS", FIELD(DURATION, stall), "Replace a worker that is stuck for so long; 60 by default"},
    {OPTIONS_WORKERS | OPTIONS_PLUGINS, "plugins", "DIR", FIELD(TEXT, plugins), "The folder of plugins that jobs may name"},
    {OPTIONS_LOCAL, "timeout", "SECONDS", FIELD(DURATION, timeout), "Stop after so long"},
    {OPTIONS_LOCAL, "store", "DIR", FIELD(TEXT, store), "Keep the job there; the same command resumes it"},
    {OPTIONS_WAIT, "timeout", "SECONDS", FIELD(DURATION, timeout), "Stop waiting after so long; the job goes on"},

    {OPTIONS_SERVE, "store", "DIR", FIELD(TEXT, store), "Where jobs are kept; made if it is missing"},
    {OPTIONS_SERVE, "listen", "ENDPOINT", FIELD(TEXT, listen), "tcp://HOST:PORT, which needs keys, or ipc://PATH"},
    {OPTIONS_SERVE, "lease", "SECONDS", FIELD(DURATION, lease), "A worker silent for so long loses its states (default: 10)"},
    {OPTIONS_CONNECT, "connect", "ENDPOINT", FIELD(TEXT, connect), "The coordinator (default: $WARREN_CONNECT)"},
    {OPTIONS_KEYS, "keys", "DIR", FIELD(TEXT, keys), "The folder of keys (default: $WARREN_KEYS)"},
    {OPTIONS_OFFLINE, "store", "DIR", FIELD(TEXT, store), "In place of --connect, if no coordinator is running"},

    {OPTIONS_HTTP, "http", "HOST:PORT", FIELD(TEXT, http), "Serve the dashboard, metrics and health checks there"},
    {OPTIONS_HTTP, "http-token-file", "FILE", FIELD(TEXT, http_token_file), "The dashboard's token (default: a random one)"},
    {OPTIONS_HEALTH, "health-file", "FILE", FIELD(TEXT, health_file), "Say there each second if the coordinator answers"},
    {OPTIONS_LOG, "log-format", "text|json", FIELD(LOG_FORMAT, json_log), "Of the lines on stderr (default: text)"},

    {OPTIONS_LIMIT, "limit", "N", FIELD(COUNT, limit), "Only the first N states of a stash"},
    {OPTIONS_INPUTS, "inputs", "FILE", FIELD(TEXT, inputs), "Write a JSON line for each input; - is stdout"},
    {OPTIONS_EXPORT, "format", "FORMAT", FIELD(FORMAT, format), "jsonl (the default), corpus, drcov, lcov or smtlib"},
    {OPTIONS_EXPORT, "output", "PATH", FIELD(TEXT, output), "The file or folder to write (default: stdout)"},
    {OPTIONS_EXPORT, "state", "STATE", FIELD(COUNT, state), "Only this state"},
    {OPTIONS_EXPORTS, "export", "FORMAT:PATH", FIELD(EXPORT, exports), "At the end, write a corpus, drcov, lcov or smtlib"},
    {OPTIONS_EXPORT | OPTIONS_EXPORTS, "corpus-of", "NAME", FIELD(TEXT, corpus_of), "What a corpus holds: stdin, arg:N, file:PATH or env:NAME"},
    {OPTIONS_JSON, "json", NULL, FIELD(FLAG, json), "Print JSON"},
    {OPTIONS_HELP, "help", NULL, FIELD(FLAG, help), "Print this"},
};
// clang-format on

struct parser {
    struct options *options;
    unsigned groups;
};

static bool take_priority(struct options *options, const char *value, GError **error) {
    options->has_priority = true;
    return g_ascii_string_to_signed(value, 10, -PRIORITY_LIMIT, PRIORITY_LIMIT, &options->priority, NULL) ||
           error_set(error, ERROR_INPUT, "expected a whole number from %d to %d", -PRIORITY_LIMIT,
                     PRIORITY_LIMIT);
}

static bool take_export(struct options *options, const char *value, GError **error) {
    if (options->export_count == EXPORT_LIMIT)
        return error_set(error, ERROR_INPUT, "at most %d can be given", EXPORT_LIMIT);
    char *path = arena_copy(&options->job.arena, value, strlen(value)), *format = strsep(&path, ":");
    if (!path || !*path) return error_set(error, ERROR_INPUT, "expected FORMAT:PATH, as in corpus:inputs");
    options->exports[options->export_count][0] = format;
    options->exports[options->export_count++][1] = path;
    return export_check_format(format, error);
}

static bool take_value(struct options *options, const struct row *row, const char *value, GError **error) {
    void *field = (char *)options + row->target.offset;
    if (row->groups == OPTIONS_JOB && ++options->job.option_count > JOB_REPEAT_LIMIT)
        return error_set(error, ERROR_INPUT, "a job has at most %d options", JOB_REPEAT_LIMIT);
    if (row->placeholder && !*value) return error_set(error, ERROR_INPUT, "expected %s", row->placeholder);
    bool is_limit =
        row->groups == OPTIONS_SETTINGS && row->target.kind != KIND_NAME && row->target.kind != KIND_PRIORITY;
    if (is_limit && g_ascii_strcasecmp(value, "none") == 0) {
        *(uint64_t *)field = OPTIONS_NO_LIMIT;
        return true;
    }
    switch (row->target.kind) {
    case KIND_JOB: return row->target.take(&options->job, row->name, value, error);
    case KIND_COUNT: return quantity_parse_count(field, value, 1, INT64_MAX, error);
    case KIND_WORKERS: return quantity_parse_count(field, value, 1, WORKER_LIMIT, error);
    case KIND_SIZE: return quantity_parse_size(field, value, error);
    case KIND_DURATION: return quantity_parse_duration(field, value, error);
    case KIND_PRIORITY: return take_priority(options, value, error);
    case KIND_LOG_FORMAT:
        *(bool *)field = g_str_equal(value, "json");
        return *(bool *)field || g_str_equal(value, "text") ||
               error_set(error, ERROR_INPUT, "expected text or json");
    case KIND_EXPORT: return take_export(options, value, error);
    case KIND_FORMAT:
        options->format = arena_copy(&options->job.arena, value, strlen(value));
        return export_check_format(value, error);
    case KIND_FLAG: *(bool *)field = true; break;
    case KIND_NAME:
        if (strlen(value) > JOB_NAME_LIMIT)
            return error_set(error, ERROR_INPUT, "expected at most %d bytes", JOB_NAME_LIMIT);
        G_GNUC_FALLTHROUGH;
    case KIND_TEXT: *(const char **)field = arena_copy(&options->job.arena, value, strlen(value)); break;
    }
    return true;
}

static bool blame(GError **error, const char *what, const char *value) {
    g_prefix_error(error, "%s '%.*s%s': ", what, QUOTED_LIMIT, value,
                   strlen(value) > QUOTED_LIMIT ? "..." : "");
    return false;
}

static gboolean on_option(const char *option, const char *value, gpointer context, GError **error) {
    const struct parser *parser = context;
    const char *name = g_str_equal(option, "-h") ? "help" : option + strlen("--");
    for (const struct row *row = rows; row < rows + G_N_ELEMENTS(rows); row++) {
        if (row->groups & parser->groups && g_str_equal(row->name, name))
            return take_value(parser->options, row, value ? value : "", error) ||
                   blame(error, option, value ? value : "");
    }
    return error_set(error, ERROR_INPUT, "unknown option %s", option);
}

static GOptionContext *new_context(struct parser *parser) {
    GOptionEntry entries[G_N_ELEMENTS(rows) + 1] = {0}, *entry = entries;
    for (const struct row *row = rows; row < rows + G_N_ELEMENTS(rows); row++) {
        if (!(row->groups & parser->groups)) continue;
        *entry++ = (GOptionEntry){
            .long_name = row->name,
            .short_name = row->groups == OPTIONS_HELP ? 'h' : 0,
            /* A file name is GLib's term for bytes that it leaves as they are. */
            .flags = row->placeholder ? G_OPTION_FLAG_FILENAME : G_OPTION_FLAG_NO_ARG,
            .arg = G_OPTION_ARG_CALLBACK,
            .arg_data = on_option,
        };
    }
    GOptionGroup *group = g_option_group_new(NULL, NULL, NULL, parser, NULL);
    g_option_group_add_entries(group, entries);
    GOptionContext *context = g_option_context_new(NULL);
    g_option_context_set_main_group(context, group);
    g_option_context_set_help_enabled(context, false);
    return context;
}

static bool parse(struct options *options, unsigned groups, GError **error) {
    size_t own = 0;
    while (options->words[own] && !(groups & OPTIONS_JOB && g_str_equal(options->words[own], "--"))) own++;
    for (char *const *argument = options->words + own; *argument && argument[1];) {
        if (!job_add_argument(&options->job, *++argument, error)) return blame(error, "argument", *argument);
    }

    /* GLib takes the first word for the program's name, and leaves the operands behind it. */
    char **words = ARENA_NEW(&options->job.arena, char *, own + 2);
    words[0] = "warren";
    memcpy(words + 1, options->words, own * sizeof *words);
    int count = (int)own + 1;
    struct parser parser = {options, groups};
    g_autoptr(GOptionContext) context = new_context(&parser);
    if (!g_option_context_parse(context, &count, &words, error)) return false;
    options->operands = words + 1;
    options->operand_count = count - 1;
    return true;
}

struct options *options_parse(unsigned groups, char *const *words, GError **error) {
    struct options *options = g_new0(struct options, 1);
    options->words = words;
    job_init(&options->job);
    if (parse(options, groups, error)) return options;
    options_free(options);
    return NULL;
}

void options_free(struct options *options) {
    job_release(&options->job);
    g_free(options);
}

void options_print_help(FILE *stream, unsigned groups) {
    for (const struct row *row = rows; row < rows + G_N_ELEMENTS(rows); row++) {
        if (!(row->groups & groups)) continue;
        g_autofree char *usage = g_strjoin(" ", row->name, row->placeholder, NULL);
        fprintf(stream, "  --%-31s %s\n", usage, row->help);
    }
}

static void apply_limit(uint64_t *setting, uint64_t given, uint64_t unit) {
    if (given) *setting = given == OPTIONS_NO_LIMIT ? 0 : (given + unit - 1) / unit;
}

void options_apply_settings(const struct options *options, Pb__JobSettings *settings) {
    if (options->name) settings->name = (char *)options->name;
    if (options->has_priority) settings->priority = (int32_t)options->priority;
    apply_limit(&settings->milliseconds, options->timeout, G_TIME_SPAN_MILLISECOND);
    apply_limit(&settings->states, options->states, 1);
    apply_limit(&settings->bytes, options->disk, 1);
}
