#include "worker/state/page.h"

/* A cell is packed as the address of its term plus its index. */
struct chunk {
    size_t references;
    const char *cells[CHUNK_CELLS];
};

struct page *page_new(struct memory_context *context, uint64_t number) {
    struct page *page = context_allocate(context, SPARE_PAGE, sizeof *page);
    page->node = (struct page_node){.number = number, .references = 1};
    page->shadow = NULL;
    return page;
}

struct page *page_clone(struct memory_context *context, const struct page *page) {
    struct page *clone = page_new(context, page->node.number);
    /* gcc would turn memcpy into a string instruction, which is slower than the library at these sizes. */
    memmove(clone->bytes, page->bytes, PAGE_BYTES);
    if (!page->shadow) return clone;
    clone->shadow = memmove(context_allocate(context, SPARE_SHADOW, sizeof *page->shadow), page->shadow,
                            sizeof *page->shadow);
    for (uint64_t left = page->shadow->present; left; left &= left - 1)
        page->shadow->chunks[__builtin_ctzll(left)]->references++;
    return clone;
}

void page_free(struct memory_context *context, struct page *page) {
    if (page->shadow) {
        for (uint64_t left = page->shadow->present; left; left &= left - 1) {
            struct chunk *chunk = page->shadow->chunks[__builtin_ctzll(left)];
            if (--chunk->references == 0) context_free(context, SPARE_CHUNK, chunk, sizeof *chunk);
        }
        context_free(context, SPARE_SHADOW, page->shadow, sizeof *page->shadow);
    }
    context_free(context, SPARE_PAGE, page, sizeof *page);
}

static uint64_t chunk_marks(const struct shadow *shadow, unsigned chunk) {
    uint64_t marks = 0;
    if (shadow) memcpy(&marks, shadow->marks + (size_t)chunk * sizeof marks, sizeof marks);
    return marks;
}

unsigned shadow_concrete_run(const struct shadow *shadow, unsigned offset, unsigned size) {
    if (!shadow) return size;
    for (unsigned at = offset; at < offset + size; at += CHUNK_CELLS - at % CHUNK_CELLS) {
        uint64_t marks = chunk_marks(shadow, at / CHUNK_CELLS) >> (at % CHUNK_CELLS);
        if (marks) return MIN(size, at + (unsigned)__builtin_ctzll(marks) - offset);
    }
    return size;
}

static const char *packed_cell(const struct shadow *shadow, unsigned offset) {
    return shadow->chunks[offset / CHUNK_CELLS]->cells[offset % CHUNK_CELLS];
}

struct cell shadow_cell(const struct shadow *shadow, unsigned offset) {
    const char *packed = packed_cell(shadow, offset);
    unsigned index = (uintptr_t)packed % 8;
    return (struct cell){(const struct expr *)(packed - index), index};
}

void page_set_cell(struct memory_context *context, struct page *page, unsigned offset, struct cell cell) {
    if (!page->shadow)
        page->shadow =
            memset(context_allocate(context, SPARE_SHADOW, sizeof *page->shadow), 0, sizeof *page->shadow);
    struct chunk **slot = &page->shadow->chunks[offset / CHUNK_CELLS];
    if (!*slot || (*slot)->references > 1) {
        struct chunk *own = context_allocate(context, SPARE_CHUNK, sizeof *own);
        if (*slot) {
            *own = **slot;
            (*slot)->references--;
        }
        own->references = 1;
        *slot = own;
        page->shadow->present |= UINT64_C(1) << offset / CHUNK_CELLS;
    }
    (*slot)->cells[offset % CHUNK_CELLS] = (const char *)cell.term + cell.index;
    page->shadow->marks[offset / 8] |= 1U << (offset % 8);
}

void page_write(struct page *page, unsigned offset, const void *data, unsigned size) {
    memmove(page->bytes + offset, data, size);
    if (!page->shadow) return;
    for (unsigned at = offset, count = 0; at < offset + size; at += count) {
        count = MIN(8 - at % 8, offset + size - at);
        page->shadow->marks[at / 8] &= ~(((1U << count) - 1) << (at % 8));
    }
}

/* Where the bytes of a value lie in a page. */
struct byte_order {
    unsigned lowest; /* the offset of the least significant */
    int step;
};

static struct byte_order order_of(const struct memory_context *context, unsigned offset, unsigned size) {
    return context->big_endian ? (struct byte_order){offset + size - 1, -1} : (struct byte_order){offset, 1};
}

static unsigned offset_in(struct byte_order order, unsigned byte) { return order.lowest + byte * order.step; }

/* The value's bytes from `first` on, as far as they are all concrete or are consecutive bytes of one term. */
static struct value load_run(struct expr_pool *pool, struct page_view view, struct byte_order order,
                             unsigned first, unsigned *run) {
    unsigned most = *run, at = offset_in(order, first), count = 0;
    if (!shadow_marked(view.shadow, at, 1)) {
        uint64_t bits = 0;
        for (; count < most && !shadow_marked(view.shadow, at, 1); count++, at += order.step)
            bits |= (uint64_t)view.bytes[at] << 8 * count;
        *run = count;
        return value_of(bits);
    }
    struct cell cell = shadow_cell(view.shadow, at);
    const char *packed = packed_cell(view.shadow, at);
    do count++, at += order.step;
    while (count < most && cell.index + count < 8 && shadow_marked(view.shadow, at, 1) &&
           packed_cell(view.shadow, at) == packed + count);
    *run = count;
    struct value whole = value_of_expr(cell.term);
    return cell.index || cell.term->width > count * 8 ? value_extract(pool, whole, cell.index * 8, count * 8)
                                                      : whole;
}

struct value page_load(const struct memory_context *context, struct expr_pool *pool, struct page_view view,
                       unsigned offset, unsigned size) {
    struct value result = value_of(0);
    if (!shadow_marked(view.shadow, offset, size)) {
        memcpy(&result.bits, view.bytes + offset, size);
        return context->big_endian ? value_of(bits_swapped(result.bits, size)) : result;
    }
    struct byte_order order = order_of(context, offset, size);
    for (unsigned done = 0, run = 0; done < size; done += run) {
        run = size - done;
        struct value part = load_run(pool, view, order, done, &run);
        if (done == 0)
            result = part;
        else if (!value_is(part, 0))
            result = value_concat(pool, part, run * 8, result, done * 8);
    }
    return result;
}

void page_store(struct memory_context *context, struct page *page, unsigned offset, unsigned size,
                struct value data) {
    uint64_t bits = data.expr ? 0 : context->big_endian ? bits_swapped(data.bits, size) : data.bits;
    page_write(page, offset, &bits, size);
    struct byte_order order = order_of(context, offset, size);
    for (unsigned i = 0; data.expr && i < size && i * 8 < data.expr->width; i++)
        page_set_cell(context, page, offset_in(order, i), (struct cell){data.expr, i});
}

void page_copy(struct memory_context *context, struct page *to, unsigned to_offset, struct page_view from,
               unsigned from_offset, unsigned size) {
    if (shadow_concrete_run(from.shadow, from_offset, size) == size) {
        page_write(to, to_offset, from.bytes + from_offset, size);
        return;
    }
    for (unsigned done = 0; done < size; done++) {
        unsigned i = to_offset > from_offset ? size - 1 - done : done;
        if (shadow_marked(from.shadow, from_offset + i, 1))
            page_set_cell(context, to, to_offset + i, shadow_cell(from.shadow, from_offset + i));
        else
            page_write(to, to_offset + i, from.bytes + from_offset + i, 1);
    }
}

bool page_same_byte(struct page_view a, struct page_view b, unsigned offset) {
    bool symbolic = shadow_marked(a.shadow, offset, 1);
    if (symbolic != shadow_marked(b.shadow, offset, 1)) return false;
    return symbolic ? packed_cell(a.shadow, offset) == packed_cell(b.shadow, offset)
                    : a.bytes[offset] == b.bytes[offset];
}

static bool same_chunk(struct page_view a, struct page_view b, unsigned chunk) {
    uint64_t marks = chunk_marks(a.shadow, chunk);
    size_t start = (size_t)chunk * CHUNK_CELLS;
    return marks == chunk_marks(b.shadow, chunk) &&
           memcmp(a.bytes + start, b.bytes + start, CHUNK_CELLS) == 0 &&
           (!marks || a.shadow->chunks[chunk] == b.shadow->chunks[chunk]);
}

unsigned page_next_difference(struct page_view a, struct page_view b, unsigned offset) {
    while (offset < PAGE_BYTES) {
        if (offset % CHUNK_CELLS == 0 && same_chunk(a, b, offset / CHUNK_CELLS))
            offset += CHUNK_CELLS;
        else if (page_same_byte(a, b, offset))
            offset++;
        else
            break;
    }
    return offset;
}
