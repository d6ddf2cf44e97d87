#include "worker/graph/future.h"

enum { MAX_CELLS = 512 };

/* Cells may overlap. One that is known is what was last written to all its bytes. */
struct written {
    uint64_t address, size;
    struct maybe data;
};

static size_t future_size(const struct machine *machine) {
    return sizeof(struct future) + machine->arch->register_count * sizeof(struct maybe);
}

struct future *future_new(struct machine *machine) {
    struct future *future = g_malloc(future_size(machine));
    *future =
        (struct future){machine, machine->address, NULL, g_array_new(false, false, sizeof(struct written))};
    for (unsigned slot = 0; slot < machine->arch->register_count; slot++)
        future->registers[slot] =
            machine->registers[slot].expr ? UNKNOWN : known(machine->registers[slot].bits);
    return future;
}

struct future *future_copy(const struct future *future) {
    struct future *copy = g_memdup2(future, future_size(future->machine));
    copy->cells = g_array_copy(future->cells);
    return copy;
}

void future_free(struct future *future) {
    if (!future) return;
    g_array_unref(future->cells);
    g_free(future);
}

static struct written *cell_at(const struct future *future, unsigned index) {
    return &g_array_index(future->cells, struct written, index);
}

static bool overlaps(const struct written *cell, uint64_t address, uint64_t size) {
    return address - cell->address < cell->size || cell->address - address < size;
}

static struct written *find_cell(const struct future *future, uint64_t address, uint64_t size) {
    for (unsigned i = 0; i < future->cells->len; i++)
        if (cell_at(future, i)->address == address && cell_at(future, i)->size == size)
            return cell_at(future, i);
    return NULL;
}

struct maybe future_load(const struct future *future, struct maybe address, unsigned size) {
    if (!address.is_known) return UNKNOWN;
    const struct written *same = find_cell(future, address.bits, size);
    if (same) return same->data;
    for (unsigned i = 0; i < future->cells->len; i++)
        if (overlaps(cell_at(future, i), address.bits, size)) return UNKNOWN;
    return sketch_peek(future->machine, address.bits, size);
}

bool future_store(struct future *future, struct maybe address, uint64_t size, struct maybe data) {
    if (!address.is_known) return false;
    for (unsigned i = 0; i < future->cells->len; i++)
        if (overlaps(cell_at(future, i), address.bits, size)) cell_at(future, i)->data = UNKNOWN;
    struct written *same = find_cell(future, address.bits, size);
    if (same)
        same->data = data;
    else
        g_array_append_val(future->cells, ((struct written){address.bits, size, data}));
    return future->cells->len <= MAX_CELLS;
}

static bool agrees(const struct future *future, const struct written *cell) {
    return cell->data.is_known &&
           maybe_is(future_load(future, known(cell->address), (unsigned)cell->size), cell->data.bits);
}

bool future_join(struct future *into, const struct future *other) {
    bool has_changed = false;
    for (unsigned slot = 0; slot < into->machine->arch->register_count; slot++) {
        if (!into->registers[slot].is_known || maybe_is(other->registers[slot], into->registers[slot].bits))
            continue;
        into->registers[slot] = UNKNOWN;
        has_changed = true;
    }
    for (unsigned i = 0; i < into->cells->len; i++) {
        struct written *cell = cell_at(into, i);
        if (!cell->data.is_known || agrees(other, cell)) continue;
        cell->data = UNKNOWN;
        has_changed = true;
    }
    /* What is still known here holds in both, so a new cell beside it need not spoil it. */
    for (unsigned i = 0; i < other->cells->len; i++) {
        const struct written *cell = cell_at(other, i);
        if (find_cell(into, cell->address, cell->size) || agrees(into, cell)) continue;
        g_array_append_val(into->cells, ((struct written){cell->address, cell->size, UNKNOWN}));
        has_changed = true;
    }
    return has_changed;
}
