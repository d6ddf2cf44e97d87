#include "worker/explore/replay.h"

#include "worker/explore/waiting.h"
#include "worker/linux/layout.h"
#include "worker/linux/process.h"
#include "worker/loader/files.h"
#include "worker/state/access.h"
#include "worker/state/float_flags.h"
#include "worker/state/indexing.h"

#define ASSUMES_UNINITIALISED "uninitialised memory that holds zeros, or what the program last left there"

enum { STEP_BLOCKS = 1 << 16, SPARE_BLOCKS = 10000 };

/* How a real run may differ: summaries do not leave on the stack and the heap what the real library would, no
 * zeros follow a short argument, and Linux puts the parts of a process elsewhere each time. The third goes
 * with the second, where it can. */
enum { WITH_LEFTOVERS = 1, WITH_MOVED_LAYOUT = 2, WITH_MOVED_CODE = 4 };

struct replay {
    struct state *found;
    const struct plan *plan;
    struct engine *engine;
    struct startup *startup;
    const atomic_bool *stop;
};

static void step(const struct replay *replay) {
    const struct layer *layer =
        engine_step(replay->engine, targets_watch_blocks(replay->plan->targets) ? 1 : STEP_BLOCKS);
    if (layer == &vex_layer && replay->plan->spec->board) waiting_prune(replay->engine);
}

static enum replay_result run_to_find(const struct replay *replay) {
    const struct driver *driver = replay->engine->driver;
    uint64_t limit = replay->found->block_count * 2 + SPARE_BLOCKS;
    for (;;) {
        enum match match = targets_check(replay->plan->targets, replay->engine);
        if (match == MATCH_FIND) return REPLAY_WORKS;
        if (match == MATCH_AVOID || state_has_ended(driver->state) || driver->state->block_count > limit)
            return REPLAY_FAILS;
        if (replay->stop && atomic_load(replay->stop)) return REPLAY_STOPPED;
        step(replay);
    }
}

/* Steering and the user's own code know the program by its usual addresses. */
static bool can_move_code(const struct replay *replay) {
    const struct engine *engine = replay->engine;
    return program_system(engine->program) == SYSTEM_LINUX && !engine->steering->actions->len &&
           !engine->outer && !g_hash_table_size(engine->hooks) &&
           !targets_have_predicates(replay->plan->targets);
}

static void set_layout(const struct replay *replay, unsigned differences) {
    struct engine *engine = replay->engine;
    struct machine *machine = &engine->driver->machine;
    engine->driver->moves_layout = differences & WITH_MOVED_LAYOUT;
    if (!engine->program->is_moved && !(differences & WITH_MOVED_CODE)) return;
    program_move(engine->program, differences & WITH_MOVED_CODE ? layout_spread(machine->arch) : 0);
    block_cache_set_moves(engine->blocks, engine->program->distance, layout_library_distance(machine));
    g_autoptr(GArray) stops = g_array_new(false, false, sizeof(uint64_t));
    targets_list_stops(replay->plan->targets, stops);
    for (unsigned i = 0; engine->program->is_moved && i < stops->len; i++)
        engine_add_stop(engine, layout_place(machine, g_array_index(stops, uint64_t, i)));
}

static struct state *load(const struct replay *replay, unsigned differences) {
    struct driver *driver = replay->engine->driver;
    struct state *state = state_new(driver->machine.arch, &driver->memory, driver->solver);
    state->options = replay->found->options & OPTIONS_BYPASS;
    state->memory.has_leftovers = differences & WITH_LEFTOVERS;
    driver_enter(driver, state);
    engine_step(replay->engine, 1);
    return driver_leave(driver);
}

static uint64_t startup_blocks(const struct state *found) {
    return (found->checkpoint ? found->checkpoint->state : found)->block_count;
}

static struct state *first_state(const struct replay *replay, unsigned differences) {
    const struct state *found = replay->found;
    if (found->checkpoint && (found->is_edited || !differences)) {
        struct state *state = state_copy(found->checkpoint->state);
        state->options = found->options & OPTIONS_BYPASS;
        state->memory.has_leftovers = differences & WITH_LEFTOVERS;
        return state;
    }
    uint64_t blocks = startup_blocks(found);
    if (blocks < STARTUP_LONG) return load(replay, differences);
    struct state *kept = startup_recall(replay->startup, differences, blocks);
    return kept ? kept
                : startup_run(replay->startup, load(replay, differences), differences, blocks,
                              replay->plan->targets, replay->stop);
}

static enum replay_result run_once(const struct replay *replay, unsigned differences) {
    struct driver *driver = replay->engine->driver;
    set_layout(replay, differences);
    struct state *state = first_state(replay, differences);
    driver->replay = replay->found->path;
    state_concretize(state, driver->replay);
    driver_enter(driver, state);
    if (differences & WITH_LEFTOVERS && !replay->found->is_edited) process_scramble_padding(&driver->machine);
    enum replay_result result = run_to_find(replay);
    state_free(driver_leave(driver));
    driver->replay = NULL;
    set_layout(replay, 0);
    return result;
}

/* The short cuts are guesses, so a failure counts only without them. */
static enum replay_result run(const struct replay *replay, unsigned differences) {
    if (!replay->found->checkpoint && replay->found->is_edited)
        return REPLAY_WORKS; /* no symbol was used since the change */
    if (differences & WITH_MOVED_LAYOUT && can_move_code(replay)) differences |= WITH_MOVED_CODE;
    enum replay_result result = run_once(replay, differences);
    if (result == REPLAY_FAILS && differences & WITH_MOVED_CODE &&
        block_cache_distrust_copies(replay->engine->blocks)) {
        startup_forget(replay->startup);
        result = run_once(replay, differences);
    }
    if (result == REPLAY_FAILS && startup_distrust(replay->startup)) result = run_once(replay, differences);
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
        if (!state->is_edited && process_is_on_stack(arch, window)) continue;
        const struct region *region = memory_region_at(&state->memory, window);
        if (variable + 1 >= size && region && region->traits & REGION_RANDOMISED) return true;
    }
    return false;
}

/* Whether the running state comes to a target or an end with no fork. */
static bool runs_straight(const struct replay *replay) {
    const struct driver *driver = replay->engine->driver;
    const struct state *state = driver->state;
    uint64_t limit = replay->found->block_count * 2 + SPARE_BLOCKS;
    while (!targets_check(replay->plan->targets, replay->engine) && !state_has_ended(state)) {
        if (driver->siblings->len || state->block_count > limit ||
            (replay->stop && atomic_load(replay->stop)))
            return false;
        step(replay);
    }
    return !driver->siblings->len && !state->operand.expr && state->phase == replay->found->phase;
}

static void begin_probe(struct machine *machine, G_GNUC_UNUSED void *context) { float_flags_probe(machine); }

void replay_probe_flags(struct state *ended, const struct plan *plan, struct engine *engine,
                        struct startup *startup, const atomic_bool *stop) {
    if (!float_flags_were_read(ended)) return;
    const struct state *checkpoint = ended->checkpoint ? ended->checkpoint->state : NULL;
    bool from_start = !checkpoint || (float_flags_were_read(checkpoint) && !startup_is_acquitted(startup));
    if (from_start && ended->is_edited) return;
    struct replay replay = {ended, plan, engine, startup, stop};
    struct driver *driver = engine->driver;
    struct state *state = from_start ? load(&replay, 0) : first_state(&replay, 0);
    state_concretize(state, ended->path);
    uint64_t forks = driver->forks;
    unsigned effort = driver->effort;
    driver->effort = SOLVER_EFFORT_FIRST;
    driver_enter(driver, state);
    engine_ask(engine, begin_probe, NULL);
    bool is_blind = runs_straight(&replay);
    while (driver->siblings->len) state_free(g_ptr_array_steal_index_fast(driver->siblings, 0));
    state_free(driver_leave(driver));
    driver->forks = forks;
    driver->effort = effort;
    if (is_blind) float_flags_acquit(ended);
    if (is_blind && from_start && startup_blocks(ended) >= STARTUP_LONG) startup_acquit(startup);
}

enum replay_result replay_find(struct state *found, const struct plan *plan, struct engine *engine,
                               struct startup *startup, const atomic_bool *stop) {
    struct replay replay = {found, plan, engine, startup, stop};
    unsigned possible = WITH_LEFTOVERS | (found->is_edited ? 0 : WITH_MOVED_LAYOUT);
    targets_ignore_avoids(plan->targets, plan->spec->starts_late);
    enum replay_result result = run_with_most(&replay, possible);
    targets_ignore_avoids(plan->targets, false);
    if (result == REPLAY_WORKS && spells_address(found, engine->driver->machine.arch))
        state_assume(found, ASSUMES_ABSOLUTE_ADDRESS);
    if (result == REPLAY_WORKS && process_spells_canary(found->path, engine->driver->machine.arch))
        state_assume(found, "the stack's canary has the value that the input gives it");
    return result;
}
