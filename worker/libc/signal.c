/* Signals, and the ways in which a program aborts. */
#include "worker/libc/runtime.h"
#include "worker/libc/stream.h"
#include "worker/linux/signal_action.h"
#include "worker/linux/task.h"

#include <errno.h>
#include <signal.h>

/* glibc keeps two signals for its threads. */
#define RESERVED_SIGNALS (signal_bit(32) | signal_bit(33))

static bool is_valid(const struct machine *machine, int signal) {
    return signal >= 1 && signal <= signals_of(machine)->count;
}

static bool is_usable(const struct machine *machine, int signal) {
    return is_valid(machine, signal) && !(signal_bit(signal) & RESERVED_SIGNALS);
}

/* `wanted` may be NULL. */
static struct value exchange(struct machine *machine, int signal, struct signal_action *wanted,
                             struct signal_action *old) {
    if (wanted && !machine->arch->kernel->context.trampoline_bytes) {
        wanted->flags |= ACTION_HAS_RESTORER;
        wanted->restorer = runtime_continuation(machine, CONTINUE_HANDLER_RETURNED);
    }
    return value_of((uint64_t) -
                    (is_usable(machine, signal) ? signal_exchange(machine, signal, wanted, old) : EINVAL));
}

static void install(struct machine *machine, uint32_t flags) {
    int signal = argument_number(machine, 0);
    struct signal_action old = {0},
                         wanted = {.handler = machine_concretize(machine, call_argument(machine, 1)),
                                   .flags = flags};
    if (is_usable(machine, signal) && !(flags & SA_NODEFER)) wanted.mask = signal_bit(signal);
    struct value result = exchange(machine, signal, &wanted, &old);
    return_system(machine, kernel_error(result) ? result : value_of(old.handler));
}

static void run_signal(struct machine *machine) { install(machine, SA_RESTART); }
static void run_sysv_signal(struct machine *machine) { install(machine, SA_RESETHAND | SA_NODEFER); }

static void run_sigaction(struct machine *machine) {
    const struct linux_action *layout = &machine->arch->kernel->libc_action;
    uint64_t from = argument_pointer(machine, 1), to = argument_pointer(machine, 2);
    struct value size = value_of(signal_action_bytes(machine, layout));
    struct signal_action wanted = {0}, old = {0};
    if (from) {
        summary_check(machine, from, size, PERMIT_READ);
        wanted = signal_action_load(machine, layout, from);
    }
    struct value result = exchange(machine, argument_number(machine, 0), from ? &wanted : NULL, &old);
    if (to && !kernel_error(result)) {
        summary_check(machine, to, size, PERMIT_WRITE);
        signal_action_store(machine, layout, to, &old);
    }
    return_system(machine, result);
}

void signal_return(struct machine *machine) {
    KERNEL_CALL(machine, KERNEL_SIGRETURN, value_of(0));
    kernel_deliver_signals(machine);
}

static struct value send_to_self(struct machine *machine, struct value signal) {
    return KERNEL_CALL(machine, KERNEL_KILL, value_of(TASK_PROCESS_ID), signal);
}

/* A handler runs as the function returns. */
static void return_and_deliver(struct machine *machine, struct value result) {
    return_system(machine, result);
    kernel_deliver_signals(machine);
}

static void run_raise(struct machine *machine) {
    return_and_deliver(machine, send_to_self(machine, argument_int(machine, 0)));
}

static void run_kill(struct machine *machine) {
    return_and_deliver(machine,
                       KERNEL_CALL(machine, KERNEL_KILL, argument_int(machine, 0), argument_int(machine, 1)));
}

static void run_sigprocmask(struct machine *machine) {
    return_and_deliver(machine, KERNEL_CALL(machine, KERNEL_SIGPROCMASK, argument_int(machine, 0),
                                            argument_word(machine, 1), argument_word(machine, 2),
                                            value_of(signal_set_bytes(machine))));
}

static void run_pause(struct machine *machine) {
    return_and_deliver(machine, KERNEL_CALL(machine, KERNEL_PAUSE, value_of(0)));
}

/* Of glibc's sigset_t, only the kernel's part is used. */
static uint64_t set_argument(struct machine *machine, unsigned permissions) {
    uint64_t address = argument_pointer(machine, 0);
    summary_check(machine, address, value_of(signal_set_bytes(machine)), permissions);
    return address;
}

static void store_set(struct machine *machine, signal_set signals) {
    signal_set_store(machine, set_argument(machine, PERMIT_WRITE), signals);
    return_zero(machine);
}

static void run_sigemptyset(struct machine *machine) { store_set(machine, 0); }
static void run_sigfillset(struct machine *machine) { store_set(machine, ~RESERVED_SIGNALS); }

static void change_set(struct machine *machine, bool adds) {
    int signal = argument_number(machine, 1);
    signal_set signals = signal_set_load(machine, set_argument(machine, PERMIT_READ));
    if (is_usable(machine, signal))
        store_set(machine, adds ? signals | signal_bit(signal) : signals & ~signal_bit(signal));
    else
        return_system(machine, value_of((uint64_t)-EINVAL));
}

static void run_sigaddset(struct machine *machine) { change_set(machine, true); }
static void run_sigdelset(struct machine *machine) { change_set(machine, false); }

static void run_sigismember(struct machine *machine) {
    int signal = argument_number(machine, 1);
    signal_set signals = signal_set_load(machine, set_argument(machine, PERMIT_READ));
    return_system(machine, value_of(is_valid(machine, signal) ? (signals & signal_bit(signal)) != 0
                                                              : (uint64_t)-EINVAL));
}

void signal_go_on_aborting(struct machine *machine) { machine_kill(machine, SIGABRT); }

/* A handler gets its turn. If it returns, the process dies all the same. */
static void run_abort(struct machine *machine) {
    struct signal_action action = {0};
    exchange(machine, SIGABRT, NULL, &action);
    if (action.handler <= HANDLER_IGNORE) signal_go_on_aborting(machine);
    signal_change_mask(machine, MASK_UNBLOCK, signal_bit(SIGABRT));
    send_to_self(machine, value_of(SIGABRT));
    machine_jump(machine, value_of(runtime_continuation(machine, CONTINUE_ABORTING)));
    kernel_deliver_signals(machine);
}

void summary_die(struct machine *machine, const char *message) {
    access_write(machine, PRIVATE_SPARE, message, strlen(message));
    KERNEL_CALL(machine, KERNEL_WRITE, value_of(STREAM_STDERR), value_of(PRIVATE_SPARE),
                value_of(strlen(message)));
    run_abort(machine);
}

static void run_stack_chk_fail(struct machine *machine) {
    summary_die(machine, "*** stack smashing detected ***: terminated\n");
}

static void run_assert_fail(struct machine *machine) {
    char line[16];
    g_snprintf(line, sizeof line, ":%u: ", (unsigned)argument_number(machine, 2));
    uint64_t program = globals_view(machine)->is_started
                           ? load_pointer(machine, runtime_variable(machine, VARIABLE_SHORT_NAME))
                           : 0;
    const struct {
        uint64_t string; /* a part that has none is left out */
        const char *before, *after;
    } parts[] = {{program, "", ": "},
                 {argument_pointer(machine, 1), "", line},
                 {argument_pointer(machine, 3), "", ": "},
                 {argument_pointer(machine, 0), "Assertion `", "' failed.\n"}};
    unsigned stream = stream_standard(machine, STREAM_STDERR);
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        if (!parts[i].string) continue;
        stream_write(machine, stream, text_of_string(machine, parts[i].before));
        stream_write(machine, stream, scan_string(machine, parts[i].string, NO_LIMIT));
        stream_write(machine, stream, text_of_string(machine, parts[i].after));
    }
    stream_flush(machine, stream);
    run_abort(machine);
}

const struct summary signal_summaries[] = {
    {"signal", run_signal},
    {"__sysv_signal", run_sysv_signal},
    {"sigaction", run_sigaction},
    {"raise", run_raise},
    {"kill", run_kill},
    {"sigprocmask", run_sigprocmask},
    {"pause", run_pause},
    {"sigemptyset", run_sigemptyset},
    {"sigfillset", run_sigfillset},
    {"sigaddset", run_sigaddset},
    {"sigdelset", run_sigdelset},
    {"sigismember", run_sigismember},
    {"abort", run_abort},
    {"__stack_chk_fail", run_stack_chk_fail},
    {"__assert_fail", run_assert_fail},
    {0},
};
