/* A block of threaded code.
 *
 * An op names its operands by their addresses: registers and temporaries in the driver's frame, and constants
 * beside the block. So reading a register costs nothing, and most results are written straight into one. */
#pragma once

#include "worker/vex/builder.h"

#define OP_WIDTHS(X, name) X(name, 1) X(name, 8) X(name, 16) X(name, 32) X(name, 64)

/* Ops other than arithmetic and branches. */
// clang-format off
#define OP_CODES(X)                                                                              \
    X(APPLY)                                    /* an operation at an unusual width */           \
    X(MOVE)                                     /* to = a */                                     \
    X(MOVE_2)                                   /* to = a, and then b = c */                     \
    X(EXTRACT) X(CONCAT) X(SEXT) X(ITE)                                                          \
    X(LOAD_1)                                   /* to = memory[a + b] */                         \
    X(LOAD_BIG_2) X(LOAD_BIG_4) X(LOAD_BIG_8) X(LOAD_2) X(LOAD_4) X(LOAD_8)                      \
    X(STORE_1)                                  /* memory[a + b] = c */                          \
    X(STORE_BIG_2) X(STORE_BIG_4) X(STORE_BIG_8) X(STORE_2) X(STORE_4) X(STORE_8)                \
    X(CALL)                                                                                      \
    X(DECIDE)                                   /* to = a, made concrete by forking */           \
    X(FAULT_IF)                                                                                  \
    X(EXIT_IF)                                  /* skips the JUMP that follows unless a holds */ \
    X(JUMP) X(JUMP_TO) X(SYSTEM_CALL)

/* Each operation has a code for each usual width, and so has a branch on each comparison. A branch is
 * followed by the JUMP that it takes if the comparison holds, and by the one that it takes if not. */
enum op_code {
#define X(name) CODE_##name,
    OP_CODES(X)
#undef X
#define APPLY_CODE(name, width) CODE_##name##_##width,
#define BRANCH_CODE(name, width) CODE_BRANCH_##name##_##width,
#define X(name, ...) OP_WIDTHS(APPLY_CODE, name)
    OPERATIONS_ARITHMETIC(X) OPERATIONS_COMPARISON(X)
#undef X
#define X(name, ...) OP_WIDTHS(BRANCH_CODE, name)
    OPERATIONS_COMPARISON(X)
#undef X
};
// clang-format on

struct op_call {
    helper_function *function;
    uint64_t parameter;
    bool is_pure;
    size_t count;
    const struct value *arguments[];
};

struct op {
    uint16_t code;            /* enum op_code */
    uint16_t offset;          /* of its instruction in the block */
    uint8_t operation, width; /* as in struct node, and so is `shift` */
    union {
        uint8_t shift;
        bool meets_shadows; /* a load or store has met a page with symbolic bytes */
        uint8_t fickleness; /* of a JUMP_TO: near 255 if its target changes every time, and 0 if never */
    };
    uint8_t instructions; /* run by the time that it leaves the block */
    union {
        struct value *to;
        struct block *link; /* the block that a JUMP or JUMP_TO last went to, or NULL */
    };
    struct value *a;
    union {
        struct value *b;
        uint64_t taken; /* how often a JUMP or JUMP_TO has been */
    };
    union {
        struct value *c;
        uint64_t parameter; /* EXTRACT's mask, FAULT_IF's signal, or where a JUMP or SYSTEM_CALL goes on */
        const struct op_call *call;
    };
};

struct block {
    uint64_t address;
    /* Other blocks may go straight on to this one in a memory with this code stamp. 0 if the engine must have
     * a look each time. */
    uint64_t chain_stamp;
    struct trace *trace; /* that starts here, or NULL */
    int32_t warmup;      /* runs until the tracer has a look */
    uint32_t op_count;
    struct op ops[];
};
