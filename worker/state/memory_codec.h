/* A memory as its difference from another. */
#pragma once

#include "proto/state.pb-c.h"
#include "worker/expr/codec.h"
#include "worker/state/memory.h"

Pb__Memory *memory_encode(const struct memory *memory, const struct memory *reference,
                          struct expr_writer *writer, GArray *citations, struct arena *arena);
/* Turns a copy of the reference into the stored memory. After a failure it can only be released. */
bool memory_decode(struct memory *memory, const Pb__Memory *message, const struct expr_nodes *nodes,
                   struct blob_set *blobs, GArray *citations, GError **error);

/* Says what is wrong with a stored state. Returns false. */
static inline bool state_damaged(GError **error, const char *what) {
    return error_set(error, ERROR_DAMAGED, "a stored state has %s", what);
}
