/* Resolves a jump to a symbolic address: one state for each target, unless there are too many. */
#include "worker/engine/engine.h"
#include "worker/state/access.h"
#include "worker/state/indexing.h"

enum { MAX_TARGETS = 256 };

static void arrive(struct machine *machine, struct value target) {
    uint64_t address = machine_evaluate(machine, target);
    if (target.expr) indexing_check_origin(machine, target.expr, address);
    machine_jump(machine, value_of(address));
}

/* A pointer that the input spells out can be any of its neighbours, which is much quicker to see than to
 * count. */
static bool takes_neighbours(struct machine *machine, struct value target) {
    uint64_t first = machine_evaluate(machine, target) & ~(uint64_t)(2 * MAX_TARGETS - 1);
    for (uint64_t address = first; address <= first + MAX_TARGETS; address++) {
        struct value is_there = value_eq(machine->pool, target, value_of(address));
        if (!is_there.expr || path_admits(machine->path, is_there.expr, SOLVER_EFFORT_CHEAP) != SOLVER_SAT)
            return false;
    }
    return true;
}

/* Counts on a copy of the path. What the solver leaves undecided is counted when its own turn comes. */
static bool has_too_many_values(struct machine *machine, struct value target) {
    if (target.expr->operation == OP_SELECT || target.expr->high - target.expr->low < MAX_TARGETS)
        return false;
    if (takes_neighbours(machine, target)) return true;
    struct path *rest = path_copy(machine->path);
    unsigned count = 0;
    while (rest && count <= MAX_TARGETS && !path_is_pending(rest)) {
        struct path *one = rest;
        struct value is_chosen = value_eq(machine->pool, target, value_of(path_evaluate(one, target.expr)));
        rest = NULL;
        if (is_chosen.expr) path_split(one, is_chosen.expr, SOLVER_EFFORT_FIRST, &rest);
        path_free(one);
        count++;
    }
    if (rest) path_free(rest);
    return count > MAX_TARGETS;
}

/* Splits off one target, and leaves the rest to a sibling that need not count them again. */
static void take_one_target(struct driver *driver, struct value target) {
    struct machine *machine = &driver->machine;
    unsigned siblings = driver->siblings->len;
    machine_concretize(machine, target);
    if (driver->siblings->len > siblings) ((struct state *)driver->siblings->pdata[siblings])->jump_targets++;
    driver->state->jump_targets = 0;
    arrive(machine, target);
}

static bool process(struct engine *engine) {
    struct driver *driver = engine->driver;
    struct machine *machine = &driver->machine;
    if (driver->state->phase != PHASE_JUMPING) return false;
    struct value target = driver->state->operand;
    if (driver->state->jump_targets % MAX_TARGETS == 0 && machine_simplify(machine, target).expr) {
        /* A stop is reached however many other targets there are. All the targets that fault make one crash.
         */
        struct value is_stop = value_of(0);
        GHashTableIter stops;
        gpointer stop = NULL;
        for (g_hash_table_iter_init(&stops, engine->stops); g_hash_table_iter_next(&stops, &stop, NULL);)
            is_stop = value_or(machine->pool, is_stop,
                               value_eq(machine->pool, target, value_of(GPOINTER_TO_SIZE(stop))));
        for (size_t i = 0; i < engine->extra_stop_count; i++)
            is_stop = value_or(machine->pool, is_stop,
                               value_eq(machine->pool, target, value_of(engine->extra_stops[i])));
        if (!machine_decide(machine, is_stop)) {
            if (!machine_decide(machine, indexing_permits(machine, target, 1, PERMIT_EXECUTE))) {
                driver->state->jump_targets = 0;
                arrive(machine, value_of(machine_evaluate(machine, target)));
                return true;
            }
            if (has_too_many_values(machine, target)) {
                driver->state->phase = PHASE_UNCONSTRAINED;
                return true;
            }
        }
    }
    take_one_target(driver, target);
    return true;
}

const struct layer jump_layer = {process, NULL};
