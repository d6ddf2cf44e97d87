/* The parsers of targets, steering options, formulas and techniques. Each line of the input is one option,
 * whose first byte says which. Any program will do for them to name. */
#include "worker/explore/plan.h"

enum { MAX_LINES = 4 };

struct options {
    ProtobufCBinaryData wheres[MAX_LINES];
    Pb__Steering steering[MAX_LINES], *steering_list[MAX_LINES];
    Pb__Technique technique, *technique_list[1];
    char *parameters[MAX_LINES];
};

static void add_line(Pb__JobSpec *spec, struct options *options, char *line) {
    static char *const names[] = {"start", "call", "set", "require", "skip", "return", "hook"};
    unsigned kind = (uint8_t)line[0] % (G_N_ELEMENTS(names) + 3);
    ProtobufCBinaryData text = {strlen(line + 1), (uint8_t *)line + 1};
    if (kind < G_N_ELEMENTS(names)) {
        Pb__Steering *option = options->steering_list[spec->n_steering] =
            &options->steering[spec->n_steering];
        pb__steering__init(option);
        option->option = names[kind];
        option->text = text;
        spec->n_steering++;
    } else if (kind == G_N_ELEMENTS(names)) {
        options->wheres[spec->n_find++] = text;
    } else if (kind == G_N_ELEMENTS(names) + 1) {
        options->technique.name = line + 1;
        spec->n_techniques = 1;
    } else {
        options->parameters[options->technique.n_parameters++] = line + 1;
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static Pb__JobSpec bundled = PB__JOB_SPEC__INIT;
    static struct blob_set *blobs;
    static struct arena arena;
    if (!blobs) {
        blobs = blob_set_new(NULL, NULL);
        g_assert(program_bundle(&bundled, "/bin/sh", blobs, &arena, NULL));
    }
    struct options options = {.technique = PB__TECHNIQUE__INIT, .technique_list = {&options.technique}};
    options.technique.parameters = options.parameters;
    Pb__JobSpec spec = bundled;
    spec.find = options.wheres;
    spec.steering = options.steering_list;
    spec.techniques = options.technique_list;
    g_autofree char *text = g_strndup(size ? (const char *)data : "", size);
    g_auto(GStrv) lines = g_strsplit(text, "\n", MAX_LINES);
    for (char **line = lines; *line; line++)
        if (**line) add_line(&spec, &options, *line);

    struct plan plan;
    g_autoptr(GError) error = NULL;
    bool is_valid = plan_read(&plan, &spec, blobs, &error);
    g_assert(is_valid == !error);
    if (is_valid) plan_release(&plan);
    return 0;
}
