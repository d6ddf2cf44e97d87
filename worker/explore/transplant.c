#include "worker/explore/transplant.h"

#include "worker/linux/process.h"

struct graft {
    const struct state *before, *after;
    struct state *twin;
    const struct arch *arch;
    uint64_t stack_distance;
};

static bool regions_match(const struct region_list *a, const struct region_list *b) {
    for (size_t i = 0; a->count == b->count && i < a->count; i++)
        if (a->regions[i].end - a->regions[i].start != b->regions[i].end - b->regions[i].start) return false;
    return a->count == b->count;
}

/* A pointer may be just past what it points into. */
static uint64_t moved(const struct graft *graft, uint64_t word) {
    const struct region_list *usual = graft->before->memory.mapped;
    if (graft->stack_distance && process_is_on_stack(graft->arch, word)) return word + graft->stack_distance;
    const struct region *region = memory_region_at(&graft->before->memory, word);
    if (!region) region = memory_region_at(&graft->before->memory, word - 1);
    if (!region || !(region->traits & REGION_RANDOMISED)) return word;
    return word - region->start + graft->twin->memory.mapped->regions[region - usual->regions].start;
}

static bool differs_by_junk(uint64_t usual, uint64_t twin) {
    for (; usual != twin; usual >>= 8, twin >>= 8)
        if ((uint8_t)usual != (uint8_t)twin && (uint8_t)twin != MEMORY_LEFTOVER) return false;
    return true;
}

/* Of 32-bit words, too many look like pointers by chance, so only what was one is moved. */
static bool carry_word(const struct graft *graft, struct value before, struct value after,
                       struct value *twin) {
    if (before.expr || after.expr || twin->expr) return false;
    bool was_pointer = twin->bits != before.bits && twin->bits == moved(graft, before.bits);
    if (!was_pointer && !differs_by_junk(before.bits, twin->bits)) return false;
    *twin = was_pointer || graft->arch->word_size == 8 ? value_of(moved(graft, after.bits)) : after;
    return true;
}

static bool carry_page(const struct graft *graft, const struct page *page) {
    struct memory *memory = &graft->twin->memory;
    uint8_t spare[PAGE_BYTES];
    uint64_t start = page->node.number << PAGE_BITS;
    unsigned size = graft->arch->word_size;
    struct page_view after = page_view(page), before = memory_view(&graft->before->memory, start, spare);
    uint64_t distance = moved(graft, start) - start;
    struct page *own = NULL;
    for (unsigned at = 0; (at = page_next_difference(before, after, at) & -size) < PAGE_BYTES; at += size) {
        uint64_t address = start + at + distance;
        if (!own || own->node.number != address >> PAGE_BITS)
            own = memory_region_at(memory, address) ? memory_own(memory, address) : NULL;
        unsigned offset = address % PAGE_BYTES;
        if (!own || shadow_marked(before.shadow, at, size) || shadow_marked(after.shadow, at, size) ||
            shadow_marked(own->shadow, offset, size))
            return false;
        struct value word = page_load(memory->context, NULL, page_view(own), offset, size);
        if (!carry_word(graft, page_load(memory->context, NULL, before, at, size),
                        page_load(memory->context, NULL, after, at, size), &word))
            return false;
        page_store(memory->context, own, offset, size, word);
    }
    return true;
}

static bool carry_all(const struct graft *graft) {
    const struct state *before = graft->before, *after = graft->after;
    struct state *twin = graft->twin;
    if (twin->phase != PHASE_RUNNING || before->variable_count != after->variable_count ||
        before->slots != after->slots || !memory_same_regions(&before->memory, &after->memory) ||
        !regions_match(before->memory.mapped, twin->memory.mapped) ||
        twin->address != moved(graft, before->address))
        return false;
    for (unsigned slot = 0; slot < twin->register_count; slot++) {
        struct value old = before->registers[slot], new = after->registers[slot];
        if (old.bits == new.bits && old.expr == new.expr) continue;
        if (carry_word(graft, old, new, &twin->registers[slot])) continue;
        if (slot >= graft->arch->flag_count) return false;
        twin->registers[slot] = new;
    }
    g_autoptr(GPtrArray) pages = g_ptr_array_new();
    page_table_unshared(after->memory.pages, before->memory.pages, pages);
    for (unsigned i = 0; i < pages->len; i++)
        if (!carry_page(graft, pages->pdata[i])) return false;
    twin->address = moved(graft, after->address);
    twin->block_count = after->block_count;
    if (memcmp(before->channels, after->channels, sizeof after->channels) != 0)
        memcpy(twin->channels, after->channels, sizeof after->channels);
    return true;
}

struct state *transplant(const struct state *twin, const struct state *before, const struct state *after,
                         const struct arch *arch, uint64_t stack_distance) {
    struct graft graft = {before, after, state_copy(twin), arch, stack_distance};
    if (carry_all(&graft)) return graft.twin;
    state_free(graft.twin);
    return NULL;
}
