/* What a path has been through. Both lists are persistent: a fork shares them, and the empty one is NULL. */
#pragma once

#include "common/arena.h"

#include <stdbool.h>
#include <stdint.h>

/* One fork: twice the number of constraints before it, plus 1 if its condition held. */
struct lineage {
    struct lineage *earlier;
    uint32_t references;
    uint32_t depth;
    uint32_t choice;
};

/* Consumes `earlier`. */
struct lineage *lineage_extend(struct lineage *earlier, uint32_t choice);
struct lineage *lineage_share(struct lineage *lineage);
void lineage_release(struct lineage *lineage);
static inline uint32_t lineage_depth(const struct lineage *lineage) { return lineage ? lineage->depth : 0; }
/* The choices from first to last, allocated in `arena`. */
uint32_t *lineage_choices(const struct lineage *lineage, struct arena *arena);

/* A text that the path carries: an assumption, or the name of `count` variables from `first` on. */
struct note {
    struct note *earlier;
    uint32_t references;
    uint32_t first, count; /* count is 0 in an assumption */
    char text[];
};

/* Consumes `earlier`. */
struct note *note_extend(struct note *earlier, const char *text, uint32_t first, uint32_t count);
struct note *note_share(struct note *note);
void note_release(struct note *note);
const struct note *note_find(const struct note *notes, const char *text);
size_t note_count(const struct note *notes);
/* Copies of the texts from first to last, allocated in `arena`. */
char **note_texts(const struct note *notes, struct arena *arena, size_t *count);
