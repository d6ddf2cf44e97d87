#include "coordinator/stash/blobs.h"

#include <assert.h>
#include <string.h>

struct change {
    struct blob_id id;
    int64_t references;
    bool is_offered;
    ProtobufCBinaryData content;
};

static struct key header_key(const struct job *job, const void *id) {
    struct key key = job_key(job);
    key_add_bytes(&key, id, BLOB_ID_SIZE);
    return key;
}

static struct key piece_key(const struct job *job, const void *id, uint64_t offset) {
    struct key key = header_key(job, id);
    key_add(&key, offset / BLOB_PIECE_SIZE, sizeof(uint32_t));
    return key;
}

static Pb__BlobHeader *read_header(struct job *job, const void *id) {
    struct catalog *catalog = job->catalog;
    struct key key = header_key(job, id);
    ProtobufCBinaryData value;
    if (!store_get(catalog->store, TABLE_BLOBS, &key, &value)) return NULL;
    return store_unpack(catalog->store, &pb__blob_header__descriptor, value, &catalog->scratch);
}

static struct change *change_of(struct job *job, const void *id) {
    struct change *change = g_hash_table_lookup(job->catalog->references, id);
    if (change) return change;
    change = ARENA_NEW(&job->catalog->scratch, struct change, 1);
    memcpy(&change->id, id, BLOB_ID_SIZE);
    g_hash_table_add(job->catalog->references, change);
    return change;
}

void blobs_offer(struct job *job, const struct blob_id *id, ProtobufCBinaryData content) {
    struct change *change = change_of(job, id);
    change->is_offered = true;
    change->content = content;
}

struct blob_id blobs_add(struct job *job, ProtobufCBinaryData content) {
    struct blob_id id = blob_id_of(content.data, content.len);
    blobs_offer(job, &id, content);
    change_of(job, &id)->references++;
    return id;
}

void blobs_cite(struct job *job, ProtobufCBinaryData id, int change) {
    if (id.len == BLOB_ID_SIZE) change_of(job, id.data)->references += change;
}

static void write_pieces(struct job *job, const struct blob_id *id, ProtobufCBinaryData content) {
    for (size_t offset = 0; offset < content.len; offset += BLOB_PIECE_SIZE) {
        struct key key = piece_key(job, id, offset);
        store_put(job->catalog->store, TABLE_PIECES, &key, content.data + offset,
                  MIN(content.len - offset, (size_t)BLOB_PIECE_SIZE));
    }
    job->record->bytes += content.len;
}

static void delete_pieces(struct job *job, const struct blob_id *id, uint64_t size) {
    for (uint64_t offset = 0; offset < size; offset += BLOB_PIECE_SIZE) {
        struct key key = piece_key(job, id, offset);
        store_delete(job->catalog->store, TABLE_PIECES, &key);
    }
    job->record->bytes -= size;
}

static void apply(struct job *job, const struct change *change) {
    struct store *store = job->catalog->store;
    Pb__BlobHeader fresh = PB__BLOB_HEADER__INIT;
    Pb__BlobHeader *header = read_header(job, &change->id);
    if (!header && change->is_offered) {
        header = &fresh;
        header->size = change->content.len;
        write_pieces(job, &change->id, change->content);
    }
    if (!header || (int64_t)header->references + change->references < 0) {
        store_report_damage(store, "a blob is missing");
        return;
    }
    header->references += change->references;
    struct key key = header_key(job, &change->id);
    if (header->references) {
        store_put_message(store, TABLE_BLOBS, &key, &header->base);
    } else {
        store_delete(store, TABLE_BLOBS, &key);
        delete_pieces(job, &change->id, header->size);
    }
    job_touch(job);
}

void blobs_settle(struct job *job) {
    GHashTableIter changes;
    g_hash_table_iter_init(&changes, job->catalog->references);
    for (gpointer next; g_hash_table_iter_next(&changes, &next, NULL);) {
        const struct change *change = next;
        if (change->references) apply(job, change);
    }
    g_hash_table_remove_all(job->catalog->references);
}

bool blobs_size(struct job *job, ProtobufCBinaryData id, uint64_t *size) {
    const Pb__BlobHeader *header = id.len == BLOB_ID_SIZE ? read_header(job, id.data) : NULL;
    if (header) *size = header->size;
    return header != NULL;
}

ProtobufCBinaryData blobs_read(struct job *job, ProtobufCBinaryData id, uint64_t size, uint64_t offset,
                               size_t limit, struct arena *arena) {
    assert(offset <= size);
    ProtobufCBinaryData part = {MIN(size - offset, limit), NULL};
    part.data = arena_allocate(arena, part.len, 1);
    for (size_t done = 0; done < part.len;) {
        struct key key = piece_key(job, id.data, offset + done);
        size_t skipped = (offset + done) % BLOB_PIECE_SIZE;
        ProtobufCBinaryData piece;
        if (!store_get(job->catalog->store, TABLE_PIECES, &key, &piece) || piece.len <= skipped) {
            store_report_damage(job->catalog->store, "part of a blob is missing");
            break;
        }
        size_t taken = MIN(piece.len - skipped, part.len - done);
        memcpy(part.data + done, piece.data + skipped, taken);
        done += taken;
    }
    return part;
}
