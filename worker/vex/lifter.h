/* What the parts of the lifter share.
 *
 *   lift.c          the loop over a block's instructions, and how the block ends
 *   translate.c     VEX's statements and expressions
 *   lower_*.c       VEX's operations, a table for each family
 *   x86_*.c, arm_*.c and so on
 *                   one processor family each: VEX's calls to its own helpers, and the instructions that VEX
 * gets wrong or does not know */
#pragma once

#include "worker/vex/decoder.h"
#include "worker/vex/lift.h"

enum { OPERAND_MAX_WORDS = 4 };

/* A value of the IR. */
struct operand {
    unsigned width;                       /* in bits; 0 for what Warren does not model */
    struct word words[OPERAND_MAX_WORDS]; /* lowest first */
};

struct ending {
    enum { ENDING_NONE, ENDING_JUMP, ENDING_BRANCH, ENDING_SYSTEM_CALL } kind;
    struct word word;          /* a jump's target, or a branch's condition */
    uint64_t taken, otherwise; /* of a branch */
};

struct lifter;

/* Stands for one of the helpers that VEX's IR calls. */
typedef struct operand call_lowering(struct lifter *lifter, IRExpr *const *arguments, unsigned parameter);

struct known_call {
    const char *name; /* VEX's, after the first underscore; NULL ends a table */
    call_lowering *lower;
    unsigned parameter;
};

/* What the lifter needs to know of a processor family, beyond worker/arch. */
struct processor {
    /* Calls lifter_begin and, if that agrees, builds the instruction. */
    void (*lift_instruction)(struct lifter *lifter, const uint8_t code[DECODER_WINDOW]);
    const struct known_call *calls;
    /* May replace any operation; returns false to leave it to the tables. May be NULL. */
    bool (*lower_operation)(struct lifter *lifter, IROp operation, const struct operand *arguments,
                            struct operand *result);
    uint64_t default_nan; /* the double that stands for the NaN in VEX's constants */
    /* These may stand in for any field of VEX's register file, and return false to leave it to the slots.
     * They may be NULL. */
    bool (*get_field)(struct lifter *lifter, unsigned offset, unsigned width, struct operand *result);
    bool (*put_field)(struct lifter *lifter, unsigned offset, struct operand data);
};

extern const struct processor processor_x86, processor_mips, processor_s390x;
extern const struct processor processor_aarch64, processor_arm, processor_ppc64;

struct lifter {
    struct builder *builder;
    const struct lift_request *request;
    const struct arch *arch;
    const struct processor *processor;
    struct ending ending;
    struct survey *survey; /* survey.h; NULL in the fast mode */

    /* The rest describes the current instruction. */
    uint64_t address, next;
    size_t available;                       /* bytes of code from `address` on */
    const void *instruction;                /* the processor's own description */
    const struct register_byte *layout;     /* of the front end that decoded it */
    unsigned (*rename_slot)(unsigned slot); /* NULL unless that front end is another processor's */
    struct operand target;                  /* what the IR has put into the instruction pointer */
    struct operand *temporaries;
    const IRTypeEnv *types;    /* of the temporaries */
    unsigned rounding_slot;    /* if not ARCH_NO_SLOT, it rounds float arithmetic, whatever the IR says */
    unsigned vector_alignment; /* if not 0, a vector in memory that is not so aligned faults */
    bool stored, put_flags;
};

/* Starts an instruction. False, with nothing built, if it is longer than the code at hand. */
bool lifter_begin(struct lifter *lifter, unsigned length);
static inline bool lifter_stops_at(const struct lifter *lifter, uint64_t address) {
    return lifter->request->stops_at && lifter->request->stops_at(lifter->request->context, address);
}
/* The instruction faults, or fails with a static message, and the block ends. */
void lifter_fault(struct lifter *lifter, int signal);
void lifter_fail(struct lifter *lifter, const char *message);
void lifter_unsupported(struct lifter *lifter);
/* A value that Warren cannot compute: the instruction fails, unless the state has this BYPASS_ option. */
struct operand lifter_bypass(struct lifter *lifter, unsigned option, unsigned width);
/* As machine_assume, with a static text, if the truth value can hold. */
void lifter_assume_if(struct lifter *lifter, struct word condition, const char *assumption);
/* A status register, with the float exception flags that `mask` picks out in it. */
struct word lifter_with_float_flags(struct lifter *lifter, struct word status, uint32_t mask);
/* A counter of time in a slot of 64 bits. It moves only when it is read, so that it is the same on every
 * worker and a wait for it ends. */
struct word lifter_read_clock(struct lifter *lifter, unsigned slot);

/* For instructions of 32 bits: those whose bits under `mask` are `match` are built by a function, which may
 * return false, with nothing built, to pass. A mask of 0 ends a table. */
struct encoding {
    uint32_t mask, match;
    bool (*build)(struct lifter *lifter, uint32_t bits);
};

/* False if no row has built it. */
bool lifter_build_encoding(struct lifter *lifter, const struct encoding *table, uint32_t bits);
/* An instruction that is one aligned, little-endian word: by the table, or else by VEX. As lifter_begin. */
bool lifter_lift_word(struct lifter *lifter, const struct encoding *table, const uint8_t *code);
/* For those tables. */
bool lifter_build_nothing(struct lifter *lifter, uint32_t bits);
bool lifter_build_illegal(struct lifter *lifter, uint32_t bits);
bool lifter_build_trap(struct lifter *lifter, uint32_t bits);
bool lifter_build_unsupported(struct lifter *lifter, uint32_t bits);

/* Builds the instruction, which has begun, as VEX decodes `code`. */
void translate_code(struct lifter *lifter, const uint8_t code[DECODER_WINDOW]);
void translate_instruction(struct lifter *lifter, const struct decoded *decoded);
struct operand translate_expression(struct lifter *lifter, const IRExpr *expression);
struct operand lifter_load(struct lifter *lifter, struct word address, unsigned width);
void lifter_store(struct lifter *lifter, struct word address, struct operand data);
/* Changes some bits of a register, and keeps the others. */
void lifter_put_bits(struct lifter *lifter, unsigned slot, unsigned lowest, unsigned width, struct word bits);

/* In a register array, such as the x87's stack: eight words in as many slots, or eight bytes in one slot. */
struct element {
    unsigned first_slot, width;
    struct word index; /* taken modulo eight */
};

struct word lifter_get_element(struct lifter *lifter, struct element element);
void lifter_put_element(struct lifter *lifter, struct element element, struct word data);

/* One row of a table of VEX's operations. What the numbers mean is up to `lower`. */
struct lowering {
    struct operand (*lower)(struct lifter *lifter, const struct lowering *row,
                            const struct operand *arguments);
    uint16_t operation, width, other;
};

#define LOWERING(name) [Iop_##name - Iop_INVALID]
enum { LOWERING_COUNT = Iop_LAST - Iop_INVALID };

extern const struct lowering scalar_lowerings[LOWERING_COUNT], lane_lowerings[LOWERING_COUNT],
    shuffle_lowerings[LOWERING_COUNT], float_lowerings[LOWERING_COUNT];

/* By the tables alone. */
struct operand lifter_lower(struct lifter *lifter, IROp operation, const struct operand *arguments);

/* `width` bits of an instruction, from bit `lowest` up. */
static inline unsigned instruction_field(uint32_t bits, unsigned lowest, unsigned width) {
    return bits >> lowest & (unsigned)bits_mask(width);
}
static inline bool instruction_bit(uint32_t bits, unsigned position) { return bits >> position & 1; }

static inline unsigned operand_words(unsigned width) { return (width + 63) / 64; }
static inline struct operand operand_of(struct word word, unsigned width) {
    return (struct operand){width, {word}};
}
struct operand operand_zero(struct lifter *lifter, unsigned width);
/* `width` is at most 64, and divides 64. */
struct word operand_lane(struct lifter *lifter, const struct operand *vector, unsigned width, unsigned index);
struct operand operand_of_lanes(struct lifter *lifter, const struct word *lanes, unsigned width,
                                unsigned count);

// NOLINTNEXTLINE(misc-no-recursion): see translate.c
static inline struct word translate_word(struct lifter *lifter, const IRExpr *expression) {
    return translate_expression(lifter, expression).words[0];
}

static inline struct word lifter_constant(struct lifter *lifter, uint64_t bits) {
    return builder_constant(lifter->builder, bits);
}

/* An operation whose second operand is a constant. */
static inline struct word lifter_apply(struct lifter *lifter, enum operation operation, unsigned width,
                                       struct word a, uint64_t b) {
    return builder_apply(lifter->builder, operation, width, a, lifter_constant(lifter, b & bits_mask(width)));
}

static inline struct word lifter_pure(struct lifter *lifter, helper_function *function, uint64_t parameter,
                                      unsigned result_width, const struct word *arguments, size_t count) {
    return builder_call(lifter->builder, (struct helper_call){function, HELPER_PURE, parameter, result_width},
                        arguments, count);
}

static inline struct word lifter_effect(struct lifter *lifter, helper_function *function, uint64_t parameter,
                                        unsigned result_width, const struct word *arguments, size_t count) {
    return builder_call(lifter->builder,
                        (struct helper_call){function, HELPER_EFFECT, parameter, result_width}, arguments,
                        count);
}
