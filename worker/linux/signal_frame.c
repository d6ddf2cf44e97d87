/* A handler's frame is a `ucontext_t` and a `siginfo_t`. The registers that the context has no place for are
 * kept in private memory, at the frame's own offset, so that a handler may also leave by longjmp. */
#include "worker/linux/signal.h"

#include "worker/state/call.h"

enum { INFO_BYTES = 128, FRAME_BYTES = ARCH_MAX_SLOTS * 8, USUAL_FLAGS = 0x202 };

static uint64_t saved_slot(uint64_t frame, unsigned slot) {
    return KERNEL_SAVED_SLOTS + (frame & bits_mask(44)) + slot * 8;
}

static void write_context(struct machine *machine, uint64_t frame) {
    const struct linux_context *context = &machine->arch->kernel->context;
    unsigned word = machine->arch->word_size;
    uint64_t blocked = task_view(machine)->blocked_signals;
    for (unsigned slot = 0; slot < machine->arch->register_count; slot++)
        access_poke(machine, saved_slot(frame, slot), 8, machine->registers[slot]);
    for (unsigned i = 0; i < context->register_count; i++)
        access_poke(machine, frame + context->registers[i].offset, word,
                    machine->registers[context->registers[i].slot]);
    access_poke(machine, frame + context->address, word, value_of(machine->address));
    access_poke(machine, frame + context->flags.offset, context->flags.size, value_of(USUAL_FLAGS));
    for (unsigned at = 0; at < 8; at += word)
        access_poke(machine, frame + context->mask + at, word,
                    value_of(blocked >> 8 * at & bits_mask(word * 8)));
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
    enum { CODE = 8 };
    unsigned word = machine->arch->word_size;
    uint64_t details = info + (word == 8 ? 16 : 12);
    access_poke(machine, info, 4, value_of(signal));
    if (accessed) {
        access_poke(machine, info + CODE, 4, value_of(fault_code(machine, signal, *accessed)));
        if (signal != SIGNAL_TRAP)
            access_poke(machine, details, word,
                        signal == SIGNAL_SEGV ? *accessed : value_of(machine->address));
    } else {
        access_poke(machine, details, 4, value_of(TASK_PROCESS_ID));
        access_poke(machine, details + 4, 4, value_of(TASK_USER_ID));
    }
}

void signal_frame_enter(struct machine *machine, int signal, const struct signal_action *action,
                        const struct value *accessed) {
    enum { ROOM_FOR_CALL = 256 };
    const struct arch *arch = machine->arch;
    if (!(action->flags & ACTION_HAS_RESTORER))
        machine_fail(machine, "a signal's handler with no restorer is not modelled");
    struct task task = *task_view(machine);
    bool changes_stack =
        (action->flags & ACTION_ON_STACK) && task.signal_stack_size && !signal_is_on_own_stack(machine);
    uint64_t top = changes_stack ? task.signal_stack + task.signal_stack_size
                                 : machine_concretize(machine, machine->registers[arch->stack_pointer]) -
                                       arch->kernel->context.red_zone;
    uint64_t frame = (top - FRAME_BYTES) & ~UINT64_C(15), info = frame + FRAME_BYTES - INFO_BYTES;
    if (access_extent(machine, frame - ROOM_FOR_CALL, FRAME_BYTES + ROOM_FOR_CALL, PERMIT_WRITE) <
        FRAME_BYTES + ROOM_FOR_CALL)
        machine_kill(machine, SIGNAL_SEGV);
    access_fill(machine, frame, value_of(0), FRAME_BYTES);
    write_context(machine, frame);
    if (action->flags & ACTION_WANTS_INFO) write_info(machine, info, signal, accessed);

    unsigned direction = arch_slot(arch, "dflag");
    if (direction != ARCH_NO_SLOT)
        machine->registers[direction] = value_of(arch->registers[direction].initial);
    machine->registers[arch->stack_pointer] = value_of(frame);
    const struct value arguments[] = {value_of(signal), value_of(info), value_of(frame)};
    call_enter(machine, value_of(action->handler), arguments, G_N_ELEMENTS(arguments), action->restorer);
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
    if (!distance || access_extent(machine, frame, context->bytes, PERMIT_READ) < context->bytes ||
        request_load(request, frame + context->flags.offset, context->flags.size) != USUAL_FLAGS)
        machine_fail(machine,
                     "returning from a signal to a made-up frame, or with other flags, is not modelled");
    uint64_t blocked = 0;
    for (unsigned at = 0; at < 8; at += request->word)
        blocked |= request_load(request, frame + context->mask + at, request->word) << 8 * at;
    machine->address = request_load(request, frame + context->address, request->word);
    signal_block(machine, blocked);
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
