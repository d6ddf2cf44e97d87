/* What a path holds, and how it comes to hold more. */
#include "worker/solver/path_internal.h"

enum { MAX_ASSUMING_ROUNDS = 8 };

struct path *path_new(struct solver *solver) {
    struct path *path = g_new0(struct path, 1);
    path->solver = solver;
    path->model = path->line = ++solver->serial;
    return path;
}

struct path *path_copy(const struct path *path) {
    struct path *copy = g_new(struct path, 1);
    *copy = *path;
    copy->line = ++path->solver->serial;
    trie_share(path->runs);
    trie_share(path->variables);
    trie_share(path->facts);
    if (path->constraints) path->constraints->references++;
    return copy;
}

void constraint_release(struct constraint *constraint) {
    while (constraint && !--constraint->references) {
        struct constraint *previous = constraint->previous;
        g_free(constraint);
        constraint = previous;
    }
}

void path_free(struct path *path) {
    if (!path) return;
    trie_release(path->runs);
    trie_release(path->variables);
    trie_release(path->facts);
    constraint_release(path->constraints);
    g_free(path);
}

static void mark_fact(void *pool, G_GNUC_UNUSED uint32_t id, const void *fact) {
    expr_mark(pool, ((const struct atom *)fact)->subject);
}

void path_mark(const struct path *path) {
    struct expr_pool *pool = path->solver->pool;
    uint64_t stamp = expr_pool_sweeps(pool) + 1;
    if (path->pending) expr_mark(pool, path->pending);
    trie_visit_once(path->facts, stamp, mark_fact, pool);
    for (struct constraint *next = path->constraints; next && next->marked != stamp; next = next->previous) {
        next->marked = stamp;
        expr_mark(pool, next->atom.subject);
    }
}

/* ---- Variables and the model ---- */

void path_add_run(struct path *path, uint32_t count, struct byteset set, uint8_t value) {
    if (!count) return;
    const struct run *last = trie_find(path->runs, path->run_count - 1);
    if (!last || last->initial.value != value || !byteset_equal(last->initial.set, set))
        *(struct run *)trie_write(&path->runs, path->run_count++, sizeof(struct run)) =
            (struct run){{set, NULL, value}, path->variable_count};
    for (uint32_t i = 0; i < MIN(count, 64) && !byteset_is_full(set); i++)
        path->known_mask |= UINT64_C(1) << (path->variable_count + i) % 64;
    path->variable_count += count;
    path->model = ++path->solver->serial;
}

uint32_t path_declare(struct path *path, uint32_t count, const uint8_t *allowed) {
    struct byteset set = allowed ? byteset_from_bytes(allowed) : BYTESET_ALL;
    uint32_t first = path->variable_count;
    g_assert(count <= PATH_MAX_VARIABLES - first && !byteset_is_empty(set));
    path_add_run(path, count, set, byteset_choose(&set));
    return first;
}

uint32_t path_declare_zeros(struct path *path, uint32_t count) {
    uint32_t first = path->variable_count;
    g_assert(count <= PATH_MAX_VARIABLES - first);
    path_add_run(path, count, BYTESET_ALL, 0);
    return first;
}

uint32_t path_variable_count(const struct path *path) { return path->variable_count; }
size_t path_constraint_count(const struct path *path) { return path->condition_count; }
bool path_is_pending(const struct path *path) { return path->pending; }
void path_drop_pending(struct path *path) { path->pending = NULL; }

const struct run *path_run_of(const struct path *path, uint32_t number) {
    g_assert(number < path->variable_count);
    uint32_t low = 0, high = path->run_count - 1;
    while (low < high) {
        uint32_t middle = (low + high + 1) / 2;
        if (((const struct run *)trie_find(path->runs, middle))->first <= number)
            low = middle;
        else
            high = middle - 1;
    }
    return trie_find(path->runs, low);
}

const struct variable *path_variable(const struct path *path, uint32_t number) {
    const struct variable *variable = trie_find(path->variables, number);
    return variable ? variable : &path_run_of(path, number)->initial;
}

void path_set_variable(struct path *path, uint32_t number, struct variable variable) {
    *(struct variable *)trie_write(&path->variables, number, sizeof variable) = variable;
    path->known_mask |= UINT64_C(1) << number % 64;
    path->version++;
}

uint8_t path_model_byte(const struct path *path, uint32_t variable) {
    return path_variable(path, variable)->value;
}

static uint8_t evaluated_byte(const void *solver, uint32_t variable) {
    return path_model_byte(((const struct solver *)solver)->evaluated_path, variable);
}

struct expr_evaluator *path_evaluator(const struct path *path) {
    struct solver *solver = path->solver;
    if (solver->evaluated_model != path->model)
        expr_evaluator_set_model(solver->evaluator, evaluated_byte, solver);
    solver->evaluated_model = path->model;
    solver->evaluated_path = path;
    return solver->evaluator;
}

uint64_t path_evaluate(struct path *path, const struct expr *term) {
    return expr_evaluate(path_evaluator(path), term);
}

/* ---- Facts and constraints ---- */

struct range path_known_range(const struct path *path, const struct expr *term) {
    const struct atom *fact = solver_uses(path->solver, LINK_FACTS) ? trie_find(path->facts, term->id) : NULL;
    return fact ? fact->range : range_of_term(term);
}

static bool is_byte_test(const struct path *path, const struct expr *term) {
    return expr_has_one_variable(term) && solver_uses(path->solver, LINK_BYTES);
}

enum atom_truth path_knows(const struct path *path, struct atom atom) {
    enum atom_truth truth = atom_reduce(&atom);
    if (truth != ATOM_OPEN) return truth;
    if (!is_byte_test(path, atom.subject)) return atom_decide(atom, path_known_range(path, atom.subject));
    struct byteset table = truth_table(&path->solver->truth, atom);
    const struct byteset *set = &path_variable(path, atom.subject->first_variable)->set;
    if (byteset_within(*set, table)) return ATOM_TRUE;
    return byteset_within(*set, byteset_not(table)) ? ATOM_FALSE : ATOM_OPEN;
}

static void add_fact(struct path *path, struct atom fact) {
    struct range known = path_known_range(path, fact.subject);
    if (range_within(known, fact.range, atom_mask(fact))) return;
    range_intersect(&fact.range, known, atom_mask(fact));
    *(struct atom *)trie_write(&path->facts, fact.subject->id, sizeof fact) = fact;
    path->known_mask |= fact.subject->variable_mask;
    path->version++;
}

/* A subject's one range cannot hold all that is learnt of it, so each condition has a fact of its own. */
void path_remember(struct path *path, const struct expr *condition, bool value) {
    if (is_byte_test(path, condition)) return;
    bool negated = condition->operation == OP_NOT;
    add_fact(path, atom_equal(negated ? condition->operands[0] : condition, value != negated));
}

static void narrow_variable(struct path *path, struct atom atom) {
    struct variable variable = *path_variable(path, atom.subject->first_variable);
    struct byteset table = truth_table(&path->solver->truth, atom);
    g_assert(byteset_has(&table, variable.value));
    if (byteset_within(variable.set, table)) return;
    variable.set = byteset_and(variable.set, table);
    path_set_variable(path, atom.subject->first_variable, variable);
}

/* A bound that is a round number has become one on the word's upper bytes. This puts it back on the word. */
static struct atom on_word(struct expr_pool *pool, struct atom atom, const struct expr *word) {
    if (word->operation != OP_CONCAT || atom.subject->operation != OP_CONCAT ||
        word->width <= atom.subject->width)
        return atom;
    unsigned shift = word->width - atom.subject->width;
    if (word->operands[0] != atom.subject->operands[0] ||
        expr_extract(pool, word, shift, atom.subject->width) != atom.subject)
        return atom;
    return (struct atom){word, {atom.range.start << shift, atom.range.span << shift | bits_mask(shift)}};
}

static void add_constraint(struct path *path, struct atom atom) {
    struct solver *solver = path->solver;
    /* A loop that tests one term again and again keeps a single constraint. */
    struct constraint *replaced = path->constraints;
    if (replaced) atom = on_word(solver->pool, atom, replaced->atom.subject);
    struct range both = atom.range;
    if (replaced && replaced->atom.subject == atom.subject &&
        range_intersect(&both, replaced->atom.range, atom_mask(atom)) == RANGE_EXACT)
        atom.range = both;
    else
        replaced = NULL;

    solver_find_variables(solver, atom.subject);
    uint32_t count = (uint32_t)solver->found.count;
    struct constraint *previous = replaced ? replaced->previous : path->constraints;
    struct constraint *added = g_malloc(sizeof *added + count * sizeof(struct use));
    *added = (struct constraint){atom, previous, .references = 1, .depth = previous ? previous->depth + 1 : 1,
                                 .use_count = count};
    for (uint32_t i = 0; i < count; i++) {
        uint32_t number = solver->found.items[i]->first_variable;
        struct variable variable = *path_variable(path, number);
        added->uses[i] = (struct use){solver->found.items[i], added,
                                      replaced ? replaced->uses[i].previous : variable.uses};
        variable.uses = &added->uses[i];
        path_set_variable(path, number, variable);
    }
    if (replaced && previous) previous->references++;
    constraint_release(replaced);
    path->constraints = added;
}

/* Narrows the sets by the atom's parts on one variable, and leaves the other parts in `rest`. */
static void assume_bytes(struct path *path, struct atom atom, atom_vector *rest) {
    struct atom_splitter *splitter = &path->solver->splitter;
    bool is_possible = atom_split(splitter, atom);
    g_assert(is_possible);
    VECTOR_EACH (part, splitter->parts) {
        if (is_byte_test(path, part->subject))
            narrow_variable(path, *part);
        else
            VECTOR_PUSH(*rest, *part);
    }
}

void path_assume(struct path *path, struct atom atom) {
    struct solver *solver = path->solver;
    atom_vector *rest = &solver->assumed;
    uint64_t version = path->version;
    rest->count = 0;
    assume_bytes(path, atom, rest);
    /* What one byte of a string has to be often settles where the next one comes from. */
    for (unsigned round = 0; round < MAX_ASSUMING_ROUNDS && version != path->version && rest->count &&
                             solver_uses(solver, LINK_TESTS);
         round++) {
        size_t count = rest->count;
        version = path->version;
        for (size_t i = 0; i < count; i++)
            assume_bytes(
                path, (struct atom){path_simplify(path, rest->items[i].subject), rest->items[i].range}, rest);
        rest->count -= count;
        memmove(rest->items, rest->items + count, rest->count * sizeof *rest->items);
    }
    VECTOR_EACH (part, *rest) {
        if (path_knows(path, *part) == ATOM_TRUE) continue;
        add_constraint(path, *part);
        add_fact(path, *part);
    }
    /* The parts of `strlen(s) == 9` do not show at a glance that they fix the length. */
    if (atom_reduce(&atom) == ATOM_OPEN && !is_byte_test(path, atom.subject)) add_fact(path, atom);
}

/* ---- Branches ---- */

void path_take_branch(struct path *path, const struct expr *condition, bool value) {
    g_assert(path_evaluate(path, condition) == value);
    path_assume(path, atom_equal(condition, value));
    path_remember(path, condition, value);
}

/* The whole of a split on a variable that no constraint uses. */
static bool split_variable(struct path *path, const struct expr *condition, struct path **other) {
    struct solver *solver = path->solver;
    uint32_t number = condition->first_variable;
    struct variable ours = *path_variable(path, number), theirs = ours;
    struct byteset table = truth_table(&solver->truth, atom_equal(condition, 1));
    bool value = byteset_has(&table, ours.value);
    ours.set = byteset_and(ours.set, value ? table : byteset_not(table));
    theirs.set = byteset_minus(theirs.set, ours.set);
    solver->queries++;
    solver->decided[LINK_BYTES]++;
    if (byteset_is_empty(theirs.set)) return value;
    theirs.value = byteset_choose(&theirs.set);
    path->condition_count++;
    *other = path_copy(path);
    (*other)->model = ++solver->serial;
    path_set_variable(*other, number, theirs);
    path_set_variable(path, number, ours);
    return value;
}

static bool is_free_byte_test(const struct path *path, const struct expr *condition) {
    return !expr_is_constant(condition) && is_byte_test(path, condition) &&
           !path_variable(path, condition->first_variable)->uses;
}

bool path_split(struct path *path, const struct expr *condition, unsigned effort, struct path **other) {
    g_assert(!path->pending && condition->width == 1);
    *other = NULL;
    if (is_free_byte_test(path, condition)) return split_variable(path, condition, other);
    const struct expr *simple = path_simplify(path, condition);
    if (expr_is_constant(simple)) return simple->parameter;
    if (is_free_byte_test(path, simple)) return split_variable(path, simple, other);

    bool value = path_evaluate(path, simple);
    enum solver_answer answer = path_query(path, atom_equal(simple, !value), effort);
    if (answer == SOLVER_UNSAT) {
        struct atom implied = atom_equal(simple, value);
        if (atom_reduce(&implied) == ATOM_OPEN) {
            if (is_byte_test(path, implied.subject))
                narrow_variable(path, implied);
            else
                add_fact(path, implied);
        }
        path_remember(path, simple, value);
        return value;
    }
    path->condition_count++;
    *other = path_copy(path);
    path_take_branch(path, simple, value);
    if (answer == SOLVER_SAT) {
        path_adopt_model(*other);
        path_take_branch(*other, simple, !value);
    } else {
        (*other)->pending = value ? expr_not(path->solver->pool, simple) : simple;
    }
    return value;
}

void path_require(struct path *path, const struct expr *condition) {
    if (!path->pending) condition = path_simplify(path, condition);
    if (expr_is_constant(condition) && condition->parameter) return;
    path->condition_count++;
    if (path->pending)
        path->pending = expr_binary(path->solver->pool, OP_AND, path->pending, condition);
    else if (path_evaluate(path, condition))
        path_take_branch(path, condition, true);
    else
        path->pending = condition;
}

enum solver_answer path_settle(struct path *path, unsigned effort) {
    if (!path->pending) return SOLVER_SAT;
    if (expr_is_constant(path->pending) && !path->pending->parameter) return SOLVER_UNSAT;
    enum solver_answer answer = path_query(path, atom_equal(path->pending, 1), effort);
    if (answer != SOLVER_SAT) return answer;
    path_adopt_model(path);
    path_take_branch(path, g_steal_pointer(&path->pending), true);
    return answer;
}

enum solver_answer path_admits(struct path *path, const struct expr *condition, unsigned effort) {
    g_assert(!path->pending && condition->width == 1);
    if (path_evaluate(path, condition)) return SOLVER_SAT;
    condition = path_simplify(path, condition);
    return expr_is_constant(condition) ? SOLVER_UNSAT : path_query(path, atom_equal(condition, 1), effort);
}
