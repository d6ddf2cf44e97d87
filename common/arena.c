#include "common/arena.h"

#include <glib.h>
#include <stdalign.h>
#include <string.h>

enum { ALIGNMENT = 16, SLAB_SIZE = 64 << 10, UNPACK_GROWTH = 64, UNPACK_ALLOWANCE = 1 << 20 };

struct arena_slab {
    struct arena_slab *older;
    size_t size;
    alignas(ALIGNMENT) char bytes[];
};

static void *take(struct arena *arena, size_t size) {
    size = (size + ALIGNMENT - 1) & ~(size_t)(ALIGNMENT - 1);
    if (size > arena->room || !arena->slabs) {
        size_t slab_size = MAX(size, (size_t)SLAB_SIZE);
        struct arena_slab *slab = g_malloc(sizeof *slab + slab_size);
        slab->older = arena->slabs;
        slab->size = slab_size;
        *arena = (struct arena){slab, slab->bytes, slab_size, arena->used};
    }
    void *block = arena->next;
    arena->next += size;
    arena->room -= size;
    arena->used += size;
    return block;
}

void *arena_allocate(struct arena *arena, size_t count, size_t size) {
    size_t total = 0;
    if (__builtin_mul_overflow(count, size, &total) || total > G_MAXSSIZE) g_error("arena size overflows");
    return memset(take(arena, total), 0, total);
}

void *arena_copy(struct arena *arena, const void *data, size_t size) {
    char *copy = take(arena, size + 1);
    if (size) memcpy(copy, data, size);
    copy[size] = 0;
    return copy;
}

ProtobufCBinaryData arena_pack(struct arena *arena, const ProtobufCMessage *message) {
    uint8_t *bytes = take(arena, protobuf_c_message_get_packed_size(message));
    return (ProtobufCBinaryData){protobuf_c_message_pack(message, bytes), bytes};
}

struct unpacking {
    struct arena *arena;
    size_t limit;
};

static void *unpacking_allocate(void *context, size_t size) {
    struct unpacking *unpacking = context;
    if (size > unpacking->limit || unpacking->arena->used > unpacking->limit - size) return NULL;
    return take(unpacking->arena, size);
}

static void unpacking_free(void *context, void *block) { (void)context, (void)block; }

void *arena_unpack(struct arena *arena, const ProtobufCMessageDescriptor *type, const void *data,
                   size_t size) {
    return arena_unpack_within(arena, type, data, size, UNPACK_ALLOWANCE + size * UNPACK_GROWTH);
}

void *arena_unpack_within(struct arena *arena, const ProtobufCMessageDescriptor *type, const void *data,
                          size_t size, size_t limit) {
    struct unpacking unpacking = {arena, arena->used + limit};
    ProtobufCAllocator allocator = {unpacking_allocate, unpacking_free, &unpacking};
    return protobuf_c_message_unpack(type, &allocator, size, data);
}

void *arena_message(struct arena *arena, const ProtobufCMessageDescriptor *type) {
    void *message = take(arena, type->sizeof_message);
    protobuf_c_message_init(type, message);
    return message;
}

void arena_reset(struct arena *arena) {
    struct arena_slab *slab = arena->slabs;
    while (slab && (slab->older || slab->size > SLAB_SIZE)) {
        struct arena_slab *older = slab->older;
        g_free(slab);
        slab = older;
    }
    *arena = slab ? (struct arena){slab, slab->bytes, slab->size, 0} : (struct arena){0};
}

void arena_release(struct arena *arena) {
    arena_reset(arena);
    g_free(arena->slabs);
    *arena = (struct arena){0};
}
