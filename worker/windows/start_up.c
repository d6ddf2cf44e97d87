/* The start-up and the exit of the C runtime, and its variables. */
#include "worker/windows/api.h"

enum { SIGNAL_INTERRUPT = 2, SIGNAL_TERMINATE = 15, SIGNAL_BREAK = 21 };

static void set_variable(struct machine *machine, uint64_t offset, uint64_t number) {
    store_word(machine, windows_data(machine, offset), value_of(number));
}

void windows_start_runtime(struct machine *machine) {
    struct kernel_start start = kernel_start(machine);
    set_variable(machine, WINDOWS_ARGC, start.argument_count);
    set_variable(machine, WINDOWS_ARGV, start.arguments);
    set_variable(machine, WINDOWS_INITIAL_ENVIRONMENT, start.environment);
    set_variable(machine, WINDOWS_LONGEST_CHARACTER, 1);
    access_poke(machine, PRIVATE_WINDOWS_SEED, 4, value_of(1));
    globals_edit(machine)->exit_record = windows_data(machine, WINDOWS_EXIT_RECORD);
    globals_edit(machine)->file_mode = windows_data(machine, WINDOWS_FILE_MODE);
}

/* X(name, the function that gives its address, offset) */
#define VARIABLES(X)                                         \
    X(__argc, __p___argc, WINDOWS_ARGC)                      \
    X(__argv, __p___argv, WINDOWS_ARGV)                      \
    X(__initenv, __p___initenv, WINDOWS_INITIAL_ENVIRONMENT) \
    X(_environ, __p__environ, WINDOWS_INITIAL_ENVIRONMENT)   \
    X(_acmdln, __p__acmdln, WINDOWS_COMMAND_LINE)            \
    X(_commode, __p__commode, WINDOWS_COMMIT_MODE)           \
    X(_fmode, __p__fmode, WINDOWS_FILE_MODE)                 \
    X(_pctype, __p__pctype, WINDOWS_CLASSES_POINTER)         \
    X(__mb_cur_max, __p___mb_cur_max, WINDOWS_LONGEST_CHARACTER)

uint64_t windows_variable(struct machine *machine, const char *name) {
#define X(variable, function, offset) \
    if (strcmp(name, #variable) == 0) return windows_data(machine, offset);
    VARIABLES(X)
#undef X
    return strcmp(name, "_iob") == 0 ? runtime_data(machine, DATA_FILES) : 0;
}

#define X(variable, function, offset)                                  \
    static void locate##variable(struct machine *machine) {            \
        call_return(machine, value_of(windows_data(machine, offset))); \
    }
VARIABLES(X)
#undef X

static void note_wildcards(struct machine *machine, bool expands) {
    if (expands && kernel_start(machine).argument_count > 1)
        machine_assume(machine, "no argument is a wildcard that matches a file");
}

static void run_getmainargs(struct machine *machine) {
    struct kernel_start start = kernel_start(machine);
    note_wildcards(machine, argument_number(machine, 3));
    access_store(machine, argument_word(machine, 0), 4, value_of(start.argument_count));
    store_word(machine, argument_pointer(machine, 1), value_of(start.arguments));
    store_word(machine, argument_pointer(machine, 2), value_of(start.environment));
    return_zero(machine);
}

static void run_configure_argv(struct machine *machine) {
    enum { EXPANDED = 2 };
    note_wildcards(machine, argument_number(machine, 0) == EXPANDED);
    return_zero(machine);
}

static void run_get_environment(struct machine *machine) {
    call_return(machine, value_of(kernel_start(machine).environment));
}

static void run_set_fmode(struct machine *machine) {
    set_variable(machine, WINDOWS_FILE_MODE, (uint32_t)argument_number(machine, 0));
    return_zero(machine);
}

static struct initialisers *innermost(struct machine *machine) {
    struct windows_record *record = windows_record(machine);
    if (record->depth - 1 >= WINDOWS_MAX_NESTING) summary_decline(machine, "_initterm nested like this");
    return &record->initialisers[record->depth - 1];
}

/* Calls the next function of the table, unless there is none or `error` is set. */
static void initialise(struct machine *machine, struct value error) {
    struct initialisers table = *innermost(machine);
    uint64_t function = 0;
    bool has_failed = table.checks_results && machine_decide(machine, exceeds(machine, error, 0));
    for (; !has_failed && !function && table.next < table.end; table.next += word_bytes(machine))
        function = load_pointer(machine, table.next);
    *innermost(machine) = table;
    machine->registers[machine->arch->stack_pointer] = value_of(table.stack);
    if (function) {
        call_enter(machine, value_of(function), NULL, 0, windows_continuation(machine, WINDOWS_INITIALISING));
        return;
    }
    windows_record(machine)->depth--;
    call_return(machine, has_failed ? error : value_of(0));
}

void windows_go_on_initialising(struct machine *machine) {
    initialise(machine, value_extract(machine->pool, *windows_result(machine), 0, 32));
}

static void begin_table(struct machine *machine, bool checks_results) {
    struct initialisers table = {.next = argument_pointer(machine, 0), .checks_results = checks_results};
    table.end = machine_concretize(machine, call_argument(machine, 1));
    table.stack = machine_concretize(machine, machine->registers[machine->arch->stack_pointer]);
    windows_record(machine)->depth++;
    *innermost(machine) = table;
    initialise(machine, value_of(0));
}

static void run_initterm(struct machine *machine) { begin_table(machine, false); }
static void run_initterm_e(struct machine *machine) { begin_table(machine, true); }

static void run_atexit(struct machine *machine) { windows_forward(machine, "__cxa_atexit"); }

static void run_onexit(struct machine *machine) {
    struct value function = call_argument(machine, 0);
    run_atexit(machine);
    *windows_result(machine) = function;
}

static void run_exit_at_once(struct machine *machine) { windows_forward(machine, "_exit"); }
static void run_abort(struct machine *machine) { windows_forward(machine, "abort"); }

/* Only signals from outside, which never come, may have handlers. */
static void run_signal(struct machine *machine) {
    unsigned signal = argument_number(machine, 0);
    uint64_t handler = machine_concretize(machine, call_argument(machine, 1));
    bool is_external = signal == SIGNAL_INTERRUPT || signal == SIGNAL_TERMINATE || signal == SIGNAL_BREAK;
    if (signal >= WINDOWS_SIGNAL_COUNT || (handler && !is_external))
        summary_decline(machine, "a handler for this signal");
    uint64_t old = windows_record(machine)->handlers[signal];
    windows_record(machine)->handlers[signal] = handler;
    call_return(machine, value_of(old));
}

const struct summary windows_start_up_summaries[] = {
#define X(variable, function, offset) {#function, locate##variable},
    VARIABLES(X)
#undef X
        {"__getmainargs", run_getmainargs},
    {"_configure_narrow_argv", run_configure_argv},
    {"_initialize_narrow_environment", return_zero},
    {"_get_initial_narrow_environment", run_get_environment},
    {"__set_app_type", return_zero},
    {"_set_app_type", return_zero},
    {"__setusermatherr", return_zero},
    {"_set_new_mode", return_zero},
    {"_set_invalid_parameter_handler", return_zero},
    {"_set_fmode", run_set_fmode},
    {"_lock", return_zero},
    {"_unlock", return_zero},
    {"_initterm", run_initterm},
    {"_initterm_e", run_initterm_e},
    {"atexit", run_atexit},
    {"_crt_atexit", run_atexit},
    {"_onexit", run_onexit},
    {"exit", NULL},
    {"_exit", run_exit_at_once},
    {"_Exit", run_exit_at_once},
    {"abort", NULL},
    {"_assert", run_abort},
    {"_wassert", run_abort},
    {"signal", run_signal},
    {0},
};
