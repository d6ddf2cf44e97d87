/* What every summary is written with.
 *
 * A summary is exact on symbolic data, and answers with an if-then-else term where it could have forked. It
 * forks on a symbolic pointer, once for each value, and on whatever decides between going on and ending the
 * path. Each file of summaries ends in a table, which table.c lists. */
#pragma once

#include "worker/libc/libc.h"
#include "worker/linux/kernel.h"
#include "worker/state/call.h"

#define SUMMARY_TABLES(X) \
    X(string)             \
    X(copy)               \
    X(ctype)              \
    X(number)             \
    X(heap)               \
    X(input)              \
    X(output)             \
    X(file)               \
    X(printf) X(scanf) X(process) X(environment) X(options) X(random) X(sort) X(jump) X(signal) X(system)

/* Each ends with a row that has no name. */
#define X(name) extern const struct summary name##_summaries[];
SUMMARY_TABLES(X)
#undef X

/* The library's share of private memory. */
#define PRIVATE_GLOBALS PRIVATE_LIBC /* runtime.h */
#define PRIVATE_HEAP (PRIVATE_LIBC + 512)
#define PRIVATE_HANDLERS (PRIVATE_LIBC + (UINT64_C(1) << 40))
#define PRIVATE_RANDOM (PRIVATE_LIBC + (UINT64_C(2) << 40))
#define PRIVATE_SPARE (PRIVATE_LIBC + (UINT64_C(3) << 40)) /* means nothing once a step has ended */
#define PRIVATE_STREAMS (PRIVATE_LIBC + (UINT64_C(4) << 40))

#define MINUS_ONE value_of(UINT64_MAX)
#define INT_MINUS_ONE value_of(UINT32_MAX) /* for call_return_int */
#define ALWAYS value_of(1)
#define NEVER value_of(0)

static inline unsigned word_bytes(const struct machine *machine) { return machine->arch->word_size; }
static inline unsigned word_bits(const struct machine *machine) { return machine->arch->word_size * 8U; }

static inline bool is_windows(const struct machine *machine) {
    return machine->arch->c_library != C_LIBRARY_GLIBC;
}
static inline unsigned long_bits(const struct machine *machine) {
    return is_windows(machine) ? 32 : word_bits(machine);
}

/* Truth values, and the arithmetic of lengths and positions, which never overflows. */
static inline struct value both(struct machine *machine, struct value a, struct value b) {
    if (!a.expr) return a.bits ? b : a;
    return value_and(machine->pool, a, b);
}
static inline struct value either(struct machine *machine, struct value a, struct value b) {
    if (!a.expr) return a.bits ? a : b;
    return value_or(machine->pool, a, b);
}
static inline struct value opposite(struct machine *machine, struct value truth) {
    return truth.expr ? value_not(machine->pool, truth) : value_of(!truth.bits);
}
static inline struct value choose(struct machine *machine, struct value condition, struct value then,
                                  struct value otherwise) {
    if (!condition.expr) return condition.bits ? then : otherwise;
    return value_ite(machine->pool, condition, then, otherwise);
}
static inline struct value equals(struct machine *machine, struct value a, uint64_t bits) {
    return a.expr ? value_eq(machine->pool, a, value_of(bits)) : value_of(a.bits == bits);
}
static inline struct value exceeds(struct machine *machine, struct value a, uint64_t bits) {
    return a.expr ? value_ult(machine->pool, value_of(bits), a) : value_of(a.bits > bits);
}
static inline struct value is_negative(struct machine *machine, struct value a, unsigned width) {
    return value_extract(machine->pool, a, width - 1, 1);
}
static inline struct value lesser(struct machine *machine, struct value a, struct value b) {
    return value_high(a) <= value_low(b) ? a : choose(machine, value_ult(machine->pool, b, a), b, a);
}
/* These two work at the least width that holds their result. `minus` needs a >= b. */
struct value plus(struct machine *machine, struct value a, struct value b);
struct value minus(struct machine *machine, struct value a, struct value b);
/* The same value, cut to the bits that `high`, a bound on this path, needs. */
struct value narrowed(struct machine *machine, struct value value, uint64_t high);

/* The same value, concrete if the solver shows that it has only one. */
struct value summary_pin(struct machine *machine, struct value value);
/* Whether the job stops at some finds, so that more paths are a fair price for easier ones. */
bool summary_has_target(const struct machine *machine);
/* The same, for a path that has kept to the layouts of text that summaries favour. */
bool summary_seeks_layout(struct machine *machine);
/* The same size, with bounds at most a page apart: it forks once for each page that they span. */
struct value summary_bound(struct machine *machine, struct value size);
/* Forks once for each mapped address that the pointer can have, and twice at most for all the others. */
uint64_t summary_pointer(struct machine *machine, struct value pointer);
/* Faults unless `size` bytes at `address` have the permissions. Returns the size as summary_bound does. */
struct value summary_check(struct machine *machine, uint64_t address, struct value size,
                           unsigned permissions);
/* A concrete copy, in scratch memory, of the string at `address`. Forks on each symbolic byte's values. */
const char *summary_string(struct machine *machine, uint64_t address);

/* Arguments of the usual types. Those that return plain numbers fork once for each value. */
struct value argument_word(struct machine *machine, unsigned index);
struct value argument_int(struct machine *machine, unsigned index);
struct value argument_byte(struct machine *machine, unsigned index);
/* A `long long` that comes after that many words, and the number of the word after it. */
struct value argument_wide(struct machine *machine, unsigned index);
unsigned argument_after_wide(const struct machine *machine, unsigned index);
uint64_t argument_pointer(struct machine *machine, unsigned index);
int argument_number(struct machine *machine, unsigned index);
/* An `off64_t` that begins at that word, as one word. */
struct value argument_offset(struct machine *machine, unsigned index);
/* The product of two arguments, or the largest size if it overflows. */
struct value summary_array_size(struct machine *machine, unsigned first);

/* The `long long` that two 32-bit words make, given in the order of memory. */
struct value summary_join_words(struct machine *machine, struct value first, struct value second);

uint64_t load_pointer(struct machine *machine, uint64_t address);
void store_word(struct machine *machine, uint64_t address, struct value word);
/* Neither stores nor faults where `condition` is false. */
void store_if(struct machine *machine, struct value condition, struct value address, unsigned size,
              struct value data);

/* Returns a `long long`. */
void return_wide(struct machine *machine, struct value result);
/* Returns the result of a system call, or -1 with errno set. */
void return_system(struct machine *machine, struct value result);
/* For functions that have no effect in a process with one thread. */
void return_zero(struct machine *machine);

void errno_set(struct machine *machine, int error);
void errno_set_if(struct machine *machine, struct value condition, int error);

/* Ends the path at a case that summaries leave to the real library. */
noreturn void summary_decline(struct machine *machine, const char *what);
/* Prints `message` on stderr and aborts, as glibc does when it detects damage. */
void summary_die(struct machine *machine, const char *message);
/* The check of a fortified function. False if the guest has been aborted, and the summary must return. */
bool summary_fortify(struct machine *machine, struct value overflows);
