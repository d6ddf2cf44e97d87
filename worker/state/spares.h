/* Freed blocks of one size, kept for reuse. Every step frees and takes pages and states, and at their sizes
 * malloc has no such cache of its own. */
#pragma once

#include <glib.h>

/* Sanitizers must see each block freed. */
#ifdef WARREN_SANITIZED
enum { SPARES_LIMIT = 0 };
#else
enum { SPARES_LIMIT = 64 };
#endif

/* A zeroed struct has none. */
struct spares {
    int count;
    void *blocks[SPARES_LIMIT + 1];
};

static inline void *spares_take(struct spares *spares, size_t size) {
    return spares->count ? spares->blocks[--spares->count] : g_malloc(size);
}

static inline void spares_give(struct spares *spares, void *block) {
    if (spares->count < SPARES_LIMIT)
        spares->blocks[spares->count++] = block;
    else
        g_free(block);
}

static inline void spares_release(struct spares *spares) {
    while (spares->count) g_free(spares->blocks[--spares->count]);
}
