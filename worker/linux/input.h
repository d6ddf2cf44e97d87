/* A job's inputs as variables. They are numbered in the order: standard input, arguments, files, environment;
 * so they must be declared in that order. */
#pragma once

#include "proto/job.pb-c.h"
#include "worker/state/machine.h"

enum input_kind {
    INPUT_STREAM,
    INPUT_STRING, /* has no zero byte before its end, and only zeros after it */
};

/* The greatest size that it can have. NULL is an empty input. */
uint64_t input_capacity(const Pb__Input *input);
/* Declares the input's variables and writes its bytes at `address`, where memory is zero. Returns the size of
 * a stream. */
struct value input_place(struct machine *machine, const Pb__Input *input, enum input_kind kind,
                         uint64_t address);
/* The number of the first variable of one of the job's inputs; or with NULL, of the first after them all. */
uint32_t input_first_variable(const Pb__JobSpec *spec, const Pb__Input *input);
/* Appends the values that make the input's variables, from the first on, spell `data` as nearly as they can.
 * Returns whether they do so exactly. */
bool input_fit(GByteArray *values, const Pb__Input *input, enum input_kind kind, const uint8_t *data,
               size_t size);
/* Appends an owned name for each of the input's variables: NAME_3 for its byte 3, when every piece has its
 * greatest length, and NAME_3_length_0 for the lowest byte of how much the piece there exceeds its least. */
void input_name_variables(GPtrArray *names, const Pb__Input *input, enum input_kind kind, const char *name);
/* Only declares their variables. */
void input_skip(struct machine *machine, Pb__Input *const *inputs, size_t count, enum input_kind kind);
