/* The link that remembers what the costly ones found, for the sibling paths that will ask the same.
 *
 * Answers are filed under the first atom of the goal. A refuted query refutes every one that has all of its
 * atoms and no wider sets. A model is simply tried. */
#include "worker/solver/chain.h"
#include "worker/solver/intervals.h"

enum { BUCKET_BITS = 10, WAYS = 4, MAX_ITEMS = 1 << 18 };

struct entry {
    enum solver_answer answer;
    size_t atom_count, variable_count;
    struct query_atom *atoms;
    struct query_variable *variables;
};

struct cache {
    struct entry buckets[1 << BUCKET_BITS][WAYS]; /* newest first */
    size_t item_count;
};

static void entry_release(struct entry *entry) {
    g_free(entry->atoms);
    g_free(entry->variables);
}

void cache_free(struct cache *cache) {
    for (size_t i = 0; i < 1 << BUCKET_BITS; i++)
        for (size_t way = 0; way < WAYS; way++) entry_release(&cache->buckets[i][way]);
    g_free(cache);
}

static struct entry *bucket_of(struct cache *cache, const struct query *query) {
    struct atom goal = query->atoms.items[0].atom;
    return cache->buckets[atom_hash(goal) >> (64 - BUCKET_BITS)];
}

void cache_remember(struct solver *solver, const struct query *query, enum solver_answer answer) {
    if (solver->cache && solver->cache->item_count > MAX_ITEMS) g_clear_pointer(&solver->cache, cache_free);
    if (!solver->cache) solver->cache = g_new0(struct cache, 1);
    struct entry *bucket = bucket_of(solver->cache, query), *oldest = &bucket[WAYS - 1];
    solver->cache->item_count +=
        query->atoms.count + query->variables.count - oldest->atom_count - oldest->variable_count;
    entry_release(oldest);
    memmove(bucket + 1, bucket, (WAYS - 1) * sizeof *bucket);
    *bucket = (struct entry){
        answer, query->atoms.count, query->variables.count,
        g_memdup2(query->atoms.items, query->atoms.count * sizeof(struct query_atom)),
        g_memdup2(query->variables.items, query->variables.count * sizeof(struct query_variable))};
}

/* `ranges` holds, by node, what the query's atoms and sets imply. */
static bool implies_entry(const struct query *query, const struct range *ranges, const struct entry *entry) {
    for (const struct query_variable *old = entry->variables; old < entry->variables + entry->variable_count;
         old++) {
        const struct query_variable *own = query_find(query, old->term);
        if (!byteset_within(own ? own->set : BYTESET_ALL, old->set)) return false;
    }
    for (size_t i = 0; i < entry->atom_count; i++) {
        /* One range cannot hold several gaps in a subject, but siblings mostly list their atoms alike. */
        struct atom atom = entry->atoms[i].atom;
        if (i < query->atoms.count && atom_same(query->atoms.items[i].atom, atom)) continue;
        const union expr_note *node = expr_memo_find(&query->tape.numbers, atom.subject);
        if (!node || atom_decide(atom, ranges[node->number]) != ATOM_TRUE) return false;
    }
    return true;
}

static bool fits_model(struct query *query, const struct entry *entry) {
    query_restore(query);
    for (const struct query_variable *old = entry->variables; old < entry->variables + entry->variable_count;
         old++) {
        struct query_variable *own = query_find(query, old->term);
        if (own && byteset_has(&own->set, old->value)) own->value = old->value;
    }
    return query_holds(query);
}

enum solver_answer cache_decide(struct solver *solver, struct query *query, G_GNUC_UNUSED unsigned effort) {
    if (!solver->cache) return SOLVER_UNKNOWN;
    const struct entry *bucket = bucket_of(solver->cache, query);
    if (!bucket->atoms) return SOLVER_UNKNOWN;
    const struct range *ranges = intervals_of_query(query, true);
    if (!ranges) return SOLVER_UNSAT;
    for (const struct entry *entry = bucket; entry < bucket + WAYS && entry->atoms; entry++)
        if (entry->answer == SOLVER_SAT ? fits_model(query, entry) : implies_entry(query, ranges, entry))
            return entry->answer;
    return SOLVER_UNKNOWN;
}
