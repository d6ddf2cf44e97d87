/* Keeps ended paths ended, and delivers faults. */
#include "worker/engine/engine.h"
#include "worker/engine/platform.h"

static bool process(struct engine *engine) {
    struct driver *driver = engine->driver;
    if (driver->state->phase != PHASE_FAULTING) return state_has_ended(driver->state);
    int signal = (int)(value_low(value_extract(driver->machine.pool, driver->state->operand, 0, 8)));
    struct value address = value_extract(driver->machine.pool, driver->state->operand, 8, 56);
    driver_begin_step(driver);
    if (!platform_handle_fault(&driver->machine, signal, address)) machine_kill(&driver->machine, signal);
    if (driver->state->phase == PHASE_FAULTING)
        machine_jump(&driver->machine, value_of(driver->machine.address));
    driver->state->block_count++;
    driver_end_step(driver);
    return true;
}

const struct layer failure_layer = {process, NULL};
