/* The scanf family. Each directive is matched as if all before it had succeeded, and its effects are guarded
 * by the condition that they did. */
#include "worker/arch/linux.h"
#include "worker/libc/heap.h"
#include "worker/libc/number.h"
#include "worker/libc/stream.h"
#include "worker/libc/varargs.h"

#include <errno.h>
#include <stdio.h>

struct scanner {
    struct machine *machine;
    struct source *source; /* its `wanted` says that no directive has failed */
    struct varargs arguments;
    bool allows_binary;
    unsigned conversions_left; /* a guess, for sharing the text among slots */
    struct value start, position;
    unsigned assigned;
    struct value end, reach, result; /* as they really are, with failures */
};

struct directive {
    bool is_suppressed, allocates;
    bool is_followed; /* it is a word, and the format goes on */
    uint64_t width;
    unsigned bits;
    char modifier, letter;
};

static struct value is_going(const struct scanner *scanner) { return scanner->source->wanted; }

/* Takes the input up to `end`, having looked at the byte there if `has_peeked`. */
static void consume(struct scanner *scanner, struct value end, struct value has_peeked) {
    struct machine *machine = scanner->machine;
    scanner->position = end;
    scanner->end = choose(machine, is_going(scanner), end, scanner->end);
    scanner->reach = choose(machine, is_going(scanner), plus(machine, end, has_peeked), scanner->reach);
}

static void require(struct scanner *scanner, struct value condition) {
    scanner->source->wanted =
        machine_simplify(scanner->machine, both(scanner->machine, is_going(scanner), condition));
}

/* Returns whether there is a byte. An end of input before any assignment makes the result EOF. */
static struct value expect_input(struct scanner *scanner) {
    struct machine *machine = scanner->machine;
    struct value has_input = source_cell_at(scanner->source, scanner->position).present;
    if (!scanner->assigned)
        scanner->result = choose(machine, both(machine, is_going(scanner), opposite(machine, has_input)),
                                 INT_MINUS_ONE, scanner->result);
    return has_input;
}

static void count_assignment(struct scanner *scanner) {
    scanner->result =
        choose(scanner->machine, is_going(scanner), value_of(++scanner->assigned), scanner->result);
}

static struct value next_pointer(struct scanner *scanner) {
    return varargs_integer(&scanner->arguments, word_bits(scanner->machine));
}

static void skip_space(struct scanner *scanner) {
    consume(scanner, number_skip_space(scanner->source, scanner->position), ALWAYS);
}

/* Text from a symbolic position is a choice among all the bytes that it might be, and each later test of it
 * is work for a SAT solver. So while the position is concrete, the inputs that keep it so get a path of their
 * own. The others never fork here again. A job that wants every path would gain nothing, and does not split.
 */
static bool may_split(const struct scanner *scanner) {
    return !scanner->position.expr && summary_has_target(scanner->machine);
}

static bool keeps_position(struct scanner *scanner, struct value condition) {
    return may_split(scanner) && machine_favour(scanner->machine, condition);
}

static void skip_space_before_text(struct scanner *scanner) {
    struct machine *machine = scanner->machine;
    struct byte_set space = byte_set_of_ranges(RANGES_SPACE);
    struct value is_plain = NEVER;
    if (may_split(scanner)) {
        const uint8_t *bytes = NULL;
        while (source_concrete(scanner->source, scanner->position.bits, &bytes) &&
               byte_set_lists(&space, *bytes))
            scanner->position.bits++;
        struct cell cell = source_cell_at(scanner->source, scanner->position);
        struct value is_space = both(machine, cell.present, byte_set_has(machine, &space, cell.byte));
        is_plain = both(machine, opposite(machine, is_space),
                        source_has_no_zero(scanner->source, scanner->position.bits));
    }
    if (keeps_position(scanner, is_plain))
        consume(scanner, scanner->position, ALWAYS);
    else
        skip_space(scanner);
}

static void match_byte(struct scanner *scanner, char byte) {
    struct machine *machine = scanner->machine;
    expect_input(scanner);
    struct value position = scanner->position;
    struct cell cell = source_cell_at(scanner->source, position);
    consume(scanner, position, ALWAYS);
    require(scanner, both(machine, cell.present, equals(machine, cell.byte, (uint8_t)byte)));
    consume(scanner, plus(machine, position, value_of(1)), NEVER);
    scanner->position = source_clamp(scanner->source, scanner->position);
}

/* A slot needs a place, so this forks once for each that the text before it may leave. */
static bool fix_position(struct scanner *scanner) {
    enum { MAX_PLACES = 128 };
    struct machine *machine = scanner->machine;
    struct value position = scanner->position;
    if (position.expr && summary_seeks_layout(machine) &&
        value_high(position) - value_low(position) < MAX_PLACES && machine_prefer(machine, is_going(scanner)))
        scanner->position = value_of(machine_concretize(machine, position));
    return !scanner->position.expr;
}

static struct number read_anywhere(struct scanner *scanner, const struct directive *directive,
                                   struct number_syntax syntax) {
    struct machine *machine = scanner->machine;
    skip_space(scanner);
    expect_input(scanner);
    if (directive->letter == 'p') {
        struct cell first = source_cell_at(scanner->source, scanner->position);
        struct value is_nil = both(machine, first.present, equals(machine, first.byte, '('));
        if (machine_decide(machine, both(machine, is_going(scanner), is_nil)))
            summary_decline(machine, "(nil) in scanf");
    }
    return number_read(scanner->source, scanner->position, syntax);
}

static void match_integer(struct scanner *scanner, const struct directive *directive, unsigned base) {
    struct machine *machine = scanner->machine;
    unsigned bits = directive->letter == 'p' ? word_bits(machine) : directive->bits;
    struct number_syntax syntax = {.base = base,
                                   .bits = is_windows(machine) ? 64 : MAX(bits, word_bits(machine)),
                                   .kept_bits = bits,
                                   .is_signed = directive->letter == 'd' || directive->letter == 'i',
                                   .allows_binary = scanner->allows_binary,
                                   .width = directive->width};
    struct number number;
    if (!fix_position(scanner) || !number_read_slot(scanner->source, scanner->position.bits,
                                                    scanner->conversions_left, syntax, &number))
        number = read_anywhere(scanner, directive, syntax);
    consume(scanner, number.consumed, ALWAYS);
    require(scanner, number.is_valid);
    number_check_overflow(machine, both(machine, is_going(scanner), number.overflows));
    errno_set_if(machine, both(machine, is_going(scanner), number.overflows), ERANGE);
    if (directive->is_suppressed) return;
    store_if(machine, is_going(scanner), next_pointer(scanner), bits / 8, number.value);
    count_assignment(scanner);
}

static void store_text(struct scanner *scanner, const struct directive *directive, struct text text) {
    struct machine *machine = scanner->machine;
    if (directive->letter != 'c') text = text_terminate(machine, text);
    text = text_only_if(machine, text, is_going(scanner));
    struct value pointer = next_pointer(scanner);
    uint64_t address = directive->allocates ? heap_allocate(machine, value_of(text_capacity(&text)))
                                            : summary_pointer(machine, pointer);
    if (directive->allocates)
        store_if(machine, is_going(scanner), pointer, word_bytes(machine), value_of(address));
    else if (!directive->width)
        text = text_split_overflow(machine, address, text);
    text_store(machine, address, text);
    count_assignment(scanner);
}

static void match_text(struct scanner *scanner, const struct directive *directive,
                       const struct byte_set *set) {
    struct machine *machine = scanner->machine;
    if (directive->modifier == 'l') summary_decline(machine, "wide characters in scanf");
    struct value has_input = expect_input(scanner), end = value_of(0);
    struct value limit = directive->width           ? value_of(directive->width)
                         : directive->letter == 'c' ? value_of(1)
                                                    : NO_LIMIT;
    struct text text = scan_text(scanner->source,
                                 (struct scan){.start = scanner->position, .limit = limit, .set = set}, &end);
    if (directive->is_followed && directive->width && end.expr && text_capacity(&text) == directive->width &&
        keeps_position(scanner, text.cells[text.count - 1].present)) {
        for (size_t i = 0; i < text.count; i++) text.cells[i].present = ALWAYS;
        text.length = limit;
        end = plus(machine, scanner->position, limit);
    }
    consume(scanner, end, value_ult(machine->pool, text.length, limit));
    if (directive->letter != '[')
        require(scanner, has_input);
    else if (!text.plain)
        require(scanner, text.count ? text.cells[0].present : NEVER);
    if (!directive->is_suppressed) store_text(scanner, directive, text);
}

/* False if the format ends before the set does. */
static bool read_set(struct machine *machine, uint64_t *position, struct byte_set *set) {
    *set = (struct byte_set){.is_inverted = format_byte(machine, *position) == '^'};
    *position += set->is_inverted;
    for (uint64_t first = *position;; ++*position) {
        uint8_t byte = (uint8_t)format_byte(machine, *position);
        if (!byte) return false;
        if (byte == ']' && *position > first) break;
        uint8_t low = (uint8_t)format_byte(machine, *position - 1),
                high = (uint8_t)format_byte(machine, *position + 1);
        if (is_windows(machine) && byte == '-' && *position > first && high && high != ']' && low > high)
            summary_decline(machine, "a range that runs backwards in Windows' scanf");
        if (byte != '-' || *position == first || !high || high == ']' || low > high)
            byte_set_add(set, byte);
        else
            for (; low < high; low++) byte_set_add(set, low);
    }
    ++*position;
    return true;
}

/* Only concrete text is covered. The host's library reads it, from a copy of all that might be a number. */
static void match_float(struct scanner *scanner, const struct directive *directive) {
    struct machine *machine = scanner->machine;
    if (directive->modifier == 'L') summary_decline(machine, "long double in scanf");
    if (!machine_decide(machine, is_going(scanner))) {
        require(scanner, NEVER);
        return;
    }
    expect_input(scanner);
    struct byte_set set = byte_set_of_ranges("++-.09AZaz");
    struct scan scan = {
        .start = summary_pin(machine, scanner->position), .limit = NO_LIMIT, .set = &set, .takes_stop = true};
    struct text text = text_in_cells(machine, scan_text(scanner->source, scan, NULL));
    size_t size = 0;
    char *bytes = ARENA_NEW(&machine->scratch, char, text.count + 1);
    for (; size < text.count && machine_decide(machine, text.cells[size].present); size++) {
        struct value is_member = byte_set_has(machine, &set, text.cells[size].byte);
        struct value byte =
            summary_pin(machine, choose(machine, is_member, text.cells[size].byte, value_of('!')));
        if (byte.expr) summary_decline(machine, "reading a float from symbolic text");
        bytes[size] = (char)byte.bits;
    }
    if (is_windows(machine) && strpbrk(bytes, "iInNxX"))
        summary_decline(machine, "Windows' reading of infinities, NaNs and hexadecimal floats");
    bool is_double = directive->modifier == 'l';
    char format[32];
    g_snprintf(format, sizeof format, "%%%u%sf", (unsigned)(directive->width ? directive->width : INT32_MAX),
               is_double ? "l" : "");
    uint64_t bits = 0;
    FILE *copy = fmemopen(bytes, size + 1, "r");
    g_assert(copy);
    errno = 0;
    bool is_valid = fscanf(copy, format, &bits) == 1, is_out_of_range = errno == ERANGE;
    uint64_t taken = MIN((uint64_t)ftell(copy), size);
    fclose(copy);
    consume(scanner, plus(machine, scan.start, value_of(taken)),
            value_of(taken != directive->width || !taken));
    require(scanner, value_of(is_valid));
    errno_set_if(machine, value_of(is_out_of_range), ERANGE);
    if (directive->is_suppressed) return;
    uint64_t quiet_bit = bits_sign(is_double ? 52 : 23),
             quiet_nan = bits_sign(is_double ? 64 : 32) - quiet_bit;
    if (machine->arch->kernel->has_legacy_nans && (bits & quiet_nan) == quiet_nan)
        bits = bits & (quiet_bit - 1) ? bits - quiet_bit : bits - 1;
    store_if(machine, is_going(scanner), next_pointer(scanner), is_double ? 8 : 4, value_of(bits));
    count_assignment(scanner);
}

static struct directive read_directive(struct machine *machine, uint64_t *position) {
    struct directive directive = {0};
    for (char flag = 0;
         (flag = format_byte(machine, *position)) && strchr(is_windows(machine) ? "*" : "*'I", flag);
         ++*position)
        directive.is_suppressed |= flag == '*';
    directive.width = format_decimal(machine, position);
    directive.allocates = format_byte(machine, *position) == 'm' && !is_windows(machine);
    *position += directive.allocates;
    directive.modifier = format_byte(machine, *position);
    directive.bits = format_length_modifier(machine, position);
    directive.letter = format_byte(machine, (*position)++);
    directive.is_followed = directive.letter == 's' && format_byte(machine, *position);
    return directive;
}

static void match_directive(struct scanner *scanner, const struct directive *directive, uint64_t *position) {
    struct machine *machine = scanner->machine;
    struct byte_set set = byte_set_invert(byte_set_of_ranges(RANGES_SPACE));
    switch (directive->letter) {
    case '%': match_byte(scanner, '%'); break;
    case 'd':
    case 'u': match_integer(scanner, directive, 10); break;
    case 'i': match_integer(scanner, directive, 0); break;
    case 'o': match_integer(scanner, directive, 8); break;
    case 'p':
    case 'x':
    case 'X': match_integer(scanner, directive, 16); break;
    case 'e':
    case 'E':
    case 'f':
    case 'F':
    case 'g':
    case 'G': match_float(scanner, directive); break;
    case 'c': match_text(scanner, directive, &every_byte); break;
    case 's': match_text(scanner, directive, &set); break;
    case '[':
        if (read_set(machine, position, &set))
            match_text(scanner, directive, &set);
        else
            require(scanner, NEVER);
        break;
    case 'n':
        if (!directive->is_suppressed)
            store_if(machine, is_going(scanner), next_pointer(scanner), directive->bits / 8,
                     minus(machine, scanner->position, scanner->start));
        break;
    default: summary_decline(machine, "this conversion of scanf");
    }
}

static void match_format(struct scanner *scanner, uint64_t position) {
    struct machine *machine = scanner->machine;
    struct byte_set space = byte_set_of_ranges(RANGES_SPACE);
    for (uint64_t at = position; format_byte(machine, at); at++)
        scanner->conversions_left += format_byte(machine, at) == '%';
    while (!value_is(is_going(scanner), 0)) {
        uint64_t first = position;
        while (byte_set_lists(&space, (uint8_t)format_byte(machine, position))) position++;
        bool skips = position > first;
        char byte = format_byte(machine, position++);
        struct directive directive = {0};
        if (byte == '%') directive = read_directive(machine, &position);
        skips |= directive.letter && !strchr("[cn", directive.letter);
        if (skips && directive.letter && strchr("s[c", directive.letter))
            skip_space_before_text(scanner);
        else if (skips &&
                 !(directive.letter && strchr("diouxXp", directive.letter))) /* these skip it themselves */
            skip_space(scanner);
        if (!byte) return;
        if (byte == '%')
            match_directive(scanner, &directive, &position);
        else
            match_byte(scanner, byte);
        scanner->conversions_left -= byte == '%';
    }
}

enum { LISTED = 1, C23 = 2 };

static struct scanner scan_all(struct source *source, struct value start, unsigned format, unsigned traits) {
    struct machine *machine = source->machine;
    struct scanner scanner = {.machine = machine,
                              .source = source,
                              .arguments = varargs_begin(machine, format + 1, traits & LISTED),
                              .allows_binary = traits & C23,
                              .start = start,
                              .position = start,
                              .end = start};
    match_format(&scanner, argument_pointer(machine, format));
    return scanner;
}

static bool begins_with_number(struct machine *machine, uint64_t format) {
    while (format_byte(machine, format) == ' ') format++;
    if (format_byte(machine, format++) != '%') return false;
    char letter = read_directive(machine, &format).letter;
    return letter && strchr("douxX", letter);
}

static void scan_stream(struct machine *machine, unsigned stream, unsigned format, unsigned traits) {
    struct reading reading;
    struct value result = INT_MINUS_ONE;
    if (stream_begin(&reading, machine, stream)) {
        if (!begins_with_number(machine, argument_pointer(machine, format))) stream_favour_earliest(&reading);
        struct scanner scanner = scan_all(&reading.source, reading.start, format, traits);
        stream_finish(&reading, scanner.end, scanner.reach);
        result = scanner.result;
    }
    call_return_int(machine, result);
}

static void do_scanf(struct machine *machine, unsigned traits) {
    scan_stream(machine, stream_standard(machine, STREAM_STDIN), 0, traits);
}

static void do_fscanf(struct machine *machine, unsigned traits) {
    scan_stream(machine, stream_argument(machine, 0), 1, traits);
}

static void do_sscanf(struct machine *machine, unsigned traits) {
    struct source source;
    source_open(&source, machine, SOURCE_STRING, argument_pointer(machine, 0));
    call_return_int(machine, scan_all(&source, value_of(0), 1, traits).result);
}

#define FAMILIES(X) X(scanf) X(fscanf) X(sscanf)

#define X(name)                                                                        \
    static void run_##name(struct machine *machine) { do_##name(machine, 0); }         \
    static void run_v##name(struct machine *machine) { do_##name(machine, LISTED); }   \
    static void run_##name##_c23(struct machine *machine) { do_##name(machine, C23); } \
    static void run_v##name##_c23(struct machine *machine) { do_##name(machine, LISTED | C23); }
FAMILIES(X)
#undef X

const struct summary scanf_summaries[] = {
#define FORMS(name) \
    {#name, run_##name}, {"__isoc99_" #name, run_##name}, {"__isoc23_" #name, run_##name##_c23},
#define X(name) FORMS(name) FORMS(v##name)
    FAMILIES(X)
#undef X
        {0},
};
