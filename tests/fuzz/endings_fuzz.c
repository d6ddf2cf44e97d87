/* Any bytes are refused or read as a patch, and any outcome comes back from the patch that is made of it. */
#include "common/endings.h"

#include <assert.h>
#include <glib.h>
#include <string.h>

enum { FIRST_SIZE = 3 * ENDINGS_OUTCOME_LIMIT };

static Pb__Endings *start(struct arena *arena) {
    ProtobufCBinaryData zeros = {FIRST_SIZE, ARENA_NEW(arena, uint8_t, FIRST_SIZE)};
    return endings_new_large(PB__CATEGORY__CATEGORY_DEADENDED, &(Pb__Summary){0}, zeros, arena);
}

static void read_patch(const uint8_t *data, size_t size, struct arena *arena) {
    Pb__Endings *endings = start(arena);
    uint8_t *outcomes = g_malloc0(FIRST_SIZE + size); /* where the sanitizer knows its end */
    memcpy(outcomes + FIRST_SIZE, data, size);
    endings->outcomes = (ProtobufCBinaryData){FIRST_SIZE + size, outcomes};
    endings->ends[1] = endings->outcomes.len;
    endings->n_addresses = endings->n_block_counts = endings->n_depths = endings->n_ends = 2;
    Pb__Summary summary;
    if (endings_are_sound(endings)) endings_get(endings, 1, &summary, arena);
    g_free(outcomes);
}

/* The bytes go among zeros, at a place that they choose. */
static void make_patch(const uint8_t *data, size_t size, struct arena *arena) {
    size_t offset = data[0] * (size_t)15, length = offset + size + data[size - 1] * (size_t)7;
    ProtobufCBinaryData outcome = {length, ARENA_NEW(arena, uint8_t, length)};
    memcpy(outcome.data + offset, data, size);
    Pb__Endings *endings = start(arena);
    Pb__Summary summary = {0};
    if (!endings_add_large(endings, &summary, outcome)) return;
    assert(endings_are_sound(endings));
    ProtobufCBinaryData back = endings_get(endings, 1, &summary, arena);
    assert(back.len == length && memcmp(back.data, outcome.data, length) == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (!size) return 0;
    struct arena arena = {0};
    read_patch(data, size, &arena);
    make_patch(data, size, &arena);
    arena_release(&arena);
    return 0;
}
