/* The arguments after a format: those of the call itself, or those of a va_list. */
#pragma once

#include "worker/libc/summary.h"

struct varargs {
    struct machine *machine;
    unsigned integer, floating;            /* the next of each kind of register */
    uint64_t saved_integers, saved_floats; /* where a va_list keeps the registers, or 0 */
    unsigned float_bytes;                  /* that it gives to each float */
    uint64_t stack;
};

/* Those from argument `index` on, or with `is_list` those of the va_list that is that argument. */
struct varargs varargs_begin(struct machine *machine, unsigned index, bool is_list);
/* An integer or a pointer of up to 64 bits. */
struct value varargs_integer(struct varargs *varargs, unsigned bits);
struct value varargs_double(struct varargs *varargs);

/* Takes a format's length modifier, if `*position` is at one, and returns the bits of such an integer. */
unsigned format_length_modifier(struct machine *machine, uint64_t *position);
/* A byte of a format, which forks once for each value. */
char format_byte(struct machine *machine, uint64_t position);
/* Takes any digits. */
uint64_t format_decimal(struct machine *machine, uint64_t *position);
