#include "worker/linux/signal.h"

#include "worker/linux/process.h"

/* By their usual numbers. Ignored by default are CHLD, CONT, URG and WINCH. STOP, TSTP, TTIN and TTOU stop
 * the process. */
#define IGNORED_SIGNALS (signal_bit(17) | signal_bit(18) | signal_bit(23) | signal_bit(28))
#define STOPPING_SIGNALS (signal_bit(19) | signal_bit(20) | signal_bit(21) | signal_bit(22))
enum { FIRST_QUEUED_SIGNAL = 32, ACTION_STRIDE = 64 };

static int usual_number(struct machine *machine, int signal) {
    int usual = linux_from_guest(signals_of(machine)->numbers, signal);
    return usual < 0 ? signal : usual;
}

static signal_set uncatchable_signals(struct machine *machine) {
    return signal_bit(SIGNAL_KILL) | signal_bit(linux_to_guest(signals_of(machine)->numbers, SIGNAL_STOP));
}

static uint64_t record_of(int signal) { return KERNEL_ACTIONS + (signal - 1) * ACTION_STRIDE; }

static struct signal_action action_of(struct machine *machine, int signal) {
    return *(const struct signal_action *)access_view(machine, record_of(signal),
                                                      sizeof(struct signal_action));
}

static struct signal_action *action_edit(struct machine *machine, int signal) {
    return access_edit(machine, record_of(signal), sizeof(struct signal_action));
}

bool signal_has_handlers(struct machine *machine) {
    for (int signal = 1; signal <= (int)signals_of(machine)->count; signal++)
        if (action_of(machine, signal).handler > HANDLER_IGNORE) return true;
    return false;
}

static bool is_ignored(struct machine *machine, int signal) {
    uint64_t handler = action_of(machine, signal).handler;
    return handler == HANDLER_IGNORE ||
           (handler == HANDLER_DEFAULT && (signal_bit(usual_number(machine, signal)) & IGNORED_SIGNALS));
}

void signal_block(struct machine *machine, signal_set signals) {
    task_edit(machine)->blocked_signals = signals & ~uncatchable_signals(machine);
}

/* Disposes of the unblocked signals that have no handler. Returns the first that has one, or 0. */
static int next_due(struct machine *machine) {
    for (;;) {
        signal_set due = task_view(machine)->pending_signals & ~task_view(machine)->blocked_signals;
        if (!due) return 0;
        int signal = 1;
        while (!(due & signal_bit(signal))) signal++;
        if (action_of(machine, signal).handler > HANDLER_IGNORE) return signal;
        task_edit(machine)->pending_signals &= ~signal_bit(signal);
        if (is_ignored(machine, signal)) continue;
        if (signal_bit(usual_number(machine, signal)) & STOPPING_SIGNALS)
            machine_fail(machine, "the guest has stopped itself with a signal");
        machine_kill(machine, usual_number(machine, signal));
    }
}

bool signal_send(struct machine *machine, int signal) {
    if (signal >= FIRST_QUEUED_SIGNAL && (task_view(machine)->pending_signals & signal_bit(signal)))
        machine_fail(machine, "a queue of real-time signals is not modelled");
    task_edit(machine)->pending_signals |= signal_bit(signal);
    return next_due(machine) != 0;
}

static void enter_handler(struct machine *machine, int signal, const struct value *accessed) {
    struct signal_action action = action_of(machine, signal);
    if (task_view(machine)->is_traced)
        machine_assume(machine, "the program's parent, which traces it, passes signals on");
    signal_frame_enter(machine, signal, &action, accessed);
    signal_block(machine, task_view(machine)->blocked_signals | action.mask |
                              (action.flags & ACTION_NO_DEFER ? 0 : signal_bit(signal)));
    if (action.flags & (uint32_t)ACTION_RESET) action_edit(machine, signal)->handler = HANDLER_DEFAULT;
}

void kernel_deliver_signals(struct machine *machine) {
    for (int signal = 0; (signal = next_due(machine));) {
        task_edit(machine)->pending_signals &= ~signal_bit(signal);
        enter_handler(machine, signal, NULL);
    }
}

bool process_handle_fault(struct machine *machine, int signal, struct value accessed) {
    signal = linux_to_guest(signals_of(machine)->numbers, signal);
    if (action_of(machine, signal).handler <= HANDLER_IGNORE ||
        (task_view(machine)->blocked_signals & signal_bit(signal)))
        return false;
    enter_handler(machine, signal, &accessed);
    return true;
}

int signal_exchange(struct machine *machine, int signal, const struct signal_action *wanted,
                    struct signal_action *old) {
    if (signal < 1 || signal > signals_of(machine)->count) return EINVAL;
    *old = action_of(machine, signal);
    if (!wanted) return 0;
    if (signal_bit(signal) & uncatchable_signals(machine)) return EINVAL;
    struct signal_action *action = action_edit(machine, signal);
    *action = *wanted;
    action->mask &= ~uncatchable_signals(machine);
    if (is_ignored(machine, signal)) task_edit(machine)->pending_signals &= ~signal_bit(signal);
    return 0;
}

struct value system_sigaction(struct request *request) {
    struct machine *machine = request->machine;
    const struct linux_action *layout = &request->kernel->action;
    int signal = request_int(request, 0);
    uint64_t wanted = request_word(request, 1), previous = request_word(request, 2);
    request_require(request, request_word(request, 3) == signal_set_bytes(machine), EINVAL);
    struct signal_action action, old;
    if (wanted) {
        request_check(request, wanted, signal_action_bytes(machine, layout), PERMIT_READ);
        action = signal_action_load(machine, layout, wanted);
    }
    int error = signal_exchange(machine, signal, wanted ? &action : NULL, &old);
    request_require(request, !error, error);
    if (previous) {
        request_check(request, previous, signal_action_bytes(machine, layout), PERMIT_WRITE);
        signal_action_store(machine, layout, previous, &old);
    }
    return value_of(0);
}

signal_set signal_change_mask(struct machine *machine, enum mask_change change, signal_set signals) {
    signal_set old = task_view(machine)->blocked_signals;
    signal_block(machine, change == MASK_BLOCK     ? old | signals
                          : change == MASK_UNBLOCK ? old & ~signals
                                                   : signals);
    next_due(machine);
    return old;
}

static struct value tell_set(struct request *request, uint64_t address, signal_set signals) {
    request_check(request, address, signal_set_bytes(request->machine), PERMIT_WRITE);
    signal_set_store(request->machine, address, signals);
    return value_of(0);
}

struct value system_sigprocmask(struct request *request) {
    struct machine *machine = request->machine;
    uint64_t wanted = request_word(request, 1), previous = request_word(request, 2);
    signal_set old = task_view(machine)->blocked_signals;
    request_require(request, request_word(request, 3) == signal_set_bytes(machine), EINVAL);
    if (wanted) {
        request_check(request, wanted, signal_set_bytes(machine), PERMIT_READ);
        unsigned change = request_int(request, 0) - signals_of(machine)->block;
        request_require(request, change <= MASK_SET, EINVAL);
        signal_change_mask(machine, change, signal_set_load(machine, wanted));
    }
    return previous ? tell_set(request, previous, old) : value_of(0);
}

struct value system_sigpending(struct request *request) {
    uint64_t address = request_word(request, 0);
    return tell_set(request, address, task_view(request->machine)->pending_signals);
}

bool signal_is_on_own_stack(struct machine *machine) {
    struct task task = *task_view(machine);
    return task.signal_stack_size &&
           machine_decide(machine,
                          value_within(machine->pool, machine->registers[machine->arch->stack_pointer],
                                       task.signal_stack + 1, task.signal_stack + task.signal_stack_size));
}

struct value system_sigaltstack(struct request *request) {
    enum { IN_USE = 1, DISABLED = 2, SMALLEST = 2048 };
    struct machine *machine = request->machine;
    unsigned word = request->word;
    uint64_t wanted = request_word(request, 0), previous = request_word(request, 1);
    unsigned flags_at = signals_of(machine)->stack_flags_word * word,
             size_at = signals_of(machine)->stack_size_word * word;
    bool is_in_use = signal_is_on_own_stack(machine);
    struct task old = *task_view(machine);
    if (wanted) {
        uint64_t flags = request_load(request, wanted + flags_at, 4);
        if (flags > DISABLED) request_unmodelled(request, "flags", flags);
        uint64_t start = flags == DISABLED ? 0 : request_load(request, wanted, word);
        uint64_t size = flags == DISABLED ? 0 : request_load(request, wanted + size_at, word);
        request_require(request, !is_in_use, EPERM);
        request_require(request, flags == DISABLED || size >= SMALLEST, ENOMEM);
        task_edit(machine)->signal_stack = start;
        task_edit(machine)->signal_stack_size = size;
    }
    if (previous) {
        request_store(request, previous, word, old.signal_stack);
        request_store(request, previous + flags_at, 4,
                      is_in_use               ? IN_USE
                      : old.signal_stack_size ? 0
                                              : DISABLED);
        request_store(request, previous + size_at, word, old.signal_stack_size);
    }
    return value_of(0);
}

static struct value send_to(struct request *request, int receiver, unsigned signal_argument) {
    int signal = request_int(request, signal_argument);
    request_require(request, signal >= 0 && signal <= signals_of(request->machine)->count, EINVAL);
    if (receiver != TASK_PROCESS_ID)
        machine_fail(request->machine, "a signal to another process is not modelled");
    if (signal) signal_send(request->machine, signal);
    return value_of(0);
}

struct value system_kill(struct request *request) {
    int receiver = request_int(request, 0);
    return send_to(request, receiver ? receiver : TASK_PROCESS_ID, 1);
}

struct value system_tkill(struct request *request) {
    return send_to(request, request_int(request, 0), 1);
}

struct value system_tgkill(struct request *request) {
    return send_to(request, request_int(request, 1), 2);
}
