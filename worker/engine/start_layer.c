/* Loads the program into a job's first state. */
#include "worker/engine/engine.h"
#include "worker/libc/libc.h"
#include "worker/linux/process.h"

static bool process(struct engine *engine) {
    struct driver *driver = engine->driver;
    if (driver->state->phase != PHASE_UNSTARTED) return false;
    driver->state->phase = PHASE_RUNNING;
    process_start(&driver->machine);
    if (program_spec(engine->program)->libc == PB__LIBC_MODE__LIBC_SUMMARY) libc_start(&driver->machine);
    driver->state->variable_count = path_variable_count(driver->machine.path);
    /* Placing the inputs is no use of them, so a later checkpoint will do. */
 checkpoint_release(g_steal_pointer(&driver->state->checkpoint));
 g_assert(driver->siblings->len == 0);
    return true;
}

static char *locate(struct engine *engine) {
    (void)engine;
    return g_strdup("while loading the program");
}

const struct layer start_layer = {process, locate};
