#include "worker/libc/scan.h"

/* A choice asks the solver whether it can still be open at this many cases, and at each double of it. In a
 * job with a target it forks at the doubles, so that short strings do not pay for long ones. */
enum { CHOICE_FIRST_CHECK = 128 };

void source_open(struct source *source, struct machine *machine, enum source_kind kind, uint64_t address) {
    memset(source, 0, offsetof(struct source, window));
    source->machine = machine;
    source->kind = kind;
    source->address = address;
    source->wanted = ALWAYS;
    source->size = NO_LIMIT;
    source->capacity = UINT64_MAX;
}

static uint64_t address_of(const struct source *source, uint64_t position) {
    return position + (position < source->held ? source->held_address : source->address);
}

static void fill_window(struct source *source, uint64_t position) {
    uint64_t address = address_of(source, position), size = SOURCE_WINDOW;
    if (source->kind == SOURCE_STREAM) {
        uint64_t end = position < source->held ? source->held : value_low(source->size);
        size = MIN(size, end - MIN(end, position));
    } else {
        size = access_extent(source->machine, address, size, PERMIT_READ);
    }
    size = access_read(source->machine, address, source->window, size);
    source->window_start = position;
    source->window_size = source->kind == SOURCE_STRING ? strnlen((const char *)source->window, size) : size;
}

size_t source_concrete(struct source *source, uint64_t position, const uint8_t **bytes) {
    if (position - source->window_start >= source->window_size) fill_window(source, position);
    *bytes = source->window + (position - source->window_start);
    return source->window_size - (position - source->window_start);
}

struct cell source_cell(struct source *source, uint64_t position, struct value reached) {
    struct machine *machine = source->machine;
    const uint8_t *bytes = NULL;
    if (source_concrete(source, position, &bytes)) return (struct cell){value_of(*bytes), ALWAYS};
    if (position >= source->capacity) return (struct cell){0};
    uint64_t address = address_of(source, position);
    if (source->kind != SOURCE_STREAM && !access_extent(machine, address, 1, PERMIT_READ)) {
        if (machine_decide(machine, both(machine, source->wanted, reached)))
            machine_fault_at(machine, value_of(address));
        return (struct cell){0};
    }
    struct value byte = machine_simplify(machine, access_peek(machine, address, 1));
    struct value present =
        source->kind == SOURCE_STRING ? exceeds(machine, byte, 0) : exceeds(machine, source->size, position);
    return (struct cell){byte, machine_simplify(machine, present)};
}

struct cell source_cell_at(struct source *source, struct value position) {
    struct machine *machine = source->machine;
    if (!position.expr) return source_cell(source, position.bits, ALWAYS);
    struct cell found = {0};
    for (uint64_t at = value_low(position); at <= value_high(position) && at < source->capacity; at++) {
        struct value here = equals(machine, position, at);
        struct cell cell = source_cell(source, at, here);
        found.byte = at == value_low(position) ? cell.byte : choose(machine, here, cell.byte, found.byte);
        found.present = either(machine, found.present, both(machine, here, cell.present));
    }
    if (source->kind == SOURCE_STREAM) found.present = value_ult(machine->pool, position, source->size);
    return found;
}

struct value source_has_no_zero(struct source *source, uint64_t position) {
    struct machine *machine = source->machine;
    struct value is_text = ALWAYS;
    for (uint64_t i = 0; source->kind == SOURCE_STREAM && i < SOURCE_WINDOW; i++) {
        struct cell cell = source_cell(source, position + i, NEVER);
        if (!cell.byte.expr) break;
        is_text = both(machine, is_text, machine_simplify(machine, exceeds(machine, cell.byte, 0)));
    }
    return is_text;
}

struct value source_clamp(const struct source *source, struct value position) {
    struct machine *machine = source->machine;
    return narrowed(machine, lesser(machine, position, value_of(source->capacity)), source->capacity);
}

bool choice_add(struct machine *machine, struct choice *choice, struct value condition, struct value result) {
    if (value_is(condition, 0)) return false;
    cell_list_add(machine, &choice->cases, (struct cell){result, condition});
    choice->open = both(machine, choice->open, opposite(machine, condition));
    if (choice->cases.count < CHOICE_FIRST_CHECK || choice->cases.count != choice->cases.room)
        return value_is(choice->open, 0);
    if (choice->cases.count > CHOICE_FIRST_CHECK && summary_has_target(machine))
        return machine_favour(machine, opposite(machine, choice->open));
    return !machine_admits(machine, choice->open);
}

struct value choice_result(struct machine *machine, const struct choice *choice) {
    struct value result = choice->cases.cells[choice->cases.count - 1].byte;
    for (size_t i = choice->cases.count - 1; i-- > 0;)
        result = choose(machine, choice->cases.cells[i].present, choice->cases.cells[i].byte, result);
    return result;
}

/* The first position, from `position` on, at which a scan from a concrete start might stop. */
static uint64_t pass_concrete(struct source *source, const struct scan *scan, uint64_t position) {
    uint64_t room = value_low(scan->limit) - MIN(value_low(scan->limit), position - scan->start.bits);
    if (scan->set == &every_byte && source->kind == SOURCE_STREAM)
        return position + MIN(room, value_low(source->size) - MIN(value_low(source->size), position));
    while (room) {
        const uint8_t *bytes = NULL;
        size_t count = source_concrete(source, position, &bytes);
        size_t span = byte_set_span(scan->set, bytes, MIN(count, room));
        position += span;
        room -= span;
        if (span < count || !count) break;
    }
    return position;
}

static struct value is_at_limit(struct machine *machine, const struct scan *scan, uint64_t position) {
    if (position - value_low(scan->start) < value_low(scan->limit)) return NEVER;
    if (!scan->limit.expr)
        return opposite(machine, exceeds(machine, scan->start, position - scan->limit.bits));
    struct value begun = opposite(machine, exceeds(machine, scan->start, position));
    struct value taken = minus(machine, value_of(position), scan->start);
    return both(machine, begun, value_ule(machine->pool, scan->limit, taken));
}

struct value scan_end(struct source *source, struct scan scan) {
    struct machine *machine = source->machine;
    struct choice end = choice_new();
    for (uint64_t position = value_low(scan.start);; position++) {
        if (!scan.start.expr) position = pass_concrete(source, &scan, position);
        struct value here = value_of(position),
                     begun = opposite(machine, exceeds(machine, scan.start, position));
        struct value is_full = position >= source->capacity ? ALWAYS : is_at_limit(machine, &scan, position);
        struct cell cell = {0};
        if (!value_is(is_full, 1)) {
            struct value reached = both(machine, end.open, both(machine, begun, opposite(machine, is_full)));
            cell = source_cell(source, position, reached);
        }
        struct value stops = either(machine, is_full, both(machine, begun, opposite(machine, cell.present)));
        struct value refused =
            both(machine, begun, opposite(machine, byte_set_has(machine, scan.set, cell.byte)));
        if (!scan.takes_stop) stops = either(machine, stops, refused);
        if (choice_add(machine, &end, stops, here)) break;
        if (scan.takes_stop && choice_add(machine, &end, refused, value_of(position + 1))) break;
    }
    return choice_result(machine, &end);
}

struct text scan_text(struct source *source, struct scan scan, struct value *end) {
    struct machine *machine = source->machine;
    struct value after = scan_end(source, scan);
    if (end) *end = after;
    uint64_t first = value_low(scan.start), last = MAX(value_high(after), first);
    uint64_t plain = scan.start.expr || source->held ? 0 : value_low(after) - first;
    struct text text = text_new(machine, last - first - plain, minus(machine, after, scan.start));
    text.address = source->address + first;
    text.plain = plain;
    for (size_t i = 0; i < text.count; i++) text.cells[i] = source_cell(source, first + plain + i, NEVER);
    cells_shift(machine, text.cells, text.count, minus(machine, scan.start, value_of(first)));
    text.count = MIN(text.count, value_high(scan.limit) - plain);
    text.length = narrowed(machine, text.length, text_capacity(&text));

    /* The conditions are built from the bytes, not from the length, so that the solver can take them apart.
     */
    struct value open = ALWAYS;
    if (plain && scan.takes_stop)
        open = byte_set_has(machine, scan.set, source_cell(source, first + plain - 1, NEVER).byte);
    for (size_t i = 0; i < text.count; i++) {
        struct cell *cell = &text.cells[i];
        struct value is_there = both(machine, cell->present, exceeds(machine, scan.limit, plain + i));
        is_there = both(machine, open, is_there);
        open = both(machine, is_there, byte_set_has(machine, scan.set, cell->byte));
        cell->present = scan.takes_stop ? is_there : open;
    }
    return text;
}

struct text scan_string(struct machine *machine, uint64_t address, struct value limit) {
    struct source source;
    source_open(&source, machine, SOURCE_MEMORY, address);
    return scan_text(&source, (struct scan){.limit = limit, .set = &nonzero_bytes}, NULL);
}

struct value scan_string_length(struct machine *machine, uint64_t address, struct value limit) {
    struct source source;
    source_open(&source, machine, SOURCE_MEMORY, address);
    return scan_end(&source, (struct scan){.limit = limit, .set = &nonzero_bytes});
}

struct text scan_memory(struct machine *machine, uint64_t address, struct value size) {
    size = summary_check(machine, address, size, PERMIT_READ);
    if (!size.expr) return text_of_memory(address, size.bits);
    uint64_t plain = value_low(size), most = access_extent(machine, address, value_high(size), PERMIT_READ);
    if (most - plain > CHOICE_FIRST_CHECK)
        most = MIN(most, machine_upper_bound(machine, size, plain + CHOICE_FIRST_CHECK));
    struct text text = text_new(machine, most - plain, size);
    text.address = address;
    text.plain = plain;
    for (size_t i = 0; i < text.count; i++)
        text.cells[i] =
            (struct cell){access_peek(machine, address + plain + i, 1), exceeds(machine, size, plain + i)};
    return text;
}
