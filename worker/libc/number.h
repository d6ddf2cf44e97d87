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

/* A byte's worth as a digit, present if it is one in that base. */
struct cell number_digit(struct machine *machine, struct value byte, struct value base);
/* How many digits the greatest number of so many bits has. */
unsigned number_digits_needed(unsigned bits, uint64_t base);
/* Sets `value`, `overflows` and `is_valid`. The last digit comes first. */
struct number number_of_digits(struct machine *machine, struct cell_list digits, struct value is_negative,
                               struct number_syntax syntax);

/* A number of unknown length is slow to solve for. In a job with a target, this gives paths of their own to
 * the inputs that have one of a few fixed lengths at `start`, with `count` numbers to share the text. False
 * on the path of all the other inputs. */
bool number_read_slot(struct source *source, uint64_t start, unsigned count, struct number_syntax syntax,
                      struct number *number);
