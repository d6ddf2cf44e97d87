/* Reading bytes, lines and blocks from streams. */
#include "worker/libc/heap.h"
#include "worker/libc/stream.h"

#include <errno.h>

enum { FIRST_LINE_BUFFER = 120 };

static void get_byte(struct machine *machine, unsigned stream) {
    struct reading reading;
    struct cell cell = {0};
    if (stream_begin(&reading, machine, stream)) {
        /* MinGW's own scanf reads like this, and branches on each byte: best on one that is known. */
        if (is_windows(machine) && summary_has_target(machine))
            reading.start = value_of(machine_concretize(machine, reading.start));
        cell = source_cell_at(&reading.source, reading.start);
        struct value end = plus(machine, reading.start, value_of(1));
        stream_finish(&reading, end, end);
    }
    call_return_int(machine, choose(machine, cell.present, cell.byte, INT_MINUS_ONE));
}

static void run_getchar(struct machine *machine) {
    get_byte(machine, stream_standard(machine, STREAM_STDIN));
}
static void run_fgetc(struct machine *machine) { get_byte(machine, stream_argument(machine, 0)); }

static void run_ungetc(struct machine *machine) {
    unsigned stream = stream_argument(machine, 1);
    bool is_byte = !machine_decide(machine, equals(machine, argument_int(machine, 0), UINT32_MAX));
    if (is_byte) stream_push_back(machine, stream, argument_byte(machine, 0));
    call_return_int(machine, is_byte ? argument_byte(machine, 0) : INT_MINUS_ONE);
}

struct line {
    struct text text;
    struct value exists; /* the stream had not ended */
};

static struct line read_line(struct machine *machine, unsigned stream, struct value delimiter,
                             struct value limit, bool keeps_delimiter) {
    struct reading reading;
    if (!stream_begin(&reading, machine, stream)) return (struct line){0};
    stream_favour_earliest(&reading);
    struct source *source = &reading.source;
    if (!reading.start.expr && value_is(delimiter, '\n') && summary_seeks_layout(machine))
        machine_favour(machine, source_has_no_zero(source, reading.start.bits));
    struct byte_set others = byte_set_invert(byte_set_of_byte(machine, delimiter));
    struct scan scan = {.start = reading.start, .limit = limit, .set = &others};
    struct value stop = value_of(0), end = value_of(0);
    struct line line = {.exists = value_ult(machine->pool, reading.start, source->size)};
    if (keeps_delimiter) {
        stop = scan_end(source, scan);
        scan.takes_stop = true;
        line.text = scan_text(source, scan, &end);
    } else {
        line.text = scan_text(source, scan, &stop);
        end = plus(machine, stop, value_of(1));
    }
    struct value is_full = value_ule(machine->pool, limit, minus(machine, stop, reading.start));
    stream_finish(&reading, end, plus(machine, stop, opposite(machine, is_full)));
    return line;
}

static struct text string_of(struct machine *machine, struct line line) {
    return text_only_if(machine, text_terminate(machine, line.text), line.exists);
}

static void get_string(struct machine *machine, unsigned stream, struct value size, struct value room) {
    uint64_t buffer = argument_pointer(machine, 0);
    struct line line = {.exists = ALWAYS};
    if (machine_decide(machine, value_apply(machine->pool, OP_SLE, 32, size, value_of(0))))
        line.exists = NEVER;
    else if (!machine_decide(machine, equals(machine, size, 1)))
        line = read_line(machine, stream, value_of('\n'), minus(machine, size, value_of(1)), true);
    struct text text = string_of(machine, line);
    if (!summary_fortify(machine, value_ult(machine->pool, room, text.length))) return;
    text_store_at(machine, buffer, value_of(0), room, text);
    call_return(machine, choose(machine, line.exists, value_of(buffer), value_of(0)));
}

static void run_fgets(struct machine *machine) {
    get_string(machine, stream_argument(machine, 2), argument_int(machine, 1), NO_LIMIT);
}

static void run_fgets_chk(struct machine *machine) {
    get_string(machine, stream_argument(machine, 3), argument_int(machine, 2), argument_word(machine, 1));
}

static void get_unbounded(struct machine *machine, struct value room) {
    uint64_t buffer = argument_pointer(machine, 0);
    struct line line =
        read_line(machine, stream_standard(machine, STREAM_STDIN), value_of('\n'), NO_LIMIT, false);
    struct text text = string_of(machine, line);
    if (!summary_fortify(machine, value_ult(machine->pool, room, text.length))) return;
    if (value_is(room, UINT64_MAX)) text = text_split_overflow(machine, buffer, text);
    text_store_at(machine, buffer, value_of(0), room, text);
    call_return(machine, choose(machine, line.exists, value_of(buffer), value_of(0)));
}

static void run_gets(struct machine *machine) { get_unbounded(machine, NO_LIMIT); }
static void run_gets_chk(struct machine *machine) { get_unbounded(machine, argument_word(machine, 1)); }

static void get_delimited(struct machine *machine, struct value delimiter, unsigned stream) {
    struct expr_pool *pool = machine->pool;
    uint64_t buffer_place = argument_pointer(machine, 0), size_place = argument_pointer(machine, 1);
    if (!buffer_place || !size_place) errno_set(machine, EINVAL);
    if (!buffer_place || !size_place || stream_view(machine, stream)->has_error) {
        call_return(machine, MINUS_ONE);
        return;
    }
    uint64_t buffer = load_pointer(machine, buffer_place);
    struct value size = access_load(machine, value_of(size_place), word_bytes(machine));
    if (!buffer || machine_decide(machine, equals(machine, size, 0))) {
        size = value_of(FIRST_LINE_BUFFER);
        buffer = heap_allocate(machine, size);
    }
    struct line line = read_line(machine, stream, delimiter, NO_LIMIT, true);
    struct text text = string_of(machine, line);
    if (machine_decide(machine, value_ult(pool, size, text.length))) {
        size = plus(machine, size, size);
        size = choose(machine, value_ult(pool, size, text.length), text.length, size);
        buffer = heap_resize(machine, buffer, size);
    }
    text_store_at(machine, buffer, value_of(0), size, text);
    store_word(machine, buffer_place, value_of(buffer));
    store_word(machine, size_place, size);
    call_return(machine, choose(machine, line.exists, line.text.length, MINUS_ONE));
}

static void run_getline(struct machine *machine) {
    get_delimited(machine, value_of('\n'), stream_argument(machine, 2));
}

static void run_getdelim(struct machine *machine) {
    get_delimited(machine, argument_byte(machine, 2), stream_argument(machine, 3));
}

/* `first` is the number of the argument that gives an item's size. */
static void read_items(struct machine *machine, unsigned first) {
    struct expr_pool *pool = machine->pool;
    struct value size = argument_word(machine, first), count = argument_word(machine, first + 1);
    struct value wanted = value_apply(pool, OP_MUL, word_bits(machine), size, count);
    struct reading reading;
    if (value_is(wanted, 0) || !stream_begin(&reading, machine, stream_argument(machine, first + 2))) {
        return_zero(machine);
        return;
    }
    struct scan scan = {.start = reading.start, .limit = wanted, .set = &every_byte};
    struct text text = scan_text(&reading.source, scan, NULL);
    text_store(machine, argument_pointer(machine, 0), text);
    uint64_t most = reading.source.capacity + 1;
    struct value end =
        plus(machine, reading.start, narrowed(machine, lesser(machine, wanted, value_of(most)), most));
    stream_finish(&reading, end, choose(machine, equals(machine, wanted, 0), value_of(0), end));
    struct value is_whole =
        both(machine, exceeds(machine, wanted, 0), value_ule(pool, end, reading.source.size));
    struct value items = value_apply(pool, OP_UDIV, word_bits(machine), text.length, size);
    call_return(machine,
                choose(machine, is_whole, count, choose(machine, equals(machine, size, 0), size, items)));
}

static void run_fread(struct machine *machine) { read_items(machine, 1); }

static void run_fread_chk(struct machine *machine) {
    struct value wanted = summary_array_size(machine, 2);
    if (summary_fortify(machine, value_ult(machine->pool, argument_word(machine, 1), wanted)))
        read_items(machine, 2);
}

const struct summary input_summaries[] = {
    {"getchar", run_getchar},
    {"getchar_unlocked", run_getchar},
    {"fgetc", run_fgetc},
    {"fgetc_unlocked", run_fgetc},
    {"getc", run_fgetc},
    {"getc_unlocked", run_fgetc},
    {"_IO_getc", run_fgetc},
    {"__uflow", run_fgetc},
    {"ungetc", run_ungetc},
    {"fgets", run_fgets},
    {"fgets_unlocked", run_fgets},
    {"__fgets_chk", run_fgets_chk},
    {"__fgets_unlocked_chk", run_fgets_chk},
    {"gets", run_gets},
    {"__gets_chk", run_gets_chk},
    {"getline", run_getline},
    {"getdelim", run_getdelim},
    {"__getdelim", run_getdelim},
    {"fread", run_fread},
    {"fread_unlocked", run_fread},
    {"__fread_chk", run_fread_chk},
    {"__fread_unlocked_chk", run_fread_chk},
    {0},
};
