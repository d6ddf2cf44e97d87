/* Paths that have ended plainly are most of a large job's states. They travel and are stored many to a
 * message, so that the coordinator's work is by the message and not by the path.
 *
 * If a message's first outcome is large, the others are patches on it: a size, and then for each run of bytes
 * that differs its offset, its length and the bytes. Each number takes 4 bytes, the lowest first. */
#pragma once

#include "common/arena.h"
#include "proto/store.pb-c.h"

#include <stdbool.h>

enum {
    ENDINGS_LIMIT = 64,              /* paths in a message: the bits of StoredState.deleted */
    ENDINGS_OUTCOME_LIMIT = 1024,    /* bytes; a larger outcome is large */
    ENDINGS_LARGE_LIMIT = 256 << 10, /* a path with a larger one is a successor of its own */
};

Pb__Endings *endings_new(Pb__Category category, struct arena *arena);
/* Adds a path to a message from endings_new, and returns the place for its outcome; NULL if it is full. */
uint8_t *endings_add(Pb__Endings *endings, const Pb__Summary *summary, size_t outcome_size);

/* The same two for large outcomes. A message takes its first one whole. False if there is no room for a
 * patch. */
Pb__Endings *endings_new_large(Pb__Category category, const Pb__Summary *summary, ProtobufCBinaryData outcome,
                               struct arena *arena);
bool endings_add_large(Pb__Endings *endings, const Pb__Summary *summary, ProtobufCBinaryData outcome);

/* Must hold of a message from elsewhere before it is read. */
bool endings_are_sound(const Pb__Endings *endings);
static inline size_t endings_count(const Pb__Endings *endings) { return endings->n_ends; }
/* Sets `summary`, and returns the outcome, which is borrowed or in the arena. */
ProtobufCBinaryData endings_get(const Pb__Endings *endings, size_t index, Pb__Summary *summary,
                                struct arena *arena);

/* How many states a row of the store has or once had; 0 if it is not sound. */
static inline size_t stored_state_count(const Pb__StoredState *state) {
    if (!state->endings) return state->summary != NULL;
    return endings_are_sound(state->endings) ? endings_count(state->endings) : 0;
}
