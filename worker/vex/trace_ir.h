/* A run of blocks as VEX's intermediate representation. */
#pragma once

#include "worker/state/driver.h"
#include "worker/vex/block.h"

#include <libvex.h>

/* Compiled code finds the driver through VEX's guest state pointer, which points at driver->workspace. */
enum { TRACE_EXIT_OFFSET = 16, TRACE_DRIVER_OFFSET = 24, TRACE_MAX_TEMPORARIES = 64 };

struct trace_step {
    struct block *block;
    struct op *jump; /* by which the trace leaves it */
};

/* Its address is the target of an exit in VEX's terms, whose instruction pointer is at TRACE_EXIT_OFFSET. */
struct trace_exit {
    struct trace *trace, *next; /* its own; and, once known, that of the block to which its JUMP leads */
    struct block *block;
    struct op *op;
    uint32_t blocks, instructions; /* finished before it */
    uint64_t temporaries;          /* those whose bits it has stored, as a set */
    const struct op *hasty; /* the access that has left here, if it wanted a page with nothing symbolic */
};

/* Whether a trace can do the op's work. */
bool trace_ir_supports(const struct op *op, const struct driver *driver);
/* Allocates the result in VEX's arena, and its exits in `arena`. */
IRSB *trace_ir_build(const struct trace_step *steps, size_t count, struct driver *driver, struct trace *trace,
                     struct arena *arena);
