/* Machine code to the builder's operations, by way of VEX's intermediate representation. */
#pragma once

#include "worker/vex/builder.h"

enum { LIFT_MAX_BYTES = 400, LIFT_MAX_INSTRUCTIONS = 99 };

#define LIFT_UNSUPPORTED "unsupported instruction"

struct lift_request {
    const struct arch *arch;
    uint64_t address;
    const uint8_t *code; /* from arch_code_address on; no more than `size` bytes are read */
    size_t size;         /* 1 to LIFT_MAX_BYTES */
    unsigned max_instructions;
    bool code_is_writable; /* end the block after an instruction that stores, which may have changed the next
                            */
    /* Asked for each instruction but the first: whether the block must end before it. */
    bool (*stops_at)(void *context, uint64_t address);
    void *context;
    uint8_t mode;          /* what the processor's mode_slot holds */
    struct survey *survey; /* NULL in the fast mode */
};

/* Builds one whole block, and returns how many bytes of code it depends on. An instruction that is invalid
 * faults, and one that Warren cannot run fails, when it is reached. Returns 0, having built nothing, if the
 * first instruction may need more than `size` bytes. */
size_t lift_block(struct builder *builder, const struct lift_request *request);
