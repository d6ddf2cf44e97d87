/* Ways past an instruction that has failed. */
#include "worker/engine/engine.h"

static bool skip_instruction(struct machine *machine) {
    size_t length = 0;
    g_free(engine_disassemble(machine, machine->address, &length));
    if (!length ||
        !machine_bypasses(machine, OPTION_BYPASS_ERRORED_IRSTMT, driver_of(machine)->state->reason))
        return false;
    machine->address += length;
    return true;
}

void engine_recover(struct engine *engine) {
    struct driver *driver = engine->driver;
    if (driver->state->phase != PHASE_FAILED || !skip_instruction(&driver->machine)) return;
    g_ref_string_release(g_steal_pointer(&driver->state->reason));
    driver->state->phase = PHASE_RUNNING;
    driver->state->block_count++;
}
