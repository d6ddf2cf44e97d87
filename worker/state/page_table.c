#include "worker/state/page_table.h"

struct fork {
    struct page_node node;
    struct page_node *children[2];
};

static struct page_node **children(const struct page_node *node) { return ((struct fork *)node)->children; }
static struct page_node **child_for(const struct page_node *node, uint64_t number) {
    return &children(node)[(number & node->bit) != 0];
}

/* The bits of the page number that vary below a node. */
static uint64_t varying_bits(const struct page_node *node) { return node->bit ? node->bit * 2 - 1 : 0; }
static bool spans(const struct page_node *node, uint64_t number) {
    return ((node->number ^ number) & ~varying_bits(node)) == 0;
}

static struct page_node *fork_new(struct memory_context *context, uint64_t bit, struct page_node *low,
                                  struct page_node *high) {
    struct fork *fork = context_allocate(context, SPARE_FORK, sizeof *fork);
    *fork = (struct fork){{.number = low->number, .references = 1, .bit = bit}, {low, high}};

    return &fork->node;
}

// NOLINTBEGIN(misc-no-recursion): a trie is at most 52 deep
void page_table_release(struct memory_context *context, struct page_node *root) {
    if (!root || --root->references) return;
    if (!root->bit) {
        page_free(context, (struct page *)root);
        return;
    }
    page_table_release(context, children(root)[0]);
    page_table_release(context, children(root)[1]);
    context_free(context, SPARE_FORK, root, sizeof(struct fork));
}

const struct page *page_table_find(const struct page_node *root, uint64_t number) {
    while (root && root->bit) root = *child_for(root, number);
    return root && root->number == number ? (const struct page *)root : NULL;
}

static void own_node(struct memory_context *context, struct page_node **link) {
    struct page_node *shared = *link;
    if (shared->references == 1) return;
    shared->references--;
    *link = shared->bit ? fork_new(context, shared->bit, page_table_share(children(shared)[0]),
                                   page_table_share(children(shared)[1]))
                        : &page_clone(context, (struct page *)shared)->node;
}

/* Owns the forks that span `number`, and returns the link below the last of them. */
static struct page_node **own_way_to(struct memory_context *context, struct page_node **link,
                                     uint64_t number) {
    while (*link && (*link)->bit && spans(*link, number)) {
        own_node(context, link);
        link = child_for(*link, number);
    }
    return link;
}

struct page *page_table_own(struct memory_context *context, struct page_node **root, uint64_t number) {
    struct page_node **link = own_way_to(context, root, number);
    if (!*link || !spans(*link, number)) return NULL;
    own_node(context, link);
    return (struct page *)*link;
}

void page_table_insert(struct memory_context *context, struct page_node **root, struct page *page) {
    uint64_t number = page->node.number;
    struct page_node **link = own_way_to(context, root, number);
    if (!*link) {
        *link = &page->node;
        return;
    }
    uint64_t bit = UINT64_C(1) << (63 - __builtin_clzll((*link)->number ^ number));
    *link = number & bit ? fork_new(context, bit, *link, &page->node)
                         : fork_new(context, bit, &page->node, *link);
}

void page_table_remove(struct memory_context *context, struct page_node **root, uint64_t first,
                       uint64_t last) {
    if (!*root) return;
    uint64_t lowest = (*root)->number & ~varying_bits(*root);
    uint64_t highest = (*root)->number | varying_bits(*root);
    if (highest < first || lowest > last) return;
    struct page_node *remainder = NULL;
    if (lowest < first || highest > last) {
        own_node(context, root);
        struct page_node **pair = children(*root);
        page_table_remove(context, &pair[0], first, last);
        page_table_remove(context, &pair[1], first, last);
        if (pair[0] && pair[1]) return;
        remainder = page_table_share(pair[0] ? pair[0] : pair[1]);
    }
    page_table_release(context, *root);
    *root = remainder;
}

void page_table_unshared(const struct page_node *root, const struct page_node *other, GPtrArray *pages) {
    if (!root) return;
    while (other && other->bit > root->bit) other = *child_for(other, root->number);
    if (root == other) return;
    if (!root->bit) {
        g_ptr_array_add(pages, (gpointer)root);
        return;
    }
    page_table_unshared(children(root)[0], other, pages);
    page_table_unshared(children(root)[1], other, pages);
}

void page_table_mark(const struct memory_context *context, struct page_node *root, struct expr_pool *pool) {
    if (!root || root->mark_epoch == context->mark_epoch) return;
    root->mark_epoch = context->mark_epoch;
    if (root->bit) {
        page_table_mark(context, children(root)[0], pool);
        page_table_mark(context, children(root)[1], pool);
        return;
    }
    struct page_view view = page_view((struct page *)root);
    for (unsigned at = page_next_symbolic(view, 0); at < PAGE_BYTES; at = page_next_symbolic(view, at + 1))
        expr_mark(pool, shadow_cell(view.shadow, at).term);
}
// NOLINTEND(misc-no-recursion)
