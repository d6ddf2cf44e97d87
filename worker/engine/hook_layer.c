/* Runs summaries in place of the code that they stand for. */
#include "worker/engine/backtrace.h"
#include "worker/engine/engine.h"
#include "worker/engine/platform.h"
#include "worker/state/access.h"

enum { LIBRARY_FRAME_BYTES = 2048 };

void engine_run_summary(struct engine *engine, const struct summary *summary) {
    struct driver *driver = engine->driver;
    driver_begin_step(driver);
    summary->run(&driver->machine);
    driver->state->block_count++;
    driver_end_step(driver);
}

/* The real function would have had its frame there, so what an earlier call left is not to be relied on. */
static void leave_junk_below_stack(struct machine *machine) {
    struct value top = machine->registers[machine->arch->stack_pointer];
    const struct region *stack = top.expr ? NULL : access_region_at(machine, top.bits - 1);
    if (!stack || !(stack->traits & REGION_RECYCLED)) return;
    uint64_t size = MIN(top.bits - stack->start, (uint64_t)LIBRARY_FRAME_BYTES);
    access_fill(machine, top.bits - size, value_of(MEMORY_LEFTOVER), size);
}

static bool process(struct engine *engine) {
    struct driver *driver = engine->driver;
    struct hook *hook = engine_hook_at(engine, driver->machine.address);
    if (hook && driver->state->hooked_block != driver->state->block_count + 1 && hook->run(engine, hook))
        return true;
    const struct summary *summary = steering_hook_at(engine->steering, driver->machine.address);
    if (!summary) summary = platform_hook_at(&driver->machine, driver->machine.address);
    if (!summary) return false;
    if (driver->state->memory.has_leftovers && program_system(engine->program) != SYSTEM_NONE)
        leave_junk_below_stack(&driver->machine);
    engine_run_summary(engine, summary);
    return true;
}

static char *locate(struct engine *engine) {
    uint64_t call = 0;
    if (backtrace_calls(&engine->driver->machine, &call, 1))
        return g_strconcat("called at ", engine_place(engine, call), NULL);
    return g_strconcat("in ", engine_place(engine, engine->driver->machine.address), NULL);
}

const struct layer hook_layer = {process, locate};
