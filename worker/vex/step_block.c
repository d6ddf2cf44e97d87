#include "worker/vex/step_block.h"

#include "worker/state/access.h"
#include "worker/vex/emit.h"
#include "worker/vex/interpreter.h"
#include "worker/vex/survey.h"

enum { MAX_VARIANTS = 32, MAX_BYTES = 64 << 20 };

/* One of the blocks that have been compiled at an address. */
struct variant {
    struct step_block description;
    struct variant *older;
    struct block *block;
    struct step_shape shape;
    uint64_t checked_stamp; /* of a memory known to hold the code, or 0 */
    bool is_writable;
    uint8_t mode;
};

struct step_cache {
    struct driver *driver;
    struct builder *builder;
    GArray *ops;
    struct arena arena;
    GHashTable *variants; /* address -> the newest struct variant * */
    struct step_outcome outcome;
    struct recent_blocks none; /* stays empty, so that nothing chains */
};

struct step_cache *step_cache_new(struct driver *driver) {
    struct step_cache *cache = g_new0(struct step_cache, 1);
    cache->driver = driver;
    cache->builder = builder_new(driver->machine.arch);
    cache->ops = g_array_new(false, false, sizeof(struct op));
    cache->variants = g_hash_table_new(NULL, NULL);
    return cache;
}

void step_cache_free(struct step_cache *cache) {
    if (!cache) return;
    builder_free(cache->builder);
    g_array_unref(cache->ops);
    arena_release(&cache->arena);
    g_hash_table_unref(cache->variants);
    g_free(cache);
}

void step_cache_trim(struct step_cache *cache) {
    if (cache->arena.used <= MAX_BYTES) return;
    g_hash_table_remove_all(cache->variants);
    arena_reset(&cache->arena);
}

struct code {
    uint8_t bytes[LIFT_MAX_BYTES];
    size_t size;
    bool is_writable;
};

static bool is_writable(struct machine *machine, uint64_t address) {
    return access_region_at(machine, address)->permissions & PERMIT_WRITE;
}

static void read_code(struct code *code, struct machine *machine, const struct step_shape *shape) {
    code->size = MIN(shape->size, sizeof code->bytes);
    code->is_writable = false;
    if (shape->code) {
        memcpy(code->bytes, shape->code, code->size);
        return;
    }
    uint64_t start = arch_code_address(machine->arch, shape->address);
    code->size =
        access_read(machine, start, code->bytes, access_extent(machine, start, code->size, PERMIT_EXECUTE));
    code->is_writable =
        code->size && (is_writable(machine, start) || is_writable(machine, start + code->size - 1));
}

static bool has_shape(const struct variant *variant, const struct step_shape *shape, uint8_t mode) {
    const struct step_shape *own = &variant->shape;
    return own->size == shape->size && own->stop == shape->stop &&
           own->max_instructions == shape->max_instructions &&
           own->first_statement == shape->first_statement && own->is_probed == shape->is_probed &&
           !own->code == !shape->code && variant->mode == mode;
}

const struct step_block *step_cache_find(struct step_cache *cache, const struct step_shape *shape) {
    if (shape->keeps || shape->listing) return NULL;
    struct machine *machine = &cache->driver->machine;
    uint64_t stamp = cache->driver->state->memory.code_stamp;
    struct code code;
    bool has_read = false;
    for (struct variant *variant = g_hash_table_lookup(cache->variants, GSIZE_TO_POINTER(shape->address));
         variant; variant = variant->older) {
        const struct step_block *block = &variant->description;
        if (!has_shape(variant, shape, block_mode(machine))) continue;
        if (variant->checked_stamp == stamp) return block;
        if (!has_read) read_code(&code, machine, shape);
        has_read = true;
        if (variant->is_writable != code.is_writable || block->size > code.size ||
            memcmp(block->code, code.bytes, block->size) != 0)
            continue;
        if (!code.is_writable && !shape->code) variant->checked_stamp = stamp;
        return block;
    }
    return NULL;
}

static void remember(struct step_cache *cache, struct variant *variant) {
    gpointer key = GSIZE_TO_POINTER(variant->shape.address);
    variant->older = g_hash_table_lookup(cache->variants, key);
    g_hash_table_insert(cache->variants, key, variant);
    for (unsigned kept = 1; variant && kept < MAX_VARIANTS; kept++) variant = variant->older;
    if (variant) variant->older = NULL;
}

static bool note_place(void *context, uint64_t address) {
    struct survey *survey = context;
    survey->places[survey->block->place_count++] = address;
    return address == survey->shape->stop;
}

static const struct step_block *compile(struct step_cache *cache, const struct step_shape *shape) {
    struct machine *machine = &cache->driver->machine;
    struct code code;
    read_code(&code, machine, shape);
    if (!code.size) return NULL;
    struct step_block made = {.jump = Ijk_INVALID};
    struct survey survey = {shape, &made, &cache->outcome, &cache->arena,
                            .statement_count = shape->first_statement};
    struct graph *graph = builder_begin(cache->builder, shape->address);
    made.size = lift_block(cache->builder,
                           &(struct lift_request){machine->arch, shape->address, code.bytes, code.size,
                                                  shape->max_instructions, code.is_writable, note_place,
                                                  &survey, .mode = block_mode(machine), .survey = &survey});
    if (!made.size) return NULL;
    survey.addresses[made.count] = shape->address + made.size;
    survey.first_statements[made.count] = (uint16_t)survey.statement_count;
    made.code = arena_copy(&cache->arena, code.bytes, made.size);
    made.places = arena_copy(&cache->arena, survey.places, made.place_count * sizeof *made.places);
    made.addresses = arena_copy(&cache->arena, survey.addresses, (made.count + 1) * sizeof *made.addresses);
    made.first_statements =
        arena_copy(&cache->arena, survey.first_statements, (made.count + 1) * sizeof *made.first_statements);

    struct variant *variant = ARENA_NEW(&cache->arena, struct variant, 1);
    *variant =
        (struct variant){made, .block = emit_block(graph, cache->driver->frame, cache->ops, &cache->arena),
                         .shape = *shape, .is_writable = code.is_writable, .mode = block_mode(machine)};
    variant->block->address = shape->address;
    if (!shape->keeps && !shape->listing) remember(cache, variant);
    return &variant->description;
}

const struct step_block *step_cache_get(struct step_cache *cache, const struct step_shape *shape) {
    const struct step_block *known = step_cache_find(cache, shape);
    return known ? known : compile(cache, shape);
}

struct step_outcome step_cache_run(struct step_cache *cache, const struct step_block *block) {
    cache->outcome = (struct step_outcome){0};
    cache->driver->block_limit = 0;
    interpreter_run(cache->driver, ((const struct variant *)block)->block, &cache->none, NULL);
    return cache->outcome;
}
