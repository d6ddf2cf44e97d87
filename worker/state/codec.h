/* States to records (proto/state.proto) and back. */
#pragma once

#include "worker/state/driver.h"

/* Remembers the job's checkpoints, so that each is stored and loaded once. */
struct state_codec;

/* Borrows both. */
struct state_codec *state_codec_new(struct driver *driver, struct blob_set *blobs);
void state_codec_free(struct state_codec *codec);
/* Without one of these, a state is read without its history. It returns NULL if the bytes are damaged. */
typedef struct companion *history_unpacker(ProtobufCBinaryData packed, struct arena *arena);
void state_codec_keep_history(struct state_codec *codec, history_unpacker *unpack);
void state_codec_mark(const struct state_codec *codec);
/* For records that go to another store: each checkpoint's blobs are then cited with their data once more. */
void state_codec_forget(struct state_codec *codec);

/* A blob that a record needs, beyond the job's files. */
struct citation {
    struct blob_id id;
    ProtobufCBinaryData data; /* empty if the record's ancestors have cited it */
};

/* Both append to `citations`, an array of struct citation. The record and the data are allocated in `arena`.
 */
ProtobufCBinaryData state_encode(struct state_codec *codec, const struct state *state, GArray *citations,
                                 struct arena *arena);
/* Returns an owned state. The record may be damaged. */
struct state *state_decode(struct state_codec *codec, const uint8_t *record, size_t size, GArray *citations,
                           GError **error);
/* The same, but a state that has a trail keeps it. */
struct state *state_decode_with_trail(struct state_codec *codec, const uint8_t *record, size_t size,
                                      GArray *citations, GError **error);
