#include "worker/engine/engine.h"

#include "worker/engine/platform.h"
#include "worker/engine/unicorn.h"
#include "worker/firmware/firmware.h"
#include "worker/state/access.h"

enum { MAX_PLACES = 4096, MAX_INSTRUCTION = 16 };

static const struct layer *const stack[] = {&failure_layer, &start_layer,       &jump_layer,
                                            &outer_layer,   &system_call_layer, &steering_layer,
                                            &hook_layer,    &unicorn_layer,     &vex_layer};

static bool stops_at(void *engine, uint64_t address) { return engine_stops_at(engine, address); }

struct engine *engine_new(struct program *program, const struct steering *steering) {
    struct engine *engine = g_new0(struct engine, 1);
    engine->driver = driver_new(program_arch(program));
    engine->driver->machine.program = engine->program = program;
    if (program_system(program) == SYSTEM_NONE) firmware_attach(engine->driver);
    engine->steering = steering;
    engine->blocks = block_cache_new(engine->driver, stops_at, engine);
    engine->stops = g_hash_table_new(NULL, NULL);
    engine->hooks = g_hash_table_new(NULL, NULL);
    engine->names = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    engine->places = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return engine;
}

void engine_free(struct engine *engine) {
    g_hash_table_unref(engine->names);
    g_hash_table_unref(engine->places);
    g_hash_table_unref(engine->stops);
    g_hash_table_unref(engine->hooks);
    unicorn_free(engine->unicorn);
    block_cache_free(engine->blocks);
    driver_free(engine->driver);
    g_free(engine);
}

void engine_add_stop(struct engine *engine, uint64_t address) {
    g_hash_table_add(engine->stops, GSIZE_TO_POINTER(address));
}

void engine_set_hook(struct engine *engine, uint64_t address, struct hook *hook) {
    if (hook)
        g_hash_table_insert(engine->hooks, GSIZE_TO_POINTER(address), hook);
    else
        g_hash_table_remove(engine->hooks, GSIZE_TO_POINTER(address));
    block_cache_invalidate(engine->blocks);
}

bool engine_is_watched_at(const struct engine *engine, uint64_t address) {
    return engine_hook_at(engine, address) ||
           g_hash_table_contains(engine->stops, GSIZE_TO_POINTER(address)) ||
           steering_acts_at(engine->steering, address);
}

bool engine_stops_at(struct engine *engine, uint64_t address) {
    return engine_is_watched_at(engine, address) || platform_hook_at(&engine->driver->machine, address);
}

bool engine_stops_step_at(struct engine *engine, uint64_t address) {
    for (size_t i = 0; i < engine->extra_stop_count; i++)
        if (engine->extra_stops[i] == address) return true;
    return engine_stops_at(engine, address);
}

/* Targets of branches come out as if the code were at `shown`. */
static char *disassemble_as(struct machine *machine, uint64_t address, uint64_t shown, size_t *length) {
    uint8_t code[MAX_INSTRUCTION];
    uint64_t start = arch_code_address(machine->arch, address);
    size_t size =
        access_read(machine, start, code, access_extent(machine, start, sizeof code, PERMIT_EXECUTE));
    return size ? arch_disassemble(machine->arch, shown, code, size, length) : NULL;
}

char *engine_disassemble(struct machine *machine, uint64_t address, size_t *length) {
    return disassemble_as(machine, address, address, length);
}

static char *make_name(struct engine *engine, uint64_t address) {
    const struct summary *summary = platform_hook_at(&engine->driver->machine, address);
    return summary ? g_strdup(summary->name)
                   : program_describe(engine->program, &engine->driver->machine, address);
}

static char *make_place(struct engine *engine, uint64_t address) {
    struct machine *machine = &engine->driver->machine;
    g_autofree char *instruction =
        platform_hook_at(machine, address)
            ? NULL
            : disassemble_as(machine, address, program_own_address(engine->program, machine, address), NULL);
    return g_strjoin(": ", engine_name(engine, address), instruction, NULL);
}

/* Only what is mapped from a file is the same for every state. */
static const char *remembered(struct engine *engine, GHashTable *texts, uint64_t address,
                              char *(*make)(struct engine *engine, uint64_t address)) {
    const struct region *region = access_region_at(&engine->driver->machine, address);
    char *text = g_hash_table_lookup(texts, GSIZE_TO_POINTER(address));
    if (text && region && region->file) return text;
    if (g_hash_table_size(texts) >= MAX_PLACES) g_hash_table_remove_all(texts);
    text = make(engine, address);
    g_hash_table_insert(texts, GSIZE_TO_POINTER(address), text);
    return text;
}

const char *engine_name(struct engine *engine, uint64_t address) {
    return remembered(engine, engine->names, address, make_name);
}
const char *engine_place(struct engine *engine, uint64_t address) {
    return remembered(engine, engine->places, address, make_place);
}

static void add_place_to_failure(struct engine *engine, const struct layer *layer) {
    struct state *state = engine->driver->state;
    if (state->phase != PHASE_FAILED) return;
    g_autofree char *where =
        layer && layer->locate
            ? layer->locate(engine)
            : g_strconcat("at ", engine_place(engine, engine->driver->machine.address), NULL);
    g_autofree char *reason = g_strconcat(state->reason, *where ? ", " : "", where, NULL);
    state_fail(state, reason);
}

static const struct layer *step(struct engine *engine, uint64_t blocks, bool single) {
    struct driver *driver = engine->driver;
    driver->block_limit = driver->state->block_count + blocks;
    engine->single = single;
    engine_show_progress(engine);
    companion_release(g_steal_pointer(&driver->state->history)); /* these steps are not recorded */
    volatile size_t at = 0;
    if (_setjmp(driver->unwind) == 0) {
        while (!stack[at]->process(engine)) at++;
    } else {
        add_place_to_failure(engine, stack[at]);
        if (stack[at] == &vex_layer) engine_recover(engine);
    }
    return stack[at];
}

const struct layer *engine_step(struct engine *engine, uint64_t blocks) {
    return step(engine, blocks, false);
}
const struct layer *engine_step_instruction(struct engine *engine) { return step(engine, 1, true); }

bool engine_try(struct engine *engine, const struct layer *layer) {
    engine->driver->block_limit = 0;
    engine->single = true;
    if (_setjmp(engine->driver->unwind) == 0) return layer->process(engine);
    add_place_to_failure(engine, layer);
    return true;
}

void engine_ask(struct engine *engine, void (*question)(struct machine *machine, void *context),
                void *context) {
    arena_reset(&engine->driver->machine.scratch);
    if (_setjmp(engine->driver->unwind) == 0)
        question(&engine->driver->machine, context);
    else
        add_place_to_failure(engine, NULL);
}
