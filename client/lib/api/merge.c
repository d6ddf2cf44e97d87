/* Merging for the user, whose states need not be as alike as those that the search merges. */
#include "worker/state/merge.h"

#include "client/lib/api/base.h"

static bool same_symbol(const struct note *a, const struct note *b) {
    return a->first == b->first && a->count == b->count && strcmp(a->text, b->text) == 0;
}

/* Gives both the symbols of the one that has more, if the other has the first of them. */
static bool share_symbols(struct state *a, struct state *b) {
    struct state *more = a->variable_count >= b->variable_count ? a : b, *fewer = more == a ? b : a;
    const struct note *ours = more->symbols, *theirs = fewer->symbols;
    while (ours && ours->first >= fewer->variable_count) ours = ours->earlier;
    while (ours != theirs && ours && theirs && same_symbol(ours, theirs))
        ours = ours->earlier, theirs = theirs->earlier;
    if (ours != theirs || path_variable_count(more->path) != more->variable_count ||
        path_variable_count(fewer->path) != fewer->variable_count)
        return false;
    if (more->variable_count > fewer->variable_count) {
        /* A replay that took the shorter way would number later symbols otherwise. */
        path_declare(fewer->path, more->variable_count - fewer->variable_count, NULL);
        state_edit(fewer);
    }
    fewer->variable_count = more->variable_count;
    note_release(fewer->symbols);
    fewer->symbols = note_share(more->symbols);
    return true;
}

static void assume_too(struct state *a, const struct state *b) {
    for (const struct note *note = b->assumptions; note; note = note->earlier) state_assume(a, note->text);
}

static void share_history(struct state *a, struct state *b) {
    assume_too(a, b);
    note_release(b->assumptions);
    b->assumptions = note_share(a->assumptions);
    if (a->checkpoint != b->checkpoint || a->is_edited != b->is_edited) state_edit(a), state_edit(b);
    for (enum channel channel = 0; channel < CHANNEL_COUNT; channel++) {
        struct channel_position *ours = &a->channels[channel], *theirs = &b->channels[channel];
        ours->seen = theirs->seen = MIN(ours->seen, theirs->seen);
        ours->guarded = theirs->guarded = MAX(ours->guarded, theirs->guarded);
    }
}

static bool are_disjoint(struct state *a, const struct state *b, struct expr_pool *pool) {
    g_autoptr(GPtrArray) constraints = path_constraints(b->path);
    const struct expr *all = expr_constant(pool, 1, 1);
    for (unsigned i = 0; i < constraints->len; i++)
        all = expr_binary(pool, OP_AND, all, path_simplify(a->path, constraints->pdata[i]));
    return path_admits(a->path, all, SOLVER_EFFORT_FIRST) == SOLVER_UNSAT;
}

/* A new symbol tells which of the two is meant. */
static struct warren_error *separate(struct warren_state *a, struct warren_state *b) {
    g_autoptr(warren_expr) selector = NULL;
    API_TRY(warren_solver_bvs(&selector, a, "merge", 1));
    API_TRY(warren_solver_add(a, selector));
    g_autoptr(warren_expr) opposite = NULL;
    API_TRY(warren_expr_unary(&opposite, WARREN_NOT, selector));
    API_TRY(warren_solver_add(b, opposite));
    API_TRY(state_need_model(a->state));
    return state_need_model(b->state);
}

static struct warren_error *merge_into(struct warren_state *into, struct warren_state *original) {
    struct warren_project *project = into->project;
    g_autoptr(warren_state) other = state_wrap(project, state_copy(original->state));
    if (!share_symbols(into->state, other->state))
        return api_error(WARREN_ERROR_VALUE, "the states have made different symbols");
    if (!are_disjoint(into->state, other->state, project->pool)) API_TRY(separate(into, other));
    share_symbols(into->state, other->state);
    share_history(into->state, other->state);
    breakpoints_add_those_of(into, other);
    bool same_space = into->state->address_space == other->state->address_space &&
                      memcmp(into->state->address_fields, other->state->address_fields,
                             sizeof into->state->address_fields) == 0;
    if (same_space &&
        state_force_merge(into->state, other->state, project->driver->machine.arch, project->pool))
        return NULL;
    return api_error(WARREN_ERROR_VALUE,
                     "the states differ in more than their registers, data and constraints");
}

struct warren_error *warren_state_merge(struct warren_state **merged, struct warren_state *const *states,
                                        size_t count) {
    API_NOT_NULL(merged);
    API_REQUIRE(states && count && states[0], "there must be a state");
    for (size_t i = 0; i < count; i++) API_STATE_OF(states[0]->project, states[i]);
    g_autoptr(warren_state) made = NULL;
    for (size_t i = 0; i < count; i++) {
        bool is_satisfiable = false;
        API_TRY(state_settle(&is_satisfiable, states[i]->state));
        if (is_satisfiable) API_TRY(made ? merge_into(made, states[i]) : warren_state_copy(&made, states[i]));
    }
    if (!made) return api_error(WARREN_ERROR_UNSAT, "none of the states is satisfiable");
    /* It may be an assumption that has made one unsatisfiable. */
    for (size_t i = 0; i < count; i++)
        if (path_is_pending(states[i]->state->path)) assume_too(made->state, states[i]->state);
    *merged = g_steal_pointer(&made);
    return NULL;
}
