/* The engine has Unicorn run an unsupported instruction only if that meets no symbol. This rule pins the
 * symbols to the path's model: first those in registers, and if that is not enough, all. */
#include "worker/rules/kinds.h"
#include "worker/vex/lift.h"

static bool is_unsupported(const struct state *state) {
    return state->phase == PHASE_FAILED && g_str_has_prefix(state->reason, LIFT_UNSUPPORTED);
}

/* Returns whether it could have had another value. */
static bool pin(struct machine *machine, struct value *value) {
    struct value model = value_of(machine_evaluate(machine, *value));
    struct value is_same = value_eq(machine->pool, *value, model);
    struct path *others = NULL;
    if (is_same.expr) path_split(machine->path, is_same.expr, SOLVER_EFFORT_FIRST, &others);
    if (others) path_free(others);
    *value = model;
    return others;
}

static bool pin_registers(struct machine *machine) {
    bool has_lost = false;
    for (unsigned slot = 0; slot < machine->arch->register_count; slot++)
        has_lost |= pin(machine, &machine->registers[slot]);
    return has_lost;
}

static bool pin_all(struct driver *driver) {
    bool has_lost = false;
    for (uint32_t number = 0; number < path_variable_count(driver->machine.path); number++) {
        struct value variable = driver_variable(driver, number);
        has_lost |= pin(&driver->machine, &variable);
    }
    struct state *state = driver_leave(driver);
    state_concretize(state, state->path);
    driver_enter(driver, state);
    return has_lost;
}

static void try_again(struct engine *engine) {
    struct state *state = engine->driver->state;
    g_ref_string_release(g_steal_pointer(&state->reason));
    state->phase = PHASE_RUNNING;
    engine_step_instruction(engine);
}

static void judge(struct rule *rule, struct engine *engine, const struct move *move, struct ruling *ruling) {
    (void)rule, (void)move;
    struct driver *driver = engine->driver;
    if (!is_unsupported(driver->state) || path_is_pending(driver->machine.path)) return;
    driver_using_symbol(driver);
    bool has_lost = pin_registers(&driver->machine);
    try_again(engine);
    if (is_unsupported(driver->state)) {
        has_lost |= pin_all(driver);
        try_again(engine);
    }
    if (has_lost)
        *ruling = (struct ruling){FATE_PINNED, STASH_DROP,
                                  .why = "the other values of what an unsupported instruction reads"};
}

const struct rule_kind rule_oppologist = {
    "oppologist",         sizeof(struct rule),   .precedes_targets = true,
    .is_stateless = true, .sees_failures = true, .judge = judge};
