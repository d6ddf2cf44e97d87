/* Writing, to the outside and to the guest's own files and pipes. */
#include "worker/linux/signal.h"
#include "worker/linux/stdout_buffer.h"
#include "worker/linux/transfer.h"
#include "worker/state/output.h"

enum { PIPE_BYTES = 65536, SMALL_BOUND = 256 };

int kernel_channel(struct machine *machine, int descriptor) {
    struct open_file file = descriptor_find(machine, descriptor);
    return file.kind == NODE_OUTPUT ? (int)node_view(machine, file.node)->detail : -1;
}

/* Prints `count` bytes, of which `bound` are known to be readable. */
static void print(struct machine *machine, enum channel channel, const struct buffers *buffers,
                  struct value count, uint64_t bound) {
    for (uint64_t i = 0, start = 0; start < bound; i++) {
        uint64_t address = buffers->parts[i].address, size = MIN(buffers->parts[i].capacity, bound - start);
        uint64_t certain = CLAMP(value_low(count), start, start + size) - start;
        if (certain) output_copy(machine, channel, address, certain);
        for (uint64_t j = certain; j < size; j++)
            output_put(machine, channel, access_peek(machine, address + j, 1),
                       value_ult(machine->pool, value_of(start + j), count));
        start += size;
    }
}

static uint64_t pipe_offset(struct request *request, struct open_file file, uint64_t count) {
    struct machine *machine = request->machine;
    if (!descriptor_has_end(machine, file.node, OPEN_READ_ONLY)) {
        signal_send(machine, SIGNAL_PIPE);
        request_refuse(request, EPIPE);
    }
    if (machine_concretize(machine, transfer_remaining(machine, file)) + count > PIPE_BYTES)
        machine_fail(machine, "filling a pipe past %d bytes is not modelled", PIPE_BYTES);
    return descriptor_settle(machine, file.node);
}

static void store(struct request *request, struct open_file file, const struct buffers *buffers,
                  uint64_t count) {
    struct machine *machine = request->machine;
    uint64_t size =
        file.kind == NODE_PIPE ? pipe_offset(request, file, count) : descriptor_settle(machine, file.node);
    bool appends = file.kind == NODE_PIPE || (file.flags & request->kernel->open_flags.append);
    uint64_t offset = appends ? size : machine_concretize(machine, open_file_place(machine, file).position);
    if (offset + count > size) descriptor_resize(machine, file.node, offset + count);
    for (uint64_t i = 0, left = count; left; i++) {
        uint64_t part = MIN(buffers->parts[i].capacity, left);
        access_copy(machine, node_content(machine, file.node) + offset, buffers->parts[i].address, part);
        offset += part;
        left -= part;
    }
    if (file.kind != NODE_PIPE) open_file_seek(machine, file, value_of(offset));
}

static void put(struct request *request, struct open_file file, const struct buffers *buffers,
                struct value count, uint64_t bound) {
    struct machine *machine = request->machine;
    if (file.kind == NODE_OUTPUT) {
        print(machine, node_view(machine, file.node)->detail, buffers, count, bound);
    } else if (file.kind == NODE_FILE || file.kind == NODE_PIPE) {
        uint64_t size = machine_concretize(machine, count);
        if (size) store(request, file, buffers, size);
    }
}

static struct value write_file(struct request *request, struct open_file file,
                               const struct buffers *buffers) {
    struct machine *machine = request->machine;
    request_require(request, open_file_writes(file), EBADF);
    struct value count = buffers->size;
    if (file.kind == NODE_NULL || file.kind == NODE_ZERO || value_is(count, 0)) return count;
    uint64_t bound = count.expr ? machine_upper_bound(machine, count, SMALL_BOUND) : count.bits;
    bound = transfer_check(request, buffers, file.kind, PERMIT_READ, &count, bound);
    if (!request->is_from_summary)
        stdout_buffer_written(machine, buffers->parts[0].address, file.node == NODE_STDOUT);
    put(request, file, buffers, count, bound);
    return count;
}

struct value system_write(struct request *request) {
    struct open_file file = descriptor_file(request, 0);
    struct buffers buffers = transfer_buffer(request);
    return write_file(request, file, &buffers);
}

struct value system_writev(struct request *request) {
    struct open_file file = descriptor_file(request, 0);
    struct buffers buffers = transfer_vector(request);
    return write_file(request, file, &buffers);
}

struct value system_pwrite(struct request *request) {
    return transfer_at_offset(request, write_file);
}

static struct value copy(struct request *request, struct open_file from, struct open_file to,
                         struct value wanted) {
    struct machine *machine = request->machine;
    request_require(request, open_file_reads(from) && open_file_writes(to), EBADF);
    request_require(request, node_is_regular(from.kind), EINVAL);
    struct value count = transfer_least(request->pool, transfer_remaining(machine, from), wanted);
    if (!machine_decide(machine, value_ne(request->pool, count, value_of(0)))) return value_of(0);
    uint64_t offset = machine_concretize(machine, open_file_place(machine, from).position);
    struct buffers buffers = transfer_memory(machine, node_content(machine, from.node) + offset, count);
    put(request, to, &buffers, count,
        MIN(value_high(count), node_view(machine, from.node)->capacity - offset));
    open_file_seek(machine, from, value_add(request->pool, 64, value_of(offset), count));
    return count;
}

static void require_no_offset(struct request *request, unsigned index) {
    uint64_t address = request_word(request, index);
    if (address) request_unmodelled(request, "an offset at", address);
}

struct value system_sendfile(struct request *request) {
    struct open_file to = descriptor_file(request, 0);
    struct open_file from = descriptor_file(request, 1);
    require_no_offset(request, 2);
    request_require(request, !(to.flags & request->kernel->open_flags.append), EINVAL);
    return copy(request, from, to, request->arguments[3]);
}

struct value system_copy_file_range(struct request *request) {
    struct open_file from = descriptor_file(request, 0);
    struct open_file to = descriptor_file(request, 2);
    require_no_offset(request, 1);
    require_no_offset(request, 3);
    request_require(request, node_is_regular(to.kind) && request_int(request, 5) == 0, EINVAL);
    request_require(request, !(to.flags & request->kernel->open_flags.append), EBADF);
    return copy(request, from, to, request->arguments[4]);
}

static struct value truncate_to(struct request *request, int64_t size) {
    struct open_file file = descriptor_file(request, 0);
    request_require(request, size >= 0 && file.kind == NODE_FILE && open_file_writes(file), EINVAL);
    descriptor_resize(request->machine, file.node, size);
    return value_of(0);
}

struct value system_ftruncate(struct request *request) {
    return truncate_to(request, bits_signed(request_word(request, 1), request->word * 8));
}

struct value system_ftruncate64(struct request *request) {
    return truncate_to(request, request_wide(request, 1));
}
