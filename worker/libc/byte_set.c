#include "worker/libc/byte_set.h"

#include "worker/libc/scan.h"

struct byte_set byte_set_of_ranges(const char *ranges) {
    struct byte_set set = {0};
    for (; *ranges; ranges += 2)
        for (unsigned byte = (uint8_t)ranges[0]; byte <= (uint8_t)ranges[1]; byte++) byte_set_add(&set, byte);
    return set;
}

struct byte_set byte_set_of_byte(struct machine *machine, struct value byte) {
    struct byte_set set = {0};
    if (byte.expr) {
        set.symbolic = text_of_byte(machine, byte, ALWAYS).cells;
        set.symbolic_count = 1;
    } else {
        byte_set_add(&set, byte.bits);
    }
    return set;
}

struct byte_set byte_set_of_string(struct machine *machine, uint64_t address) {
    struct text text = text_in_cells(machine, scan_string(machine, address, NO_LIMIT));
    struct byte_set set = {.symbolic = text.cells};
    for (size_t i = 0; i < text.count; i++) {
        struct cell cell = text.cells[i];
        if (cell.byte.expr || cell.present.expr)
            text.cells[set.symbolic_count++] = cell;
        else if (cell.present.bits)
            byte_set_add(&set, cell.byte.bits);
    }
    return set;
}

static struct value is_listed(struct machine *machine, const struct byte_set *set, struct value byte) {
    if (!byte.expr) return value_of(byte_set_lists(set, byte.bits));
    struct value listed = NEVER;
    for (unsigned low = 0; low < 256; low++) {
        if (!(set->bits[low / 64] >> low % 64)) low |= 63;
        if (!byte_set_lists(set, low)) continue;
        unsigned high = low;
        while (high < 255 && byte_set_lists(set, high + 1)) high++;
        listed = either(machine, listed, value_within(machine->pool, byte, low, high));
        low = high;
    }
    return listed;
}

struct value byte_set_has(struct machine *machine, const struct byte_set *set, struct value byte) {
    struct value has = is_listed(machine, set, byte);
    for (size_t i = 0; i < set->symbolic_count; i++) {
        struct value matches = value_eq(machine->pool, byte, set->symbolic[i].byte);
        has = either(machine, has, both(machine, set->symbolic[i].present, matches));
    }
    return machine_simplify(machine, set->is_inverted ? opposite(machine, has) : has);
}

size_t byte_set_span(const struct byte_set *set, const uint8_t *bytes, size_t count) {
    if (set->symbolic_count && set->is_inverted) return 0;
    size_t span = 0;
    while (span < count && byte_set_lists(set, bytes[span]) != set->is_inverted) span++;
    return span;
}

struct value byte_to_lower(struct machine *machine, struct value byte) {
    struct value lowered = value_or(machine->pool, byte, value_of('a' - 'A'));
    return choose(machine, value_within(machine->pool, byte, 'A', 'Z'), lowered, byte);
}
