#include "client/lib/manager/depot.h"

#include "client/lib/manager/parcel.h"

#include <dlfcn.h>

enum { SPARE_HANDLES = 4096, SHORT_PAGE = 8, LONG_PAGE = 512 };

/* ---- Its life ---- */

static void release_shelf(gpointer shelf) { shelf_release(shelf); }

static struct depot *allocate(struct warren_project *project) {
    struct depot *depot = g_new(struct depot, 1);
    *depot =
        (struct depot){.references = 1,
                       .project = project,
                       .readers = g_ptr_array_new(),
                       .shelves = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, release_shelf),
                       .trim_at = SPARE_HANDLES,
                       .page = {.read = PB__READ_LIST__INIT, .states = g_ptr_array_new()}};
    return depot;
}

static bool open_client(struct depot *depot, const struct warren_manager_options *options, GError **error) {
    depot->has_workers = options->coordinator != NULL;
    if (options->coordinator)
        return (depot->client = client_connect(options->coordinator, options->keys, error)) != NULL;
    depot->client = client_start(NULL, error);
    return client_listen(depot->client, error) &&
           client_open_store(depot->client, options->store, STORE_ANY, error);
}

struct warren_error *depot_open(struct depot **depot, struct warren_project *project,
                                const struct warren_manager_options *options) {
    struct depot *made = allocate(project);
    g_autofree char *program = client_program_name(project->spec);
    Pb__JobSettings settings = PB__JOB_SETTINGS__INIT;
    settings.name = options->name ? (char *)options->name : program;
    GError *failure = NULL;
    if (open_client(made, options, &failure))
        made->job =
            client_submit(made->client, project->spec, project->blobs, &settings, SUBMIT_EMPTY, &failure);
    if (failure)
        depot_release(made);
    else
        *depot = made;
    return api_error_from(failure);
}

struct depot *depot_attach(struct warren_project *project) {
    struct depot *depot = allocate(project);
    depot->client = project->client;
    depot->job = project->job;
    depot->is_durable = depot->has_workers = depot->is_behind = true;
    return depot;
}

struct depot *depot_share(struct depot *depot) {
    depot->references++;
    return depot;
}

void depot_release(struct depot *depot) {
    if (!depot || --depot->references) return;
    g_hash_table_unref(depot->shelves);
    g_ptr_array_unref(depot->readers);
    g_ptr_array_unref(depot->page.states);
    arena_release(&depot->page.arena);
    if (depot->client != depot->project->client) client_close(depot->client);
    g_free(depot->executable);
    g_free(depot);
}

void depot_close(struct depot *depot) {
    if (depot) client_stop_workers(depot->client, false);
    depot_release(depot);
}

/* ---- Running ---- */

/* Beside this code, as in a build, or where it is installed. */
static char *find_executable(GError **error) {
    static const char *const places[] = {"warren", WARREN_BIN_FROM_LIB "/warren"};
    Dl_info own = {0};
    dladdr(places, &own);
    bool is_shared = own.dli_fname && strstr(own.dli_fname, "libwarren");
    g_autofree char *file = realpath(is_shared ? own.dli_fname : "/proc/self/exe", NULL);
    g_autofree char *folder = g_path_get_dirname(file ? file : "/");
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
        g_autofree char *path = g_canonicalize_filename(places[i], folder);
        if (g_file_test(path, G_FILE_TEST_IS_REGULAR)) return g_steal_pointer(&path);
    }
    error_set(error, ERROR_SYSTEM, "the program `warren`, which runs the workers, is not in %s or %s/%s",
              folder, folder, WARREN_BIN_FROM_LIB);
    return NULL;
}

static bool start_workers(struct depot *depot, const struct warren_manager_options *options, GError **error) {
    g_free(depot->executable);
    depot->executable = options->executable ? g_strdup(options->executable) : find_executable(error);
    struct worker_options workers = {options->workers, .plugins = depot->project->plugin_folder,
                                     .executable = depot->executable};
    return depot->has_workers = depot->executable && client_start_workers(depot->client, &workers, error);
}

struct warren_error *depot_resume(struct depot *depot, const struct warren_manager_options *options) {
    GError *failure = NULL;
    if (!depot->has_workers && !start_workers(depot, options, &failure)) return api_error_from(failure);
    depot->is_behind = true;
    depot->was_running = false;
    client_control(depot->client, depot->job, PB__ACTION__ACTION_RESUME, NULL, &failure);
    return api_error_from(failure);
}

void depot_hand_back(struct depot *depot) {
    if (depot->was_running) client_control(depot->client, depot->job, PB__ACTION__ACTION_RESUME, NULL, NULL);
}

/* ---- Shelves ---- */

static gint by_index(gconstpointer left, gconstpointer right, gpointer context G_GNUC_UNUSED) {
    return (GPOINTER_TO_SIZE(left) > GPOINTER_TO_SIZE(right)) -
           (GPOINTER_TO_SIZE(left) < GPOINTER_TO_SIZE(right));
}

static void free_shelved(gpointer shelved) {
    warren_state_unref(((struct shelved *)shelved)->state);
    g_free(shelved);
}

struct shelf *depot_shelf(struct depot *depot, const Pb__StateList *list) {
    struct shelf *shelf = g_hash_table_lookup(depot->shelves, &list->number);
    if (!shelf) {
        shelf = g_new(struct shelf, 1);
        *shelf = (struct shelf){1, depot, list->number,
                                .handles = g_tree_new_full(by_index, NULL, NULL, free_shelved)};
        g_hash_table_insert(depot->shelves, &shelf->list, shelf);
    }
    shelf->count = list->count;
    return shelf;
}

struct shelf *shelf_share(struct shelf *shelf) {
    shelf->references++;
    return shelf;
}

void shelf_release(struct shelf *shelf) {
    if (!shelf || --shelf->references) return;
    g_tree_unref(shelf->handles);
    g_free(shelf);
}

static gboolean retire(gpointer list G_GNUC_UNUSED, gpointer data, gpointer context G_GNUC_UNUSED) {
    struct shelf *shelf = data;
    return shelf->is_gone = shelf->is_doomed;
}

void depot_drop_doomed(struct depot *depot) {
    g_hash_table_foreach_remove(depot->shelves, retire, NULL);
    depot->page.read.list = 0;
}

const struct shelved *shelf_next(const struct shelf *shelf, size_t *index, size_t end) {
    GTreeNode *node = g_tree_lower_bound(shelf->handles, GSIZE_TO_POINTER(*index));
    if (!node || GPOINTER_TO_SIZE(g_tree_node_key(node)) >= end) return NULL;
    *index = GPOINTER_TO_SIZE(g_tree_node_key(node));
    return g_tree_node_value(node);
}

/* A doomed shelf is left alone, since its handles are all that copies of the manager will have. */
static void trim_shelf(gpointer list G_GNUC_UNUSED, gpointer data, gpointer depot) {
    struct shelf *shelf = data;
    const struct shelved *shelved = NULL;
    for (size_t index = 0; !shelf->is_doomed && (shelved = shelf_next(shelf, &index, SIZE_MAX)); index++)
        if (shelved->state->references == 1 && shelved->state->changes == shelved->changes &&
            !warren_state_is_local(shelved->state))
            g_tree_remove(shelf->handles, GSIZE_TO_POINTER(index));
    ((struct depot *)depot)->handle_count += g_tree_nnodes(shelf->handles);
}

void depot_trim(struct depot *depot) {
    if (depot->handle_count < depot->trim_at) return;
    depot->handle_count = 0;
    g_hash_table_foreach(depot->shelves, trim_shelf, depot);
    depot->trim_at = 2 * depot->handle_count + SPARE_HANDLES;
    project_collect(depot->project);
}

void shelf_remember(struct shelf *shelf, size_t index, struct warren_state *state) {
    struct shelved shelved = {warren_state_ref(state), state->changes};
    g_tree_replace(shelf->handles, GSIZE_TO_POINTER(index), g_memdup2(&shelved, sizeof shelved));
    shelf->depot->handle_count++;
}

/* ---- Fetching ---- */

static bool add_to_page(void *context, const struct client_state *state, GError **error G_GNUC_UNUSED) {
    struct depot *depot = context;
    g_ptr_array_add(depot->page.states, parcel_keep(state, &depot->page.arena));
    return true;
}

/* Pages grow while they are read in order. The result is borrowed until the next call. */
static struct warren_error *read_stored(const Pb__Successor **stored, const struct shelf *shelf,
                                        size_t index) {
    struct depot *depot = shelf->depot;
    Pb__ReadList *read = &depot->page.read;
    if (shelf->is_gone)
        return api_failure(api_error(
            WARREN_ERROR_MISUSE, "the state has left the job of the manager that this one was copied from"));
    bool is_same = read->list == shelf->list;
    if (!is_same || index < read->first || index >= read->passed) {
        g_autofree uint8_t *cursor = is_same ? g_memdup2(read->cursor.data, read->cursor.len) : NULL;
        read->cursor = (ProtobufCBinaryData){cursor ? read->cursor.len : 0, cursor};
        read->limit = is_same && index == read->passed ? MIN(4 * read->limit, LONG_PAGE) : SHORT_PAGE;
        read->job = depot->job;
        read->revision = depot->revision;
        read->list = shelf->list;
        read->first = index;
        g_ptr_array_set_size(depot->page.states, 0);
        arena_reset(&depot->page.arena);
        GError *failure = NULL;
        if (!client_read_list(depot->client, read, add_to_page, depot, &depot->page.arena, &failure))
            read->list = 0;
        API_TRY(api_error_from(failure));
    }
    *stored = depot->page.states->pdata[index - read->first];
    return NULL;
}

static GBytes *fetch_blob(void *context, const struct blob_id *id, GError **error) {
    const struct depot *depot = context;
    return client_fetch_blob(depot->client, depot->job, id, error);
}

struct warren_error *shelf_get(struct warren_state **state, struct shelf *shelf, size_t index) {
    const struct shelved *known = g_tree_lookup(shelf->handles, GSIZE_TO_POINTER(index));
    if (known) {
        *state = warren_state_ref(known->state);
        return NULL;
    }
    const Pb__Successor *stored = NULL;
    API_TRY(read_stored(&stored, shelf, index));
    API_TRY(parcel_open(state, shelf->depot->project, stored, fetch_blob, shelf->depot));
    shelf_remember(shelf, index, *state);
    depot_trim(shelf->depot);
    return NULL;
}

struct warren_error *shelf_get_record(struct warren_error_record **record, struct shelf *shelf,
                                      size_t index) {
    const Pb__Successor *stored = NULL;
    g_autoptr(warren_state) state = NULL;
    API_TRY(read_stored(&stored, shelf, index));
    API_TRY(parcel_open(&state, shelf->depot->project, stored, fetch_blob, shelf->depot));
    g_autoptr(warren_error) error = parcel_error(stored->summary);
    return warren_error_record_new(record, state, error);
}
