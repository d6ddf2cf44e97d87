#include "worker/explore/startup.h"

#include "worker/engine/platform.h"
#include "worker/explore/transplant.h"
#include "worker/linux/layout.h"

enum { SAMPLE_BLOCKS = 1 << 14, STEP_BLOCKS = 1 << 12, MAX_STRETCHES = 8, MAX_BYTES = 16 << 20 };

struct stretch {
    struct state *before, *after;
};

struct startup {
    struct engine *engine;
    /* The one after the last has a `before` while the search is in it. */
    struct stretch stretches[MAX_STRETCHES + 1];
    unsigned count;
    uint64_t watched, last_news; /* block counts */
    bool has_transplanted, is_distrusted, is_acquitted;
    struct {
        struct state *state;
        uint64_t blocks;
    } kept[STARTUP_VARIANTS];
};

struct startup *startup_new(struct engine *engine) {
    struct startup *startup = g_new0(struct startup, 1);
    startup->engine = engine;
    return startup;
}

void startup_forget(struct startup *startup) {
    for (unsigned i = 0; i < STARTUP_VARIANTS; i++) state_free(g_steal_pointer(&startup->kept[i].state));
}

bool startup_distrust(struct startup *startup) {
    if (!startup->has_transplanted || startup->is_distrusted) return false;
    startup_forget(startup);
    return startup->is_distrusted = true;
}

bool startup_is_acquitted(const struct startup *startup) { return startup->is_acquitted; }
void startup_acquit(struct startup *startup) { startup->is_acquitted = true; }

void startup_free(struct startup *startup) {
    startup_forget(startup);
    for (unsigned i = 0; i <= startup->count; i++) {
        state_free(startup->stretches[i].before);
        state_free(startup->stretches[i].after);
    }
    g_free(startup);
}

static void mark(const struct startup *startup, const struct state *state) {
    if (state) state_mark(state, startup->engine->driver->machine.pool);
}

void startup_mark(const struct startup *startup) {
    for (unsigned i = 0; i < STARTUP_VARIANTS; i++) mark(startup, startup->kept[i].state);
    for (unsigned i = 0; i <= startup->count; i++) {
        mark(startup, startup->stretches[i].before);
        mark(startup, startup->stretches[i].after);
    }
}

static struct state *copy_running(struct driver *driver) {
    struct state *state = driver_leave(driver), *copy = state_copy(state);
    driver_enter(driver, state);
    return copy;
}

void startup_watch(struct startup *startup) {
    struct engine *engine = startup->engine;
    struct driver *driver = engine->driver;
    uint64_t now = driver->state->block_count, address = driver->machine.address;
    if (driver->state->is_edited || driver->state->phase != PHASE_RUNNING || now < startup->watched) return;
    struct stretch *open = &startup->stretches[startup->count];
    /* Another worker has run a part, or the guest is too large to be held twice. */
    bool is_lost = now - startup->watched > STARTUP_LONG || driver->memory.bytes > MAX_BYTES;
    bool is_new =
        !block_cache_covers(engine->blocks, address) && !platform_hook_at(&driver->machine, address);
    startup->watched = now;
    if (is_new && !is_lost && open->before && now - startup->last_news >= STARTUP_LONG) {
        open->after = copy_running(driver);
        open = &startup->stretches[++startup->count];
    }
    if (is_new || is_lost) {
        startup->last_news = now;
        state_free(g_steal_pointer(&open->before));
    } else if (!open->before && startup->count < MAX_STRETCHES && now - startup->last_news >= SAMPLE_BLOCKS) {
        open->before = copy_running(driver);
    }
}

struct state *startup_recall(const struct startup *startup, unsigned variant, uint64_t blocks) {
    const struct state *kept = startup->kept[variant].state;
    return kept && startup->kept[variant].blocks == blocks ? state_copy(kept) : NULL;
}

/* Returns whether the running state has come so far with nothing to stop it. */
static bool run_until(struct engine *engine, uint64_t blocks, const struct targets *targets,
                      const atomic_bool *stop) {
    const struct state *state = engine->driver->state;
    while (!targets_check(targets, engine) && !state->checkpoint && !state_has_ended(state) &&
           !(stop && atomic_load(stop))) {
        if (state->block_count >= blocks) return true;
        engine_step(engine, targets_watch_blocks(targets)
                                ? 1
                                : MIN(blocks - state->block_count, (uint64_t)STEP_BLOCKS));
        if (state->checkpoint) break;
    }
    return false;
}

static void skip(struct startup *startup, const struct stretch *stretch) {
    struct driver *driver = startup->engine->driver;
    struct state *twin = driver_leave(driver);
    struct state *later = transplant(twin, stretch->before, stretch->after, driver->machine.arch,
                                     layout_stack_distance(&driver->machine));
    startup->has_transplanted |= later != NULL;
    if (later) state_free(twin);
    driver_enter(driver, later ? later : twin);
}

struct state *startup_run(struct startup *startup, struct state *state, unsigned variant, uint64_t blocks,
                          const struct targets *targets, const atomic_bool *stop) {
    struct engine *engine = startup->engine;
    struct driver *driver = engine->driver;
    uint64_t forks = driver->forks;
    driver_enter(driver, state);
    bool goes_on = true;
    for (unsigned i = 0; goes_on && !startup->is_distrusted && i < startup->count; i++) {
        goes_on = run_until(engine, startup->stretches[i].before->block_count, targets, stop);
        if (goes_on) skip(startup, &startup->stretches[i]);
    }
    if (goes_on) run_until(engine, 2 * blocks, targets, stop);
    while (driver->siblings->len) state_free(g_ptr_array_steal_index_fast(driver->siblings, 0));
    driver->forks = forks;
    state = driver_leave(driver);
    if (!state->checkpoint) return state;
    state_free(startup->kept[variant].state);
    startup->kept[variant].state = state_copy(state->checkpoint->state);
    startup->kept[variant].blocks = blocks;
    state_free(state);
    return startup_recall(startup, variant, blocks);
}
