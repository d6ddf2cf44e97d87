#include "worker/linux/stdout_buffer.h"

#include "worker/linux/process.h"
#include "worker/state/output.h"

#include <string.h>

enum { FILE_WORDS = 16, LARGEST_BUFFER = 1 << 24 };

/* Members of FILE, by the number of their word. Both libraries start it with 32 bits of flags. */
struct file_layout {
    uint32_t first_flags;
    uint32_t lasting_flags; /* those of the first that never change */
    unsigned start, end;    /* of the text */
    unsigned descriptor;
    unsigned marker; /* a word that is `marker_value` at first */
    uint64_t marker_value;
};

static const struct file_layout layouts[] = {
    {0xfbad2084, 0xfbad0000, .start = 4, .end = 5, .descriptor = 14, .marker = 4,
     .marker_value = 0},                                                                    /* glibc */
    {0x5, 0x1, .start = 7, .end = 5, .descriptor = 15, .marker = 12, .marker_value = 1024}, /* musl */
};

/* A candidate is an aligned address with the index of its layout in the lowest bit. */
static const struct file_layout *layout_of(uint64_t candidate) { return &layouts[candidate & 1]; }

static uint64_t member_of(const struct machine *machine, uint64_t candidate, unsigned index) {
    return (candidate & ~UINT64_C(1)) + index * machine->arch->word_size;
}

static struct value member(struct machine *machine, uint64_t candidate, unsigned index) {
    return access_peek(machine, member_of(machine, candidate, index), machine->arch->word_size);
}

static struct value descriptor_of(struct machine *machine, uint64_t candidate) {
    return access_peek(machine, member_of(machine, candidate, layout_of(candidate)->descriptor), 4);
}

static bool is_mapped(struct machine *machine, uint64_t candidate) {
    uint64_t size = FILE_WORDS * machine->arch->word_size;
    return candidate && access_extent(machine, member_of(machine, candidate, 0), size, PERMIT_WRITE) == size;
}

static void consider(struct machine *machine, uint64_t candidate) {
    const struct file_layout *layout = layout_of(candidate);
    if (!is_mapped(machine, candidate) || !value_is(descriptor_of(machine, candidate), 1) ||
        !value_is(member(machine, candidate, layout->marker), layout->marker_value))
        return;
    uint64_t *candidates = task_edit(machine)->stdout_candidates;
    memmove(candidates + 1, candidates, (TASK_STDOUT_CANDIDATES - 1) * sizeof *candidates);
    candidates[0] = candidate;
}

void stdout_buffer_search(struct machine *machine, const struct region *region) {
    if (region->file_offset >= region->file->size) return;
    const uint8_t *data = region->file->data + region->file_offset;
    uint64_t size = MIN(region->end - region->start, region->file->size - region->file_offset);
    for (uint64_t at = 0; at + 4 <= size; at += machine->arch->word_size) {
        uint32_t flags = 0;
        memcpy(&flags, data + at, sizeof flags);
        flags = machine->arch->big_endian ? GUINT32_FROM_BE(flags) : GUINT32_FROM_LE(flags);
        for (size_t i = 0; i < G_N_ELEMENTS(layouts); i++)
            if (flags == layouts[i].first_flags) consider(machine, region->start + at + i);
    }
}

/* Whether the FILE has a buffer; if so, `*start` is where its text is. */
static bool has_buffer(struct machine *machine, uint64_t candidate, uint64_t *start) {
    if (!is_mapped(machine, candidate)) return false;
    const struct file_layout *layout = layout_of(candidate);
    struct value flags = access_peek(machine, member_of(machine, candidate, 0), 4);
    struct value address = machine_simplify(machine, member(machine, candidate, layout->start));
    *start = address.bits;
    return !flags.expr && (flags.bits & layout->lasting_flags) == layout->lasting_flags && !address.expr &&
           address.bits;
}

static uint64_t find_buffer(struct machine *machine, uint64_t *start) {
    for (unsigned i = 0; i < TASK_STDOUT_CANDIDATES; i++) {
        uint64_t candidate = task_view(machine)->stdout_candidates[i];
        if (!candidate || has_buffer(machine, candidate, start)) return candidate;
    }
    return 0;
}

static void forget(struct machine *machine) {
    if (value_is(access_peek(machine, KERNEL_BUFFERED_COUNT, 8), 0)) return;
    output_discard(machine);
    access_poke(machine, KERNEL_BUFFERED_COUNT, 8, value_of(0));
}

void stdout_buffer_written(struct machine *machine, uint64_t address, bool is_to_stdout) {
    uint64_t start = 0, candidate = find_buffer(machine, &start);
    bool is_flush = candidate && start == address;
    if (is_flush || is_to_stdout) forget(machine);
    /* Both libraries empty the buffer when the call returns, and do not look at it before. Emptying it now
     * keeps its text from being seen twice in between. */
    if (is_flush)
        access_poke(machine, member_of(machine, candidate, layout_of(candidate)->end),
                    machine->arch->word_size, value_of(start));
}

void process_mirror_output(struct machine *machine) {
    struct expr_pool *pool = machine->pool;
    uint64_t start = 0, candidate = find_buffer(machine, &start);
    if (!candidate) return;
    struct value descriptor = descriptor_of(machine, candidate);
    struct value end = machine_simplify(machine, member(machine, candidate, layout_of(candidate)->end));
    struct value count = value_sub(pool, machine->arch->word_size * 8, end, value_of(start));
    if (descriptor.expr || kernel_channel(machine, (int)descriptor.bits) != CHANNEL_STDOUT ||
        value_low(count) > LARGEST_BUFFER)
        count = value_of(0);
    struct value mirrored = access_peek(machine, KERNEL_BUFFERED_COUNT, 8);
    if (value_same(value_extract(pool, count, 0, 64), mirrored)) return;

    uint64_t bound = count.expr ? machine_upper_bound(machine, count, PAGE_BYTES) : count.bits;
    bound = access_extent(machine, start, MIN(bound, LARGEST_BUFFER), PERMIT_READ);
    uint64_t kept = !mirrored.expr && mirrored.bits <= MIN(value_low(count), bound) ? mirrored.bits : 0;
    if (!kept) forget(machine);
    uint64_t certain = MIN(value_low(count), bound);
    if (certain > kept) output_copy(machine, CHANNEL_BUFFERED, start + kept, certain - kept);
    for (uint64_t i = certain; i < bound; i++)
        output_put(machine, CHANNEL_BUFFERED, access_peek(machine, start + i, 1),
                   value_ult(pool, value_of(i), count));
    access_poke(machine, KERNEL_BUFFERED_COUNT, 8, count);
}
