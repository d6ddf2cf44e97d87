/* Typed scratch arrays for inner loops, where GArray's calls and casts would show. Zeroed is empty. */
#pragma once

#include <glib.h>

#define VECTOR(type)             \
    struct {                     \
        __typeof__(type) *items; \
        size_t count, capacity;  \
    }

static inline void *vector_grow(void *items, size_t *capacity, size_t wanted, size_t size) {
    if (wanted <= *capacity) return items;
    *capacity = MAX(wanted, 2 * *capacity + 16);
    return g_realloc_n(items, *capacity, size);
}

#define VECTOR_RESERVE(vector, wanted) \
    ((vector).items = vector_grow((vector).items, &(vector).capacity, wanted, sizeof *(vector).items))
/* The new item must not be read from the vector itself. */
#define VECTOR_PUSH(vector, ...) \
    (VECTOR_RESERVE(vector, (vector).count + 1), (vector).items[(vector).count++] = (__VA_ARGS__))
#define VECTOR_POP(vector) ((vector).items[--(vector).count])
#define VECTOR_EACH(item, vector)                              \
    for (__typeof__(*(vector).items) *(item) = (vector).items; \
         (vector).count && (item) < (vector).items + (vector).count; (item)++)
