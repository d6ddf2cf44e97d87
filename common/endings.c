#include "common/endings.h"

/* A full message fits one page of the store, with about PATH_BYTES for each path besides its outcome. */
enum { MESSAGE_BYTES = 4000, PATH_BYTES = 16 };

Pb__Endings *endings_new(Pb__Category category, struct arena *arena) {
    Pb__Endings *endings = arena_message(arena, &pb__endings__descriptor);
    endings->category = category;
    endings->addresses = ARENA_NEW(arena, uint64_t, ENDINGS_LIMIT);
    endings->block_counts = ARENA_NEW(arena, uint64_t, ENDINGS_LIMIT);
    endings->depths = ARENA_NEW(arena, uint32_t, ENDINGS_LIMIT);
    endings->ends = ARENA_NEW(arena, uint32_t, ENDINGS_LIMIT);
    endings->outcomes.data = ARENA_NEW(arena, uint8_t, MESSAGE_BYTES);
    return endings;
}

uint8_t *endings_add(Pb__Endings *endings, const Pb__Summary *summary, size_t outcome_size) {
    size_t index = endings_count(endings), start = endings->outcomes.len;
    if (index == ENDINGS_LIMIT || start + outcome_size + (index + 1) * PATH_BYTES > MESSAGE_BYTES)
        return NULL;
    endings->addresses[endings->n_addresses++] = summary->address;
    endings->block_counts[endings->n_block_counts++] = summary->block_count;
    endings->depths[endings->n_depths++] = summary->depth;
    endings->ends[endings->n_ends++] = endings->outcomes.len += outcome_size;
    return endings->outcomes.data + start;
}

bool endings_are_sound(const Pb__Endings *endings) {
    size_t count = endings_count(endings);
    for (size_t i = 1; i < count; i++)
        if (endings->ends[i] < endings->ends[i - 1]) return false;
    return (endings->category == PB__CATEGORY__CATEGORY_DEADENDED ||
            endings->category == PB__CATEGORY__CATEGORY_AVOIDED) &&
           count && count <= ENDINGS_LIMIT && endings->n_addresses == count &&
           endings->n_block_counts == count && endings->n_depths == count &&
           endings->ends[count - 1] == endings->outcomes.len && endings->outcomes.len <= MESSAGE_BYTES &&
           !endings->base.n_unknown_fields;
}

ProtobufCBinaryData endings_get(const Pb__Endings *endings, size_t index, Pb__Summary *summary) {
    *summary = (Pb__Summary)PB__SUMMARY__INIT;
    summary->address = endings->addresses[index];
    summary->block_count = endings->block_counts[index];
    summary->depth = endings->depths[index];
    size_t start = index ? endings->ends[index - 1] : 0, size = endings->ends[index] - start;
    return (ProtobufCBinaryData){size, size ? endings->outcomes.data + start : NULL};
}
