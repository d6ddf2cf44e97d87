#include "worker/explore/tactics.h"

#include "worker/state/fingerprint.h"

enum tactic { TACTIC_FAIR, TACTIC_DEEP, TACTIC_LEADS, TACTIC_UNLIKE, TACTIC_COUNT };

/* Amounts of work, as driver_work counts it. */
enum {
    PATIENCE = 500000, /* of the fair order, after new code; and more in a larger program */
    PATIENCE_PER_BLOCK = 10000,
    LEAD_PATIENCE = 100000000, /* for which a lead is recent */
    DEEP_DIVE = 1000000,
    LEAD_DIVE = 50000,
    IDLE = 100000, /* charged to a tactic that has nothing to run */
    /* A state that is left waiting will be stored. */
    STORING = 15000,
    STORING_PER_FORK = 50,
    HASHING_PAGE = 500,
};
/* By whether there is a recent lead. */
static const uint8_t shares[2][TACTIC_COUNT] = {{1, 12, 2, 1}, {2, 4, 6, 4}};

enum { SEEDS_TRIED = 16, SEEN_BITS = 16 };

struct tactics {
    struct frontier *frontier;
    struct engine *engine;
    const struct dead_ends *dead_ends;
    uint64_t random;

    uint64_t work; /* of all turns so far */
    uint64_t work_at_new_code, work_at_lead;
    size_t blocks_covered;
    uint64_t charges[TACTIC_COUNT];

    /* The dive: turns in a row for one tactic, whose states are parked. Only two tactics have long ones. */
    enum tactic tactic;
    bool is_charged;
    uint64_t dive_start, dive_end;
    size_t held_before;
    uint32_t origin;
    struct script script;
    unsigned swaps; /* in how many of eight forks the sibling goes first */

    /* The turn. */
    struct twig *twig; /* NULL between turns */
    struct stretch stretch;
    uint64_t turn_start;
    uint32_t depth;

    struct twig *deepest; /* where the depth-first search stopped */
    struct leads leads;
    GQueue unjudged; /* entries whose fingerprint has not been looked at, the newest last */
    uint32_t *seen;  /* fingerprints, which may push each other out; NULL until needed */
};

struct tactics *tactics_new(struct frontier *frontier, struct engine *engine,
                            const struct dead_ends *dead_ends) {
    struct tactics *tactics = g_new0(struct tactics, 1);
    tactics->frontier = frontier;
    tactics->engine = engine;
    tactics->dead_ends = dead_ends;

    return tactics;
}

void tactics_free(struct tactics *tactics) {
    twig_hold(&tactics->deepest, NULL);
    leads_release(&tactics->leads);
    g_free(tactics->seen);
    g_free(tactics);
}

/* SplitMix64. */
static uint64_t next_random(struct tactics *tactics) {
    uint64_t bits = tactics->random += UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return bits ^ bits >> 31;
}

static bool is_diving(const struct tactics *tactics) {
    return tactics->tactic == TACTIC_DEEP || tactics->tactic == TACTIC_LEADS;
}

/* ---- Following the turns ---- */

static uint64_t work_now(const struct tactics *tactics) {
    return tactics->work + driver_work(tactics->engine->driver) - tactics->turn_start;
}

void tactics_travel(struct tactics *tactics, uint64_t distance) {
    tactics->stretch.since_fork += distance;
    tactics->stretch.since_arrival += distance;
}

static void note_stretch(struct tactics *tactics, uint64_t place) {
    if (leads_note(&tactics->leads, &tactics->stretch, place, tactics->twig, tactics->origin))
        tactics->work_at_lead = tactics->work;
}

void tactics_admit(struct tactics *tactics, struct entry *entry, struct placement *placement) {
    if (placement->is_sibling) {
        note_stretch(tactics, entry->state->forked_at + placement->context);
        entry->twig =
            twig_fork(&tactics->twig, tactics->engine->driver->machine.address, entry->state->address);
    } else {
        entry->twig = tactics->twig ? g_steal_pointer(&tactics->twig) : twig_new();
    }
    entry->stretch = tactics->stretch;
    /* What is slow is left to the fair order, which knows how to keep it in its place. */
    if (placement->is_hard || placement->is_deferred || placement->is_spinning || placement->is_disfavoured) {
        twig_end(g_steal_pointer(&entry->twig));
        return;
    }
    entry->twig->entry = entry;
    placement->is_parked = is_diving(tactics);
    entry->in_unjudged = (GList){.data = entry};
    g_queue_push_tail_link(&tactics->unjudged, &entry->in_unjudged);
}

static void take_unjudged(struct tactics *tactics, struct entry *entry) {
    if (g_steal_pointer(&entry->in_unjudged.data)) g_queue_unlink(&tactics->unjudged, &entry->in_unjudged);
}

void tactics_forget(struct tactics *tactics, struct entry *entry) {
    take_unjudged(tactics, entry);
    twig_end(entry->twig);
}

void tactics_begin_turn(struct tactics *tactics, struct entry *entry) {
    take_unjudged(tactics, entry);
    tactics->twig = entry->twig ? entry->twig : twig_new();
    tactics->twig->entry = NULL;
    tactics->stretch = entry->stretch;
    tactics->depth = lineage_depth(entry->state->lineage);
    tactics->turn_start = driver_work(tactics->engine->driver);
    if (tactics->work == tactics->dive_start) tactics->origin = tactics->twig->depth;
    if (tactics->tactic == TACTIC_DEEP) twig_hold(&tactics->deepest, tactics->twig);
}

void tactics_end_turn(struct tactics *tactics) {
    if (tactics->twig) note_stretch(tactics, 0);
    twig_end(g_steal_pointer(&tactics->twig));
    tactics->stretch = (struct stretch){0};
    tactics->work = work_now(tactics) + 1;
    size_t covered = block_cache_coverage(tactics->engine->blocks);
    if (covered != tactics->blocks_covered) tactics->work_at_new_code = tactics->work;
    tactics->blocks_covered = covered;
}

enum next tactics_after_fork(struct tactics *tactics, const struct state *sibling) {
    if (tactics->tactic == TACTIC_FAIR) return NEXT_FAIRLY;
    if (tactics->tactic == TACTIC_UNLIKE || work_now(tactics) >= tactics->dive_end) return NEXT_SIBLING;
    uint64_t address = tactics->engine->driver->machine.address;
    int way = 0;
    if (tactics->tactic == TACTIC_LEADS) way = script_follow(&tactics->script, address, sibling->address);
    if (dead_ends_have(tactics->dead_ends, address)) return NEXT_SAME;
    if (dead_ends_have(tactics->dead_ends, sibling->address)) return NEXT_SIBLING;
    if (way < 0) way = next_random(tactics) % 8 < tactics->swaps;
    return way ? NEXT_SIBLING : NEXT_SAME;
}

/* ---- Choosing ---- */

static void charge(struct tactics *tactics, uint64_t work) {
    bool has_lead = tactics->work - tactics->work_at_lead < LEAD_PATIENCE;
    tactics->charges[tactics->tactic] += work / shares[has_lead][tactics->tactic];
}

static struct entry *choose_deep(struct tactics *tactics) {
    tactics->dive_end = tactics->work + DEEP_DIVE;

    struct entry *entry = twig_nearest(tactics->deepest);
    const GList *link = frontier_newest(tactics->frontier);
    for (unsigned tried = 0; !entry && link && tried < SEEDS_TRIED; tried++, link = link->prev) {
        const struct twig *root = ((const struct entry *)link->data)->twig;
        while (root && root->parent) root = root->parent;
        entry = twig_nearest(root);
    }
    return entry;
}

static struct entry *choose_near_lead(struct tactics *tactics) {
    /* Half as many dives are twice as long. */
    uint64_t random = next_random(tactics);
    tactics->dive_end = tactics->work + ((uint64_t)LEAD_DIVE << __builtin_ctzll(random | 16));
    tactics->swaps = 1 + (random >> 32) % 7;
    uint64_t dice[2];
    for (unsigned i = 0; i < 2; i++) dice[i] = next_random(tactics);
    return leads_choose(&tactics->leads, dice, &tactics->script);
}

static struct entry *choose_unlike(struct tactics *tactics) {
    if (!tactics->seen) tactics->seen = g_new0(uint32_t, 1 << SEEN_BITS);
    uint64_t pages = 0;
    struct entry *entry = NULL;
    while (!entry && tactics->unjudged.length && pages * HASHING_PAGE < IDLE) {
        entry = tactics->unjudged.tail->data;
        take_unjudged(tactics, entry);
        if (dead_ends_have(tactics->dead_ends, entry->state->address)) break;
        uint64_t print = state_fingerprint(entry->state, tactics->engine->driver->machine.arch, &pages);
        /* The siblings that one step makes, as for the targets of a jump, differ only in their conditions. */
        if (entry->state->address == entry->state->forked_at) print *= 2 * entry->stretch.forks + 1;
        uint32_t *seen = &tactics->seen[print >> (64 - SEEN_BITS)];
        /* One that may have no inputs must not stand for others. */
        if (*seen == (uint32_t)print)
            entry = NULL;
        else if (!path_is_pending(entry->state->path))
            *seen = (uint32_t)print;
    }
    charge(tactics, pages * HASHING_PAGE);
    return entry;
}

static void end_dive(struct tactics *tactics) {
    frontier_unpark(tactics->frontier);
    size_t held = frontier_size(tactics->frontier);
    uint64_t work =
        tactics->work - tactics->dive_start +
        (held - MIN(held, tactics->held_before)) * (STORING + STORING_PER_FORK * (uint64_t)tactics->depth);
    if (tactics->is_charged) charge(tactics, work);
}

static enum tactic least_charged(const struct tactics *tactics) {
    enum tactic least = TACTIC_FAIR;
    for (enum tactic tactic = 0; tactic < TACTIC_COUNT; tactic++)
        if (tactics->charges[tactic] < tactics->charges[least]) least = tactic;
    return least;
}

struct entry *tactics_pop(struct tactics *tactics) {
    static struct entry *(*const choose[])(struct tactics *) = {
        [TACTIC_DEEP] = choose_deep, [TACTIC_LEADS] = choose_near_lead, [TACTIC_UNLIKE] = choose_unlike};
    struct entry *entry = tactics->work < tactics->dive_end ? frontier_pop_parked(tactics->frontier) : NULL;
    if (entry) return entry;
    end_dive(tactics);
    tactics->dive_start = tactics->dive_end = tactics->work;
    tactics->held_before = frontier_size(tactics->frontier);
    tactics->is_charged =
        tactics->work - tactics->work_at_new_code > PATIENCE + PATIENCE_PER_BLOCK * tactics->blocks_covered;
    tactics->tactic = TACTIC_FAIR;
    while (tactics->is_charged && (tactics->tactic = least_charged(tactics)) != TACTIC_FAIR) {
        entry = choose[tactics->tactic](tactics);
        if (entry) return frontier_take(tactics->frontier, entry);
        charge(tactics, IDLE);
    }
    return frontier_pop(tactics->frontier);
}
