/* What system calls and summaries may do to a future. Only the commonest are known. */
#include "worker/arch/linux.h"
#include "worker/graph/future.h"
#include "worker/libc/runtime.h"

enum { MAX_FORMAT = 1024, STACK_ALIGNMENT = 16, NO_ARGUMENT = -1 };

static const char *const ending[] = {"_exit", "_Exit", "abort", "__stack_chk_fail", "__assert_fail", NULL};

/* These write no guest memory but errno and a FILE. */
static const char *const harmless[] = {
    "puts",    "putchar", "fputs",   "fputc",  "putc",    "fwrite",  "fflush",        "perror",
    "write",   "getchar", "fgetc",   "getc",   "strlen",  "strnlen", "strcmp",        "strncmp",
    "memcmp",  "strchr",  "strrchr", "strstr", "memchr",  "strspn",  "strcspn",       "strcasecmp",
    "toupper", "tolower", "atoi",    "atol",   "isalpha", "isdigit", "__ctype_b_loc", "__errno_location",
    NULL};

/* These do as little besides, if their format has no %n, or but for one buffer. */
static const struct writer {
    const char *name;
    int format, buffer, size; /* arguments */
} writers[] = {
    {"printf", 0, NO_ARGUMENT, NO_ARGUMENT},
    {"fprintf", 1, NO_ARGUMENT, NO_ARGUMENT},
    {"__printf_chk", 1, NO_ARGUMENT, NO_ARGUMENT},
    {"__fprintf_chk", 2, NO_ARGUMENT, NO_ARGUMENT},
    {"snprintf", 2, 0, 1},
    {"read", NO_ARGUMENT, 1, 2},
    {"fgets", NO_ARGUMENT, 0, 1},
    {"memcpy", NO_ARGUMENT, 0, 2},
    {"memmove", NO_ARGUMENT, 0, 2},
    {"memset", NO_ARGUMENT, 0, 2},
    {"strncpy", NO_ARGUMENT, 0, 2},
};

static struct maybe above(struct maybe address, uint64_t bytes) {
    return address.is_known ? known(address.bits + bytes) : UNKNOWN;
}

static bool pushes_return(const struct arch *arch) { return arch->calls.link == ARCH_NO_SLOT; }

/* Where arguments are on the stack, it is known only for a processor that has none in registers. */
static struct maybe argument(const struct future *future, int index) {
    const struct arch *arch = future->machine->arch;
    if (index < arch->calls.argument_count) return future->registers[arch->calls.arguments[index]];
    if (arch->calls.argument_count || !pushes_return(arch)) return UNKNOWN;
    return future_load(future,
                       above(future->registers[arch->stack_pointer], (index + UINT64_C(1)) * arch->word_size),
                       arch->word_size);
}

static struct future *after_call(const struct future *future, GPtrArray *next) {
    const struct arch *arch = future->machine->arch;
    struct future *after = future_copy(future);
    for (unsigned slot = 0; slot < arch->register_count; slot++)
        if (slot != arch->stack_pointer && slot != arch->thread_pointer && slot != arch->calls.link &&
            !(arch->mode_slot && slot == arch->mode_slot) &&
            !memchr(arch->calls.saved, (int)slot, arch->calls.saved_count))
            after->registers[slot] = UNKNOWN;
    g_ptr_array_add(next, after);
    return after;
}

static bool overwrite(struct future *future, struct maybe buffer, struct maybe size) {
    return size.is_known && future_store(future, buffer, size.bits, UNKNOWN);
}

bool future_call_kernel(const struct future *future, GPtrArray *next) {
    const struct linux_calls *calls = &future->machine->arch->kernel->calls;
    struct maybe number = future->registers[calls->number];
    if (!number.is_known) return false;
    switch (linux_call_numbered(calls, number.bits).call) {
    case KERNEL_EXIT: return true;
    case KERNEL_WRITE: after_call(future, next); return true;
    case KERNEL_READ:
        return overwrite(after_call(future, next), future->registers[calls->arguments[1]],
                         future->registers[calls->arguments[2]]);
    default: return false;
    }
}

static bool only_prints(const struct future *future, struct maybe format) {
    bool is_in_conversion = false;
    for (uint64_t i = 0; i < MAX_FORMAT; i++) {
        struct maybe byte = future_load(future, above(format, i), 1);
        if (!byte.is_known || (is_in_conversion && byte.bits == 'n')) return false;
        if (!byte.bits) return true;
        is_in_conversion =
            is_in_conversion ? !strchr("%cdiouxXspeEfFgGaAm", (int)byte.bits) : byte.bits == '%';
    }
    return false;
}

static bool return_from(const struct future *future, GPtrArray *next) {
    struct machine *machine = future->machine;
    const struct arch *arch = machine->arch;
    struct future *after = after_call(future, next);
    struct maybe *stack = &after->registers[arch->stack_pointer];
    if (!overwrite(after, known(globals_view(machine)->errno_address), known(sizeof(int32_t))) ||
        !overwrite(after, known(runtime_data(machine, DATA_FILES)),
                   known((uint64_t)STREAM_LIMIT * FILE_BYTES)))
        return false;
    struct maybe target = pushes_return(arch) ? future_load(after, *stack, arch->word_size)
                                              : after->registers[arch->calls.link];
    if (pushes_return(arch)) *stack = above(*stack, arch->word_size);
    after->address = target.bits;
    return target.is_known;
}

static bool run_writer(const struct future *future, const struct writer *writer, GPtrArray *next) {
    if (writer->format != NO_ARGUMENT && !only_prints(future, argument(future, writer->format))) return false;
    struct future *written = future_copy(future);
    bool is_known = (writer->buffer == NO_ARGUMENT ||
                     overwrite(written, argument(future, writer->buffer), argument(future, writer->size))) &&
                    return_from(written, next);
    future_free(written);
    return is_known;
}

/* As call_enter. */
static bool call_finaliser(struct future *call, struct maybe function) {
    const struct arch *arch = call->machine->arch;
    struct maybe *stack = &call->registers[arch->stack_pointer];
    struct maybe back = known(runtime_continuation(call->machine, CONTINUE_EXITING));
    if (!function.is_known || !stack->is_known) return false;
    call->address = function.bits;
    call->calls = NULL;
    stack->bits = (stack->bits - arch->calls.stack_offset) & ~(uint64_t)(STACK_ALIGNMENT - 1);
    if (arch->calls.callee) call->registers[arch->calls.callee] = function;
    if (!pushes_return(arch)) {
        call->registers[arch->calls.link] = back;
        return true;
    }
    stack->bits -= arch->word_size;
    return future_store(call, *stack, arch->word_size, back);
}

/* As process_go_on_exiting, for a program with no exit handlers. */
static bool run_exit(const struct future *future, bool begins, GPtrArray *next) {
    struct machine *machine = future->machine;
    const struct program_layout *layout = program_layout(machine->program);
    uint64_t word = machine->arch->word_size, record = globals_view(machine)->exit_record;
    struct maybe mark = future_load(future, known(record + EXIT_MARK), 8);
    struct maybe done = begins ? known(0) : future_load(future, known(record + EXIT_FINALISERS_RUN), 4);
    if (globals_view(machine)->handler_count || !record || !done.is_known ||
        (begins && (!mark.is_known || mark.bits == EXIT_MARK_VALUE)))
        return false;
    if (done.bits >= layout->fini_count + (layout->fini != 0)) return true;
    struct future *call = after_call(future, next);
    uint64_t entry = layout->fini_array + (layout->fini_count - 1 - done.bits) * word;
    return overwrite(call, known(record), known(EXIT_BYTES)) &&
           future_store(call, known(record + EXIT_FINALISERS_RUN), 4, known(done.bits + 1)) &&
           call_finaliser(call, done.bits < layout->fini_count
                                    ? future_load(call, known(entry), (unsigned)word)
                                    : known(layout->fini));
}

bool future_run_summary(const struct future *future, const struct summary *summary, GPtrArray *next) {
    if (!globals_view(future->machine)->is_started) return false;
    if (g_strv_contains(ending, summary->name)) return true;
    if (g_strv_contains(harmless, summary->name)) return return_from(future, next);
    if (strcmp(summary->name, "exit") == 0 || summary->run == process_end_main ||
        summary->run == process_go_on_exiting)
        return run_exit(future, summary->run != process_go_on_exiting, next);
    for (const struct writer *writer = writers; writer < writers + G_N_ELEMENTS(writers); writer++)
        if (strcmp(writer->name, summary->name) == 0) return run_writer(future, writer, next);
    return false;
}
