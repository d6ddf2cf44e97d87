/* A trace of a job is a header, and then the steps of one worker's depth-first search in the order taken. */
#pragma once

#include <stdint.h>

struct trace_header {
    uint64_t outcome_size, record_size; /* mean bytes */
    uint64_t state_nanoseconds;         /* the mean time to write or read a record */
    uint64_t setup_nanoseconds;         /* before a worker's first step */
};

/* It takes the newest state, and leaves `children` in its place. */
struct trace_step {
    uint32_t nanoseconds, children;
};
