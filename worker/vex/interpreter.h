/* Runs threaded code on the driver's running state. */
#pragma once

#include "worker/vex/trace.h"

/* Blocks by a hash of their address, for jumps to find without the engine's help. */
enum { RECENT_BLOCK_BITS = 12 };
struct recent_blocks {
    struct block *blocks[1 << RECENT_BLOCK_BITS];
};

/* What the processor's mode_slot holds. */
static inline uint8_t block_mode(const struct machine *machine) {
    return machine->arch->mode_slot ? (uint8_t)machine->registers[machine->arch->mode_slot].bits : 0;
}

/* The blocks of one address in two modes never have the same place. */
static inline struct block **recent_block(struct recent_blocks *recent, uint64_t address, uint8_t mode) {
    return &recent->blocks[(mode ^ address ^ address >> RECENT_BLOCK_BITS) % G_N_ELEMENTS(recent->blocks)];
}

/* Runs `block`, and goes on through those that may be chained, until driver->block_limit or a change of
 * phase. */
void interpreter_run(struct driver *driver, struct block *block, struct recent_blocks *recent,
                     struct tracer *tracer);
