#include "worker/libc/varargs.h"

static uint64_t load_number(struct machine *machine, uint64_t address, unsigned size) {
    return machine_concretize(machine, access_load(machine, value_of(address), size));
}

/* How many registers come before an offset from the end of those that are saved. */
static unsigned registers_before(uint64_t offset, unsigned count, unsigned size) {
    return (int32_t)offset < 0 ? count - (uint32_t)-offset / size : count;
}

static void read_list(struct varargs *varargs, uint64_t list) {
    struct machine *machine = varargs->machine;
    switch (machine->arch->calls.va_list) {
    case VA_LIST_POINTER:
        varargs->integer = machine->arch->calls.argument_count;
        varargs->stack = list;
        break;
    case VA_LIST_AMD64:
        varargs->integer = load_number(machine, list, 4) / 8;
        varargs->floating = (load_number(machine, list + 4, 4) - 48) / 16;
        varargs->stack = load_pointer(machine, list + 8);
        varargs->saved_integers = load_pointer(machine, list + 16);
        varargs->saved_floats = varargs->saved_integers + 48;
        varargs->float_bytes = 16;
        break;
    case VA_LIST_AARCH64:
        varargs->stack = load_pointer(machine, list);
        varargs->saved_integers = load_pointer(machine, list + 8) - 64;
        varargs->saved_floats = load_pointer(machine, list + 16) - 128;
        varargs->integer = registers_before(load_number(machine, list + 24, 4), 8, 8);
        varargs->floating = registers_before(load_number(machine, list + 28, 4), 8, 16);
        varargs->float_bytes = 16;
        break;
    case VA_LIST_S390X:
        varargs->integer = load_number(machine, list, 8);
        varargs->floating = load_number(machine, list + 8, 8);
        varargs->stack = load_pointer(machine, list + 16);
        varargs->saved_integers = load_pointer(machine, list + 24) + 16;
        varargs->saved_floats = varargs->saved_integers + 112;
        varargs->float_bytes = 8;
        break;
    }
}

struct varargs varargs_begin(struct machine *machine, unsigned index, bool is_list) {
    unsigned count = machine->arch->calls.argument_count;
    struct varargs varargs = {.machine = machine, .integer = MIN(index, count)};
    if (is_list)
        read_list(&varargs, argument_pointer(machine, index));
    else
        varargs.stack = machine_concretize(machine, call_stack_argument(machine, MAX(index, count)));
    return varargs;
}

static struct value from_stack(struct varargs *varargs) {
    unsigned size = word_bytes(varargs->machine);
    varargs->stack += size;
    return access_load(varargs->machine, value_of(varargs->stack - size), size);
}

static struct value next_word(struct varargs *varargs) {
    struct machine *machine = varargs->machine;
    const struct arch_calls *calls = &machine->arch->calls;
    if (varargs->integer >= calls->argument_count) return from_stack(varargs);
    uint64_t index = varargs->integer++;
    return varargs->saved_integers ? access_load(machine, value_of(varargs->saved_integers + 8 * index), 8)
                                   : machine->registers[calls->arguments[index]];
}

static struct value next_wide(struct varargs *varargs) {
    struct machine *machine = varargs->machine;
    const struct arch_calls *calls = &machine->arch->calls;
    if (word_bits(machine) == 64) return next_word(varargs);
    if (calls->aligns_pairs &&
        (varargs->integer < calls->argument_count ? varargs->integer % 2 : varargs->stack % 8))
        next_word(varargs);
    struct value first = next_word(varargs);
    return summary_join_words(machine, first, next_word(varargs));
}

struct value varargs_integer(struct varargs *varargs, unsigned bits) {
    struct value value = bits > 32 ? next_wide(varargs) : next_word(varargs);
    return machine_simplify(varargs->machine, value_extract(varargs->machine->pool, value, 0, bits));
}

struct value varargs_double(struct varargs *varargs) {
    struct machine *machine = varargs->machine;
    const struct arch_calls *calls = &machine->arch->calls;
    if (calls->va_list == VA_LIST_POINTER) return next_wide(varargs);
    if (varargs->floating >= calls->float_argument_count) return from_stack(varargs);
    uint64_t index = varargs->floating++;
    return varargs->saved_integers
               ? access_load(machine, value_of(varargs->saved_floats + index * varargs->float_bytes), 8)
               : machine->registers[calls->float_arguments[index]];
}

char format_byte(struct machine *machine, uint64_t position) {
    return (char)machine_concretize(machine, access_load(machine, value_of(position), 1));
}

uint64_t format_decimal(struct machine *machine, uint64_t *position) {
    uint64_t number = 0;
    for (; g_ascii_isdigit(format_byte(machine, *position)); ++*position) {
        number = number * 10 + (uint64_t)(format_byte(machine, *position) - '0');
        if (number > INT32_MAX) summary_decline(machine, "a number as large as this in a format");
    }
    if (format_byte(machine, *position) == '$') summary_decline(machine, "numbered arguments in a format");
    return number;
}

/* I is a pointer's width, and I32 and I64 say theirs. */
static unsigned windows_modifier(struct machine *machine, uint64_t *position) {
    if (format_byte(machine, (*position)++) != 'I')
        summary_decline(machine, "this length modifier on Windows");
    uint64_t bits = format_decimal(machine, position);
    if (bits && bits != 32 && bits != 64) summary_decline(machine, "this length modifier on Windows");
    return bits ? bits : word_bits(machine);
}

unsigned format_length_modifier(struct machine *machine, uint64_t *position) {
    char letter = format_byte(machine, *position);
    if (is_windows(machine) && letter && strchr("IqLZ", letter)) return windows_modifier(machine, position);
    if (!letter || !strchr("hlqLjztZ", letter)) return 32;
    ++*position;
    bool is_doubled = (letter == 'h' || letter == 'l') && format_byte(machine, *position) == letter;
    *position += is_doubled;
    if (machine->arch->c_library == C_LIBRARY_MSVCRT &&
        (strchr("jzt", letter) || (letter == 'h' && is_doubled)))
        summary_decline(machine, "C99's length modifiers, on which versions of msvcrt differ");
    if (letter == 'l' && !is_doubled) return long_bits(machine);
    if (letter == 'h') return is_doubled ? 8 : 16;
    return is_doubled || strchr("qLj", letter) ? 64 : word_bits(machine);
}
