#include "worker/state/memory_codec.h"

#include "worker/state/access.h"
#include "worker/state/codec.h"

/* The changes within one extent become a blob if they are many, so that states can share them. */
enum { EXTENT_PAGES = 64, PART_THRESHOLD = 16 << 10, JOINED_GAP = 4 };

struct run {
    uint64_t address;
    const uint8_t *bytes;
    unsigned size;
};

struct encoder {
    struct expr_writer *writer;
    struct arena *arena;
    GArray *runs, *cells;
    uint64_t last_cell;
};

static void *arena_array(struct arena *arena, const GArray *array, size_t *count) {
    *count = array->len;
    return arena_copy(arena, array->data, (size_t)array->len * g_array_get_element_size((GArray *)array));
}

static Pb__RegionList *encode_regions(const struct region_list *list, struct arena *arena) {
    Pb__RegionList *message = ARENA_NEW(arena, Pb__RegionList, 1);
    pb__region_list__init(message);
    message->n_regions = list->count;
    message->regions = ARENA_NEW(arena, Pb__Region *, list->count);
    for (size_t i = 0; i < list->count; i++) {
        const struct region *region = &list->regions[i];
        Pb__Region *stored = message->regions[i] = ARENA_NEW(arena, Pb__Region, 1);
        pb__region__init(stored);
        stored->start = region->start;
        stored->end = region->end;
        stored->permissions = region->permissions;
        stored->traits = region->traits;
        if (!region->file) continue;
        stored->file = (ProtobufCBinaryData){BLOB_ID_SIZE, (uint8_t *)region->file->id.bytes};
        stored->file_offset = region->file_offset;
    }
    return message;
}

static void add_cell(struct encoder *encoder, uint64_t address, struct cell cell) {
    uint64_t triple[] = {address - encoder->last_cell, expr_writer_add(encoder->writer, cell.term),
                         cell.index};
    g_array_append_vals(encoder->cells, triple, G_N_ELEMENTS(triple));
    encoder->last_cell = address;
}

/* Returns how many concrete bytes it has added. */
static size_t encode_page(struct encoder *encoder, const struct page *page, struct page_view before) {
    struct page_view now = page_view(page);
    uint64_t base = page->node.number << PAGE_BITS;
    size_t total = 0;
    for (unsigned at = page_next_difference(now, before, 0); at < PAGE_BYTES;) {
        if (shadow_marked(now.shadow, at, 1)) {
            add_cell(encoder, base + at, shadow_cell(now.shadow, at));
            at = page_next_difference(now, before, at + 1);
            continue;
        }
        unsigned start = at, end = 0, limit = page_next_symbolic(now, at);
        do {
            end = at + 1;
            at = page_next_difference(now, before, end);
        } while (at < limit && at - end <= JOINED_GAP);
        struct run run = {base + start, now.bytes + start, end - start};
        g_array_append_val(encoder->runs, run);
        total += run.size;
    }
    return total;
}

/* Takes the runs from `first` on out of the encoder. */
static Pb__Patch *take_patch(struct encoder *encoder, unsigned first) {
    const struct run *runs = (const struct run *)encoder->runs->data;
    Pb__Patch *patch = ARENA_NEW(encoder->arena, Pb__Patch, 1);
    pb__patch__init(patch);
    size_t size = 0;
    for (unsigned i = first; i < encoder->runs->len; i++) size += runs[i].size;
    patch->data.data = ARENA_NEW(encoder->arena, uint8_t, size);
    patch->runs = ARENA_NEW(encoder->arena, uint64_t, (size_t)2 * (encoder->runs->len - first));
    uint64_t end = 0;
    for (unsigned i = first; i < encoder->runs->len; i++) {
        patch->runs[patch->n_runs++] = runs[i].address - end;
        patch->runs[patch->n_runs++] = runs[i].size;
        memcpy(patch->data.data + patch->data.len, runs[i].bytes, runs[i].size);
        patch->data.len += runs[i].size;
        end = runs[i].address + runs[i].size;
    }
    g_array_set_size(encoder->runs, first);
    return patch;
}

static uint64_t number_at(const GPtrArray *pages, unsigned index) {
    return ((const struct page *)pages->pdata[index])->node.number;
}

static void encode_pages(Pb__Memory *message, struct encoder *encoder, const struct memory *memory,
                         const struct memory *reference, GArray *citations) {
    g_autoptr(GPtrArray) pages = g_ptr_array_new();
    page_table_unshared(memory->pages, reference->pages, pages);
    message->parts = ARENA_NEW(encoder->arena, ProtobufCBinaryData, pages->len);
    for (unsigned i = 0; i < pages->len;) {
        unsigned first_run = encoder->runs->len;
        size_t size = 0;
        for (uint64_t extent = number_at(pages, i) / EXTENT_PAGES;
             i < pages->len && number_at(pages, i) / EXTENT_PAGES == extent; i++) {
            uint8_t spare[PAGE_BYTES];
            uint64_t address = number_at(pages, i) << PAGE_BITS;
            size += encode_page(encoder, pages->pdata[i],
                                memory_same_backing(memory, reference, address)
                                    ? memory_view(reference, address, spare)
                                    : memory_view_mapped(memory, address, spare));
        }
        if (size < PART_THRESHOLD) continue;
        ProtobufCBinaryData data = arena_pack(encoder->arena, &take_patch(encoder, first_run)->base);
        struct citation part = {blob_id_of(data.data, data.len), data};
        g_array_append_val(citations, part);
        message->parts[message->n_parts++] =
            (ProtobufCBinaryData){BLOB_ID_SIZE, arena_copy(encoder->arena, &part.id, BLOB_ID_SIZE)};
    }
    message->patch = take_patch(encoder, 0);
    message->cells = arena_array(encoder->arena, encoder->cells, &message->n_cells);
}

static void encode_dropped(Pb__Memory *message, const struct memory *memory, const struct memory *reference,
                           struct arena *arena) {
    g_autoptr(GPtrArray) pages = g_ptr_array_new();
    page_table_unshared(reference->pages, memory->pages, pages);
    message->dropped_pages = ARENA_NEW(arena, uint64_t, pages->len);
    for (unsigned i = 0; i < pages->len; i++)
        if (!page_table_find(memory->pages, number_at(pages, i)))
            message->dropped_pages[message->n_dropped_pages++] = number_at(pages, i);
}

Pb__Memory *memory_encode(const struct memory *memory, const struct memory *reference,
                          struct expr_writer *writer, GArray *citations, struct arena *arena) {
    Pb__Memory *message = ARENA_NEW(arena, Pb__Memory, 1);
    pb__memory__init(message);
    if (!memory_same_regions(memory, reference)) message->mapped = encode_regions(memory->mapped, arena);
    encode_dropped(message, memory, reference, arena);
    g_autoptr(GArray) runs = g_array_new(false, false, sizeof(struct run));
    g_autoptr(GArray) cells = g_array_new(false, false, sizeof(uint64_t));
    encode_pages(message, &(struct encoder){writer, arena, runs, cells, 0}, memory, reference, citations);
    return message;
}

static bool decode_regions(struct memory *memory, const Pb__RegionList *list, struct blob_set *blobs,
                           GError **error) {
    g_autofree struct region *regions = g_new0(struct region, list->n_regions);
    uint64_t end = 0;
    for (size_t i = 0; i < list->n_regions; i++) {
        const Pb__Region *stored = list->regions[i];
        if (stored->start < end || stored->end <= stored->start || stored->end > PRIVATE_BASE ||
            (stored->start | stored->end) % PAGE_BYTES)
            return state_damaged(error, "an impossible region");
        end = stored->end;
        regions[i] = (struct region){stored->start,           end,  (uint8_t)stored->permissions,
                                     (uint8_t)stored->traits, NULL, stored->file_offset};
        if (stored->file.len) regions[i].file = blob_set_get(blobs, stored->file, error);
        if (stored->file.len && !regions[i].file) return false;
    }
    memory_set_regions(memory, regions, list->n_regions);
    return true;
}

static void note_change(struct memory *memory, const struct region *region) {
    if (region && (region->permissions & (PERMIT_EXECUTE | PERMIT_WRITE)) == PERMIT_EXECUTE)
        memory_code_changed(memory);
}

/* NULL if nothing is mapped there. */
static struct page *page_to_patch(struct memory *memory, uint64_t address) {
    const struct region *region = memory_region_at(memory, address);
    note_change(memory, region);
    return region ? memory_own(memory, address) : NULL;
}

static bool apply_patch(struct memory *memory, const Pb__Patch *patch, GError **error) {
    if (!patch || patch->n_runs % 2) return state_damaged(error, "an unreadable patch");
    uint64_t address = 0;
    size_t used = 0;
    for (size_t i = 0; i < patch->n_runs; i += 2) {
        uint64_t size = patch->runs[i + 1];
        address += patch->runs[i];
        struct page *page = page_to_patch(memory, address);
        if (!page || size == 0 || size > PAGE_BYTES - address % PAGE_BYTES || size > patch->data.len - used)
            return state_damaged(error, "bytes outside its memory");
        page_write(page, address % PAGE_BYTES, patch->data.data + used, (unsigned)size);
        address += size;
        used += size;
    }
    return true;
}

static bool apply_part(struct memory *memory, ProtobufCBinaryData id, struct blob_set *blobs,
                       GArray *citations, GError **error) {
    g_autoptr(GBytes) bytes = blob_set_read(blobs, id, error);
    struct citation part = {0};
    if (!bytes || !blob_id_parse(&part.id, id, error)) return false;
    g_array_append_val(citations, part);
    struct arena arena = {0};
    bool applied = apply_patch(
        memory,
        arena_unpack(&arena, &pb__patch__descriptor, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes)),
        error);
    arena_release(&arena);
    return applied;
}

static bool apply_cells(struct memory *memory, const Pb__Memory *message, const struct expr_nodes *nodes,
                        GError **error) {
    if (message->n_cells % 3) return state_damaged(error, "a cut list of symbolic bytes");
    uint64_t address = 0;
    for (const uint64_t *triple = message->cells; triple != message->cells + message->n_cells; triple += 3) {
        address += triple[0];
        struct page *page = page_to_patch(memory, address);
        if (!page || triple[1] >= nodes->count || triple[2] >= 8 || nodes->terms[triple[1]]->width > 64)
            return state_damaged(error, "an impossible symbolic byte");
        struct cell cell = {nodes->terms[triple[1]], (unsigned)triple[2]};
        if (expr_is_constant(cell.term) || cell.index * 8 >= cell.term->width) {
            uint8_t byte =
                expr_is_constant(cell.term) ? (uint8_t)(cell.term->parameter >> (cell.index * 8)) : 0;
            page_write(page, address % PAGE_BYTES, &byte, 1);
        } else {
            page_set_cell(memory->context, page, address % PAGE_BYTES, cell);
        }
    }
    return true;
}

bool memory_decode(struct memory *memory, const Pb__Memory *message, const struct expr_nodes *nodes,
                   struct blob_set *blobs, GArray *citations, GError **error) {
    if (!message) return state_damaged(error, "no memory");
    if (message->mapped && !decode_regions(memory, message->mapped, blobs, error)) return false;
    for (size_t i = 0; i < message->n_dropped_pages; i++) {
        uint64_t number = message->dropped_pages[i];
        note_change(memory, memory_region_at(memory, number << PAGE_BITS));
        page_table_remove(memory->context, &memory->pages, number, number);
    }
    for (size_t i = 0; i < message->n_parts; i++)
        if (!apply_part(memory, message->parts[i], blobs, citations, error)) return false;
    return apply_patch(memory, message->patch, error) &&
           (!message->n_cells || apply_cells(memory, message, nodes, error));
}
