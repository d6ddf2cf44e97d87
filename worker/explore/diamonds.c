#include "worker/explore/diamonds.h"

#include "worker/state/merge.h"

/* Merging makes queries harder, so a branch must first show that it multiplies paths. */
enum { FORKS_BEFORE_MERGING = 12, MAX_REFUSALS = 8, MAX_INSTRUCTIONS = 48, MAX_WAYS = 2 };

struct branch {
    unsigned forks, refusals;
    uint64_t join; /* 0 if its sides do not meet */
};

struct diamonds {
    struct engine *engine;
    GHashTable *branches; /* address -> struct branch */
};

struct diamonds *diamonds_new(struct engine *engine) {
    struct diamonds *diamonds = g_new(struct diamonds, 1);
    *diamonds = (struct diamonds){engine, g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    return diamonds;
}

void diamonds_free(struct diamonds *diamonds) {
    g_hash_table_unref(diamonds->branches);
    g_free(diamonds);
}

/* Where the instruction can go on; none if that is not plain from its bytes. */
static unsigned ways_on(struct engine *engine, uint64_t address, uint64_t ways[MAX_WAYS]) {
    const struct block *block =
        engine_stops_at(engine, address) ? NULL : block_cache_get(engine->blocks, address, true);
    unsigned count = 0;
    for (size_t i = 0; block && i < block->op_count; i++) {
        unsigned code = block->ops[i].code;
        if (code == CODE_JUMP_TO || code == CODE_SYSTEM_CALL || (code == CODE_JUMP && count == MAX_WAYS))
            return 0;
        if (code == CODE_JUMP) ways[count++] = block->ops[i].parameter;
    }
    return count;
}

// NOLINTNEXTLINE(misc-no-recursion): bounded by the budget
static bool always_reaches(struct engine *engine, uint64_t from, uint64_t join, uint64_t branch,
                           unsigned *budget) {
    if (from == join) return true;
    if (from == branch || *budget == 0) return false;
    --*budget;
    uint64_t ways[MAX_WAYS];
    unsigned count = ways_on(engine, from, ways);
    for (unsigned i = 0; i < count; i++)
        if (!always_reaches(engine, ways[i], join, branch, budget)) return false;
    return count > 0;
}

/* The join lies on every way from either side, so it is enough to look for it along one. */
static uint64_t find_join(struct engine *engine, uint64_t branch, uint64_t one, uint64_t other) {
    uint64_t ways[MAX_WAYS] = {one};
    for (unsigned tried = 0; tried < MAX_INSTRUCTIONS; tried++) {
        unsigned budget = MAX_INSTRUCTIONS;
        uint64_t candidate = ways[0];
        if (always_reaches(engine, one, candidate, branch, &budget) &&
            always_reaches(engine, other, candidate, branch, &budget))
            return candidate;
        if (!ways_on(engine, candidate, ways)) break;
    }
    return 0;
}

/* Consumes the state. Returns it at the join, or wherever it got to; NULL if it has no inputs. */
static struct state *run_to_join(struct engine *engine, struct state *state, uint64_t join) {
    struct driver *driver = engine->driver;
    if (path_is_pending(state->path)) {
        enum solver_answer answer = path_settle(state->path, SOLVER_EFFORT_FIRST);
        if (answer == SOLVER_UNSAT) state_free(g_steal_pointer(&state));
        if (answer != SOLVER_SAT) return state;
    }
    driver_enter(driver, state);
    for (unsigned steps = 0;
         steps < MAX_INSTRUCTIONS && driver->state->phase == PHASE_RUNNING &&
         driver->machine.address != join && !engine_stops_at(engine, driver->machine.address);
         steps++)
        engine_step_instruction(engine);
    return driver_leave(driver);
}

static unsigned merge_at(struct engine *engine, struct branch *branch) {
    struct driver *driver = engine->driver;
    g_autoptr(GPtrArray) apart = g_ptr_array_new();
    struct state *merged = run_to_join(engine, driver_leave(driver), branch->join);
    unsigned gone = 0;
    for (unsigned taken = 0; driver->siblings->len && taken < MAX_INSTRUCTIONS; taken++) {
        struct state *state = run_to_join(
            engine, g_ptr_array_steal_index(driver->siblings, driver->siblings->len - 1), branch->join);
        if (!state) continue;
        if (!path_is_pending(state->path) &&
            state_merge(merged, state, driver->machine.arch, driver->machine.pool)) {
            state_free(state);
            gone++;
        } else {
            g_ptr_array_add(apart, state);
        }
    }
    branch->refusals = apart->len ? branch->refusals + 1 : 0;
    g_ptr_array_extend(driver->siblings, apart, NULL, NULL);
    driver_enter(driver, merged);
    return gone;
}

unsigned diamonds_merge(struct diamonds *diamonds) {
    struct driver *driver = diamonds->engine->driver;
    if (driver->siblings->len != 1 || driver->state->phase != PHASE_RUNNING) return 0;
    const struct state *sibling = driver->siblings->pdata[0];
    if (sibling->address == sibling->forked_at) return 0; /* the fork was no branch */

    struct branch *branch = g_hash_table_lookup(diamonds->branches, GSIZE_TO_POINTER(sibling->forked_at));
    if (!branch) {
        branch = g_new0(struct branch, 1);
        g_hash_table_insert(diamonds->branches, GSIZE_TO_POINTER(sibling->forked_at), branch);
    }
    if (branch->forks < FORKS_BEFORE_MERGING && ++branch->forks == FORKS_BEFORE_MERGING)
        branch->join =
            find_join(diamonds->engine, sibling->forked_at, driver->machine.address, sibling->address);
    return branch->join && branch->refusals < MAX_REFUSALS ? merge_at(diamonds->engine, branch) : 0;
}
