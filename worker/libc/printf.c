/* The printf family: where formatted text goes. */
#include "worker/libc/format.h"
#include "worker/libc/heap.h"
#include "worker/libc/stream.h"

/* A fortified form has a flag, and for a string also the destination's size, just before the format. */
enum { LISTED = 1, FORTIFIED = 2 };

/* `first` arguments say where the text goes. */
static bool format_arguments(struct formatted *formatted, struct machine *machine, unsigned traits,
                             unsigned first, unsigned checks) {
    unsigned format = first + (traits & FORTIFIED ? checks : 0);
    bool is_fortified = traits & FORTIFIED && argument_number(machine, first) > 0;
    struct varargs arguments = varargs_begin(machine, format + 1, traits & LISTED);
    return format_all(formatted, argument_pointer(machine, format), &arguments, is_fortified);
}

static void print(struct machine *machine, unsigned stream, unsigned traits, unsigned first) {
    struct formatted formatted;
    if (!format_arguments(&formatted, machine, traits, first, 1)) return;
    bool is_written = stream_write(machine, stream, text_of_memory(0, 0));
    for (struct piece *piece = formatted.first; piece && is_written; piece = piece->next)
        is_written = stream_write(machine, stream, piece->text);
    call_return_int(machine, is_written ? formatted.length : INT_MINUS_ONE);
}

static void do_printf(struct machine *machine, unsigned traits) {
    print(machine, stream_standard(machine, STREAM_STDOUT), traits, 0);
}

static void do_fprintf(struct machine *machine, unsigned traits) {
    print(machine, stream_argument(machine, 0), traits, 1);
}

/* Stores as much of the text as fits `size` bytes with its terminator. */
static void store(struct machine *machine, uint64_t address, struct value size,
                  const struct formatted *formatted, bool may_overflow) {
    struct value has_room = exceeds(machine, size, 0), offset = value_of(0);
    struct value limit = minus(machine, size, has_room);
    for (const struct piece *piece = formatted->first; piece; piece = piece->next) {
        struct text text = piece->text;
        if (may_overflow && !offset.expr && !text.is_right_aligned)
            text = text_split_overflow(machine, address + offset.bits, text);
        text_store_at(machine, address, offset, limit, text);
        offset = plus(machine, offset, text.length);
    }
    struct value end =
        narrowed(machine, lesser(machine, offset, limit), MIN(value_high(offset), value_high(limit)));
    text_store_at(machine, address, end, size, text_of_byte(machine, value_of(0), ALWAYS));
}

static void do_sprintf(struct machine *machine, unsigned traits) {
    struct formatted formatted;
    if (!format_arguments(&formatted, machine, traits, 1, 2)) return;
    struct value room = traits & FORTIFIED ? argument_word(machine, 2) : NO_LIMIT;
    if (!summary_fortify(machine, value_ule(machine->pool, room, formatted.length))) return;
    store(machine, argument_pointer(machine, 0), room, &formatted, !(traits & FORTIFIED));
    call_return(machine, formatted.length);
}

static void do_snprintf(struct machine *machine, unsigned traits) {
    struct value size = argument_word(machine, 1);
    if (traits & FORTIFIED &&
        !summary_fortify(machine, value_ult(machine->pool, argument_word(machine, 3), size)))
        return;
    struct formatted formatted;
    if (!format_arguments(&formatted, machine, traits, 2, 2)) return;
    if (!value_is(size, 0)) store(machine, argument_pointer(machine, 0), size, &formatted, false);
    call_return(machine, formatted.length);
}

static void do_asprintf(struct machine *machine, unsigned traits) {
    struct formatted formatted;
    if (!format_arguments(&formatted, machine, traits, 1, 1)) return;
    uint64_t size = value_high(formatted.length) + 1, string = heap_allocate(machine, value_of(size));
    store(machine, string, value_of(size), &formatted, false);
    store_word(machine, argument_pointer(machine, 0), value_of(string));
    call_return(machine, formatted.length);
}

static void do_dprintf(struct machine *machine, unsigned traits) {
    struct formatted formatted;
    if (!format_arguments(&formatted, machine, traits, 1, 1)) return;
    store(machine, PRIVATE_SPARE, NO_LIMIT, &formatted, false);
    libc_settle_output(machine);
    return_system(machine, KERNEL_CALL(machine, KERNEL_WRITE, argument_int(machine, 0),
                                       value_of(PRIVATE_SPARE), formatted.length));
}

#define FAMILIES(X) X(printf) X(fprintf) X(sprintf) X(snprintf) X(asprintf) X(dprintf)

#define X(name)                                                                              \
    static void run_##name(struct machine *machine) { do_##name(machine, 0); }               \
    static void run_v##name(struct machine *machine) { do_##name(machine, LISTED); }         \
    static void run_##name##_chk(struct machine *machine) { do_##name(machine, FORTIFIED); } \
    static void run_v##name##_chk(struct machine *machine) { do_##name(machine, LISTED | FORTIFIED); }
FAMILIES(X)
#undef X

const struct summary printf_summaries[] = {
#define X(name)                                                                           \
    {#name, run_##name}, {"v" #name, run_v##name}, {"__" #name "_chk", run_##name##_chk}, \
        {"__v" #name "_chk", run_v##name##_chk},
    FAMILIES(X)
#undef X
        {0},
};
