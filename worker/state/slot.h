/* Named bytes that a state carries for techniques, plugins and users. The list is persistent: a fork shares
 * it, and the empty one is NULL. */
#pragma once

#include <stdalign.h>
#include <stddef.h>
#include <stdint.h>

enum { SLOT_MAX_BYTES = 1 << 20, SLOT_MAX_COUNT = 1024 };

struct slot {
    struct slot *next;
    size_t references;
    const char *name;
    size_t size;
    alignas(max_align_t) uint8_t data[];
};

/* Consumes `slots`. NULL `data` removes the slot. Costs the slots that were set since this one last was. */
struct slot *slot_set(struct slot *slots, const char *name, const void *data, size_t size);
/* The slot's bytes, made this list's alone, and cut or filled with zeros to that size. They are borrowed
 * until the list is next changed or shared. */
void *slot_edit(struct slot **slots, const char *name, size_t size);
/* NULL if there is none. */
const struct slot *slot_find(const struct slot *slots, const char *name);
size_t slot_count(const struct slot *slots);
struct slot *slot_share(struct slot *slots);
void slot_release(struct slot *slots);
