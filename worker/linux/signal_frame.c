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

static void write_info(struct machine *machine, uint64_t info, int signal, bool is_fault) {
    enum { CODE = 8, FIRST_FAULT_CODE = 1 };
    unsigned word = machine->arch->word_size;
    uint64_t details = info + (word == 8 ? 16 : 12);
    access_poke(machine, info, 4, value_of(signal));
    if (is_fault) {
        access_poke(machine, info + CODE, 4, value_of(FIRST_FAULT_CODE));
        access_poke(machine, details, word, value_of(signal == SIGNAL_SEGV ? 0 : machine->address));
    } else {
        access_poke(machine, details, 4, value_of(TASK_PROCESS_ID));
        access_poke(machine, details + 4, 4, value_of(TASK_USER_ID));
    }
}

void signal_frame_enter(struct machine *machine, int signal, const struct signal_action *action,
                        bool is_fault) {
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
    write_info(machine, info, signal, is_fault);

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
