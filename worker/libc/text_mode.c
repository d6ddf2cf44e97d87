#include "worker/libc/text_mode.h"

#include "worker/libc/byte_set.h"
#include "worker/libc/runtime.h"

#define PRIVATE_MODES (PRIVATE_LIBC + (UINT64_C(6) << 38))
#define PRIVATE_COPIES (PRIVATE_LIBC + (UINT64_C(12) << 40))

enum { CONTROL_Z = 0x1a, RECORD_BYTES = 16, SIZE_OFFSET = 8, COPY_BITS = 31, MOST_SYMBOLIC = 1 << 14 };
enum status { TEXT_UNREAD, TEXT_PLAIN, TEXT_TRANSLATED, BINARY };

static uint64_t record_of(int descriptor) { return PRIVATE_MODES + (uint64_t)descriptor * RECORD_BYTES; }
static uint64_t copy_of(int descriptor) { return PRIVATE_COPIES + ((uint64_t)descriptor << COPY_BITS); }

static enum status status_of(struct machine *machine, int descriptor) {
    if (!is_windows(machine) || descriptor < 0 || descriptor >= STREAM_LIMIT) return BINARY;
    return access_peek(machine, record_of(descriptor), 1).bits;
}

static void set_status(struct machine *machine, int descriptor, enum status status) {
    access_poke(machine, record_of(descriptor), 1, value_of(status));
}

bool text_mode_is_on(struct machine *machine, int descriptor) {
    return status_of(machine, descriptor) != BINARY;
}

void text_mode_set(struct machine *machine, int descriptor, bool is_on) {
    set_status(machine, descriptor, is_on ? TEXT_UNREAD : BINARY);
}

bool text_mode_has_read(struct machine *machine, int descriptor) {
    return text_mode_is_on(machine, descriptor) && status_of(machine, descriptor) != TEXT_UNREAD;
}

/* Absent past the file's end. */
static struct cell file_cell(struct machine *machine, const struct kernel_stream *file, uint64_t offset) {
    if (offset >= file->capacity) return (struct cell){0};
    return (struct cell){machine_simplify(machine, access_peek(machine, file->address + offset, 1)),
                         exceeds(machine, file->size, offset)};
}

static struct value holds(struct machine *machine, struct cell cell, uint8_t byte) {
    return both(machine, cell.present, equals(machine, cell.byte, byte));
}

/* Whether the file has nothing to translate, but among its known bytes. */
static struct value is_plain(struct machine *machine, const struct kernel_stream *file, bool *has_known) {
    struct byte_set others = byte_set_invert(byte_set_of_ranges("\r\r\x1a\x1a"));
    struct value plain = ALWAYS;
    for (uint64_t i = 0; i < file->capacity; i++) {
        struct value byte = file_cell(machine, file, i).byte;
        if (byte.expr)
            plain = both(machine, plain, byte_set_has(machine, &others, byte));
        else
            *has_known |= byte.bits == '\r' || byte.bits == CONTROL_Z;
    }
    return plain;
}

/* Moves each cell down by its distance, one bit at a time and the lowest first, so that no two ever meet. */
static void compact(struct machine *machine, struct cell *cells, struct value *distances, size_t count) {
    uint64_t farthest = count ? value_high(distances[count - 1]) : 0;
    for (unsigned bit = 0; farthest >> bit; bit++) {
        for (size_t to = 0, from = (size_t)1 << bit; to < count; to++, from++) {
            struct value leaves = value_extract(machine->pool, distances[to], bit, 1);
            cells[to].present = both(machine, cells[to].present, opposite(machine, leaves));
            if (from >= count) continue;
            struct value arrives =
                both(machine, cells[from].present, value_extract(machine->pool, distances[from], bit, 1));
            cells[to].byte = choose(machine, arrives, cells[from].byte, cells[to].byte);
            cells[to].present = either(machine, arrives, cells[to].present);
            distances[to] = choose(machine, arrives, distances[from], distances[to]);
        }
    }
}

/* With `is_tame`, no symbolic byte is CR or Ctrl-Z. */
static void translate(struct machine *machine, int descriptor, const struct kernel_stream *file,
                      bool is_tame) {
    uint64_t copy = copy_of(descriptor), placed = 0;
    struct cell_list doubtful = {0}; /* from the first byte that may or may not be dropped */
    struct value *distances = NULL, dropped = value_of(0), size = value_of(0), has_ended = NEVER;
    for (uint64_t i = 0; i < file->capacity && !value_is(has_ended, 1); i++) {
        struct cell cell = file_cell(machine, file, i);
        struct value drops = NEVER;
        if (!cell.byte.expr || !is_tame) {
            has_ended = either(machine, has_ended, holds(machine, cell, CONTROL_Z));
            drops = both(machine, equals(machine, cell.byte, '\r'),
                         holds(machine, file_cell(machine, file, i + 1), '\n'));
        }
        size = plus(machine, size,
                    both(machine, cell.present, opposite(machine, either(machine, has_ended, drops))));
        if (!distances && !drops.expr) {
            if (!drops.bits) access_poke(machine, copy + placed++, 1, cell.byte);
            continue;
        }
        if (!distances && file->capacity - i > MOST_SYMBOLIC)
            summary_decline(machine, "more than 16 KiB of text after a byte that may be CR");
        if (!distances) distances = ARENA_NEW(&machine->scratch, struct value, file->capacity - i);
        distances[doubtful.count] = dropped;
        cell_list_add(machine, &doubtful, (struct cell){cell.byte, opposite(machine, drops)});
        dropped = plus(machine, dropped, drops);
    }
    compact(machine, doubtful.cells, distances, doubtful.count);
    for (size_t i = 0; i < doubtful.count; i++)
        access_poke(machine, copy + placed + i, 1, doubtful.cells[i].byte);
    access_poke(machine, record_of(descriptor) + SIZE_OFFSET, 8, size);
}

static void examine(struct machine *machine, int descriptor, const struct kernel_stream *file) {
    bool has_known = false;
    bool is_tame = machine_favour(machine, is_plain(machine, file, &has_known));
    set_status(machine, descriptor, is_tame && !has_known ? TEXT_PLAIN : TEXT_TRANSLATED);
    if (is_tame && !has_known) return;
    if (!value_is(file->position, 0))
        summary_decline(machine, "text with CR or Ctrl-Z, read from its middle");
    translate(machine, descriptor, file, is_tame);
}

int text_mode_open(struct machine *machine, int descriptor, struct kernel_stream *file) {
    int error = kernel_stream_open(machine, descriptor, file);
    if (error) return error;
    if (status_of(machine, descriptor) == TEXT_UNREAD) examine(machine, descriptor, file);
    if (status_of(machine, descriptor) == TEXT_TRANSLATED) {
        file->address = copy_of(descriptor);
        file->size = access_peek(machine, record_of(descriptor) + SIZE_OFFSET, 8);
    }
    return 0;
}

bool text_mode_changes(struct machine *machine, int descriptor) {
    struct kernel_stream file;
    return text_mode_is_on(machine, descriptor) && !text_mode_open(machine, descriptor, &file) &&
           status_of(machine, descriptor) == TEXT_TRANSLATED;
}

static struct text part_of(struct machine *machine, struct text text, size_t start, size_t end) {
    text.cells += start;
    text.count = end - start;
    text.length = value_of(0);
    for (size_t i = 0; i < text.count; i++) text.length = plus(machine, text.length, text.cells[i].present);
    return text;
}

bool text_mode_write(struct machine *machine, int descriptor, struct text text, text_writer *write,
                     unsigned destination) {
    if (!text_mode_is_on(machine, descriptor)) return write(machine, destination, text);
    text = text_in_cells(machine, text);
    size_t start = 0;
    for (size_t i = 0; i < text.count; i++) {
        struct value ends_line = machine_simplify(machine, holds(machine, text.cells[i], '\n'));
        if (value_is(ends_line, 0)) continue;
        if (!write(machine, destination, part_of(machine, text, start, i)) ||
            !write(machine, destination, text_of_byte(machine, value_of('\r'), ends_line)))
            return false;
        start = i;
    }
    return write(machine, destination, start ? part_of(machine, text, start, text.count) : text);
}
