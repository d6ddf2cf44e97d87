/* The calls that tell of files and folders. */
#include "worker/linux/descriptor.h"
#include "worker/linux/lookup.h"

#include <string.h>
#include <sys/stat.h>

enum { DEVICE_OF_FILES = 1, MEMORY_DEVICES = 1, NO_AUTOMOUNT = 0x800, STATX_SYNC_FLAGS = 0x6000 };

static unsigned type_of(enum node_kind kind) {
    if (node_is_regular(kind)) return S_IFREG;
    if (kind == NODE_PIPE || kind == NODE_OUTPUT) return S_IFIFO;
    return kind == NODE_FOLDER ? S_IFDIR : kind == NODE_LINK ? S_IFLNK : S_IFCHR;
}

static unsigned minor_number_of(enum node_kind kind) {
    return kind == NODE_NULL ? 3 : kind == NODE_ZERO ? 5 : kind == NODE_RANDOM ? 9 : 0;
}

static unsigned links_of(struct machine *machine, uint32_t node) {
    if (node_view(machine, node)->is_removed) return 0;
    if (node_kind(machine, node) != NODE_FOLDER) return 1;
    unsigned links = 2;
    for (uint32_t entry = NODE_NONE; (entry = node_next(machine, node, entry));)
        links += node_kind(machine, entry) == NODE_FOLDER;
    return links;
}

static void put(struct request *request, uint64_t address, struct linux_field field, struct value value) {
    if (field.size)
        access_poke(request->machine, address + field.offset, field.size,
                    value_extract(request->pool, value, 0, field.size * 8));
}

static struct value describe(struct request *request, uint32_t node, const struct linux_stat *layout,
                             uint64_t address) {
    struct machine *machine = request->machine;
    struct expr_pool *pool = request->pool;
    struct node record = *node_view(machine, node);
    bool has_size = record.kind == NODE_FILE || record.kind == NODE_PROGRAM;
    struct value size =
        has_size ? node_size(machine, node) : value_of(record.kind == NODE_FOLDER ? PAGE_BYTES : 0);
    struct value whole_pages =
        value_and(pool, value_add(pool, 64, size, value_of(PAGE_BYTES - 1)), value_of(-PAGE_BYTES));
    request_clear(request, address, layout->bytes);
    put(request, address, layout->device, value_of(DEVICE_OF_FILES));
    put(request, address, layout->inode, value_of(node));
    put(request, address, layout->short_inode, value_of(node));
    put(request, address, layout->links, value_of(links_of(machine, node)));
    put(request, address, layout->mode, value_of(type_of(record.kind) | record.permissions));
    put(request, address, layout->user, value_of(TASK_USER_ID));
    put(request, address, layout->group, value_of(TASK_USER_ID));
    if (type_of(record.kind) == S_IFCHR)
        put(request, address, layout->special_device,
            value_of(MEMORY_DEVICES << 8 | minor_number_of(record.kind)));
    put(request, address, layout->size, size);
    put(request, address, layout->block_size, value_of(PAGE_BYTES));
    put(request, address, layout->blocks, value_apply(pool, OP_LSHR, 64, whole_pages, value_of(9)));
    for (size_t i = 0; i < G_N_ELEMENTS(layout->times); i++)
        put(request, address, layout->times[i], value_of(TASK_START_SECONDS));
    return value_of(0);
}

static struct value describe_to(struct request *request, uint32_t node, unsigned argument) {
    return describe(request, node, &request->kernel->stat, request_word(request, argument));
}

struct value system_stat(struct request *request) {
    return describe_to(request, lookup_path(request, LOOKUP_WORKING_FOLDER, 0, 0).node, 1);
}

struct value system_lstat(struct request *request) {
    return describe_to(request, lookup_path(request, LOOKUP_WORKING_FOLDER, 0, LOOKUP_NO_FOLLOW).node, 1);
}

struct value system_fstat(struct request *request) {
    return describe_to(request, descriptor_file(request, 0).node, 1);
}

static uint32_t node_at(struct request *request, unsigned flags_argument) {
    unsigned flags = request_int(request, flags_argument) & ~(NO_AUTOMOUNT | STATX_SYNC_FLAGS);
    request_require(request, !(flags & ~(LOOKUP_NO_FOLLOW | LOOKUP_EMPTY)), EINVAL);
    return lookup_path(request, request_int(request, 0), 1, flags).node;
}

struct value system_fstatat(struct request *request) {
    return describe_to(request, node_at(request, 3), 2);
}

struct value system_statx(struct request *request) {
    enum { BASIC_FIELDS = 0x7ff, SPECIAL_MAJOR = 128, SPECIAL_MINOR = 132 };
    static const struct linux_stat layout = {
        .bytes = 256,
        .block_size = {4, 4},
        .links = {16, 4},
        .user = {20, 4},
        .group = {24, 4},
        .mode = {28, 2},
        .inode = {32, 8},
        .size = {40, 8},
        .blocks = {48, 8},
        .times = {{64, 8}, {96, 8}, {112, 8}},
        .device = {140, 4},
    };
    uint32_t node = node_at(request, 2);
    uint64_t address = request_word(request, 4);
    describe(request, node, &layout, address);
    unsigned minor = minor_number_of(node_kind(request->machine, node));
    request_store(request, address, 4, BASIC_FIELDS);
    request_store(request, address + SPECIAL_MAJOR, 4, minor ? MEMORY_DEVICES : 0);
    request_store(request, address + SPECIAL_MINOR, 4, minor);
    return value_of(0);
}

static struct value describe_file_system(struct request *request) {
    enum { TMPFS = 0x01021994 };
    const struct linux_statfs *layout = &request->kernel->statfs;
    uint64_t address = request_word(request, layout->argument);
    request_clear(request, address, layout->bytes);
    put(request, address, layout->type, value_of(TMPFS));
    put(request, address, layout->block_size, value_of(PAGE_BYTES));
    put(request, address, layout->fragment_size, value_of(PAGE_BYTES));
    put(request, address, layout->longest_name, value_of(NODE_NAME_BYTES - 1));
    machine_assume(request->machine, "files are on a tmpfs with no limit");
    return value_of(0);
}

struct value system_statfs(struct request *request) {
    lookup_path(request, LOOKUP_WORKING_FOLDER, 0, 0);
    return describe_file_system(request);
}

struct value system_fstatfs(struct request *request) {
    descriptor_argument(request, 0);
    return describe_file_system(request);
}

static struct value check_access(struct request *request, int from, unsigned path_argument) {
    unsigned wanted = request_int(request, path_argument + 1);
    request_require(request, wanted <= 7, EINVAL);
    uint32_t node = lookup_path(request, from, path_argument, 0).node;
    request_require(request, !(wanted << 6 & ~node_view(request->machine, node)->permissions), EACCES);
    return value_of(0);
}

struct value system_access(struct request *request) {
    return check_access(request, LOOKUP_WORKING_FOLDER, 0);
}

struct value system_faccessat(struct request *request) {
    return check_access(request, request_int(request, 0), 1);
}

static struct value read_link(struct request *request, int from, unsigned path_argument) {
    struct machine *machine = request->machine;
    int room = request_int(request, path_argument + 2);
    request_require(request, room > 0, EINVAL);
    uint32_t node = lookup_path(request, from, path_argument, LOOKUP_NO_FOLLOW).node;
    request_require(request, node_kind(machine, node) == NODE_LINK, EINVAL);
    uint32_t target = node_view(machine, node)->detail;
    char stream[32];
    g_snprintf(stream, sizeof stream, "/proc/self/fd/%u", target - NODE_STDIN);
    const char *path = target <= NODE_STDERR ? stream : node_path(machine, target);
    size_t size = MIN(strlen(path), (size_t)room);
    request_write(request, request_word(request, path_argument + 1), path, size);
    return value_of(size);
}

struct value system_readlink(struct request *request) {
    return read_link(request, LOOKUP_WORKING_FOLDER, 0);
}

struct value system_readlinkat(struct request *request) {
    return read_link(request, request_int(request, 0), 1);
}

struct value system_getcwd(struct request *request) {
    struct machine *machine = request->machine;
    uint32_t folder = task_view(machine)->working_folder;
    request_require(request, !node_view(machine, folder)->is_removed, ENOENT);
    const char *path = node_path(machine, folder);
    request_require(request, strlen(path) < request_word(request, 1), ERANGE);
    request_write(request, request_word(request, 0), path, strlen(path) + 1);
    machine_assume(machine, "the program starts in the folder " NODE_HOME);
    return value_of(strlen(path) + 1);
}

/* A folder's position is 0 before ".", 1 before "..", and then 2 more than the last node that was listed. */
struct value system_getdents(struct request *request) {
    enum { NEXT = 8, LENGTH = 16, TYPE = 18, NAME = 19 };
    struct machine *machine = request->machine;
    struct open_file file = descriptor_file(request, 0);
    request_require(request, file.kind == NODE_FOLDER, ENOTDIR);
    uint64_t start = request_word(request, 1), address = start;
    uint64_t end = start + (uint32_t)request_int(request, 2);
    uint64_t position = machine_concretize(machine, open_file_place(machine, file).position);
    if (!node_view(machine, file.node)->is_own) machine_assume(machine, "folders hold only the job's files");
    for (;;) {
        uint32_t node = position == 0   ? file.node
                        : position == 1 ? node_view(machine, file.node)->folder
                                        : node_next(machine, file.node, MIN(position - 2, INT32_MAX));
        if (!node) break;
        struct node record = *node_view(machine, node);
        const char *name = position == 0 ? "." : position == 1 ? ".." : record.name;
        uint64_t length = (NAME + strlen(name) + 8) & ~7;
        request_require(request, address > start || address + length <= end, EINVAL);
        if (address + length > end) break;
        position = position < 2 ? position + 1 : node + 2;
        request_clear(request, address, length);
        request_store(request, address, 8, node);
        request_store(request, address + NEXT, 8, position);
        request_store(request, address + LENGTH, 2, length);
        request_store(request, address + TYPE, 1, type_of(record.kind) >> 12);
        request_write(request, address + NAME, name, strlen(name));
        address += length;
    }
    open_file_seek(machine, file, value_of(position));
    return value_of(address - start);
}
