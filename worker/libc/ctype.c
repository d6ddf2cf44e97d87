/* <ctype.h> in the "C" locale. */
#include "worker/libc/byte_set.h"
#include "worker/libc/runtime.h"

/* X(name, its bit in glibc's table on a little-endian processor, ranges) */
#define CLASSES(X)                    \
    X(upper, 0x100, RANGES_UPPER)     \
    X(lower, 0x200, RANGES_LOWER)     \
    X(alpha, 0x400, "AZaz")           \
    X(digit, 0x800, RANGES_DIGIT)     \
    X(xdigit, 0x1000, "09AFaf")       \
    X(space, 0x2000, RANGES_SPACE)    \
    X(print, 0x4000, " ~")            \
    X(graph, 0x8000, "!~")            \
    X(blank, 0x1, "\t\t  ")           \
    X(cntrl, 0x2, "\x01\x1f\x7f\x7f") \
    X(punct, 0x4, "!/:@[`{~")         \
    X(alnum, 0x8, "09AZaz")

enum { CONTROL_BIT = 0x2, TABLE_START = -128, TABLE_ENTRIES = 384, TABLE_BYTES = 2048, CASE_BIT = 'a' - 'A' };
enum table { TABLE_CLASSES, TABLE_UPPER, TABLE_LOWER };

static struct byte_set members_of(unsigned bit, const char *ranges) {
    struct byte_set set = byte_set_of_ranges(ranges);
    if (bit == CONTROL_BIT) byte_set_add(&set, 0);
    return set;
}

static uint64_t class_bit(const struct machine *machine, uint16_t bit) {
    return machine->arch->big_endian ? GUINT16_SWAP_LE_BE(bit) : bit;
}

static struct value is_in_table(struct machine *machine, struct value character) {
    struct value index = value_sub(machine->pool, 32, character, value_of((uint32_t)TABLE_START));
    return value_ult(machine->pool, index, value_of(TABLE_ENTRIES));
}

/* Every negative character in the table has a low byte above 127, and so is in no class. */
static void classify(struct machine *machine, unsigned bit, const char *ranges) {
    if (!machine_decide(machine, is_in_table(machine, argument_int(machine, 0))))
        machine_fail(machine,
                     "a function of <ctype.h> was given a number that is neither a character nor EOF");
    struct byte_set set = members_of(bit, ranges);
    struct value is_member = byte_set_has(machine, &set, argument_byte(machine, 0));
    call_return(machine, choose(machine, is_member, value_of(class_bit(machine, bit)), value_of(0)));
}

#define X(name, bit, ranges) \
    static void run_is##name(struct machine *machine) { classify(machine, bit, ranges); }
CLASSES(X)
#undef X

/* The tables map a negative character other than EOF to its unsigned form. */
static struct value convert(struct machine *machine, struct value character, enum table table) {
    struct expr_pool *pool = machine->pool;
    struct value changes = table == TABLE_UPPER ? value_within(pool, character, 'a', 'z')
                                                : value_within(pool, character, 'A', 'Z');
    struct value byte = value_extract(pool, character, 0, 8);
    struct value is_signed = value_within(pool, character, (uint32_t)TABLE_START, UINT32_MAX - 1);
    return choose(machine, changes, value_combine(pool, OP_XOR, byte, value_of(CASE_BIT)),
                  choose(machine, is_signed, byte, character));
}

static void run_toupper(struct machine *machine) {
    call_return_int(machine, convert(machine, argument_int(machine, 0), TABLE_UPPER));
}
static void run_tolower(struct machine *machine) {
    call_return_int(machine, convert(machine, argument_int(machine, 0), TABLE_LOWER));
}
static void run_isascii(struct machine *machine) {
    call_return(machine, value_within(machine->pool, argument_int(machine, 0), 0, 127));
}
static void run_toascii(struct machine *machine) {
    call_return(machine, value_extract(machine->pool, argument_int(machine, 0), 0, 7));
}

static void write_classes(struct machine *machine, uint64_t origin) {
    uint16_t masks[128] = {0};
    struct byte_set set;
#define X(name, bit, ranges)       \
    set = members_of(bit, ranges); \
    for (unsigned byte = 0; byte < 128; byte++) masks[byte] |= byte_set_lists(&set, byte) ? (bit) : 0;
    CLASSES(X)
#undef X
    for (unsigned byte = 0; byte < 128; byte++)
        access_poke(machine, origin + byte * sizeof *masks, sizeof *masks,
                    value_of(class_bit(machine, masks[byte])));
}

/* A table is written when it is first asked for. */
static void locate(struct machine *machine, enum table table) {
    uint64_t pointer = runtime_data(machine, DATA_CTYPE_POINTERS + table * UINT64_C(8));
    if (!load_pointer(machine, pointer)) {
        int64_t entry = table == TABLE_CLASSES ? 2 : 4;
        uint64_t origin =
            runtime_data(machine, DATA_CTYPE_TABLES + table * TABLE_BYTES - TABLE_START * entry);
        if (table == TABLE_CLASSES) write_classes(machine, origin);
        for (int character = TABLE_START; table != TABLE_CLASSES && character < 256; character++)
            access_poke(machine, origin + character * entry, entry,
                        convert(machine, value_of((uint32_t)character), table));
        store_word(machine, pointer, value_of(origin));
    }
    call_return(machine, value_of(pointer));
}

static void run_classes_location(struct machine *machine) { locate(machine, TABLE_CLASSES); }
static void run_upper_location(struct machine *machine) { locate(machine, TABLE_UPPER); }
static void run_lower_location(struct machine *machine) { locate(machine, TABLE_LOWER); }

const struct summary ctype_summaries[] = {
    {"toupper", run_toupper},
    {"tolower", run_tolower},
    {"isascii", run_isascii},
    {"toascii", run_toascii},
    {"__ctype_b_loc", run_classes_location},
    {"__ctype_toupper_loc", run_upper_location},
    {"__ctype_tolower_loc", run_lower_location},
#define X(name, bit, ranges) {"is" #name, run_is##name},
    CLASSES(X)
#undef X
        {0},
};
