/* The content of a stash: an immutable, balanced tree whose leaves are runs of states.
 *
 *                 (1,000,003)
 *                /           \
 *     shelf 7, 0..999,999    [state, state, state]
 *
 * A leaf holds a few handles, or names a range of one of a coordinator's lists. Sharing a rope is free, and
 * joining, cutting and indexing take logarithmic time. The empty rope is NULL. */
#pragma once

#include "client/lib/api/handles.h"

struct shelf; /* depot.h */

struct rope {
    size_t references;
    size_t count, unexplored; /* its states, and those of them whose category is ACTIVE */
    unsigned height;          /* 0 for a leaf */
    struct rope *left, *right;

    /* Of a leaf. */
    Pb__Category category;
    struct shelf *shelf; /* with the index of its first state there; or NULL, for `states` */
    size_t first;
    struct warren_state *states[];
};

static inline size_t rope_count(const struct rope *rope) { return rope ? rope->count : 0; }
static inline size_t rope_unexplored(const struct rope *rope) { return rope ? rope->unexplored : 0; }

/* Each state has the category that its handle has now. */
struct rope *rope_of(struct warren_state *const *states, size_t count);
struct rope *rope_on_shelf(struct shelf *shelf, size_t first, size_t count, Pb__Category category);
struct rope *rope_share(struct rope *rope);
void rope_release(struct rope *rope);

/* Consumes both. */
struct rope *rope_join(struct rope *left, struct rope *right);
/* Consumes `more`. */
static inline void rope_append(struct rope **rope, struct rope *more) { *rope = rope_join(*rope, more); }
/* As much of the range as it has. */
struct rope *rope_slice(struct rope *rope, size_t first, size_t count);

/* The leaf with that state. `*index` becomes the state's index in it. */
const struct rope *rope_leaf(const struct rope *rope, size_t *index);
/* The state is owned, and fetched if need be. */
struct warren_error *rope_get(struct warren_state **state, const struct rope *rope, size_t index);

/* Runs the statement that follows for each leaf. */
// NOLINTBEGIN(bugprone-macro-parentheses): `leaf` is a name that it declares
#define ROPE_EACH_LEAF(leaf, whole)                                               \
    for (size_t start_ = 0; start_ < rope_count(whole);)                          \
        for (const struct rope *leaf = rope_leaf(whole, &(size_t){start_}); leaf; \
             start_ += leaf->count, leaf = NULL)
// NOLINTEND(bugprone-macro-parentheses)

typedef struct rope owned_rope;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(owned_rope, rope_release)
