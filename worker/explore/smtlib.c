#include "worker/explore/smtlib.h"

#include "worker/linux/input.h"

/* A guest or a user chose these names, so they appear only in comments, and escaped. */
static void add_legend(GString *text, const char *kind, size_t number, const void *name, size_t size) {
    g_autofree char *terminated = g_strndup(name, size),
                    *escaped = g_strescape(terminated ? terminated : "", NULL);
    g_string_append_printf(text, "; %s%zu is \"%s\"\n", kind, number, escaped);
}

static void name_inputs(GPtrArray *names, GString *text, const char *prefix, Pb__Input *const *inputs,
                        size_t count, enum input_kind kind) {
    for (size_t i = 0; i < count; i++) {
        g_autofree char *name = g_strdup_printf("%s%zu", prefix, i + 1);
        if (inputs[i]->name.len) add_legend(text, prefix, i + 1, inputs[i]->name.data, inputs[i]->name.len);
        input_name_variables(names, inputs[i], kind, name);
    }
}

char *smtlib_of_state(const struct state *state, const Pb__JobSpec *spec) {
    GString *text = g_string_new("(set-option :produce-models true)\n(set-logic ALL)\n");
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    input_name_variables(names, spec->standard_input, INPUT_STREAM, "stdin");
    name_inputs(names, text, "arg", spec->arguments, spec->n_arguments, INPUT_STRING);
    name_inputs(names, text, "file", spec->files, spec->n_files, INPUT_STREAM);
    name_inputs(names, text, "env", spec->environment, spec->n_environment, INPUT_STRING);
    g_ptr_array_set_size(names, (gint)path_variable_count(state->path));

    size_t number = note_count(state->symbols);
    for (const struct note *note = state->symbols; note; note = note->earlier, number--) {
        add_legend(text, "symbol", number, note->text, strlen(note->text));
        for (uint32_t i = 0; i < note->count; i++)
            if (!names->pdata[note->first + i])
                names->pdata[note->first + i] = g_strdup_printf("symbol%zu_%u", number, i);
    }
    for (unsigned i = 0; i < names->len; i++)
        if (!names->pdata[i]) names->pdata[i] = g_strdup_printf("other_%u", i);
    path_append_smtlib(text, state->path, (const char *const *)names->pdata);
    return g_string_free(text, false);
}
