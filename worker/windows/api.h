/* What the summaries of Windows are written with.
 *
 * Each file of them ends in a table, whose rows have addresses in the area of libc/runtime.h. Stored states
 * hold those, so a table only ever grows at its end. */
#pragma once

#include "worker/libc/runtime.h"
#include "worker/loader/pe.h"

/* X(name, whether it is kernel32's and not the C runtime's) */
#define WINDOWS_TABLES(X) X(kernel32, true) X(start_up, false) X(stdio, false) X(stdlib, false)

/* Each ends with a row that has no name. A row with no function is the summary of libc/ with that name, less
 * any underscore before it. */
#define X(name, is_kernel) extern const struct summary windows_##name##_summaries[];
WINDOWS_TABLES(X)
#undef X

enum windows_continuation { WINDOWS_STARTING, WINDOWS_INITIALISING, WINDOWS_CONTINUATION_COUNT };
void windows_go_on_starting(struct machine *machine);
void windows_go_on_initialising(struct machine *machine);
uint64_t windows_continuation(struct machine *machine, enum windows_continuation continuation);

/* Offsets in the data that the guest can point to. A variable has 8 bytes. */
enum {
    WINDOWS_TEB = 0,
    WINDOWS_PEB = 0x2000,
    WINDOWS_ARGC = 0x3000,
    WINDOWS_ARGV = WINDOWS_ARGC + 8,
    WINDOWS_INITIAL_ENVIRONMENT = WINDOWS_ARGV + 8,
    WINDOWS_COMMAND_LINE = WINDOWS_INITIAL_ENVIRONMENT + 8,
    WINDOWS_COMMIT_MODE = WINDOWS_COMMAND_LINE + 8,
    WINDOWS_FILE_MODE = WINDOWS_COMMIT_MODE + 8,
    WINDOWS_LONGEST_CHARACTER = WINDOWS_FILE_MODE + 8,
    WINDOWS_CLASSES_POINTER = WINDOWS_LONGEST_CHARACTER + 8,
    WINDOWS_TLS_BLOCKS = WINDOWS_CLASSES_POINTER + 8,
    WINDOWS_EXIT_RECORD = WINDOWS_TLS_BLOCKS + 8,
    WINDOWS_TEXTS = 0x3080,
    WINDOWS_CONVENTIONS = 0x3100,
    WINDOWS_CLASSES = 0x3400, /* the entry of character 0 */
    WINDOWS_NAME = 0x4000,    /* means nothing once a step has ended */
    WINDOWS_LINE_END = 0x7000,
    /* Nothing is mapped from here on. Each page stands for something that is not modelled. */
    WINDOWS_ARGUMENTS = WINDOWS_LINE_END,
    WINDOWS_STRUCTURES = WINDOWS_ARGUMENTS + PAGE_BYTES,
    WINDOWS_MODULES = WINDOWS_STRUCTURES + PAGE_BYTES, /* one for each enum pe_library */
    WINDOWS_END = WINDOWS_MODULES + (PE_LIBRARY_UCRT + 1) * PAGE_BYTES,
};

static inline uint64_t windows_data(struct machine *machine, uint64_t offset) {
    return runtime_base(machine) + (UINT64_C(2) << 20) + offset;
}

enum { WINDOWS_MAX_NESTING = 8, WINDOWS_SIGNAL_COUNT = 23 };

struct windows_record {
    uint64_t first_stack, calls_made; /* while it starts */
    uint64_t exception_filter, tls_slots;
    uint64_t depth;
    struct initialisers {
        uint64_t next, end, stack;
        uint64_t checks_results;
    } initialisers[WINDOWS_MAX_NESTING];
    uint64_t handlers[WINDOWS_SIGNAL_COUNT];
};

#define PRIVATE_WINDOWS (PRIVATE_LIBC + (UINT64_C(5) << 38))
#define PRIVATE_WINDOWS_SEED (PRIVATE_WINDOWS + PAGE_BYTES / 2) /* rand's, which may be symbolic */

/* Borrowed until the next call of the machine. */
static inline struct windows_record *windows_record(struct machine *machine) {
    return access_edit(machine, PRIVATE_WINDOWS, sizeof(struct windows_record));
}

const struct pe *windows_pe(const struct machine *machine);
/* The address of a function or variable of that library; 0 if it is not modelled. */
uint64_t windows_export(struct machine *machine, enum pe_library library, const char *name);
/* The same for the C runtime's variables alone. */
uint64_t windows_variable(struct machine *machine, const char *name);
noreturn void windows_refuse_import(struct machine *machine, const char *library, const char *name);

/* The parts of windows_start. */
void windows_link(struct machine *machine);
void windows_start_runtime(struct machine *machine);
void windows_start_classes(struct machine *machine);

/* Runs the summary of libc/ with that name, which takes the present call's arguments and returns from it. */
void windows_forward(struct machine *machine, const char *name);
static inline struct value *windows_result(struct machine *machine) {
    return &machine->registers[machine->arch->calls.result];
}
/* Windows takes no notice of case, or of which way a slash leans. If the name that an argument points to is
 * that of one of `inputs` in this sense, the argument comes to point to that input's spelling. */
void windows_respell(struct machine *machine, unsigned argument, Pb__Input *const *inputs, size_t count);
