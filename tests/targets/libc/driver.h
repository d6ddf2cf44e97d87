/* A guest that calls the C library on seeded random data and prints all that it can observe.
 *
 *     driver CASE SEED ROUNDS [POOL]
 *
 * With POOL, a file of symbolic bytes, most of the data is taken from there. So the functions see symbols.
 * Only afterwards does `settle` end every path on which the symbols differ from the random data. The one path
 * that is left must print what a native run prints with no pool. */
#pragma once

#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

void add_case(const char *name, void (*run)(void));
#define CASE(name)                                                                              \
    static void case_##name(void);                                                              \
    __attribute__((constructor)) static void add_##name(void) { add_case(#name, case_##name); } \
    static void case_##name(void)

extern unsigned round_number;
extern int is_symbolic;

unsigned below(unsigned bound);
uint64_t random_bits(void);
#define PICK(type, ...) ((type[]){__VA_ARGS__}[below(COUNT(((type[]){__VA_ARGS__})))])
/* Each function in turn, from round to round. They have the type of the first. */
#define EACH(first, ...)                    \
    ((__typeof__(first) *)(void *[]){first, \
                                     __VA_ARGS__}[round_number % COUNT(((void *[]){first, __VA_ARGS__}))])

/* These return their argument, perhaps as a symbol. */
unsigned char vary(unsigned char byte);
uint64_t vary_bits(uint64_t bits, unsigned size);
unsigned vary_below(unsigned bound); /* a random number, and the bound is a power of two */
void vary_bytes(void *bytes, size_t size);
void random_bytes(char *bytes, size_t size, const char *alphabet);
/* Fills all `size` bytes, and ends the string at some place among them. */
void random_string(char *string, size_t size, const char *alphabet);

/* Results are printed when the round settles, so that noting one never branches on a symbol. */
void note(const char *label, uint64_t value);
void note_bytes(const char *label, const void *bytes, size_t size);
/* A pointer into `base`, or NULL. */
void note_place(const char *label, const void *pointer, const void *base);
void note_errno(void);
#define NOTE(expression) note(#expression, (uint64_t)(expression))
#define NOTE_PLACE(expression, base) note_place(#expression, expression, base)
void settle(void);

/* `size` bytes with nothing readable after them. */
char *before_a_gap(size_t size);
/* Runs the statement, and notes the signal that stops it. */
extern sigjmp_buf rescue;
extern int is_rescuing;
#define SURVIVE(statement)                 \
    do {                                   \
        is_rescuing = 1;                   \
        int caught = sigsetjmp(rescue, 1); \
        if (!caught) statement;            \
        is_rescuing = 0;                   \
        NOTE(caught);                      \
    } while (0)

/* glibc has these from 2.38 on. Where it has not, the older forms stand in. */
#define C23(name) (__isoc23_##name ? __isoc23_##name : name)
#define DECLARE_C23(name) extern __typeof__(name) __isoc23_##name __attribute__((weak))
