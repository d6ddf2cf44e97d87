#include "client/cli/outcome.h"

#include "client/cli/status.h"
#include "client/cli/text.h"

#include <inttypes.h>
#include <string.h>

enum { OUTPUT_SHOWN = 400, INPUT_SHOWN = 16 << 10 };

static void print_heading(const struct client_state *state) {
    g_autoptr(GString) line = g_string_new(NULL);
    g_string_printf(line, "State %" PRIu64 ", %s", state->id, status_category_name(state->category));
    const Pb__Outcome *outcome = state->outcome;
    if (outcome && outcome->end_case == PB__OUTCOME__END_EXIT_CODE)
        g_string_append_printf(line, ", exits with %u", outcome->exit_code);
    if (outcome && outcome->end_case == PB__OUTCOME__END_SIGNAL)
        g_string_append_printf(line, ", dies of signal %u (%s)", outcome->signal,
                               g_strsignal((int)outcome->signal));
    if (*state->summary->reason) g_string_append_printf(line, ": %s", state->summary->reason);
    text_print_lines(stdout, line->str);
}

/* Pasting must not overwrite anything outside the current folder. */
static void print_file(const Pb__NamedBytes *file) {
    g_autofree char *path = g_strndup(file->name.len ? (const char *)file->name.data : "", file->name.len);
    g_autofree char *name = g_path_get_basename(path);
    g_autoptr(GString) line = g_string_new(NULL);
    text_append_printf(line, file->value.data, file->value.len);
    g_string_append(line, " > ");
    text_append_string_word(line, name);
    if (!g_str_equal(name, path)) {
        g_string_append(line, "  # the guest opens it as ");
        text_append_string_word(line, path);
    }
    text_print(stdout, "  %s", line->str);
}

static void print_command(const Pb__Outcome *outcome, const char *program) {
    g_autoptr(GString) line = g_string_new(NULL);
    if (outcome->standard_input.len) {
        text_append_printf(line, outcome->standard_input.data, outcome->standard_input.len);
        g_string_append(line, " | ");
    }
    if (outcome->n_environment) g_string_append(line, "env -i ");
    for (size_t i = 0; i < outcome->n_environment; i++) {
        const Pb__NamedBytes *variable = outcome->environment[i];
        text_append_word(line, variable->name.data, variable->name.len);
        g_string_append_c(line, '=');
        text_append_word(line, variable->value.data, variable->value.len);
        g_string_append_c(line, ' ');
    }
    if (!strchr(program, '/')) g_string_append(line, "./");
    text_append_string_word(line, program);
    for (size_t i = 0; i < outcome->n_arguments; i++) {
        g_string_append_c(line, ' ');
        text_append_word(line, outcome->arguments[i].data, outcome->arguments[i].len);
    }
    text_print(stdout, "  %s%s", line->str, outcome->standard_input.len ? "" : " < /dev/null");
}

static size_t input_size(const Pb__Outcome *outcome) {
    size_t size = outcome->standard_input.len;
    for (size_t i = 0; i < outcome->n_arguments; i++) size += outcome->arguments[i].len;
    for (size_t i = 0; i < outcome->n_files; i++) size += outcome->files[i]->value.len;
    for (size_t i = 0; i < outcome->n_environment; i++) size += outcome->environment[i]->value.len;
    return size;
}

static void print_symbol(const Pb__NamedBytes *symbol) {
    g_autoptr(GString) line = g_string_new(NULL);
    text_append_printable(line, (const char *)symbol->name.data, symbol->name.len);
    g_string_append(line, " = ");
    text_append_quoted(line, symbol->value.data, symbol->value.len);
    g_string_append(line, ", hex ");
    text_append_hex(line, symbol->value.data, symbol->value.len);
    text_print(stdout, "  # %s", line->str);
}

/* A target is usually the last thing printed, so long output loses its start. */
static void print_output(const char *stream, ProtobufCBinaryData output) {
    if (output.len == 0) return;
    size_t skipped = output.len - MIN(output.len, OUTPUT_SHOWN);
    g_autoptr(GString) line = g_string_new(NULL);
    if (skipped) g_string_printf(line, "%zu bytes, then ", skipped);
    text_append_quoted(line, output.data + skipped, output.len - skipped);
    text_print(stdout, "  # %s: %s", stream, line->str);
}

void outcome_print(const struct client_state *state, const char *program) {
    print_heading(state);
    const Pb__Outcome *outcome = state->outcome;
    if (!outcome) return;
    if (input_size(outcome) > INPUT_SHOWN) {
        printf("  # The input has %zu bytes; --inputs FILE writes it out.\n", input_size(outcome));
    } else {
        for (size_t i = 0; i < outcome->n_files; i++) print_file(outcome->files[i]);
        if (program) print_command(outcome, program);
    }
    for (size_t i = 0; i < outcome->n_symbols; i++) print_symbol(outcome->symbols[i]);
    print_output("stdout", outcome->standard_output);
    print_output("stderr", outcome->standard_error);
    for (size_t i = 0; i < outcome->n_assumes; i++)
        text_print(stdout, "  # assumes: %s", outcome->assumes[i]);
}
