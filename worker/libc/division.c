#include "worker/libc/division.h"

#include "worker/libc/summary.h"

#include <elf.h>
#include <string.h>

/* The routine that a division by zero goes on to. libgcc's raises SIGFPE. */
static uint64_t zero_handler(struct machine *machine, uint64_t address, unsigned bits) {
    return program_symbol_beside(machine->program, machine, address,
                                 bits == 32 ? "__aeabi_idiv0" : "__aeabi_ldiv0");
}

/* Operands and results fill the argument registers in order. */
static void put(struct machine *machine, unsigned index, unsigned bits, struct value value) {
    for (unsigned word = 0; word < bits / 32; word++)
        machine->registers[machine->arch->calls.arguments[index * bits / 32 + word]] =
            value_extract(machine->pool, value, 32 * word, 32);
}

static void divide(struct machine *machine, unsigned bits, bool is_signed, bool has_remainder) {
    struct value a = bits == 32 ? argument_word(machine, 0) : argument_wide(machine, 0);
    struct value b = bits == 32 ? argument_word(machine, 1) : argument_wide(machine, 2);
    if (machine_decide(machine, equals(machine, b, 0))) {
        struct value limit = is_signed ? choose(machine, is_negative(machine, a, bits),
                                                value_of(bits_sign(bits)), value_of(bits_sign(bits) - 1))
                                       : value_of(bits_mask(bits));
        put(machine, 0, bits, choose(machine, equals(machine, a, 0), a, limit));
        machine_jump(machine, value_of(zero_handler(machine, machine->address, bits)));
        return;
    }
    return_zero(machine);
    put(machine, 0, bits, value_apply(machine->pool, is_signed ? OP_SDIV : OP_UDIV, bits, a, b));
    if (has_remainder)
        put(machine, 1, bits, value_apply(machine->pool, is_signed ? OP_SREM : OP_UREM, bits, a, b));
}

static void run_idiv(struct machine *machine) { divide(machine, 32, true, false); }
static void run_uidiv(struct machine *machine) { divide(machine, 32, false, false); }
static void run_idivmod(struct machine *machine) { divide(machine, 32, true, true); }
static void run_uidivmod(struct machine *machine) { divide(machine, 32, false, true); }
static void run_ldivmod(struct machine *machine) { divide(machine, 64, true, true); }
static void run_uldivmod(struct machine *machine) { divide(machine, 64, false, true); }

const struct summary *division_at(struct machine *machine, uint64_t address) {
    static const struct {
        struct summary summary;
        unsigned bits;
    } routines[] = {
        {{"__aeabi_idiv", run_idiv}, 32},       {{"__divsi3", run_idiv}, 32},
        {{"__aeabi_uidiv", run_uidiv}, 32},     {{"__udivsi3", run_uidiv}, 32},
        {{"__aeabi_idivmod", run_idivmod}, 32}, {{"__aeabi_uidivmod", run_uidivmod}, 32},
        {{"__aeabi_ldivmod", run_ldivmod}, 64}, {{"__aeabi_uldivmod", run_uldivmod}, 64},
    };
    const char *name =
        machine->arch->elf_machine == EM_ARM ? program_symbol_starting(machine->program, address) : NULL;
    for (size_t i = 0; name && i < G_N_ELEMENTS(routines); i++)
        if (strcmp(routines[i].summary.name, name) == 0 && zero_handler(machine, address, routines[i].bits))
            return &routines[i].summary;
    return NULL;
}
