/* A few instructions and the state that they start from, to be run on the real processor and in Warren. */
#pragma once

#include "worker/arch/arch.h"

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Nothing is mapped around these pages. The scratch page, which is not compared, is just below the data. */
enum { CODE_ADDRESS = 0x10000000, SCRATCH_ADDRESS = 0x10002000, DATA_ADDRESS = 0x10003000, PAGE = 4096 };
enum { RANDOM_DATA_SIZE = 512, MAX_CODE_SIZE = 512 };
/* Where a sample that does not fault leaves its stack pointer and its flags. */
enum { SAVED_STACK = 0x800, SAVED_FLAGS = 0x810 };

enum { CF = 1, PF = 4, AF = 0x10, ZF = 0x40, SF = 0x80, OF = 0x800, ALL_FLAGS = CF | PF | AF | ZF | SF | OF };

enum family { FAMILY_INTEGER, FAMILY_VECTOR, FAMILY_FLOAT, FAMILY_X87 };

struct registers {
    uint64_t general[16];
    uint64_t vectors[16][4];
    uint64_t stack[8]; /* from st(0) on: doubles in FAMILY_X87, and otherwise MMX registers */
};

struct sample {
    bool long_mode;
    enum family family;
    uint8_t code[MAX_CODE_SIZE];
    size_t code_size;
    uint8_t data[RANDOM_DATA_SIZE];
    struct registers registers;
    unsigned flags, rounding, stack_depth;
    bool double_precision; /* the x87's precision control */

    unsigned undefined_flags; /* at the end */
    unsigned instruction_count;
    bool is_inexact;  /* it ignores the precision control */
    bool is_concrete; /* Warren has no symbolic model of it */
    GString *listing;
};

struct outcome {
    int signal; /* a sample ends in ud2; 0 if Warren failed */
    uint64_t address;
    struct registers registers;
    unsigned stack_depth;
    uint8_t data[PAGE];

    bool stack_fault; /* on the real x87 */
    bool assumes;     /* in Warren */
    char failure[120];
};

static inline bool is_nan(uint64_t bits) { return bits << 1 > UINT64_C(0xffe0000000000000); }
static inline unsigned sample_register_count(const struct sample *sample) {
    return sample->long_mode ? 16 : 8;
}
static inline unsigned sample_x87_control(const struct sample *sample) {
    return sample->double_precision ? 0x27f : 0x37f;
}

/* generate.c. The generator borrows `random`, and owns the listing of its latest sample. */
struct generator;
struct generator *generator_new(bool long_mode, GRand *random);
void generator_free(struct generator *generator);
void generate_random(struct generator *generator, enum family family, struct sample *sample);
/* The given instructions, in hex, with rbx pointing into the data and rbp at the scratch page. */
void generate_fixed(struct generator *generator, enum family family, const char *hex, struct sample *sample);

/* native.c */
void native_run(const struct sample *sample, struct outcome *outcome);

/* emulate.c */
enum operands {
    OPERANDS_CONCRETE,
    OPERANDS_SYMBOLIC, /* variables that may have only the sample's values */
    OPERANDS_SOLVED,   /* likewise, and the solver must find that a result can be nothing else */
};
struct emulator;
struct emulator *emulator_new(const struct arch *arch, GRand *random);
void emulator_free(struct emulator *emulator);
void emulator_run(struct emulator *emulator, const struct sample *sample, enum operands operands,
                  struct outcome *outcome);
/* For any processor: code that loads its registers from the data, and stores them there. */
struct image {
    uint64_t entry;
    const uint8_t *code, *data;
    size_t code_size, data_size;
};
void emulator_run_image(struct emulator *emulator, const struct image *image, enum operands operands,
                        struct outcome *outcome);
/* How many results so far were terms that the instructions had built, and how many of those the solver
 * decided. */
void emulator_counts(const struct emulator *emulator, unsigned *built, unsigned *solved);
/* Runs a sample on symbols, in one block or cut after every instruction. Returns how many operations, apart
 * from those that only move or negate bits, make up the lowest `width` bits of rax. `*text` is that term,
 * owned. */
unsigned emulator_count_operations(struct emulator *emulator, const struct sample *sample, bool cuts,
                                   unsigned width, char **text);
