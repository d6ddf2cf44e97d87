#include "tests/unit/library/rounds.h"

#include <inttypes.h>

static struct warren_manager *opened;

int open_folder(void **unused) {
    the.source = GUEST_SOURCES "/three_doors.c";
    return build_guest(unused);
}

int close_manager(void **unused) {
    warren_manager_unref(g_steal_pointer(&opened));
    return close_project(unused);
}

struct warren_manager *open_manager(const char *name, const struct warren_manager_options *options) {
    g_autofree char *source = g_strconcat(ROUNDS_FOLDER, name, ".S", NULL);
    close_manager(NULL);
    the.source = source;
    assert_int_equal(compile(the.program, "gcc -nostdlib -static -no-pie -Wl,-Ttext=0x401000"), 0);
    the.source = NULL;
    open_with(OPTIONS(project, .standard_input = LIST("sym:8")));
    OK(warren_manager_new(&opened, the.project, options));
    return opened;
}

void install(struct warren_manager *manager, struct warren_technique *technique) {
    OK(warren_manager_use_technique(manager, technique));
    warren_technique_unref(technique);
}

static char *place_of(const struct warren_state *state) {
    switch (state->state->phase) {
    case PHASE_SYSTEM_CALL: return g_strdup("syscall");
    case PHASE_EXITED: return g_strdup("exit");
    case PHASE_FAULTING: return g_strdup("fault");
    case PHASE_KILLED: return g_strdup("crash");
    case PHASE_UNCONSTRAINED: return g_strdup("symbolic");
    default: return g_strdup_printf("%" PRIx64, state->state->address);
    }
}

static int by_text(gconstpointer a, gconstpointer b) { return strcmp(*(char *const *)a, *(char *const *)b); }

/* Consumes the texts. */
static char *join(GPtrArray *texts, const char *between, bool is_sorted) {
    if (is_sorted) g_ptr_array_sort(texts, by_text);
    g_ptr_array_add(texts, NULL);
    g_auto(GStrv) all = (char **)g_ptr_array_free(texts, false);
    return g_strjoinv(between, all);
}

static char *list_places(struct warren_manager *manager, const char *stash, bool is_sorted) {
    struct warren_state_list *states = warren_state_list_new();
    GPtrArray *places = g_ptr_array_new();
    OK(warren_manager_range(states, manager, stash, 0, SIZE_MAX));
    for (size_t i = 0; i < warren_state_list_count(states); i++)
        g_ptr_array_add(places, place_of(warren_state_list_items(states)[i]));
    warren_state_list_free(states);
    return join(places, ",", is_sorted);
}

static const char *describe(struct warren_manager *manager, bool has_places, bool is_sorted) {
    GPtrArray *stashes = g_ptr_array_new();
    const char *name = NULL;
    for (size_t i = 0, count = 0; (name = warren_manager_stash_name(manager, i)); i++) {
        OK(warren_manager_count(&count, manager, name));
        if (!count) continue;
        g_autofree char *text =
            has_places ? list_places(manager, name, is_sorted) : g_strdup_printf("%zu", count);
        g_ptr_array_add(stashes, g_strconcat(g_str_has_prefix(name, "merge_waiting") ? "merge_waiting" : name,
                                             "=", text, NULL));
    }
    size_t errors = warren_manager_errored_count(manager);
    if (errors) g_ptr_array_add(stashes, g_strdup_printf("errored=%zu", errors));
    if (!stashes->len) g_ptr_array_add(stashes, g_strdup("none"));
    return keep(the.memory, join(stashes, " ", true));
}

const char *places_in(struct warren_manager *manager, bool is_sorted) {
    return describe(manager, true, is_sorted);
}
const char *sizes_in(struct warren_manager *manager) { return describe(manager, false, false); }
