#include "tests/unit/library/managing.h"

#include <glib/gstdio.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

static struct {
    GPtrArray *managers;
    char *folder, *endpoint;
    GPid coordinator, workers;
} own;

static void unref_manager(gpointer manager) { warren_manager_unref(manager); }

void open_in_mode(const char *mode) {
    g_ptr_array_set_size(own.managers, 0);
    open_with(OPTIONS(project, .standard_input = LIST("sym:10"), .arguments = LIST(mode)));
}

int open_managing(void **unused G_GNUC_UNUSED) {
    own.managers = g_ptr_array_new_with_free_func(unref_manager);
    open_in_mode(NULL);
    return 0;
}

static void end_process(GPid *process, int signal) {
    if (!*process) return;
    kill(*process, signal);
    waitpid(*process, NULL, 0);
    *process = 0;
}

static const char *run(const char *const *words) {
    char *output = NULL;
    assert_true(
        g_spawn_sync(NULL, (char **)words, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, &output, NULL, NULL, NULL));
    return keep(the.memory, output);
}

int close_managing(void **unused) {
    g_ptr_array_unref(own.managers);
    end_process(&own.workers, SIGTERM);
    end_process(&own.coordinator, SIGKILL);
    if (own.folder) run(LIST("rm", "-r", own.folder));
    g_clear_pointer(&own.folder, g_free);
    g_clear_pointer(&own.endpoint, g_free);
    return close_project(unused);
}

/* ---- Managers ---- */

struct warren_manager *manager_with(const struct warren_manager_options *options) {
    struct warren_manager *manager = NULL;
    OK(warren_manager_new(&manager, the.project, options));
    return keep(own.managers, manager);
}

struct warren_manager *copy_of(struct warren_manager *manager, bool deep) {
    struct warren_manager *copy = NULL;
    OK(warren_manager_copy(&copy, manager, deep));
    return keep(own.managers, copy);
}

struct warren_manager *attached_to(uint64_t job) {
    g_autoptr(warren_project) project = NULL;
    struct warren_manager *manager = NULL;
    OK(warren_project_attach(&project, own.endpoint, job, NULL));
    OK(warren_manager_attach(&manager, project, NULL));
    return keep(own.managers, manager);
}

void forget(struct warren_manager *manager) { assert_true(g_ptr_array_remove(own.managers, manager)); }

void use(struct warren_manager *manager, const struct warren_technique_options *options) {
    struct warren_technique *technique = NULL;
    OK(warren_technique_new(&technique, options));
    OK(warren_manager_use_technique(manager, technique));
    warren_technique_unref(technique);
}

size_t size_of(struct warren_manager *manager, const char *stash) {
    size_t count = 0;
    OK(warren_manager_count(&count, manager, stash));
    return count;
}

struct warren_state *state_in(struct warren_manager *manager, const char *stash, size_t index) {
    return STATE(manager_get, manager, stash, index);
}

const struct warren_result *result_of(struct warren_manager *manager) {
    struct warren_result *result = NULL;
    OK(warren_manager_result(&result, manager));
    return keep(the.memory, result);
}

bool mentions(const char *const *lines, const char *text) {
    while (*lines && !strstr(*lines, text)) lines++;
    return *lines != NULL;
}

static gint by_text(gconstpointer left, gconstpointer right) {
    return strcmp(*(char *const *)left, *(char *const *)right);
}

const char *census(struct warren_manager *manager) {
    g_autoptr(GPtrArray) parts = g_ptr_array_new_with_free_func(g_free);
    const char *name = NULL;
    for (size_t i = 0; (name = warren_manager_stash_name(manager, i)); i++)
        if (size_of(manager, name))
            g_ptr_array_add(parts, g_strdup_printf("%s %zu", name, size_of(manager, name)));
    size_t errors = warren_manager_errored_count(manager);
    if (errors) g_ptr_array_add(parts, g_strdup_printf("errored %zu", errors));
    g_ptr_array_sort(parts, by_text);
    g_ptr_array_add(parts, NULL);
    return keep(the.memory, g_strjoinv(", ", (char **)parts->pdata));
}

/* ---- Tags ---- */

struct warren_state *tagged(uint32_t tag) {
    struct warren_state *state = entry();
    OK(warren_globals_set(state, "tag", &tag, sizeof tag));
    return state;
}

uint32_t tag_of(const struct warren_state *state) {
    uint32_t tag = 0;
    const void *slot = warren_globals_get(NULL, state, "tag");
    if (slot) memcpy(&tag, slot, sizeof tag);
    return tag;
}

struct warren_manager *numbered(size_t count) {
    g_autofree struct warren_state **states = g_new(struct warren_state *, count + 1);
    for (size_t i = 0; i < count; i++) states[i] = tagged((uint32_t)i + 1);
    return manager_with(OPTIONS(manager, .active_states = states, .active_count = count));
}

const char *tags(struct warren_manager *manager, const char *stash) {
    GString *text = g_string_new(NULL);
    struct warren_state_list *states = warren_state_list_new();
    OK(warren_manager_range(states, manager, stash, 0, SIZE_MAX));
    for (size_t i = 0; i < warren_state_list_count(states); i++)
        g_string_append_printf(text, "%s%u", i ? " " : "", tag_of(warren_state_list_items(states)[i]));
    warren_state_list_free(states);
    return keep(the.memory, g_string_free(text, false));
}

/* ---- A cluster ---- */

static void die_with_parent(gpointer unused G_GNUC_UNUSED) { prctl(PR_SET_PDEATHSIG, SIGKILL); }

static GPid spawn(const char *const *words) {
    GPid process = 0;
    assert_true(g_spawn_async(NULL, (char **)words, NULL,
                              G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDERR_TO_DEV_NULL, die_with_parent, NULL,
                              &process, NULL));
    return process;
}

const char *start_coordinator(void) {
    if (!own.folder) own.folder = g_dir_make_tmp("warren-XXXXXX", NULL);
    if (!own.endpoint) own.endpoint = g_strdup_printf("ipc://%s/socket", own.folder);
    end_process(&own.coordinator, SIGKILL);
    g_autofree char *store = g_build_filename(own.folder, "store", NULL);
    own.coordinator = spawn(LIST(WARREN_PROGRAM, "coordinator", "--store", store, "--listen", own.endpoint));
    return own.endpoint;
}

void start_workers(void) {
    own.workers = spawn(LIST(WARREN_PROGRAM, "worker", "--workers", "2", "--connect", own.endpoint));
}

const char *command(const char *const *words) {
    g_autoptr(GPtrArray) all = g_ptr_array_new();
    g_ptr_array_add(all, WARREN_PROGRAM);
    for (; *words; words++) g_ptr_array_add(all, (char *)*words);
    g_ptr_array_add(all, "--connect");
    g_ptr_array_add(all, own.endpoint);
    g_ptr_array_add(all, NULL);
    return run((const char *const *)all->pdata);
}
