#include "worker/libc/varargs.h"

/* Where arguments come in registers, a va_list is a structure, laid out here as x86-64 has it. */
enum { LIST_INTEGER = 0, LIST_FLOATING = 4, LIST_STACK = 8, LIST_SAVED = 16, SAVED_FLOAT_BYTES = 16 };

static uint64_t load_offset(struct machine *machine, uint64_t address) {
    return machine_concretize(machine, access_load(machine, value_of(address), 4));
}

struct varargs varargs_begin(struct machine *machine, unsigned index, bool is_list) {
    const struct arch_calls *calls = &machine->arch->calls;
    uint64_t word = word_bytes(machine);
    struct varargs varargs = {.machine = machine};
    if (!is_list) {
        varargs.integer = MIN(index, calls->argument_count);
        varargs.stack = machine_concretize(machine, machine->registers[machine->arch->stack_pointer]) +
                        (index - varargs.integer + (calls->link == ARCH_NO_SLOT)) * word;
    } else if (!calls->argument_count) {
        varargs.stack = argument_pointer(machine, index);
    } else {
        uint64_t list = argument_pointer(machine, index);
        varargs.integer = load_offset(machine, list + LIST_INTEGER) / word;
        varargs.floating =
            (load_offset(machine, list + LIST_FLOATING) - calls->argument_count * word) / SAVED_FLOAT_BYTES;
        varargs.stack = load_pointer(machine, list + LIST_STACK);
        varargs.saved = load_pointer(machine, list + LIST_SAVED);
    }
    return varargs;
}

static struct value from_stack(struct varargs *varargs, unsigned size) {
    struct value value = access_load(varargs->machine, value_of(varargs->stack), size);
    varargs->stack += MAX(size, word_bytes(varargs->machine));
    return value;
}

static struct value from_register(const struct varargs *varargs, unsigned slot, uint64_t offset) {
    struct machine *machine = varargs->machine;
    return varargs->saved ? access_load(machine, value_of(varargs->saved + offset), 8)
                          : machine->registers[slot];
}

struct value varargs_integer(struct varargs *varargs, unsigned bits) {
    struct machine *machine = varargs->machine;
    const struct arch_calls *calls = &machine->arch->calls;
    unsigned index = varargs->integer;
    varargs->integer += index < calls->argument_count;
    struct value value = index < calls->argument_count ? from_register(varargs, calls->arguments[index],
                                                                       (uint64_t)index * word_bytes(machine))
                                                       : from_stack(varargs, MAX(bits, 32) / 8);
    return machine_simplify(machine, value_extract(machine->pool, value, 0, bits));
}

struct value varargs_double(struct varargs *varargs) {
    struct machine *machine = varargs->machine;
    const struct arch_calls *calls = &machine->arch->calls;
    unsigned index = varargs->floating;
    if (index >= calls->float_argument_count) return from_stack(varargs, 8);
    varargs->floating++;
    return from_register(varargs, calls->float_arguments[index],
                         calls->argument_count * word_bytes(machine) + index * SAVED_FLOAT_BYTES);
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

unsigned format_length_modifier(struct machine *machine, uint64_t *position) {
    char letter = format_byte(machine, *position);
    if (!letter || !strchr("hlqLjztZ", letter)) return 32;
    ++*position;
    bool is_doubled = (letter == 'h' || letter == 'l') && format_byte(machine, *position) == letter;
    *position += is_doubled;
    if (letter == 'h') return is_doubled ? 8 : 16;
    return is_doubled || strchr("qLj", letter) ? 64 : word_bits(machine);
}
