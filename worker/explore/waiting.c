#include "worker/explore/waiting.h"

#include "worker/firmware/firmware.h"

enum { MAX_INSTRUCTIONS = 128, MAX_HALT_INSTRUCTIONS = 16 };

static bool has_pages_of(const struct memory *memory, const struct memory *other) {
    g_autoptr(GPtrArray) pages = g_ptr_array_new();
    page_table_unshared(other->pages, memory->pages, pages);
    for (unsigned i = 0; i < pages->len; i++) {
        const struct page *page = pages->pdata[i];
        uint64_t address = page->node.number << PAGE_BITS;
        uint8_t spare[PAGE_BYTES];
        if (!firmware_counts_reads_in(address) &&
            page_next_difference(page_view(page), memory_view(memory, address, spare), 0) < PAGE_BYTES)
            return false;
    }
    return true;
}

static bool are_alike(const struct state *a, const struct state *b) {
    for (unsigned slot = 0; slot < a->register_count; slot++)
        if (!value_same(a->registers[slot], b->registers[slot])) return false;
    return a->address == b->address && memory_same_regions(&a->memory, &b->memory) &&
           has_pages_of(&a->memory, &b->memory) && has_pages_of(&b->memory, &a->memory);
}

/* Runs one instruction of a copy. False if anything but plain running has come of it. */
static bool step_copy(struct engine *engine, struct state **copy) {
    struct driver *driver = engine->driver;
    unsigned siblings = driver->siblings->len;
    uint64_t forks = driver->forks;
    driver_enter(driver, *copy);
    bool is_plain =
        driver->state->phase == PHASE_RUNNING && !engine_is_watched_at(engine, driver->machine.address);
    if (is_plain) engine_step_instruction(engine);
    *copy = driver_leave(driver);
    is_plain &= driver->forks == forks && (*copy)->phase == PHASE_RUNNING;
    while (driver->siblings->len > siblings)
        state_free(g_ptr_array_steal_index(driver->siblings, driver->siblings->len - 1));
    driver->forks = forks;
    return is_plain;
}

/* Whether `later` and `earlier`, given the same symbols from now on, become alike before either forks. */
static bool converge(struct engine *engine, struct state **later, const struct state *earlier) {
    struct state *twin = state_capture(earlier, earlier->registers);
    twin->path = path_copy((*later)->path);
    twin->variable_count = (*later)->variable_count;
    bool is_alike = false;
    for (unsigned i = 0; i < MAX_INSTRUCTIONS && !is_alike; i++) {
        if (!step_copy(engine, later) || !step_copy(engine, &twin)) break;
        is_alike = are_alike(*later, twin);
    }
    state_free(twin);
    return is_alike;
}

/* Whether the state comes back to the read that `before_read` was about to make, no different from it. */
static bool repeats(struct engine *engine, const struct state *state, const struct state *before_read) {
    struct state *copy = state_copy(state);
    bool is_going = true;
    for (unsigned i = 0; is_going && copy->address != before_read->address; i++)
        is_going = i < MAX_INSTRUCTIONS && step_copy(engine, &copy);
    is_going = is_going && converge(engine, &copy, before_read);
    state_free(copy);
    return is_going;
}

static void drop_repeat(struct engine *engine) {
    struct driver *driver = engine->driver;
    struct state *sibling = driver->siblings->pdata[0];
    if (sibling->symbols != driver->state->symbols ||
        (path_is_pending(sibling->path) && path_settle(sibling->path, SOLVER_EFFORT_FIRST) != SOLVER_SAT))
        return;
    struct state *before_read = g_steal_pointer(&driver->before_read), *running = driver_leave(driver);
    if (repeats(engine, sibling, before_read)) {
        state_free(g_ptr_array_steal_index(driver->siblings, 0));
    } else if (repeats(engine, running, before_read)) {
        state_free(running);
        running = g_ptr_array_steal_index(driver->siblings, 0);
    }
    state_free(before_read);
    driver_enter(driver, running);
}

static void end_halt(struct engine *engine) {
    struct state *running = driver_leave(engine->driver), *copy = state_copy(running);
    for (unsigned i = 0; i < MAX_HALT_INSTRUCTIONS && step_copy(engine, &copy); i++) {
        if (copy->address != running->address || !are_alike(copy, running)) continue;
        running->phase = PHASE_EXITED;
        running->operand = value_of(0);
        state_assume(running, "no interrupt comes");
        break;
    }
    state_free(copy);
    driver_enter(engine->driver, running);
}

void waiting_prune(struct engine *engine) {
    const struct driver *driver = engine->driver;
    if (driver->state->phase != PHASE_RUNNING) return;
    if (driver->siblings->len == 1 && driver->before_read)
        drop_repeat(engine);
    else if (!driver->siblings->len && (driver->state->block_count >= driver->block_limit ||
                                        firmware_hook_at(&engine->driver->machine, driver->machine.address)))
        end_halt(engine);
}
