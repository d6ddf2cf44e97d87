/* Memory for short-lived data: many allocations, released together. */
#pragma once

#include <protobuf-c/protobuf-c.h>
#include <stddef.h>

/* A zeroed struct is an empty arena. */
struct arena {
    struct arena_slab *slabs;
    char *next;
    size_t room;
    size_t used; /* bytes handed out since the last reset */
};

/* Zeroed and 16-byte aligned. Borrowed until the next reset. */
void *arena_allocate(struct arena *arena, size_t count, size_t size);
#define ARENA_NEW(arena, type, count) ((type *)arena_allocate(arena, count, sizeof(type)))

/* The copy is followed by a zero byte. */
void *arena_copy(struct arena *arena, const void *data, size_t size);
ProtobufCBinaryData arena_pack(struct arena *arena, const ProtobufCMessage *message);
/* NULL if the bytes are no such message, or would unpack to far more than their own size. */
void *arena_unpack(struct arena *arena, const ProtobufCMessageDescriptor *type, const void *data,
                   size_t size);
/* Likewise, but NULL if it would take more than `limit` bytes. */
void *arena_unpack_within(struct arena *arena, const ProtobufCMessageDescriptor *type, const void *data,
                          size_t size, size_t limit);
/* An empty message of that type. */
void *arena_message(struct arena *arena, const ProtobufCMessageDescriptor *type);

/* Ends every allocation, and keeps one slab for reuse. */
void arena_reset(struct arena *arena);
void arena_release(struct arena *arena);
