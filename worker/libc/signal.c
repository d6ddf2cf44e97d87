/* Signals, and the ways in which a program aborts. */
#include "worker/libc/runtime.h"
#include "worker/libc/stream.h"

#include <errno.h>
#include <signal.h>

enum {
    HAS_RESTORER = 0x04000000,
    HANDLER_IGNORE = 1,
    KERNEL_MASK_BYTES = 8,
    SET_BYTES = 128, /* glibc's sigset_t, of which only the kernel's part is used */
    LAST_SIGNAL = 64,
    FIRST_RESERVED = 32, /* glibc keeps two signals for its threads */
};

#define RESERVED_SIGNALS (UINT64_C(3) << (FIRST_RESERVED - 1))

struct action {
    uint64_t handler, flags, mask;
};

static uint64_t signal_bit(int signal) { return UINT64_C(1) << (signal - 1); }

static bool is_usable(int signal) {
    return signal >= 1 && signal <= LAST_SIGNAL && !(signal_bit(signal) & RESERVED_SIGNALS);
}

static uint64_t load_number(struct machine *machine, uint64_t address, unsigned size) {
    return machine_concretize(machine, access_load(machine, value_of(address), size));
}

/* Either action may be NULL. The kernel's structure is a word each of handler, flags and restorer, and a
 * mask. */
static struct value exchange(struct machine *machine, int signal, const struct action *wanted,
                             struct action *old) {
    uint64_t word = word_bytes(machine), record = PRIVATE_SPARE;
    if (!is_usable(signal)) return value_of((uint64_t)-EINVAL);
    if (wanted) {
        access_poke(machine, record, word, value_of(wanted->handler));
        access_poke(machine, record + word, word, value_of(wanted->flags | HAS_RESTORER));
        access_poke(machine, record + 2 * word, word,
                    value_of(runtime_continuation(machine, CONTINUE_HANDLER_RETURNED)));
        access_poke(machine, record + 3 * word, KERNEL_MASK_BYTES, value_of(wanted->mask));
    }
    struct value result =
        KERNEL_CALL(machine, KERNEL_SIGACTION, value_of(signal), value_of(wanted ? record : 0),
                    value_of(record), value_of(KERNEL_MASK_BYTES));
    if (old)
        *old = (struct action){access_peek(machine, record, word).bits,
                               access_peek(machine, record + word, word).bits,
                               access_peek(machine, record + 3 * word, KERNEL_MASK_BYTES).bits};
    return result;
}

static void install(struct machine *machine, uint32_t flags) {
    int signal = argument_number(machine, 0);
    struct action old = {0}, wanted = {machine_concretize(machine, call_argument(machine, 1)), flags, 0};
    if (is_usable(signal) && !(flags & SA_NODEFER)) wanted.mask = signal_bit(signal);
    struct value result = exchange(machine, signal, &wanted, &old);
    return_system(machine, kernel_error(result) ? result : value_of(old.handler));
}

static void run_signal(struct machine *machine) { install(machine, SA_RESTART); }
static void run_sysv_signal(struct machine *machine) { install(machine, SA_RESETHAND | SA_NODEFER); }

/* glibc's structure is the handler, a set, and the flags. */
static void run_sigaction(struct machine *machine) {
    uint64_t from = argument_pointer(machine, 1), to = argument_pointer(machine, 2),
             word = word_bytes(machine);
    struct action wanted = {0}, old = {0};
    if (from)
        wanted = (struct action){load_number(machine, from, word),
                                 load_number(machine, from + word + SET_BYTES, 4),
                                 load_number(machine, from + word, KERNEL_MASK_BYTES)};
    struct value result = exchange(machine, argument_number(machine, 0), from ? &wanted : NULL, &old);
    if (to && !kernel_error(result)) {
        store_word(machine, to, value_of(old.handler));
        access_store(machine, value_of(to + word), KERNEL_MASK_BYTES, value_of(old.mask));
        access_store(machine, value_of(to + word + SET_BYTES), 4, value_of(old.flags));
    }
    return_system(machine, result);
}

void signal_return(struct machine *machine) {
    KERNEL_CALL(machine, KERNEL_SIGRETURN, value_of(0));
    kernel_deliver_signals(machine);
}

static struct value send_to_self(struct machine *machine, struct value signal) {
    return KERNEL_CALL(machine, KERNEL_KILL, KERNEL_CALL(machine, KERNEL_GETPID, value_of(0)), signal);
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
                                            value_of(KERNEL_MASK_BYTES)));
}

static void run_pause(struct machine *machine) {
    return_and_deliver(machine, KERNEL_CALL(machine, KERNEL_PAUSE, value_of(0)));
}

static void store_set(struct machine *machine, uint64_t signals) {
    access_store(machine, argument_word(machine, 0), KERNEL_MASK_BYTES, value_of(signals));
    return_zero(machine);
}

static void run_sigemptyset(struct machine *machine) { store_set(machine, 0); }
static void run_sigfillset(struct machine *machine) { store_set(machine, ~RESERVED_SIGNALS); }

static void change_set(struct machine *machine, bool adds) {
    int signal = argument_number(machine, 1);
    uint64_t signals = load_number(machine, argument_pointer(machine, 0), KERNEL_MASK_BYTES);
    if (is_usable(signal))
        store_set(machine, adds ? signals | signal_bit(signal) : signals & ~signal_bit(signal));
    else
        return_system(machine, value_of((uint64_t)-EINVAL));
}

static void run_sigaddset(struct machine *machine) { change_set(machine, true); }
static void run_sigdelset(struct machine *machine) { change_set(machine, false); }

static void run_sigismember(struct machine *machine) {
    int signal = argument_number(machine, 1);
    uint64_t signals = load_number(machine, argument_pointer(machine, 0), KERNEL_MASK_BYTES);
    bool is_valid = signal >= 1 && signal <= LAST_SIGNAL;
    return_system(machine, value_of(is_valid ? (signals & signal_bit(signal)) != 0 : (uint64_t)-EINVAL));
}

void signal_go_on_aborting(struct machine *machine) { machine_kill(machine, SIGABRT); }

/* A handler gets its turn. If it returns, the process dies all the same. */
static void run_abort(struct machine *machine) {
    struct action action = {0};
    exchange(machine, SIGABRT, NULL, &action);
    if (action.handler <= HANDLER_IGNORE) signal_go_on_aborting(machine);
    access_poke(machine, PRIVATE_SPARE, KERNEL_MASK_BYTES, value_of(signal_bit(SIGABRT)));
    KERNEL_CALL(machine, KERNEL_SIGPROCMASK, value_of(SIG_UNBLOCK), value_of(PRIVATE_SPARE), value_of(0),
                value_of(KERNEL_MASK_BYTES));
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
