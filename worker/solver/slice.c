/* Makes a query of a goal and of the constraints that share variables with it, directly or through others.
 * A pinned variable links nothing, and is replaced by its value. */
#include "worker/solver/path_internal.h"

#include <time.h>

enum { SUBSTITUTION_WORK = 2000000 };
/* On fewer, rebuilding the terms costs more than trying their values. */
enum { FEWEST_TESTED_VARIABLES = 8 };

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

/* ---- What is pinned (a variable, a subject, a test that a set decides) gives way to its value. ---- */

struct substitution {
    struct solver *solver;
    uint64_t mask;          /* of the variables below what is pinned */
    uint64_t narrowed_mask; /* of the variables whose sets may decide a test */
    struct meter meter;
};

static bool is_leaf(void *context, const struct expr *term) {
    const struct substitution *substitution = context;
    if (term->variable_mask & substitution->mask) return false;
    return !(term->variable_mask & substitution->narrowed_mask) || expr_has_one_variable(term);
}

static const struct expr *leaf_value(const struct substitution *substitution, const struct expr *term) {
    struct solver *solver = substitution->solver;
    if (term->width != 1 || !(term->variable_mask & substitution->narrowed_mask) ||
        !expr_has_one_variable(term))
        return term;
    struct byteset set = query_find(&solver->query, expr_variable(solver->pool, term->first_variable))->set;
    struct byteset holding = byteset_and(set, truth_table(&solver->truth, atom_equal(term, 1)));
    bool never_holds = byteset_is_empty(holding);
    if (!never_holds && !byteset_within(set, holding)) return term;
    solver->decided[LINK_TESTS]++;
    return expr_constant(solver->pool, 1, !never_holds);
}

/* Once the operands are in the memo. */
static const struct expr *rebuilt(struct solver *solver, const struct expr *term) {
    const struct expr *operands[3] = {0};
    bool changed = false;
    for (unsigned i = 0; i < term->operand_count; i++) {
        operands[i] = expr_memo_get(&solver->memo, term->operands[i]).term;
        changed |= operands[i] != term->operands[i];
    }
    return changed ? expr_rebuild(solver->pool, term, operands) : term;
}

/* The subject itself stays, or the atom that pins it would vanish. */
static const struct expr *substituted(struct substitution *substitution, const struct expr *subject) {
    struct solver *solver = substitution->solver;
    solver->walk.count = 0;
    for (unsigned i = 0; i < subject->operand_count; i++) expr_walk_push(&solver->walk, subject->operands[i]);
    for (const struct expr *next;
         (next = expr_walk_next_pruned(&solver->walk, &solver->memo, is_leaf, substitution));) {
        const struct expr *result =
            leaf_value(substitution, is_leaf(substitution, next) ? next : rebuilt(solver, next));
        expr_memo_add(&solver->memo, next)->term = result;
        meter_spend(&substitution->meter, 1);
    }
    return rebuilt(solver, subject);
}

static void pin(struct substitution *substitution, const struct expr *term, uint64_t value) {
    const struct expr *constant = expr_constant(substitution->solver->pool, term->width, value);
    expr_memo_add(&substitution->solver->memo, term)->term = constant;
    substitution->mask |= term->variable_mask;
}

/* Each round may pin more, which undoes a chain of reversible steps one step at a time. False if the query
 * turns out unsatisfiable. */
static bool substitute_pinned(struct solver *solver, unsigned effort) {
    struct query *query = &solver->query;
    struct substitution substitution = {solver, 0, 0,
                                        meter_of(solver, solver_budget(effort, SUBSTITUTION_WORK))};
    bool decides_tests =
        solver_uses(solver, LINK_TESTS) &&
        (query->variables.count >= FEWEST_TESTED_VARIABLES || !solver_uses(solver, LINK_EXHAUSTIVE));
    for (bool changed = true; changed && substitution.meter.left;) {
        expr_memo_clear(&solver->memo);
        substitution.mask = substitution.narrowed_mask = 0;
        VECTOR_EACH (variable, query->variables) {
            if (byteset_is_full(variable->set)) continue;
            if (byteset_is_single(&variable->set))
                pin(&substitution, variable->term, variable->value);
            else if (decides_tests)
                substitution.narrowed_mask |= variable->term->variable_mask;
        }
        size_t count = query->atoms.count;
        VECTOR_EACH (atom, query->atoms)
            if (count > 1 && !atom->atom.range.span && atom->atom.subject->width > 1)
                pin(&substitution, atom->atom.subject, atom->atom.range.start);
        if (!(substitution.mask | substitution.narrowed_mask) || !count) break;
        meter_spend(&substitution.meter, query->variables.count + count);
        arena_reset(&query->scratch);
        const struct query_atom *old = arena_copy(&query->scratch, query->atoms.items, count * sizeof *old);
        query->atoms.count = 0;
        changed = false;
        for (size_t i = 0; i < count; i++) {
            const struct expr *subject = substituted(&substitution, old[i].atom.subject);
            changed |= subject != old[i].atom.subject;
            if (subject == old[i].atom.subject)
                VECTOR_PUSH(query->atoms, old[i]);
            else if (!add_atom(solver, (struct atom){subject, old[i].atom.range}))
                return false;
        }
    }
    return true;
}

/* ---- Queries ---- */

/* False if the goal cannot hold. */
static bool start_query(const struct path *path, struct atom goal) {
    struct solver *solver = path->solver;
    query_clear(&solver->query);
    VECTOR_EACH (variable, solver->found) add_variable(path, *variable);
    return add_atom(solver, goal);
}

/* A goal that brings in a variable which no constraint uses can often be met by that one alone, whatever the
 * length of the path. */
static bool guess_with_fresh_variables(const struct path *path, struct atom goal) {
    struct solver *solver = path->solver;
    size_t fresh_count = 0;
    VECTOR_EACH (variable, solver->found)
        fresh_count += !path_variable(path, (*variable)->first_variable)->uses;
    if (!fresh_count || fresh_count == solver->found.count || !start_query(path, goal)) return false;
    VECTOR_EACH (variable, solver->query.variables) {
        const struct variable *held = path_variable(path, variable->term->first_variable);
        if (!held->uses) continue;
        if (variable->value != held->value) return false;
        variable->set = byteset_of_range((struct range){held->value, 0});
    }
    query_compile(&solver->query);
    if (guess_decide(solver, &solver->query, SOLVER_EFFORT_CHEAP) != SOLVER_SAT) return false;
    search_tidy(&solver->query);
    solver->decided[LINK_FRESH]++;
    return true;
}

static enum solver_answer decide(const struct path *path, struct atom goal, unsigned effort) {
    struct solver *solver = path->solver;
    struct query *query = &solver->query;
    solver_find_variables(solver, goal.subject);
    if (solver_uses(solver, LINK_FRESH) && guess_with_fresh_variables(path, goal)) return SOLVER_SAT;
    bool is_possible = start_query(path, goal);
    if (is_possible) add_related(path);
    if (is_possible && solver_uses(solver, LINK_BYTES)) is_possible = substitute_pinned(solver, effort);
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
