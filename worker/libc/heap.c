#include "worker/libc/heap.h"

#include <errno.h>

/* Sizes and places are counted in units. A block's last word is the header of the next, as in glibc. */
enum {
    UNIT = 16,
    EXACT_UNITS = 64, /* above this, sizes are rounded up to four classes for each power of two */
    CLASS_COUNT = EXACT_UNITS + 4 * 26,
    GROWTH = 132 << 10,
    FREED_JUNK = 0x5a,
};

struct heap {
    uint64_t base, top, end;    /* blocks lie from base to top, and there is room up to end */
    uint32_t free[CLASS_COUNT]; /* the place of the last block freed, or 0 */
};

/* There is one for each unit, which is zero unless a block starts there. */
struct entry {
    uint32_t units : 31, is_free : 1;
    uint32_t next_free;
};

_Static_assert(sizeof(struct heap) % sizeof(struct entry) == 0, "no entry may cross a page");

static const struct heap *heap_view(struct machine *machine) {
    return access_view(machine, PRIVATE_HEAP, sizeof(struct heap));
}
static struct heap *heap_edit(struct machine *machine) {
    return access_edit(machine, PRIVATE_HEAP, sizeof(struct heap));
}
static uint64_t entry_address(uint64_t place) {
    return PRIVATE_HEAP + sizeof(struct heap) + place * sizeof(struct entry);
}
static struct entry *entry_edit(struct machine *machine, uint64_t place) {
    return access_edit(machine, entry_address(place), sizeof(struct entry));
}

/* Rounds `*units` up to the size of its class. */
static unsigned class_of(uint64_t *units) {
    if (*units <= EXACT_UNITS) return (unsigned)*units - 1;
    unsigned shift = g_bit_storage(*units - 1) - 3;
    uint64_t quarters = ((*units - 1) >> shift) + 1; /* from 5 to 8 */
    *units = quarters << shift;
    return EXACT_UNITS + (shift - 4) * 4 + (unsigned)quarters - 5;
}

/* Whether a larger request succeeds depends on the machine. */
static uint64_t largest_block(const struct machine *machine) {
    return UINT64_C(1) << (word_bytes(machine) == 8 ? 33 : 30);
}

/* The most that the size can be, after a few forks to keep that near the truth. False if malloc fails. */
static bool bound_request(struct machine *machine, struct value size, uint64_t *bound) {
    enum { SMALL = 1 << 16, STEP_BITS = 6 };
    if (machine_decide(machine, exceeds(machine, size, largest_block(machine)))) {
        uint64_t possible = word_bytes(machine) == 8 ? bits_mask(47) : INT32_MAX;
        if (!machine_decide(machine, exceeds(machine, size, possible)))
            machine_assume(machine, word_bytes(machine) == 8 ? "malloc fails above 8 GiB"
                                                             : "malloc fails above 1 GiB");
        errno_set(machine, ENOMEM);
        return false;
    }
    *bound = MIN(machine_upper_bound(machine, size, SMALL), largest_block(machine));
    for (uint64_t limit = SMALL; size.expr && limit < *bound; limit <<= STEP_BITS)
        if (!machine_decide(machine, exceeds(machine, size, limit))) *bound = limit;
    return true;
}

static void grow(struct machine *machine, uint64_t size) {
    uint64_t start = KERNEL_CALL(machine, KERNEL_BRK, value_of(0)).bits;
    uint64_t end = page_ceiling(start + size + GROWTH), base = heap_view(machine)->base;
    if (!base) base = page_ceiling(start);
    if ((end - base) / UNIT > INT32_MAX || !value_is(KERNEL_CALL(machine, KERNEL_BRK, value_of(end)), end))
        summary_decline(machine, "a heap as large as this");
    struct heap *heap = heap_edit(machine);
    if (start != heap->end) heap->top = page_ceiling(start) + UNIT; /* something else has moved the break */
    heap->base = base;
    heap->end = end;
}

static uint64_t carve(struct machine *machine, uint64_t size) {
    if (heap_view(machine)->top + size > heap_view(machine)->end) grow(machine, size);
    struct heap *heap = heap_edit(machine);
    heap->top += size;
    return heap->top - size;
}

static uint64_t take(struct machine *machine, uint64_t size, uint64_t alignment) {
    uint64_t word = word_bytes(machine), units = (MAX(size + word, 4 * word) + UNIT - 1) / UNIT;
    unsigned class = class_of(&units);
    uint64_t place = alignment > UNIT ? 0 : heap_view(machine)->free[class];
    if (place) {
        uint32_t next = entry_edit(machine, place)->next_free;
        heap_edit(machine)->free[class] = next;
    } else {
        uint64_t block = carve(machine, units * UNIT + alignment - UNIT);
        place = (((block + alignment - 1) & -alignment) - heap_view(machine)->base) / UNIT;
    }
    *entry_edit(machine, place) = (struct entry){.units = units};
    return heap_view(machine)->base + place * UNIT;
}

uint64_t heap_allocate(struct machine *machine, struct value size) {
    uint64_t bound = 0;
    return bound_request(machine, size, &bound) ? take(machine, bound, UNIT) : 0;
}

static uint64_t place_of(struct machine *machine, uint64_t block) {
    const struct heap *heap = heap_view(machine);
    uint64_t place = (block - heap->base) / UNIT;
    struct entry entry = {0};
    if (block % UNIT == 0 && block > heap->base && block < heap->top)
        entry = *(const struct entry *)access_view(machine, entry_address(place), sizeof entry);
    if (!entry.units || entry.is_free)
        machine_fail(machine, "%s, which C leaves undefined: use --libc real to see what glibc does",
                     entry.is_free ? "a double free" : "a free of a pointer that malloc did not give");
    return place;
}

static uint64_t usable_size(struct machine *machine, uint64_t block) {
    return (uint64_t)entry_edit(machine, place_of(machine, block))->units * UNIT - word_bytes(machine);
}

void heap_free(struct machine *machine, uint64_t block) {
    if (!block) return;
    uint64_t place = place_of(machine, block), units = entry_edit(machine, place)->units;
    unsigned class = class_of(&units);
    uint32_t next = heap_view(machine)->free[class];
    heap_edit(machine)->free[class] = (uint32_t)place;
    *entry_edit(machine, place) = (struct entry){.units = units, .is_free = true, .next_free = next};
    /* glibc keeps its lists in the first two words, so nothing may count on what they held. */
    access_fill(machine, block, value_of(FREED_JUNK), 2 * (uint64_t)word_bytes(machine));
}

uint64_t heap_resize(struct machine *machine, uint64_t block, struct value size) {
    if (!block) return heap_allocate(machine, size);
    uint64_t usable = usable_size(machine, block), bound = 0;
    if (machine_decide(machine, equals(machine, size, 0))) {
        heap_free(machine, block);
        return 0;
    }
    if (!bound_request(machine, size, &bound)) return 0;
    if (bound <= usable) return block;
    uint64_t larger = take(machine, bound, UNIT);
    access_copy(machine, larger, block, usable);
    heap_free(machine, block);
    return larger;
}

/* The whole pages of a large block are mapped afresh, which costs nothing for each. */
static void clear(struct machine *machine, uint64_t start, uint64_t end) {
    if (end - start >= GROWTH) {
        access_map(machine, (struct region){.start = page_ceiling(start),
                                            .end = page_floor(end),
                                            .permissions = PERMIT_READ | PERMIT_WRITE,
                                            .traits = REGION_RANDOMISED});
        access_fill(machine, page_floor(end), value_of(0), end - page_floor(end));
        end = page_ceiling(start);
    }
    access_fill(machine, start, value_of(0), end - start);
}

static void run_malloc(struct machine *machine) {
    call_return(machine, value_of(heap_allocate(machine, argument_word(machine, 0))));
}

static void run_calloc(struct machine *machine) {
    uint64_t block = heap_allocate(machine, summary_array_size(machine, 0));
    if (block) clear(machine, block, block + usable_size(machine, block));
    call_return(machine, value_of(block));
}

static void run_realloc(struct machine *machine) {
    call_return(machine,
                value_of(heap_resize(machine, argument_pointer(machine, 0), argument_word(machine, 1))));
}

static void run_reallocarray(struct machine *machine) {
    call_return(machine,
                value_of(heap_resize(machine, argument_pointer(machine, 0), summary_array_size(machine, 1))));
}

static void run_free(struct machine *machine) {
    heap_free(machine, argument_pointer(machine, 0));
    return_zero(machine);
}

static uint64_t allocate_aligned(struct machine *machine, uint64_t alignment, struct value size) {
    uint64_t bound = 0;
    if (alignment & (alignment - 1) || alignment > largest_block(machine))
        summary_decline(machine, "such an alignment");
    return bound_request(machine, size, &bound) ? take(machine, bound, MAX(alignment, UNIT)) : 0;
}

static void run_memalign(struct machine *machine) {
    uint64_t alignment = machine_concretize(machine, argument_word(machine, 0));
    call_return(machine, value_of(allocate_aligned(machine, alignment, argument_word(machine, 1))));
}

static void run_posix_memalign(struct machine *machine) {
    uint64_t alignment = machine_concretize(machine, argument_word(machine, 1));
    bool is_valid = alignment >= word_bytes(machine) && !(alignment & (alignment - 1));
    uint64_t block = is_valid ? allocate_aligned(machine, alignment, argument_word(machine, 2)) : 0;
    if (block) store_word(machine, argument_pointer(machine, 0), value_of(block));
    call_return(machine, value_of(block ? 0 : is_valid ? ENOMEM : EINVAL));
}

const struct summary heap_summaries[] = {
    {"malloc", run_malloc},
    {"calloc", run_calloc},
    {"realloc", run_realloc},
    {"reallocarray", run_reallocarray},
    {"free", run_free},
    {"memalign", run_memalign},
    {"aligned_alloc", run_memalign},
    {"posix_memalign", run_posix_memalign},
    {0},
};
