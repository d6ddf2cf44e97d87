/* setjmp and longjmp. A jmp_buf holds the registers that a callee preserves, and then words: the stack
 * pointer, the return address, and whether the signal mask follows. */
#include "worker/libc/summary.h"
#include "worker/linux/signal_action.h"

enum { STACK_WORD, ADDRESS_WORD, HAS_MASK_WORD, MASK_WORD };

static unsigned saved_size(const struct machine *machine, unsigned index) {
    return machine->arch->registers[machine->arch->calls.saved[index]].size;
}

static uint64_t field(const struct machine *machine, uint64_t buffer, unsigned word) {
    for (unsigned i = 0; i < machine->arch->calls.saved_count; i++) buffer += saved_size(machine, i);
    return buffer + (uint64_t)word * word_bytes(machine);
}

static struct value load_word(struct machine *machine, uint64_t address) {
    return access_load(machine, value_of(address), word_bytes(machine));
}

static void save(struct machine *machine, bool saves_mask) {
    const struct arch_calls *calls = &machine->arch->calls;
    uint64_t buffer = argument_pointer(machine, 0);
    for (uint64_t i = 0, at = buffer; i < calls->saved_count; at += saved_size(machine, i++))
        access_store(machine, value_of(at), saved_size(machine, i), machine->registers[calls->saved[i]]);
    store_word(machine, field(machine, buffer, ADDRESS_WORD), call_return_address(machine));
    store_word(machine, field(machine, buffer, HAS_MASK_WORD), value_of(saves_mask));
    if (saves_mask)
        signal_set_store(machine, field(machine, buffer, MASK_WORD),
                         signal_change_mask(machine, MASK_BLOCK, 0));
    return_zero(machine);
    store_word(machine, field(machine, buffer, STACK_WORD), machine->registers[machine->arch->stack_pointer]);
}

static void run_plain_setjmp(struct machine *machine) { save(machine, false); }
static void run_setjmp(struct machine *machine) { save(machine, true); }
static void run_sigsetjmp(struct machine *machine) {
    save(machine, machine_decide(machine, exceeds(machine, argument_int(machine, 1), 0)));
}

static void run_longjmp(struct machine *machine) {
    const struct arch_calls *calls = &machine->arch->calls;
    uint64_t buffer = argument_pointer(machine, 0);
    struct value result = argument_word(machine, 1);
    for (uint64_t i = 0, at = buffer; i < calls->saved_count; at += saved_size(machine, i++))
        machine->registers[calls->saved[i]] = access_load(machine, value_of(at), saved_size(machine, i));
    machine->registers[machine->arch->stack_pointer] = load_word(machine, field(machine, buffer, STACK_WORD));
    machine->registers[calls->result] =
        choose(machine, equals(machine, value_extract(machine->pool, result, 0, 32), 0), value_of(1), result);
    machine_jump(machine, load_word(machine, field(machine, buffer, ADDRESS_WORD)));
    if (machine_decide(machine,
                       exceeds(machine, load_word(machine, field(machine, buffer, HAS_MASK_WORD)), 0))) {
        signal_change_mask(machine, MASK_SET, signal_set_load(machine, field(machine, buffer, MASK_WORD)));
    }
}

const struct summary jump_summaries[] = {
    {"_setjmp", run_plain_setjmp},  {"setjmp", run_setjmp},
    {"__sigsetjmp", run_sigsetjmp}, {"longjmp", run_longjmp},
    {"_longjmp", run_longjmp},      {"siglongjmp", run_longjmp},
    {"__longjmp_chk", run_longjmp}, {0},
};
