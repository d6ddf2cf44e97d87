#include "worker/explore/scout.h"

enum { MAX_EQUATIONS = 512 };

static bool reaches_find(const struct plan *plan, struct engine *engine) {
    const struct driver *driver = engine->driver;
    for (unsigned step = 0; step < SCOUT_BLOCKS && driver->equations->len < MAX_EQUATIONS; step++) {
        enum match match = targets_check(plan->targets, engine);
        if (match) return match == MATCH_FIND;
        if (state_has_ended(driver->state) || driver->state->phase == PHASE_JUMPING || driver->siblings->len)
            break;
        engine_step(engine, 1);
    }
    return false;
}

/* Returns whether the equations lead to a find. */
static bool gather(GPtrArray *equations, const struct state *state, const struct plan *plan,
                   struct engine *engine) {
    struct driver *driver = engine->driver;
    struct state *scout = state_copy(state);
    path_drop_pending(scout->path);
    uint64_t forks = driver->forks;
    driver->replay = state->path;
    driver->equations = equations;
    driver_enter(driver, scout);
    bool is_find = reaches_find(plan, engine);
    while (driver->siblings->len) state_free(g_ptr_array_steal_index_fast(driver->siblings, 0));
    state_free(driver_leave(driver));
    driver->replay = NULL;
    driver->equations = NULL;
    driver->forks = forks;
    return is_find;
}

bool scout_settle(struct state *state, const struct plan *plan, struct engine *engine, unsigned effort) {
    g_autoptr(GPtrArray) equations = g_ptr_array_new();
    if (!gather(equations, state, plan, engine) || !equations->len) return false;
    struct path *whole = path_copy(state->path);
    for (unsigned i = 0; i < equations->len; i++) path_require(whole, equations->pdata[i]);
    uint32_t count = path_variable_count(whole);
    g_autofree uint8_t *model = path_settle(whole, effort) == SOLVER_SAT ? g_malloc(count) : NULL;
    if (model) path_model_bytes(whole, 0, count, model);
    path_free(whole);
    return model && path_suggest(state->path, 0, model, count);
}
