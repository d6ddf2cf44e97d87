/* Builds one block as a graph of operations on words, which emit.c turns into threaded code.
 *
 * A word is what a `struct value` is at run time: up to 64 bits, zero-extended, with each operation cutting
 * its operands to its own width. Anything wider is several words. The builder folds constants, shares equal
 * operations, forwards registers and drops what nothing uses, so its callers need not. Loads are never
 * dropped.
 *
 * An instruction's register writes take effect only when it ends. So wherever an instruction faults or forks,
 * it can be run again from its start, provided that it makes no decision that depends on its own stores. */
#pragma once

#include "worker/state/machine.h"

enum { BUILDER_MAX_ARGUMENTS = 12 };

struct builder;

struct word {
    uint32_t index;
};

/* Starts an instruction, and ends the one before. */
void builder_instruction(struct builder *builder, uint64_t address);

struct word builder_constant(struct builder *builder, uint64_t bits);
bool builder_is_constant(struct builder *builder, struct word word, uint64_t *bits);
/* Whether builder_ite made the word, and if so from which condition and which two words. */
bool builder_is_choice(struct builder *builder, struct word word, struct word parts[3]);

/* A register is named by the number of its slot. */
struct word builder_get(struct builder *builder, unsigned number);
/* The block is only for states in which the register starts with these bits. */
void builder_know(struct builder *builder, unsigned number, uint64_t bits);
/* `word` must fit the register. */
void builder_put(struct builder *builder, unsigned number, struct word word);
/* Makes this instruction's writes so far take effect. The rest of it must be right if it is run again from
 * there. */
void builder_commit(struct builder *builder);
/* Before an instruction's first write, starts a trial of it. Unless the trial has anything that may fault or
 * fork, it can be kept, and builder_keep_trial says so. Otherwise, or if it is not `wanted`, it is undone. */
void builder_begin_trial(struct builder *builder);
bool builder_keep_trial(struct builder *builder, bool wanted);
/* The writes of a trial that was kept happen only if the truth value holds. */
void builder_predicate(struct builder *builder, struct word condition);
/* Nothing will read this flag slot before it is put again, so it may keep any value. */
void builder_discard(struct builder *builder, unsigned number);

/* These mean what their namesakes in expr/value.h mean. */
struct word builder_apply(struct builder *builder, enum operation operation, unsigned width, struct word a,
                          struct word b);
struct word builder_extract(struct builder *builder, struct word a, unsigned lowest, unsigned width);
struct word builder_concat(struct builder *builder, struct word high, unsigned high_width, struct word low,
                           unsigned low_width);
struct word builder_sext(struct builder *builder, struct word a, unsigned from, unsigned to);
struct word builder_ite(struct builder *builder, struct word condition, struct word then,
                        struct word otherwise);

/* 1, 2, 4 or 8 bytes, in the guest's byte order. */
struct word builder_load(struct builder *builder, struct word address, unsigned size);
void builder_store(struct builder *builder, struct word address, unsigned size, struct word data);

/* Run-time code for what the operations above cannot say. */
typedef struct value helper_function(struct machine *machine, const struct value *arguments,
                                     uint64_t parameter);

enum helper_kind {
    HELPER_PURE,      /* uses only its arguments and the pool; may be shared, moved or dropped */
    HELPER_EFFECT,    /* runs in order, and may decide, access memory, assume, fault and fail */
    HELPER_REGISTERS, /* likewise, and may use machine->registers, which hold this instruction's writes so far
                       */
};

struct helper_call {
    helper_function *function;
    enum helper_kind kind;
    uint64_t parameter;
    unsigned result_width; /* the result fits this many bits */
};

struct word builder_call(struct builder *builder, struct helper_call call, const struct word *arguments,
                         size_t count);

/* The instruction faults with a Linux signal if the truth value holds. */
void builder_fault_if(struct builder *builder, struct word condition, int signal);
/* Leaves the block from the middle of an instruction, with the register writes made so far. If there are any,
 * the rest of the instruction must neither fault nor fork. */
void builder_exit_if(struct builder *builder, struct word condition, uint64_t target);

/* A block ends with exactly one of these. */
void builder_jump(struct builder *builder, struct word target);
void builder_branch(struct builder *builder, struct word condition, uint64_t taken, uint64_t otherwise);
void builder_system_call(struct builder *builder, uint64_t next);
