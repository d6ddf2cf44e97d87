#include "worker/expr/walk.h"

#include <glib.h>
#include <string.h>

enum { MIN_CAPACITY = 256 };

void expr_memo_release(struct expr_memo *memo) {
    g_free(memo->entries);
    *memo = (struct expr_memo){0};
}

void expr_memo_grow(struct expr_memo *memo, uint32_t id) {
    size_t capacity = MAX((size_t)id + id / 2 + 1, MIN_CAPACITY);
    /* Fresh zero pages cost nothing until they are used, and a memo is often sparse. */
    struct expr_memo_entry *entries = g_new0(struct expr_memo_entry, capacity);
    if (memo->capacity) memcpy(entries, memo->entries, memo->capacity * sizeof *entries);
    g_free(memo->entries);
    memo->entries = entries;
    memo->capacity = capacity;
}

void expr_walk_release(struct expr_walk *walk) {
    g_free((void *)walk->terms);
    *walk = (struct expr_walk){0};
}

void expr_walk_grow(struct expr_walk *walk) {
    walk->capacity = MAX(2 * walk->capacity, MIN_CAPACITY);
    walk->terms = g_renew(const struct expr *, walk->terms, walk->capacity);
}
