/* Techniques, and a manager's list of them. step.c calls the hooks that nest. */
#include "client/lib/manager/manager.h"

struct warren_error *warren_technique_new(struct warren_technique **technique,
                                          const struct warren_technique_options *options) {
    struct warren_technique_options given;
    API_NOT_NULL(technique);
    API_OPTIONS(given, options);
    given.name = g_strdup(given.name ? given.name : "technique");
    given.on_workers = g_strdup(given.on_workers);
    *technique = g_new(struct warren_technique, 1);
    **technique = (struct warren_technique){1, given, NULL};
    return NULL;
}

struct warren_technique *warren_technique_ref(struct warren_technique *technique) {
    if (technique) technique->references++;
    return technique;
}

void warren_technique_unref(struct warren_technique *technique) {
    if (!technique || --technique->references) return;
    if (technique->options.release) technique->options.release(technique->options.context);
    g_free((char *)technique->options.name);
    g_free((char *)technique->options.on_workers);
    g_free(technique);
}

const char *warren_technique_name(const struct warren_technique *technique) {
    return technique ? technique->options.name : NULL;
}
void *warren_technique_context(const struct warren_technique *technique) {
    return technique ? technique->options.context : NULL;
}

struct warren_technique *warren_manager_technique(const struct warren_manager *manager, size_t index) {
    return manager && index < manager->techniques->len
               ? g_array_index(manager->techniques, struct installed, index).technique
               : NULL;
}

static guint index_of(const struct warren_manager *manager, const struct warren_technique *technique) {
    guint index = 0;
    while (index < manager->techniques->len && warren_manager_technique(manager, index) != technique) index++;
    return index;
}

struct warren_error *warren_manager_use_technique(struct warren_manager *manager,
                                                  struct warren_technique *technique) {
    enum { TECHNIQUE_LIMIT = 256 }; /* their hooks nest on the stack */
    API_NOT_NULL(manager);
    API_NOT_NULL(technique);
    API_REQUIRE(index_of(manager, technique) == manager->techniques->len, "the manager has %s already",
                technique->options.name);
    API_REQUIRE(manager->techniques->len < TECHNIQUE_LIMIT, "a manager has at most %d techniques",
                TECHNIQUE_LIMIT);
    if (technique->options.setup) {
        API_TRY(manager_catch_up(NULL, manager));
        manager_begin(manager);
        API_TRY(manager_end(manager, technique->options.setup(technique->options.context, manager), false));
    }
    struct installed installed = {warren_technique_ref(technique), ++manager->last_serial};
    g_array_append_val(manager->techniques, installed);
    return NULL;
}

struct warren_error *warren_manager_remove_technique(struct warren_manager *manager,
                                                     struct warren_technique *technique) {
    API_NOT_NULL(manager);
    API_NOT_NULL(technique);
    guint index = index_of(manager, technique);
    API_REQUIRE(index < manager->techniques->len, "the manager does not have %s", technique->options.name);
    g_array_remove_index(manager->techniques, index);
    return NULL;
}

struct warren_error *warren_manager_complete(bool *complete, struct warren_manager *manager) {
    API_NOT_NULL(complete);
    API_NOT_NULL(manager);
    g_autoptr(GArray) answers = NULL;
    size_t agreed = 0;
    for (size_t i = 0; i < manager->techniques->len; i++) {
        g_autoptr(warren_technique) technique = warren_technique_ref(warren_manager_technique(manager, i));
        bool answer = false;
        if (!technique->options.complete) continue;
        API_TRY(technique->options.complete(&answer, technique->options.context, manager));
        if (!answers) answers = g_array_new(false, false, sizeof answer);
        g_array_append_val(answers, answer);
        agreed += answer;
    }
    const struct warren_manager_options *options = &manager->settings->options;
    bool result = false;
    if (answers && options->completion_func)
        API_TRY(
            options->completion_func(&result, options->context, (const bool *)answers->data, answers->len));
    else if (answers)
        result = options->completion_mode == WARREN_COMPLETE_ALL ? agreed == answers->len : agreed > 0;
    *complete = result;
    return NULL;
}
