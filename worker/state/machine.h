/* The machine runs one state at a time. Instructions, system calls and summaries all act through it.
 *
 * A *step* is one instruction, system call or summary, and its code is written as if nothing could fork.
 * When machine_decide finds that a condition can go both ways, it follows the state's model, and makes a
 * sibling: the state as it was when the step began, assuming the opposite. The sibling later runs the step
 * again, and there the same code goes the other way. So a step must depend on nothing but its state.
 *
 * A step that ends its path does not return: it unwinds to the engine. It must therefore own nothing while
 * it calls the machine; temporary memory comes from `scratch`. */
#pragma once

#include "common/arena.h"
#include "common/blob.h"
#include "worker/arch/arch.h"
#include "worker/expr/value.h"
#include "worker/solver/path.h"

#include <stdnoreturn.h>

struct machine {
    struct expr_pool *pool;
    const struct arch *arch;
    struct path *path;       /* of the running state; changes at each decision */
    struct value *registers; /* by slot; each value fits its register */
    uint64_t address;        /* of the step; set it to say where a summary or system call goes on */
    struct arena scratch;    /* reset before each summary and system call */
    struct program *program; /* for the layers above; loader/program.h */
};

/* Whether a truth value holds. Forks if it can go both ways. */
bool machine_decide(struct machine *machine, struct value condition);
/* The same, but after a fork this state takes the side where it holds, if that has a model. */
bool machine_prefer(struct machine *machine, struct value condition);
/* The same, and the fair order puts off the other side and all that comes of it. */
bool machine_favour(struct machine *machine, struct value condition);
/* Makes the fair order count this path as longer than it is, since what it has just done seldom matters. */
void machine_burden(struct machine *machine);
/* Whether this path has ever gone against machine_favour. */
bool machine_is_disfavoured(struct machine *machine);
/* The value's bits. Forks once for each value that it can have. */
uint64_t machine_concretize(struct machine *machine, struct value value);
/* False only if the truth value cannot hold. Never forks. */
bool machine_admits(struct machine *machine, struct value condition);
/* The same value, concrete if the path is known to pin it. Cheap, and never forks. */
struct value machine_simplify(struct machine *machine, struct value value);
/* An upper bound on this path, tightened with the solver if the cheap one is above `enough`. Never forks. */
uint64_t machine_upper_bound(struct machine *machine, struct value value, uint64_t enough);
/* The value under the model: for reports, never for steering execution. */
uint64_t machine_evaluate(struct machine *machine, struct value value);

/* Tells the search that a comparison has passed so many bytes, as it would see from a loop of the guest's. */
void machine_matched(struct machine *machine, uint64_t bytes);

/* Goes on at `target`, which may be symbolic, once the step has returned. */
void machine_jump(struct machine *machine, struct value target);

/* Records what this path rests on beyond its input, for `assumes`. */
void machine_assume(struct machine *machine, const char *assumption);
bool machine_assumes(struct machine *machine, const char *assumption);

/* Whether the state has this BYPASS_ option. If so, the path now assumes that `what` was bypassed. */
bool machine_bypasses(struct machine *machine, unsigned option, const char *what);
/* What stands for a result that was bypassed: a new symbol of up to 64 bits, or zero if the state prefers. */
struct value machine_unknown(struct machine *machine, unsigned width);

noreturn void machine_exit(struct machine *machine, struct value code);
/* The step faults with a Linux signal. It is undone, and the guest's handler runs or the guest dies. */
noreturn void machine_fault(struct machine *machine, int signal);
/* The same with SIGSEGV, for an access to `address`. */
noreturn void machine_fault_at(struct machine *machine, struct value address);
/* The guest dies of a signal, whatever its handlers. */
noreturn void machine_kill(struct machine *machine, int signal);
/* The user has ruled this path out. */
noreturn void machine_exclude(struct machine *machine);
/* Warren cannot go on: the path becomes an error record. The engine adds the place to the message. */
noreturn void machine_fail(struct machine *machine, const char *format, ...) G_GNUC_PRINTF(2, 3);
