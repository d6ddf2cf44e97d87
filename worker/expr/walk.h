/* Walks over terms without recursion, and the side tables that they fill.
 *
 *     expr_walk_start(&walk, root);
 *     for (const struct expr *term; (term = expr_walk_next(&walk, &memo));)
 *         expr_memo_add(&memo, term)->number = ...; // every operand is in the memo by now
 *
 * A zeroed memo or walk is empty and ready. */
#pragma once

#include "worker/expr/expr.h"

union expr_note {
    uint64_t number;
    void *pointer;
    const struct expr *term;
};

/* A note for each of some terms of one pool. Clear it after a sweep. */
struct expr_memo {
    struct expr_memo_entry {
        uint64_t stamp; /* one more than `clears` while the note counts */
        union expr_note note;
    } * entries;
    size_t capacity;
    uint64_t clears;
};

void expr_memo_release(struct expr_memo *memo);
void expr_memo_grow(struct expr_memo *memo, uint32_t id);

static inline void expr_memo_clear(struct expr_memo *memo) { memo->clears++; }

/* NULL if the term has no note. Notes are borrowed until the next expr_memo_add. */
static inline union expr_note *expr_memo_find(const struct expr_memo *memo, const struct expr *term) {
    if (term->id >= memo->capacity || memo->entries[term->id].stamp != memo->clears + 1) return NULL;
    return &memo->entries[term->id].note;
}

/* The note of a term that is known to have one. */
static inline union expr_note expr_memo_get(const struct expr_memo *memo, const struct expr *term) {
    return memo->entries[term->id].note;
}

/* Returns the note for the caller to fill in. */
static inline union expr_note *expr_memo_add(struct expr_memo *memo, const struct expr *term) {
    if (term->id >= memo->capacity) expr_memo_grow(memo, term->id);
    memo->entries[term->id].stamp = memo->clears + 1;
    return &memo->entries[term->id].note;
}

/* A stack of the terms still to be visited. */
struct expr_walk {
    const struct expr **terms;
    size_t count, capacity;
};

void expr_walk_release(struct expr_walk *walk);
void expr_walk_grow(struct expr_walk *walk);

static inline void expr_walk_push(struct expr_walk *walk, const struct expr *term) {
    if (walk->count == walk->capacity) expr_walk_grow(walk);
    walk->terms[walk->count++] = term;
}

/* Abandons what was left of the last walk. */
static inline void expr_walk_start(struct expr_walk *walk, const struct expr *root) {
    walk->count = 0;
    expr_walk_push(walk, root);
}

/* Says that a walk need not look below `term`. It may be asked more than once about a term. */
typedef bool expr_walk_pruner(void *context, const struct expr *term);

/* The next term that is not in `done`, and either has all its operands there or is pruned; NULL at the end.
 * The caller adds it to `done`. */
static inline const struct expr *expr_walk_next_pruned(struct expr_walk *walk, const struct expr_memo *done,
                                                       expr_walk_pruner *prune, void *context) {
    while (walk->count) {
        size_t count = walk->count;
        const struct expr *term = walk->terms[count - 1];
        bool is_done = expr_memo_find(done, term);
        if (!is_done && !(prune && prune(context, term)))
            for (unsigned i = term->operand_count; i--;)
                if (!expr_memo_find(done, term->operands[i])) expr_walk_push(walk, term->operands[i]);
        if (walk->count > count) continue;
        walk->count--;
        if (!is_done) return term;
    }
    return NULL;
}

static inline const struct expr *expr_walk_next(struct expr_walk *walk, const struct expr_memo *done) {
    return expr_walk_next_pruned(walk, done, NULL, NULL);
}
