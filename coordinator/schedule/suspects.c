/* Finding the one state that kills workers, without giving up on any other.
 *
 * All that a dead worker held become suspects, and each then runs alone. The culprit may be far below a
 * suspect, so each further death shortens the runs. Successors inherit the caution, but lose levels at each
 * fork and after many quiet runs, so the innocent are soon free. Only a state that kills three workers while
 * it runs alone for one block becomes an error record. */
#include "coordinator/schedule/internal.h"

#include "coordinator/stash/blobs.h"
#include "coordinator/stash/states.h"

/* Level 1 leaves only the budget of time. Each level beyond has an eighth of the blocks of the one before. */
enum { CLOSEST_LEVEL = 8, BITS_PER_LEVEL = 3, LEVELS_LOST_AT_A_FORK = 2, STRIKE_LIMIT = 3 };

uint64_t suspects_block_budget(struct caution caution) {
    return caution.level > 1 ? (uint64_t)1 << BITS_PER_LEVEL * (CLOSEST_LEVEL - caution.level) : 0;
}

void suspects_release(struct share *share, struct holding *holding) {
    if (holding->caution.level) {
        g_queue_push_tail(&share->suspects, holding);
        return;
    }
    stash_release(share->job, holding->entry);
    g_free(holding);
}

void suspects_accuse(struct share *share, struct holding *holding, const char *fault) {
    struct caution *caution = &holding->caution;
    caution->quiet_runs = 0;
    if (caution->level < CLOSEST_LEVEL) {
        caution->level++;
    } else if (++caution->strikes == STRIKE_LIMIT) {
        states_condemn(share->job, holding->entry, fault);
        blobs_settle(share->job);
        g_free(holding);
        return;
    }
    suspects_release(share, holding);
}

struct caution suspects_inherit(struct caution parent, bool has_forked) {
    if (parent.level <= 1) return (struct caution){0};
    if (has_forked) return (struct caution){.level = parent.level - LEVELS_LOST_AT_A_FORK};
    /* Strikes stay with a path until it forks. One at the edge of the memory limit gets a block further in
     * each fresh worker, and would otherwise use up thousands. */
    if (parent.quiet_runs == 1 << BITS_PER_LEVEL)
        return (struct caution){parent.level - 1, parent.strikes, 0};
    return (struct caution){parent.level, parent.strikes, parent.quiet_runs + 1};
}
