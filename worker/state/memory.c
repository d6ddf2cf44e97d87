#include "worker/state/memory.h"

#include "worker/state/access.h"

static const struct region private_region = {.start = PRIVATE_BASE, .end = UINT64_MAX};
static const uint8_t zeros[PAGE_BYTES];
static const uint8_t leftovers[PAGE_BYTES] = {[0 ... PAGE_BYTES - 1] = MEMORY_LEFTOVER};

static struct region_list *list_new(size_t capacity) {
    struct region_list *list = g_malloc(sizeof *list + capacity * sizeof *list->regions);
    *list = (struct region_list){.references = 1};
    return list;
}

static void set_list(struct memory *memory, struct region_list *list) {
    if (--memory->mapped->references == 0) g_free(memory->mapped);
    memory->mapped = list;
}

struct memory memory_new(struct memory_context *context) {
    return (struct memory){.context = context, .mapped = list_new(0), .code_stamp = ++context->last_stamp};
}

struct memory memory_copy(const struct memory *memory) {
    memory->mapped->references++;
    page_table_share(memory->pages);
    return *memory;
}

void memory_release(struct memory *memory) {
    page_table_release(memory->context, memory->pages);
    set_list(memory, NULL);
}

void memory_code_changed(struct memory *memory) { memory->code_stamp = ++memory->context->last_stamp; }

const struct region *memory_region_at(const struct memory *memory, uint64_t address) {
    if (address >= PRIVATE_BASE) return &private_region;
    size_t low = 0, high = memory->mapped->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        const struct region *region = &memory->mapped->regions[middle];
        if (address < region->start)
            high = middle;
        else if (address >= region->end)
            low = middle + 1;
        else
            return region;
    }
    return NULL;
}

/* The part of a region between two addresses, which may be empty. */
static struct region clip(struct region region, uint64_t start, uint64_t end) {
    start = MAX(start, region.start);
    if (region.file) region.file_offset += start - region.start;
    region.start = start;
    region.end = MAX(start, MIN(end, region.end));
    return region;
}

/* Whether `later` maps its addresses as `region` would if it reached them. */
static bool continues(const struct region *region, const struct region *later) {
    return region->permissions == later->permissions && region->traits == later->traits &&
           region->file == later->file &&
           (!region->file || later->file_offset - region->file_offset == later->start - region->start);
}

static void append(struct region_list *list, struct region region) {
    if (region.start == region.end) return;
    struct region *last = list->count ? &list->regions[list->count - 1] : NULL;
    if (last && last->end == region.start && continues(last, &region))
        last->end = region.end;
    else
        list->regions[list->count++] = region;
}

/* Puts `middle` in place of whatever lies between two addresses. */
static void splice(struct memory *memory, uint64_t start, uint64_t end, const struct region *middle,
                   size_t count) {
    const struct region_list *old = memory->mapped;
    struct region_list *list = list_new(old->count + count + 1);
    unsigned touched = 0;
    for (size_t i = 0; i < old->count; i++) {
        append(list, clip(old->regions[i], 0, start));
        if (old->regions[i].start < end && old->regions[i].end > start)
            touched |= old->regions[i].permissions;
    }
    for (size_t i = 0; i < count; i++) {
        append(list, middle[i]);
        touched |= middle[i].permissions;
    }
    for (size_t i = 0; i < old->count; i++) append(list, clip(old->regions[i], end, UINT64_MAX));
    set_list(memory, list);
    if (touched & PERMIT_EXECUTE) memory_code_changed(memory);
}

static void replace(struct memory *memory, uint64_t start, uint64_t end, const struct region *region) {
    g_assert(start == page_floor(start) && end == page_floor(end) && start <= end && end <= PRIVATE_BASE);
    if (start == end) return;
    splice(memory, start, end, region, region ? 1 : 0);
    page_table_remove(memory->context, &memory->pages, start >> PAGE_BITS, (end - 1) >> PAGE_BITS);
}

void memory_map(struct memory *memory, struct region region) {
    replace(memory, region.start, region.end, &region);
}
void memory_unmap(struct memory *memory, uint64_t start, uint64_t end) { replace(memory, start, end, NULL); }

bool memory_protect(struct memory *memory, uint64_t start, uint64_t end, unsigned permissions) {
    g_autofree struct region *parts = g_new(struct region, memory->mapped->count + 1);
    size_t count = 0;
    for (uint64_t at = start; at < end; at = parts[count++].end) {
        const struct region *region = memory_region_at(memory, at);
        if (!region || region == &private_region) return false;
        parts[count] = clip(*region, at, end);
        parts[count].permissions = (uint8_t)permissions;
    }
    if (count) splice(memory, start, end, parts, count);
    return true;
}

static bool same_region(const struct region *a, const struct region *b) {
    return a->start == b->start && a->end == b->end && continues(a, b);
}

/* Whether `other` has each of the executable regions of `memory`. */
static bool has_code_of(const struct memory *other, const struct memory *memory) {
    for (size_t i = 0; i < memory->mapped->count; i++) {
        const struct region *region = &memory->mapped->regions[i],
                            *twin = memory_region_at(other, region->start);
        if (region->permissions & PERMIT_EXECUTE && !(twin && same_region(region, twin))) return false;
    }
    return true;
}

bool memory_same_backing(const struct memory *a, const struct memory *b, uint64_t address) {
    const struct region *one = memory_region_at(a, address), *other = memory_region_at(b, address);
    return one && other && one->file == other->file &&
           (!one->file || one->file_offset - one->start == other->file_offset - other->start);
}

void memory_set_regions(struct memory *memory, const struct region *regions, size_t count) {
    struct memory before = memory_copy(memory);
    splice(memory, 0, PRIVATE_BASE, regions, count);
    g_autoptr(GPtrArray) pages = g_ptr_array_new();
    page_table_unshared(before.pages, NULL, pages);
    for (unsigned i = 0; i < pages->len; i++) {
        uint64_t number = ((const struct page *)pages->pdata[i])->node.number;
        if (!memory_same_backing(memory, &before, number << PAGE_BITS))
            page_table_remove(memory->context, &memory->pages, number, number);
    }
    if (has_code_of(memory, &before) && has_code_of(&before, memory)) memory->code_stamp = before.code_stamp;
    memory_release(&before);
}

bool memory_same_regions(const struct memory *a, const struct memory *b) {
    if (a->mapped == b->mapped) return true;
    if (a->mapped->count != b->mapped->count) return false;
    for (size_t i = 0; i < a->mapped->count; i++)
        if (!same_region(&a->mapped->regions[i], &b->mapped->regions[i])) return false;
    return true;
}

struct page_view memory_view_mapped(const struct memory *memory, uint64_t address,
                                    uint8_t spare[PAGE_BYTES]) {
    const struct region *region = memory_region_at(memory, address);
    g_assert(region);
    if (!region->file) {
        bool junk = memory->has_leftovers && region->traits & REGION_RECYCLED;
        return (struct page_view){junk ? leftovers : zeros, NULL};
    }
    uint64_t offset = region->file_offset + (page_floor(address) - region->start);
    if (offset >= region->file->size) return (struct page_view){zeros, NULL};
    size_t present = region->file->size - offset;
    if (present >= PAGE_BYTES) return (struct page_view){region->file->data + offset, NULL};
    memcpy(spare, region->file->data + offset, present);
    memset(spare + present, 0, PAGE_BYTES - present);
    return (struct page_view){spare, NULL};
}

struct page_view memory_view(const struct memory *memory, uint64_t address, uint8_t spare[PAGE_BYTES]) {
    const struct page *page = page_table_find(memory->pages, address >> PAGE_BITS);
    return page ? page_view(page) : memory_view_mapped(memory, address, spare);
}

struct page *memory_own(struct memory *memory, uint64_t address) {
    struct page *page = page_table_own(memory->context, &memory->pages, address >> PAGE_BITS);
    if (page) return page;
    page = page_new(memory->context, address >> PAGE_BITS);
    memmove(page->bytes, memory_view_mapped(memory, address, page->bytes).bytes, PAGE_BYTES);
    page_table_insert(memory->context, &memory->pages, page);
    return page;
}
