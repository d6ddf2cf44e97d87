#include "worker/explore/twig.h"

#include <glib.h>

static struct twig *sprout(struct twig *parent, uint64_t way) {
    struct twig *twig = g_new(struct twig, 1);
    *twig = (struct twig){
        .parent = parent, .references = 1, .depth = parent ? parent->depth + 1 : 0, .way = (uint32_t)way};
    return twig;
}

static void release(struct twig *twig) {
    while (twig && --twig->references == 0) {
        struct twig *parent = twig->parent;
        g_free(twig);
        twig = parent;
    }
}

static bool has_children(const struct twig *twig) { return twig->children[0] || twig->children[1]; }

struct twig *twig_new(void) {
    return sprout(NULL, 0);
}

struct twig *twig_fork(struct twig **leaf, uint64_t first_way, uint64_t second_way) {
    struct twig *parent = *leaf;
    parent->references++; /* the first child takes over the leaf's */
    *leaf = parent->children[0] = sprout(parent, first_way);
    return parent->children[1] = sprout(parent, second_way);
}

void twig_end(struct twig *leaf) {
    if (!leaf) return;
    leaf->entry = NULL;
    for (struct twig *twig = leaf; twig->parent && !has_children(twig); twig = twig->parent)
        twig->parent->children[twig->parent->children[1] == twig] = NULL;
    release(leaf);
}

void twig_hold(struct twig **holder, struct twig *twig) {
    if (twig) twig->references++;
    release(*holder);
    *holder = twig;
}

struct entry *twig_descend(const struct twig *twig, uint64_t choices) {
    while (!twig->entry) {
        bool has_both = twig->children[0] && twig->children[1];
        twig = twig->children[has_both ? choices & 1 : !twig->children[0]];
        choices >>= has_both;
    }
    return twig->entry;
}

struct entry *twig_nearest(const struct twig *twig) {
    while (twig && !twig->entry && !has_children(twig)) twig = twig->parent;
    return twig ? twig_descend(twig, 0) : NULL;
}
