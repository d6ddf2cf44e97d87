/* Runs machine code. */
#include "worker/engine/engine.h"
#include "worker/state/access.h"

/* The instruction runs into a byte that is symbolic or not executable: forks on the one, and faults on the
 * other. */
static void complete_instruction(struct machine *machine) {
    uint64_t start = arch_code_address(machine->arch, machine->address);
    uint64_t size = access_extent(machine, start, machine->arch->longest_instruction + 1U, PERMIT_EXECUTE);
    for (uint64_t at = start; at < start + size; at++) {
        struct value byte = access_peek(machine, at, 1);
        if (!byte.expr) continue;
        access_poke(machine, at, 1, value_of(machine_concretize(machine, byte)));
        return;
    }
    machine_fault_at(machine, value_of(start + size));
}

static bool process(struct engine *engine) {
    struct machine *machine = &engine->driver->machine;
    struct block *block = block_cache_get(engine->blocks, machine->address, engine->single);
    if (block)
        block_cache_run(engine->blocks, block);
    else
        complete_instruction(machine);
    return true;
}

const struct layer vex_layer = {process, NULL};
