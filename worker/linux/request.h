/* One system call in progress. Its handler, system_NAME, returns the result, or leaves by request_refuse. */
#pragma once

#include "worker/linux/task.h"

#include <errno.h>
#include <setjmp.h>

struct request {
    struct machine *machine;
    struct expr_pool *pool;
    const struct arch_linux *kernel;
    unsigned word; /* bytes */
    enum kernel_call call;
    struct value arguments[KERNEL_ARGUMENTS]; /* each cut to a word */
    bool is_from_summary;
    bool has_replaced_registers; /* so that there is no result to put in one */
    jmp_buf refusal;
};

#define X(NAME, name) struct value system_##name(struct request *request);
KERNEL_CALLS(X)
#undef X

/* The call fails with an errno. */
noreturn void request_refuse(struct request *request, int error);
static inline void request_require(struct request *request, bool condition, int error) {
    if (!condition) request_refuse(request, error);
}
/* The path ends, because the call is not modelled with `what` set to `value`. */
noreturn void request_unmodelled(struct request *request, const char *what, uint64_t value);

/* An argument, forking once for each value that it can have. */
uint64_t request_word(struct request *request, unsigned index);
int32_t request_int(struct request *request, unsigned index);
/* A 64-bit argument, which takes two places on a 32-bit processor. */
int64_t request_wide(struct request *request, unsigned index);

/* How many of the bytes the call may use. */
uint64_t request_extent(struct request *request, uint64_t address, uint64_t size, unsigned permissions);
/* Refuses with EFAULT unless it may use all. */
void request_check(struct request *request, uint64_t address, uint64_t size, unsigned permissions);
/* These check the address. A load forks once for each value. */
uint64_t request_load(struct request *request, uint64_t address, unsigned size);
void request_store(struct request *request, uint64_t address, unsigned size, uint64_t bits);
void request_write(struct request *request, uint64_t address, const void *data, size_t size);
/* Zeroes a structure that is about to be filled in. */
void request_clear(struct request *request, uint64_t address, uint64_t size);
