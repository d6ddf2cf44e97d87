/* Runs summaries in place of the code that they stand for. */
#include "worker/engine/engine.h"
#include "worker/engine/backtrace.h"
#include "worker/libc/libc.h"

void engine_run_summary(struct engine *engine, const struct summary *summary) {
    struct driver *driver = engine->driver;
    driver_begin_step(driver);
    summary->run(&driver->machine);
    driver->state->block_count++;
    driver_end_step(driver);
}

static bool process(struct engine *engine) {
    struct driver *driver = engine->driver;
    struct hook *hook = engine_hook_at(engine, driver->machine.address);
    if (hook && driver->state->hooked_block != driver->state->block_count + 1 && hook->run(engine, hook)) return true;
    const struct summary *summary = steering_hook_at(engine->steering, driver->machine.address);
    if (!summary) summary = libc_hook_at(&driver->machine, driver->machine.address);
    if (!summary) return false;
    engine_run_summary(engine, summary);
    return true;
}

static char *locate(struct engine *engine) {
    uint64_t call = 0;
    if (backtrace_calls(&engine->driver->machine, &call, 1)) return g_strconcat("called at ", engine_place(engine, call), NULL);
    return g_strconcat("in ", engine_place(engine, engine->driver->machine.address), NULL);
}

const struct layer hook_layer = {process, locate};
