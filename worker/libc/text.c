#include "worker/libc/text.h"

#include "worker/libc/runtime.h"

#include <signal.h>

void cell_list_add(struct machine *machine, struct cell_list *list, struct cell cell) {
    if (list->count == list->room) {
        list->room = MAX(list->room * 2, 4);
        struct cell *larger = ARENA_NEW(&machine->scratch, struct cell, list->room);
        if (list->count) memcpy(larger, list->cells, list->count * sizeof *larger);
        list->cells = larger;
    }
    list->cells[list->count++] = cell;
}

struct text text_new(struct machine *machine, size_t count, struct value length) {
    return (struct text){
        .cells = ARENA_NEW(&machine->scratch, struct cell, count), .count = count, .length = length};
}

struct text text_of_string(struct machine *machine, const char *string) {
    size_t size = strlen(string);
    struct text text = text_new(machine, size, value_of(size));
    for (size_t i = 0; i < size; i++) text.cells[i] = (struct cell){value_of((uint8_t)string[i]), ALWAYS};
    return text;
}

struct text text_of_byte(struct machine *machine, struct value byte, struct value present) {
    struct text text = text_new(machine, !value_is(present, 0), present);
    if (text.count) text.cells[0] = (struct cell){byte, present};
    return text;
}

struct text text_repeat(struct machine *machine, struct value byte, struct value count) {
    struct text text = text_new(machine, value_high(count), count);
    for (size_t i = 0; i < text.count; i++) text.cells[i] = (struct cell){byte, exceeds(machine, count, i)};
    return text;
}

/* A copy with cells of its own for all but the first `plain` bytes, and room for `extra` more. */
static struct text unfold(struct machine *machine, struct text text, uint64_t plain, size_t extra) {
    struct text copy = text;
    size_t moved = text.plain - plain;
    copy.plain = plain;
    copy.count = moved + text.count;
    copy.cells = ARENA_NEW(&machine->scratch, struct cell, copy.count + extra);
    for (size_t i = 0; i < moved; i++) {
        struct value byte = access_peek(machine, text.address + plain + i, 1);
        copy.cells[i] = (struct cell){machine_simplify(machine, byte), ALWAYS};
    }
    if (text.count) memcpy(copy.cells + moved, text.cells, text.count * sizeof *text.cells);
    return copy;
}

struct text text_in_cells(struct machine *machine, struct text text) {
    return unfold(machine, text, 0, 0);
}

struct text text_only_if(struct machine *machine, struct text text, struct value condition) {
    if (!condition.expr) return condition.bits ? text : text_of_memory(0, 0);
    text = text_in_cells(machine, text);
    for (size_t i = 0; i < text.count; i++)
        text.cells[i].present = both(machine, condition, text.cells[i].present);
    text.length = choose(machine, condition, text.length, value_of(0));
    return text;
}

struct text text_terminate(struct machine *machine, struct text text) {
    g_assert(!text.is_right_aligned);
    text = unfold(machine, text, text.plain, 1);
    text.count++;
    struct value reached = ALWAYS;
    for (size_t i = 0; i < text.count; i++) {
        struct cell cell = text.cells[i];
        text.cells[i] = (struct cell){choose(machine, cell.present, cell.byte, value_of(0)), reached};
        reached = cell.present;
    }
    text.length = plus(machine, text.length, value_of(1));
    return text;
}

/* A barrel shifter: one row of choices for each bit of the distance. */
void cells_shift(struct machine *machine, struct cell *cells, size_t count, struct value distance) {
    for (unsigned bit = 0; bit < 64 && value_high(distance) >> bit; bit++) {
        struct value moves = value_extract(machine->pool, distance, bit, 1);
        uint64_t step = UINT64_C(1) << bit;
        for (size_t i = 0; i < count; i++) {
            struct cell far = step < count - i ? cells[i + step] : (struct cell){0}, near = cells[i];
            if (value_is(near.present, 0))
                cells[i].byte = far.byte;
            else if (!value_is(far.present, 0))
                cells[i].byte = choose(machine, moves, far.byte, near.byte);
            cells[i].present = choose(machine, moves, far.present, near.present);
        }
    }
}

void cells_reverse(struct cell *cells, size_t count) {
    for (size_t i = 0; i < count / 2; i++) {
        struct cell cell = cells[i];
        cells[i] = cells[count - 1 - i];
        cells[count - 1 - i] = cell;
    }
}

static bool is_writable(struct machine *machine, uint64_t address, uint64_t size) {
    return address >= PRIVATE_LIBC || access_extent(machine, address, size, PERMIT_WRITE) == size;
}

static void store_cell(struct machine *machine, uint64_t address, struct cell cell, bool is_checked) {
    if (value_is(cell.present, 0)) return;
    if (!is_checked && !is_writable(machine, address, 1)) {
        if (machine_decide(machine, cell.present)) machine_fault(machine, SIGSEGV);
        return;
    }
    if (cell.present.expr)
        cell.byte = choose(machine, cell.present, cell.byte, access_peek(machine, address, 1));
    access_poke(machine, address, 1, cell.byte);
}

void text_store_at(struct machine *machine, uint64_t address, struct value offset, struct value limit,
                   struct text text) {
    if (text.is_right_aligned) offset = plus(machine, offset, text.length);
    uint64_t first = value_low(offset), slack = value_high(offset) - first;
    uint64_t plain = slack || first > value_low(limit) ? 0 : MIN(text.plain, value_low(limit) - first);
    if (!is_writable(machine, address + first, plain)) machine_fault(machine, SIGSEGV);
    if (!text.is_right_aligned && first + plain >= value_high(limit)) {
        access_copy(machine, address + first, text.address, plain);
        return;
    }
    if (slack || plain < text.plain) text = unfold(machine, text, plain, slack);
    access_copy(machine, address + first, text.address, plain);

    /* Before the start of the destination, where this may wrap around, a right-aligned text has no cells. */
    first = text.is_right_aligned ? first - text.count : first + plain;
    size_t count = text.count + slack;
    if (slack) {
        cells_reverse(text.cells, count);
        cells_shift(machine, text.cells, count, minus(machine, offset, value_of(value_low(offset))));
        cells_reverse(text.cells, count);
    }
    bool is_checked = is_writable(machine, address + first, count);
    for (size_t i = 0; i < count; i++) {
        struct cell cell = text.cells[i];
        if ((int64_t)(first + i) < 0) continue;
        cell.present = both(machine, cell.present, exceeds(machine, limit, first + i));
        store_cell(machine, address + first + i, cell, is_checked);
    }
}

static bool is_canary(struct machine *machine, uint64_t word) {
    uint64_t size = word_bytes(machine), canary = runtime_canary(machine);
    return access_extent(machine, canary, size, PERMIT_READ) == size &&
           value_is(access_peek(machine, canary, size), word);
}

struct text text_split_overflow(struct machine *machine, uint64_t address, struct text text) {
    uint64_t size = word_bytes(machine), start = address + text.plain;
    for (uint64_t i = -start % size; i < text.count; i += size) {
        if (!text.cells[i].present.expr) continue;
        if (access_extent(machine, start + i, size, PERMIT_READ) < size) break;
        struct value word = access_peek(machine, start + i, size);
        if (word.expr || !word.bits) continue;
        if (!access_region_at(machine, word.bits) && !is_canary(machine, word.bits)) continue;
        if (machine_favour(machine, opposite(machine, text.cells[i].present))) text.count = i;
        for (size_t j = 0; i < text.count && j <= i; j++) text.cells[j].present = ALWAYS;
        text.length = value_of(text.plain);
        for (size_t j = 0; j < text.count; j++)
            text.length = choose(machine, text.cells[j].present, value_of(text.plain + j + 1), text.length);
    }
    return text;
}
