#include "worker/vex/block_cache.h"

#include "worker/state/access.h"
#include "worker/vex/emit.h"
#include "worker/vex/lift.h"
#include "worker/vex/relocate.h"

enum { MAX_VARIANTS = 8, MAX_BYTES = 96 << 20 };

/* One of the blocks that have been compiled at an address. */
struct variant {
    struct variant *older;
    struct block *block;
    struct value **addresses; /* from relocate_list */
    uint64_t checked_stamp;   /* of a memory known to hold `code`, or 0 */
    bool is_single, is_writable, is_stop;
    uint8_t mode;
    size_t size;
    uint8_t code[];
};

struct block_cache {
    struct driver *driver;
    stop_predicate *stops_at;
    void *context;
    struct builder *builder;
    GArray *ops;
    struct arena arena;
    struct tracer *tracer;
    GHashTable *variants; /* address -> the newest struct variant * */
    GHashTable *covered;
    GArray *news;
    struct recent_blocks recent;
    uint64_t moves[2];
    bool is_stale, has_copied, distrusts_copies;
};

struct block_cache *block_cache_new(struct driver *driver, stop_predicate *stops_at, void *context) {
    struct block_cache *cache = g_new0(struct block_cache, 1);
    cache->driver = driver;
    cache->stops_at = stops_at;
    cache->context = context;
    cache->builder = builder_new(driver->machine.arch);
    cache->tracer = tracer_new(driver, &cache->arena, &cache->recent);
    cache->ops = g_array_new(false, false, sizeof(struct op));
    cache->variants = g_hash_table_new(NULL, NULL);
    cache->covered = g_hash_table_new(NULL, NULL);
    cache->news = g_array_new(false, false, sizeof(uint64_t));
    return cache;
}

void block_cache_free(struct block_cache *cache) {
    builder_free(cache->builder);
    tracer_free(cache->tracer);
    g_array_unref(cache->ops);
    arena_release(&cache->arena);
    g_hash_table_unref(cache->variants);
    g_hash_table_unref(cache->covered);
    g_array_unref(cache->news);
    g_free(cache);
}

struct tracer *block_cache_tracer(struct block_cache *cache) {
    return cache->tracer;
}
GArray *block_cache_news(struct block_cache *cache) { return cache->news; }

bool block_cache_covers(const struct block_cache *cache, uint64_t address) {
    return g_hash_table_contains(cache->covered, GSIZE_TO_POINTER(address));
}

size_t block_cache_coverage(const struct block_cache *cache) { return g_hash_table_size(cache->covered); }

/* Blocks link to each other, so they are only ever dropped all together. */
static void drop_blocks(struct block_cache *cache) {
    g_hash_table_remove_all(cache->variants);
    memset(&cache->recent, 0, sizeof cache->recent);
    tracer_forget(cache->tracer);
    arena_reset(&cache->arena);
    cache->is_stale = false;
}

void block_cache_invalidate(struct block_cache *cache) { cache->is_stale = true; }

void block_cache_set_moves(struct block_cache *cache, uint64_t first, uint64_t second) {
    cache->moves[0] = first;
    cache->moves[1] = second;
}

bool block_cache_distrust_copies(struct block_cache *cache) {
    if (!cache->has_copied || cache->distrusts_copies) return false;
    return cache->is_stale = cache->distrusts_copies = true;
}

static struct variant *add_variant(struct block_cache *cache, const struct lift_request *request,
                                   struct block *block, size_t size) {
    struct variant *variant = arena_allocate(&cache->arena, 1, sizeof *variant + size);
    *variant =
        (struct variant){.older = g_hash_table_lookup(cache->variants, GSIZE_TO_POINTER(request->address)),
                         .block = block,
                         .is_single = request->max_instructions == 1,
                         .is_writable = request->code_is_writable,
                         .is_stop = cache->stops_at(cache->context, request->address),
                         .mode = request->mode,
                         .size = size};
    memcpy(variant->code, request->code, size);
    variant->block->address = request->address;
    variant->block->warmup = tracer_warmup(cache->tracer);
    g_hash_table_insert(cache->variants, GSIZE_TO_POINTER(request->address), variant);
    struct variant *last = variant;
    for (unsigned kept = 1; last && kept < MAX_VARIANTS; kept++) last = last->older;
    if (last) last->older = NULL;
    bool is_moved = cache->moves[0] || cache->moves[1];
    if (!variant->is_single && !is_moved &&
        g_hash_table_add(cache->covered, GSIZE_TO_POINTER(request->address)))
        g_array_append_val(cache->news, request->address);
    return variant;
}

static struct variant *compile(struct block_cache *cache, const struct lift_request *request) {
    if (cache->arena.used > MAX_BYTES) drop_blocks(cache);
    struct graph *graph = builder_begin(cache->builder, request->address);
    size_t size = lift_block(cache->builder, request);
    if (!size) return NULL;
    struct variant *variant =
        add_variant(cache, request, emit_block(graph, cache->driver->frame, cache->ops, &cache->arena), size);
    variant->addresses = relocate_list(graph, &cache->arena);
    return variant;
}

static struct variant *matching(struct variant *variant, const struct lift_request *request) {
    while (variant &&
           (variant->is_single != (request->max_instructions == 1) || variant->mode != request->mode ||
            variant->is_writable != request->code_is_writable || variant->size > request->size ||
            memcmp(variant->code, request->code, variant->size) != 0))
        variant = variant->older;
    return variant;
}

static struct variant *copy_from_usual_place(struct block_cache *cache, const struct lift_request *request) {
    for (size_t i = 0; i < G_N_ELEMENTS(cache->moves) && !cache->distrusts_copies; i++) {
        uint64_t distance = cache->moves[i];
        if (!distance || request->code_is_writable) continue;
        const struct variant *usual = matching(
            g_hash_table_lookup(cache->variants, GSIZE_TO_POINTER(request->address - distance)), request);
        if (!usual || !usual->addresses) continue;
        cache->has_copied = true;
        return add_variant(cache, request,
                           relocate_block(usual->block, usual->addresses, distance, &cache->arena),
                           usual->size);
    }
    return NULL;
}

static bool is_writable(struct machine *machine, uint64_t address) {
    return access_region_at(machine, address)->permissions & PERMIT_WRITE;
}

static struct variant *find_by_bytes(struct block_cache *cache, struct variant *variant, uint64_t address,
                                     bool single) {
    struct machine *machine = &cache->driver->machine;
    uint8_t code[LIFT_MAX_BYTES];
    uint8_t mode = block_mode(machine);
    uint64_t start = arch_code_address(machine->arch, address);
    size_t size =
        access_read(machine, start, code, access_extent(machine, start, sizeof code, PERMIT_EXECUTE));
    if (!size) return NULL;
    bool writable = is_writable(machine, start) || is_writable(machine, start + size - 1);
    struct lift_request request = {
        machine->arch, address,         code,           size, single ? 1 : LIFT_MAX_INSTRUCTIONS,
        writable,      cache->stops_at, cache->context, mode, NULL};
    variant = matching(variant, &request);
    if (!variant) variant = copy_from_usual_place(cache, &request);
    return variant ? variant : compile(cache, &request);
}

struct block *block_cache_get(struct block_cache *cache, uint64_t address, bool single) {
    if (cache->is_stale) drop_blocks(cache);
    uint64_t stamp = cache->driver->state->memory.code_stamp;
    uint8_t mode = block_mode(&cache->driver->machine);
    struct variant *newest = g_hash_table_lookup(cache->variants, GSIZE_TO_POINTER(address)),
                   *variant = newest;
    while (variant &&
           (variant->checked_stamp != stamp || variant->is_single != single || variant->mode != mode))
        variant = variant->older;
    if (!variant) variant = find_by_bytes(cache, newest, address, single);
    if (!variant) return NULL;
    if (!variant->is_writable) variant->checked_stamp = stamp;
    if (!variant->is_single && !variant->is_stop) {
        variant->block->chain_stamp = variant->checked_stamp;
        *recent_block(&cache->recent, address, mode) = variant->block;
    }
    return variant->block;
}

size_t block_cache_extent(const struct block_cache *cache, uint64_t address) {
    const struct variant *variant = g_hash_table_lookup(cache->variants, GSIZE_TO_POINTER(address));
    while (variant && variant->is_single) variant = variant->older;
    return variant ? variant->size : 0;
}

void block_cache_run(struct block_cache *cache, struct block *block) {
    interpreter_run(cache->driver, block, &cache->recent, cache->tracer);
}
