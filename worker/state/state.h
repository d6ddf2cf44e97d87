/* One path through the program: registers, memory, path condition and history. */
#pragma once

#include "worker/arch/arch.h"
#include "worker/solver/path.h"
#include "worker/state/companion.h"
#include "worker/state/history.h"
#include "worker/state/memory.h"
#include "worker/state/option.h"
#include "worker/state/output.h"
#include "worker/state/slot.h"

/* What a state does next. The numbers are stored. */
enum phase {
    PHASE_UNSTARTED,     /* the program is not loaded yet */
    PHASE_RUNNING,       /* the code at `address` */
    PHASE_JUMPING,       /* to `operand`, which is symbolic */
    PHASE_SYSTEM_CALL,   /* and then the code at `address` */
    PHASE_FAULTING,      /* `operand` is a signal to deliver, and above its 8 bits the address */
    PHASE_EXITED,        /* with code `operand`; this and the rest are final */
    PHASE_KILLED,        /* by signal `operand` */
    PHASE_FAILED,        /* for `reason` */
    PHASE_UNCONSTRAINED, /* `operand` is a jump's target with too many values */
    PHASE_EXCLUDED,      /* by a condition that the user requires */
    PHASE_COUNT
};

struct channel_position {
    uint64_t start, end; /* cells in use */
    uint64_t seen;       /* those before this have been searched for targets' texts */
    uint64_t guarded;    /* those from this on are all certainly present */
};

/* A state from just before its first use of a symbol. Its descendants are stored as deltas on it, and their
 * finds can be replayed from it. */
struct checkpoint {
    size_t references;
    struct state *state;
    GArray *blobs; /* struct blob_id: its own record's, then those that the record needs; NULL until stored */
    uint64_t epoch; /* the codec's, when it was */
};

struct state {
    enum phase phase;
    uint32_t
        address_space; /* not 0 if the address is no place in memory, but one that a user's layer knows */
    uint64_t address, address_fields[2];
    struct value operand;
    char *reason; /* a GRefString, or NULL */

    struct memory memory;
    struct path *path;
    struct channel_position channels[CHANNEL_COUNT];
    struct checkpoint *checkpoint; /* NULL while no symbol has been used */

    struct trail *trail; /* NULL unless it stands for many siblings (trail.h); a copy has none */
    struct lineage *lineage;
    struct note *assumptions, *symbols;
    struct slot *slots;
    struct companion *history, *breakpoints; /* NULL unless the library has stepped or inspects it */
    uint32_t options;                        /* enum option_bit */
    uint64_t unicorn_block;                  /* Unicorn rests until this block count */
    uint32_t
        variable_count; /* the path has more if it comes from a step that declared some and then forked */
    uint64_t block_count;
    uint64_t steered_block; /* block_count + 1 once the steering at this address has been applied */
    uint64_t hooked_block;  /* likewise once a hook that leaves the instruction to run has run */
    uint64_t forked_at;     /* the step that made this state a sibling */
    bool has_entered;       /* the user's start or call has been made */
    bool is_edited;         /* the job alone cannot rebuild it; see state_edit */
    unsigned jump_targets;  /* already split off this symbolic jump */
    uint64_t expense;       /* what the search has spent on this path, in its own units */
    bool is_disfavoured;    /* it has gone against machine_favour, and is likely to be slow */
    unsigned effort;        /* already spent in vain on a pending path */

    unsigned register_count;
    struct value registers[];
};

struct state *state_new(const struct arch *arch, struct memory_context *context, struct solver *solver);
struct state *state_copy(const struct state *state);
/* A copy with the given registers, and without a path. */
struct state *state_capture(const struct state *state, const struct value *registers);
void state_free(struct state *state);

static inline bool state_has_ended(const struct state *state) { return state->phase >= PHASE_EXITED; }
/* Ends it as PHASE_FAILED. */
void state_fail(struct state *state, const char *reason);
void state_assume(struct state *state, const char *assumption);
/* After a change from outside the engine: the next checkpoint is a new one, and no replay starts before it.
 */
void state_edit(struct state *state);

void state_mark(const struct state *state, struct expr_pool *pool);
/* Replaces every symbolic value by what it is under the model of `path`. */
void state_concretize(struct state *state, struct path *path);

/* Consumes `state`. */
struct checkpoint *checkpoint_new(struct state *state);
struct checkpoint *checkpoint_share(struct checkpoint *checkpoint);
void checkpoint_release(struct checkpoint *checkpoint);
