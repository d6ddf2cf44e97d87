/* Opening, creating and closing a store. */
#include "coordinator/store/guard.h"
#include "coordinator/store/internal.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>

/* The map is only address space, so it is made larger than any disk once, and never grown. */
#define LARGEST_MAP ((size_t)1 << 45)
#define SMALLEST_MAP ((size_t)1 << 24)

enum {
    SNAPSHOT_LIMIT = 8,
    /* A store up to this size is read through before it is used. Damage in a larger one is reported when it
     * is met, since a restart must be quick. */
    VERIFIED_SIZE = 512 << 20,
};

static const char *const table_names[] = {
#define X(constant, name) #name,
    STORE_TABLES(X)
#undef X
};

static void on_assertion(MDB_env *environment, const char *text) {
    (void)environment, (void)text;
    guard_escape();
}

static int open_environment(struct store *store, size_t map_size) {
    int result = mdb_env_create(&store->environment);
    if (result) return result;
    mdb_env_set_assert(store->environment, on_assertion);
    mdb_env_set_maxdbs(store->environment, TABLE_COUNT);
    mdb_env_set_maxreaders(store->environment, SNAPSHOT_LIMIT);
    mdb_env_set_mapsize(store->environment, map_size);
    unsigned flags = MDB_NOTLS | (store->is_durable ? 0 : MDB_NOSYNC);
    result = mdb_env_open(store->environment, store->folder.path, flags, 0600);
    if (result) mdb_env_close(g_steal_pointer(&store->environment));
    return result;
}

static bool can_map(size_t size) {
    void *map = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return map != MAP_FAILED && munmap(map, size) == 0;
}

static int open_tables(void *context) {
    struct store *store = context;
    int result = ENOMEM;
    /* Valgrind refuses a map that is too large with EINVAL. */
    for (size_t size = LARGEST_MAP; (result == ENOMEM || result == EINVAL) && size >= SMALLEST_MAP; size /= 4)
        result = open_environment(store, size);
    /* The sizes that LMDB reads from its file are the only reason left for these. */
    bool is_absurd = result == EINVAL || result == ENOENT ||
                     (result == ENOMEM && can_map(store->folder.extent.data_size + 2 * SMALLEST_MAP));
    if (is_absurd && !store->folder.draft) return MDB_INVALID;
    if (result) return result;

    int data = -1;
    mdb_env_get_fd(store->environment, &data);
    fcntl(data, F_SETFD, FD_CLOEXEC);

    result = mdb_txn_begin(store->environment, NULL, 0, &store->batch);
    if (!result) result = mdb_dbi_open(store->batch, NULL, 0, &store->roots);
    if (!result && !store->folder.draft) result = store_check_seal(store);
    for (size_t i = 0; !result && i < TABLE_COUNT; i++)
        result = mdb_dbi_open(store->batch, table_names[i], store->folder.draft ? MDB_CREATE : 0,
                              &store->tables[i]);
    return result;
}

static bool check_existing(struct store *store, GError **error) {
    return store_commit(store, error) &&
           (store->folder.extent.data_size > VERIFIED_SIZE || store_verify(store, error));
}

static bool finish_new(struct store *store, enum store_mode mode, GError **error) {
    store->batch_size = 1; /* the tables */
    return store_commit(store, error) &&
           (mode == STORE_CREATE || folder_publish(&store->folder, store->is_durable, error));
}

static bool open_in(struct store *store, const char *path, enum store_mode mode, GError **error) {
    if (!folder_open(&store->folder, path, mode, error)) return false;
    folder_set_scratch(&store->folder, mode == STORE_SCRATCH);
    int result = store_guarded(open_tables, store);
    folder_forget_readers(&store->folder);
    /* In a store with no data yet, only a page that the disk had no room for can fault. */
    if (result == RESULT_FAULT && store->folder.draft) result = ENOSPC;
    if (!store_explain(store, result, error)) return false;
    return store->folder.draft ? finish_new(store, mode, error) : check_existing(store, error);
}

struct store *store_open(const char *path, enum store_mode mode, GError **error) {
    struct store *store = g_new0(struct store, 1);
    store->is_durable = mode == STORE_OPEN || mode == STORE_ENSURE;
    if (open_in(store, path, mode, error)) return store;
    if (mode == STORE_SCRATCH) folder_delete(&store->folder);
    store_close(store);
    return NULL;
}

static int close_environment(void *context) {
    mdb_env_close(context);
    return 0;
}

void store_close(struct store *store) {
    if (!store) return;
    store_abort(store);
    store_guarded(close_environment, store->environment);
    folder_close(&store->folder);
    g_free(store);
}

void store_destroy(struct store *store) {
    folder_delete(&store->folder);
    store_close(store);
}

void store_sweep(const char *path) { folder_delete_if_abandoned(path); }

bool store_make_durable(struct store *store, GError **error) {
    if (store->is_durable) return true;
    folder_set_scratch(&store->folder, false);
    mdb_env_set_flags(store->environment, MDB_NOSYNC, 0);
    store->is_durable = store_explain(store, mdb_env_sync(store->environment, 1), error) &&
                        folder_publish(&store->folder, true, error);
    return store->is_durable;
}

uint64_t store_size(const struct store *store) { return store->folder.extent.data_size; }
