/* The modelled Linux kernel, as summaries see it. Everything here runs inside a step, and may fork. */
#pragma once

#include "worker/arch/linux_calls.h"
#include "worker/state/access.h"

enum { KERNEL_ARGUMENTS = 6 };

/* Makes a system call. The result has 64 bits on every processor: it is -errno on failure, which is always
 * concrete, and may be symbolic on success, as the count of a read is. Flags and structures are the
 * guest's, and errors have their usual numbers. Pointers may also lie in PRIVATE_LIBC. Writing to the
 * standard streams goes to state/output.h. */
struct value kernel_call(struct machine *machine, enum kernel_call call,
                         const struct value arguments[KERNEL_ARGUMENTS]);
#define KERNEL_CALL(machine, call, ...) \
    kernel_call(machine, call, (const struct value[KERNEL_ARGUMENTS]){__VA_ARGS__})
/* The errno of a result, or 0. */
static inline int kernel_error(struct value result) {
    return !result.expr && result.bits > (uint64_t)-4096 ? (int)-result.bits : 0;
}

/* A call may leave a signal's handler due; one that kills does so at once. After call_return, this enters the
 * handlers. */
void kernel_deliver_signals(struct machine *machine);

/* What a descriptor reads from, for looking ahead with no copy and no fork. */
struct kernel_stream {
    uint64_t address;      /* of byte 0, in private memory */
    uint64_t capacity;     /* `size` is never more */
    struct value size;     /* then comes the end of the file */
    struct value position; /* of the next byte to be read; may be past the end */
    bool is_seekable;
};
/* Returns 0, or the errno that a read would give. */
int kernel_stream_open(struct machine *machine, int descriptor, struct kernel_stream *stream);
/* The byte at an offset from the stream's start; meaningless at or past `size`. */
struct value kernel_stream_byte(struct machine *machine, const struct kernel_stream *stream,
                                struct value offset);
/* Sets the position of a descriptor that kernel_stream_open took, even a pipe's. */
void kernel_stream_seek(struct machine *machine, int descriptor, struct value position);

/* The channel of state/output.h that a descriptor writes to, or -1 if it has none. */
int kernel_channel(struct machine *machine, int descriptor);

/* Maps zeros where mmap would, with REGION_RANDOMISED added to `traits`. Returns 0 if there is no room.
 * Pages that KERNEL_BRK adds are REGION_RANDOMISED, and REGION_RECYCLED when the libc is summaries. */
uint64_t kernel_map(struct machine *machine, uint64_t size, unsigned permissions, unsigned traits);

/* Where process_start has put things on the stack. */
struct kernel_start {
    uint64_t argument_count;
    uint64_t arguments, environment; /* argv and envp */
    uint64_t random;                 /* the 16 bytes of AT_RANDOM */
};
struct kernel_start kernel_start(struct machine *machine);
