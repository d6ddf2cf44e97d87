/* The library's own places in the guest, and how a summary calls back into the program.
 *
 * The library has one area at a fixed address. It starts with the hooks: first the continuations, to which
 * the guest's functions return when a summary has called them, and then one for each import, in the
 * program's order. Then comes the data that the guest can point to. Stored
 * states hold these addresses, so the lists below only ever grow at their ends. */
#pragma once

#include "worker/arch/linux.h"
#include "worker/libc/summary.h"

/* X(NAME, function) */
#define CONTINUATIONS(X)                \
    X(STARTING, process_go_on_starting) \
    X(MAIN_RETURNED, process_end_main)  \
    X(EXITING, process_go_on_exiting)   \
    X(SORTING, sort_go_on_merging)      \
    X(SEARCHING, sort_go_on_searching)  \
    X(HANDLER_RETURNED, signal_return)  \
    X(ABORTING, signal_go_on_aborting)

enum continuation {
#define X(NAME, function) CONTINUE_##NAME,
    CONTINUATIONS(X)
#undef X
        CONTINUATION_COUNT
};

#define X(NAME, function) void function(struct machine *machine);
CONTINUATIONS(X)
#undef X
/* The steps at PROGRAM_LIBRARY_START and PROGRAM_LIBRARY_READY, in both modes. */
void process_start_library(struct machine *machine);
void process_lack_call(struct machine *machine);

/* The variables that a program may import. */
enum variable {
    VARIABLE_STDIN,
    VARIABLE_STDOUT,
    VARIABLE_STDERR,
    VARIABLE_ENVIRON,
    VARIABLE_OPTARG,
    VARIABLE_OPTIND,
    VARIABLE_OPTERR,
    VARIABLE_OPTOPT,
    VARIABLE_FULL_NAME,
    VARIABLE_SHORT_NAME,
    VARIABLE_CANARY,
    VARIABLE_COUNT
};

enum {
    HOOK_BYTES = 16,
    FIRST_IMPORT_HOOK = 64,
    HOOK_LIMIT = 1 << 16,
    STREAM_LIMIT = 1024, /* as many as a process has descriptors */
    FILE_BYTES = 256,
    MESSAGE_BYTES = 64,
};

/* Offsets in the area. */
enum {
    DATA_VARIABLES = HOOK_LIMIT * HOOK_BYTES, /* 8 bytes for each */
    DATA_ERRNO = DATA_VARIABLES + 256,
    DATA_CTYPE_POINTERS = DATA_ERRNO + 8, /* 8 bytes for each table */
    DATA_LOCALE_NAME = DATA_ERRNO + 64,
    DATA_FILES = DATA_VARIABLES + 1024,
    DATA_CTYPE_TABLES = DATA_FILES + STREAM_LIMIT * FILE_BYTES,
    DATA_MESSAGES = DATA_CTYPE_TABLES + 8192, /* one for each errno below 255, and one for the others */
    DATA_END = DATA_MESSAGES + 256 * MESSAGE_BYTES,
};

/* The progress of an exit is kept on the stack, just above main's frame, since most paths have already
 * written to that page. The guest may have overrun it, so it counts only once it bears the mark. */
enum { EXIT_MARK = 0, EXIT_STATUS = 8, EXIT_FINALISERS_RUN = 12, EXIT_BYTES = 16 };
#define EXIT_MARK_VALUE UINT64_C(0x9d3c5e17a04bf268)

/* All zero where a summary is bound in a program that runs its real library. */
struct globals {
    uint64_t variables[VARIABLE_COUNT]; /* their addresses */
    uint64_t errno_address;
    uint64_t main, legacy_init, exit_record;
    uint64_t own_environment; /* the array that setenv has allocated, if any */
    uint32_t initialisers_run, handler_count;
    uint32_t stream_count; /* no stream from this number on has been used */
    uint64_t next_option;  /* this and the next two are getopt's */
    uint32_t first_operand, last_operand;
    bool is_started;
    uint8_t slot_digits; /* see number_slot.c; 0 until the path has chosen */
    uint64_t file_mode;  /* the address of Windows' _fmode */
};

/* Values, which may be symbolic, and so lie outside the record. */
#define PRIVATE_KEPT (PRIVATE_GLOBALS + 384) /* registers, for replacement.c */
#define PRIVATE_NEXT_TOKEN (PRIVATE_GLOBALS + 504)

/* Borrowed until the next call of the machine. */
static inline const struct globals *globals_view(struct machine *machine) {
    return access_view(machine, PRIVATE_GLOBALS, sizeof(struct globals));
}
static inline struct globals *globals_edit(struct machine *machine) {
    return access_edit(machine, PRIVATE_GLOBALS, sizeof(struct globals));
}

static inline uint64_t runtime_base_on(const struct arch *arch) {
    return (arch->kernel->addresses.mappings_end - (2 << 20)) & ~((UINT64_C(4) << 20) - 1);
}
uint64_t runtime_base(const struct machine *machine);
/* Ends the path unless libc_start has run. */
void runtime_require(struct machine *machine);
/* These three require it. */
uint64_t runtime_data(struct machine *machine, uint64_t offset);
uint64_t runtime_variable(struct machine *machine, enum variable variable);
uint64_t runtime_continuation(struct machine *machine, enum continuation continuation);

/* Where the stack protector's canary is, or 0 if that is not known. */
uint64_t runtime_canary(struct machine *machine);

/* False if the library has no variable of that name. */
bool runtime_find_variable(const char *name, enum variable *variable);
/* Whether an import is linked as NULL. */
bool runtime_is_absent(const struct import *import);
