#include "worker/libc/summary.h"

#include "worker/state/driver.h"

#include "worker/arch/linux.h"
#include "worker/libc/runtime.h"

enum { WILD_POINTER = 1 }; /* stands for every address, other than NULL, at which nothing is mapped */

static unsigned bits_needed(uint64_t number) { return number ? 64 - (unsigned)__builtin_clzll(number) : 1; }

struct value plus(struct machine *machine, struct value a, struct value b) {
    if (!a.expr && !b.expr) return value_of(a.bits + b.bits);
    uint64_t high = 0;
    if (__builtin_add_overflow(value_high(a), value_high(b), &high)) high = UINT64_MAX;
    return value_add(machine->pool, bits_needed(high), a, b);
}

struct value minus(struct machine *machine, struct value a, struct value b) {
    if (!a.expr && !b.expr) return value_of(a.bits - b.bits);
    return value_sub(machine->pool, bits_needed(value_high(a) - MIN(value_high(a), value_low(b))), a, b);
}

struct value narrowed(struct machine *machine, struct value value, uint64_t high) {
    return value_high(value) <= high ? value : value_extract(machine->pool, value, 0, bits_needed(high));
}

bool summary_has_target(const struct machine *machine) {
    const Pb__JobSpec *spec = program_spec(machine->program);
    return (spec->n_find && spec->find_limit) || ((const struct driver *)machine)->has_target;
}

bool summary_seeks_layout(struct machine *machine) {
    return summary_has_target(machine) && !machine_is_disfavoured(machine);
}

struct value summary_pin(struct machine *machine, struct value value) {
    value = machine_simplify(machine, value);
    if (!value.expr) return value;
    /* If there is only one value, every model has it. */
    struct value guess = value_of(machine_evaluate(machine, value));
    return machine_admits(machine, value_ne(machine->pool, value, guess)) ? value : guess;
}

struct value summary_bound(struct machine *machine, struct value size) {
    size = machine_simplify(machine, size);
    if (value_high(size) - value_low(size) < PAGE_BYTES) return size;
    struct expr_pool *pool = machine->pool;
    uint64_t pages = machine_concretize(machine, value_extract(pool, size, PAGE_BITS, 64 - PAGE_BITS));
    struct value rest = machine_simplify(machine, value_extract(pool, size, 0, PAGE_BITS));
    return plus(machine, value_of(pages << PAGE_BITS), rest);
}

uint64_t summary_pointer(struct machine *machine, struct value pointer) {
    pointer = machine_simplify(machine, pointer);
    if (!pointer.expr) return pointer.bits;
    size_t count = 0;
    const struct region *regions = access_regions(machine, &count);
    struct value mapped = NEVER;
    for (size_t i = 0; i < count; i++)
        mapped = either(machine, mapped,
                        value_within(machine->pool, pointer, regions[i].start, regions[i].end - 1));
    if (machine_favour(machine, mapped)) return machine_concretize(machine, pointer);
    return machine_decide(machine, equals(machine, pointer, 0)) ? 0 : WILD_POINTER;
}

struct value summary_check(struct machine *machine, uint64_t address, struct value size,
                           unsigned permissions) {
    uint64_t extent = access_extent(machine, address, value_high(size), permissions);
    if (machine_decide(machine, exceeds(machine, size, extent)))
        machine_fault_at(machine, value_of(address + extent));
    return summary_bound(machine, size);
}

const char *summary_string(struct machine *machine, uint64_t address) {
    size_t size = 0;
    while (machine_concretize(machine, access_load(machine, value_of(address + size), 1))) size++;
    char *text = ARENA_NEW(&machine->scratch, char, size + 1);
    for (size_t i = 0; i < size; i++)
        text[i] = (char)machine_concretize(machine, access_peek(machine, address + i, 1));
    return text;
}

struct value argument_word(struct machine *machine, unsigned index) {
    return machine_simplify(machine, call_argument(machine, index));
}

struct value argument_int(struct machine *machine, unsigned index) {
    return machine_simplify(machine, value_extract(machine->pool, call_argument(machine, index), 0, 32));
}

struct value argument_byte(struct machine *machine, unsigned index) {
    return machine_simplify(machine, value_extract(machine->pool, call_argument(machine, index), 0, 8));
}

struct value summary_join_words(struct machine *machine, struct value first, struct value second) {
    return machine->arch->big_endian ? value_concat(machine->pool, first, 32, second, 32)
                                     : value_concat(machine->pool, second, 32, first, 32);
}

unsigned argument_after_wide(const struct machine *machine, unsigned index) {
    return word_bits(machine) == 64 ? index + 1
                                    : index + 2 + (machine->arch->calls.aligns_pairs && index % 2);
}

struct value argument_wide(struct machine *machine, unsigned index) {
    if (word_bits(machine) == 64) return argument_word(machine, index);
    unsigned after = argument_after_wide(machine, index);
    struct value first = argument_word(machine, after - 2);
    return summary_join_words(machine, first, argument_word(machine, after - 1));
}

uint64_t argument_pointer(struct machine *machine, unsigned index) {
    return summary_pointer(machine, call_argument(machine, index));
}

int argument_number(struct machine *machine, unsigned index) {
    return (int)machine_concretize(machine, argument_int(machine, index));
}

struct value summary_array_size(struct machine *machine, unsigned first) {
    struct value count = argument_word(machine, first), size = argument_word(machine, first + 1);
    unsigned bits = word_bits(machine);
    struct value overflows = exceeds(machine, value_apply(machine->pool, OP_UMULH, bits, count, size), 0);
    return choose(machine, overflows, value_of(bits_mask(bits)),
                  value_apply(machine->pool, OP_MUL, bits, count, size));
}

struct value argument_offset(struct machine *machine, unsigned index) {
    struct value offset = argument_wide(machine, index);
    struct value word = value_extract(machine->pool, offset, 0, word_bits(machine));
    if (machine_decide(machine, value_ne(machine->pool, offset,
                                         value_sext(machine->pool, word, word_bits(machine), 64))))
        summary_decline(machine, "an offset beyond 2 GiB");
    return word;
}

uint64_t load_pointer(struct machine *machine, uint64_t address) {
    return summary_pointer(machine, access_load(machine, value_of(address), word_bytes(machine)));
}

void store_word(struct machine *machine, uint64_t address, struct value word) {
    access_store(machine, value_of(address), word_bytes(machine),
                 value_extract(machine->pool, word, 0, word_bits(machine)));
}

void store_if(struct machine *machine, struct value condition, struct value address, unsigned size,
              struct value data) {
    bool is_safe = !address.expr && access_extent(machine, address.bits, size, PERMIT_WRITE) == size;
    data = value_extract(machine->pool, data, 0, size * 8);
    if (condition.expr && is_safe)
        data = choose(machine, condition, data, access_peek(machine, address.bits, size));
    else if (!machine_decide(machine, condition))
        return;
    access_store(machine, address, size, data);
}

void return_wide(struct machine *machine, struct value result) {
    if (word_bits(machine) == 64) {
        call_return(machine, result);
        return;
    }
    unsigned first = machine->arch->big_endian ? 32 : 0;
    call_return(machine, value_extract(machine->pool, result, first, 32));
    machine->registers[machine->arch->calls.result_high] =
        value_extract(machine->pool, result, 32 - first, 32);
}

void return_system(struct machine *machine, struct value result) {
    if (kernel_error(result)) errno_set(machine, kernel_error(result));
    call_return(machine, kernel_error(result) ? MINUS_ONE : result);
}

void return_zero(struct machine *machine) { call_return(machine, value_of(0)); }

void errno_set(struct machine *machine, int error) { errno_set_if(machine, ALWAYS, error); }

void errno_set_if(struct machine *machine, struct value condition, int error) {
    if (value_is(condition, 0) || !globals_view(machine)->errno_address) return;
    store_if(machine, condition, value_of(globals_view(machine)->errno_address), 4,
             value_of((unsigned)linux_to_guest(machine->arch->kernel->errors, error)));
}

noreturn void summary_decline(struct machine *machine, const char *what) {
    machine_fail(machine, "summaries do not cover %s%s", what,
                 is_windows(machine) ? "" : ": use --libc real");
}

bool summary_fortify(struct machine *machine, struct value overflows) {
    if (machine_favour(machine, opposite(machine, overflows))) return true;
    summary_die(machine, "*** buffer overflow detected ***: terminated\n");
    return false;
}
