#include "worker/state/call.h"

#include "worker/state/access.h"

enum { STACK_ALIGNMENT = 16 };

static struct value *stack_pointer(struct machine *machine) {
    return &machine->registers[machine->arch->stack_pointer];
}

static struct value words_above(struct machine *machine, struct value address, uint64_t words) {
    unsigned size = machine->arch->word_size;
    return value_add(machine->pool, size * 8, address, value_of(words * size));
}

static struct value as_word(struct machine *machine, struct value value) {
    return value_extract(machine->pool, value, 0, machine->arch->word_size * 8U);
}

static unsigned pushed_words(const struct arch_calls *calls) { return calls->link == ARCH_NO_SLOT; }

struct value call_stack_argument(struct machine *machine, unsigned index) {
    const struct arch_calls *calls = &machine->arch->calls;
    unsigned below = pushed_words(calls) + calls->stack_offset / machine->arch->word_size;
    return words_above(machine, *stack_pointer(machine), below + index - calls->argument_count);
}

struct value call_argument(struct machine *machine, unsigned index) {
    const struct arch_calls *calls = &machine->arch->calls;
    if (index < calls->argument_count) return machine->registers[calls->arguments[index]];
    return access_load(machine, call_stack_argument(machine, index), machine->arch->word_size);
}

void call_set_argument(struct machine *machine, unsigned index, struct value value) {
    const struct arch_calls *calls = &machine->arch->calls;
    if (index < calls->argument_count)
        machine->registers[calls->arguments[index]] = as_word(machine, value);
    else
        access_store(machine, call_stack_argument(machine, index), machine->arch->word_size, value);
}

struct value call_return_address(struct machine *machine) {
    const struct arch_calls *calls = &machine->arch->calls;
    if (calls->link != ARCH_NO_SLOT) return machine->registers[calls->link];
    return access_load(machine, *stack_pointer(machine), machine->arch->word_size);
}

void call_return(struct machine *machine, struct value result) {
    const struct arch_calls *calls = &machine->arch->calls;
    machine_jump(machine, call_return_address(machine));
    *stack_pointer(machine) = words_above(machine, *stack_pointer(machine), pushed_words(calls));
    machine->registers[calls->result] = as_word(machine, result);
}

void call_return_int(struct machine *machine, struct value result) {
    call_return(machine,
                machine->arch->calls.extends_ints ? value_sext(machine->pool, result, 32, 64) : result);
}

void call_enter(struct machine *machine, struct value function, const struct value *arguments, size_t count,
                uint64_t return_address) {
    const struct arch_calls *calls = &machine->arch->calls;
    uint64_t word = machine->arch->word_size;
    size_t in_registers = MIN(count, calls->argument_count);
    uint64_t top = machine_concretize(machine, *stack_pointer(machine));
    top = (top - (count - in_registers) * word - calls->stack_offset) & ~(uint64_t)(STACK_ALIGNMENT - 1);
    for (size_t i = 0; i < count; i++) {
        if (i < in_registers)
            machine->registers[calls->arguments[i]] = as_word(machine, arguments[i]);
        else
            access_store(machine, value_of(top + calls->stack_offset + (i - in_registers) * word),
                         (unsigned)word, arguments[i]);
    }
    top -= pushed_words(calls) * word;
    if (calls->link != ARCH_NO_SLOT)
        machine->registers[calls->link] = value_of(return_address);
    else
        access_store(machine, value_of(top), (unsigned)word, value_of(return_address));
    *stack_pointer(machine) = value_of(top);
    if (machine->arch->mode_slot) machine->registers[machine->arch->mode_slot] = value_of(0);
    if (calls->callee) machine->registers[calls->callee] = function;
    machine_jump(machine, function);
}
