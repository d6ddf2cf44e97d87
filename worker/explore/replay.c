#include "worker/explore/replay.h"

#include "worker/linux/process.h"
#include "worker/state/access.h"
#include "worker/state/indexing.h"

#define ASSUMES_UNINITIALISED "uninitialised memory that holds zeros, or what the program last left there"

/* A checkpoint this few blocks from the start saves too little to be worth missing what came before it. */
enum { SHORT_PREFIX = 100000, STEP_BLOCKS = 1 << 16, SPARE_BLOCKS = 10000 };

/* How a real run may differ: summaries do not leave on the stack and the heap what the real library would, no
 * zeros follow a short argument, and Linux puts the stack, the heap and mappings elsewhere each time. */
enum { WITH_LEFTOVERS = 1, WITH_MOVED_LAYOUT = 2 };

struct replay {
    struct state *found;
    const struct plan *plan;
    struct engine *engine;
    const atomic_bool *stop;
};

static enum replay_result run_to_find(const struct replay *replay) {
    const struct driver *driver = replay->engine->driver;
    uint64_t limit = replay->found->block_count * 2 + SPARE_BLOCKS;
    for (;;) {
        enum match match = targets_check(replay->plan->targets, replay->engine);
        if (match == MATCH_FIND) return REPLAY_WORKS;
        if (match == MATCH_AVOID || state_has_ended(driver->state) || driver->state->block_count > limit)
            return REPLAY_FAILS;
        if (replay->stop && atomic_load(replay->stop)) return REPLAY_STOPPED;
        engine_step(replay->engine, targets_watch_blocks(replay->plan->targets) ? 1 : STEP_BLOCKS);
    }
}

static bool can_start_over(const struct state *found) {
    return !found->is_edited && (!found->checkpoint || found->checkpoint->state->block_count < SHORT_PREFIX);
}

static enum replay_result run(const struct replay *replay, unsigned differences) {
    struct driver *driver = replay->engine->driver;
    const struct checkpoint *checkpoint = replay->found->checkpoint;
    if (!checkpoint && replay->found->is_edited)
        return REPLAY_WORKS; /* no symbol was used since the change */
    bool from_start = !checkpoint || (differences && can_start_over(replay->found));
    struct state *state = from_start ? state_new(driver->machine.arch, &driver->memory, driver->solver)
                                     : state_copy(checkpoint->state);
    state->options = replay->found->options & OPTIONS_BYPASS;
    state->memory.has_leftovers = differences & WITH_LEFTOVERS;
    driver->replay = replay->found->path;
    if (from_start) {
        driver_enter(driver, state);
        driver->moves_layout = differences & WITH_MOVED_LAYOUT;
        engine_step(replay->engine, 1);
        driver->moves_layout = false;
        state = driver_leave(driver);
    }
    state_concretize(state, driver->replay);
    driver_enter(driver, state);
    if (differences & WITH_LEFTOVERS && !replay->found->is_edited) process_scramble_padding(&driver->machine);
    enum replay_result result = run_to_find(replay);
    state_free(driver_leave(driver));
    driver->replay = NULL;
    return result;
}

/* Looks for the most differences that the find survives, and assumes that there are no others. */
static enum replay_result run_with_most(const struct replay *replay, unsigned possible) {
    for (unsigned differences = possible;; differences = (differences - 1) & possible) {
        enum replay_result result = run(replay, differences);
        unsigned fatal = result == REPLAY_WORKS ? possible & ~differences : 0;
        if (fatal & WITH_LEFTOVERS) state_assume(replay->found, ASSUMES_UNINITIALISED);
        if (fatal & WITH_MOVED_LAYOUT) state_assume(replay->found, ASSUMES_ABSOLUTE_ADDRESS);
        if (result != REPLAY_FAILS || !differences) return result;
    }
}

/* Whether some of the input's bytes spell an address that a real run would move, and the replay has not. */
static bool spells_address(const struct state *state, const struct arch *arch) {
    unsigned size = MIN(arch->word_size, 6U); /* addresses have no more significant bytes */
    uint64_t window = 0;
    for (uint32_t variable = 0; variable < state->variable_count; variable++) {
        window = window >> 8 | (uint64_t)path_model_byte(state->path, variable) << (size - 1) * 8;
        if (can_start_over(state) && process_is_on_stack(arch, window)) continue;
        const struct region *region = memory_region_at(&state->memory, window);
        if (variable + 1 >= size && region && region->traits & REGION_RANDOMISED) return true;
    }
    return false;
}

enum replay_result replay_find(struct state *found, const struct plan *plan, struct engine *engine,
                               const atomic_bool *stop) {
    struct replay replay = {found, plan, engine, stop};
    unsigned possible = WITH_LEFTOVERS | (can_start_over(found) ? WITH_MOVED_LAYOUT : 0);
    enum replay_result result = run_with_most(&replay, possible);
    if (result == REPLAY_WORKS && spells_address(found, engine->driver->machine.arch))
        state_assume(found, ASSUMES_ABSOLUTE_ADDRESS);
    if (result == REPLAY_WORKS && process_spells_canary(found->path, engine->driver->machine.arch))
        state_assume(found, "the stack's canary has the value that the input gives it");
    return result;
}
