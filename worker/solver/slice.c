/* Makes a query of a goal and of the constraints that share variables with it, directly or through others.
 * A pinned variable links nothing, and is replaced by its value. */
#include "worker/solver/path_internal.h"

#include <time.h>

/* Each round may pin more variables, and costs the whole query. */
enum { MAX_SUBSTITUTION_ROUNDS = 8 };

static void add_variable(const struct path *path, const struct expr *term) {
    struct query *query = &path->solver->query;
    if (query_find(query, term)) return;
    const struct variable *variable = path_variable(path, term->first_variable);
    query_add_variable(query, term, variable->set, variable->value);
}

static void add_constraint(const struct path *path, struct constraint *constraint, uint64_t stamp) {
    if (constraint->sliced == stamp) return;
    constraint->sliced = stamp;
    VECTOR_PUSH(path->solver->query.atoms, (struct query_atom){constraint->atom, 0});
    for (uint32_t i = 0; i < constraint->use_count; i++) add_variable(path, constraint->uses[i].variable);
}

static void add_related(const struct path *path) {
    struct solver *solver = path->solver;
    uint64_t stamp = ++solver->serial;
    size_t before = solver->query.atoms.count;
    if (!solver_uses(solver, LINK_SLICE))
        for (struct constraint *next = path->constraints; next; next = next->previous)
            add_constraint(path, next, stamp);
    for (size_t i = 0; i < solver->query.variables.count; i++) {
        const struct variable *variable =
            path_variable(path, solver->query.variables.items[i].term->first_variable);
        if (byteset_is_single(&variable->set)) continue;
        for (const struct use *use = variable->uses; use; use = use->previous)
            add_constraint(path, use->constraint, stamp);
    }
    solver->decided[LINK_SLICE] +=
        path->constraints && solver->query.atoms.count - before < path->constraints->depth;
}

/* Adds an atom over variables that are already in the query. False if it cannot hold. */
static bool add_atom(struct solver *solver, struct atom atom) {
    struct query *query = &solver->query;
    if (!atom_split(&solver->splitter, atom)) return false;
    VECTOR_EACH (part, solver->splitter.parts) {
        if (!expr_has_one_variable(part->subject) || !solver_uses(solver, LINK_BYTES)) {
            VECTOR_PUSH(query->atoms, (struct query_atom){*part, 0});
            continue;
        }
        struct query_variable *variable =
            query_find(query, expr_variable(solver->pool, part->subject->first_variable));
        variable->set = byteset_and(variable->set, truth_table(&solver->truth, *part));
        if (byteset_is_empty(variable->set)) return false;
        if (!byteset_has(&variable->set, variable->value)) variable->value = byteset_choose(&variable->set);
    }
    return true;
}

static bool lacks_variables(void *mask, const struct expr *term) {
    return !(term->variable_mask & *(uint64_t *)mask);
}

/* The memo holds the value of each pinned variable. */
static const struct expr *substituted(struct solver *solver, const struct expr *term, uint64_t pinned_mask) {
    expr_walk_start(&solver->walk, term);
    for (const struct expr *next;
         (next = expr_walk_next_pruned(&solver->walk, &solver->memo, lacks_variables, &pinned_mask));) {
        const struct expr *operands[3] = {0};
        bool changed = false;
        for (unsigned i = 0; i < next->operand_count && !lacks_variables(&pinned_mask, next); i++) {
            operands[i] = expr_memo_get(&solver->memo, next->operands[i]).term;
            changed |= operands[i] != next->operands[i];
        }
        const struct expr *result = changed ? expr_rebuild(solver->pool, next, operands) : next;
        expr_memo_add(&solver->memo, next)->term = result;
    }
    return expr_memo_get(&solver->memo, term).term;
}

/* False if the query turns out unsatisfiable. */
static bool substitute_pinned(struct solver *solver) {
    struct query *query = &solver->query;
    size_t substituted_count = 0;
    for (unsigned round = 0; round < MAX_SUBSTITUTION_ROUNDS && query->atoms.count; round++) {
        uint64_t mask = 0;
        size_t pinned_count = 0, count = query->atoms.count;
        expr_memo_clear(&solver->memo);
        VECTOR_EACH (variable, query->variables) {
            if (!byteset_is_single(&variable->set)) continue;
            const struct expr *value = expr_constant(solver->pool, 8, variable->value);
            expr_memo_add(&solver->memo, variable->term)->term = value;
            mask |= variable->term->variable_mask;
            pinned_count++;
        }
        if (pinned_count == substituted_count) break;
        substituted_count = pinned_count;
        const struct query_atom *old = arena_copy(&query->scratch, query->atoms.items, count * sizeof *old);
        query->atoms.count = 0;
        for (size_t i = 0; i < count; i++)
            if (!add_atom(solver,
                          (struct atom){substituted(solver, old[i].atom.subject, mask), old[i].atom.range}))
                return false;
    }
    return true;
}

static enum solver_answer decide(const struct path *path, struct atom goal, unsigned effort) {
    struct solver *solver = path->solver;
    struct query *query = &solver->query;
    query_clear(query);
    solver_find_variables(solver, goal.subject);
    VECTOR_EACH (variable, solver->found) add_variable(path, *variable);
    bool is_possible = add_atom(solver, goal);
    if (is_possible) add_related(path);
    if (is_possible && solver_uses(solver, LINK_BYTES)) is_possible = substitute_pinned(solver);
    if (!is_possible || !query->atoms.count) {
        solver->decided[LINK_BYTES]++;
        return is_possible ? SOLVER_SAT : SOLVER_UNSAT;
    }
    query_compile(query);
    return solver_decide(solver, effort);
}

static uint64_t nanoseconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

enum solver_answer path_query(const struct path *path, struct atom goal, unsigned effort) {
    uint64_t start = nanoseconds_now();
    enum solver_answer answer = decide(path, goal, effort);
    path->solver->queries++;
    path->solver->nanoseconds += nanoseconds_now() - start;
    return answer;
}

void path_adopt_model(struct path *path) {
    VECTOR_EACH (solved, path->solver->query.variables) {
        struct variable variable = *path_variable(path, solved->term->first_variable);
        if (variable.value == solved->value) continue;
        variable.value = solved->value;
        path_set_variable(path, solved->term->first_variable, variable);
    }
    path->model = ++path->solver->serial;
}
