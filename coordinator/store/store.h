/* The tables of one store, over LMDB, for one thread of one process at a time.
 *
 * All reads and writes belong to the current *batch*, which begins by itself and ends with store_commit or
 * store_abort. A failure is sticky: the rest of the batch reads nothing and writes nothing, and store_commit
 * reports it. So callers check once a batch, not once a call.
 *
 * Each value is stored with a checksum of its table, key and bytes, which every read verifies. */
#pragma once

#include "common/arena.h"
#include "common/error.h"

/* The numbers are part of the format. */
#define STORE_TABLES(X)       \
    X(TABLE_HEADER, header)   \
    X(TABLE_JOBS, jobs)       \
    X(TABLE_ENTRIES, entries) \
    X(TABLE_STATES, states)   \
    X(TABLE_BLOBS, blobs)     \
    X(TABLE_PIECES, pieces)   \
    X(TABLE_TALLIES, tallies)

enum table {
#define X(constant, name) constant,
    STORE_TABLES(X)
#undef X
        TABLE_COUNT
};

enum { STORE_KEY_LIMIT = 32 };

struct key {
    size_t size;
    uint8_t bytes[STORE_KEY_LIMIT];
};

/* Appends `number` in `size` bytes, big-endian so that keys sort as their numbers do. */
void key_add(struct key *key, uint64_t number, size_t size);
void key_add_bytes(struct key *key, const void *bytes, size_t size);
uint64_t key_number(const struct key *key, size_t offset, size_t size);
/* False if `bytes` are too many for a key. */
bool key_parse(struct key *key, ProtobufCBinaryData bytes);

struct row {
    struct key key;
    ProtobufCBinaryData value; /* borrowed until the next write or the end of the batch */
};

struct store;

enum store_mode {
    STORE_OPEN,    /* it must exist */
    STORE_ENSURE,  /* it is made if the folder is missing or empty */
    STORE_CREATE,  /* likewise, but it must not exist; it is no store until store_make_durable */
    STORE_SCRATCH, /* in a new folder of its own; nothing is flushed to disk before store_make_durable */
};

/* Changes nothing in an existing store, or in a folder that is not one. */
struct store *store_open(const char *path, enum store_mode mode, GError **error);
void store_close(struct store *store);
/* Closes the store and deletes it with its folder. */
void store_destroy(struct store *store);
/* Deletes the store at `path` if it is this user's, a scratch store, and its process is gone. */
void store_sweep(const char *path);
bool store_make_durable(struct store *store, GError **error);
uint64_t store_size(const struct store *store);

bool store_get(struct store *store, enum table table, const struct key *key, ProtobufCBinaryData *value);
/* Finds the first row at or after `from` whose key begins with the first `prefix` bytes of `from`. */
bool store_seek(struct store *store, enum table table, const struct key *from, size_t prefix,
                struct row *row);
/* Likewise, but strictly after `row`, which it replaces. */
bool store_next(struct store *store, enum table table, size_t prefix, struct row *row);
void store_put(struct store *store, enum table table, const struct key *key, const void *value, size_t size);
void store_put_message(struct store *store, enum table table, const struct key *key,
                       const ProtobufCMessage *message);
/* The key must be there. */
void store_delete(struct store *store, enum table table, const struct key *key);
/* NULL, and the batch fails, if `value` is no such message. */
void *store_unpack(struct store *store, const ProtobufCMessageDescriptor *type, ProtobufCBinaryData value,
                   struct arena *arena);

/* Fails the batch: something that must be in the store is not. */
void store_report_damage(struct store *store, const char *what);
bool store_failed(const struct store *store);
/* Bytes written in this batch. */
size_t store_batch_size(const struct store *store);
/* On false the batch is undone. ERROR_SYSTEM, such as a full disk, may pass; ERROR_DAMAGED will not. */
bool store_commit(struct store *store, GError **error);
void store_abort(struct store *store);
/* The commits that wrote something, by how long they took. Class N has those of more than the bound of class
 * N - 1 and at most its own; the last has no bound. */
enum { COMMIT_CLASSES = 18 };
#define COMMIT_BOUND_MICROSECONDS(class) (INT64_C(125) << (class))
struct commit_times {
    uint64_t counts[COMMIT_CLASSES], microseconds;
};
const struct commit_times *store_commit_times(const struct store *store);
/* After a failed commit: whether there is now enough room on the disk to try again. */
bool store_has_room(struct store *store);

/* All rows as of the last commit, table by table. While one is open, freed space is not reused. */
struct snapshot;
/* NULL if too many are open. */
struct snapshot *snapshot_open(struct store *store);
/* False at the end, and on damage, which sets `error`. The value is borrowed until the snapshot is closed. */
bool snapshot_next(struct snapshot *snapshot, enum table *table, struct row *row, GError **error);
void snapshot_close(struct snapshot *snapshot);
