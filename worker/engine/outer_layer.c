/* Gives plugins' layers their say. Only they know an address that is no number. */
#include "worker/engine/engine.h"

static bool process(struct engine *engine) {
    if (engine->outer && engine->outer->run(engine, engine->outer)) return true;
    if (engine->driver->state->address_space)
        machine_fail(&engine->driver->machine, "no layer knows address space %u",
                     engine->driver->state->address_space);
    return false;
}

static char *locate(struct engine *engine) {
    (void)engine;
    return g_strdup("");
}

const struct layer outer_layer = {process, locate};
