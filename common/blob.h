/* Blobs are a job's content-addressed bytes: its files, and what many of its states share. */
#pragma once

#include "common/error.h"

#include <protobuf-c/protobuf-c.h>

enum { BLOB_ID_SIZE = 16 };

struct blob_id {
    uint8_t bytes[BLOB_ID_SIZE];
};

struct blob_id blob_id_of(const void *data, size_t size);
/* False if the field is not the size of an id. */
bool blob_id_parse(struct blob_id *id, ProtobufCBinaryData field, GError **error);
/* For a GHashTable keyed by `struct blob_id *`. */
guint blob_id_hash(gconstpointer id);
gboolean blob_id_equal(gconstpointer left, gconstpointer right);

struct blob {
    struct blob_id id;
    const uint8_t *data;
    size_t size;
    GBytes *bytes; /* owns `data` */
};

/* The blobs of one job that this process has at hand, and the way to get the others. */
struct blob_set;

/* Returns owned bytes, or NULL and an error. */
typedef GBytes *blob_fetcher(void *context, const struct blob_id *id, GError **error);

/* `fetch` is NULL if the set has nowhere to turn. */
struct blob_set *blob_set_new(blob_fetcher *fetch, void *context);
void blob_set_free(struct blob_set *set);
/* Exchanges the set's fetcher and its context with these. */
void blob_set_swap_fetcher(struct blob_set *set, blob_fetcher **fetch, void **context);

/* Consumes `bytes`. The result is borrowed for the life of the set, as is that of blob_set_get. */
const struct blob *blob_set_add(struct blob_set *set, GBytes *bytes);
const struct blob *blob_set_get(struct blob_set *set, ProtobufCBinaryData id, GError **error);
/* For a blob that is needed once: returns owned bytes, which the set does not keep. */
GBytes *blob_set_read(struct blob_set *set, ProtobufCBinaryData id, GError **error);
