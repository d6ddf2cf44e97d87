/* A state's address space: what is mapped where, and the pages that differ from what was mapped.
 *
 * Copying one is constant work. Nothing here checks permissions or forks; see access.h for that. */
#pragma once

#include "worker/state/page_table.h"

enum { MEMORY_LEFTOVER = 0xa5 }; /* the junk of memory.has_leftovers */

struct region_list {
    size_t references;
    size_t count;
    struct region regions[];
};

struct memory {
    struct memory_context *context;
    struct region_list *mapped;
    struct page_node *pages;
    /* Two memories with one stamp have the same code wherever it is not writable. Never 0. */
    uint64_t code_stamp;
    bool has_leftovers; /* unwritten bytes of recycled regions are junk, not zero */
};

struct memory memory_new(struct memory_context *context);
struct memory memory_copy(const struct memory *memory);
void memory_release(struct memory *memory);

/* The region that holds `address`, or NULL. Private memory is one region without permissions. */
const struct region *memory_region_at(const struct memory *memory, uint64_t address);
void memory_map(struct memory *memory, struct region region);
void memory_unmap(struct memory *memory, uint64_t start, uint64_t end);
bool memory_protect(struct memory *memory, uint64_t start, uint64_t end, unsigned permissions);
/* Replaces the regions, which must ascend and not overlap. Pages stay where the backing is the same. */
void memory_set_regions(struct memory *memory, const struct region *regions, size_t count);
/* Whether both map the address, and to zeros or to the same place in a file. */
bool memory_same_backing(const struct memory *a, const struct memory *b, uint64_t address);
bool memory_same_regions(const struct memory *a, const struct memory *b);

/* The page at a mapped address. `spare` holds its bytes if they are nowhere else. */
struct page_view memory_view(const struct memory *memory, uint64_t address, uint8_t spare[PAGE_BYTES]);
/* Likewise, as it was mapped. */
struct page_view memory_view_mapped(const struct memory *memory, uint64_t address, uint8_t spare[PAGE_BYTES]);
/* The page at a mapped address, made this memory's alone, so that it may be written. */
struct page *memory_own(struct memory *memory, uint64_t address);
/* To be called after changing code in any other way than a guest's store. */
void memory_code_changed(struct memory *memory);
