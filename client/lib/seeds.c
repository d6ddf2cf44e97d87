#include "client/lib/seeds.h"

#include "client/lib/input.h"
#include "common/file.h"
#include "worker/linux/input.h"

void seeds_release(struct seeds *seeds) {
    if (!seeds->contents) return;
    g_hash_table_unref(seeds->known);
    g_ptr_array_unref(seeds->contents);
}

static bool refuse_size(GError **error) {
    return error_set(error, ERROR_INPUT, "too large: a job has at most %d seeds, and %d bytes of them in all",
                     SEED_COUNT_LIMIT, SEED_BYTES_LIMIT);
}

static bool add_file(struct seeds *seeds, const char *path, GError **error) {
    g_autoptr(GBytes) content = file_read(path, INPUT_SYMBOLIC_LIMIT, error);
    if (!content) return false;
    if (!seeds->contents)
        *seeds = (struct seeds){g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref),
                                g_hash_table_new(g_bytes_hash, g_bytes_equal), SIZE_MAX, 0, 0};
    if (g_hash_table_contains(seeds->known, content)) return true;
    size_t size = g_bytes_get_size(content);
    if (seeds->contents->len == SEED_COUNT_LIMIT || size > SEED_BYTES_LIMIT - seeds->bytes)
        return refuse_size(error);
    seeds->bytes += size;
    seeds->shortest = MIN(seeds->shortest, size);
    seeds->longest = MAX(seeds->longest, size);
    g_hash_table_add(seeds->known, content);
    g_ptr_array_add(seeds->contents, g_steal_pointer(&content));
    return true;
}

static gint compare_paths(gconstpointer left, gconstpointer right) {
    return strcmp(*(char *const *)left, *(char *const *)right);
}

/* Appends `folder`/NAME/`below` for each NAME that is not hidden, if that passes the test. The order is
 * fixed, so that the same command is the same job. */
static bool list(GPtrArray *paths, const char *folder, const char *below, GFileTest test, GError **error) {
    g_autoptr(GDir) directory = g_dir_open(folder, 0, error);
    for (const char *name; directory && (name = g_dir_read_name(directory));) {
        g_autofree char *path = g_build_filename(folder, name, below, NULL);
        if (*name != '.' && g_file_test(path, test)) g_ptr_array_add(paths, g_steal_pointer(&path));
    }
    g_ptr_array_sort(paths, compare_paths);
    return directory != NULL;
}

bool seeds_read(struct seeds *seeds, const char *path, GError **error) {
    if (!g_file_test(path, G_FILE_TEST_IS_DIR)) return add_file(seeds, path, error);
    /* AFL++ has OUTPUT/INSTANCE/queue, with its statistics beside that. */
    g_autoptr(GPtrArray) folders = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *queue = g_build_filename(path, "queue", NULL);
    if (g_file_test(queue, G_FILE_TEST_IS_DIR))
        g_ptr_array_add(folders, g_steal_pointer(&queue));
    else if (!list(folders, path, "queue", G_FILE_TEST_IS_DIR, error))
        return false;
    if (!folders->len) g_ptr_array_add(folders, g_strdup(path));

    g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func(g_free);
    for (unsigned i = 0; i < folders->len; i++)
        if (!list(files, folders->pdata[i], NULL, G_FILE_TEST_IS_REGULAR, error)) return false;
    for (unsigned i = 0; i < files->len; i++)
        if (!add_file(seeds, files->pdata[i], error)) return false;
    return files->len ||
           error_set(error, ERROR_INPUT, "the folder has no files, and no queue of AFL++ that has any");
}

bool seeds_fit(const struct seeds *seeds, Pb__JobSpec *spec, const char *name, size_t *changed,
               struct arena *arena, GError **error) {
    struct input_choice choice;
    if (!input_choose(&choice, spec, name, "--seed-for", error)) return false;
    enum input_kind kind =
        choice.source == SOURCE_STDIN || choice.source == SOURCE_FILE ? INPUT_STREAM : INPUT_STRING;
    spec->seed_variable = input_first_variable(spec, choice.input);
    spec->seeds = ARENA_NEW(arena, ProtobufCBinaryData, seeds->contents->len);
    g_autoptr(GByteArray) values = g_byte_array_sized_new(1);
    for (size_t total = 0; spec->n_seeds < seeds->contents->len; g_byte_array_set_size(values, 0)) {
        size_t size = 0;
        const uint8_t *data = g_bytes_get_data(seeds->contents->pdata[spec->n_seeds], &size);
        *changed += !input_fit(values, choice.input, kind, data, size);
        if ((total += values->len) > SEED_BYTES_LIMIT) return refuse_size(error);
        spec->seeds[spec->n_seeds++] =
            (ProtobufCBinaryData){values->len, arena_copy(arena, values->data, values->len)};
    }
    return true;
}
