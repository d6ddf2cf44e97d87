/* Lookups in tables of values. */
#include "worker/expr/rewrite.h"
#include "worker/expr/value.h"

#include <assert.h>

/* A store is worth finding if it may have written this many entries, and half of all. */
enum { STORE_MIN_ENTRIES = 4, MAX_STORES = 256 };

struct lookup {
    struct expr_pool *pool;
    const struct expr *index;
    unsigned width;
    const struct value *table;
    uint64_t last; /* no later entry is wanted */
};

/* Chooses among the entries from `first` on by the low `bits` bits of the index; nests `bits` deep. */
// NOLINTNEXTLINE(misc-no-recursion)
static struct value subtree(const struct lookup *lookup, uint64_t first, unsigned bits) {
    if (!bits) return value_extract(lookup->pool, lookup->table[first], 0, lookup->width);
    const struct expr *index = lookup->index;
    uint64_t half = bits_sign(bits);
    if (first + half > lookup->last || index->zeros & half) return subtree(lookup, first, bits - 1);
    if (first + half <= index->low || index->ones & half) return subtree(lookup, first + half, bits - 1);
    struct value lower = subtree(lookup, first, bits - 1), upper = subtree(lookup, first + half, bits - 1);
    return value_ite(lookup->pool, value_of_expr(expr_slice(lookup->pool, index, bits - 1, 1)), upper, lower);
}

static struct value select_concrete(const struct lookup *lookup) {
    uint64_t *entries = g_new(uint64_t, lookup->last + 1);
    for (size_t i = 0; i <= lookup->last; i++) entries[i] = lookup->table[i].bits;
    const struct expr *term =
        expr_select(lookup->pool, lookup->index, lookup->width, entries, lookup->last + 1);
    g_free(entries);
    return value_of_narrowest(term);
}

static struct value select_plainly(const struct lookup *lookup) {
    bool concrete = true;
    for (size_t i = 0; i <= lookup->last && concrete; i++) concrete = !lookup->table[i].expr;
    if (concrete) return select_concrete(lookup);
    struct expr_pool *pool = lookup->pool;
    struct value tree = subtree(lookup, 0, bits_length(lookup->last));
    struct value inside = value_within(pool, value_of_expr(lookup->index), 0, lookup->last);
    return value_ite(pool, inside, tree, value_extract(pool, lookup->table[lookup->last], 0, lookup->width));
}

/* A store at a symbolic place leaves entries of the form `place == key ? stored : old`. */
struct cell {
    const struct expr *place; /* NULL if the entry has another form */
    uint64_t key;
    struct value stored, old;
};

static struct cell cell_of(struct value entry) {
    const struct expr *term = entry.expr;
    if (!term) return (struct cell){0};
    const struct expr *condition = is(term, OP_ITE) ? term->operands[0] : term;
    if (!is_with_constant(condition, OP_EQ) || condition->operands[0]->width == 64) return (struct cell){0};
    return (struct cell){condition->operands[0], right_constant(condition),
                         term == condition ? value_of(1) : value_of_narrowest(term->operands[1]),
                         term == condition ? value_of(0) : value_of_narrowest(term->operands[2])};
}

static bool is_same_store(struct cell a, struct cell b) {
    return a.place && a.place == b.place && value_same(a.stored, b.stored);
}

/* Whether the lookup meets a store, and what it then gives. */
struct store {
    struct value is_met, stored;
};

/* Takes the store that wrote the middle entry out of the table, which is that of the lookup. */
static bool undo_store(const struct lookup *lookup, struct value *table, struct store *store) {
    struct cell middle = cell_of(table[(lookup->index->low + lookup->last) / 2]);
    size_t count = lookup->last + 1, written = 0;
    if (!middle.place) return false;
    for (size_t i = 0; i < count; i++) written += is_same_store(cell_of(table[i]), middle);
    if (written < STORE_MIN_ENTRIES || 2 * written < count - lookup->index->low) return false;
    g_autofree uint64_t *keys = g_new(uint64_t, count);
    for (size_t i = 0; i < count; i++) {
        struct cell cell = cell_of(table[i]);
        bool is_written = is_same_store(cell, middle);
        keys[i] = is_written ? cell.key : middle.place->high + 1;
        if (is_written) table[i] = cell.old;
    }
    struct expr_pool *pool = lookup->pool;
    const struct expr *key =
        expr_select(pool, lookup->index, natural_width(middle.place->width + 1U), keys, count);
    store->is_met = value_eq(pool, value_of_narrowest(key), value_of_expr(middle.place));
    store->stored = value_extract(pool, middle.stored, 0, lookup->width);
    return true;
}

/* A lookup after stores compares its index with theirs, at a cost that does not grow with the table. */
static struct value select_through_stores(struct lookup lookup) {
    g_autofree struct value *table = g_memdup2(lookup.table, (lookup.last + 1) * sizeof *table);
    struct store stores[MAX_STORES];
    unsigned count = 0;
    lookup.table = table;
    while (count < MAX_STORES && undo_store(&lookup, table, &stores[count])) count++;
    struct value result = select_plainly(&lookup);
    while (count--) result = value_ite(lookup.pool, stores[count].is_met, stores[count].stored, result);
    return result;
}

struct value value_select(struct expr_pool *pool, struct value index, unsigned width,
                          const struct value *table, size_t count) {
    assert(count > 0);
    struct lookup lookup = {pool, index.expr, width, table, MIN(count - 1, value_high(index))};
    if (value_low(index) >= lookup.last) return value_extract(pool, table[lookup.last], 0, width);
    bool may_have_stores = table[(value_low(index) + lookup.last) / 2].expr;
    return may_have_stores ? select_through_stores(lookup) : select_plainly(&lookup);
}
