/* Paths that follow given values, and leave them as little as they can. */
#include "worker/solver/path_internal.h"

enum { FEW_VARIABLES = 8 };

static bool model_holds(struct path *path) {
    for (const struct constraint *next = path->constraints; next; next = next->previous)
        if (!path_evaluate(path, atom_term(path->solver->pool, next->atom))) return false;
    return !path->pending || path_evaluate(path, path->pending);
}

static void take_pending(struct path *path) {
    if (path->pending) path_take_branch(path, g_steal_pointer(&path->pending), true);
}

bool path_suggest(struct path *path, uint32_t first, const uint8_t *values, size_t count) {
    if (first > path->variable_count || count > path->variable_count - first) return false;
    struct path *trial = path_copy(path);
    bool holds = true;
    for (uint32_t i = 0; holds && i < count; i++) {
        struct variable variable = *path_variable(trial, first + i);
        if (variable.value == values[i]) continue;
        variable.value = values[i];
        holds = byteset_has(&variable.set, variable.value);
        *(struct variable *)trie_write(&trial->variables, first + i, sizeof variable) = variable;
    }
    trial->model = ++path->solver->serial;
    holds = holds && model_holds(trial);
    if (holds) {
        struct path before = *path;
        *path = *trial;
        *trial = before;
        take_pending(path);
    }
    path_free(trial);
    return holds;
}

bool path_follow(struct path *path, const struct expr *condition, bool *value) {
    const struct expr *simple = path_simplify(path, condition);
    *value = expr_is_constant(simple) ? simple->parameter : path_evaluate(path, simple);
    if (expr_is_constant(simple)) return false;
    path->condition_count++;
    path_take_branch(path, simple, *value);
    /* What the path learns later may rewrite it in another way. */
    if (simple != condition) path_remember(path, condition, *value);
    return true;
}

static size_t count_variables(struct solver *solver, const struct expr *term) {
    solver_find_variables(solver, term);
    return solver->found.count;
}

/* Of a comparison between a checksum and a field, the field. */
static const struct expr *lesser_side(struct solver *solver, const struct expr *term) {
    while (term->operand_count == 1 || (term->operand_count == 2 && expr_is_constant(term->operands[1])))
        term = term->operands[0];
    if (term->operand_count != 2) return term;
    return term
        ->operands[count_variables(solver, term->operands[1]) <= count_variables(solver, term->operands[0])];
}

static int compare_variables(const void *left, const void *right) {
    return (int)(*(const struct expr *const *)left)->first_variable -
           (int)(*(const struct expr *const *)right)->first_variable;
}

static void loosen(GHashTable *loose, struct solver *solver, const struct expr *term) {
    if (count_variables(solver, term) > FEW_VARIABLES)
        solver_find_variables(solver, lesser_side(solver, term));
    /* Of many, the last in the input: less has been decided on them. */
    size_t count = solver->found.count;
    if (count > FEW_VARIABLES) qsort(solver->found.items, count, sizeof(void *), compare_variables);
    for (size_t i = count - MIN(count, (size_t)FEW_VARIABLES); i < count; i++)
        g_hash_table_add(loose, (void *)solver->found.items[i]);
}

/* An owned set of the constraints on the loose variables. */
static GHashTable *constraints_on(const struct path *path, GHashTable *loose) {
    GHashTable *constraints = g_hash_table_new(NULL, NULL);
    GHashTableIter each;
    g_hash_table_iter_init(&each, loose);
    for (gpointer term = NULL; g_hash_table_iter_next(&each, &term, NULL);)
        for (const struct use *use = path_variable(path, ((const struct expr *)term)->first_variable)->uses;
             use; use = use->previous)
            g_hash_table_add(constraints, use->constraint);
    return constraints;
}

/* Returns whether it had a choice. */
static bool hold(struct path *path, GHashTable *loose, const struct expr *term) {
    struct variable variable = *path_variable(path, term->first_variable);
    if (byteset_is_single(&variable.set) || g_hash_table_contains(loose, term)) return false;
    variable.set = byteset_of_range((struct range){variable.value, 0});
    path_set_variable(path, term->first_variable, variable);
    return true;
}

/* Asks with only the loose variables free. `*is_whole` says that this was no restriction. */
static enum solver_answer ask(const struct path *path, GHashTable *loose, unsigned effort, bool *is_whole) {
    struct path *held = path_copy(path);
    *is_whole = true;
    solver_find_variables(path->solver, path->pending);
    VECTOR_EACH (variable, path->solver->found) *is_whole &= !hold(held, loose, *variable);
    g_autoptr(GHashTable) constraints = constraints_on(path, loose);
    GHashTableIter each;
    g_hash_table_iter_init(&each, constraints);
    for (gpointer item = NULL; g_hash_table_iter_next(&each, &item, NULL);) {
        const struct constraint *constraint = item;
        for (uint32_t i = 0; i < constraint->use_count; i++)
            *is_whole &= !hold(held, loose, constraint->uses[i].variable);
    }
    enum solver_answer answer = path_query(held, atom_equal(path->pending, 1), effort);
    path_free(held);
    return answer;
}

/* Returns whether more variables are loose now. */
static bool widen(const struct path *path, GHashTable *loose) {
    unsigned before = g_hash_table_size(loose);
    g_autoptr(GHashTable) constraints = constraints_on(path, loose);
    GHashTableIter each;
    g_hash_table_iter_init(&each, constraints);
    for (gpointer item = NULL; g_hash_table_iter_next(&each, &item, NULL);)
        loosen(loose, path->solver, ((const struct constraint *)item)->atom.subject);
    return g_hash_table_size(loose) > before;
}

enum solver_answer path_settle_nearby(struct path *path, unsigned effort) {
    if (!path->pending || expr_is_constant(path->pending)) return path_settle(path, effort);
    g_autoptr(GHashTable) loose = g_hash_table_new(NULL, NULL);
    loosen(loose, path->solver, path->pending);
    bool is_whole = false;
    enum solver_answer answer = ask(path, loose, effort, &is_whole);
    if (answer == SOLVER_UNSAT && !is_whole && widen(path, loose))
        answer = ask(path, loose, effort, &is_whole);
    if (answer != SOLVER_SAT) return is_whole ? answer : path_settle(path, effort);
    path_adopt_model(path);
    take_pending(path);
    return answer;
}
