/* Signals. The only senders are the guest itself, its faults, its alarm and its pipes. */
#pragma once

#include "worker/linux/request.h"

/* By their usual numbers. All but the last have them on every processor. */
enum {
    SIGNAL_ILL = 4,
    SIGNAL_TRAP = 5,
    SIGNAL_KILL = 9,
    SIGNAL_SEGV = 11,
    SIGNAL_PIPE = 13,
    SIGNAL_ALARM = 14,
    SIGNAL_STOP = 19,
};

enum {
    ACTION_ON_STACK = 0x08000000,
    ACTION_NO_DEFER = 0x40000000,
    ACTION_RESET = INT32_MIN,
};

/* Kills the guest, or leaves the signal pending. True if a handler is now due. */
bool signal_send(struct machine *machine, int signal);
void signal_block(struct machine *machine, signal_set signals);
/* Whether the stack pointer is on the stack that sigaltstack gave. */
bool signal_is_on_own_stack(struct machine *machine);

/* Saves the registers on the stack and enters the handler. `accessed` is NULL unless it is for a fault. */
void signal_frame_enter(struct machine *machine, int signal, const struct signal_action *action,
                        const struct value *accessed);
