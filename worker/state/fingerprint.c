#include "worker/state/fingerprint.h"

#include "worker/state/access.h"

#include <xxhash.h>

enum { RED_ZONE = 128 }; /* below the stack pointer, where a function may keep variables */

static uint64_t hash_page(const struct page *page, uint64_t dead_below, uint64_t seed) {
    uint64_t base = page->node.number << PAGE_BITS;
    unsigned start = page_floor(dead_below) == base ? dead_below - base : 0;
    uint8_t bytes[PAGE_BYTES];
    memcpy(bytes, page->bytes, PAGE_BYTES);
    struct page_view view = page_view(page);
    for (unsigned at = page_next_symbolic(view, start); at < PAGE_BYTES;
         at = page_next_symbolic(view, at + 1))
        bytes[at] = 0;
    return XXH3_64bits_withSeed(bytes + start, PAGE_BYTES - start, seed ^ base);
}

uint64_t state_fingerprint(const struct state *state, const struct arch *arch, uint64_t *pages_read) {
    uint64_t words[ARCH_MAX_SLOTS], count = 0;
    for (unsigned slot = arch->flag_count; slot < state->register_count; slot++)
        words[count++] = state->registers[slot].expr ? 0 : state->registers[slot].bits;
    uint64_t hash = XXH3_64bits_withSeed(words, count * sizeof *words, state->address);
    if (!state->checkpoint) return hash;

    g_autoptr(GPtrArray) pages = g_ptr_array_new();
    page_table_unshared(state->memory.pages, state->checkpoint->state->memory.pages, pages);
    struct value stack = state->registers[arch->stack_pointer];
    for (unsigned i = 0; i < pages->len; i++) {
        const struct page *page = pages->pdata[i];
        if (page->node.number >= PRIVATE_BASE >> PAGE_BITS) break;
        hash = hash_page(page, stack.expr ? 0 : stack.bits - RED_ZONE, hash);
        ++*pages_read;
    }
    return hash;
}
