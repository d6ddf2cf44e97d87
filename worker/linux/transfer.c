#include "worker/linux/transfer.h"

enum { MAX_VECTOR = 1024 };

struct buffers transfer_memory(struct machine *machine, uint64_t address, struct value size) {
    struct buffer *part = ARENA_NEW(&machine->scratch, struct buffer, 1);
    *part = (struct buffer){address, value_high(size)};
    return (struct buffers){part, 1, size};
}

/* A buffer that runs out of the address space is refused whole, however little there is to move. */
static void check_range(struct request *request, uint64_t address, struct value size) {
    uint64_t end = request->kernel->addresses.stack_end;
    if (request->word < 8 || (request->is_from_summary && address >= PRIVATE_BASE)) return;
    bool fits = address <= end &&
                machine_decide(request->machine, value_ule(request->pool, size, value_of(end - address)));
    request_require(request, fits, EFAULT);
}

struct buffers transfer_buffer(struct request *request) {
    uint64_t address = request_word(request, 1);
    struct value size = machine_simplify(request->machine, request->arguments[2]);
    check_range(request, address, size);
    return transfer_memory(request->machine, address, size);
}

struct buffers transfer_vector(struct request *request) {
    struct machine *machine = request->machine;
    uint64_t vector = request_word(request, 1), count = request_word(request, 2);
    request_require(request, count <= MAX_VECTOR, EINVAL);
    request_check(request, vector, count * 2 * request->word, PERMIT_READ);
    struct buffers buffers = {ARENA_NEW(&machine->scratch, struct buffer, count + 1), 0, value_of(0)};
    for (uint64_t entry = vector; entry < vector + count * 2 * request->word; entry += 2 * request->word) {
        struct value size =
            machine_simplify(machine, access_peek(machine, entry + request->word, request->word));
        if (value_is(size, 0)) continue;
        if (buffers.size.expr) {
            uint64_t before = 0;
            for (size_t i = 0; i + 1 < buffers.count; i++) before += buffers.parts[i].capacity;
            buffers.size = value_of(machine_concretize(machine, buffers.size));
            buffers.parts[buffers.count - 1].capacity = buffers.size.bits - before;
        }
        struct value is_negative = value_extract(request->pool, size, request->word * 8 - 1, 1);
        request_require(request, !machine_decide(machine, is_negative), EINVAL);
        uint64_t address = request_load(request, entry, request->word);
        check_range(request, address, size);
        buffers.parts[buffers.count++] = (struct buffer){address, value_high(size)};
        buffers.size = value_add(request->pool, 64, buffers.size, size);
    }
    return buffers;
}

uint64_t transfer_check(struct request *request, const struct buffers *buffers, enum node_kind kind,
                        unsigned permission, struct value *count, uint64_t bound) {
    uint64_t usable = 0;
    for (size_t i = 0; i < buffers->count && usable < bound; i++) {
        uint64_t size = MIN(buffers->parts[i].capacity, bound - usable);
        uint64_t extent = request_extent(request, buffers->parts[i].address, size, permission);
        usable += extent;
        if (extent < size) break;
    }
    if (usable == bound ||
        machine_decide(request->machine, value_ule(request->pool, *count, value_of(usable))))
        return usable;
    /* A pipe moves whole pages or nothing. */
    if (kind == NODE_PIPE || kind == NODE_OUTPUT) usable = page_floor(usable);
    request_require(request, usable, EFAULT);
    *count = value_of(usable);
    return usable;
}

static bool is_seekable(struct open_file file) { return file.kind != NODE_PIPE && file.kind != NODE_OUTPUT; }

/* Runs the transfer with a refusal of its own, so that the position is put back either way. */
static struct value attempt(struct request *request, transfer *move, struct open_file file,
                            const struct buffers *buffers) {
    struct request inner = *request;
    int error = _setjmp(inner.refusal);
    return error ? value_of(-(uint64_t)error) : move(&inner, file, buffers);
}

struct value transfer_at_offset(struct request *request, transfer *move) {
    struct machine *machine = request->machine;
    struct open_file file = descriptor_file(request, 0);
    int64_t offset = request_wide(request, 3);
    request_require(request, offset >= 0, EINVAL);
    request_require(request, is_seekable(file), ESPIPE);
    struct buffers buffers = transfer_buffer(request);
    struct place place = open_file_place(machine, file);
    open_file_seek(machine, file, value_of(offset));
    struct value result = attempt(request, move, file, &buffers);
    if (open_file_writes(file) && request->call == KERNEL_PWRITE) place.cursor = place.position;
    open_file_move(machine, file, place);
    return result;
}

static struct value seek(struct request *request, struct value offset, int whence) {
    enum { FROM_START, FROM_POSITION, FROM_END, TO_DATA, TO_HOLE };
    struct machine *machine = request->machine;
    struct expr_pool *pool = request->pool;
    struct open_file file = descriptor_file(request, 0);
    request_require(request, whence >= FROM_START && whence <= TO_HOLE, EINVAL);
    request_require(request, is_seekable(file), ESPIPE);
    if (file.kind != NODE_FOLDER && !node_is_regular(file.kind)) return value_of(0);
    struct value position = open_file_place(machine, file).position, size = node_size(machine, file.node);
    if (whence == FROM_POSITION && value_is(offset, 0)) return position;
    if (whence >= TO_DATA)
        request_require(request, machine_decide(machine, value_ult(pool, offset, size)), ENXIO);
    struct value target = whence == FROM_POSITION ? value_add(pool, 64, position, offset)
                          : whence == FROM_END    ? value_add(pool, 64, size, offset)
                          : whence == TO_HOLE     ? size
                                                  : offset;
    request_require(request, !machine_decide(machine, value_extract(pool, target, 63, 1)), EINVAL);
    open_file_seek(machine, file, target);
    return target;
}

struct value system_lseek(struct request *request) {
    int whence = request_int(request, 2);
    return seek(request, value_sext(request->pool, request->arguments[1], request->word * 8, 64), whence);
}

struct value system_llseek(struct request *request) {
    uint64_t result = request_word(request, 3);
    struct value offset = value_concat(request->pool, request->arguments[1], 32, request->arguments[2], 32);
    struct value position = seek(request, offset, request_int(request, 4));
    request_check(request, result, 8, PERMIT_WRITE);
    access_poke(request->machine, result, 8, position);
    return value_of(0);
}

/* No descriptor is a terminal, and no two files share their blocks. */
struct value system_ioctl(struct request *request) {
    enum { FIRST_TERMINAL = 0x5401, LAST_TERMINAL = 0x541f, TERMINAL_GROUP = 't' };
    struct open_file file = descriptor_file(request, 0);
    uint32_t command = request_int(request, 1);
    const struct linux_constants *names = &request->kernel->constants;
    if (command == names->count_readable && (file.kind == NODE_PIPE || node_is_regular(file.kind))) {
        uint64_t address = request_word(request, 2);
        request_check(request, address, 4, PERMIT_WRITE);
        access_poke(request->machine, address, 4,
                    value_extract(request->pool, transfer_remaining(request->machine, file), 0, 32));
        return value_of(0);
    }
    if (command == names->clone_file) request_refuse(request, EOPNOTSUPP);
    bool is_for_terminal =
        (command >= FIRST_TERMINAL && command <= LAST_TERMINAL) || (command >> 8 & 0xff) == TERMINAL_GROUP;
    if (!is_for_terminal && command != names->count_readable) request_unmodelled(request, "request", command);
    request_refuse(request, file.kind == NODE_RANDOM ? EINVAL : ENOTTY);
}

struct value system_fadvise(struct request *request) {
    request_require(request, is_seekable(descriptor_file(request, 0)), ESPIPE);
    return value_of(0);
}

struct value system_fsync(struct request *request) {
    enum node_kind kind = descriptor_file(request, 0).kind;
    request_require(request, kind == NODE_FOLDER || node_is_regular(kind), EINVAL);
    return value_of(0);
}
