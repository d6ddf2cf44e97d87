/* Reading. A count that depends on a symbolic size is itself symbolic, and costs no fork. */
#include "worker/linux/transfer.h"

static struct kernel_stream stream_of(struct machine *machine, struct open_file file) {
    return (struct kernel_stream){
        .capacity = node_view(machine, file.node)->capacity,
        .size = machine_simplify(machine, node_size(machine, file.node)),
        .position = machine_simplify(machine, open_file_place(machine, file).cursor),
        .is_seekable = file.kind != NODE_PIPE,
    };
}

int kernel_stream_open(struct machine *machine, int descriptor, struct kernel_stream *stream) {
    struct open_file file = descriptor_find(machine, descriptor);
    if (!open_file_reads(file)) return EBADF;
    if (file.kind == NODE_FOLDER) return EISDIR;
    if (file.kind == NODE_ZERO || file.kind == NODE_RANDOM ||
        (file.kind == NODE_PIPE && descriptor_has_end(machine, file.node, OPEN_WRITE_ONLY)))
        machine_fail(
            machine,
            "summaries cannot buffer a device, or a pipe that is still being written: use --libc real");
    *stream = stream_of(machine, file);
    stream->address = node_content(machine, file.node);
    return 0;
}

struct value kernel_stream_byte(struct machine *machine, const struct kernel_stream *stream,
                                struct value offset) {
    uint64_t low = value_low(offset);
    if (low >= stream->capacity) return value_of(0);
    if (!offset.expr) return access_peek(machine, stream->address + low, 1);
    size_t count = MIN(value_high(offset), stream->capacity - 1) - low + 1;
    struct value *bytes = ARENA_NEW(&machine->scratch, struct value, count);
    for (size_t i = 0; i < count; i++) bytes[i] = access_peek(machine, stream->address + low + i, 1);
    return value_select(machine->pool, value_sub(machine->pool, 64, offset, value_of(low)), 8, bytes, count);
}

void kernel_stream_seek(struct machine *machine, int descriptor, struct value position) {
    open_file_seek(machine, descriptor_find(machine, descriptor), position);
}

struct value transfer_remaining(struct machine *machine, struct open_file file) {
    struct expr_pool *pool = machine->pool;
    struct kernel_stream stream = stream_of(machine, file);
    if (value_low(stream.position) >= stream.capacity) return value_of(0);
    if (value_is(stream.position, 0)) return stream.size;
    return value_ite(pool, value_ult(pool, stream.position, stream.size),
                     value_sub(pool, 64, stream.size, stream.position), value_of(0));
}

static struct value read_device(struct request *request, enum node_kind kind, const struct buffers *buffers) {
    struct machine *machine = request->machine;
    uint64_t left = machine_concretize(machine, buffers->size);
    left = transfer_check(request, buffers, kind, PERMIT_WRITE, &(struct value){left, NULL}, left);
    struct value count = value_of(left);
    for (size_t i = 0; left; i++) {
        uint64_t size = MIN(left, buffers->parts[i].capacity);
        if (kind == NODE_RANDOM)
            task_give_randomness(machine, buffers->parts[i].address, size);
        else
            access_fill(machine, buffers->parts[i].address, value_of(0), size);
        left -= size;
    }
    return count;
}

/* One read: `certain` bytes arrive whatever the input, and at most `bound` do. */
struct delivery {
    struct open_file file;
    struct kernel_stream stream;
    struct value wanted;
    uint64_t certain, bound;
};

/* Writes the read's bytes from `start` to `end` at `address`. */
static void deliver(struct machine *machine, struct delivery *delivery, uint64_t address, uint64_t start,
                    uint64_t end) {
    struct expr_pool *pool = machine->pool;
    struct kernel_stream *stream = &delivery->stream;
    uint64_t plain = stream->position.expr ? 0 : CLAMP(delivery->certain, start, end) - start;
    uint64_t offset = stream->position.bits + start;
    if (plain && delivery->file.kind == NODE_PROGRAM)
        access_write(machine, address, node_blob(machine, delivery->file.node)->data + offset, plain);
    else if (plain)
        access_copy(machine, address, node_content(machine, delivery->file.node) + offset, plain);
    for (uint64_t i = start + plain; i < end; i++) {
        stream->address = node_content(machine, delivery->file.node);
        struct value from = value_add(pool, 64, stream->position, value_of(i));
        struct value arrives = value_and(pool, value_ult(pool, from, stream->size),
                                         value_ult(pool, value_of(i), delivery->wanted));
        access_poke(machine, address + i - start, 1,
                    value_ite(pool, arrives, kernel_stream_byte(machine, stream, from),
                              access_peek(machine, address + i - start, 1)));
    }
}

static void wait_for_writer(struct request *request, struct open_file file, struct value wanted) {
    struct machine *machine = request->machine;
    if (file.kind != NODE_PIPE || !descriptor_has_end(machine, file.node, OPEN_WRITE_ONLY)) return;
    struct value is_empty = value_eq(request->pool, transfer_remaining(machine, file), value_of(0));
    if (!machine_decide(machine,
                        value_and(request->pool, is_empty, value_ne(request->pool, wanted, value_of(0)))))
        return;
    request_require(request, !(file.flags & request->kernel->open_flags.no_block), EAGAIN);
    machine_fail(machine, "the guest waits for ever on an empty pipe");
}

static struct value read_stream(struct request *request, struct open_file file,
                                const struct buffers *buffers) {
    struct machine *machine = request->machine;
    struct expr_pool *pool = request->pool;
    wait_for_writer(request, file, buffers->size);
    struct delivery delivery = {.file = file, .stream = stream_of(machine, file), .wanted = buffers->size};
    struct value cursor = delivery.stream.position;
    struct value count = transfer_least(pool, transfer_remaining(machine, file), delivery.wanted);
    uint64_t reach = delivery.stream.capacity - MIN(delivery.stream.capacity, value_low(cursor));
    reach = MIN(reach, MIN(value_high(count), value_high(delivery.wanted)));
    delivery.bound = transfer_check(request, buffers, file.kind, PERMIT_WRITE, &count, reach);
    delivery.certain = MIN(value_low(count), delivery.bound);
    for (uint64_t i = 0, start = 0; start < delivery.bound; i++) {
        uint64_t end = start + MIN(buffers->parts[i].capacity, delivery.bound - start);
        deliver(machine, &delivery, buffers->parts[i].address, start, end);
        start = end;
    }
    struct value position = open_file_place(machine, file).position;
    open_file_move(
        machine, file,
        (struct place){
            value_add(pool, 64, position, count),
            value_add(pool, 64, cursor,
                      count.expr ? transfer_least(pool, delivery.wanted, value_of(NODE_MAX_BYTES)) : count)});
    return count;
}

static struct value read_file(struct request *request, struct open_file file, const struct buffers *buffers) {
    request_require(request, open_file_reads(file), EBADF);
    request_require(request, file.kind != NODE_FOLDER, EISDIR);
    if (file.kind == NODE_ZERO || file.kind == NODE_RANDOM) return read_device(request, file.kind, buffers);
    return read_stream(request, file, buffers);
}

struct value system_read(struct request *request) {
    struct open_file file = descriptor_file(request, 0);
    struct buffers buffers = transfer_buffer(request);
    return read_file(request, file, &buffers);
}

struct value system_readv(struct request *request) {
    struct open_file file = descriptor_file(request, 0);
    struct buffers buffers = transfer_vector(request);
    return read_file(request, file, &buffers);
}

struct value system_pread(struct request *request) {
    return transfer_at_offset(request, read_file);
}
