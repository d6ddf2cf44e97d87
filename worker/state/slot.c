#include "worker/state/slot.h"

#include <glib.h>
#include <string.h>

static struct slot *slot_new(const char *name, const void *data, size_t size) {
    size_t name_size = strlen(name) + 1;
    struct slot *slot = g_malloc(sizeof *slot + size + name_size);
    *slot = (struct slot){NULL, 1, memcpy(slot->data + size, name, name_size), size};
    memcpy(slot->data, data, size);
    return slot;
}

struct slot *slot_set(struct slot *slots, const char *name, const void *data, size_t size) {
    struct slot *first = data ? slot_new(name, data, size) : NULL, **end = first ? &first->next : &first;
    const struct slot *old = slot_find(slots, name);
    for (const struct slot *kept = slots; old && kept != old; kept = kept->next) {
        *end = slot_new(kept->name, kept->data, kept->size);
        end = &(*end)->next;
    }
    *end = slot_share(old ? old->next : slots);
    slot_release(slots);
    return first;
}

void *slot_edit(struct slot **slots, const char *name, size_t size) {
    struct slot *slot = *slots;
    while (slot && slot->references == 1 && strcmp(slot->name, name) != 0) slot = slot->next;
    if (slot && slot->references == 1 && slot->size == size) return slot->data;
    const struct slot *old = slot_find(slot, name);
    g_autofree void *data = g_malloc0(size + 1);
    if (old) memcpy(data, old->data, MIN(size, old->size));
    *slots = slot_set(*slots, name, data, size);
    return (*slots)->data;
}

const struct slot *slot_find(const struct slot *slots, const char *name) {
    while (slots && strcmp(slots->name, name) != 0) slots = slots->next;
    return slots;
}

size_t slot_count(const struct slot *slots) {
    size_t count = 0;
    for (; slots; slots = slots->next) count++;
    return count;
}

struct slot *slot_share(struct slot *slots) {
    if (slots) slots->references++;
    return slots;
}

void slot_release(struct slot *slots) {
    while (slots && --slots->references == 0) {
        struct slot *next = slots->next;
        g_free(slots);
        slots = next;
    }
}
