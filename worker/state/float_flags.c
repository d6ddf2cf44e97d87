#include "worker/state/float_flags.h"

#include "worker/state/access.h"
#include "worker/state/driver.h"

#define PROBE "float flags" /* no user's symbol has a space */

/* Reads take turns at these bytes, so that two seldom agree, and a loop of them makes few terms. */
enum { PROBE_PLACES = 61, WORD_BYTES = 4 };

struct value float_flags_read(struct machine *machine, uint32_t mask) {
    struct driver *driver = driver_of(machine);
    const struct region *region = access_region_at(machine, machine->address);
    if (region && region->traits & REGION_LOADER) return value_of(0); /* it only saves and restores them */
    machine_assume(machine, ASSUMES_CLEAR_FLAGS);
    const struct note *probe = note_find(driver->state->symbols, PROBE);
    if (!probe) return value_of(0);
    uint32_t first = probe->first + driver->state->block_count % PROBE_PLACES * WORD_BYTES;
    struct value flags = driver_variable(driver, first);
    for (unsigned i = 1; i < WORD_BYTES; i++)
        flags = value_concat(machine->pool, driver_variable(driver, first + i), 8, flags, 8 * i);
    return value_and(machine->pool, flags, value_of(mask));
}

void float_flags_probe(struct machine *machine) {
    driver_declare(driver_of(machine), PROBE, PROBE_PLACES * WORD_BYTES);
}

void float_flags_acquit(struct state *state) {
    struct arena arena = {0};
    size_t count = 0;
    char **texts = note_texts(state->assumptions, &arena, &count);
    note_release(g_steal_pointer(&state->assumptions));
    for (size_t i = 0; i < count; i++)
        if (strcmp(texts[i], ASSUMES_CLEAR_FLAGS) != 0) state_assume(state, texts[i]);
    arena_release(&arena);
}
