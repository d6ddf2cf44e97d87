#include "worker/solver/trie.h"

#include <glib.h>
#include <string.h>

enum { MAX_WAITING = (32 / TRIE_DIGIT_BITS + 1) * TRIE_FAN };

void trie_release(struct trie *trie) {
    if (!trie || --trie->references) return;
    struct trie *dead[MAX_WAITING];
    dead[0] = trie;
    for (size_t count = 1; count;) {
        trie = dead[--count];
        for (unsigned i = 0; i < TRIE_FAN; i++)
            if (trie->children[i] && !--trie->children[i]->references) dead[count++] = trie->children[i];
        g_free(trie);
    }
}

static struct trie *unshared(struct trie *trie, size_t size) {
    if (trie->references == 1) return trie;
    trie->references--;
    struct trie *copy = memcpy(g_malloc(size), trie, size);
    copy->references = 1;
    for (unsigned i = 0; i < TRIE_FAN; i++) trie_share(copy->children[i]);
    return copy;
}

void *trie_write(struct trie **trie, uint32_t key, size_t record_size) {
    size_t size = sizeof **trie + record_size;
    for (uint32_t digits = key; *trie; trie = &(*trie)->children[digits % TRIE_FAN], digits /= TRIE_FAN) {
        *trie = unshared(*trie, size);
        (*trie)->stamp = 0;
        if ((*trie)->key == key) return (*trie)->record;
    }
    *trie = g_malloc(size);
    **trie = (struct trie){.key = key, .references = 1};
    return (*trie)->record;
}

void trie_visit_unshared(const struct trie *trie, const struct trie *other, trie_visitor *visit,
                         void *context) {
    const struct trie *ours[MAX_WAITING], *theirs[MAX_WAITING];
    ours[0] = trie;
    theirs[0] = other;
    for (size_t count = 1; count;) {
        trie = ours[--count];
        other = theirs[count];
        if (!trie || trie == other) continue;
        visit(context, trie->key, trie->record);
        for (unsigned i = 0; i < TRIE_FAN; i++) {
            ours[count] = trie->children[i];
            theirs[count++] = other ? other->children[i] : NULL;
        }
    }
}

void trie_visit_once(struct trie *trie, uint64_t stamp, trie_visitor *visit, void *context) {
    struct trie *waiting[MAX_WAITING];
    waiting[0] = trie;
    for (size_t count = 1; count;) {
        trie = waiting[--count];
        if (!trie || trie->stamp == stamp) continue;
        trie->stamp = stamp;
        visit(context, trie->key, trie->record);
        for (unsigned i = 0; i < TRIE_FAN; i++) waiting[count++] = trie->children[i];
    }
}
