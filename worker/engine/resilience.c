/* Ways past an instruction that has failed. */
#include "worker/engine/unicorn.h"
#include "worker/vex/lift.h"

static bool emulate(struct engine *engine) {
    struct machine *machine = &engine->driver->machine;
    if (!g_str_has_prefix(engine->driver->state->reason, LIFT_UNSUPPORTED)) return false;
    g_autofree char *assumption =
        g_strconcat("Unicorn's account of ", engine_place(engine, machine->address), NULL);
    if (!unicorn_run_instruction(engine)) return false;
    machine_assume(machine, assumption);
    return true;
}

static bool skip(struct machine *machine) {
    struct state *state = driver_of(machine)->state;
    size_t length = 0;
    if (!driver_has_option(driver_of(machine), OPTION_BYPASS_ERRORED_IRSTMT)) return false;
    g_free(engine_disassemble(machine, machine->address, &length));
    if (!length || !machine_bypasses(machine, OPTION_BYPASS_ERRORED_IRSTMT, state->reason)) return false;
    machine->address += length;
    state->block_count++;
    return true;
}

void engine_recover(struct engine *engine) {
    struct driver *driver = engine->driver;
    if (driver->state->phase != PHASE_FAILED || !(emulate(engine) || skip(&driver->machine))) return;
    g_ref_string_release(g_steal_pointer(&driver->state->reason));
    driver->state->phase = PHASE_RUNNING;
}
