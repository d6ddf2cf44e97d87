/* The functions of <string.h> that copy and fill. A fortified form has the destination's size as one more
 * argument. */
#include "worker/libc/heap.h"
#include "worker/libc/scan.h"

static struct value end_of(struct machine *machine, uint64_t address, struct value length) {
    return value_add(machine->pool, word_bits(machine), value_of(address), length);
}

static bool fits(struct machine *machine, struct value size, unsigned room_argument) {
    return summary_fortify(machine, value_ult(machine->pool, argument_word(machine, room_argument), size));
}

static void move(struct machine *machine, unsigned to_argument, unsigned from_argument) {
    struct value size = argument_word(machine, 2);
    if (value_is(size, 0)) return;
    uint64_t to = argument_pointer(machine, to_argument), from = argument_pointer(machine, from_argument);
    uint64_t extent = access_extent(machine, to, value_high(size), PERMIT_WRITE);
    if (size.expr && machine_decide(machine, exceeds(machine, size, extent)))
        summary_check(machine, to, size, PERMIT_WRITE);
    text_store(machine, to, scan_memory(machine, from, size));
}

static void run_memmove(struct machine *machine) {
    move(machine, 0, 1);
    call_return(machine, call_argument(machine, 0));
}

static void run_mempcpy(struct machine *machine) {
    move(machine, 0, 1);
    call_return(machine, value_add(machine->pool, word_bits(machine), call_argument(machine, 0),
                                   call_argument(machine, 2)));
}

static void run_bcopy(struct machine *machine) {
    move(machine, 1, 0);
    return_zero(machine);
}

static void run_memccpy(struct machine *machine) {
    uint64_t to = argument_pointer(machine, 0);
    struct source source;
    source_open(&source, machine, SOURCE_MEMORY, argument_pointer(machine, 1));
    struct byte_set others = byte_set_invert(byte_set_of_byte(machine, argument_byte(machine, 2)));
    struct scan scan = {.limit = argument_word(machine, 3), .set = &others};
    struct value is_found = value_ult(machine->pool, scan_end(&source, scan), scan.limit);
    scan.takes_stop = true;
    struct text text = scan_text(&source, scan, NULL);
    text_store(machine, to, text);
    call_return(machine, choose(machine, is_found, end_of(machine, to, text.length), value_of(0)));
}

static void fill(struct machine *machine, uint64_t address, struct value byte, struct value size) {
    size = summary_check(machine, address, size, PERMIT_WRITE);
    uint64_t certain = value_low(size);
    access_fill(machine, address, byte, certain);
    if (!size.expr) return;
    struct value rest = minus(machine, size, value_of(certain));
    rest = narrowed(machine, rest, machine_upper_bound(machine, rest, SOURCE_WINDOW));
    text_store(machine, address + certain, text_repeat(machine, byte, rest));
}

static void run_memset(struct machine *machine) {
    fill(machine, argument_pointer(machine, 0), argument_byte(machine, 1), argument_word(machine, 2));
    call_return(machine, call_argument(machine, 0));
}

static void run_bzero(struct machine *machine) {
    fill(machine, argument_pointer(machine, 0), value_of(0), argument_word(machine, 1));
    return_zero(machine);
}

static void run_memfrob(struct machine *machine) {
    enum { MASK = 42 };
    uint64_t address = argument_pointer(machine, 0);
    struct text text = text_in_cells(machine, scan_memory(machine, address, argument_word(machine, 1)));
    for (size_t i = 0; i < text.count; i++)
        text.cells[i].byte = value_combine(machine->pool, OP_XOR, text.cells[i].byte, value_of(MASK));
    text_store(machine, address, text);
    call_return(machine, value_of(address));
}

enum { RETURNS_END = 1, APPENDS = 2, LIMITED = 4, FORTIFIED = 8 };

static void copy_string(struct machine *machine, unsigned traits) {
    uint64_t to = argument_pointer(machine, 0);
    struct value offset = traits & APPENDS ? scan_string_length(machine, to, NO_LIMIT) : value_of(0);
    struct value limit = traits & LIMITED ? argument_word(machine, 2) : NO_LIMIT;
    struct text string = scan_string(machine, argument_pointer(machine, 1), limit);
    struct text text = text_terminate(machine, string);
    if (traits & FORTIFIED) {
        unsigned room = traits & LIMITED ? 3 : 2;
        if (!fits(machine, plus(machine, offset, text.length), room)) return;
        text_store_at(machine, to, offset, argument_word(machine, room), text);
    } else {
        if (!offset.expr) text = text_split_overflow(machine, to + offset.bits, text);
        text_store_at(machine, to, offset, NO_LIMIT, text);
    }
    call_return(machine, traits & RETURNS_END ? end_of(machine, to, string.length) : value_of(to));
}

static void run_strcpy(struct machine *machine) { copy_string(machine, 0); }
static void run_stpcpy(struct machine *machine) { copy_string(machine, RETURNS_END); }
static void run_strcat(struct machine *machine) { copy_string(machine, APPENDS); }
static void run_strncat(struct machine *machine) { copy_string(machine, APPENDS | LIMITED); }
static void run_strcpy_chk(struct machine *machine) { copy_string(machine, FORTIFIED); }
static void run_stpcpy_chk(struct machine *machine) { copy_string(machine, FORTIFIED | RETURNS_END); }
static void run_strcat_chk(struct machine *machine) { copy_string(machine, FORTIFIED | APPENDS); }
static void run_strncat_chk(struct machine *machine) { copy_string(machine, FORTIFIED | APPENDS | LIMITED); }

static void copy_padded(struct machine *machine, bool returns_end) {
    uint64_t to = argument_pointer(machine, 0);
    struct value size = summary_check(machine, to, argument_word(machine, 2), PERMIT_WRITE);
    struct text text = scan_string(machine, argument_pointer(machine, 1), size);
    access_copy(machine, to, text.address, text.plain);
    fill(machine, to + text.plain, value_of(0), minus(machine, size, value_of(text.plain)));
    text.address = to;
    text_store(machine, to, text);
    call_return(machine, returns_end ? end_of(machine, to, text.length) : value_of(to));
}

static void run_strncpy(struct machine *machine) { copy_padded(machine, false); }
static void run_stpncpy(struct machine *machine) { copy_padded(machine, true); }

static void duplicate(struct machine *machine, struct value limit) {
    struct text text = text_terminate(machine, scan_string(machine, argument_pointer(machine, 0), limit));
    uint64_t copy = heap_allocate(machine, value_of(text_capacity(&text)));
    if (copy) text_store(machine, copy, text);
    call_return(machine, value_of(copy));
}

static void run_strdup(struct machine *machine) { duplicate(machine, NO_LIMIT); }
static void run_strndup(struct machine *machine) { duplicate(machine, argument_word(machine, 1)); }

/* The fortified form of a function whose argument `size` says how much it writes. */
#define FORTIFY(name, size)                                                               \
    static void run_##name##_chk(struct machine *machine) {                               \
        if (fits(machine, argument_word(machine, size), (size) + 1)) run_##name(machine); \
    }
FORTIFY(memmove, 2)
FORTIFY(mempcpy, 2)
FORTIFY(memset, 2)
FORTIFY(bzero, 1)
FORTIFY(strncpy, 2)
FORTIFY(stpncpy, 2)

const struct summary copy_summaries[] = {
    {"memcpy", run_memmove},
    {"memmove", run_memmove},
    {"mempcpy", run_mempcpy},
    {"bcopy", run_bcopy},
    {"memccpy", run_memccpy},
    {"memset", run_memset},
    {"bzero", run_bzero},
    {"explicit_bzero", run_bzero},
    {"memfrob", run_memfrob},
    {"strcpy", run_strcpy},
    {"stpcpy", run_stpcpy},
    {"strcat", run_strcat},
    {"strncat", run_strncat},
    {"strncpy", run_strncpy},
    {"stpncpy", run_stpncpy},
    {"strdup", run_strdup},
    {"__strdup", run_strdup},
    {"strndup", run_strndup},
    {"__strndup", run_strndup},
    {"__memcpy_chk", run_memmove_chk},
    {"__memmove_chk", run_memmove_chk},
    {"__mempcpy_chk", run_mempcpy_chk},
    {"__memset_chk", run_memset_chk},
    {"__explicit_bzero_chk", run_bzero_chk},
    {"__strcpy_chk", run_strcpy_chk},
    {"__stpcpy_chk", run_stpcpy_chk},
    {"__strcat_chk", run_strcat_chk},
    {"__strncat_chk", run_strncat_chk},
    {"__strncpy_chk", run_strncpy_chk},
    {"__stpncpy_chk", run_stpncpy_chk},
    {0},
};
