/* Reading an integer, for strtol and scanf alike. */
#pragma once

#include "worker/libc/scan.h"

struct number_syntax {
    unsigned base;      /* 0 lets the prefix choose */
    unsigned bits;      /* of the result, which saturates */
    unsigned kept_bits; /* those of it that are used */
    bool is_signed;
    bool allows_binary; /* the prefix 0b, as C23 has it */
    uint64_t width;     /* the most bytes to read; 0 is any number */
};

struct number {
    struct value value;
    struct value is_valid, overflows; /* truth values */
    struct value end;                 /* after the last digit; 0 if there is none */
    struct value consumed;            /* also after a sign or a prefix that no digit follows */
};

struct value number_skip_space(struct source *source, struct value start);
/* The number that begins at `start`, with no space before it. */
struct number number_read(struct source *source, struct value start, struct number_syntax syntax);

/* Ends the path at an overflow whose result is not known: msvcrt's in atoi and scanf, and of a negative
 * number that is read as unsigned. */
void number_check_overflow(struct machine *machine, struct value overflows);

/* A slot is a space, or for a signed number a minus sign, and then exactly so many digits. The number in it
 * is a plain sum of bytes at known places, which the solver inverts at once. The base must be given. */
unsigned number_slot_digits(struct number_syntax syntax);
/* A truth value. */
struct value number_fills_slot(struct source *source, uint64_t start, unsigned digits,
                               struct number_syntax syntax);
/* For a path on which the number does. Forks on its sign. */
struct number number_read_slot(struct source *source, uint64_t start, unsigned digits,
                               struct number_syntax syntax);
