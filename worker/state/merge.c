#include "worker/state/merge.h"

#include "worker/state/access.h"

/* Bytes of one page that differ, and that the program most likely uses as one value. */
struct difference {
    uint64_t address;
    unsigned size;
    struct value ours, theirs;
};

static bool same_notes(const struct state *a, const struct state *b) {
    return a->assumptions == b->assumptions && a->symbols == b->symbols;
}

static bool same_shape(const struct state *a, const struct state *b) {
    return a->phase == PHASE_RUNNING && b->phase == PHASE_RUNNING && a->address == b->address &&
           a->checkpoint == b->checkpoint && same_notes(a, b) &&
           memcmp(a->channels, b->channels, sizeof a->channels) == 0 &&
           memory_same_regions(&a->memory, &b->memory);
}

static bool is_pointer(const struct memory *memory, struct value value) {
    return !value.expr && value.bits < PRIVATE_BASE && memory_region_at(memory, value.bits);
}

static bool are_different_pointers(const struct memory *memory, struct value a, struct value b) {
    return !value_same(a, b) && (is_pointer(memory, a) || is_pointer(memory, b));
}

/* Widens [*start, *end) to the whole term that has a byte at *start, if there is one. */
static void cover_term(const struct memory_context *context, struct page_view view, unsigned offset,
                       unsigned *start, unsigned *end) {
    if (!shadow_marked(view.shadow, offset, 1)) return;
    struct cell cell = shadow_cell(view.shadow, offset);
    unsigned size = MAX((cell.term->width + 7U) / 8, cell.index + 1);
    unsigned before = context->big_endian ? size - 1 - cell.index : cell.index;
    *start = MIN(*start, offset - MIN(offset, before));
    *end = MAX(*end, offset - before + size);
}

/* The records of the kernel and the summaries must stay concrete, and so must code that cannot be written. On
 * MIPS the stack is executable. */
static bool may_differ(const struct region *region, uint64_t address, bool is_forced) {
    if (region->permissions & PERMIT_WRITE) return true;
    return is_forced && address < PRIVATE_LIBC && !(region->permissions & PERMIT_EXECUTE);
}

static bool find_in_page(const struct state *ours, const struct state *theirs, uint64_t base,
                         unsigned word_size, bool is_forced, struct expr_pool *pool, GArray *differences) {
    const struct memory_context *context = ours->memory.context;
    uint8_t spare[2][PAGE_BYTES];
    struct page_view a = memory_view(&ours->memory, base, spare[0]),
                     b = memory_view(&theirs->memory, base, spare[1]);
    const struct region *region = memory_region_at(&ours->memory, base);
    for (unsigned done = 0, at; (at = page_next_difference(a, b, done)) < PAGE_BYTES;) {
        if (!may_differ(region, base, is_forced)) return false;
        unsigned word = at - at % word_size;
        if (!is_forced && are_different_pointers(&ours->memory, page_load(context, pool, a, word, word_size),
                                                 page_load(context, pool, b, word, word_size)))
            return false;
        unsigned start = at, end = at + 1;
        cover_term(context, a, at, &start, &end);
        cover_term(context, b, at, &start, &end);
        while (end % 4 && end < PAGE_BYTES && !page_same_byte(a, b, end)) end++;
        start = MAX(start, done);
        end = MIN(end, MIN(start + 8, PAGE_BYTES));
        struct difference difference = {base + start, end - start,
                                        page_load(context, pool, a, start, end - start),
                                        page_load(context, pool, b, start, end - start)};
        g_array_append_val(differences, difference);
        done = end;
    }
    return true;
}

static bool find_differences(const struct state *ours, const struct state *theirs, unsigned word_size,
                             bool is_forced, struct expr_pool *pool, GArray *differences) {
    g_autoptr(GPtrArray) pages = g_ptr_array_new();
    page_table_unshared(ours->memory.pages, theirs->memory.pages, pages);
    unsigned our_count = pages->len;
    page_table_unshared(theirs->memory.pages, ours->memory.pages, pages);
    for (unsigned i = 0; i < pages->len; i++) {
        uint64_t number = ((const struct page *)pages->pdata[i])->node.number;
        if (i >= our_count && page_table_find(ours->memory.pages, number)) continue;
        if (!find_in_page(ours, theirs, number << PAGE_BITS, word_size, is_forced, pool, differences))
            return false;
    }
    return true;
}

static struct value choose(struct expr_pool *pool, struct value is_ours, struct value ours,
                           struct value theirs) {
    return value_same(ours, theirs) ? ours : value_ite(pool, is_ours, ours, theirs);
}

static bool merge(struct state *into, const struct state *other, const struct arch *arch,
                  struct expr_pool *pool, bool is_forced) {
    if (!same_shape(into, other)) return false;
    for (unsigned slot = arch->flag_count; !is_forced && slot < arch->register_count; slot++)
        if (are_different_pointers(&into->memory, into->registers[slot], other->registers[slot]))
            return false;
    g_autoptr(GArray) differences = g_array_new(false, false, sizeof(struct difference));
    if (!find_differences(into, other, arch->word_size, is_forced, pool, differences)) return false;

    const struct expr *condition = NULL;
    struct path *both = path_merge(into->path, other->path, &condition);
    path_free(into->path);
    into->path = both;
    struct value is_ours = value_of_expr(condition);
    for (unsigned slot = 0; slot < arch->register_count; slot++)
        into->registers[slot] = choose(pool, is_ours, into->registers[slot], other->registers[slot]);
    for (unsigned i = 0; i < differences->len; i++) {
        const struct difference *at = &g_array_index(differences, struct difference, i);
        page_store(into->memory.context, memory_own(&into->memory, at->address), at->address % PAGE_BYTES,
                   at->size, choose(pool, is_ours, at->ours, at->theirs));
    }
    into->block_count = MAX(into->block_count, other->block_count);
    into->steered_block = 0;
    return true;
}

bool state_merge(struct state *into, const struct state *other, const struct arch *arch,
                 struct expr_pool *pool) {
    return merge(into, other, arch, pool, false);
}

bool state_force_merge(struct state *into, const struct state *other, const struct arch *arch,
                       struct expr_pool *pool) {
    return merge(into, other, arch, pool, true);
}
