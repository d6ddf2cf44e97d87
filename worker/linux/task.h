/* The kernel's private memory, and its record of the process.
 *
 * The records of this folder are stored with states byte for byte, so their layouts are part of the store's
 * format: members have fixed widths, and new ones go at the end, where old states have zeros. */
#pragma once

#include "worker/arch/linux.h"
#include "worker/linux/kernel.h"
#include "worker/linux/signal_action.h"

#define KERNEL_TASK PRIVATE_KERNEL
#define KERNEL_BUFFERED_COUNT (PRIVATE_KERNEL + 0x7f8)            /* stdout_buffer.c */
#define KERNEL_DESCRIPTORS (PRIVATE_KERNEL + 0x1000)              /* descriptor.c */
#define KERNEL_ACTIONS (PRIVATE_KERNEL + 0x2000)                  /* signal.c */
#define KERNEL_OPEN_FILES (PRIVATE_KERNEL + 0x10000)              /* descriptor.c */
#define KERNEL_NODES (PRIVATE_KERNEL + 0x100000)                  /* node.c */
#define KERNEL_CONTENTS (PRIVATE_KERNEL + (UINT64_C(1) << 44))    /* node.c */
#define KERNEL_GIVEN (PRIVATE_KERNEL + (UINT64_C(3) << 44))       /* given.c */
#define KERNEL_SAVED_SLOTS (PRIVATE_KERNEL + (UINT64_C(4) << 44)) /* signal_frame.c */

enum {
    TASK_PROCESS_ID = 4242,
    TASK_USER_ID = 1000, /* and its group's */
    TASK_STACK_BYTES = 8 << 20,
    TASK_START_SECONDS = 1700000000, /* what the clock says at first, and when every file was made */
    TASK_STDOUT_CANDIDATES = 4,
};
#define TASK_SECOND UINT64_C(1000000000)
#define TASK_MEMORY_BYTES (UINT64_C(16) << 30) /* the modelled machine refuses to promise more at once */

struct task {
    struct kernel_start start;
    uint64_t
        input_strings; /* the address of the first argument's bytes; the others and the variables follow */
    uint64_t heap_start, heap_end;
    uint64_t nanoseconds; /* since the start */
    uint64_t alarm;       /* in the same terms; 0 if none is set */
    uint64_t random_words;
    signal_set blocked_signals, pending_signals;
    uint64_t signal_stack, signal_stack_size;
    uint64_t signal_frame_distance;                     /* from a handler's first stack pointer */
    uint64_t trampoline;                                /* its address, once a handler has needed it */
    uint64_t stdout_candidates[TASK_STDOUT_CANDIDATES]; /* addresses of what may be the C library's FILE */
    uint32_t node_count, open_file_count;               /* the highest numbers so far */
    uint32_t working_folder;
    uint32_t creation_mask;
    uint32_t implied_permissions; /* of whatever can be read */
    uint8_t is_traced;
    uint8_t has_heap_key;
    uint8_t is_raising; /* it has asked for its thread's id, as the C library does to raise a signal */
};

static inline const struct task *task_view(struct machine *machine) {
    return access_view(machine, KERNEL_TASK, sizeof(struct task));
}
static inline struct task *task_edit(struct machine *machine) {
    return access_edit(machine, KERNEL_TASK, sizeof(struct task));
}

/* Fills memory with the next bytes of a fixed sequence. */
void task_randomise(struct machine *machine, uint64_t address, uint64_t size);
/* The same, for bytes that the program is free to use: the path now assumes them. */
void task_give_randomness(struct machine *machine, uint64_t address, uint64_t size);
/* Lets time pass. False if the alarm goes off first and a signal's handler is now due. */
bool task_sleep(struct machine *machine, uint64_t nanoseconds);
