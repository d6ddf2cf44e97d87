#include "worker/libc/format.h"

#include "worker/libc/environment.h"
#include "worker/libc/scan.h"

enum { WIDEST_FIELD = 1 << 20 };

static void add_text(struct machine *machine, struct formatted *formatted, struct text text) {
    if (value_is(text.length, 0)) return;
    struct piece *piece = ARENA_NEW(&machine->scratch, struct piece, 1);
    piece->text = text;
    *(formatted->last ? &formatted->last->next : &formatted->first) = piece;
    formatted->last = piece;
    formatted->length = plus(machine, formatted->length, text.length);
}

static struct text padding(struct machine *machine, char byte, uint64_t width, struct value length) {
    uint64_t most = width - MIN(width, value_low(length));
    struct text text = text_new(machine, most, value_of(0));
    for (uint64_t i = 0; i < most; i++) {
        text.cells[i] = (struct cell){value_of((uint8_t)byte),
                                      opposite(machine, exceeds(machine, length, width - 1 - i))};
        text.length = choose(machine, text.cells[i].present, value_of(i + 1), text.length);
    }
    return text;
}

static void add_field(struct machine *machine, struct formatted *formatted,
                      const struct conversion *conversion, const struct field *field) {
    bool has_zeros = (field->takes_zeros || (is_windows(machine) && strchr("cs", conversion->letter))) &&
                     conversion->has_zeros && !conversion->is_left;
    struct text pad = {0};
    if (conversion->width) {
        struct value length = plus(machine, field->sign.length, field->prefix.length);
        for (size_t i = 0; i < FIELD_BODY_TEXTS; i++) length = plus(machine, length, field->body[i].length);
        pad = padding(machine, has_zeros ? '0' : ' ', conversion->width, length);
    }
    if (!has_zeros && !conversion->is_left) add_text(machine, formatted, pad);
    add_text(machine, formatted, field->sign);
    add_text(machine, formatted, field->prefix);
    if (has_zeros) add_text(machine, formatted, pad);
    for (size_t i = 0; i < FIELD_BODY_TEXTS; i++) add_text(machine, formatted, field->body[i]);
    if (conversion->is_left) add_text(machine, formatted, pad);
}

static bool take_flag(const struct machine *machine, struct conversion *conversion, char flag) {
    switch (flag) {
    case '-': return conversion->is_left = true;
    case '+': return conversion->has_sign = true;
    case ' ': return conversion->has_space = true;
    case '#': return conversion->is_alternative = true;
    case '0': return conversion->has_zeros = true;
    default:
        return !is_windows(machine) &&
               (flag == '\'' || flag == 'I'); /* neither means anything in the "C" locale */
    }
}

static bool take_byte(struct machine *machine, uint64_t *position, char byte) {
    bool is_there = format_byte(machine, *position) == byte;
    *position += is_there;
    return is_there;
}

static struct conversion read_conversion(struct varargs *arguments, uint64_t *position) {
    struct machine *machine = arguments->machine;
    struct conversion conversion = {0};
    while (take_flag(machine, &conversion, format_byte(machine, *position))) ++*position;
    if (take_byte(machine, position, '*')) {
        int64_t width = (int32_t)machine_concretize(machine, varargs_integer(arguments, 32));
        conversion.is_left |= width < 0;
        conversion.width = (uint64_t)ABS(width);
    } else {
        conversion.width = format_decimal(machine, position);
    }
    conversion.has_precision = take_byte(machine, position, '.');
    if (conversion.has_precision && take_byte(machine, position, '*')) {
        conversion.precision = varargs_integer(arguments, 32);
        conversion.has_precision = !machine_decide(machine, is_negative(machine, conversion.precision, 32));
    } else if (conversion.has_precision) {
        conversion.precision = value_of(format_decimal(machine, position));
    }
    char modifier = format_byte(machine, *position);
    conversion.bits = format_length_modifier(machine, position);
    conversion.letter = format_byte(machine, (*position)++);

    if (conversion.has_precision && conversion.letter != 's')
        conversion.precision = value_of(machine_concretize(machine, conversion.precision));
    if (conversion.width > WIDEST_FIELD ||
        (conversion.has_precision && conversion.letter != 's' && conversion.precision.bits > WIDEST_FIELD))
        summary_decline(machine, "a printf field of more than a million bytes");
    if (modifier == 'l' && (conversion.letter == 's' || conversion.letter == 'c'))
        summary_decline(machine, "wide characters in printf");
    if (is_windows(machine)) format_adapt_to_windows(machine, &conversion);
    if (modifier == 'L' && conversion.letter && strchr("aAeEfFgG", conversion.letter))
        summary_decline(machine, "long double in printf");
    return conversion;
}

static struct text string_of(struct machine *machine, const struct conversion *conversion, uint64_t address) {
    static const char null[] = "(null)";
    struct value limit = conversion->has_precision ? conversion->precision : NO_LIMIT;
    if (address) return scan_string(machine, address, limit);
    if (is_windows(machine) && conversion->has_precision) summary_decline(machine, "printing part of NULL");
    return text_only_if(machine, text_of_string(machine, null), exceeds(machine, limit, sizeof null - 2));
}

static struct text error_message(struct machine *machine, const struct conversion *conversion) {
    if (conversion->is_alternative) summary_decline(machine, "%#m in printf");
    struct text text = text_of_string(machine, environment_error_message(machine));
    if (conversion->has_precision) text.count = MIN(text.count, conversion->precision.bits);
    text.length = value_of(text.count);
    return text;
}

static struct field convert(struct varargs *arguments, struct conversion *conversion) {
    struct machine *machine = arguments->machine;
    struct field field = {0};
    switch (conversion->letter) {
    case 'd':
    case 'i':
    case 'u':
    case 'o':
    case 'x':
    case 'X': return format_integer(machine, conversion, varargs_integer(arguments, conversion->bits));
    case 'a':
    case 'A':
    case 'e':
    case 'E':
    case 'f':
    case 'F':
    case 'g':
    case 'G': {
        struct value bits = varargs_double(arguments);
        if (is_windows(machine)) bits = format_check_windows_double(machine, conversion, bits);
        return format_double(machine, conversion, bits);
    }
    case 'p': {
        struct value pointer = varargs_integer(arguments, word_bits(machine));
        conversion->is_alternative = true;
        if (!machine_decide(machine, equals(machine, pointer, 0)))
            return format_integer(machine, conversion, pointer);
        field.body[0] = text_of_string(machine, "(nil)");
        break;
    }
    case 'c': field.body[0] = text_of_byte(machine, varargs_integer(arguments, 8), ALWAYS); break;
    case 's':
        field.body[0] = string_of(machine, conversion,
                                  summary_pointer(machine, varargs_integer(arguments, word_bits(machine))));
        break;
    case 'm': field.body[0] = error_message(machine, conversion); break;
    case '%':
        conversion->width = 0;
        field.body[0] = text_of_string(machine, "%");
        break;
    default: summary_decline(machine, "this conversion of printf");
    }
    return field;
}

bool format_all(struct formatted *formatted, uint64_t format, struct varargs *arguments, bool is_fortified) {
    struct machine *machine = arguments->machine;
    struct byte_set literal = byte_set_invert(byte_set_of_ranges("%%"));
    struct source source;
    source_open(&source, machine, SOURCE_STRING, format);
    *formatted = (struct formatted){0};
    for (uint64_t position = format;;) {
        struct value end = value_of(0);
        struct scan scan = {.start = value_of(position - format), .limit = NO_LIMIT, .set = &literal};
        add_text(machine, formatted, scan_text(&source, scan, &end));
        if (!machine_decide(machine, source_cell_at(&source, end).present)) return true;
        position = format + machine_concretize(machine, end) + 1;
        struct conversion conversion = read_conversion(arguments, &position);
        if (conversion.letter != 'n') {
            struct field field = convert(arguments, &conversion);
            add_field(machine, formatted, &conversion, &field);
        } else if (is_fortified && access_extent(machine, format, 1, PERMIT_WRITE)) {
            summary_die(machine, "*** %n in writable segment detected ***\n");
            return false;
        } else {
            store_if(machine, ALWAYS, varargs_integer(arguments, word_bits(machine)), conversion.bits / 8,
                     formatted->length);
        }
    }
}
