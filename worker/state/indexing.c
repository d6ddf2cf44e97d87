#include "worker/state/indexing.h"

#include "worker/state/access.h"
#include "worker/state/driver.h"
#include "worker/state/trail.h"

#include <signal.h>

/* The most addresses in one tree. A store changes every one of them, so its limit is lower. */
enum { LOAD_LIMIT = 4096, STORE_LIMIT = 256, BYTE_INDEXED = 256, SUM_DEPTH = 4 };
#define NEARBY (UINT64_C(1) << 28)

/* The addresses that an access may use: first, first + stride, and so on. */
struct candidates {
    uint64_t first, last;
    unsigned stride_bits;
};

static uint64_t last_index(struct candidates set) { return (set.last - set.first) >> set.stride_bits; }

static struct candidates candidates_between(const struct expr *address, uint64_t low, uint64_t high) {
    unsigned stride_bits = (unsigned)__builtin_ctzll(~(address->zeros | address->ones));
    uint64_t fixed = (UINT64_C(1) << stride_bits) - 1;
    return (struct candidates){low + ((address->ones - low) & fixed), high - ((high - address->ones) & fixed),
                               stride_bits};
}

static struct candidates tighten(struct machine *machine, const struct expr *address, struct candidates set,
                                 unsigned effort) {
    uint64_t low = 0, high = 0;
    driver_of(machine)->last_query = machine->address;
    path_bounds(machine->path, address, effort, &low, &high);
    return candidates_between(address, MAX(low, set.first), MIN(high, set.last));
}

static bool is_permitted(struct machine *machine, struct candidates set, unsigned size,
                         unsigned permissions) {
    uint64_t span = set.last - set.first + size;
    return set.last < PRIVATE_BASE && access_extent(machine, set.first, span, permissions) == span;
}

/* Steps through the stretches of adjacent regions that have the permissions. `*next` starts at 0. */
static bool next_stretch(struct machine *machine, size_t *next, unsigned permissions,
                         struct region *stretch) {
    size_t count = 0;
    const struct region *regions = access_regions(machine, &count);
    while (*next < count && !(regions[*next].permissions & permissions)) ++*next;
    if (*next == count) return false;
    *stretch = regions[*next];
    while (++*next < count && regions[*next].start == stretch->end &&
           regions[*next].permissions & permissions)
        stretch->end = regions[*next].end;
    return true;
}

struct value indexing_permits(struct machine *machine, struct value address, unsigned size,
                              unsigned permissions) {
    struct value permitted = value_of(0);
    struct region stretch;
    for (size_t next = 0; next_stretch(machine, &next, permissions, &stretch);)
        permitted = value_or(machine->pool, permitted,
                             value_within(machine->pool, address, stretch.start, stretch.end - size));
    return permitted;
}

/* The term that varies in `address`, if the rest only extends it or adds a constant. */
static const struct expr *without_offset(const struct expr *address) {
    for (;;) {
        bool has_two_parts = address->operation == OP_ADD || address->operation == OP_CONCAT;
        if (address->operation == OP_ZEXT || (has_two_parts && expr_is_constant(address->operands[1])))
            address = address->operands[0];
        else if (has_two_parts && expr_is_constant(address->operands[0]))
            address = address->operands[1];
        else
            return address;
    }
}

/* A choice among pointers has few values however far apart they are. */
static bool is_choice(const struct expr *address) {
    enum operation operation = without_offset(address)->operation;
    return operation == OP_ITE || operation == OP_SELECT;
}

/* Whether the term can come to `chosen` from a pointer that the program had, as opposed to being spelt out by
 * the input. Pointers within one mapping keep their distance when a real run moves it. */
// NOLINTNEXTLINE(misc-no-recursion): bounded by the depth
static bool stems_from_pointer(const struct expr *term, uint64_t chosen, unsigned depth) {
    if (chosen - term->low + NEARBY < 2 * NEARBY && term->high - term->low < NEARBY) return true;
    if (is_choice(term)) return true;
    if (depth == 0 || (term->operation != OP_ADD && term->operation != OP_SUB)) return false;
    return stems_from_pointer(term->operands[0], chosen, depth - 1) ||
           stems_from_pointer(term->operands[1], chosen, depth - 1);
}

/* Whether the input has replaced low bytes of a pointer, beyond those that say where in its page it points.
 */
static bool is_partly_overwritten(const struct expr *term) {
    if (term->operation == OP_ZEXT) term = term->operands[0];
    return term->operation == OP_CONCAT && !is_choice(term) &&
           (~(term->zeros | term->ones) & bits_mask(term->width)) >= PAGE_BYTES;
}

void indexing_check_origin(struct machine *machine, const struct expr *address, uint64_t chosen) {
    const struct region *region = access_region_at(machine, chosen);
    if (!region || !(region->traits & REGION_RANDOMISED)) return;
    /* An index into an aligned block looks overwritten too, but what a file maps is seldom so aligned. */
    if (!stems_from_pointer(address, chosen, SUM_DEPTH) || (region->file && is_partly_overwritten(address)))
        machine_assume(machine, ASSUMES_ABSOLUTE_ADDRESS);
}

/* Forks off the addresses that fault, and those in other stretches of memory than the model's. */
static struct candidates keep_one_stretch(struct machine *machine, struct value address, unsigned size,
                                          unsigned permissions) {
    if (!machine_decide(machine, indexing_permits(machine, address, size, permissions)))
        machine_fault_at(machine, address);
    uint64_t chosen = machine_evaluate(machine, address);
    struct region stretch = {0};
    for (size_t next = 0; stretch.end <= chosen && next_stretch(machine, &next, permissions, &stretch);)
        continue;
    machine_decide(machine, value_within(machine->pool, address, stretch.start, stretch.end - size));
    return candidates_between(address.expr, stretch.start, stretch.end - size);
}

/* Forks on the highest bit in which the candidates differ, so that siblings agree on where to divide. */
static struct candidates halve(struct machine *machine, struct value address, struct candidates set) {
    unsigned bit = 63 - (unsigned)__builtin_clzll(set.first ^ set.last);
    uint64_t middle = set.last >> bit << bit;
    if (machine_decide(machine, value_ult(machine->pool, address, value_of(middle))))
        return candidates_between(address.expr, set.first, middle - 1);
    return candidates_between(address.expr, middle, set.last);
}

static bool splits_addresses(struct machine *machine) {
    const struct trail *trail = driver_of(machine)->trail;
    return trail && trail->splits_addresses;
}

/* Forks once for each address. */
static struct candidates take_one(struct machine *machine, struct value address, struct candidates set,
                                  unsigned size, unsigned permissions) {
    if (!is_permitted(machine, set, size, permissions)) keep_one_stretch(machine, address, size, permissions);
    indexing_check_origin(machine, address.expr, machine_evaluate(machine, address));
    uint64_t chosen = machine_concretize(machine, address);
    return (struct candidates){chosen, chosen, 0};
}

/* Whether a table is a function of the program's, such as a CRC's, as opposed to its working data. */
static bool is_fixed(struct machine *machine, struct candidates table) {
    return last_index(table) == BYTE_INDEXED - 1 ||
           !(access_region_at(machine, table.first)->permissions & PERMIT_WRITE);
}

static struct candidates narrow(struct machine *machine, struct value address, unsigned size,
                                unsigned permissions, uint64_t limit) {
    const struct expr *term = address.expr;
    struct candidates set = candidates_between(term, term->low, term->high);
    /* A whole table, indexed as the program does it, makes a simpler term than part of one. */
    bool is_table = permissions == PERMIT_READ && last_index(set) < BYTE_INDEXED;
    is_table = is_table && is_permitted(machine, set, size, permissions);
    if (splits_addresses(machine) && !(is_table && is_fixed(machine, set)))
        return take_one(machine, address, set, size, permissions);
    if (is_table) return set;

    set = tighten(machine, term, set, SOLVER_EFFORT_CHEAP);
    bool is_sparse = last_index(set) >= BYTE_INDEXED && is_choice(term);
    if (!is_sparse && last_index(set) < limit && is_permitted(machine, set, size, permissions)) return set;

    set = tighten(machine, term, keep_one_stretch(machine, address, size, permissions), SOLVER_EFFORT_CHEAP);
    indexing_check_origin(machine, term, machine_evaluate(machine, address));
    if (is_sparse) {
        uint64_t chosen = machine_concretize(machine, address);
        return (struct candidates){chosen, chosen, 0};
    }
    while (last_index(set) >= limit) {
        set = tighten(machine, term, set, SOLVER_EFFORT_FIRST);
        if (last_index(set) >= limit) set = halve(machine, address, set);
    }
    return set;
}

/* Which of the candidates the address is. */
static struct value index_in(struct machine *machine, struct value address, struct candidates set) {
    if (set.first == set.last) return value_of(0);
    struct value distance = value_sub(machine->pool, 64, address, value_of(set.first));
    return value_extract(machine->pool, distance, set.stride_bits,
                         64 - (unsigned)__builtin_clzll(last_index(set)));
}

struct value indexing_load(struct machine *machine, struct value address, unsigned size) {
    struct candidates set = narrow(machine, address, size, PERMIT_READ, LOAD_LIMIT);
    struct value index = index_in(machine, address, set);
    size_t count = last_index(set) + 1;
    g_autofree struct value *table = g_new(struct value, count);
    for (size_t i = 0; i < count; i++)
        table[i] = access_peek(machine, set.first + (i << set.stride_bits), size);
    return value_select(machine->pool, index, size * 8, table, count);
}

void indexing_store(struct machine *machine, struct value address, unsigned size, struct value data) {
    struct candidates set = narrow(machine, address, size, PERMIT_WRITE, STORE_LIMIT);
    struct value index = index_in(machine, address, set);
    data = value_extract(machine->pool, data, 0, size * 8);
    for (uint64_t i = 0; i <= last_index(set); i++) {
        uint64_t at = set.first + (i << set.stride_bits);
        struct value is_here = value_eq(machine->pool, index, value_of(i));
        access_poke(machine, at, size,
                    value_ite(machine->pool, is_here, data, access_peek(machine, at, size)));
    }
}
