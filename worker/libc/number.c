/* One automaton, whose states are truth values, walks every position at which the number may lie and marks
 * its digits. They are then aligned at their end, so the arithmetic is no longer than the longest number that
 * fits, however long the text is. */
#include "worker/libc/number.h"

#include <errno.h>

enum { LARGEST_BASE = 36, FIRST_CHECK = 128 };

struct reader {
    struct machine *machine;
    struct number_syntax syntax;
    /* What the byte before was. */
    struct value after_sign, after_first_zero, after_prefix, after_digit;
    struct value is_negative, base;
    struct cell_list digits; /* one for each position, and zero where it is no digit */
    struct number number;
};

struct value number_skip_space(struct source *source, struct value start) {
    struct byte_set space = byte_set_of_ranges(RANGES_SPACE);
    return scan_end(source, (struct scan){.start = start, .limit = NO_LIMIT, .set = &space});
}

struct cell number_digit(struct machine *machine, struct value byte, struct value base) {
    struct expr_pool *pool = machine->pool;
    struct value nibble = value_extract(pool, byte, 0, 4);
    if (!base.expr && base.bits <= 10)
        return (struct cell){nibble, value_within(pool, byte, '0', '0' + base.bits - 1)};
    struct value is_decimal = value_within(pool, byte, '0', '9');
    struct value folded = value_or(pool, byte, value_of('a' - 'A'));
    struct value is_letter = value_within(pool, folded, 'a', 'a' + MAX(value_high(base), 11) - 11);
    struct value letter = value_sub(pool, value_high(base) <= 16 ? 4 : 6, folded, value_of('a' - 10));
    struct cell digit = {choose(machine, is_decimal, nibble, letter), either(machine, is_decimal, is_letter)};
    if (base.expr) digit.present = both(machine, digit.present, value_ult(pool, digit.byte, base));
    return digit;
}

/* Whether the byte is the letter of a prefix, which then sets the base. */
static struct value take_prefix(struct reader *reader, struct cell cell, char letter, unsigned base) {
    struct machine *machine = reader->machine;
    if (reader->syntax.base && reader->syntax.base != base) return NEVER;
    struct value folded = value_or(machine->pool, cell.byte, value_of('a' - 'A'));
    struct value takes = both(machine, both(machine, reader->after_first_zero, cell.present),
                              equals(machine, folded, (uint8_t)letter));
    reader->base = choose(machine, takes, value_of(base), reader->base);
    return takes;
}

static void take_byte(struct reader *reader, struct value begins, struct cell cell, uint64_t position) {
    struct machine *machine = reader->machine;
    struct value is_first = both(machine, either(machine, begins, reader->after_sign), cell.present);
    struct value may_be_sign = both(machine, begins, cell.present);
    struct value is_minus = both(machine, may_be_sign, equals(machine, cell.byte, '-'));
    struct value is_sign =
        either(machine, is_minus, both(machine, may_be_sign, equals(machine, cell.byte, '+')));
    struct value follows =
        both(machine, either(machine, reader->after_prefix, reader->after_digit), cell.present);
    struct cell digit = number_digit(machine, cell.byte, reader->base);
    struct value is_digit = machine_simplify(machine, digit.present);
    is_digit = both(machine, either(machine, is_first, follows), is_digit);
    digit.byte = choose(machine, is_digit, digit.byte, value_of(0));
    cell_list_add(machine, &reader->digits, (struct cell){digit.byte, ALWAYS});
    reader->number.is_valid = either(machine, reader->number.is_valid, is_digit);

    struct value is_prefix = take_prefix(reader, cell, 'x', 16);
    if (reader->syntax.allows_binary)
        is_prefix = either(machine, is_prefix, take_prefix(reader, cell, 'b', 2));
    reader->after_first_zero = both(machine, is_first, equals(machine, cell.byte, '0'));
    if (!reader->syntax.base)
        reader->base = choose(machine, reader->after_first_zero, value_of(8), reader->base);
    reader->after_sign = machine_simplify(machine, is_sign);
    reader->after_prefix = is_prefix;
    reader->after_digit = is_digit;
    reader->is_negative = either(machine, reader->is_negative, is_minus);
    reader->number.end = choose(machine, is_digit, value_of(position + 1), reader->number.end);
    if (!is_windows(machine)) return;
    /* There, the zero of a prefix is no digit. */
    reader->number.is_valid = both(machine, reader->number.is_valid, opposite(machine, is_prefix));
    reader->number.end = choose(machine, is_prefix, value_of(0), reader->number.end);
}

/* Puts the last digit first. `after` is the position after the last that was read. */
static void align_digits(struct reader *reader, uint64_t after) {
    struct machine *machine = reader->machine;
    struct cell *cells = reader->digits.cells;
    size_t count = reader->digits.count;
    cells_reverse(cells, count);
    struct value distance =
        narrowed(machine, minus(machine, value_of(after), reader->number.consumed), count);
    for (unsigned bit = g_bit_storage(value_high(distance)); bit-- > 0;) {
        struct value moves = value_extract(machine->pool, distance, bit, 1);
        size_t step = (size_t)1 << bit;
        for (size_t i = 0; i < count; i++)
            cells[i].byte =
                choose(machine, moves, step < count - i ? cells[i + step].byte : value_of(0), cells[i].byte);
    }
}

/* Compares digit by digit, which keeps the test apart from the arithmetic. */
static struct value digits_exceed(const struct reader *reader, uint64_t base, uint64_t limit) {
    struct machine *machine = reader->machine;
    struct value is_more = NEVER;
    for (size_t i = 0; i < reader->digits.count; i++, limit /= base) {
        struct value digit = reader->digits.cells[i].byte;
        is_more = either(machine, exceeds(machine, digit, limit % base),
                         limit ? both(machine, equals(machine, digit, limit % base), is_more) : is_more);
    }
    return limit ? NEVER : is_more;
}

unsigned number_digits_needed(unsigned bits, uint64_t base) {
    unsigned count = 0;
    for (uint64_t rest = bits_mask(bits); rest; rest /= base) count++;
    return count;
}

static struct value magnitude_of(const struct reader *reader, uint64_t base) {
    struct expr_pool *pool = reader->machine->pool;
    unsigned bits = reader->syntax.kept_bits;
    struct value sum = value_of(0);
    size_t needed = number_digits_needed(reader->syntax.bits, base);
    for (size_t i = reader->digits.count; i > 0; i--) {
        if (i > needed) continue;
        struct value digit = reader->digits.cells[i - 1].byte;
        unsigned __int128 high = (unsigned __int128)value_high(sum) * base + value_high(digit);
        unsigned width = high > bits_mask(bits) ? bits : g_bit_storage((gulong)high);
        sum = value_add(pool, width, value_apply(pool, OP_MUL, width, sum, value_of(base)), digit);
    }
    return sum;
}

/* Sets the number's value where `applies` holds. */
static void evaluate(struct reader *reader, uint64_t base, struct value applies) {
    struct machine *machine = reader->machine;
    if (value_is(applies, 0)) return;
    unsigned bits = reader->syntax.kept_bits;
    uint64_t most = bits_mask(reader->syntax.bits - reader->syntax.is_signed);
    struct value is_negative = machine_simplify(machine, reader->is_negative);
    struct value overflows = digits_exceed(reader, base, most), extreme = value_of(most & bits_mask(bits));
    if (reader->syntax.is_signed && !value_is(is_negative, 0)) {
        overflows = choose(machine, is_negative, digits_exceed(reader, base, most + 1), overflows);
        extreme = choose(machine, is_negative, value_of((most + 1) & bits_mask(bits)), extreme);
    }
    overflows = machine_simplify(machine, overflows);
    if (is_windows(machine) && !reader->syntax.is_signed)
        number_check_overflow(machine, both(machine, applies, both(machine, is_negative, overflows)));
    struct value value = magnitude_of(reader, base);
    value = choose(machine, is_negative, value_sub(machine->pool, bits, value_of(0), value), value);
    reader->number.value =
        choose(machine, applies, choose(machine, overflows, extreme, value), reader->number.value);
    reader->number.overflows = choose(machine, applies, overflows, reader->number.overflows);
}

struct number number_read(struct source *source, struct value start, struct number_syntax syntax) {
    struct machine *machine = source->machine;
    struct reader reader = {
        .machine = machine, .syntax = syntax, .base = value_of(syntax.base ? syntax.base : 10)};
    reader.number.consumed = start;
    struct value going = NEVER;
    uint64_t doubtful = 0;
    for (uint64_t position = value_low(start); position < source->capacity; position++) {
        struct value begins = equals(machine, start, position), is_inside = ALWAYS;
        if (syntax.width && position >= syntax.width)
            is_inside = exceeds(machine, start, position - syntax.width);
        struct cell cell =
            source_cell(source, position, both(machine, either(machine, begins, going), is_inside));
        cell.present = both(machine, cell.present, is_inside);
        take_byte(&reader, begins, cell, position);
        going = either(machine, reader.after_digit, either(machine, reader.after_sign, reader.after_prefix));
        reader.number.consumed = choose(machine, going, value_of(position + 1), reader.number.consumed);
        struct value has_more = either(machine, going, exceeds(machine, start, position));
        if (value_is(has_more, 0)) break;
        doubtful += has_more.expr != NULL;
        if (doubtful >= FIRST_CHECK && !(doubtful & (doubtful - 1)) && !machine_admits(machine, has_more))
            break;
    }
    align_digits(&reader, value_low(start) + reader.digits.count);
    evaluate(&reader, syntax.base ? syntax.base : 10, ALWAYS);
    static const uint8_t prefixed_bases[] = {2, 8, 16};
    for (size_t i = !syntax.allows_binary; !syntax.base && i < G_N_ELEMENTS(prefixed_bases); i++)
        evaluate(&reader, prefixed_bases[i], equals(machine, reader.base, prefixed_bases[i]));
    return reader.number;
}

struct number number_of_digits(struct machine *machine, struct cell_list digits, struct value is_negative,
                               struct number_syntax syntax) {
    struct reader reader = {.machine = machine,
                            .syntax = syntax,
                            .is_negative = is_negative,
                            .digits = digits,
                            .number.is_valid = ALWAYS};
    evaluate(&reader, syntax.base, ALWAYS);
    return reader.number;
}

void number_check_overflow(struct machine *machine, struct value overflows) {
    if (machine->arch->c_library == C_LIBRARY_MSVCRT &&
        !machine_favour(machine, opposite(machine, overflows)))
        summary_decline(machine, "a number that overflows, on which versions of msvcrt differ");
}

static struct number read_argument(struct source *source, struct machine *machine,
                                   struct number_syntax syntax) {
    source_open(source, machine, SOURCE_STRING, argument_pointer(machine, 0));
    struct number number;
    if (!number_read_slot(source, 0, 1, syntax, &number))
        number = number_read(source, number_skip_space(source, value_of(0)), syntax);
    errno_set_if(machine, number.overflows, ERANGE);
    return number;
}

static void return_number(struct machine *machine, struct value value, unsigned bits) {
    if (bits == 64)
        return_wide(machine, value);
    else
        call_return_int(machine, value);
}

static void convert(struct machine *machine, unsigned bits, bool is_signed, bool allows_binary) {
    struct value base = argument_int(machine, 2);
    if (machine_decide(machine,
                       either(machine, equals(machine, base, 1), exceeds(machine, base, LARGEST_BASE)))) {
        errno_set(machine, EINVAL);
        return_number(machine, value_of(0), bits);
        return;
    }
    struct number_syntax syntax = {
        machine_concretize(machine, base), bits, bits, is_signed, allows_binary, 0};
    struct source source;
    struct number number = read_argument(&source, machine, syntax);
    uint64_t end = argument_pointer(machine, 1);
    if (end)
        store_word(machine, end,
                   value_add(machine->pool, word_bits(machine), value_of(source.address), number.end));
    return_number(machine, number.value, bits);
}

static void convert_decimal(struct machine *machine, unsigned bits, unsigned kept_bits) {
    struct source source;
    struct number_syntax syntax = {.base = 10, .bits = bits, .kept_bits = kept_bits, .is_signed = true};
    struct number number = read_argument(&source, machine, syntax);
    number_check_overflow(machine, number.overflows);
    return_number(machine, number.value, kept_bits);
}

static void run_atoi(struct machine *machine) { convert_decimal(machine, long_bits(machine), 32); }
static void run_atol(struct machine *machine) {
    convert_decimal(machine, word_bits(machine), word_bits(machine));
}
static void run_atoll(struct machine *machine) { convert_decimal(machine, 64, 64); }
static void run_strtol(struct machine *machine) { convert(machine, long_bits(machine), true, false); }
static void run_strtoul(struct machine *machine) { convert(machine, long_bits(machine), false, false); }
static void run_strtoll(struct machine *machine) { convert(machine, 64, true, false); }
static void run_strtoull(struct machine *machine) { convert(machine, 64, false, false); }
static void run_strtol_c23(struct machine *machine) { convert(machine, word_bits(machine), true, true); }
static void run_strtoul_c23(struct machine *machine) { convert(machine, word_bits(machine), false, true); }
static void run_strtoll_c23(struct machine *machine) { convert(machine, 64, true, true); }
static void run_strtoull_c23(struct machine *machine) { convert(machine, 64, false, true); }

static void absolute(struct machine *machine, struct value value, unsigned bits) {
    struct value negated = value_sub(machine->pool, bits, value_of(0), value);
    return_number(machine, choose(machine, is_negative(machine, value, bits), negated, value), bits);
}

static void run_abs(struct machine *machine) { absolute(machine, argument_int(machine, 0), 32); }
static void run_labs(struct machine *machine) {
    absolute(machine, argument_word(machine, 0), word_bits(machine));
}
static void run_llabs(struct machine *machine) { absolute(machine, argument_wide(machine, 0), 64); }

static void to_network_order(struct machine *machine, unsigned size) {
    struct value value = argument_int(machine, 0), result = value_extract(machine->pool, value, 0, size * 8);
    for (unsigned i = 0; i < size && !machine->arch->big_endian; i++) {
        struct value byte = value_extract(machine->pool, value, i * 8, 8);
        result = i ? value_concat(machine->pool, result, i * 8, byte, 8) : byte;
    }
    call_return(machine, result);
}

static void run_htons(struct machine *machine) { to_network_order(machine, 2); }
static void run_htonl(struct machine *machine) { to_network_order(machine, 4); }

const struct summary number_summaries[] = {
    {"atoi", run_atoi},
    {"atol", run_atol},
    {"atoll", run_atoll},
    {"strtol", run_strtol},
    {"strtoul", run_strtoul},
    {"strtoll", run_strtoll},
    {"strtoull", run_strtoull},
    {"strtoimax", run_strtoll},
    {"strtoumax", run_strtoull},
    {"__isoc23_strtol", run_strtol_c23},
    {"__isoc23_strtoul", run_strtoul_c23},
    {"__isoc23_strtoll", run_strtoll_c23},
    {"__isoc23_strtoull", run_strtoull_c23},
    {"__isoc23_strtoimax", run_strtoll_c23},
    {"__isoc23_strtoumax", run_strtoull_c23},
    {"abs", run_abs},
    {"labs", run_labs},
    {"llabs", run_llabs},
    {"htons", run_htons},
    {"ntohs", run_htons},
    {"htonl", run_htonl},
    {"ntohl", run_htonl},
    {0},
};
