#include "worker/linux/descriptor.h"

enum { OPEN_FILE_STRIDE = 32, PLACE_OFFSET = 16 };

struct descriptor {
    uint16_t open_file; /* 0 if it is closed */
    uint16_t closes_on_exec;
};

struct open_record {
    uint32_t node, flags, references;
};

static struct descriptor descriptor_at(struct machine *machine, int descriptor) {
    const struct descriptor *table =
        access_view(machine, KERNEL_DESCRIPTORS, DESCRIPTOR_LIMIT * sizeof *table);
    return descriptor >= 0 && descriptor < DESCRIPTOR_LIMIT ? table[descriptor] : (struct descriptor){0};
}

static struct descriptor *descriptor_edit(struct machine *machine, int descriptor) {
    return access_edit(machine, KERNEL_DESCRIPTORS + descriptor * sizeof(struct descriptor),
                       sizeof(struct descriptor));
}

static uint64_t record_of(uint32_t number) { return KERNEL_OPEN_FILES + number * OPEN_FILE_STRIDE; }

static struct open_record *record_edit(struct machine *machine, uint32_t number) {
    return access_edit(machine, record_of(number), sizeof(struct open_record));
}

static struct open_file open_file_numbered(struct machine *machine, uint32_t number) {
    const struct open_record *view = access_view(machine, record_of(number), sizeof *view);
    struct open_record record = *view;
    if (!record.references) return (struct open_file){0};
    return (struct open_file){number, record.node, record.flags, node_kind(machine, record.node)};
}

static uint64_t place_of(struct open_file file) {
    return file.kind == NODE_PIPE ? node_pipe_place(file.node) : record_of(file.number) + PLACE_OFFSET;
}

struct place open_file_place(struct machine *machine, struct open_file file) {
    return (struct place){access_peek(machine, place_of(file), 8),
                          access_peek(machine, place_of(file) + 8, 8)};
}

void open_file_move(struct machine *machine, struct open_file file, struct place place) {
    access_poke(machine, place_of(file), 8, place.position);
    access_poke(machine, place_of(file) + 8, 8, place.cursor);
}

/* Replaces what the descriptor had. An `open_file` of 0 closes it. */
static void bind(struct machine *machine, int descriptor, uint32_t open_file, bool closes_on_exec) {
    uint32_t previous = descriptor_at(machine, descriptor).open_file;
    if (previous) record_edit(machine, previous)->references--;
    if (open_file) record_edit(machine, open_file)->references++;
    *descriptor_edit(machine, descriptor) = (struct descriptor){open_file, closes_on_exec};
}

static void open_at(struct machine *machine, int descriptor, uint32_t node, uint32_t flags) {
    const struct linux_open_flags *names = &machine->arch->kernel->open_flags;
    uint32_t number = 1;
    while (open_file_numbered(machine, number).node) number++;
    if (number > task_view(machine)->open_file_count) task_edit(machine)->open_file_count = number;
    uint32_t passing = names->create | names->exclusive | names->truncate | names->close_on_exec;
    *record_edit(machine, number) = (struct open_record){node, flags & ~passing, 0};
    access_fill(machine, record_of(number) + PLACE_OFFSET, value_of(0), OPEN_FILE_STRIDE - PLACE_OFFSET);
    bind(machine, descriptor, number, flags & names->close_on_exec);
}

void descriptor_start(struct machine *machine) {
    open_at(machine, 0, NODE_STDIN, OPEN_READ_ONLY);
    open_at(machine, 1, NODE_STDOUT, OPEN_WRITE_ONLY);
    open_at(machine, 2, NODE_STDERR, OPEN_WRITE_ONLY);
}

struct open_file descriptor_find(struct machine *machine, int descriptor) {
    return open_file_numbered(machine, descriptor_at(machine, descriptor).open_file);
}

struct open_file descriptor_require(struct request *request, int descriptor) {
    struct open_file file = descriptor_find(request->machine, descriptor);
    request_require(request, file.node, EBADF);
    return file;
}

int descriptor_argument(struct request *request, unsigned index) {
    struct machine *machine = request->machine;
    struct value number = value_extract(request->pool, request->arguments[index], 0, 32);
    for (uint64_t i = value_low(number); i <= MIN(value_high(number), DESCRIPTOR_LIMIT - 1); i++)
        if (descriptor_at(machine, (int)i).open_file &&
            machine_decide(machine, value_eq(request->pool, number, value_of(i))))
            return (int)i;
    request_refuse(request, EBADF);
}

static int free_descriptor(struct request *request, int lowest) {
    for (int descriptor = lowest; descriptor < DESCRIPTOR_LIMIT; descriptor++)
        if (!descriptor_at(request->machine, descriptor).open_file) return descriptor;
    request_refuse(request, EMFILE);
}

int descriptor_open(struct request *request, uint32_t node, uint32_t flags) {
    int descriptor = free_descriptor(request, 0);
    open_at(request->machine, descriptor, node, flags);
    return descriptor;
}

bool descriptor_has_end(struct machine *machine, uint32_t node, unsigned access) {
    for (uint32_t number = 1; number <= task_view(machine)->open_file_count; number++) {
        struct open_file file = open_file_numbered(machine, number);
        if (file.node == node && (file.flags & OPEN_ACCESS_MASK) == access) return true;
    }
    return false;
}

/* Once a file changes, a cursor past its end no longer stands for the position. */
static void set_size(struct machine *machine, uint32_t node, uint64_t size) {
    uint64_t capacity = node_view(machine, node)->capacity;
    if (node_view(machine, node)->is_shared)
        machine_fail(machine, "changing a file that has a shared mapping is not modelled");
    if (size > NODE_MAX_BYTES) machine_fail(machine, "the guest has made a file of more than 1 GiB");
    if (size < capacity)
        access_fill(machine, node_content(machine, node) + size, value_of(0), capacity - size);
    node_set_size(machine, node, value_of(size), size);
    for (uint32_t number = 1; number <= task_view(machine)->open_file_count; number++) {
        struct open_file file = open_file_numbered(machine, number);
        if (file.node == node) open_file_seek(machine, file, open_file_place(machine, file).position);
    }
}

uint64_t descriptor_settle(struct machine *machine, uint32_t node) {
    uint64_t size = machine_concretize(machine, node_size(machine, node));
    set_size(machine, node, size);
    return size;
}

void descriptor_resize(struct machine *machine, uint32_t node, uint64_t size) {
    if (size > value_low(node_size(machine, node))) descriptor_settle(machine, node);
    set_size(machine, node, size);
}

struct value system_close(struct request *request) {
    bind(request->machine, descriptor_argument(request, 0), 0, false);
    return value_of(0);
}

static struct value duplicate(struct request *request, int from, int to, bool closes_on_exec) {
    request_require(request, to >= 0 && to < DESCRIPTOR_LIMIT, EBADF);
    if (from != to)
        bind(request->machine, to, descriptor_at(request->machine, from).open_file, closes_on_exec);
    return value_of(to);
}

struct value system_dup(struct request *request) {
    int from = descriptor_argument(request, 0);
    return duplicate(request, from, free_descriptor(request, 0), false);
}

struct value system_dup2(struct request *request) {
    int from = descriptor_argument(request, 0);
    return duplicate(request, from, request_int(request, 1), false);
}

struct value system_dup3(struct request *request) {
    int from = descriptor_argument(request, 0);
    int to = request_int(request, 1);
    uint32_t flags = request_int(request, 2);
    request_require(request, from != to && !(flags & ~request->kernel->open_flags.close_on_exec), EINVAL);
    return duplicate(request, from, to, flags);
}

static void open_pipe(struct request *request, uint32_t flags, int ends[2]) {
    free_descriptor(request, free_descriptor(request, 0) + 1);
    uint32_t node = node_create(request->machine, NODE_NONE, "", NODE_PIPE, 0);
    ends[0] = descriptor_open(request, node, flags | OPEN_READ_ONLY);
    ends[1] = descriptor_open(request, node, flags | OPEN_WRITE_ONLY);
}

static struct value make_pipe(struct request *request, uint32_t flags) {
    const struct linux_open_flags *names = &request->kernel->open_flags;
    if (flags & ~(names->close_on_exec | names->no_block)) request_unmodelled(request, "flags", flags);
    uint64_t address = request_word(request, 0);
    request_check(request, address, 8, PERMIT_WRITE);
    int ends[2];
    open_pipe(request, flags, ends);
    for (unsigned i = 0; i < 2; i++) request_store(request, address + 4 * i, 4, ends[i]);
    return value_of(0);
}

struct value system_pipe_in_registers(struct request *request) {
    int ends[2];
    open_pipe(request, 0, ends);
    request->machine->registers[request->machine->arch->calls.result_high] = value_of(ends[1]);
    return value_of(ends[0]);
}

struct value system_pipe(struct request *request) {
    return make_pipe(request, 0);
}

struct value system_pipe2(struct request *request) {
    return make_pipe(request, request_int(request, 1));
}

struct value system_fcntl(struct request *request) {
    enum { DUPFD, GETFD, SETFD, GETFL, SETFL, DUPFD_CLOEXEC = 1030 };
    struct machine *machine = request->machine;
    int descriptor = descriptor_argument(request, 0);
    int command = request_int(request, 1);
    struct open_file file = descriptor_find(machine, descriptor);
    switch (command) {
    case DUPFD:
    case DUPFD_CLOEXEC: {
        int lowest = request_int(request, 2);
        request_require(request, lowest >= 0 && lowest < DESCRIPTOR_LIMIT, EINVAL);
        return duplicate(request, descriptor, free_descriptor(request, lowest), command == DUPFD_CLOEXEC);
    }
    case GETFD: return value_of(descriptor_at(machine, descriptor).closes_on_exec);
    case SETFD: bind(machine, descriptor, file.number, request_int(request, 2) & 1); return value_of(0);
    case GETFL:
        return value_of(file.flags & request->kernel->open_flags.path_only ? file.flags & ~OPEN_ACCESS_MASK
                                                                           : file.flags);
    case SETFL: {
        uint32_t settable = request->kernel->open_flags.append | request->kernel->open_flags.no_block;
        uint32_t flags = (file.flags & ~settable) | (request_int(request, 2) & settable);
        record_edit(machine, file.number)->flags = flags;
        return value_of(0);
    }
    default: request_unmodelled(request, "command", command);
    }
}
