#include "client/cli/export/export.h"

#include "client/cli/export/coverage.h"
#include "client/cli/inputs.h"
#include "client/cli/interrupt.h"
#include "client/cli/text.h"
#include "client/lib/api/plugins.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

struct exporter {
    const struct export_request *request;
    struct client *client;
    uint64_t job;
    const Pb__JobSpec *spec;
    struct input_choice choice; /* of a corpus */
    struct rerun *rerun;
    client_state_visitor *visit; /* the format's */
    FILE *stream;                /* where the format writes; or NULL, if that is `folder` */
    int folder;
    uint64_t written;
};

static bool cannot_write(const struct exporter *exporter, GError **error) {
    return error_set(error, ERROR_SYSTEM, "cannot write to %s: %s", exporter->request->path,
                     g_strerror(errno));
}

static bool put(struct exporter *exporter, const char *data, size_t size, GError **error) {
    return fwrite(data, 1, size, exporter->stream) == size || cannot_write(exporter, error);
}

/* With O_EXCL in `flags`, a file that is there already is taken to have this content. */
static bool put_file(struct exporter *exporter, const char *name, int flags, const uint8_t *data, size_t size,
                     GError **error) {
    int file = openat(exporter->folder, name, O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC | flags, 0666);
    if (file < 0) return errno == EEXIST || cannot_write(exporter, error);
    for (ssize_t count = 0; size && (count = write(file, data, size)) > 0; size -= (size_t)count)
        data += count;
    if (close(file) == 0 && !size) return true;
    cannot_write(exporter, error);
    unlinkat(exporter->folder, name, 0);
    return false;
}

/* ---- The formats ---- */

static ProtobufCBinaryData chosen_input(const Pb__Outcome *outcome, struct input_choice choice) {
    size_t index = choice.index;
    if (choice.source == SOURCE_STDIN) return outcome->standard_input;
    if (choice.source == SOURCE_ARGUMENT && index < outcome->n_arguments) return outcome->arguments[index];
    if (choice.source == SOURCE_FILE && index < outcome->n_files) return outcome->files[index]->value;
    if (choice.source == SOURCE_VARIABLE && index < outcome->n_environment)
        return outcome->environment[index]->value;
    return (ProtobufCBinaryData){0};
}

/* A file is named by the hash of its content, so that each is written once. */
static bool write_input(void *context, const struct client_state *state, GError **error) {
    struct exporter *exporter = context;
    if (!state->outcome) return true;
    /* libFuzzer would stop at a crash, and AFL++ would pass over it. */
    bool is_asked_for = exporter->request->stashes || exporter->request->state;
    if (state->outcome->end_case == PB__OUTCOME__END_SIGNAL && !is_asked_for) return true;
    ProtobufCBinaryData input = chosen_input(state->outcome, exporter->choice);
    struct blob_id id = blob_id_of(input.data, input.len);
    g_autoptr(GString) name = g_string_new(NULL);
    text_append_hex(name, id.bytes, sizeof id.bytes);
    return put_file(exporter, name->str, O_EXCL, input.data, input.len, error);
}

static bool cover(void *context, const struct client_state *state, GError **error G_GNUC_UNUSED) {
    if (state->outcome) rerun_cover(((struct exporter *)context)->rerun, state->summary, state->outcome);
    return true;
}

static bool write_coverage(struct exporter *exporter, coverage_format *append, GError **error) {
    size_t count = 0;
    const struct module_coverage *modules = rerun_coverage(exporter->rerun, &count);
    g_autoptr(GString) out = g_string_new(NULL);
    append(out, modules, count);
    return put(exporter, out->str, out->len, error);
}

static bool write_smtlib(void *context, const struct client_state *listed, GError **error) {
    struct exporter *exporter = context;
    SCOPED_ARENA(arena);
    const struct client_state *state =
        client_get_state(exporter->client, exporter->job, listed->id, &arena, error);
    if (!state) return false;
    Pb__Successor stored = {
        .category = state->category, .summary = (Pb__Summary *)state->summary, .record = state->record};
    g_autofree char *script = rerun_smtlib(exporter->rerun, &stored, state->outcome, error);
    if (!script) {
        g_prefix_error(error, "state %" PRIu64 ": ", state->id);
        return false;
    }
    g_autofree char *name = g_strdup_printf("%" PRIu64 ".smt2", state->id);
    if (!exporter->stream) return put_file(exporter, name, O_TRUNC, (uint8_t *)script, strlen(script), error);
    fprintf(exporter->stream, "%s; state %" PRIu64 "\n", exporter->written++ ? "(reset)\n" : "", state->id);
    return put(exporter, script, strlen(script), error);
}

static const struct format {
    const char *name;
    client_state_visitor *visit;
    coverage_format *append; /* NULL if it is not coverage */
} formats[] = {
    {"corpus", write_input, NULL},
    {"drcov", cover, drcov_append},
    {"lcov", cover, lcov_append},
    {"smtlib", write_smtlib, NULL},
};

static const struct format *format_named(const char *name) {
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
        if (g_str_equal(formats[i].name, name)) return &formats[i];
    return NULL;
}

bool export_check_format(const char *format, GError **error) {
    return format_named(format) || g_str_equal(format, "jsonl") ||
           error_set(error, ERROR_INPUT, "the format must be jsonl, corpus, drcov, lcov or smtlib");
}

static bool has_lines(const Pb__JobSpec *spec, struct blob_set *blobs, GError **error) {
    for (size_t i = 0; i <= spec->n_libraries; i++) {
        const Pb__JobFile *file = i ? spec->libraries[i - 1] : spec->program;
        const struct blob *blob = blob_set_get(blobs, file ? file->blob : (ProtobufCBinaryData){0}, error);
        if (!blob) return false;
        if (lcov_has_lines(blob)) return true;
    }
    return error_set(error, ERROR_INPUT, "the program has no DWARF for lcov; build it with -g, or use drcov");
}

bool export_check(struct export_request request, const Pb__JobSpec *spec, struct blob_set *blobs,
                  const struct options *options, GError **error) {
    struct input_choice choice;
    if (g_str_equal(request.format, "lcov")) return has_lines(spec, blobs, error);
    if (!g_str_equal(request.format, "corpus")) return true;
    if (g_str_equal(request.path, "-"))
        return error_set(error, ERROR_INPUT, "a corpus needs the name of a folder");
    return input_choose(&choice, spec, options->corpus_of, "--corpus-of", error);
}

/* ---- Walking the states ---- */

static bool visit_state(void *context, const struct client_state *state, GError **error) {
    struct exporter *exporter = context;
    const struct export_request *request = exporter->request;
    if (request->interrupt >= 0 && interrupt_take(request->interrupt))
        return error_set(error, ERROR_SYSTEM, "interrupted while writing to %s", request->path);
    return exporter->visit(exporter, state, error);
}

static bool visit_states(struct exporter *exporter, const struct format *format, uint64_t limit,
                         GError **error) {
    static const char *const with_inputs[] = {"found", "surplus", "avoid", "deadended", "crashed", NULL};
    const struct export_request *request = exporter->request;
    if (request->state) {
        SCOPED_ARENA(arena);
        const struct client_state *state =
            client_get_state(exporter->client, exporter->job, request->state, &arena, error);
        return state && format->visit(exporter, state, error);
    }
    const char *const *stashes = request->stashes                ? request->stashes
                                 : format->visit == write_smtlib ? inputs_result_stashes(exporter->spec)
                                                                 : with_inputs;
    for (exporter->visit = format->visit; *stashes; stashes++)
        if (!client_each_state(exporter->client, exporter->job, *stashes, limit, true, visit_state, exporter,
                               error))
            return false;
    return true;
}

static bool open_output(struct exporter *exporter, const struct format *format, GError **error) {
    const char *path = exporter->request->path;
    if (g_str_equal(path, "-"))
        exporter->stream = stdout;
    else if (format->append || (format->visit == write_smtlib && exporter->request->state))
        exporter->stream = fopen(path, "we");
    else if (g_mkdir_with_parents(path, 0777) == 0)
        exporter->folder = open(path, O_DIRECTORY | O_CLOEXEC);
    return exporter->stream || exporter->folder >= 0 || cannot_write(exporter, error);
}

static bool write_output(struct exporter *exporter, const struct format *format, uint64_t limit,
                         GError **error) {
    if (!open_output(exporter, format, error)) return false;
    bool done = visit_states(exporter, format, limit, error) &&
                (!format->append || write_coverage(exporter, format->append, error));
    if (!exporter->stream)
        close(exporter->folder);
    else if ((exporter->stream == stdout ? fflush : fclose)(exporter->stream) != 0 && done)
        return cannot_write(exporter, error);
    return done;
}

static bool write_lines(const struct exporter *exporter, uint64_t limit, GError **error) {
    const struct export_request *request = exporter->request;
    if (request->state)
        return error_set(error, ERROR_INPUT, "for one state as JSON, use `warren state --json`");
    struct inputs_file *file = inputs_open(request->path, request->interrupt, error);
    bool done =
        file && inputs_write(file, exporter->client, exporter->job,
                             request->stashes ? request->stashes : inputs_result_stashes(exporter->spec),
                             limit, error);
    inputs_close(file);
    return done;
}

static bool write_reruns(struct exporter *exporter, const struct format *format, struct blob_set *blobs,
                         const struct options *options, GError **error) {
    struct explorer *explorer = explorer_new(exporter->spec, blobs, error);
    if (explorer &&
        (!exporter->spec->n_plugins || plugins_load_for_worker(explorer, options->plugins, error)))
        exporter->rerun = rerun_new(explorer);
    bool done = exporter->rerun && write_output(exporter, format, options->limit, error);
    rerun_free(exporter->rerun);
    explorer_free(explorer);
    return done;
}

bool export_write(struct export_request request, struct client *client, uint64_t job, const Pb__JobSpec *spec,
                  const struct options *options, GError **error) {
    struct exporter exporter = {
        .request = &request, .client = client, .job = job, .spec = spec, .folder = -1};
    const struct format *format = format_named(request.format);
    if (!format) return write_lines(&exporter, options->limit, error);
    struct blob_set *blobs = client_blobs(client, job);
    bool done = export_check(request, spec, blobs, options, error);
    if (done && format->visit == write_input)
        done = input_choose(&exporter.choice, spec, options->corpus_of, "--corpus-of", error) &&
               write_output(&exporter, format, options->limit, error);
    else if (done)
        done = write_reruns(&exporter, format, blobs, options, error);
    blob_set_free(blobs);
    return done;
}
