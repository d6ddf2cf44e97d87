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
/* Only declares their variables. */
void input_skip(struct machine *machine, Pb__Input *const *inputs, size_t count, enum input_kind kind);
