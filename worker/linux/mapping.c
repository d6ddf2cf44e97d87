#include "worker/linux/mapping.h"

#include "worker/linux/descriptor.h"
#include "worker/linux/layout.h"
#include "worker/linux/stdout_buffer.h"
#include "worker/loader/program.h"

#include <inttypes.h>
#include <string.h>

enum { LOWEST_MAPPING = 0x10000, ALL_PERMISSIONS = PERMIT_READ | PERMIT_WRITE | PERMIT_EXECUTE };

enum {
    MAPPING_SHARED = 0x1,
    MAPPING_PRIVATE = 0x2,
    MAPPING_FIXED = 0x10,
    MAPPING_NO_REPLACE = 0x100000,
};

uint64_t mapping_find_room(struct machine *machine, uint64_t size) {
    size_t count = 0;
    const struct region *regions = access_regions(machine, &count);
    uint64_t end = machine->arch->kernel->addresses.mappings_end + layout_mapping_distance(machine);
    for (size_t i = count; i-- > 0;) {
        if (regions[i].end <= end && end - regions[i].end >= size) break;
        end = MIN(end, regions[i].start);
    }
    return end >= LOWEST_MAPPING && end - LOWEST_MAPPING >= size ? end - size : 0;
}

static bool is_in_space(const struct machine *machine, uint64_t start, uint64_t size) {
    uint64_t end = machine->arch->kernel->addresses.stack_end;
    return start <= end && size <= end - start;
}

static bool is_free(struct machine *machine, uint64_t start, uint64_t size) {
    size_t count = 0;
    const struct region *regions = access_regions(machine, &count);
    for (size_t i = 0; i < count; i++)
        if (regions[i].start < start + size && start < regions[i].end) return false;
    return is_in_space(machine, start, size);
}

/* Pages cannot forbid reading and allow anything else. */
static uint8_t granted(struct machine *machine, unsigned permissions) {
    return permissions ? permissions | PERMIT_READ | task_view(machine)->implied_permissions : 0;
}

uint64_t kernel_map(struct machine *machine, uint64_t size, unsigned permissions, unsigned traits) {
    if (size == 0 || size > TASK_MEMORY_BYTES) return 0;
    uint64_t start = mapping_find_room(machine, page_ceiling(size));
    if (start)
        access_map(machine, (struct region){start, start + page_ceiling(size), granted(machine, permissions),
                                            traits | REGION_RANDOMISED, NULL, 0});
    return start;
}

/* A length in whole pages, so that a symbolic one forks once for each number of them. Lengths above `limit`
 * make one path, which is refused. */
static uint64_t length_argument(struct request *request, unsigned index, uint64_t limit, int error) {
    struct expr_pool *pool = request->pool;
    struct value length = request->arguments[index];
    request_require(request, machine_decide(request->machine, value_ule(pool, length, value_of(limit))),
                    error);
    return machine_concretize(
        request->machine,
        value_and(pool, value_add(pool, 64, length, value_of(PAGE_BYTES - 1)), value_of(-PAGE_BYTES)));
}

static uint64_t page_argument(struct request *request, unsigned index) {
    uint64_t address = request_word(request, index);
    request_require(request, address == page_floor(address), EINVAL);
    return address;
}

struct value system_brk(struct request *request) {
    struct machine *machine = request->machine;
    struct task task = *task_view(machine);
    struct value is_possible = value_within(request->pool, request->arguments[0], task.heap_start,
                                            task.heap_end + TASK_MEMORY_BYTES);
    if (!machine_decide(machine, is_possible)) return value_of(task.heap_end);
    uint64_t wanted = request_word(request, 0), old_end = page_ceiling(task.heap_end),
             end = page_ceiling(wanted);
    if (end > old_end) {
        if (!is_free(machine, old_end, end - old_end + PAGE_BYTES)) return value_of(task.heap_end);
        bool is_summarised = program_spec(machine->program)->libc == PB__LIBC_MODE__LIBC_SUMMARY;
        access_map(machine,
                   (struct region){old_end, end, granted(machine, PERMIT_WRITE),
                                   REGION_RANDOMISED | (is_summarised ? REGION_RECYCLED : 0), NULL, 0});
    } else if (end < old_end) {
        access_unmap(machine, end, old_end);
    }
    task_edit(machine)->heap_end = wanted;
    return value_of(wanted);
}

/* Sets the region's addresses. What is placed by the kernel, or within something that was, moves with it. */
static void place(struct request *request, struct region *region, uint64_t size, unsigned flags) {
    struct machine *machine = request->machine;
    if (flags & (MAPPING_FIXED | MAPPING_NO_REPLACE)) {
        region->start = page_argument(request, 0);
        request_require(request, is_in_space(machine, region->start, size), ENOMEM);
        request_require(request, region->start >= LOWEST_MAPPING, EPERM);
        request_require(request, !(flags & MAPPING_NO_REPLACE) || is_free(machine, region->start, size),
                        EEXIST);
        const struct region *replaced = access_region_at(machine, region->start);
        region->traits = replaced ? replaced->traits & REGION_RANDOMISED : 0;
    } else {
        region->start = page_floor(request_word(request, 0));
        if (region->start < LOWEST_MAPPING || !is_free(machine, region->start, size)) {
            region->start = mapping_find_room(machine, size);
            region->traits = REGION_RANDOMISED;
            request_require(request, region->start, ENOMEM);
        }
    }
    region->end = region->start + size;
}

/* The file's bytes are copied. Pages past its end cannot be touched. */
static void map_copy(struct machine *machine, struct region region, uint32_t node, uint64_t offset) {
    struct expr_pool *pool = machine->pool;
    struct value size = node_size(machine, node);
    uint64_t length = 0;
    while (region.start + length < region.end &&
           machine_decide(machine, value_ult(pool, value_of(offset + length), size)))
        length += PAGE_BYTES;
    access_map(machine, region);
    if (region.start + length < region.end) access_protect(machine, region.start + length, region.end, 0);
    if (!length) return;
    length = MIN(length, node_view(machine, node)->capacity - offset);
    uint64_t content = node_content(machine, node) + offset;
    access_copy(machine, region.start, content, length);
    for (uint64_t i = MAX(value_low(size), offset) - offset; i < length; i++)
        access_poke(machine, region.start + i, 1,
                    value_ite(pool, value_ult(pool, value_of(offset + i), size),
                              access_peek(machine, content + i, 1), value_of(0)));
}

static void map_file(struct request *request, struct region region, struct open_file file, uint64_t offset,
                     bool is_shared) {
    struct machine *machine = request->machine;
    bool writes = region.permissions & PERMIT_WRITE;
    request_require(request, open_file_reads(file) && !(is_shared && writes && !open_file_writes(file)),
                    EACCES);
    request_require(request, file.kind == NODE_FILE || file.kind == NODE_PROGRAM || file.kind == NODE_ZERO,
                    ENODEV);
    if (file.kind == NODE_FILE) {
        if (is_shared && writes)
            machine_fail(machine, "a shared, writable mapping of a file is not modelled");
        if (is_shared) node_edit(machine, file.node)->is_shared = true;
        map_copy(machine, region, file.node, offset);
        return;
    }
    if (file.kind == NODE_PROGRAM) {
        region.file = node_blob(machine, file.node);
        region.file_offset = offset;
    }
    access_map(machine, region);
    if (region.file && writes) stdout_buffer_search(machine, &region);
}

static struct value map(struct request *request, uint64_t offset) {
    struct machine *machine = request->machine;
    unsigned permissions = request_int(request, 2) & ALL_PERMISSIONS;
    unsigned flags = request_int(request, 3);
    const struct linux_constants *names = &request->kernel->constants;
    bool is_anonymous = flags & names->map_anonymous;
    if (flags & ~(MAPPING_SHARED | MAPPING_PRIVATE | MAPPING_FIXED | names->map_no_reserve |
                  MAPPING_NO_REPLACE | names->map_ignored | names->map_anonymous))
        request_unmodelled(request, "flags", flags);
    request_require(request, offset == page_floor(offset), EINVAL);
    struct open_file file = is_anonymous ? (struct open_file){0} : descriptor_file(request, 4);
    bool is_promised = (permissions & PERMIT_WRITE) && !(flags & names->map_no_reserve);
    uint64_t limit =
        MIN(is_promised ? TASK_MEMORY_BYTES : UINT64_MAX, request->kernel->addresses.mappings_end);
    uint64_t size = length_argument(request, 1, limit, ENOMEM);
    request_require(request, size && (flags & (MAPPING_SHARED | MAPPING_PRIVATE)), EINVAL);
    request_require(request, is_anonymous || offset <= INT64_MAX - size, EOVERFLOW);

    struct region region = {.permissions = granted(machine, permissions)};
    place(request, &region, size, flags);
    if (is_anonymous)
        access_map(machine, region);
    else
        map_file(request, region, file, offset, flags & MAPPING_SHARED);
    return value_of(region.start);
}

struct value system_mmap(struct request *request) {
    return map(request, request_word(request, 5));
}

struct value system_mmap2(struct request *request) {
    return map(request, request_word(request, 5) * PAGE_BYTES);
}

/* Its arguments are in memory. */
struct value system_old_mmap(struct request *request) {
    uint64_t address = request_word(request, 0);
    request_check(request, address, KERNEL_ARGUMENTS * request->word, PERMIT_READ);
    for (unsigned i = 0; i < KERNEL_ARGUMENTS; i++)
        request->arguments[i] = access_peek(request->machine, address + i * request->word, request->word);
    return system_mmap(request);
}

/* Code is always fetched as it was last written. */
struct value system_cacheflush(struct request *request) {
    (void)request;
    return value_of(0);
}

/* The pages that the first two arguments name. */
static struct region range_argument(struct request *request, int error) {
    uint64_t start = page_argument(request, 0), end = request->kernel->addresses.stack_end;
    request_require(request, start <= end, error);
    return (struct region){.start = start, .end = start + length_argument(request, 1, end - start, error)};
}

struct value system_munmap(struct request *request) {
    struct region range = range_argument(request, EINVAL);
    request_require(request, range.start < range.end, EINVAL);
    access_unmap(request->machine, range.start, range.end);
    return value_of(0);
}

struct value system_mprotect(struct request *request) {
    enum { GROWS_DOWN = 0x1000000 };
    struct machine *machine = request->machine;
    struct region range = range_argument(request, ENOMEM);
    unsigned permissions = request_int(request, 2);
    request_require(request, !(permissions & ~(ALL_PERMISSIONS | GROWS_DOWN)), EINVAL);
    const struct region *first = access_region_at(machine, range.start);
    if (first && (permissions & GROWS_DOWN)) range.start = first->start;
    uint8_t given = granted(machine, permissions & ALL_PERMISSIONS);
    request_require(
        request, range.start == range.end || access_protect(machine, range.start, range.end, given), ENOMEM);
    return value_of(0);
}

struct value system_mremap(struct request *request) {
    enum { MAY_MOVE = 1 };
    struct machine *machine = request->machine;
    unsigned flags = request_int(request, 3);
    if (flags & ~MAY_MOVE) request_unmodelled(request, "flags", flags);
    struct region old = range_argument(request, EINVAL);
    uint64_t old_size = old.end - old.start, size = length_argument(request, 2, TASK_MEMORY_BYTES, ENOMEM);
    request_require(request, size && old_size, EINVAL);
    const struct region *found = access_region_at(machine, old.start);
    request_require(request, found, EFAULT);
    struct region region = *found;
    if (size <= old_size) {
        if (size < old_size) access_unmap(machine, old.start + size, old.end);
        return value_of(old.start);
    }
    if (region.file) machine_fail(machine, "growing the mapping of a file is not modelled");
    request_require(request, access_extent(machine, old.start, old_size, region.permissions) == old_size,
                    EFAULT);
    if (is_free(machine, old.end, size - old_size)) {
        access_map(machine,
                   (struct region){old.end, old.start + size, region.permissions, region.traits, NULL, 0});
        return value_of(old.start);
    }
    uint64_t start = flags & MAY_MOVE ? kernel_map(machine, size, region.permissions, region.traits) : 0;
    request_require(request, start, ENOMEM);
    access_copy(machine, start, old.start, old_size);
    access_unmap(machine, old.start, old.end);
    return value_of(start);
}

struct value system_madvise(struct request *request) {
    enum { DONT_NEED = 4, FREE = 8, DONT_FORK = 10, DO_DUMP = 17 };
    struct machine *machine = request->machine;
    struct region range = range_argument(request, EINVAL);
    unsigned advice = request_int(request, 2);
    if (advice > DONT_NEED && advice != FREE && (advice < DONT_FORK || advice > DO_DUMP))
        request_unmodelled(request, "advice", advice);
    for (uint64_t start = range.start; start < range.end;) {
        const struct region *found = access_region_at(machine, start);
        request_require(request, found, ENOMEM);
        struct region part = *found;
        if (part.file) part.file_offset += start - part.start;
        part.start = start;
        start = part.end = MIN(part.end, range.end);
        if (advice == DONT_NEED) access_map(machine, part);
    }
    return value_of(0);
}

static const char *name_of(struct machine *machine, struct region region) {
    struct task task = *task_view(machine);
    for (uint32_t node = NODE_ROOT; region.file && node <= task.node_count; node++)
        if (node_kind(machine, node) == NODE_PROGRAM && node_blob(machine, node) == region.file)
            return node_path(machine, node);
    if (region.start < task.heap_end && task.heap_start < region.end) return "[heap]";
    return region.end == machine->arch->kernel->addresses.stack_end ? "[stack]" : "";
}

static void append(struct machine *machine, uint32_t node, const char *text) {
    uint64_t size = node_view(machine, node)->capacity, length = strlen(text);
    access_write(machine, node_content(machine, node) + size, text, length);
    node_set_size(machine, node, value_of(size + length), size + length);
}

void mapping_describe(struct machine *machine, uint32_t node) {
    descriptor_resize(machine, node, 0);
    size_t count = 0;
    access_regions(machine, &count);
    for (size_t i = 0; i < count; i++) {
        struct region region = access_regions(machine, &count)[i];
        char fields[96];
        g_snprintf(fields, sizeof fields, "%08" PRIx64 "-%08" PRIx64 " %c%c%cp %08" PRIx64 " 00:00 0 ",
                   region.start, region.end, region.permissions & PERMIT_READ ? 'r' : '-',
                   region.permissions & PERMIT_WRITE ? 'w' : '-',
                   region.permissions & PERMIT_EXECUTE ? 'x' : '-', region.file ? region.file_offset : 0);
        append(machine, node, fields);
        append(machine, node, name_of(machine, region));
        append(machine, node, "\n");
    }
}
