/* Rules that choose which state runs next. */
#include "worker/rules/kinds.h"

#include <math.h>

enum { DFS_SEED = 10 };

static GRand *random_new(uint32_t seed) { return g_rand_new_with_seed_array(&seed, 1); }

static double random_fraction(GRand *random) {
    uint64_t high = g_rand_int(random) >> 5;
    return (double)(high << 26 | g_rand_int(random) >> 6) * 0x1p-53;
}

static bool prepare_dfs(struct rule *rule, const struct rule_setting *setting, GError **error) {
    (void)setting, (void)error;
    rule->wants_depth_first = true;
    return true;
}

void dfs_shuffle(struct deferring *dfs, void **items, size_t count) {
    if (!dfs->random) dfs->random = random_new(DFS_SEED);
    for (size_t left = count; left > 1; left--) {
        size_t chosen = left;
        while (chosen >= left) chosen = g_rand_int(dfs->random) >> (32 - g_bit_storage(left));
        void *last = items[left - 1];
        items[left - 1] = items[chosen];
        items[chosen] = last;
    }
}

static void release_dfs(struct rule *rule) {
    struct deferring *dfs = (struct deferring *)rule;
    if (dfs->random) g_rand_free(dfs->random);
}

static const struct parameter deferring_parameters[] = {
    PARAMETER(deferring, deferred_stash, STASH, "deferred"), {0}};

const struct rule_kind rule_dfs = {"dfs", sizeof(struct deferring), deferring_parameters,
                                   .prepare = prepare_dfs, .release = release_dfs};

static void count_block(struct rule *rule, struct engine *engine, const struct move *move,
                        struct ruling *ruling) {
    (void)ruling;
    if (move->from) visits_add(engine->driver->state, rule->slot, move->from);
}

double unique_similarity(const struct rule *rule, const struct state *a, const struct state *b) {
    size_t a_count = 0, b_count = 0;
    const struct visit_count *ours = visits_of(a, rule->slot, &a_count),
                             *theirs = visits_of(b, rule->slot, &b_count);
    double squares = 0;
    for (size_t i = 0, k = 0; i < a_count || k < b_count;) {
        bool has_ours = i < a_count && (k == b_count || ours[i].address <= theirs[k].address);
        bool has_theirs = k < b_count && (i == a_count || theirs[k].address <= ours[i].address);
        double difference =
            (has_ours ? (double)ours[i++].count : 0) - (has_theirs ? (double)theirs[k++].count : 0);
        squares += difference * difference;
    }
    return 1 / (1 + sqrt(squares));
}

static size_t pick_unique(struct rule *rule, struct state *const *states, size_t count) {
    size_t best = 0;
    double least = INFINITY;
    for (size_t i = 0; i < count; i++) {
        double sum = 0;
        for (size_t k = 0; k < count; k++) sum += i == k ? 0 : unique_similarity(rule, states[i], states[k]);
        if (sum >= least) continue;
        least = sum;
        best = i;
    }
    return best;
}

const struct rule_kind rule_unique_search = {
    "unique-search",          sizeof(struct deferring), deferring_parameters, .watches_blocks = true,
    .precedes_targets = true, .sees_every_phase = true, .judge = count_block, .pick = pick_unique,
};

static bool prepare_stochastic(struct rule *rule, const struct rule_setting *setting, GError **error) {
    (void)setting;
    struct stochastic_search *search = (struct stochastic_search *)rule;
    search->random = random_new((uint32_t)search->seed);
    search->weights = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return search->restart_prob <= 1 || error_set(error, ERROR_INPUT, "restart_prob must be at most 1");
}

bool stochastic_restarts(struct stochastic_search *search, bool must) {
    if (!must && random_fraction(search->random) >= search->restart_prob) return false;
    g_hash_table_remove_all(search->weights);
    return true;
}

static double weight_of(struct stochastic_search *search, const struct state *state) {
    double *weight = g_hash_table_lookup(search->weights, GSIZE_TO_POINTER(state->address));
    if (weight) return *weight;
    weight = g_new(double, 1);
    g_hash_table_insert(search->weights, GSIZE_TO_POINTER(state->address), weight);
    return *weight = random_fraction(search->random);
}

size_t stochastic_choose(struct stochastic_search *search, struct state *const *states, size_t count) {
    double left = 0;
    for (size_t i = 0; i < count; i++) left += weight_of(search, states[i]);
    left *= random_fraction(search->random);
    size_t chosen = 0;
    while (chosen + 1 < count && (left -= weight_of(search, states[chosen])) >= 0) chosen++;
    return chosen;
}

/* The sides that it does not take wait, and it starts again from the oldest of them. */
static size_t pick_stochastic(struct rule *rule, struct state *const *states, size_t count) {
    struct stochastic_search *search = (struct stochastic_search *)rule;
    return stochastic_restarts(search, false) ? count
                                              : stochastic_choose(search, states, MIN(count, (size_t)2));
}

static void release_stochastic(struct rule *rule) {
    struct stochastic_search *search = (struct stochastic_search *)rule;
    if (search->random) g_rand_free(search->random);
    if (search->weights) g_hash_table_unref(search->weights);
}

const struct rule_kind rule_stochastic_search = {
    "stochastic-search",
    sizeof(struct stochastic_search),
    (const struct parameter[]){PARAMETER(stochastic_search, restart_prob, NUMBER, "0.0001"),
                               PARAMETER(stochastic_search, seed, COUNT, "42"),
                               {0}},
    .prepare = prepare_stochastic,
    .pick = pick_stochastic,
    .release = release_stochastic,
};
