#include "worker/explore/replay.h"

#include "worker/linux/process.h"
#include "worker/state/access.h"
#include "worker/state/indexing.h"

#define ASSUMES_UNINITIALISED "uninitialised memory that holds zeros"

/* A checkpoint this few blocks from the start saves too little to be worth missing what came before it. */
enum { SHORT_PREFIX = 100000, STEP_BLOCKS = 1 << 16, SPARE_BLOCKS = 10000 };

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

static enum replay_result run(const struct replay *replay, bool with_leftovers) {
    struct driver *driver = replay->engine->driver;
    const struct checkpoint *checkpoint = replay->found->checkpoint;
    if (!checkpoint && replay->found->is_edited)
        return REPLAY_WORKS; /* no symbol was used since the change */
    bool has_summaries = replay->plan->spec->libc == PB__LIBC_MODE__LIBC_SUMMARY;
    bool from_start = !checkpoint || (with_leftovers && has_summaries && !replay->found->is_edited &&
                                      checkpoint->state->block_count < SHORT_PREFIX);
    struct state *state = from_start ? state_new(driver->machine.arch, &driver->memory, driver->solver)
                                     : state_copy(checkpoint->state);
    state->memory.has_leftovers = with_leftovers;
    driver->replay = replay->found->path;
    if (from_start) {
        driver_enter(driver, state);
        engine_step(replay->engine, 1);
        state = driver_leave(driver);
    }
    state_concretize(state, driver->replay);
    driver_enter(driver, state);
    if (with_leftovers && !replay->found->is_edited) process_scramble_padding(&driver->machine);
    enum replay_result result = run_to_find(replay);
    state_free(driver_leave(driver));
    driver->replay = NULL;
    return result;
}

/* Whether some of the input's bytes spell an address that a real run would move. */
static bool spells_address(const struct state *state, const struct arch *arch) {
    unsigned size = MIN(arch->word_size, 6U); /* addresses have no more significant bytes */
    uint64_t window = 0;
    for (uint32_t variable = 0; variable < state->variable_count; variable++) {
        window = window >> 8 | (uint64_t)path_model_byte(state->path, variable) << (size - 1) * 8;
        const struct region *region = memory_region_at(&state->memory, window);
        if (variable + 1 >= size && region && region->traits & REGION_RANDOMISED) return true;
    }
    return false;
}

enum replay_result replay_find(struct state *found, const struct plan *plan, struct engine *engine,
                               const atomic_bool *stop) {
    /* Summaries do not leave on the stack and the heap what the real library would, and zeros follow a short
     * argument. A find that also works with junk in those places does not depend on them. */
    struct replay replay = {found, plan, engine, stop};
    enum replay_result result = run(&replay, true);
    if (result == REPLAY_FAILS) {
        result = run(&replay, false);
        if (result == REPLAY_WORKS) state_assume(found, ASSUMES_UNINITIALISED);
    }
    if (result == REPLAY_WORKS && spells_address(found, engine->driver->machine.arch))
        state_assume(found, ASSUMES_ABSOLUTE_ADDRESS);
    if (result == REPLAY_WORKS && process_spells_canary(found->path, engine->driver->machine.arch))
        state_assume(found, "the stack's canary has the value that the input gives it");
    return result;
}
