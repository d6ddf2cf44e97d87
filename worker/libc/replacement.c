/* A replaced function never runs, so the next address that a jump can reach is free to be a hook as well. An
 * ifunc's resolver returns that address, and the summary is there. */
#include "worker/libc/replacement.h"

#include "worker/libc/runtime.h"

/* The comparisons come first, then the conversions, then the functions on which all C libraries agree. */
enum { COMPARISONS = 4, INTERNALS = COMPARISONS + 8, CONVERSIONS_END = INTERNALS + 4 };

// clang-format off
static const char *const names[] = {
    "strcmp", "strncmp", "memcmp", "bcmp",
    "strtol", "strtoul", "strtoll", "strtoull",
    "__isoc23_strtol", "__isoc23_strtoul", "__isoc23_strtoll", "__isoc23_strtoull",
    "__strtol_internal", "__strtoul_internal", "__strtoll_internal", "__strtoull_internal",
    "strlen", "strnlen", "strchr", "strchrnul", "strrchr", "memchr", "memrchr", "rawmemchr",
    "strspn", "strcspn", "strpbrk", "strstr",
    "strcpy", "stpcpy", "strncpy", "stpncpy", "strcat", "strncat", "memcpy", "memmove", "mempcpy", "memset",
    NULL};
// clang-format on

static bool is_conversion(int function) { return function >= COMPARISONS && function < CONVERSIONS_END; }

/* The index in `names` of the replaced function at `address`, or -1. */
static int function_at(struct machine *machine, uint64_t address, bool *is_resolver) {
    int function = program_function_at(machine->program, machine, address, names, is_resolver);
    if (function < 0 || function >= CONVERSIONS_END || *is_resolver) return function;
    /* Other libraries set errno differently, and always give the difference of two bytes. */
    if (!is_conversion(function) && word_bytes(machine) == 8) return function;
    bool is_glibc = program_symbol_beside(machine->program, machine, address, "_IO_list_all");
    return is_glibc && program_symbol_beside(machine->program, machine, address, "__errno_location")
               ? function
               : -1;
}

static uint64_t second_hook(const struct machine *machine) { return machine->arch->ignored_jump_bits + 1U; }

static void run_resolver(struct machine *machine) {
    call_return(machine, value_of(machine->address + second_hook(machine)));
}

/* The registers that a call may change and its caller still needs: the arguments, the stack pointer and any
 * link. NULL after the last. */
static struct value *kept_register(struct machine *machine, unsigned index) {
    const struct arch_calls *calls = &machine->arch->calls;
    const uint8_t others[] = {machine->arch->stack_pointer, calls->link, ARCH_NO_SLOT};
    unsigned slot =
        index < calls->argument_count ? calls->arguments[index] : others[index - calls->argument_count];
    return slot == ARCH_NO_SLOT ? NULL : &machine->registers[slot];
}

/* A path's first conversion asks the library where errno is, and then starts again. */
static void run_find_errno(struct machine *machine) {
    for (unsigned i = 0; kept_register(machine, i); i++)
        access_poke(machine, PRIVATE_KEPT + i * UINT64_C(8), word_bytes(machine), *kept_register(machine, i));
    uint64_t locator = program_symbol_beside(machine->program, machine, machine->address, "__errno_location");
    call_enter(machine, value_of(locator), NULL, 0, machine->address + second_hook(machine));
}

static void run_errno_found(struct machine *machine) {
    uint64_t address = machine_concretize(machine, machine->registers[machine->arch->calls.result]);
    globals_edit(machine)->errno_address = address;
    for (unsigned i = 0; kept_register(machine, i); i++)
        *kept_register(machine, i) =
            access_peek(machine, PRIVATE_KEPT + i * UINT64_C(8), word_bytes(machine));
    machine_jump(machine, value_of(machine->address - second_hook(machine)));
}

static void run_conversion(struct machine *machine) {
    bool is_resolver = false;
    int function = program_function_at(machine->program, machine, machine->address, names, &is_resolver);
    g_assert(is_conversion(function));
    /* glibc's scanf calls these. They may ask for grouped digits, which the "C" locale does not have. */
    if (function >= INTERNALS) function -= INTERNALS - COMPARISONS;
    if (globals_view(machine)->errno_address)
        libc_summary(names[function])->run(machine);
    else
        run_find_errno(machine);
}

const struct summary *replacement_at(struct machine *machine, uint64_t address) {
    static const struct summary resolver = {"the resolver of an ifunc", run_resolver};
    static const struct summary conversion = {"strtol or its kin", run_conversion};
    static const struct summary errno_found = {"strtol or its kin", run_errno_found};
    bool is_resolver = false;
    int function = function_at(machine, address, &is_resolver);
    if (function >= 0)
        return is_resolver               ? &resolver
               : is_conversion(function) ? &conversion
                                         : libc_summary(names[function]);
    function = function_at(machine, address - second_hook(machine), &is_resolver);
    if (function < 0) return NULL;
    return is_resolver ? libc_summary(names[function]) : is_conversion(function) ? &errno_found : NULL;
}
