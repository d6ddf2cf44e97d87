/* The pages that the running state has lately used and may use again without any check. */
#pragma once

#include "worker/state/page.h"

enum { TLB_ENTRIES = 256 };

struct tlb_entry {
    uint64_t tag;           /* the last address of the page, so that a zeroed entry matches nothing */
    uint64_t plain_tag;     /* the same if the page has no shadow, and else 0 */
    uintptr_t displacement; /* from the guest's address to the host's */
    const struct shadow *shadow;
};

struct tlb {
    struct tlb_entry entries[TLB_ENTRIES];
    /* Forks flush often and leave few entries, so a flush visits only those that were filled. */
    uint8_t filled[TLB_ENTRIES];
    unsigned filled_count;
};

static inline unsigned tlb_index(uint64_t address) { return (address >> PAGE_BITS) % TLB_ENTRIES; }

/* NULL on a miss, and for an access that runs into the next page. */
static inline const struct tlb_entry *tlb_find(const struct tlb *tlb, uint64_t address, unsigned size) {
    const struct tlb_entry *entry = &tlb->entries[tlb_index(address)];
    return entry->tag == ((address + size - 1) | (PAGE_BYTES - 1)) ? entry : NULL;
}

static inline uint8_t *tlb_bytes(const struct tlb_entry *entry, uint64_t address) {
    return (uint8_t *)(entry->displacement + address);
}

static inline void tlb_fill(struct tlb *tlb, uint64_t address, struct page_view view) {
    struct tlb_entry *entry = &tlb->entries[tlb_index(address)];
    if (!entry->tag) tlb->filled[tlb->filled_count++] = (uint8_t)tlb_index(address);
    uint64_t tag = address | (PAGE_BYTES - 1);
    *entry = (struct tlb_entry){tag, view.shadow ? 0 : tag, (uintptr_t)view.bytes - page_floor(address),
                                view.shadow};
}

/* For a page that has moved or gained a shadow. */
static inline void tlb_refresh(struct tlb *tlb, uint64_t address, struct page_view view) {
    if (tlb_find(tlb, address, 1)) tlb_fill(tlb, address, view);
}

static inline void tlb_flush(struct tlb *tlb) {
    while (tlb->filled_count) tlb->entries[tlb->filled[--tlb->filled_count]] = (struct tlb_entry){0};
}
