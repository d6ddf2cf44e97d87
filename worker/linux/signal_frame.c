/* A handler's frame is a `ucontext_t` and a `siginfo_t`. The registers that the context has no place for are
 * kept in private memory, at the frame's own offset, so that a handler may also leave by longjmp. */
#include "worker/linux/signal.h"

#include "worker/state/call.h"

enum { INFO_BYTES = 128, USUAL_FLAGS = 0x202 };
enum {
    MARK_SLOT = ARCH_MAX_SLOTS
}; /* holds the frame's address, to tell it from one that the guest made up */

static uint64_t frame_bytes(const struct arch *arch) {
    return (MAX((MARK_SLOT + 1) * 8, arch->kernel->context.bytes + INFO_BYTES) + 15) & ~15;
}

static uint64_t saved_slot(uint64_t frame, unsigned slot) {
    return KERNEL_SAVED_SLOTS + (frame & bits_mask(44)) + slot * 8;
}

static void write_context(struct machine *machine, uint64_t frame) {
    const struct linux_context *context = &machine->arch->kernel->context;
    unsigned word = machine->arch->word_size;
    access_poke(machine, saved_slot(frame, MARK_SLOT), 8, value_of(frame));
    for (unsigned slot = 0; slot < machine->arch->register_count; slot++)
        access_poke(machine, saved_slot(frame, slot), 8, machine->registers[slot]);
    for (unsigned i = 0; i < context->register_count; i++)
        access_poke(machine, frame + context->registers[i].offset, word,
                    machine->registers[context->registers[i].slot]);
    access_poke(machine, frame + context->address, word, value_of(machine->address));
    if (context->flags.size)
        access_poke(machine, frame + context->flags.offset, context->flags.size, value_of(USUAL_FLAGS));
    signal_set_store(machine, frame + context->mask, task_view(machine)->blocked_signals);
}

static unsigned fault_code(struct machine *machine, int signal, struct value accessed) {
    enum { NOT_MAPPED = 1, NOT_PERMITTED = 2, INTEGER_DIVISION = 1, BAD_OPERAND = 2, FROM_KERNEL = 0x80 };
    if (signal != SIGNAL_SEGV)
        return signal == SIGNAL_TRAP ? FROM_KERNEL : signal == SIGNAL_ILL ? BAD_OPERAND : INTEGER_DIVISION;
    size_t count = 0;
    const struct region *regions = access_regions(machine, &count);
    struct value is_mapped = value_of(0);
    for (size_t i = 0; i < count; i++)
        is_mapped = value_or(machine->pool, is_mapped,
                             value_within(machine->pool, accessed, regions[i].start, regions[i].end - 1));
    return machine_decide(machine, is_mapped) ? NOT_PERMITTED : NOT_MAPPED;
}

static void write_info(struct machine *machine, uint64_t info, int signal, const struct value *accessed) {
    unsigned word = machine->arch->word_size;
    uint64_t hidden = machine->arch->kernel->context.hidden_bits;
    uint64_t details = info + (word == 8 ? 16 : 12);
    access_poke(machine, info, 4, value_of(signal));
    if (accessed) {
        access_poke(machine, info + signals_of(machine)->info_code, 4,
                    value_of(fault_code(machine, signal, *accessed)));
        if (signal != SIGNAL_TRAP)
            access_poke(machine, details, word,
                        signal == SIGNAL_SEGV ? value_and(machine->pool, *accessed, value_of(~hidden))
                                              : value_of(machine->address));
    } else {
        access_poke(machine, details, 4, value_of(TASK_PROCESS_ID));
        access_poke(machine, details + 4, 4, value_of(TASK_USER_ID));
    }
}

/* Where a handler returns to. */
static uint64_t restorer_of(struct machine *machine, const struct signal_action *action) {
    const struct linux_context *context = &machine->arch->kernel->context;
    if ((action->flags & ACTION_HAS_RESTORER) && machine->arch->kernel->action.restorer.size)
        return action->restorer;
    if (!context->trampoline_bytes)
        machine_fail(machine, "a signal's handler with no restorer is not modelled");
    if (!task_view(machine)->trampoline) {
        uint64_t page = kernel_map(machine, PAGE_BYTES, PERMIT_EXECUTE, 0);
        if (!page) machine_fail(machine, "there is no room for the code that returns from a signal");
        access_write(machine, page, context->trampoline, context->trampoline_bytes);
        task_edit(machine)->trampoline = page;
    }
    return task_view(machine)->trampoline;
}

void signal_frame_enter(struct machine *machine, int signal, const struct signal_action *action,
                        const struct value *accessed) {
    enum { ROOM_FOR_CALL = 256 };
    const struct arch *arch = machine->arch;
    uint64_t restorer = restorer_of(machine, action), size = frame_bytes(arch);
    struct task task = *task_view(machine);
    bool changes_stack =
        (action->flags & ACTION_ON_STACK) && task.signal_stack_size && !signal_is_on_own_stack(machine);
    uint64_t top = changes_stack ? task.signal_stack + task.signal_stack_size
                                 : machine_concretize(machine, machine->registers[arch->stack_pointer]) -
                                       arch->kernel->context.red_zone;
    uint64_t frame = (top - size) & ~UINT64_C(15), info = frame + size - INFO_BYTES;
    if (access_extent(machine, frame - ROOM_FOR_CALL, size + ROOM_FOR_CALL, PERMIT_WRITE) <
        size + ROOM_FOR_CALL)
        machine_kill(machine, SIGNAL_SEGV);
    access_fill(machine, frame, value_of(0), size);
    write_context(machine, frame);
    if (action->flags & signals_of(machine)->wants_info) write_info(machine, info, signal, accessed);

    unsigned direction = arch_slot(arch, "dflag");
    if (direction != ARCH_NO_SLOT)
        machine->registers[direction] = value_of(arch->registers[direction].initial);
    machine->registers[arch->stack_pointer] = value_of(frame);
    const struct value arguments[] = {value_of(signal), value_of(info), value_of(frame)};
    call_enter(machine, value_of(action->handler), arguments, G_N_ELEMENTS(arguments), restorer);
    task_edit(machine)->signal_frame_distance = frame - machine->registers[arch->stack_pointer].bits;
}

/* The handler and its restorer have popped `popped` words. */
static struct value leave(struct request *request, unsigned popped) {
    struct machine *machine = request->machine;
    const struct arch *arch = machine->arch;
    const struct linux_context *context = &request->kernel->context;
    uint64_t distance = task_view(machine)->signal_frame_distance;
    uint64_t frame = machine_concretize(machine, machine->registers[arch->stack_pointer]) + distance -
                     popped * request->word;
    if (!value_is(access_peek(machine, saved_slot(frame, MARK_SLOT), 8), frame) ||
        access_extent(machine, frame, context->bytes, PERMIT_READ) < context->bytes ||
        (context->flags.size &&
         request_load(request, frame + context->flags.offset, context->flags.size) != USUAL_FLAGS))
        machine_fail(machine,
                     "returning from a signal to a made-up frame, or with other flags, is not modelled");
    machine->address = request_load(request, frame + context->address, request->word);
    signal_block(machine, signal_set_load(machine, frame + context->mask));
    for (unsigned slot = 0; slot < arch->register_count; slot++)
        machine->registers[slot] =
            value_extract(request->pool, access_peek(machine, saved_slot(frame, slot), 8), 0,
                          arch->registers[slot].size * 8);
    for (unsigned i = 0; i < context->register_count; i++)
        machine->registers[context->registers[i].slot] =
            access_peek(machine, frame + context->registers[i].offset, request->word);
    request->has_replaced_registers = true;
    return value_of(0);
}

struct value system_sigreturn(struct request *request) {
    return leave(request, request->machine->arch->calls.link == ARCH_NO_SLOT);
}

/* The restorer of 32-bit x86 for handlers of one argument pops that too. */
struct value system_old_sigreturn(struct request *request) {
    return leave(request, 2);
}
