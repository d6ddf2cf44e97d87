/* The life of a process: constructors, main, exit handlers and destructors. */
#include "worker/arch/linux.h"
#include "worker/libc/runtime.h"
#include "worker/libc/stream.h"

/* The fields of a registered exit handler. */
enum { HANDLER_FUNCTION = 0, HANDLER_ARGUMENT = 8, HANDLER_WANTS_STATUS = 16, HANDLER_BYTES = 24 };

static struct value array_entry(struct machine *machine, uint64_t array, uint64_t index) {
    return access_load(machine, value_of(array + index * word_bytes(machine)), word_bytes(machine));
}

/* False when there is none of that number. An older program brings a function that runs its own. */
static bool find_initialiser(struct machine *machine, uint64_t number, struct value *function) {
    const struct program_layout *layout = program_layout(machine->program);
    if (number < layout->preinit_count) {
        *function = array_entry(machine, layout->preinit_array, number);
        return true;
    }
    number -= layout->preinit_count;
    uint64_t legacy = globals_view(machine)->legacy_init, first = legacy ? legacy : layout->init;
    if (first && number-- == 0) {
        *function = value_of(first);
        return true;
    }
    if (legacy || number >= layout->init_count) return false;
    *function = array_entry(machine, layout->init_array, number);
    return true;
}

void process_go_on_starting(struct machine *machine) {
    struct kernel_start start = kernel_start(machine);
    struct value arguments[] = {value_of(start.argument_count), value_of(start.arguments),
                                array_entry(machine, runtime_variable(machine, VARIABLE_ENVIRON), 0)};
    struct value function = value_of(globals_view(machine)->main);
    bool is_initialiser = find_initialiser(machine, globals_edit(machine)->initialisers_run++, &function);
    call_enter(machine, function, arguments, G_N_ELEMENTS(arguments),
               runtime_continuation(machine, is_initialiser ? CONTINUE_STARTING : CONTINUE_MAIN_RETURNED));
}

void process_start_library(struct machine *machine) {
    struct kernel_start start = kernel_start(machine);
    struct value arguments[] = {value_of(start.argument_count), value_of(start.arguments),
                                value_of(start.environment)};
    struct value function = value_of(PROGRAM_LIBRARY_READY);
    find_initialiser(machine, globals_edit(machine)->initialisers_run++, &function);
    call_enter(machine, function, arguments, G_N_ELEMENTS(arguments), PROGRAM_LIBRARY_START);
}

void process_lack_call(struct machine *machine) {
    machine_fail(machine, "a library has no code of its own to start in: name a function with --call");
}

static void run_start_main(struct machine *machine) {
    uint64_t record = machine->arch->kernel->has_start_record ? argument_pointer(machine, 5) : 0;
    uint64_t function =
        record ? summary_pointer(machine, array_entry(machine, record, 1)) : argument_pointer(machine, 0);
    uint64_t legacy_init =
        record ? summary_pointer(machine, array_entry(machine, record, 2)) : argument_pointer(machine, 3);
    struct value *stack = &machine->registers[machine->arch->stack_pointer];
    *stack = value_of(machine_concretize(machine, *stack) - EXIT_BYTES);
    struct globals *globals = globals_edit(machine);
    globals->main = function;
    globals->legacy_init = legacy_init;
    globals->exit_record = stack->bits;
    process_go_on_starting(machine);
}

static void call_handler(struct machine *machine, struct value status) {
    uint64_t handler = PRIVATE_HANDLERS + (uint64_t)--globals_edit(machine)->handler_count * HANDLER_BYTES;
    struct value argument = access_peek(machine, handler + HANDLER_ARGUMENT, 8);
    bool wants_status = machine_concretize(machine, access_peek(machine, handler + HANDLER_WANTS_STATUS, 1));
    struct value arguments[] = {wants_status ? status : argument, wants_status ? argument : status};
    call_enter(machine, access_peek(machine, handler + HANDLER_FUNCTION, 8), arguments,
               G_N_ELEMENTS(arguments), runtime_continuation(machine, CONTINUE_EXITING));
}

static noreturn void finish_exit(struct machine *machine, struct value status) {
    stream_flush_all(machine);
    machine_exit(machine, status);
}

/* Destructors come after the handlers that were there before them, and before any that they register. */
void process_go_on_exiting(struct machine *machine) {
    const struct program_layout *layout = program_layout(machine->program);
    uint64_t record = globals_view(machine)->exit_record;
    struct value status = access_peek(machine, record + EXIT_STATUS, 4);
    uint64_t done = machine_concretize(machine, access_peek(machine, record + EXIT_FINALISERS_RUN, 4));
    bool is_finalising = done < layout->fini_count + (layout->fini != 0);
    if (globals_view(machine)->handler_count && (done == 0 || !is_finalising)) {
        call_handler(machine, status);
        return;
    }
    if (!is_finalising) finish_exit(machine, status);
    access_poke(machine, record + EXIT_FINALISERS_RUN, 4, value_of(done + 1));
    struct value function = done < layout->fini_count
                                ? array_entry(machine, layout->fini_array, layout->fini_count - 1 - done)
                                : value_of(layout->fini);
    call_enter(machine, function, NULL, 0, runtime_continuation(machine, CONTINUE_EXITING));
}

static void begin_exit(struct machine *machine, struct value status) {
    uint64_t record = globals_view(machine)->exit_record;
    if (!record) finish_exit(machine, status);
    /* An exit from a destructor leaves out the other destructors. */
    bool is_in_destructor = value_is(access_peek(machine, record + EXIT_MARK, 8), EXIT_MARK_VALUE) &&
                            !value_is(access_peek(machine, record + EXIT_FINALISERS_RUN, 4), 0);
    access_poke(machine, record + EXIT_MARK, 8, value_of(EXIT_MARK_VALUE));
    access_poke(machine, record + EXIT_STATUS, 4, value_extract(machine->pool, status, 0, 32));
    access_poke(machine, record + EXIT_FINALISERS_RUN, 4, value_of(is_in_destructor ? UINT32_MAX : 0));
    process_go_on_exiting(machine);
}

void process_end_main(struct machine *machine) {
    begin_exit(machine, machine->registers[machine->arch->calls.result]);
}

static void run_exit(struct machine *machine) { begin_exit(machine, call_argument(machine, 0)); }

static void run_exit_at_once(struct machine *machine) { machine_exit(machine, call_argument(machine, 0)); }

static void add_handler(struct machine *machine, struct value argument, bool wants_status) {
    runtime_require(machine);
    uint64_t handler = PRIVATE_HANDLERS + (uint64_t)globals_edit(machine)->handler_count++ * HANDLER_BYTES;
    access_poke(machine, handler + HANDLER_FUNCTION, 8, call_argument(machine, 0));
    access_poke(machine, handler + HANDLER_ARGUMENT, 8, argument);
    access_poke(machine, handler + HANDLER_WANTS_STATUS, 1, value_of(wants_status));
    return_zero(machine);
}

static void run_cxa_atexit(struct machine *machine) {
    add_handler(machine, call_argument(machine, 1), false);
}
static void run_on_exit(struct machine *machine) { add_handler(machine, call_argument(machine, 1), true); }

const struct summary process_summaries[] = {
    {"__libc_start_main", run_start_main},
    {"exit", run_exit},
    {"_exit", run_exit_at_once},
    {"_Exit", run_exit_at_once},
    {"__cxa_atexit", run_cxa_atexit},
    {"on_exit", run_on_exit},
    {0},
};
