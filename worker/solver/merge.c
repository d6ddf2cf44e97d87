/* The union of two paths: what they share, and the disjunction of the rest. */
#include "worker/solver/path_internal.h"

struct merger {
    const struct path *sides[2];
    struct path *merged;
    const struct expr *conditions[2]; /* what each side has beyond the merged path */
    atom_vector shared;               /* constraints of the first side that the second knows to hold */
    uint32_t common_depth;
};

static uint32_t depth_of(const struct constraint *constraint) { return constraint ? constraint->depth : 0; }

static void require(struct merger *merger, unsigned side, const struct expr *condition) {
    merger->conditions[side] =
        expr_binary(merger->merged->solver->pool, OP_AND, merger->conditions[side], condition);
}

static void merge_constraints(struct merger *merger) {
    struct path *merged = merger->merged;
    struct constraint *tails[2] = {merger->sides[0]->constraints, merger->sides[1]->constraints};
    while (tails[0] != tails[1]) {
        unsigned side = depth_of(tails[1]) > depth_of(tails[0]);
        struct atom atom = tails[side]->atom;
        if (path_knows(merger->sides[!side], atom) == ATOM_TRUE)
            VECTOR_PUSH(merger->shared, atom);
        else
            require(merger, side, atom_term(merged->solver->pool, atom));
        tails[side] = tails[side]->previous;
    }
    if (tails[0]) tails[0]->references++;
    constraint_release(merged->constraints);
    merged->constraints = tails[0];
    merger->common_depth = depth_of(tails[0]);
}

static void merge_variable(void *context, uint32_t number, G_GNUC_UNUSED const void *record) {
    struct merger *merger = context;
    struct expr_pool *pool = merger->merged->solver->pool;
    struct variable variable = *path_variable(merger->sides[0], number);
    variable.set = byteset_or(variable.set, path_variable(merger->sides[1], number)->set);
    while (variable.uses && variable.uses->constraint->depth > merger->common_depth)
        variable.uses = variable.uses->previous;
    path_set_variable(merger->merged, number, variable);
    for (unsigned side = 0; side < 2; side++) {
        struct byteset own = path_variable(merger->sides[side], number)->set;
        struct byteset excluded = byteset_minus(variable.set, own);
        if (byteset_is_empty(excluded)) continue;
        /* Values outside the union may fall either way, which often leaves a single comparison. */
        struct byteset near_own = byteset_of_range(byteset_hull(&own)),
                       near_excluded = byteset_of_range(byteset_hull(&excluded));
        if (byteset_within(own, byteset_not(near_excluded)))
            own = byteset_not(near_excluded);
        else if (byteset_within(excluded, byteset_not(near_own)))
            own = near_own;
        require(merger, side, byteset_term(pool, &own, expr_variable(pool, number)));
    }
}

static void merge_variable_of_second(void *context, uint32_t number, const void *record) {
    const struct merger *merger = context;
    if (!trie_find(merger->sides[0]->variables, number)) merge_variable(context, number, record);
}

static void merge_fact(void *context, uint32_t id, const void *record) {
    struct merger *merger = context;
    struct atom fact = *(const struct atom *)record;
    fact.range = range_hull(fact.range, path_known_range(merger->sides[1], fact.subject), atom_mask(fact));
    if (fact.range.span != ((const struct atom *)record)->range.span)
        *(struct atom *)trie_write(&merger->merged->facts, id, sizeof fact) = fact;
}

static bool have_same_runs(const struct path *a, const struct path *b) {
    if (a->run_count != b->run_count) return false;
    for (uint32_t i = 0; a->runs != b->runs && i < a->run_count; i++) {
        const struct run *ours = trie_find(a->runs, i), *theirs = trie_find(b->runs, i);
        if (ours->first != theirs->first || !byteset_equal(ours->initial.set, theirs->initial.set))
            return false;
    }
    return true;
}

/* For paths that declared variables after they parted, and allowed them different values. */
static void merge_runs(struct merger *merger) {
    const struct path *a = merger->sides[0], *b = merger->sides[1];
    merger->merged->run_count = merger->merged->variable_count = 0;
    for (uint32_t number = 0; number < a->variable_count; number++) {
        const struct variable *ours = &path_run_of(a, number)->initial,
                              *theirs = &path_run_of(b, number)->initial;
        path_add_run(merger->merged, 1, byteset_or(ours->set, theirs->set), ours->value);
        if (!trie_find(a->variables, number) && !trie_find(b->variables, number) &&
            !byteset_equal(ours->set, theirs->set))
            merge_variable(merger, number, NULL);
    }
}

/* A fact is no reason to leave out the very constraint that it came from, so facts go in last. */
static void restore_shared(struct merger *merger) {
    struct path *merged = merger->merged;
    struct trie *facts = g_steal_pointer(&merged->facts);
    while (merger->shared.count) path_assume(merged, VECTOR_POP(merger->shared));
    g_free(merger->shared.items);

    struct expr_pool *pool = merged->solver->pool;
    struct atom either =
        atom_equal(expr_binary(pool, OP_OR, merger->conditions[0], merger->conditions[1]), 1);
    if (!expr_is_constant(either.subject) &&
        path_query(merged, atom_negated(either), SOLVER_EFFORT_CHEAP) != SOLVER_UNSAT)
        path_assume(merged, either);
    trie_release(merged->facts);
    merged->facts = facts;
}

struct path *path_merge(const struct path *a, const struct path *b, const struct expr **in_a) {
    g_assert(!a->pending && !b->pending && a->variable_count == b->variable_count);
    const struct expr *always = expr_constant(a->solver->pool, 1, 1);
    struct merger merger = {{a, b}, path_copy(a), {always, always}, {0}, 0};
    merge_constraints(&merger);
    if (!have_same_runs(a, b)) merge_runs(&merger);
    trie_visit_unshared(a->variables, b->variables, merge_variable, &merger);
    trie_visit_unshared(b->variables, a->variables, merge_variable_of_second, &merger);
    trie_visit_unshared(a->facts, b->facts, merge_fact, &merger);
    restore_shared(&merger);
    merger.merged->condition_count = MIN(a->condition_count, b->condition_count);
    *in_a = merger.conditions[0];
    return merger.merged;
}
