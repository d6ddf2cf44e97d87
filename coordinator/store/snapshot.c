/* Reading a store from end to end, which also proves that LMDB's trees hold what they claim to. */
#include "coordinator/store/internal.h"

#include <string.h>

enum { FREE_PAGES_TABLE = 0, FIRST_DATA_PAGE = 2, SMALLEST_PAGE = 4096 };

struct snapshot {
    struct store *store;
    MDB_txn *transaction;
    MDB_cursor *cursor;
    enum table table;
    size_t rows_seen; /* in this table */
    struct row row;
    uintptr_t page; /* where `row` was */
};

struct snapshot *snapshot_open(struct store *store) {
    MDB_txn *transaction = NULL;
    if (mdb_txn_begin(store->environment, NULL, MDB_RDONLY, &transaction) != 0) return NULL;
    struct snapshot *snapshot = g_new(struct snapshot, 1);
    *snapshot = (struct snapshot){.store = store, .transaction = transaction};
    return snapshot;
}

void snapshot_close(struct snapshot *snapshot) {
    if (!snapshot) return;
    mdb_cursor_close(snapshot->cursor);
    mdb_txn_abort(snapshot->transaction);
    g_free(snapshot);
}

/* A walk does not use the keys in the tree's inner pages. They are right if a search finds both neighbours at
 * each border between pages. */
static bool is_found_by_search(const struct snapshot *snapshot, MDB_val key) {
    MDB_val value;
    return mdb_get(snapshot->transaction, snapshot->store->tables[snapshot->table], &key, &value) == 0;
}

static int accept_row(struct snapshot *snapshot, const MDB_val *key, const MDB_val *value) {
    MDB_val previous = {snapshot->row.key.size, snapshot->row.key.bytes};
    MDB_dbi table = snapshot->store->tables[snapshot->table];
    bool is_at_border = snapshot->page != (uintptr_t)key->mv_data / SMALLEST_PAGE;
    snapshot->page = (uintptr_t)key->mv_data / SMALLEST_PAGE;
    if (snapshot->rows_seen++ &&
        (mdb_cmp(snapshot->transaction, table, &previous, key) >= 0 ||
         (is_at_border && !(is_found_by_search(snapshot, previous) && is_found_by_search(snapshot, *key)))))
        return RESULT_ORDER;
    return store_verify_row(snapshot->table, key, value, &snapshot->row);
}

/* A count, and then that many page numbers in falling order. */
static bool is_page_list(const MDB_val *value, size_t last_page) {
    size_t count = 0;
    size_t above = last_page + 1;
    const uint8_t *numbers = value->mv_data;
    if (value->mv_size < sizeof count) return false;
    memcpy(&count, numbers, sizeof count);
    if (count >= value->mv_size / sizeof count) return false;
    for (size_t i = 1; i <= count; i++) {
        size_t page = 0;
        memcpy(&page, numbers + i * sizeof page, sizeof page);
        if (page >= above || page < FIRST_DATA_PAGE) return false;
        above = page;
    }
    return true;
}

static int verify_free_pages(struct snapshot *snapshot) {
    MDB_envinfo information;
    mdb_env_info(snapshot->store->environment, &information);
    MDB_val key, value;
    int result = mdb_cursor_open(snapshot->transaction, FREE_PAGES_TABLE, &snapshot->cursor);
    while (!result && !(result = mdb_cursor_get(snapshot->cursor, &key, &value, MDB_NEXT)))
        if (!is_page_list(&value, information.me_last_pgno)) return RESULT_FAULT;
    return result == MDB_NOTFOUND ? 0 : RESULT_FAULT;
}

static int advance(void *context) {
    struct snapshot *snapshot = context;
    for (; snapshot->table < TABLE_COUNT; snapshot->table++, snapshot->rows_seen = 0) {
        MDB_dbi table = snapshot->store->tables[snapshot->table];
        MDB_val key, value;
        int result = snapshot->cursor ? 0 : mdb_cursor_open(snapshot->transaction, table, &snapshot->cursor);
        if (!result) result = mdb_cursor_get(snapshot->cursor, &key, &value, MDB_NEXT);
        if (!result) return accept_row(snapshot, &key, &value);
        if (result != MDB_NOTFOUND) return result < 0 ? result : RESULT_FAULT;

        MDB_stat statistics;
        if (mdb_stat(snapshot->transaction, table, &statistics) ||
            statistics.ms_entries != snapshot->rows_seen)
            return RESULT_ORDER;
        mdb_cursor_close(g_steal_pointer(&snapshot->cursor));
    }
    return verify_free_pages(snapshot);
}

bool snapshot_next(struct snapshot *snapshot, enum table *table, struct row *row, GError **error) {
    if (!store_explain(snapshot->store, store_guarded(advance, snapshot), error)) return false;
    *table = snapshot->table;
    *row = snapshot->row;
    return snapshot->table < TABLE_COUNT;
}

bool store_verify(struct store *store, GError **error) {
    struct snapshot *snapshot = snapshot_open(store);
    int result = snapshot ? 0 : RESULT_FAULT;
    while (!result && snapshot->table < TABLE_COUNT) result = store_guarded(advance, snapshot);
    snapshot_close(snapshot);
    return store_explain(store, result, error);
}
