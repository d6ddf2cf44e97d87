/* Rewrites terms with what a path knows.
 *
 * A term that came out constant stays so while the path narrows, so those results outlive the others, and a
 * term that grows over pinned bytes costs only its new nodes. */
#include "worker/solver/path_internal.h"

static bool is_leaf(const struct path *path, const struct expr *term) {
    return !(term->variable_mask & path->known_mask) ||
           (expr_has_one_variable(term) && solver_uses(path->solver, LINK_BYTES));
}

static const struct expr *one_variable_constant(const struct path *path, const struct expr *term) {
    struct solver *solver = path->solver;
    const struct variable *variable = path_variable(path, term->first_variable);
    if (byteset_is_single(&variable->set))
        return expr_wide_constant(solver->pool, term->width, expr_evaluate_wide(path_evaluator(path), term));
    if (term->width > 64 || term->operation == OP_VARIABLE) return NULL;
    if (term->width > 1 && byteset_is_full(variable->set)) return NULL;
    uint64_t value = term->width == 1 ? 1 : expr_evaluate(path_evaluator(path), term);
    enum atom_truth truth = path_knows(path, atom_equal(term, value));
    return truth == ATOM_OPEN ? NULL
                              : expr_constant(solver->pool, term->width, truth == ATOM_TRUE ? value : 0);
}

/* The constant that the path makes of the term as a whole, or NULL. */
static const struct expr *known_constant(const struct path *path, const struct expr *term) {
    struct expr_pool *pool = path->solver->pool;
    if (expr_is_constant(term)) return term;
    if (is_leaf(path, term))
        return term->variable_mask & path->known_mask ? one_variable_constant(path, term) : NULL;
    if (term->width > 64) return NULL;
    struct range known = path_known_range(path, term);
    if (!known.span) return expr_constant(pool, term->width, known.start);
    enum atom_truth truth =
        operation_compares(term->operation) ? path_knows(path, atom_equal(term, 1)) : ATOM_OPEN;
    return truth == ATOM_OPEN ? NULL : expr_constant(pool, 1, truth == ATOM_TRUE);
}

static const struct expr *rebuilt(const struct path *path, const struct expr *term) {
    const struct expr *operands[3] = {0};
    bool changed = false;
    for (unsigned i = 0; i < term->operand_count; i++) {
        operands[i] = expr_memo_get(&path->solver->rewrites.terms, term->operands[i]).term;
        changed |= operands[i] != term->operands[i];
    }
    if (!changed) return term;
    term = expr_rebuild(path->solver->pool, term, operands);
    const struct expr *constant = known_constant(path, term);
    return constant ? constant : term;
}

/* The term's rewriting; or NULL, having pushed the operands that must come first. */
static const struct expr *rewrite(const struct path *path, const struct expr *term) {
    struct rewrites *rewrites = &path->solver->rewrites;
    const union expr_note *earlier = expr_memo_find(&rewrites->constants, term);
    if (earlier) return earlier->term;
    const struct expr *constant = known_constant(path, term);
    if (constant) return constant;
    if (is_leaf(path, term)) return term;
    size_t waiting = rewrites->walk.count;
    unsigned first = 0, end = term->operand_count;
    if (term->operation == OP_ITE) {
        /* A decided choice needs only one of its sides. */
        const union expr_note *condition = expr_memo_find(&rewrites->terms, term->operands[0]);
        if (!condition) {
            end = 1;
        } else if (expr_is_constant(condition->term)) {
            first = condition->term->parameter ? 1 : 2;
            end = first + 1;
        }
    }
    for (unsigned i = first; i < end; i++)
        if (!expr_memo_find(&rewrites->terms, term->operands[i]))
            expr_walk_push(&rewrites->walk, term->operands[i]);
    if (rewrites->walk.count > waiting) return NULL;
    return first ? expr_memo_get(&rewrites->terms, term->operands[first]).term : rebuilt(path, term);
}

const struct expr *path_simplify(struct path *path, const struct expr *term) {
    struct solver *solver = path->solver;
    if (!solver_uses(solver, LINK_FACTS)) return term;
    if (is_leaf(path, term)) {
        const struct expr *constant = known_constant(path, term);
        return constant ? constant : term;
    }
    struct rewrites *rewrites = &solver->rewrites;
    if (rewrites->line != path->line) expr_memo_clear(&rewrites->constants);
    if (rewrites->line != path->line || rewrites->version != path->version) expr_memo_clear(&rewrites->terms);
    rewrites->line = path->line;
    rewrites->version = path->version;

    expr_walk_start(&rewrites->walk, term);
    while (rewrites->walk.count) {
        const struct expr *next = rewrites->walk.terms[rewrites->walk.count - 1];
        if (!expr_memo_find(&rewrites->terms, next)) {
            const struct expr *result = rewrite(path, next);
            if (!result) continue;
            expr_memo_add(&rewrites->terms, next)->term = result;
            if (expr_is_constant(result)) expr_memo_add(&rewrites->constants, next)->term = result;
        }
        rewrites->walk.count--;
    }
    const struct expr *result = expr_memo_get(&rewrites->terms, term).term;
    expr_memo_add(&rewrites->terms, result)->term = result;
    solver->decided[LINK_FACTS] += expr_is_constant(result);
    return result;
}
