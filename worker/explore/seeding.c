#include "worker/explore/seeding.h"

#include "worker/explore/lanes.h"
#include "worker/expr/evaluate.h"
#include "worker/linux/input.h"
#include "worker/state/trail.h"

/* A state's seeds, as struct claim. Only a state that has yet to meet this search lacks the slot. */
#define SEEDS_SLOT "warren.seeds"

enum {
    /* Microseconds for which a follower keeps its turn. It may never end. */
    SEED_PATIENCE = 5000000,
    SIBLING_PATIENCE = 100000,
    TURN_MICROSECONDS = 5000,
    FRONTIER_EVERY = 4, /* turns, for hard and long-running states, and so that no step starves */
    DULL_EXPENSE = 64,  /* of a trail that ran no new code, which is then the first to be given up */
    STEP_BYTES = sizeof(struct trail_step) + sizeof(uint32_t),
};

struct claim {
    uint32_t seed;
    uint32_t step; /* in a state that has a trail: where the seed leaves it. The greatest come first */
};

struct seeding {
    struct search *search;
    struct driver *driver;
    struct lanes *lanes;
    struct expr_evaluator *evaluator;
    GQueue seeded;      /* the entries that have seeds */
    GHashTable *links;  /* struct entry * -> its link in `seeded` */
    size_t trail_bytes; /* of the frontier's trails */
    uint64_t turns, forks_off_trail;

    struct entry *follower; /* between its turns; or NULL */
    bool is_in_turn, is_from_lane, is_seed;
    int64_t spent, turn_start; /* microseconds, by this follower */
    size_t covered_before;     /* blocks, when it began */
    struct trail *trail;       /* the follower's, or NULL */
    struct state *start;       /* of the trail; NULL until the follower has a checkpoint */
    GArray *claims;            /* the seeds that were with the follower at that start */
};

bool seeding_splits_addresses(const Pb__JobSpec *spec) {
    enum { SMALL_INPUT = 64 };
    return spec->n_seeds && input_first_variable(spec, NULL) > SMALL_INPUT;
}

struct seeding *seeding_new(struct search *search) {
    struct seeding *seeding = g_new(struct seeding, 1);
    struct driver *driver = search->engine->driver;
    *seeding = (struct seeding){.search = search,
                                .driver = driver,
                                .lanes = lanes_new(search->engine->blocks),
                                .evaluator = expr_evaluator_new(driver->machine.pool),
                                .links = g_hash_table_new(NULL, NULL),
                                .claims = g_array_new(false, false, sizeof(struct claim))};
    return seeding;
}

void seeding_free(struct seeding *seeding) {
    if (!seeding) return;
    lanes_free(seeding->lanes);
    expr_evaluator_free(seeding->evaluator);
    g_hash_table_unref(seeding->links);
    trail_free(seeding->trail);
    state_free(seeding->start);
    g_array_unref(seeding->claims);
    g_free(seeding);
}

void seeding_mark(const struct seeding *seeding) {
    trail_mark(seeding->trail, seeding->driver->machine.pool);
    if (seeding->start) state_mark(seeding->start, seeding->driver->machine.pool);
}

size_t seeding_bytes(const struct seeding *seeding) { return seeding->trail_bytes; }

static size_t bytes_of(const struct trail *trail) {
    return trail ? trail->steps->len * (size_t)STEP_BYTES + trail->model->len : 0;
}

/* ---- Seeds ---- */

static const struct claim *claims_of(const struct state *state, size_t *count) {
    const struct slot *slot = slot_find(state->slots, SEEDS_SLOT);
    *count = slot ? slot->size / sizeof(struct claim) : 0;
    return slot ? (const void *)slot->data : NULL;
}

static void set_claims(struct state *state, const void *claims, size_t count) {
    state->slots = slot_set(state->slots, SEEDS_SLOT, count ? claims : "", count * sizeof(struct claim));
}

/* Makes the seed the path's model, if it can be. */
static bool take_seed(const struct seeding *seeding, struct path *path, uint32_t seed) {
    const Pb__JobSpec *spec = seeding->search->plan.spec;
    return seed < spec->n_seeds &&
           path_suggest(path, spec->seed_variable, spec->seeds[seed].data, spec->seeds[seed].len);
}

/* Gives a new state every seed that it admits, and the first as its model. */
static void sow(struct seeding *seeding, struct state *state) {
    g_autoptr(GArray) claims = g_array_new(false, false, sizeof(struct claim));
    bool admits_all = !path_constraint_count(state->path);
    for (uint32_t seed = (uint32_t)seeding->search->plan.spec->n_seeds; seed-- > 0;) {
        struct path *trial = path_copy(state->path);
        if (admits_all || take_seed(seeding, trial, seed))
            g_array_append_val(claims, (struct claim){.seed = seed});
        path_free(trial);
    }
    if (claims->len)
        take_seed(seeding, state->path, g_array_index(claims, struct claim, claims->len - 1).seed);
    set_claims(state, claims->data, claims->len);
}

struct overlay {
    const struct trail *trail;
    uint32_t first;
    ProtobufCBinaryData seed;
};

static uint8_t overlaid_byte(const void *context, uint32_t variable) {
    const struct overlay *overlay = context;
    uint32_t offset = variable - overlay->first;
    return offset < overlay->seed.len ? overlay->seed.data[offset] : overlay->trail->model->data[variable];
}

/* The first open step at which the seed chooses otherwise, or the number of steps. */
static uint32_t parting_step(struct seeding *seeding, const struct trail *trail, uint32_t seed) {
    const Pb__JobSpec *spec = seeding->search->plan.spec;
    if (seed >= spec->n_seeds) return trail->steps->len;
    struct overlay overlay = {trail, spec->seed_variable, spec->seeds[seed]};
    expr_evaluator_set_model(seeding->evaluator, overlaid_byte, &overlay);
    for (uint32_t index = 0; index < trail->steps->len; index++) {
        const struct trail_step *step = trail_step(trail, index);
        if (step->is_open && expr_evaluate(seeding->evaluator, step->condition) != step->holds) return index;
    }
    return trail->steps->len;
}

static gint compare_claims(gconstpointer left, gconstpointer right) {
    const struct claim *a = left, *b = right;
    return (a->step < b->step) - (a->step > b->step);
}

/* Divides the seeds between the trail's state and the follower, which may be NULL. */
static void divide_claims(struct seeding *seeding, struct state *state, struct state *follower) {
    struct claim *claims = (void *)seeding->claims->data;
    size_t count = seeding->claims->len, staying = 0;
    for (size_t i = 0; i < count; i++) {
        claims[i].step = parting_step(seeding, state->trail, claims[i].seed);
        staying += claims[i].step == state->trail->steps->len;
    }
    g_array_sort(seeding->claims, compare_claims);
    if (follower) set_claims(follower, claims, staying);
    set_claims(state, count ? claims + staying : NULL, count - staying);
}

/* ---- The frontier's entries ---- */

static void unlist(struct seeding *seeding, struct entry *entry) {
    GList *link = g_hash_table_lookup(seeding->links, entry);
    if (link) g_queue_delete_link(&seeding->seeded, link);
    g_hash_table_remove(seeding->links, entry);
}

void seeding_notice(struct seeding *seeding, struct entry *entry, struct placement placement) {
    const struct state *state = entry->state;
    if (seeding->is_in_turn) {
        /* The follower is the last that its turn adds. */
        bool waits = placement.is_hard || placement.is_deferred || path_is_pending(state->path);
        seeding->follower = waits ? NULL : entry;
        return;
    }
    if (state->trail) lanes_add(seeding->lanes, entry, state->expense < DULL_EXPENSE);
    seeding->trail_bytes += bytes_of(state->trail);
    size_t count = 0;
    if ((claims_of(state, &count) && !count) || placement.is_hard) return;
    g_queue_push_tail(&seeding->seeded, entry);
    g_hash_table_insert(seeding->links, entry, seeding->seeded.tail);
}

void seeding_forget(struct seeding *seeding, struct entry *entry) {
    if (entry == seeding->follower) seeding->follower = NULL;
    unlist(seeding, entry);
    lanes_remove(seeding->lanes, entry);
    seeding->trail_bytes -= bytes_of(entry->state->trail);
}

bool seeding_is_urgent(const struct seeding *seeding, const struct entry *entry) {
    return entry == seeding->follower || g_hash_table_contains(seeding->links, entry);
}

/* The entry's state is about to change, so the next report must store it anew. */
static void reopen(struct seeding *seeding, struct entry *entry) {
    struct search *search = seeding->search;
    if (entry->ticket) report_consume(search->report, entry);
    frontier_remove(search->frontier, entry);
    entry->ticket = 0;
    entry->predates_report = false;
    frontier_push(search->frontier, entry, (struct placement){0});
}

/* ---- Trails ---- */

static size_t first_open(const struct trail *trail, size_t from) {
    while (from < trail->steps->len && !trail_step(trail, from)->is_open) from++;
    return from;
}

void seeding_flush(struct seeding *seeding) {
    struct trail *trail = g_steal_pointer(&seeding->trail);
    struct state *state = g_steal_pointer(&seeding->start);
    if (!trail || first_open(trail, 0) == trail->steps->len) {
        trail_free(trail);
        state_free(state);
        return;
    }
    state->trail = trail;
    bool is_dull = block_cache_coverage(seeding->search->engine->blocks) == seeding->covered_before;
    state->expense = is_dull && !seeding->is_seed ? DULL_EXPENSE : 0;
    divide_claims(seeding, state, seeding->follower ? seeding->follower->state : NULL);
    search_add(seeding->search, state, (struct placement){0});
}

static void begin_follower(struct seeding *seeding, bool is_seed, bool is_from_lane) {
    seeding->is_from_lane = is_from_lane;
    seeding->is_seed = is_seed;
    seeding->spent = 0;
    seeding->covered_before = block_cache_coverage(seeding->search->engine->blocks);
}

/* The sibling's trail begins as its parent's, so that it knows those conditions when it meets them again. */
static void inherit_trail(struct seeding *seeding, const struct state *parent, size_t index) {
    seeding->start = state_copy(parent);
    seeding->trail = trail_new();
    g_array_append_vals(seeding->trail->steps, parent->trail->steps->data, (unsigned)index + 1);
    for (size_t i = 0; i <= index; i++) trail_step(seeding->trail, i)->is_open = false;
    trail_step(seeding->trail, index)->holds ^= true;
}

/* Moves the seeds that leave the trail at this step to the sibling. Returns whether one is now its model. */
static bool pass_claims(struct seeding *seeding, struct entry *entry, size_t index, struct state *sibling) {
    size_t count = 0;
    const struct claim *claims = claims_of(entry->state, &count);
    size_t kept = count;
    while (kept && claims[kept - 1].step == index) kept--;
    bool is_taken = kept < count && take_seed(seeding, sibling->path, claims[count - 1].seed);
    set_claims(sibling, count ? claims + kept : NULL, count - kept);
    if (kept < count) slot_edit(&entry->state->slots, SEEDS_SLOT, kept * sizeof *claims);
    if (!kept) unlist(seeding, entry);
    return is_taken;
}

/* Takes one sibling off the entry's trail. Returns its entry, outside the frontier, if it can run. */
static struct entry *branch_off(struct seeding *seeding, struct entry *entry, size_t index) {
    struct search *search = seeding->search;
    struct trail *trail = entry->state->trail;
    reopen(seeding, entry);
    if (index >= trail->steps->len || !trail_step(trail, index)->is_open) { /* a damaged claim */
        set_claims(entry->state, NULL, 0);
        unlist(seeding, entry);
        return NULL;
    }
    trail_step(trail, index)->is_open = false;
    struct state *sibling = trail_sibling(entry->state, index, seeding->driver->machine.pool);
    enum solver_answer answer = pass_claims(seeding, entry, index, sibling)
                                    ? SOLVER_SAT
                                    : path_settle_nearby(sibling->path, SOLVER_EFFORT_FIRST);
    if (answer == SOLVER_SAT) inherit_trail(seeding, entry->state, index);
    if (first_open(trail, 0) == trail->steps->len) search_drop(search, entry);
    if (answer == SOLVER_SAT) return g_memdup2(&(struct entry){.state = sibling}, sizeof(struct entry));
    if (answer == SOLVER_UNSAT) {
        state_free(sibling);
    } else {
        sibling->effort = SOLVER_EFFORT_FIRST;
        search_add(search, sibling, (struct placement){0});
    }
    return NULL;
}

/* ---- Turns ---- */

static struct entry *take_out(struct seeding *seeding, struct entry *entry) {
    seeding_forget(seeding, entry);
    frontier_remove(seeding->search->frontier, entry);
    return entry;
}

struct entry *seeding_pop(struct seeding *seeding) {
    struct frontier *frontier = seeding->search->frontier;
    seeding->turn_start = g_get_monotonic_time();
    if (seeding->follower) return take_out(seeding, seeding->follower);
    size_t index = 0, count = 0;
    struct entry *entry = g_queue_peek_head(&seeding->seeded);
    bool is_from_lane =
        !entry && ++seeding->turns % FRONTIER_EVERY && (entry = lanes_next(seeding->lanes, &index));
    begin_follower(seeding, seeding->seeded.length, is_from_lane);
    if (is_from_lane) return branch_off(seeding, entry, index);
    if (!entry) {
        entry = frontier_pop(frontier);
        if (!entry->state->trail) {
            seeding_forget(seeding, entry);
            return entry;
        }
        frontier_push(frontier, entry, (struct placement){0});
        return branch_off(seeding, entry, first_open(entry->state->trail, 0));
    }
    if (!entry->state->trail) return take_out(seeding, entry);
    const struct claim *claims = claims_of(entry->state, &count);
    return branch_off(seeding, entry, count ? claims[count - 1].step : SIZE_MAX);
}

struct state *seeding_begin_turn(struct seeding *seeding, struct state *state) {
    struct driver *driver = seeding->driver;
    if (state->phase == PHASE_UNSTARTED) {
        driver_enter(driver, state);
        engine_step(seeding->search->engine, 1);
        state = driver_leave(driver);
    }
    size_t count = 0;
    if (!claims_of(state, &count)) sow(seeding, state);
    const struct claim *claims = claims_of(state, &count);
    g_array_set_size(seeding->claims, 0);
    g_array_append_vals(seeding->claims, claims, (unsigned)count);
    if (!seeding->trail) seeding->trail = trail_new();
    if (!seeding->start && state->checkpoint) seeding->start = state_copy(state);
    trail_extend_model(seeding->trail, state->path);
    seeding->trail->splits_addresses = seeding_splits_addresses(seeding->search->plan.spec);
    driver->trail = seeding->trail;
    driver->trail_start = &seeding->start;
    seeding->is_in_turn = true;
    seeding->forks_off_trail = driver->forks - seeding->trail->steps->len;
    return state;
}

void seeding_end_turn(struct seeding *seeding) {
    /* Hooks and rules can take the follower off its trail. Later steps would overlap with what it forked
     * then. */
    bool is_cut = seeding->is_in_turn &&
                  seeding->driver->forks - seeding->trail->steps->len != seeding->forks_off_trail;
    seeding->is_in_turn = false;
    seeding->spent += g_get_monotonic_time() - seeding->turn_start;
    bool goes_on =
        seeding->follower && seeding->spent < (seeding->is_seed ? SEED_PATIENCE : SIBLING_PATIENCE);
    if (is_cut || !goes_on) seeding_flush(seeding);
    if (goes_on) return;
    seeding->follower = NULL;
    if (seeding->is_from_lane) lanes_charge(seeding->lanes, (uint64_t)seeding->spent / TURN_MICROSECONDS);
}
