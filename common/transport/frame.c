#include "common/transport/frame.h"

#include <string.h>

#define ASSEMBLY_MEMORY ((size_t)2 * MESSAGE_LIMIT)
#define ASSEMBLY_PATIENCE (30 * G_TIME_SPAN_SECOND)

static const uint8_t magic[] = {'W', 'R', 'N'};

void frame_write_header(uint8_t header[FRAME_HEADER_SIZE], size_t total, size_t offset) {
    const uint32_t numbers[] = {GUINT32_TO_BE(total), GUINT32_TO_BE(offset)};
    memcpy(header, magic, sizeof magic);
    header[sizeof magic] = PROTOCOL_VERSION;
    memcpy(header + sizeof magic + 1, numbers, sizeof numbers);
}

bool frame_parse(struct frame *frame, const uint8_t *bytes, size_t size, GError **error) {
    *frame = (struct frame){0};
    if (size <= sizeof magic || memcmp(bytes, magic, sizeof magic) != 0)
        return error_set(error, ERROR_DAMAGED, "the peer does not speak Warren's protocol");
    if (bytes[sizeof magic] != PROTOCOL_VERSION)
        return error_set(error, ERROR_INPUT, "protocol version %d cannot talk to version %d; use one release",
                         PROTOCOL_VERSION, bytes[sizeof magic]);
    if (size < FRAME_HEADER_SIZE) return error_set(error, ERROR_DAMAGED, "a message is cut short");
    uint32_t numbers[2];
    memcpy(numbers, bytes + sizeof magic + 1, sizeof numbers);
    *frame = (struct frame){GUINT32_FROM_BE(numbers[0]),
                            GUINT32_FROM_BE(numbers[1]),
                            {size - FRAME_HEADER_SIZE, (uint8_t *)bytes + FRAME_HEADER_SIZE}};
    if (frame->total > MESSAGE_LIMIT || frame->offset + frame->part.len > frame->total)
        return error_set(error, ERROR_DAMAGED, "a message is larger than it says, or than 1 GiB");
    return true;
}

struct assembly {
    struct route route;
    struct assembler *assembler;
    GByteArray *bytes;
    uint32_t total;
    int64_t heard;
};

struct assembler {
    GHashTable *assemblies; /* a set of struct assembly *, by route */
    size_t memory;
};

static guint route_hash(gconstpointer data) {
    const struct route *route = data;
    guint hash = 0;
    for (size_t i = 0; i < route->size; i++) hash = hash * 31 + route->bytes[i];
    return hash;
}

static gboolean route_equal(gconstpointer left, gconstpointer right) {
    return memcmp(left, right, sizeof(struct route)) == 0;
}

static void assembly_free(gpointer data) {
    struct assembly *assembly = data;
    assembly->assembler->memory -= assembly->bytes->len;
    g_byte_array_unref(assembly->bytes);
    g_free(assembly);
}

struct assembler *assembler_new(void) {
    struct assembler *assembler = g_new0(struct assembler, 1);
    assembler->assemblies = g_hash_table_new_full(route_hash, route_equal, assembly_free, NULL);
    return assembler;
}

void assembler_free(struct assembler *assembler) {
    if (!assembler) return;
    g_hash_table_unref(assembler->assemblies);
    g_free(assembler);
}

GByteArray *assembler_add(struct assembler *assembler, const struct route *route, const struct frame *frame,
                          int64_t now, GError **error) {
    if (!frame->offset) {
        struct assembly *fresh = g_new(struct assembly, 1);
        *fresh = (struct assembly){*route, assembler, g_byte_array_new(), frame->total, now};
        g_hash_table_add(assembler->assemblies, fresh);
    }
    struct assembly *assembly = g_hash_table_lookup(assembler->assemblies, route);
    if (!assembly) return NULL; /* the rest of one that was given up */

    GByteArray *message = NULL;
    if (frame->total != assembly->total || frame->offset != assembly->bytes->len) {
        error_set(error, ERROR_DAMAGED, "the parts of a message do not fit together");
    } else if (assembler->memory + frame->part.len > ASSEMBLY_MEMORY) {
        error_set(error, ERROR_SYSTEM, "too many large messages are arriving at once; try again");
    } else {
        g_byte_array_append(assembly->bytes, frame->part.data, frame->part.len);
        assembler->memory += frame->part.len;
        assembly->heard = now;
        if (assembly->bytes->len < assembly->total) return NULL;
        message = g_byte_array_ref(assembly->bytes);
    }
    g_hash_table_remove(assembler->assemblies, route);
    return message;
}

static gboolean is_stale(gpointer key, gpointer value, gpointer now) {
    (void)value;
    return *(const int64_t *)now - ((const struct assembly *)key)->heard > ASSEMBLY_PATIENCE;
}

void assembler_expire(struct assembler *assembler, int64_t now) {
    g_hash_table_foreach_remove(assembler->assemblies, is_stale, &now);
}
