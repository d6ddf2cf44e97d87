#include "worker/expr/pool.h"

#include <assert.h>
#include <string.h>
#include <xxhash.h>

enum {
    SLAB_NODES = 1024,
    MIN_SLOTS = 512,
    MAX_ANSWERS = 1 << 13, /* small enough to stay in the processor's cache */
    VACANT = 0,            /* the operation of a node that is not in use */
};

struct slot {
    uint32_t hash;
    uint32_t id_plus_one;
};

struct table {
    struct expr_table view;
    struct table_facts facts;
    uint32_t hash;
    bool marked;
    uint64_t entries[];
};

static struct table *table_of(const struct expr_table *view) { return (struct table *)view; }
static size_t table_size(size_t count) { return sizeof(struct table) + count * sizeof(uint64_t); }

static struct expr *node_at(const struct expr_pool *pool, uint32_t id) {
    return &pool->slabs[id / SLAB_NODES][id % SLAB_NODES];
}

static void index_add(struct expr_pool *pool, struct slot slot) {
    size_t at = slot.hash & pool->slot_mask;
    while (pool->slots[at].id_plus_one) at = (at + 1) & pool->slot_mask;
    pool->slots[at] = slot;
}

/* Starts an empty index, and leaves the old slots to the caller. */
static void index_start(struct expr_pool *pool, size_t slot_count) {
    pool->slots = g_new0(struct slot, slot_count);
    pool->slot_mask = slot_count - 1;
}

static void answers_start(struct expr_pool *pool) {
    size_t count = MIN(pool->slot_mask + 1, MAX_ANSWERS);
    g_free(pool->answers);
    pool->answers = g_new0(struct answer, count);
    pool->answer_mask = count - 1;
}

static void index_grow(struct expr_pool *pool) {
    struct slot *old = pool->slots;
    size_t count = pool->slot_mask + 1;
    index_start(pool, 2 * count);
    for (size_t i = 0; i < count; i++)
        if (old[i].id_plus_one) index_add(pool, old[i]);
    g_free(old);
    if (pool->answer_mask + 1 < MAX_ANSWERS) answers_start(pool);
}

struct expr_pool *expr_pool_new(void) {
    struct expr_pool *pool = g_new0(struct expr_pool, 1);
    index_start(pool, MIN_SLOTS);
    answers_start(pool);
    return pool;
}

void expr_pool_free(struct expr_pool *pool) {
    if (!pool) return;
    for (uint32_t i = 0; i < pool->slab_count; i++) g_free(pool->slabs[i]);
    if (pool->tables) g_hash_table_destroy(pool->tables);
    expr_walk_release(&pool->marking);
    g_free(pool->slabs);
    g_free(pool->slots);
    g_free(pool->answers);
    g_free(pool);
}

size_t expr_pool_bytes(const struct expr_pool *pool) {
    return pool->live * sizeof(struct expr) + (pool->slot_mask + 1) * sizeof(struct slot) +
           (pool->answer_mask + 1) * sizeof(struct answer) + pool->table_bytes;
}

uint64_t expr_pool_constructions(const struct expr_pool *pool) { return pool->constructions; }
uint64_t expr_pool_sweeps(const struct expr_pool *pool) { return pool->sweeps; }

/* Only the id of the result is set. */
static struct expr *allocate(struct expr_pool *pool) {
    struct expr *node = pool->vacant;
    if (node) {
        pool->vacant = (struct expr *)node->operands[0];
        return node;
    }
    if (pool->id_limit / SLAB_NODES == pool->slab_count) {
        assert(pool->id_limit < INT32_MAX);
        pool->slabs = g_renew(struct expr *, pool->slabs, pool->slab_count + 1);
        pool->slabs[pool->slab_count++] = g_new(struct expr, SLAB_NODES);
    }
    node = node_at(pool, pool->id_limit);
    node->id = pool->id_limit++;
    return node;
}

static const struct expr *insert(struct expr_pool *pool, const struct expr *draft) {
    if (2 * (size_t)++pool->live > pool->slot_mask) index_grow(pool);
    struct expr *node = allocate(pool);
    uint32_t id = node->id;
    *node = *draft;
    node->id = id;
    index_add(pool, (struct slot){draft->hash, id + 1});
    return node;
}

/* The operands or upper words, and the parameter or table, are compared as plain words. */
static ALWAYS_INLINE const struct expr *find(const struct expr_pool *pool, uint32_t hash,
                                             enum operation operation, unsigned width, struct wide words) {
    for (size_t at = hash & pool->slot_mask; pool->slots[at].id_plus_one; at = (at + 1) & pool->slot_mask) {
        if (pool->slots[at].hash != hash) continue;
        const struct expr *node = node_at(pool, pool->slots[at].id_plus_one - 1);
        if (node->operation == operation && node->width == width && node->parameter == words.words[0] &&
            node->upper_words[0] == words.words[1] && node->upper_words[1] == words.words[2] &&
            node->upper_words[2] == words.words[3])
            return node;
    }
    return NULL;
}

static const struct expr *add_leaf(struct expr_pool *pool, uint32_t hash, enum operation operation,
                                   unsigned width, struct wide bits) {
    assert(width >= 1 && width <= EXPR_MAX_WIDTH);
    struct expr draft = {.operation = (uint8_t)operation,
                         .width = (uint16_t)width,
                         .upper_words = {bits.words[1], bits.words[2], bits.words[3]},
                         .parameter = bits.words[0],
                         .first_variable = UINT32_MAX,
                         .hash = hash};
    if (operation == OP_VARIABLE) {
        draft.first_variable = draft.last_variable = (uint32_t)draft.parameter;
        draft.variable_mask = UINT64_C(1) << draft.parameter % 64;
    }
    facts_derive(&draft);
    return insert(pool, &draft);
}

static ALWAYS_INLINE const struct expr *leaf(struct expr_pool *pool, enum operation operation, unsigned width,
                                             struct wide bits) {
    uint64_t digest = bits.words[0] + 3 * bits.words[1] + 5 * bits.words[2] + 7 * bits.words[3];
    uint32_t hash = (uint32_t)pool_mix(digest, (uint64_t)width << 8 | operation);
    const struct expr *node = find(pool, hash, operation, width, bits);
    return node ? node : add_leaf(pool, hash, operation, width, bits);
}

const struct expr *expr_constant(struct expr_pool *pool, unsigned width, uint64_t bits) {
    return leaf(pool, OP_CONSTANT, width, wide_of(width < 64 ? bits & bits_mask(width) : bits));
}

const struct expr *expr_wide_constant(struct expr_pool *pool, unsigned width, struct wide bits) {
    return leaf(pool, OP_CONSTANT, width, wide_extract(bits, 0, width));
}

const struct expr *expr_variable(struct expr_pool *pool, uint32_t number) {
    return leaf(pool, OP_VARIABLE, 8, wide_of(number));
}

/* `table` is NULL but for a SELECT. */
static const struct expr *branch(struct expr_pool *pool, const struct shape *shape,
                                 const struct table *table) {
    const struct expr *const *operands = shape->operands;
    uint64_t digest = (uint64_t)(table ? table->hash : shape->parameter) << 32 | (uint64_t)shape->width << 8 |
                      shape->operation;
    uint32_t depth = 0;
    for (unsigned i = 0; i < shape->operand_count; i++) {
        /* With the depth in it, the hashes along a chain cannot fall into a cycle. */
        digest = pool_mix(digest, (uint64_t)operands[i]->depth << 32 | operands[i]->hash);
        depth = MAX(depth, operands[i]->depth + 1U);
    }
    uint64_t parameter = table ? (uintptr_t)&table->view : shape->parameter;
    struct wide words = {{parameter, (uintptr_t)operands[0], (uintptr_t)operands[1], (uintptr_t)operands[2]}};
    const struct expr *node = find(pool, (uint32_t)digest, shape->operation, shape->width, words);
    if (node) return node;

    struct expr draft;
    draft.operation = shape->operation;
    draft.operand_count = shape->operand_count;
    draft.width = shape->width;
    draft.id = 0;
    memcpy(draft.operands, operands, sizeof draft.operands);
    draft.parameter = parameter;
    draft.hash = (uint32_t)digest;
    draft.depth = depth;
    draft.marked = false;
    draft.variable_mask = 0;
    draft.first_variable = UINT32_MAX;
    draft.last_variable = 0;
    for (unsigned i = 0; i < shape->operand_count; i++) {
        draft.variable_mask |= operands[i]->variable_mask;
        draft.first_variable = MIN(draft.first_variable, operands[i]->first_variable);
        draft.last_variable = MAX(draft.last_variable, operands[i]->last_variable);
    }
    if (table)
        facts_derive_select(&draft, &table->facts);
    else
        facts_derive(&draft);
    return draft.low == draft.high ? expr_constant(pool, draft.width, draft.low) : insert(pool, &draft);
}

const struct expr *pool_node(struct expr_pool *pool, const struct shape *shape) {
    return branch(pool, shape, NULL);
}

const struct expr *pool_select(struct expr_pool *pool, const struct expr *index, unsigned width,
                               const struct expr_table *table) {
    return branch(pool, &(struct shape){OP_SELECT, 1, (uint16_t)width, 0, {index}}, table_of(table));
}

static guint table_hash(gconstpointer table) { return ((const struct table *)table)->hash; }

static gboolean table_equal(gconstpointer left, gconstpointer right) {
    const struct expr_table *a = left, *b = right;
    return a->count == b->count && memcmp(a->entries, b->entries, a->count * sizeof(uint64_t)) == 0;
}

const struct expr_table *pool_table(struct expr_pool *pool, const uint64_t *entries, size_t count) {
    if (!pool->tables) pool->tables = g_hash_table_new_full(table_hash, table_equal, g_free, NULL);
    struct table key = {.view = {entries, count},
                        .hash = (uint32_t)XXH3_64bits(entries, count * sizeof *entries)};
    struct table *table = g_hash_table_lookup(pool->tables, &key);
    if (table) return &table->view;
    table = g_malloc(table_size(count));
    *table = key;
    table->view.entries = memcpy(table->entries, entries, count * sizeof *entries);
    table->facts = facts_of_table(&table->view);
    g_hash_table_add(pool->tables, table);
    pool->table_bytes += table_size(count);
    return &table->view;
}

uint64_t pool_table_bits(const struct expr_table *table) { return ~table_of(table)->facts.zeros; }

static void mark_one(struct expr_pool *pool, const struct expr *term) {
    if (term->marked) return;
    assert(term->operation != VACANT);
    ((struct expr *)term)->marked = true;
    if (term->operation == OP_SELECT) table_of(term->table)->marked = true;
    if (term->operand_count) expr_walk_push(&pool->marking, term);
}

void expr_mark(struct expr_pool *pool, const struct expr *root) {
    mark_one(pool, root);
    while (pool->marking.count) {
        const struct expr *term = pool->marking.terms[--pool->marking.count];
        for (unsigned i = 0; i < term->operand_count; i++) mark_one(pool, term->operands[i]);
    }
}

static gboolean sweep_table(gpointer key, gpointer value, gpointer context) {
    (void)value;
    struct table *table = key;
    struct expr_pool *pool = context;
    bool unused = !table->marked;
    table->marked = false;
    if (unused) pool->table_bytes -= table_size(table->view.count);
    return unused;
}

/* Gives back the slabs above the last live node. */
static void trim_slabs(struct expr_pool *pool) {
    while (pool->id_limit && !node_at(pool, pool->id_limit - 1)->marked) pool->id_limit--;
    while (pool->slab_count > pool->id_limit / SLAB_NODES + 1) g_free(pool->slabs[--pool->slab_count]);
}

void expr_sweep(struct expr_pool *pool) {
    trim_slabs(pool);
    struct slot *survivors = pool->slots;
    pool->vacant = NULL;
    pool->live = 0;
    for (uint32_t id = pool->id_limit; id--;) {
        struct expr *node = node_at(pool, id);
        if (node->marked) {
            node->marked = false;
            survivors[pool->live++] = (struct slot){node->hash, id + 1};
        } else {
            node->operation = VACANT;
            node->operands[0] = pool->vacant;
            pool->vacant = node;
        }
    }
    size_t slot_count = MIN_SLOTS;
    while (slot_count < 3 * (size_t)pool->live) slot_count *= 2;
    index_start(pool, slot_count);
    for (uint32_t i = 0; i < pool->live; i++) index_add(pool, survivors[i]);
    g_free(survivors);
    answers_start(pool);
    if (pool->tables) g_hash_table_foreach_remove(pool->tables, sweep_table, pool);
    pool->sweeps++;
}
