#include "worker/linux/request.h"

#include "worker/linux/process.h"
#include "worker/state/option.h"

#include <inttypes.h>

static const struct {
    const char *name;
    struct value (*handle)(struct request *request);
} handlers[] = {
#define X(NAME, name) [KERNEL_##NAME] = {#name, system_##name},
    KERNEL_CALLS(X)
#undef X
};

void request_refuse(struct request *request, int error) { _longjmp(request->refusal, error); }

void request_unmodelled(struct request *request, const char *what, uint64_t value) {
    machine_fail(request->machine, "the system call %s is not modelled with %s %#" PRIx64,
                 handlers[request->call].name, what, value);
}

uint64_t request_word(struct request *request, unsigned index) {
    return machine_concretize(request->machine, request->arguments[index]);
}

int32_t request_int(struct request *request, unsigned index) {
    return (int32_t)machine_concretize(request->machine,
                                       value_extract(request->pool, request->arguments[index], 0, 32));
}

int64_t request_wide(struct request *request, unsigned index) {
    if (request->kernel->calls.aligns_pairs) index += index % 2;
    uint64_t first = request_word(request, index);
    if (request->word == 8) return (int64_t)first;
    uint64_t second = request_word(request, index + 1);
    return (int64_t)(request->machine->arch->big_endian ? first << 32 | second : second << 32 | first);
}

static bool is_summary_memory(const struct request *request, uint64_t address) {
    return request->is_from_summary && address >= PRIVATE_LIBC && address < PRIVATE_KERNEL;
}

uint64_t request_extent(struct request *request, uint64_t address, uint64_t size, unsigned permissions) {
    if (is_summary_memory(request, address)) return MIN(size, PRIVATE_KERNEL - address);
    return access_extent(request->machine, address, size, permissions);
}

void request_check(struct request *request, uint64_t address, uint64_t size, unsigned permissions) {
    request_require(request, request_extent(request, address, size, permissions) == size, EFAULT);
}

uint64_t request_load(struct request *request, uint64_t address, unsigned size) {
    request_check(request, address, size, PERMIT_READ);
    return machine_concretize(request->machine, access_peek(request->machine, address, size));
}

void request_store(struct request *request, uint64_t address, unsigned size, uint64_t bits) {
    request_check(request, address, size, PERMIT_WRITE);
    access_poke(request->machine, address, size, value_of(bits & bits_mask(size * 8)));
}

void request_write(struct request *request, uint64_t address, const void *data, size_t size) {
    request_check(request, address, size, PERMIT_WRITE);
    access_write(request->machine, address, data, size);
}

void request_clear(struct request *request, uint64_t address, uint64_t size) {
    request_check(request, address, size, PERMIT_WRITE);
    access_fill(request->machine, address, value_of(0), size);
}

static void request_begin(struct request *request, struct machine *machine, enum kernel_call call,
                          bool is_from_summary) {
    request->machine = machine;
    request->pool = machine->pool;
    request->kernel = machine->arch->kernel;
    request->word = machine->arch->word_size;
    request->call = call;
    request->is_from_summary = is_from_summary;
    request->has_replaced_registers = false;
}

static struct value request_run(struct request *request) {
    int error = _setjmp(request->refusal);
    return error ? value_of(-(uint64_t)error) : handlers[request->call].handle(request);
}

struct value kernel_call(struct machine *machine, enum kernel_call call,
                         const struct value arguments[KERNEL_ARGUMENTS]) {
    struct request request;
    request_begin(&request, machine, call, true);
    for (unsigned i = 0; i < KERNEL_ARGUMENTS; i++) {
        bool is_private = !arguments[i].expr && is_summary_memory(&request, arguments[i].bits);
        request.arguments[i] =
            is_private ? arguments[i] : value_extract(machine->pool, arguments[i], 0, request.word * 8);
    }
    return request_run(&request);
}

static struct value argument_of(struct machine *machine, unsigned index) {
    unsigned slot = machine->arch->kernel->calls.arguments[index], word = machine->arch->word_size;
    if (slot != ARCH_NO_SLOT) return machine->registers[slot];
    uint64_t address =
        machine_concretize(machine, machine->registers[machine->arch->stack_pointer]) + index * word;
    return access_extent(machine, address, word, PERMIT_READ) == word ? access_peek(machine, address, word)
                                                                      : value_of(0);
}

static void give_result(struct machine *machine, struct value result) {
    const struct arch_linux *kernel = machine->arch->kernel;
    uint64_t error = linux_to_guest(kernel->errors, kernel_error(result)), bits = kernel->calls.failure.bits;
    if (error) result = value_of(bits ? error : -error);
    machine->registers[kernel->calls.result] =
        value_extract(machine->pool, result, 0, machine->arch->word_size * 8);
    if (!bits) return;
    struct value *flags = &machine->registers[kernel->calls.failure.slot];
    *flags = value_or(machine->pool, value_and(machine->pool, *flags, value_of(~bits)),
                      value_of(error ? bits & -bits : 0));
}

void process_system_call(struct machine *machine) {
    const struct linux_calls *calls = &machine->arch->kernel->calls;
    uint64_t number =
        machine_concretize(machine, value_extract(machine->pool, machine->registers[calls->number], 0, 32));
    struct linux_call call = linux_call_numbered(calls, number);
    if (!call.call && machine_bypasses(machine, OPTION_BYPASS_UNSUPPORTED_SYSCALL, "a system call")) {
        machine->registers[calls->result] = machine_unknown(machine, machine->arch->word_size * 8U);
        return;
    }
    if (call.name) machine_fail(machine, "the system call %s is not modelled", call.name);
    if (!call.call) machine_fail(machine, "system call number %" PRIu64 " is not modelled", number);

    struct request request;
    request_begin(&request, machine, call.call, false);
    for (unsigned i = 0; i < KERNEL_ARGUMENTS; i++) request.arguments[i] = argument_of(machine, i);
    struct value result = request_run(&request);
    if (!request.has_replaced_registers) give_result(machine, result);
    kernel_deliver_signals(machine);
}
