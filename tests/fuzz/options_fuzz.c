/* Command lines, INPUT and its byte classes included. Zero bytes separate the words. */
#include "client/cli/options.h"

#include <assert.h>
#include <string.h>

static size_t symbolic_size(const Pb__Input *input) {
    size_t size = 0;
    for (size_t i = 0; i < input->n_pieces; i++) {
        const Pb__InputPiece *piece = input->pieces[i];
        assert(piece->min_length <= piece->max_length);
        assert(piece->allowed.len == 0 || piece->allowed.len == 32);
        size += piece->max_length;
    }
    return size;
}

static void check_spec(const Pb__JobSpec *spec) {
    size_t size = symbolic_size(spec->standard_input);
    for (size_t i = 0; i < spec->n_arguments; i++) size += symbolic_size(spec->arguments[i]);
    for (size_t i = 0; i < spec->n_files; i++) size += symbolic_size(spec->files[i]);
    for (size_t i = 0; i < spec->n_environment; i++) size += symbolic_size(spec->environment[i]);
    assert(size <= INPUT_SYMBOLIC_LIMIT);
    assert(protobuf_c_message_check(&spec->base));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    /* This would read the host's files. */
    if (memmem(data, size, "file:", strlen("file:"))) return 0;
    g_autoptr(GString) text = g_string_new_len((const char *)data, size);
    g_autoptr(GPtrArray) words = g_ptr_array_new();
    for (char *word = text->str; word < text->str + size; word += strlen(word) + 1)
        g_ptr_array_add(words, word);
    g_ptr_array_add(words, NULL);

    g_autoptr(GError) error = NULL;
    unsigned groups = OPTIONS_JOB | OPTIONS_SETTINGS | OPTIONS_WORKERS | OPTIONS_JSON | OPTIONS_HELP;
    struct options *options = options_parse(groups, (char **)words->pdata, &error);
    assert(!options != !error);
    if (!options) return 0;
    check_spec(&options->job.spec);
    options_free(options);
    return 0;
}
