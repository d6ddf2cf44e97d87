/* Paths as messages, and as lists of terms. */
#include "worker/solver/path_internal.h"

#include <xxhash.h>

static void add_set_term(GPtrArray *terms, const struct path *path, uint32_t number) {
    struct expr_pool *pool = path->solver->pool;
    const struct byteset *set = &path_variable(path, number)->set;
    if (!byteset_is_full(*set))
        g_ptr_array_add(terms, (void *)byteset_term(pool, set, expr_variable(pool, number)));
}

static void add_constraint_terms(GPtrArray *terms, const struct path *path) {
    if (!path->constraints) return;
    guint first = terms->len;
    g_ptr_array_set_size(terms, (gint)(first + path->constraints->depth));
    for (const struct constraint *next = path->constraints; next; next = next->previous)
        terms->pdata[first + next->depth - 1] = (void *)atom_term(path->solver->pool, next->atom);
}

GPtrArray *path_constraints(const struct path *path) {
    GPtrArray *terms = g_ptr_array_new();
    for (uint32_t number = 0; number < path->variable_count; number++) add_set_term(terms, path, number);
    add_constraint_terms(terms, path);
    if (path->pending) g_ptr_array_add(terms, (void *)path->pending);
    return terms;
}

/* ---- Writing ---- */

struct path_writer {
    const struct path *path;
    VECTOR(uint32_t) changed;
    Pb__Path *message;
    /* Open addressing: the number of a set, or 0. There are more slots than sets. */
    uint32_t *slots;
    size_t slot_count;
    VECTOR(struct byteset) sets;
};

static uint32_t set_number(struct path_writer *writer, const struct byteset *set) {
    if (byteset_is_full(*set)) return 0;
    for (size_t slot = XXH3_64bits(set, sizeof *set);; slot++) {
        uint32_t *number = &writer->slots[slot % writer->slot_count];
        if (!*number) {
            VECTOR_PUSH(writer->sets, *set);
            *number = (uint32_t)writer->sets.count;
        }
        if (byteset_equal(writer->sets.items[*number - 1], *set)) return *number;
    }
}

static void note_changed(void *context, uint32_t number, const void *record) {
    struct path_writer *writer = context;
    const struct variable *variable = record, *initial = &path_run_of(writer->path, number)->initial;
    if (variable->value != initial->value || !byteset_equal(variable->set, initial->set))
        VECTOR_PUSH(writer->changed, number);
}

static int compare_numbers(const void *a, const void *b) {
    return (int)*(const uint32_t *)a - (int)*(const uint32_t *)b;
}

static void write_runs(struct path_writer *writer, struct arena *arena) {
    const struct path *path = writer->path;
    Pb__Path *message = writer->message;
    size_t count = message->n_run_lengths = message->n_run_sets = message->run_values.len = path->run_count;
    message->run_lengths = ARENA_NEW(arena, uint32_t, count);
    message->run_sets = ARENA_NEW(arena, uint32_t, count);
    message->run_values.data = ARENA_NEW(arena, uint8_t, count);
    for (uint32_t i = 0; i < count; i++) {
        const struct run *run = trie_find(path->runs, i);
        uint32_t end =
            i + 1 < count ? ((const struct run *)trie_find(path->runs, i + 1))->first : path->variable_count;
        message->run_lengths[i] = end - run->first;
        message->run_sets[i] = set_number(writer, &run->initial.set);
        message->run_values.data[i] = run->initial.value;
    }
}

static void write_variables(struct path_writer *writer, struct arena *arena) {
    Pb__Path *message = writer->message;
    size_t count = writer->changed.count;
    if (!count) return;
    qsort(writer->changed.items, count, sizeof(uint32_t), compare_numbers);
    message->n_variable_gaps = message->n_variable_sets = message->variable_values.len = count;
    message->variable_gaps = ARENA_NEW(arena, uint32_t, count);
    message->variable_sets = ARENA_NEW(arena, uint32_t, count);
    message->variable_values.data = ARENA_NEW(arena, uint8_t, count);
    for (uint32_t i = 0, next = 0; i < count; next = writer->changed.items[i++] + 1) {
        const struct variable *variable = path_variable(writer->path, writer->changed.items[i]);
        message->variable_gaps[i] = writer->changed.items[i] - next;
        message->variable_sets[i] = set_number(writer, &variable->set);
        message->variable_values.data[i] = variable->value;
    }
}

static void write_terms(Pb__Path *message, const struct path *path, struct expr_writer *terms,
                        struct arena *arena) {
    g_autoptr(GPtrArray) constraints = g_ptr_array_new();
    add_constraint_terms(constraints, path);
    message->n_constraints = constraints->len;
    message->constraints = ARENA_NEW(arena, uint32_t, constraints->len);
    for (guint i = 0; i < constraints->len; i++)
        message->constraints[i] = expr_writer_add(terms, constraints->pdata[i]);
    if (!path->pending) return;
    message->n_pending = 1;
    message->pending = ARENA_NEW(arena, uint32_t, 1);
    message->pending[0] = expr_writer_add(terms, path->pending);
}

Pb__Path *path_write(const struct path *path, struct expr_writer *writer, struct arena *arena) {
    Pb__Path *message = ARENA_NEW(arena, Pb__Path, 1);
    pb__path__init(message);
    struct path_writer state = {.path = path, .message = message};
    trie_visit_unshared(path->variables, NULL, note_changed, &state);
    state.slot_count = 2 * (state.changed.count + path->run_count) + 1;
    state.slots = ARENA_NEW(arena, uint32_t, state.slot_count);
    write_runs(&state, arena);
    write_variables(&state, arena);
    message->sets.len = state.sets.count * BYTESET_BYTES;
    message->sets.data = ARENA_NEW(arena, uint8_t, message->sets.len);
    for (size_t i = 0; i < state.sets.count; i++)
        byteset_to_bytes(&state.sets.items[i], message->sets.data + i * BYTESET_BYTES);
    write_terms(message, path, writer, arena);
    message->condition_count = path->condition_count;
    g_free(state.changed.items);
    g_free(state.sets.items);
    return message;
}

/* ---- Reading ---- */

static bool damaged(GError **error, const char *cause) {
    error_set(error, ERROR_DAMAGED, "a stored path condition is damaged: %s", cause);
    return false;
}

static bool read_set(struct byteset *set, const Pb__Path *message, uint32_t number, uint8_t value,
                     GError **error) {
    if (number > message->sets.len / BYTESET_BYTES) return damaged(error, "a set is missing");
    *set =
        number ? byteset_from_bytes(message->sets.data + (size_t)(number - 1) * BYTESET_BYTES) : BYTESET_ALL;
    return byteset_has(set, value) || damaged(error, "a value is outside its set");
}

static bool read_runs(struct path *path, const Pb__Path *message, GError **error) {
    size_t count = message->n_run_lengths;
    if (message->sets.len % BYTESET_BYTES) return damaged(error, "a set is cut short");
    if (message->n_run_sets != count || message->run_values.len != count)
        return damaged(error, "its runs are uneven");
    for (size_t i = 0; i < count; i++) {
        struct byteset set;
        if (!read_set(&set, message, message->run_sets[i], message->run_values.data[i], error)) return false;
        if (message->run_lengths[i] > PATH_MAX_VARIABLES - path->variable_count)
            return damaged(error, "it has too many variables");
        path_add_run(path, message->run_lengths[i], set, message->run_values.data[i]);
    }
    return true;
}

static bool read_variables(struct path *path, const Pb__Path *message, GError **error) {
    size_t count = message->n_variable_gaps;
    if (message->n_variable_sets != count || message->variable_values.len != count)
        return damaged(error, "its variables are uneven");
    uint64_t number = 0;
    for (size_t i = 0; i < count; i++, number++) {
        number += message->variable_gaps[i];
        if (number >= path->variable_count) return damaged(error, "a variable is not declared");
        struct variable variable = {.value = message->variable_values.data[i]};
        if (!read_set(&variable.set, message, message->variable_sets[i], variable.value, error)) return false;
        if (!byteset_within(variable.set, path_run_of(path, (uint32_t)number)->initial.set))
            return damaged(error, "a set is wider than was declared");
        path_set_variable(path, (uint32_t)number, variable);
    }
    return true;
}

static const struct expr *read_condition(const struct path *path, const struct expr_nodes *nodes,
                                         uint32_t number, GError **error) {
    const struct expr *term = number < nodes->count ? nodes->terms[number] : NULL;
    if (!term || term->width != 1)
        damaged(error, "a constraint is not a condition");
    else if (!expr_is_constant(term) && term->last_variable >= path->variable_count)
        damaged(error, "a variable is not declared");
    else
        return term;
    return NULL;
}

static bool read_terms(struct path *path, const Pb__Path *message, const struct expr_nodes *nodes,
                       GError **error) {
    for (size_t i = 0; i < message->n_constraints; i++) {
        const struct expr *term = read_condition(path, nodes, message->constraints[i], error);
        if (!term) return false;
        if (!path_evaluate(path, term)) return damaged(error, "its model does not satisfy it");
        path_take_branch(path, term, true);
    }
    for (size_t i = 0; i < message->n_pending; i++) {
        const struct expr *term = read_condition(path, nodes, message->pending[i], error);
        if (!term) return false;
        path->pending = path->pending ? expr_binary(path->solver->pool, OP_AND, path->pending, term) : term;
    }
    return true;
}

struct path *path_read(struct solver *solver, const Pb__Path *message, const struct expr_nodes *nodes,
                       GError **error) {
    if (!message) {
        damaged(error, "it is missing");
        return NULL;
    }
    struct path *path = path_new(solver);
    path->condition_count = message->condition_count;
    if (read_runs(path, message, error) && read_variables(path, message, error) &&
        read_terms(path, message, nodes, error))
        return path;
    path_free(path);
    return NULL;
}
