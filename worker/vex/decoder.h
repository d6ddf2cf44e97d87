/* VEX's front ends, asked for one instruction at a time.
 *
 * That is the IR of LibVEX_Lift at optimisation level 0, before it is checked and flattened, which is most of
 * that function's time. It also lets a processor's own code replace or correct any single instruction. VEX
 * has one global state, so only one thread of a process may decode. */
#pragma once

#include "worker/arch/arch.h"

#include <glib.h>
#include <libvex.h>

enum {
    DECODER_WINDOW = 48,   /* VEX may read this many bytes, however short the instruction is */
    DECODER_LOOKBACK = 18, /* and this many before a Thumb instruction, in search of an IT */
    DECODER_INSTRUCTION_POINTER = ARCH_NO_SLOT - 1,
};

struct decoded {
    const IRSB *ir; /* borrowed until the next decoding */
    unsigned length;
    IRJumpKind jump; /* Ijk_INVALID if the next instruction follows */
};

/* False if VEX does not know the instruction, or panics over it. */
bool decoder_decode(struct decoded *decoded, const struct arch *arch, uint64_t address,
                    const uint8_t code[DECODER_WINDOW]);

/* For VEX's back end: calls `use` with VEX started and its arena empty. False if VEX panics. */
bool decoder_use_vex(bool (*use)(void *context), void *context);

/* Appends to `text` what `print`, which calls VEX's ppIR functions, writes. */
void decoder_print(GString *text, void (*print)(const void *object), const void *object);

/* Where each byte of VEX's register file lives. */
struct register_byte {
    uint8_t slot; /* or ARCH_NO_SLOT, or DECODER_INSTRUCTION_POINTER */
    uint8_t position;
};

/* Indexed by VEX's offset, and borrowed for good. */
const struct register_byte *decoder_layout(const struct arch *arch);
