/* The pages that a state has written: a persistent binary trie over page numbers, with one-way forks left
 * out.
 *
 * A table is a reference to its root, or NULL. Copies share nodes, and a write copies just the nodes above
 * its page.  */
#pragma once

#include "worker/state/page.h"

static inline struct page_node *page_table_share(struct page_node *root) {
    if (root) root->references++;
    return root;
}
void page_table_release(struct memory_context *context, struct page_node *root);

const struct page *page_table_find(const struct page_node *root, uint64_t number);
/* The page, made this table's alone; NULL if it has none. */
struct page *page_table_own(struct memory_context *context, struct page_node **root, uint64_t number);
/* Consumes the page, whose number must be new to the table. */
void page_table_insert(struct memory_context *context, struct page_node **root, struct page *page);
/* Removes the pages numbered from `first` to `last`. */
void page_table_remove(struct memory_context *context, struct page_node **root, uint64_t first,
                       uint64_t last);

/* Appends the pages of `root` that `other` does not share, in ascending order. They are borrowed. */
void page_table_unshared(const struct page_node *root, const struct page_node *other, GPtrArray *pages);
/* Marks the terms in its pages. Nodes already seen in this epoch are skipped. */
void page_table_mark(const struct memory_context *context, struct page_node *root, struct expr_pool *pool);
