#include "client/lib/manager/rope.h"

#include "client/lib/manager/depot.h"

enum { LEAF_STATES = 64 };

struct rope *rope_share(struct rope *rope) {
    if (rope) rope->references++;
    return rope;
}

static struct rope *new_leaf(size_t count, Pb__Category category, size_t room) {
    struct rope *leaf = g_malloc(sizeof *leaf + room * sizeof(struct warren_state *));
    *leaf =
        (struct rope){1, count, category == PB__CATEGORY__CATEGORY_ACTIVE ? count : 0, .category = category};
    return leaf;
}

static struct rope *leaf_of(struct warren_state *const *states, size_t count, Pb__Category category) {
    struct rope *leaf = new_leaf(count, category, count);
    for (size_t i = 0; i < count; i++) {
        leaf->states[i] = warren_state_ref(states[i]);
        states[i]->was_stashed = true;
    }
    return leaf;
}

struct rope *rope_on_shelf(struct shelf *shelf, size_t first, size_t count, Pb__Category category) {
    if (!count) return NULL;
    struct rope *leaf = new_leaf(count, category, 0);
    leaf->shelf = shelf_share(shelf);
    leaf->first = first;
    return leaf;
}

struct rope *rope_of(struct warren_state *const *states, size_t count) {
    struct rope *rope = NULL;
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && end - first < LEAF_STATES && states[end]->category == states[first]->category)
            end++;
        rope_append(&rope, leaf_of(states + first, end - first, states[first]->category));
    }
    return rope;
}

/* Consumes both. */
static struct rope *pair(struct rope *left, struct rope *right) {
    struct rope *node = g_new(struct rope, 1);
    *node = (struct rope){1,
                          left->count + right->count,
                          left->unexplored + right->unexplored,
                          MAX(left->height, right->height) + 1,
                          left,
                          right,
                          .shelf = NULL};
    return node;
}

// NOLINTBEGIN(misc-no-recursion): as deep as a balanced tree is high
void rope_release(struct rope *rope) {
    if (!rope || --rope->references) return;
    rope_release(rope->left);
    rope_release(rope->right);
    for (size_t i = 0; !rope->height && !rope->shelf && i < rope->count; i++)
        warren_state_unref(rope->states[i]);
    shelf_release(rope->shelf);
    g_free(rope);
}

struct halves {
    struct rope *left, *right;
};

/* Consumes the node. */
static struct halves open_node(struct rope *node) {
    struct halves halves = {rope_share(node->left), rope_share(node->right)};
    g_assert(halves.left && halves.right);
    rope_release(node);
    return halves;
}

/* As pair, for heights that differ by up to two. */
static struct rope *balance(struct rope *left, struct rope *right) {
    g_assert(left && right);
    if (left->height > right->height + 1) {
        struct halves outer = open_node(left);
        if (outer.left->height >= outer.right->height) return pair(outer.left, pair(outer.right, right));
        struct halves inner = open_node(outer.right);
        return pair(pair(outer.left, inner.left), pair(inner.right, right));
    }
    if (right->height <= left->height + 1) return pair(left, right);
    struct halves outer = open_node(right);
    if (outer.right->height >= outer.left->height) return pair(pair(left, outer.left), outer.right);
    struct halves inner = open_node(outer.left);
    return pair(pair(left, inner.left), pair(inner.right, outer.right));
}

struct rope *rope_join(struct rope *left, struct rope *right) {
    if (!left || !right) return left ? left : right;
    if (left->height > right->height + 1) {
        struct halves halves = open_node(left);
        return balance(halves.left, rope_join(halves.right, right));
    }
    if (right->height <= left->height + 1) return pair(left, right);
    struct halves halves = open_node(right);
    return balance(rope_join(left, halves.left), halves.right);
}

struct rope *rope_slice(struct rope *rope, size_t first, size_t count) {
    if (first >= rope_count(rope) || !count) return NULL;
    count = MIN(count, rope->count - first);
    if (count == rope->count) return rope_share(rope);
    if (rope->shelf) return rope_on_shelf(rope->shelf, rope->first + first, count, rope->category);
    if (!rope->height) return leaf_of(rope->states + first, count, rope->category);
    struct rope *left = rope_slice(rope->left, first, count);
    return rope_join(
        left, rope_slice(rope->right, first - MIN(first, rope->left->count), count - rope_count(left)));
}
// NOLINTEND(misc-no-recursion)

const struct rope *rope_leaf(const struct rope *rope, size_t *index) {
    while (rope->height) {
        bool is_right = *index >= rope->left->count;
        if (is_right) *index -= rope->left->count;
        rope = is_right ? rope->right : rope->left;
    }
    return rope;
}

struct warren_error *rope_get(struct warren_state **state, const struct rope *rope, size_t index) {
    const struct rope *leaf = rope_leaf(rope, &index);
    if (leaf->shelf) return shelf_get(state, leaf->shelf, leaf->first + index);
    *state = warren_state_ref(leaf->states[index]);
    return NULL;
}
