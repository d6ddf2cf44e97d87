#include "worker/state/history.h"

#include <glib.h>
#include <string.h>

struct lineage *lineage_extend(struct lineage *earlier, uint32_t choice) {
    struct lineage *lineage = g_new(struct lineage, 1);
    *lineage = (struct lineage){earlier, 1, lineage_depth(earlier) + 1, choice};
    return lineage;
}

struct lineage *lineage_share(struct lineage *lineage) {
    if (lineage) lineage->references++;
    return lineage;
}

void lineage_release(struct lineage *lineage) {
    while (lineage && --lineage->references == 0) {
        struct lineage *earlier = lineage->earlier;
        g_free(lineage);
        lineage = earlier;
    }
}

uint32_t *lineage_choices(const struct lineage *lineage, struct arena *arena) {
    uint32_t *choices = ARENA_NEW(arena, uint32_t, lineage_depth(lineage));
    for (; lineage; lineage = lineage->earlier) choices[lineage->depth - 1] = lineage->choice;
    return choices;
}

struct note *note_extend(struct note *earlier, const char *text, uint32_t first, uint32_t count) {
    size_t size = strlen(text) + 1;
    struct note *note = g_malloc(sizeof *note + size);
    *note = (struct note){earlier, 1, first, count};
    memcpy(note->text, text, size);
    return note;
}

struct note *note_share(struct note *note) {
    if (note) note->references++;
    return note;
}

void note_release(struct note *note) {
    while (note && --note->references == 0) {
        struct note *earlier = note->earlier;
        g_free(note);
        note = earlier;
    }
}

const struct note *note_find(const struct note *notes, const char *text) {
    while (notes && strcmp(notes->text, text) != 0) notes = notes->earlier;
    return notes;
}

size_t note_count(const struct note *notes) {
    size_t count = 0;
    for (; notes; notes = notes->earlier) count++;
    return count;
}

char **note_texts(const struct note *notes, struct arena *arena, size_t *count) {
    size_t left = *count = note_count(notes);
    char **texts = ARENA_NEW(arena, char *, left);
    for (; notes; notes = notes->earlier) texts[--left] = arena_copy(arena, notes->text, strlen(notes->text));
    return texts;
}
