/* Many bytes of a model at once. Paths that end one after another mostly agree, so the last model is kept as
 * an array, and only what differs is looked up. */
#include "worker/solver/path_internal.h"

enum { FEW_BYTES = 256 };

struct listing {
    struct trie *runs, *variables; /* those of the last path; only their numbers and values are read */
    const struct path *path;       /* during a call */
    uint32_t count;
    uint8_t *bytes;
};

void listing_free(struct listing *listing) {
    if (!listing) return;
    trie_release(listing->runs);
    trie_release(listing->variables);
    g_free(listing->bytes);
    g_free(listing);
}

static void look_up(void *context, uint32_t number, G_GNUC_UNUSED const void *record) {
    struct listing *listing = context;
    listing->bytes[number] = path_model_byte(listing->path, number);
}

static void hold(struct trie **holder, struct trie *trie) {
    trie_share(trie);
    trie_release(*holder);
    *holder = trie;
}

void path_model_bytes(const struct path *path, uint32_t first, uint32_t count, uint8_t *bytes) {
    if (count < FEW_BYTES) {
        for (uint32_t i = 0; i < count; i++) bytes[i] = path_model_byte(path, first + i);
        return;
    }
    if (!path->solver->listing) path->solver->listing = g_new0(struct listing, 1);
    struct listing *listing = path->solver->listing;
    listing->path = path;
    if (listing->runs == path->runs && listing->count == path->variable_count) {
        trie_visit_unshared(path->variables, listing->variables, look_up, listing);
        trie_visit_unshared(listing->variables, path->variables, look_up, listing);
    } else {
        listing->count = path->variable_count;
        listing->bytes = g_realloc(listing->bytes, listing->count);
        for (uint32_t number = 0; number < listing->count; number++) look_up(listing, number, NULL);
    }
    hold(&listing->runs, path->runs);
    hold(&listing->variables, path->variables);
    g_assert((uint64_t)first + count <= listing->count);
    memcpy(bytes, listing->bytes + first, count);
}
