/* Which descriptors are ready. Nothing outside the guest can change that, so a wait only lets time pass. */
#include "worker/linux/transfer.h"

enum { READABLE = 0x1 | 0x40, BROKEN = 0x8, HUNG_UP = 0x10, INVALID = 0x20 };

static unsigned writable(const struct machine *machine) {
    return machine->arch->kernel->constants.poll_writable;
}

static unsigned ready_events(struct machine *machine, int descriptor, unsigned wanted) {
    struct open_file file = descriptor_find(machine, descriptor);
    if (!file.node) return descriptor < 0 ? 0 : INVALID;
    if (file.kind == NODE_OUTPUT) return wanted & writable(machine);
    if (file.kind != NODE_PIPE) return wanted & (READABLE | writable(machine));
    if (open_file_writes(file))
        return (wanted & writable(machine)) |
               (descriptor_has_end(machine, file.node, OPEN_READ_ONLY) ? 0 : BROKEN);
    bool has_data =
        (wanted & READABLE) &&
        machine_decide(machine, value_ne(machine->pool, transfer_remaining(machine, file), value_of(0)));
    return (has_data ? wanted & READABLE : 0) |
           (descriptor_has_end(machine, file.node, OPEN_WRITE_ONLY) ? 0 : HUNG_UP);
}

static struct value poll_ready(struct request *request, uint64_t wait) {
    uint64_t entries = request_word(request, 0), count = request_word(request, 1), ready = 0;
    request_require(request, count <= DESCRIPTOR_LIMIT, EINVAL);
    for (uint64_t entry = entries; entry < entries + count * 8; entry += 8) {
        int descriptor = (int)request_load(request, entry, 4);
        unsigned events = ready_events(request->machine, descriptor, request_load(request, entry + 4, 2));
        request_store(request, entry + 6, 2, events);
        ready += events != 0;
    }
    request_require(request, ready || task_sleep(request->machine, wait), EINTR);
    return value_of(ready);
}

struct value system_poll(struct request *request) {
    int milliseconds = request_int(request, 2);
    return poll_ready(request, milliseconds < 0 ? UINT64_MAX : milliseconds * UINT64_C(1000000));
}

/* The limit is in seconds and units of `unit` nanoseconds, or is NULL. */
static uint64_t longest_wait(struct request *request, uint64_t limit, uint64_t unit) {
    if (!limit) return UINT64_MAX;
    uint64_t seconds = MIN(request_load(request, limit, request->word), INT32_MAX);
    return seconds * TASK_SECOND + request_load(request, limit + request->word, request->word) * unit;
}

struct value system_ppoll(struct request *request) {
    uint64_t limit = request_word(request, 2), mask = request_word(request, 3);
    if (mask) request_unmodelled(request, "a signal mask at", mask);
    struct value ready = poll_ready(request, longest_wait(request, limit, 1));
    if (!ready.bits) request_clear(request, limit, 2 * request->word);
    return ready;
}

/* Keeps the bits of the descriptors that have one of `counted` events. Returns their number. */
static unsigned select_in(struct request *request, uint64_t set, int count, unsigned wanted,
                          unsigned counted) {
    unsigned ready = 0, bits = request->word * 8;
    for (int first = 0; set && first < count; first += (int)bits) {
        uint64_t asked = request_load(request, set + first / 8, request->word), answer = 0;
        for (int i = 0; i < MIN((int)bits, count - first); i++) {
            unsigned events = asked >> i & 1 ? ready_events(request->machine, first + i, wanted) : 0;
            request_require(request, events != INVALID, EBADF);
            if (events & counted) answer |= UINT64_C(1) << i;
        }
        request_store(request, set + first / 8, request->word, answer);
        ready += __builtin_popcountll(answer);
    }
    return ready;
}

static struct value select_ready(struct request *request, uint64_t unit) {
    int count = request_int(request, 0);
    request_require(request, count >= 0, EINVAL);
    count = MIN(count, DESCRIPTOR_LIMIT);
    uint64_t limit = request_word(request, 4), wait = longest_wait(request, limit, unit);
    unsigned ready =
        select_in(request, request_word(request, 1), count, READABLE, READABLE | HUNG_UP | BROKEN);
    ready += select_in(request, request_word(request, 2), count, writable(request->machine),
                       writable(request->machine) | BROKEN);
    select_in(request, request_word(request, 3), count, 0, 0);
    if (ready) return value_of(ready);
    request_require(request, task_sleep(request->machine, wait), EINTR);
    request_clear(request, limit, 2 * request->word);
    return value_of(0);
}

struct value system_select(struct request *request) {
    return select_ready(request, 1000);
}

struct value system_pselect(struct request *request) {
    uint64_t masking = request_word(request, 5),
             mask = masking ? request_load(request, masking, request->word) : 0;
    if (mask) request_unmodelled(request, "a signal mask at", mask);
    return select_ready(request, 1);
}
