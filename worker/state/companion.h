/* Something of the library's that goes with a state, and that forks share: its history, or its breakpoints.
 */
#pragma once

#include "common/arena.h"

struct companion;
struct expr_pool;

struct companion_kind {
    void (*free)(struct companion *companion);
    /* May be NULL. It need do nothing if it has already been called in this epoch. */
    void (*mark)(struct companion *companion, struct expr_pool *pool, uint64_t epoch);
    /* Its stored form, or NULL if it has none. */
    ProtobufCBinaryData (*pack)(const struct companion *companion, struct arena *arena);
};

struct companion {
    const struct companion_kind *kind;
    size_t references;
};

static inline struct companion *companion_share(struct companion *companion) {
    if (companion) companion->references++;
    return companion;
}

static inline void companion_release(struct companion *companion) {
    if (companion && --companion->references == 0) companion->kind->free(companion);
}
