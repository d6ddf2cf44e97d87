/* Persistent maps from 32-bit keys to small plain records: a copy is one increment, and a write copies only
 * the shared nodes on its way down.
 *
 * Every node holds one entry. A key's digits, lowest first, lead to it, and it never moves. NULL is empty. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { TRIE_DIGIT_BITS = 2, TRIE_FAN = 1 << TRIE_DIGIT_BITS };

struct trie {
    uint32_t key, references;
    uint64_t stamp; /* of the last trie_visit_once */
    struct trie *children[TRIE_FAN];
    uint64_t record[];
};

typedef void trie_visitor(void *context, uint32_t key, const void *record);

static inline struct trie *trie_share(struct trie *trie) {
    if (trie) trie->references++;
    return trie;
}
void trie_release(struct trie *trie);

/* Borrowed until the next write. NULL if the key is absent. */
static inline const void *trie_find(const struct trie *trie, uint32_t key) {
    for (uint32_t digits = key; trie; trie = trie->children[digits % TRIE_FAN], digits /= TRIE_FAN)
        if (trie->key == key) return trie->record;
    return NULL;
}
/* The key's record, for writing. A new one is left for the caller to fill in. */
void *trie_write(struct trie **trie, uint32_t key, size_t record_size);

/* Visits the entries of `trie`, but for those in subtrees that it shares with `other`, which may be NULL. */
void trie_visit_unshared(const struct trie *trie, const struct trie *other, trie_visitor *visit,
                         void *context);
/* Visits the entries that no earlier visit with this nonzero stamp has reached through any map. */
void trie_visit_once(struct trie *trie, uint64_t stamp, trie_visitor *visit, void *context);
