/* Rules for table lookups. What the index does to a narrower term is done to the table instead. */
#include "worker/expr/evaluate.h"
#include "worker/expr/rewrite.h"

enum { INDEX_MAX_PEELS = 8 };

struct lookup {
    const struct expr *index;
    uint64_t *entries;
    size_t count;
};

static uint64_t entry_at(const struct lookup *lookup, uint64_t index) {
    return lookup->entries[MIN(index, lookup->count - 1)];
}

/* The one operand of the index that is not constant, if there is just one. */
static const struct expr *sole_input(const struct expr *index) {
    if (!index->operand_count || index->operand_count == 3 || expr_is_wide(index)) return NULL;
    if (index->operand_count == 1 || expr_is_constant(index->operands[1])) return index->operands[0];
    return expr_is_constant(index->operands[0]) ? index->operands[1] : NULL;
}

/* The deepest term that the index is a function of, for which the table need not grow beyond a byte's worth.
 * `chain` receives the nodes on the way to it, starting with the index. */
static unsigned find_source(const struct lookup *lookup, const struct expr *chain[INDEX_MAX_PEELS + 1]) {
    unsigned best = 0;
    size_t best_count = lookup->count;
    chain[0] = lookup->index;
    for (unsigned i = 1; i <= INDEX_MAX_PEELS && (chain[i] = sole_input(chain[i - 1])); i++) {
        bool composes = is(chain[i - 1], OP_SELECT) && best == i - 1;
        if (chain[i]->high >= (composes ? REWRITE_MAX_TABLE : MIN(best_count, REWRITE_MAX_TABLE))) continue;
        best = i;
        best_count = chain[i]->high + 1;
    }
    return best;
}

static uint64_t index_from_source(const struct expr *const *chain, unsigned length, uint64_t value) {
    for (unsigned i = length; i--;) {
        const struct expr *node = chain[i], *a = node->operands[0], *b = node->operands[1];
        value = expr_apply(node, expr_is_constant(a) ? a->parameter : value,
                           b && expr_is_constant(b) ? b->parameter : value, 0);
    }
    return value;
}

/* Entries that the index cannot reach are made like their neighbours, so that they spoil no facts. */
static void level_unreachable(struct lookup *lookup) {
    const struct expr *index = lookup->index;
    if (lookup->count - 1 > index->high) lookup->count = index->high + 1;
    uint64_t previous = entry_at(lookup, index->low);
    bool has_gaps = index->low || (index->zeros & bits_mask(bits_length(index->high | 1)));
    for (size_t i = 0; has_gaps && i + 1 < lookup->count; i++) {
        if (i < index->low || i & index->zeros || ~i & index->ones) lookup->entries[i] = previous;
        previous = lookup->entries[i];
    }
    while (lookup->count > 1 && lookup->entries[lookup->count - 2] == lookup->entries[lookup->count - 1])
        lookup->count--;
}

/* A table with one entry inside an interval and another outside it is a comparison. */
static const struct expr *two_valued(struct expr_pool *pool, const struct lookup *lookup, unsigned width) {
    const uint64_t *entries = lookup->entries;
    size_t first = 0, last = lookup->count - 1;
    while (entries[first] == entries[0]) first++;
    bool returns = entries[last] == entries[0];
    for (size_t i = first; i <= last - returns; i++)
        if (entries[i] != entries[first]) return NULL;
    uint64_t end = returns ? last - 1 : bits_mask(lookup->index->width);
    const struct expr *inside = expr_within(pool, lookup->index, (struct interval){first, end - first});
    const struct expr *inner = expr_constant(pool, width, entries[first]);
    return expr_ite(pool, inside, inner, expr_constant(pool, width, entries[0]));
}

/* A table that counts up is a sum. */
static const struct expr *counting(struct expr_pool *pool, const struct lookup *lookup, unsigned width) {
    const struct expr *index = lookup->index;
    if (index->high >= lookup->count) return NULL;
    uint64_t offset = lookup->entries[index->low] - index->low;
    for (size_t i = index->low; i < lookup->count; i++)
        if (lookup->entries[i] != ((i + offset) & bits_mask(width))) return NULL;
    return expr_with(pool, OP_ADD, expr_resize(pool, OP_ZEXT, index, width), offset);
}

const struct expr *rewrite_select(struct expr_pool *pool, const struct expr *index, unsigned width,
                                  uint64_t *entries, size_t count) {
    struct lookup lookup = {index, entries, count};
    const struct expr *chain[INDEX_MAX_PEELS + 1];
    uint64_t composed[REWRITE_MAX_TABLE];
    unsigned length = find_source(&lookup, chain);
    if (length) {
        const struct expr *source = chain[length];
        for (uint64_t i = 0; i <= source->high; i++)
            composed[i] = entry_at(&lookup, index_from_source(chain, length, i));
        lookup = (struct lookup){source, composed, source->high + 1};
    }
    if (is(lookup.index, OP_ZEXT)) lookup.index = lookup.index->operands[0];
    level_unreachable(&lookup);
    if (lookup.count == 1) return expr_constant(pool, width, lookup.entries[0]);
    TRY(two_valued(pool, &lookup, width));
    TRY(counting(pool, &lookup, width));
    const struct expr_table *table = pool_table(pool, lookup.entries, lookup.count);
    unsigned narrow = MIN(width, natural_width(bits_length(pool_table_bits(table))));
    return expr_zext(pool, pool_select(pool, lookup.index, narrow, table), width);
}
