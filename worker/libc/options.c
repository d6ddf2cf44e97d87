/* getopt, which moves operands behind the options as GNU's does. */
#include "worker/libc/environment.h"
#include "worker/libc/runtime.h"
#include "worker/libc/stream.h"

enum ordering { OPERANDS_MOVE, OPERANDS_END_OPTIONS, OPERANDS_ARE_RETURNED };

struct parser {
    struct machine *machine;
    uint64_t arguments;
    uint32_t count, index;
    uint32_t first_operand, last_operand; /* the operands that have been passed over */
    uint64_t next;                        /* the next letter of a group of options, or 0 */
    const char *letters;
    enum ordering ordering;
    struct value argument; /* for optarg */
};

static uint64_t place_of(const struct parser *parser, uint32_t index) {
    return parser->arguments + (uint64_t)index * word_bytes(parser->machine);
}
static uint64_t argument_at(const struct parser *parser, uint32_t index) {
    return load_pointer(parser->machine, place_of(parser, index));
}
static bool byte_is(struct machine *machine, uint64_t address, char byte) {
    return machine_decide(machine,
                          equals(machine, access_load(machine, value_of(address), 1), (uint8_t)byte));
}
static bool is_operand(const struct parser *parser) {
    uint64_t text = argument_at(parser, parser->index);
    return !byte_is(parser->machine, text, '-') || byte_is(parser->machine, text + 1, 0);
}

/* Puts the operands passed over behind the options read since. */
static void move_operands(struct parser *parser) {
    struct machine *machine = parser->machine;
    uint64_t first = place_of(parser, parser->first_operand), last = place_of(parser, parser->last_operand);
    uint64_t options = place_of(parser, parser->index) - last;
    access_copy(machine, PRIVATE_SPARE, first, last - first);
    access_copy(machine, first, last, options);
    access_copy(machine, first + options, PRIVATE_SPARE, last - first);
    parser->first_operand += parser->index - parser->last_operand;
    parser->last_operand = parser->index;
}

/* Goes to the next group of options. If there is none, returns what getopt does; else 0. */
static int find_group(struct parser *parser) {
    parser->last_operand = MIN(parser->last_operand, parser->index);
    parser->first_operand = MIN(parser->first_operand, parser->index);
    if (parser->ordering == OPERANDS_MOVE) {
        move_operands(parser);
        while (parser->index < parser->count && is_operand(parser)) parser->index++;
        parser->last_operand = parser->index;
    }
    uint64_t text =
        parser->index < parser->count && !is_operand(parser) ? argument_at(parser, parser->index) : 0;
    if (text && byte_is(parser->machine, text + 1, '-') && byte_is(parser->machine, text + 2, 0)) {
        parser->index++;
        move_operands(parser);
        parser->index = parser->last_operand = parser->count;
    }
    if (parser->index >= parser->count) {
        if (parser->first_operand != parser->last_operand) parser->index = parser->first_operand;
        return -1;
    }
    if (!text && parser->ordering == OPERANDS_END_OPTIONS) return -1;
    if (!text) parser->argument = value_of(argument_at(parser, parser->index++));
    parser->next = text ? text + 1 : 0;
    return !text;
}

static int complain(const struct parser *parser, const char *complaint, struct value letter, int result) {
    struct machine *machine = parser->machine;
    access_poke(machine, runtime_variable(machine, VARIABLE_OPTOPT), 4,
                value_sext(machine->pool, letter, 8, 32));
    struct value is_wanted =
        exceeds(machine, access_peek(machine, runtime_variable(machine, VARIABLE_OPTERR), 4), 0);
    if (*parser->letters == ':' || !machine_decide(machine, is_wanted)) return result;
    unsigned stream = stream_standard(machine, STREAM_STDERR);
    stream_write(machine, stream, scan_string(machine, argument_at(parser, 0), NO_LIMIT));
    stream_write(machine, stream, text_of_string(machine, complaint));
    stream_write(machine, stream, text_of_byte(machine, letter, ALWAYS));
    stream_write(machine, stream, text_of_string(machine, "'\n"));
    return result;
}

static int take_option(struct parser *parser) {
    struct machine *machine = parser->machine;
    uint64_t place = parser->next++;
    const char *option = parser->letters;
    while (*option && (*option == ':' || *option == ';' || !byte_is(machine, place, *option))) option++;
    uint64_t rest = byte_is(machine, parser->next, 0) ? 0 : parser->next;
    if (!rest || (*option && option[1] == ':')) {
        parser->next = 0;
        parser->index++;
    }
    struct value letter = access_peek(machine, place, 1);
    if (!*option) return complain(parser, ": invalid option -- '", letter, '?');
    if (option[1] != ':') return *option;
    if (!rest && option[2] != ':') {
        if (parser->index >= parser->count)
            return complain(parser, ": option requires an argument -- '", letter,
                            *parser->letters == ':' ? ':' : '?');
        rest = argument_at(parser, parser->index++);
    }
    parser->argument = value_of(rest);
    return *option;
}

static void parse(struct machine *machine, bool is_posix) {
    uint64_t index_place = runtime_variable(machine, VARIABLE_OPTIND);
    struct parser parser = {.machine = machine,
                            .count = (uint32_t)argument_number(machine, 0),
                            .arguments = argument_pointer(machine, 1),
                            .letters = summary_string(machine, argument_pointer(machine, 2)),
                            .index = machine_concretize(machine, access_peek(machine, index_place, 4))};
    if (is_posix || environment_find(machine, "POSIXLY_CORRECT")) parser.ordering = OPERANDS_END_OPTIONS;
    if (*parser.letters == '+' || *parser.letters == '-')
        parser.ordering = *parser.letters++ == '+' ? OPERANDS_END_OPTIONS : OPERANDS_ARE_RETURNED;
    struct globals *globals = globals_edit(machine);
    if (!parser.index || !globals->last_operand) {
        parser.index = MAX(parser.index, 1);
        parser.first_operand = parser.last_operand = parser.index;
    } else {
        parser.first_operand = globals->first_operand;
        parser.last_operand = globals->last_operand;
        parser.next = globals->next_option;
    }
    int result = parser.next ? 0 : find_group(&parser);
    if (!result) result = take_option(&parser);

    globals = globals_edit(machine);
    globals->first_operand = parser.first_operand;
    globals->last_operand = parser.last_operand;
    globals->next_option = parser.next;
    access_poke(machine, index_place, 4, value_of(parser.index));
    store_word(machine, runtime_variable(machine, VARIABLE_OPTARG), parser.argument);
    call_return_int(machine, value_of((uint32_t)result));
}

static void run_getopt(struct machine *machine) { parse(machine, false); }
static void run_posix_getopt(struct machine *machine) { parse(machine, true); }

const struct summary options_summaries[] = {
    {"getopt", run_getopt},
    {"__posix_getopt", run_posix_getopt},
    {0},
};
