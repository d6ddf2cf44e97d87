/* What reading and writing have in common. */
#pragma once

#include "worker/linux/descriptor.h"

/* The guest's buffers for one call. Only the last may have a symbolic size. */
struct buffers {
    struct buffer {
        uint64_t address, capacity;
    } * parts; /* in the machine's scratch memory */
    size_t count;
    struct value size; /* of all together */
};

struct buffers transfer_memory(struct machine *machine, uint64_t address, struct value size);
/* From the second and third arguments, as read and readv have them. */
struct buffers transfer_buffer(struct request *request);
struct buffers transfer_vector(struct request *request);

/* Shortens or refuses a transfer of `*count` bytes, at most `bound`, that runs into memory without the
 * permission. Returns the new bound. */
uint64_t transfer_check(struct request *request, const struct buffers *buffers, enum node_kind kind,
                        unsigned permission, struct value *count, uint64_t bound);

typedef struct value transfer(struct request *request, struct open_file file, const struct buffers *buffers);
/* As pread and pwrite. */
struct value transfer_at_offset(struct request *request, transfer *move);

/* How many bytes there are to read. */
struct value transfer_remaining(struct machine *machine, struct open_file file);

static inline struct value transfer_least(struct expr_pool *pool, struct value a, struct value b) {
    return value_ite(pool, value_ule(pool, a, b), a, b);
}
