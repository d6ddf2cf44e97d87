/* One page of a state's memory: concrete bytes, and a shadow that says which of them are symbolic instead. */
#pragma once

#include "worker/expr/value.h"
#include "worker/state/region.h"
#include "worker/state/spares.h"

#include <string.h>

enum spare_kind { SPARE_PAGE, SPARE_SHADOW, SPARE_CHUNK, SPARE_FORK, SPARE_STATE, SPARE_KINDS };

/* What all the memories of one machine share. */
struct memory_context {
    size_t bytes;        /* held by states and their pages */
    uint64_t last_stamp; /* see memory.code_stamp */
    uint32_t mark_epoch;
    bool big_endian;
    struct spares spares[SPARE_KINDS];
};

static inline void *context_allocate(struct memory_context *context, enum spare_kind kind, size_t size) {
    context->bytes += size;
    return spares_take(&context->spares[kind], size);
}

static inline void context_free(struct memory_context *context, enum spare_kind kind, void *block,
                                size_t size) {
    context->bytes -= size;
    spares_give(&context->spares[kind], block);
}

enum { CHUNK_CELLS = 64, PAGE_CHUNKS = PAGE_BYTES / CHUNK_CELLS };

/* A symbolic byte: byte `index` of `term`, counted from the least significant. */
struct cell {
    const struct expr *term;
    unsigned index;
};

/* Cells are kept in shared chunks, so that copying a page with a few symbolic bytes stays cheap. A cell means
 * something only while its mark is set: a concrete store just clears marks. */
struct shadow {
    uint8_t marks[PAGE_BYTES / 8 + 1]; /* one spare byte, for reads of two at a time */
    uint64_t present;                  /* the chunks that are not NULL, as a set */
    struct chunk *chunks[PAGE_CHUNKS];
};

/* The header of a page, and of a fork in the page table. */
struct page_node {
    uint64_t number; /* the page's; for a fork, that of any page below it */
    uint32_t references;
    uint32_t mark_epoch;
    uint64_t bit; /* the bit of the page number that a fork tests; 0 in a page */
};

struct page {
    struct page_node node;
    struct shadow *shadow; /* NULL until something symbolic is stored */
    uint8_t bytes[PAGE_BYTES];
};

/* A page to read, which may be part of a file or the page of zeros. */
struct page_view {
    const uint8_t *bytes;
    const struct shadow *shadow;
};

static inline struct page_view page_view(const struct page *page) {
    return (struct page_view){page->bytes, page->shadow};
}

/* The lowest `size` bytes in the opposite order. */
static inline uint64_t bits_swapped(uint64_t bits, unsigned size) {
    return __builtin_bswap64(bits) >> (64 - 8 * size);
}

/* Whether any of up to 8 bytes is symbolic. */
static inline bool shadow_marked(const struct shadow *shadow, unsigned offset, unsigned size) {
    if (!shadow) return false;
    uint16_t marks = 0;
    memcpy(&marks, shadow->marks + offset / 8, sizeof marks);
    return marks >> (offset % 8) & ((1U << size) - 1);
}

/* How many of `size` bytes come before the first symbolic one. */
unsigned shadow_concrete_run(const struct shadow *shadow, unsigned offset, unsigned size);
/* The byte must be marked. */
struct cell shadow_cell(const struct shadow *shadow, unsigned offset);

/* Its bytes are not set. */
struct page *page_new(struct memory_context *context, uint64_t number);
struct page *page_clone(struct memory_context *context, const struct page *page);
void page_free(struct memory_context *context, struct page *page);

/* Up to 8 bytes, in the context's byte order. */
struct value page_load(const struct memory_context *context, struct expr_pool *pool, struct page_view view,
                       unsigned offset, unsigned size);
void page_store(struct memory_context *context, struct page *page, unsigned offset, unsigned size,
                struct value data);
void page_write(struct page *page, unsigned offset, const void *data, unsigned size);
void page_set_cell(struct memory_context *context, struct page *page, unsigned offset, struct cell cell);
/* As memmove, for symbolic bytes too. */
void page_copy(struct memory_context *context, struct page *to, unsigned to_offset, struct page_view from,
               unsigned from_offset, unsigned size);

/* Whether the byte at `offset` is the same constant or the same cell in both. */
bool page_same_byte(struct page_view a, struct page_view b, unsigned offset);
/* The first offset from `offset` on where they differ, or PAGE_BYTES. */
unsigned page_next_difference(struct page_view a, struct page_view b, unsigned offset);
/* The first symbolic offset from `offset` on, or PAGE_BYTES. */
static inline unsigned page_next_symbolic(struct page_view view, unsigned offset) {
    return offset + shadow_concrete_run(view.shadow, offset, PAGE_BYTES - offset);
}
