#include "common/endings.h"

#include <glib.h>
#include <string.h>

/* A full message fits one page of the store, with about PATH_BYTES for each path besides its outcome. */
enum { MESSAGE_BYTES = 4000, PATH_BYTES = 16 };
enum {
    PATCH_BYTES = 16 << 10,
    NUMBER = sizeof(uint32_t),
    RUN_HEADER = 2 * NUMBER,
    GRAIN = 16,
    STRIDE = 1024
};

static Pb__Endings *allocate(Pb__Category category, size_t room, struct arena *arena) {
    Pb__Endings *endings = arena_message(arena, &pb__endings__descriptor);
    endings->category = category;
    endings->addresses = ARENA_NEW(arena, uint64_t, ENDINGS_LIMIT);
    endings->block_counts = ARENA_NEW(arena, uint64_t, ENDINGS_LIMIT);
    endings->depths = ARENA_NEW(arena, uint32_t, ENDINGS_LIMIT);
    endings->ends = ARENA_NEW(arena, uint32_t, ENDINGS_LIMIT);
    endings->outcomes.data = ARENA_NEW(arena, uint8_t, room);
    return endings;
}

Pb__Endings *endings_new(Pb__Category category, struct arena *arena) {
    return allocate(category, MESSAGE_BYTES, arena);
}

static void append(Pb__Endings *endings, const Pb__Summary *summary, size_t size) {
    endings->addresses[endings->n_addresses++] = summary->address;
    endings->block_counts[endings->n_block_counts++] = summary->block_count;
    endings->depths[endings->n_depths++] = summary->depth;
    endings->ends[endings->n_ends++] = endings->outcomes.len += size;
}

uint8_t *endings_add(Pb__Endings *endings, const Pb__Summary *summary, size_t outcome_size) {
    size_t index = endings_count(endings), start = endings->outcomes.len;
    if (index == ENDINGS_LIMIT || start + outcome_size + (index + 1) * PATH_BYTES > MESSAGE_BYTES)
        return NULL;
    append(endings, summary, outcome_size);
    return endings->outcomes.data + start;
}

/* ---- Patches ---- */

static bool is_large(const Pb__Endings *endings) { return endings->ends[0] > ENDINGS_OUTCOME_LIMIT; }

static void put_number(uint8_t *place, size_t number) {
    uint32_t little = GUINT32_TO_LE((uint32_t)number);
    memcpy(place, &little, NUMBER);
}

static size_t get_number(const uint8_t *place) {
    uint32_t little = 0;
    memcpy(&little, place, NUMBER);
    return GUINT32_FROM_LE(little);
}

Pb__Endings *endings_new_large(Pb__Category category, const Pb__Summary *summary, ProtobufCBinaryData outcome,
                               struct arena *arena) {
    Pb__Endings *endings = allocate(category, outcome.len + MIN(outcome.len, PATCH_BYTES), arena);
    memcpy(endings->outcomes.data, outcome.data, outcome.len);
    append(endings, summary, outcome.len);
    return endings;
}

static bool agrees(const Pb__Endings *endings, ProtobufCBinaryData outcome, size_t offset, size_t size) {
    size = MIN(size, outcome.len - offset);
    return offset + size <= endings->ends[0] &&
           memcmp(endings->outcomes.data + offset, outcome.data + offset, size) == 0;
}

bool endings_add_large(Pb__Endings *endings, const Pb__Summary *summary, ProtobufCBinaryData outcome) {
    size_t room = endings->ends[0] + MIN(endings->ends[0], PATCH_BYTES) - endings->outcomes.len,
           used = NUMBER;
    if (endings_count(endings) == ENDINGS_LIMIT || room < used) return false;
    uint8_t *patch = endings->outcomes.data + endings->outcomes.len;
    put_number(patch, outcome.len);
    for (size_t at = 0; at < outcome.len;) {
        if (at % STRIDE == 0 && agrees(endings, outcome, at, STRIDE)) {
            at += STRIDE;
            continue;
        }
        size_t start = at;
        while (at < outcome.len && !agrees(endings, outcome, at, GRAIN)) at = MIN(at + GRAIN, outcome.len);
        if (at > start) {
            if (used + RUN_HEADER + at - start > room) return false;
            put_number(patch + used, start);
            put_number(patch + used + NUMBER, at - start);
            memcpy(patch + used + RUN_HEADER, outcome.data + start, at - start);
            used += RUN_HEADER + at - start;
        }
        at += GRAIN;
    }
    append(endings, summary, used);
    return true;
}

/* False if the patch is damaged. With no `outcome`, it is only checked. */
static bool apply_patch(const Pb__Endings *endings, size_t index, uint8_t *outcome) {
    const uint8_t *at = endings->outcomes.data + endings->ends[index - 1],
                  *end = endings->outcomes.data + endings->ends[index];
    if (end - at < NUMBER || get_number(at) > ENDINGS_LARGE_LIMIT) return false;
    size_t size = get_number(at);
    if (outcome) memcpy(outcome, endings->outcomes.data, MIN(size, endings->ends[0]));
    for (at += NUMBER; end - at >= RUN_HEADER;) {
        size_t offset = get_number(at), length = get_number(at + NUMBER);
        at += RUN_HEADER;
        if (length > (size_t)(end - at) || offset + length > size) return false;
        if (outcome) memcpy(outcome + offset, at, length);
        at += length;
    }
    return at == end;
}

static bool has_sound_outcomes(const Pb__Endings *endings) {
    if (!is_large(endings)) return endings->outcomes.len <= MESSAGE_BYTES;
    for (size_t i = 1; i < endings_count(endings); i++)
        if (!apply_patch(endings, i, NULL)) return false;
    return endings->outcomes.len <= ENDINGS_LARGE_LIMIT + PATCH_BYTES;
}

/* ---- Reading ---- */

bool endings_are_sound(const Pb__Endings *endings) {
    size_t count = endings_count(endings);
    for (size_t i = 1; i < count; i++)
        if (endings->ends[i] < endings->ends[i - 1]) return false;
    return (endings->category == PB__CATEGORY__CATEGORY_DEADENDED ||
            endings->category == PB__CATEGORY__CATEGORY_AVOIDED) &&
           count && count <= ENDINGS_LIMIT && endings->n_addresses == count &&
           endings->n_block_counts == count && endings->n_depths == count &&
           endings->ends[count - 1] == endings->outcomes.len && has_sound_outcomes(endings) &&
           !endings->base.n_unknown_fields;
}

ProtobufCBinaryData endings_get(const Pb__Endings *endings, size_t index, Pb__Summary *summary,
                                struct arena *arena) {
    *summary = (Pb__Summary)PB__SUMMARY__INIT;
    summary->address = endings->addresses[index];
    summary->block_count = endings->block_counts[index];
    summary->depth = endings->depths[index];
    if (index && is_large(endings)) {
        size_t size = get_number(endings->outcomes.data + endings->ends[index - 1]);
        uint8_t *outcome = ARENA_NEW(arena, uint8_t, size);
        apply_patch(endings, index, outcome);
        return (ProtobufCBinaryData){size, outcome};
    }
    size_t start = index ? endings->ends[index - 1] : 0, size = endings->ends[index] - start;
    return (ProtobufCBinaryData){size, size ? endings->outcomes.data + start : NULL};
}
