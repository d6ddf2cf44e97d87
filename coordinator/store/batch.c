/* Reading and writing rows, and ending batches. */
#include "coordinator/store/guard.h"
#include "coordinator/store/internal.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <xxhash.h>

enum { ROOM_TO_GO_ON = 2 << 20 };

struct guarded_call {
    int (*operation)(void *context);
    void *context;
    int result;
};

static void make_call(void *context) {
    struct guarded_call *call = context;
    call->result = call->operation(call->context);
}

int store_guarded(int (*operation)(void *context), void *context) {
    struct guarded_call call = {operation, context, 0};
    return guard_run(make_call, &call) ? call.result : RESULT_FAULT;
}

static bool set_damage(const struct store *store, const char *what, GError **error) {
    return error_set(error, ERROR_DAMAGED, "the store %s is damaged: %s", store->folder.path, what);
}

bool store_explain(const struct store *store, int result, GError **error) {
    switch (result) {
    case 0: return true;
    case RESULT_FAULT: return set_damage(store, "a page of data.mdb makes no sense", error);
    case RESULT_CHECKSUM: return set_damage(store, "a record does not match its checksum", error);
    case RESULT_ORDER: return set_damage(store, "records are missing or out of order", error);
    case RESULT_STALE: return set_damage(store, "its latest changes are missing", error);
    case MDB_NOTFOUND: return set_damage(store, "a record is missing", error);
    default: break;
    }
    if (result < 0 && result != MDB_MAP_FULL && result != MDB_TXN_FULL)
        return set_damage(store, mdb_strerror(result), error);
    /* LMDB reports a short write, which is how a disk usually fills, as EIO. */
    const char *cause =
        result == EIO || result == ENOSPC ? "the disk is full or failing" : mdb_strerror(result);
    return error_set(error, ERROR_SYSTEM, "cannot write the store %s: %s", store->folder.path, cause);
}

static uint64_t checksum(enum table table, const MDB_val *key, const void *value, size_t size) {
    uint64_t seed = XXH3_64bits_withSeed(key->mv_data, key->mv_size, table);
    return GUINT64_TO_LE(XXH3_64bits_withSeed(value, size, seed));
}

int store_verify_row(enum table table, const MDB_val *key, const MDB_val *value, struct row *row) {
    if (value->mv_size < CHECKSUM_SIZE ||
        !key_parse(&row->key, (ProtobufCBinaryData){key->mv_size, key->mv_data}))
        return RESULT_CHECKSUM;
    row->value = (ProtobufCBinaryData){value->mv_size - CHECKSUM_SIZE, value->mv_data};
    uint64_t expected = checksum(table, key, row->value.data, row->value.len);
    return memcmp(&expected, row->value.data + row->value.len, CHECKSUM_SIZE) == 0 ? 0 : RESULT_CHECKSUM;
}

/* One operation on one row. */
struct access {
    struct store *store;
    enum table table;
    const struct key *key;
    enum { GET, SEEK, SEEK_AFTER, PUT, DELETE } kind;
    struct row *found;
    const ProtobufCMessage *message; /* what to put, or else: */
    const void *bytes;
    size_t size;
};

static int put(const struct access *access, MDB_cursor *cursor, MDB_val *key) {
    MDB_val value = {access->size + CHECKSUM_SIZE, NULL};
    MDB_val stored_key = *key;
    int result = mdb_cursor_put(cursor, &stored_key, &value, MDB_RESERVE);
    if (result) return result;
    uint8_t *place = value.mv_data;
    if (access->message)
        protobuf_c_message_pack(access->message, place);
    else if (access->size)
        memcpy(place, access->bytes, access->size);
    uint64_t sum = checksum(access->table, key, place, access->size);
    memcpy(place + access->size, &sum, CHECKSUM_SIZE);
    return 0;
}

static int perform(void *context) {
    const struct access *access = context;
    struct store *store = access->store;
    MDB_cursor **cursor = &store->cursors[access->table];
    int result = store->batch ? 0 : mdb_txn_begin(store->environment, NULL, 0, &store->batch);
    if (!result && !*cursor) result = mdb_cursor_open(store->batch, store->tables[access->table], cursor);
    if (result) return result;

    MDB_val key = {access->key->size, (void *)access->key->bytes};
    MDB_val value = {0};
    if (access->kind == PUT) return put(access, *cursor, &key);
    bool is_exact = access->kind == GET || access->kind == DELETE;
    result = mdb_cursor_get(*cursor, &key, &value, is_exact ? MDB_SET : MDB_SET_RANGE);
    if (result) return result;
    if (access->kind == DELETE) return mdb_cursor_del(*cursor, 0);
    if (access->kind == SEEK_AFTER && key.mv_size == access->key->size &&
        memcmp(key.mv_data, access->key->bytes, key.mv_size) == 0)
        result = mdb_cursor_get(*cursor, &key, &value, MDB_NEXT);
    return result ? result : store_verify_row(access->table, &key, &value, access->found);
}

static bool attempt(struct access access) {
    struct store *store = access.store;
    if (store->failure) return false;
    int result = store_guarded(perform, &access);
    if (!access.found) store->batch_size += access.key->size + access.size + CHECKSUM_SIZE;
    return !(result == MDB_NOTFOUND && access.found) && store_explain(store, result, &store->failure);
}

bool store_get(struct store *store, enum table table, const struct key *key, ProtobufCBinaryData *value) {
    struct row row;
    if (!attempt((struct access){store, table, key, GET, .found = &row})) return false;
    *value = row.value;
    return true;
}

static bool has_prefix(const struct key *key, const struct key *model, size_t prefix) {
    return key->size >= prefix && memcmp(key->bytes, model->bytes, prefix) == 0;
}

bool store_seek(struct store *store, enum table table, const struct key *from, size_t prefix,
                struct row *row) {
    struct key start = *from;
    return attempt((struct access){store, table, &start, SEEK, .found = row}) &&
           has_prefix(&row->key, &start, prefix);
}

bool store_next(struct store *store, enum table table, size_t prefix, struct row *row) {
    struct key start = row->key;
    return attempt((struct access){store, table, &start, SEEK_AFTER, .found = row}) &&
           has_prefix(&row->key, &start, prefix);
}

void store_put(struct store *store, enum table table, const struct key *key, const void *value, size_t size) {
    attempt((struct access){store, table, key, PUT, .bytes = value, .size = size});
}

void store_put_message(struct store *store, enum table table, const struct key *key,
                       const ProtobufCMessage *message) {
    size_t size = protobuf_c_message_get_packed_size(message);
    attempt((struct access){store, table, key, PUT, .message = message, .size = size});
}

void store_delete(struct store *store, enum table table, const struct key *key) {
    attempt((struct access){store, table, key, .kind = DELETE});
}

void *store_unpack(struct store *store, const ProtobufCMessageDescriptor *type, ProtobufCBinaryData value,
                   struct arena *arena) {
    void *message = arena_unpack(arena, type, value.data, value.len);
    if (!message) store_report_damage(store, "a record cannot be decoded");
    return message;
}

void store_report_damage(struct store *store, const char *what) {
    if (!store->failure) set_damage(store, what, &store->failure);
}

bool store_failed(const struct store *store) { return store->failure != NULL; }

size_t store_batch_size(const struct store *store) { return store->batch_size; }

static int abort_transaction(void *context) {
    mdb_txn_abort(context);
    return 0;
}

/* The number of each commit is also kept beside the tables' roots, where an older set of roots would show. */
#define SEAL_KEY ((MDB_val){sizeof "commits" - 1, "commits"})

static int seal(void *context) {
    const struct store *store = context;
    uint64_t commits = GUINT64_TO_BE(mdb_txn_id(store->batch));
    return mdb_put(store->batch, store->roots, &SEAL_KEY, &(MDB_val){sizeof commits, &commits}, 0);
}

int store_check_seal(const struct store *store) {
    uint64_t commits = mdb_txn_id(store->batch) - 1;
    uint64_t expected = GUINT64_TO_BE(commits);
    const struct extent *marked = &store->folder.extent;
    MDB_envinfo information;
    mdb_env_info(store->environment, &information);
    if (commits == marked->commits && information.me_last_pgno != marked->last_page) return RESULT_FAULT;
    MDB_val sealed;
    bool is_latest =
        commits >= marked->commits && mdb_get(store->batch, store->roots, &SEAL_KEY, &sealed) == 0 &&
        sealed.mv_size == sizeof expected && memcmp(sealed.mv_data, &expected, sizeof expected) == 0;
    return is_latest ? 0 : RESULT_STALE;
}

static int commit_transaction(void *context) { return mdb_txn_commit(context); }

void store_abort(struct store *store) {
    if (store->batch) store_guarded(abort_transaction, g_steal_pointer(&store->batch));
    memset(store->cursors, 0, sizeof store->cursors); /* LMDB frees them with their transaction */
    store->batch_size = 0;
    g_clear_error(&store->failure);
}

static void record_commit(struct store *store) {
    MDB_envinfo information;
    int data = -1;
    struct stat status;
    mdb_env_info(store->environment, &information);
    mdb_env_get_fd(store->environment, &data);
    if (fstat(data, &status) == 0)
        folder_record(&store->folder,
                      (struct extent){information.me_last_txnid, information.me_last_pgno, status.st_size});
    if (store->is_durable && !store->has_tried_reserve) {
        store->has_tried_reserve = true;
        folder_reserve(&store->folder, ROOM_TO_GO_ON);
    }
}

static void time_commit(struct commit_times *times, int64_t microseconds) {
    unsigned class = 0;
    while (class < COMMIT_CLASSES - 1 && microseconds > COMMIT_BOUND_MICROSECONDS(class)) class ++;
    times->counts[class]++;
    times->microseconds += microseconds;
}

const struct commit_times *store_commit_times(const struct store *store) { return &store->commit_times; }

bool store_commit(struct store *store, GError **error) {
    int64_t start = g_get_monotonic_time();
    if (!store->failure && store->batch_size)
        store_explain(store, store_guarded(seal, store), &store->failure);
    if (!store->failure && store->batch)
        store_explain(store, store_guarded(commit_transaction, g_steal_pointer(&store->batch)),
                      &store->failure);
    GError *failure = g_steal_pointer(&store->failure);
    if (!failure && store->batch_size) {
        record_commit(store);
        time_commit(&store->commit_times, g_get_monotonic_time() - start);
    }
    if (failure && failure->code == ERROR_SYSTEM) {
        store->failed_batch_size = store->batch_size;
        store->has_tried_reserve = true;
        folder_release_reserve(&store->folder);
    }
    store_abort(store);
    if (failure) g_propagate_error(error, failure);
    return !failure;
}

bool store_has_room(struct store *store) {
    return folder_reserve(&store->folder, ROOM_TO_GO_ON + store->failed_batch_size);
}
