/* A state's options, under angr's names. docs/engines.md says what each does. */
#pragma once

#include <stdint.h>

/* The order is stored. Workers heed the first list, and only the library's own engine the second. */
// clang-format off
#define WORKER_OPTIONS(X)                                                                         \
    X(UNICORN) X(BYPASS_UNSUPPORTED_IROP) X(BYPASS_UNSUPPORTED_IRCCALL) X(BYPASS_UNSUPPORTED_IRDIRTY) \
    X(BYPASS_UNSUPPORTED_SYSCALL) X(BYPASS_ERRORED_IRSTMT) X(UNSUPPORTED_BYPASS_ZERO_DEFAULT)   \
    X(SYMBOL_FILL_UNCONSTRAINED_MEMORY)

#define LIBRARY_OPTIONS(X)                                                                        \
    X(LAZY_SOLVES) X(SUPER_FASTPATH) X(CALLLESS) X(DO_RET_EMULATION) X(TRUE_RET_EMULATION_GUARD)  \
    X(NO_SYMBOLIC_JUMP_RESOLUTION) X(NO_IP_CONCRETIZATION) X(TRACK_HISTORY)                       \
    X(TRACK_MEMORY_ACTIONS) X(TRACK_REGISTER_ACTIONS) X(TRACK_TMP_ACTIONS) X(TRACK_JMP_ACTIONS)   \
    X(TRACK_OP_ACTIONS) X(TRACK_CONSTRAINT_ACTIONS)
// clang-format on

enum option_number {
#define X(name) OPTION_NUMBER_##name,
    WORKER_OPTIONS(X) LIBRARY_OPTIONS(X)
#undef X
        OPTION_COUNT
};

enum option_bit {
#define X(name) OPTION_##name = 1 << OPTION_NUMBER_##name,
    WORKER_OPTIONS(X) LIBRARY_OPTIONS(X)
#undef X
#define X(name) | OPTION_##name
        OPTIONS_OF_WORKERS = 0 WORKER_OPTIONS(X),
#undef X
    OPTIONS_BYPASS = OPTIONS_OF_WORKERS & ~OPTION_UNICORN,
    /* What angr calls `resilience`. */
    OPTIONS_RESILIENCE =
        OPTIONS_BYPASS & ~(OPTION_UNSUPPORTED_BYPASS_ZERO_DEFAULT | OPTION_SYMBOL_FILL_UNCONSTRAINED_MEMORY),
};

/* NULL past the last. */
const char *option_name(unsigned number);
/* The bits for a name in either case, which may be "resilience"; 0 if there is no such option. */
uint32_t option_named(const char *name);
