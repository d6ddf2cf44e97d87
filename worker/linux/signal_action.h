/* Sets of signals and their actions, as the kernel and the C library both read and write them.
 *
 * Signals have the guest's numbers here. Those of machine_fault and machine_kill, and so of reports, are the
 * usual ones, whatever the processor. */
#pragma once

#include "worker/arch/linux.h"
#include "worker/state/machine.h"

typedef unsigned __int128 signal_set __attribute__((aligned(8))); /* bit n - 1 is signal n */

enum { HANDLER_DEFAULT, HANDLER_IGNORE };
enum { ACTION_HAS_RESTORER = 0x04000000 };
enum mask_change { MASK_BLOCK, MASK_UNBLOCK, MASK_SET };

struct signal_action {
    uint64_t handler, flags, restorer;
    signal_set mask;
};

static inline const struct linux_signals *signals_of(const struct machine *machine) {
    return machine->arch->kernel->signals;
}
static inline signal_set signal_bit(int signal) { return (signal_set)1 << (signal - 1); }
static inline unsigned signal_set_bytes(const struct machine *machine) {
    return signals_of(machine)->count / 8U;
}

/* The caller has checked the address. Loads fork once for each value. */
signal_set signal_set_load(struct machine *machine, uint64_t address);
void signal_set_store(struct machine *machine, uint64_t address, signal_set set);
struct signal_action signal_action_load(struct machine *machine, const struct linux_action *layout,
                                        uint64_t address);
void signal_action_store(struct machine *machine, const struct linux_action *layout, uint64_t address,
                         const struct signal_action *action);
unsigned signal_action_bytes(const struct machine *machine, const struct linux_action *layout);

/* Whether any signal would run code of the guest's. */
bool signal_has_handlers(struct machine *machine);
/* As sigaction, with `wanted` NULL to change nothing. Returns 0 or the errno. */
int signal_exchange(struct machine *machine, int signal, const struct signal_action *wanted,
                    struct signal_action *old);
/* As sigprocmask. Returns the set that was blocked before. */
signal_set signal_change_mask(struct machine *machine, enum mask_change change, signal_set signals);
