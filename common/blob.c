#include "common/blob.h"

#include <string.h>
#include <xxhash.h>

struct blob_set {
    GHashTable *blobs; /* struct blob_id * -> struct blob * */
    blob_fetcher *fetch;
    void *context;
};

struct blob_id blob_id_of(const void *data, size_t size) {
    XXH128_canonical_t canonical;
    XXH128_canonicalFromHash(&canonical, XXH3_128bits(data, size));
    struct blob_id id;
    memcpy(id.bytes, canonical.digest, sizeof id.bytes);
    return id;
}

bool blob_id_parse(struct blob_id *id, ProtobufCBinaryData field, GError **error) {
    if (field.len != BLOB_ID_SIZE) {
        error_set(error, ERROR_DAMAGED, "a blob's id has %zu bytes", field.len);
        return false;
    }
    memcpy(id->bytes, field.data, BLOB_ID_SIZE);
    return true;
}

guint blob_id_hash(gconstpointer id) {
    guint hash = 0;
    memcpy(&hash, id, sizeof hash);
    return hash;
}

gboolean blob_id_equal(gconstpointer left, gconstpointer right) {
    return memcmp(left, right, BLOB_ID_SIZE) == 0;
}

static void blob_free(gpointer data) {
    struct blob *blob = data;
    g_bytes_unref(blob->bytes);
    g_free(blob);
}

struct blob_set *blob_set_new(blob_fetcher *fetch, void *context) {
    struct blob_set *set = g_new(struct blob_set, 1);
    *set = (struct blob_set){g_hash_table_new_full(blob_id_hash, blob_id_equal, NULL, blob_free), fetch,
                             context};
    return set;
}

void blob_set_free(struct blob_set *set) {
    if (!set) return;
    g_hash_table_unref(set->blobs);
    g_free(set);
}

void blob_set_swap_fetcher(struct blob_set *set, blob_fetcher **fetch, void **context) {
    struct blob_set old = *set;
    set->fetch = *fetch;
    set->context = *context;
    *fetch = old.fetch;
    *context = old.context;
}

static struct blob_id id_of_bytes(GBytes *bytes) {
    return blob_id_of(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
}

static const struct blob *keep(struct blob_set *set, const struct blob_id *id, GBytes *bytes) {
    struct blob *blob = g_hash_table_lookup(set->blobs, id);
    if (blob) {
        g_bytes_unref(bytes);
        return blob;
    }
    blob = g_new(struct blob, 1);
    *blob = (struct blob){*id, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), bytes};
    g_hash_table_insert(set->blobs, &blob->id, blob);
    return blob;
}

const struct blob *blob_set_add(struct blob_set *set, GBytes *bytes) {
    struct blob_id id = id_of_bytes(bytes);
    return keep(set, &id, bytes);
}

static GBytes *read_blob(struct blob_set *set, const struct blob_id *id, GError **error) {
    const struct blob *kept = g_hash_table_lookup(set->blobs, id);
    if (kept) return g_bytes_ref(kept->bytes);
    if (!set->fetch) {
        error_set(error, ERROR_DAMAGED, "the job lacks a blob that it needs");
        return NULL;
    }
    g_autoptr(GBytes) bytes = set->fetch(set->context, id, error);
    if (!bytes) return NULL;
    struct blob_id actual = id_of_bytes(bytes);
    if (blob_id_equal(&actual, id)) return g_steal_pointer(&bytes);
    error_set(error, ERROR_DAMAGED, "a blob's bytes do not match its id");
    return NULL;
}

GBytes *blob_set_read(struct blob_set *set, ProtobufCBinaryData id, GError **error) {
    struct blob_id parsed;
    return blob_id_parse(&parsed, id, error) ? read_blob(set, &parsed, error) : NULL;
}

const struct blob *blob_set_get(struct blob_set *set, ProtobufCBinaryData id, GError **error) {
    struct blob_id parsed;
    GBytes *bytes = blob_id_parse(&parsed, id, error) ? read_blob(set, &parsed, error) : NULL;
    return bytes ? keep(set, &parsed, bytes) : NULL;
}
