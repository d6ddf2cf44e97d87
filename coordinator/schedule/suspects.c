/* Finding the one state that kills workers, without giving up on any other.
 *
 * All that a dead worker held become suspects, and each then runs alone. The culprit may be far below a
 * suspect, so each further death shortens the runs. Successors inherit the caution, but lose a level at each
 * fork and after many quiet runs, so the innocent are soon free. Only a state that kills three workers while
 * it runs alone for one block becomes an error record. */
#include "coordinator/schedule/internal.h"

#include "coordinator/stash/blobs.h"
#include "coordinator/stash/states.h"

enum { STRIKE_LIMIT = 3, LEVEL_RATIO = 64 };

/* By level; 0 leaves only the budget of time. */
static const uint64_t block_budgets[] = {0, 0, 1 << 18, 1 << 12, 1 << 6, 1};
enum { CLOSEST_LEVEL = G_N_ELEMENTS(block_budgets) - 1 };

uint64_t suspects_block_budget(struct caution caution) { return block_budgets[caution.level]; }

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
    if (caution->level < CLOSEST_LEVEL) {
        *caution = (struct caution){.level = caution->level + 1};
    } else if (++caution->strikes == STRIKE_LIMIT) {
        states_condemn(share->job, holding->entry, fault);
        blobs_settle(share->job);
        g_free(holding);
        return;
    }
    suspects_release(share, holding);
}

struct caution suspects_inherit(struct caution parent, bool has_forked) {
    if (!block_budgets[parent.level]) return (struct caution){0};
    if (has_forked || parent.quiet_runs == LEVEL_RATIO) return (struct caution){.level = parent.level - 1};
    return (struct caution){.level = parent.level, .quiet_runs = parent.quiet_runs + 1};
}
