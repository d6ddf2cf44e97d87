/* Loads the program into a job's first state. */
#include "worker/engine/engine.h"
#include "worker/engine/platform.h"

void engine_load(struct machine *machine, const struct given_list *given) {
    struct driver *driver = driver_of(machine);
    driver->state->phase = PHASE_RUNNING;
    driver->state->options |= program_spec(machine->program)->state_options & OPTIONS_OF_WORKERS;
    platform_start(machine, given);
    driver->state->variable_count = path_variable_count(driver->machine.path);
    /* Placing the inputs is no use of them, so a later checkpoint will do. */
    checkpoint_release(g_steal_pointer(&driver->state->checkpoint));
    g_assert(driver->siblings->len == 0);
}

static bool process(struct engine *engine) {
    if (engine->driver->state->phase != PHASE_UNSTARTED) return false;
    engine_load(&engine->driver->machine, NULL);
    return true;
}

static char *locate(struct engine *engine) {
    (void)engine;
    return g_strdup("while loading the program");
}

const struct layer start_layer = {process, locate};
