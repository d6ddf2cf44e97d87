#include "worker/linux/signal.h"

#include "worker/linux/process.h"

enum { HANDLER_DEFAULT, HANDLER_IGNORE };
enum { MASK_BYTES = 8 };

/* Ignored by default are CHLD, CONT, URG and WINCH. STOP, TSTP, TTIN and TTOU stop the process. */
#define IGNORED_SIGNALS (signal_bit(17) | signal_bit(18) | signal_bit(23) | signal_bit(28))
#define STOPPING_SIGNALS (signal_bit(19) | signal_bit(20) | signal_bit(21) | signal_bit(22))
#define UNCATCHABLE_SIGNALS (signal_bit(SIGNAL_KILL) | signal_bit(SIGNAL_STOP))
enum { FIRST_QUEUED_SIGNAL = 32 };

static uint64_t record_of(int signal) { return KERNEL_ACTIONS + (signal - 1) * sizeof(struct signal_action); }

static struct signal_action action_of(struct machine *machine, int signal) {
    return *(const struct signal_action *)access_view(machine, record_of(signal),
                                                      sizeof(struct signal_action));
}

static struct signal_action *action_edit(struct machine *machine, int signal) {
    return access_edit(machine, record_of(signal), sizeof(struct signal_action));
}

static bool is_ignored(struct machine *machine, int signal) {
    uint64_t handler = action_of(machine, signal).handler;
    return handler == HANDLER_IGNORE ||
           (handler == HANDLER_DEFAULT && (signal_bit(signal) & IGNORED_SIGNALS));
}

void signal_block(struct machine *machine, uint64_t signals) {
    task_edit(machine)->blocked_signals = signals & ~UNCATCHABLE_SIGNALS;
}

/* Disposes of the unblocked signals that have no handler. Returns the first that has one, or 0. */
static int next_due(struct machine *machine) {
    for (;;) {
        uint64_t due = task_view(machine)->pending_signals & ~task_view(machine)->blocked_signals;
        if (!due) return 0;
        int signal = __builtin_ctzll(due) + 1;
        if (action_of(machine, signal).handler > HANDLER_IGNORE) return signal;
        task_edit(machine)->pending_signals &= ~signal_bit(signal);
        if (is_ignored(machine, signal)) continue;
        if (signal_bit(signal) & STOPPING_SIGNALS)
            machine_fail(machine, "the guest has stopped itself with a signal");
        machine_kill(machine, signal);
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
    if (action_of(machine, signal).handler <= HANDLER_IGNORE ||
        (task_view(machine)->blocked_signals & signal_bit(signal)))
        return false;
    enter_handler(machine, signal, &accessed);
    return true;
}

/* A mask is an array of words. */
static uint64_t load_mask(struct request *request, uint64_t address) {
    uint64_t mask = 0;
    for (unsigned at = 0; at < MASK_BYTES; at += request->word)
        mask |= request_load(request, address + at, request->word) << 8 * at;
    return mask;
}

static void store_mask(struct request *request, uint64_t address, uint64_t mask) {
    for (unsigned at = 0; at < MASK_BYTES; at += request->word)
        request_store(request, address + at, request->word, mask >> 8 * at);
}

struct value system_sigaction(struct request *request) {
    struct machine *machine = request->machine;
    unsigned word = request->word;
    int signal = request_int(request, 0);
    uint64_t wanted = request_word(request, 1), previous = request_word(request, 2);
    request_require(request, request_word(request, 3) == MASK_BYTES && signal >= 1 && signal <= SIGNAL_COUNT,
                    EINVAL);
    struct signal_action old = action_of(machine, signal);
    if (wanted) {
        struct signal_action action = {0};
        action.handler = request_load(request, wanted, word);
        action.flags = (uint32_t)request_load(request, wanted + word, word);
        action.restorer = request_load(request, wanted + 2 * word, word);
        action.mask = load_mask(request, wanted + 3 * word) & ~UNCATCHABLE_SIGNALS;
        request_require(request, !(signal_bit(signal) & UNCATCHABLE_SIGNALS), EINVAL);
        *action_edit(machine, signal) = action;
        if (is_ignored(machine, signal)) task_edit(machine)->pending_signals &= ~signal_bit(signal);
    }
    if (previous) {
        request_store(request, previous, word, old.handler);
        request_store(request, previous + word, word, old.flags);
        request_store(request, previous + 2 * word, word, old.restorer);
        store_mask(request, previous + 3 * word, old.mask);
    }
    return value_of(0);
}

struct value system_sigprocmask(struct request *request) {
    enum { BLOCK, UNBLOCK, SET };
    uint64_t wanted = request_word(request, 1), previous = request_word(request, 2);
    uint64_t old = task_view(request->machine)->blocked_signals;
    request_require(request, request_word(request, 3) == MASK_BYTES, EINVAL);
    if (wanted) {
        uint64_t mask = load_mask(request, wanted);
        unsigned how = request_int(request, 0);
        request_require(request, how <= SET, EINVAL);
        signal_block(request->machine, how == BLOCK ? old | mask : how == UNBLOCK ? old & ~mask : mask);
    }
    if (previous) store_mask(request, previous, old);
    next_due(request->machine);
    return value_of(0);
}

struct value system_sigpending(struct request *request) {
    uint64_t address = request_word(request, 0);
    store_mask(request, address, task_view(request->machine)->pending_signals);
    return value_of(0);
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
    bool is_in_use = signal_is_on_own_stack(machine);
    struct task old = *task_view(machine);
    if (wanted) {
        uint64_t flags = request_load(request, wanted + word, 4);
        if (flags > DISABLED) request_unmodelled(request, "flags", flags);
        uint64_t start = flags == DISABLED ? 0 : request_load(request, wanted, word);
        uint64_t size = flags == DISABLED ? 0 : request_load(request, wanted + 2 * word, word);
        request_require(request, !is_in_use, EPERM);
        request_require(request, flags == DISABLED || size >= SMALLEST, ENOMEM);
        task_edit(machine)->signal_stack = start;
        task_edit(machine)->signal_stack_size = size;
    }
    if (previous) {
        request_store(request, previous, word, old.signal_stack);
        request_store(request, previous + word, 4, is_in_use ? IN_USE : old.signal_stack_size ? 0 : DISABLED);
        request_store(request, previous + 2 * word, word, old.signal_stack_size);
    }
    return value_of(0);
}

static struct value send_to(struct request *request, int receiver, unsigned signal_argument) {
    int signal = request_int(request, signal_argument);
    request_require(request, signal >= 0 && signal <= SIGNAL_COUNT, EINVAL);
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
