/* Hands system calls to the modelled kernel. */
#include "worker/engine/engine.h"
#include "worker/engine/platform.h"

static bool process(struct engine *engine) {
    struct driver *driver = engine->driver;
    if (driver->state->phase != PHASE_SYSTEM_CALL) return false;
    driver_begin_step(driver);
    driver->state->phase = PHASE_RUNNING;
    platform_system_call(&driver->machine);
    driver->state->block_count++;
    driver_end_step(driver);
    return true;
}

static char *locate(struct engine *engine) {
    return g_strconcat("in the system call before ", engine_place(engine, engine->driver->machine.address),
                       NULL);
}

const struct layer system_call_layer = {process, locate};
