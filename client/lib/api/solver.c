/* Questions are put to a copy of the state, which may gain symbols and constraints. */
#include "client/lib/api/base.h"
#include "worker/explore/smtlib.h"

#define ASSUMES_CONSTRAINED "constraints that were added through the library"

static struct warren_error *settle(bool *is_satisfiable, struct path *path) {
    for (unsigned effort = SOLVER_EFFORT_FIRST; effort <= SOLVER_EFFORT_LAST; effort++) {
        enum solver_answer answer = path_settle(path, effort);
        if (answer == SOLVER_UNKNOWN) continue;
        *is_satisfiable = answer == SOLVER_SAT;
        return NULL;
    }
    return api_error(WARREN_ERROR_UNDECIDED, "the solver cannot decide the constraints");
}

struct warren_error *state_settle(bool *is_satisfiable, struct state *state) {
    return settle(is_satisfiable, state->path);
}

struct warren_error *state_need_model(struct state *state) {
    bool is_satisfiable = false;
    API_TRY(state_settle(&is_satisfiable, state));
    return is_satisfiable ? NULL : api_error(WARREN_ERROR_UNSAT, "the constraints have no solution");
}

struct warren_error *warren_solver_add(struct warren_state *state, struct warren_expr *constraint) {
    API_NOT_NULL(state);
    const struct expr *term = NULL;
    API_TRY(expr_import(&term, state, constraint, 1));
    path_require(state->state->path, term);
    path_settle(state->state->path, SOLVER_EFFORT_CHEAP);
    /* The model satisfies it, so a replay from before it is still good. */
    state_assume_change(state, ASSUMES_CONSTRAINED);
    state->changes++;
    return NULL;
}

struct warren_error *warren_solver_constraints(struct warren_expr ***constraints, size_t *count,
                                               struct warren_state *state) {
    API_NOT_NULL(constraints);
    API_NOT_NULL(count);
    API_NOT_NULL(state);
    GPtrArray *terms = path_constraints(state->state->path);
    for (unsigned i = 0; i < terms->len; i++) terms->pdata[i] = expr_export(state, terms->pdata[i]);
    *count = terms->len;
    *constraints = (struct warren_expr **)g_ptr_array_free(terms, false);
    return NULL;
}

struct warren_error *warren_solver_smtlib(char **text, struct warren_state *state) {
    API_NOT_NULL(text);
    API_NOT_NULL(state);
    *text = smtlib_of_state(state->state, state->project->spec);
    return NULL;
}

struct question {
    struct warren_state *copy;
    struct warren_expr *bound;
};

static void question_clear(struct question *question) {
    warren_expr_unref(question->bound);
    warren_state_unref(question->copy);
}
typedef struct question question;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(question, question_clear)

/* The state's own path is settled first, so that every answer comes from its model where it can. */
static struct warren_error *narrow(struct question *asked, struct warren_state *state,
                                   struct warren_expr *extra) {
    API_NOT_NULL(state);
    API_TRY(state_settle(&(bool){false}, state->state));
    API_TRY(warren_state_copy(&asked->copy, state));
    return extra ? warren_solver_add(asked->copy, extra) : NULL;
}

static struct warren_error *ask(struct question *asked, struct warren_state *state, struct warren_expr *expr,
                                struct warren_expr *extra, size_t max_width) {
    API_REQUIRE(warren_expr_width(expr) <= max_width, "the expression has %zu bits, and this call takes %zu",
                expr->width, max_width);
    API_TRY(narrow(asked, state, extra));
    API_TRY(expr_bind(&asked->bound, asked->copy, expr));
    return state_need_model(asked->copy->state);
}

struct warren_error *warren_solver_satisfiable(bool *satisfiable, struct warren_state *state,
                                               struct warren_expr *extra) {
    API_NOT_NULL(satisfiable);
    g_auto(question) asked = {0};
    API_TRY(narrow(&asked, state, extra));
    return state_settle(satisfiable, asked.copy->state);
}

static uint64_t evaluate_bits(struct path *path, const struct warren_expr *bound, size_t lowest,
                              unsigned most) {
    return path_evaluate(path, expr_bits(bound, lowest, (unsigned)MIN(most, bound->width - lowest)));
}

static struct warren_expr *evaluate(struct path *path, const struct warren_expr *bound) {
    struct warren_expr *constant = expr_allocate(bound->project, bound->width);
    for (size_t filled = 0; filled < bound->width;)
        expr_append(constant, &filled,
                    expr_constant(bound->project->pool, (unsigned)MIN(64, bound->width - filled),
                                  evaluate_bits(path, bound, filled, 64)));
    return constant;
}

struct warren_error *warren_solver_eval(uint64_t *value, struct warren_state *state, struct warren_expr *expr,
                                        struct warren_expr *extra) {
    API_NOT_NULL(value);
    g_auto(question) asked = {0};
    API_TRY(ask(&asked, state, expr, extra, 64));
    *value = evaluate_bits(asked.copy->state->path, asked.bound, 0, 64);
    return NULL;
}

struct warren_error *warren_solver_eval_bytes(struct warren_bytes *bytes, struct warren_state *state,
                                              struct warren_expr *expr, struct warren_expr *extra) {
    API_NOT_NULL(bytes);
    g_auto(question) asked = {0};
    API_TRY(ask(&asked, state, expr, extra, WARREN_MAX_BITS));
    size_t size = (expr->width + 7) / 8;
    *bytes = (struct warren_bytes){g_malloc0(size + 1), size};
    for (size_t i = 0; i < size; i++)
        bytes->data[size - 1 - i] = (uint8_t)evaluate_bits(asked.copy->state->path, asked.bound, i * 8, 8);
    return NULL;
}

static void unref_expr(gpointer expr) { warren_expr_unref(expr); }

struct warren_error *state_solutions(GPtrArray **values, struct warren_state *state,
                                     struct warren_expr *bound, size_t limit) {
    API_TRY(state_need_model(state->state));
    g_autoptr(GPtrArray) found = g_ptr_array_new_with_free_func(unref_expr);
    struct path *rest = path_copy(state->state->path);
    struct warren_error *error = NULL;
    for (bool has_more = limit; has_more && !error;) {
        struct warren_expr *value = evaluate(rest, bound);
        g_ptr_array_add(found, value);
        if (found->len == limit) break;
        path_require(rest, expr_not(bound->project->pool, expr_equality(bound, value)));
        error = settle(&has_more, rest);
    }
    path_free(rest);
    if (!error) *values = g_steal_pointer(&found);
    return error;
}

struct warren_error *warren_solver_eval_upto(struct warren_expr **values, size_t *count,
                                             struct warren_state *state, struct warren_expr *expr,
                                             size_t limit, struct warren_expr *extra) {
    API_NOT_NULL(values);
    API_NOT_NULL(count);
    g_auto(question) asked = {0};
    g_autoptr(GPtrArray) found = NULL;
    API_TRY(ask(&asked, state, expr, extra, WARREN_MAX_BITS));
    API_TRY(state_solutions(&found, asked.copy, asked.bound, limit));
    for (unsigned i = 0; i < found->len; i++) values[i] = warren_expr_ref(found->pdata[i]);
    *count = found->len;
    return NULL;
}

struct warren_error *warren_solver_eval_one(uint64_t *value, struct warren_state *state,
                                            struct warren_expr *expr, struct warren_expr *extra) {
    API_NOT_NULL(value);
    g_auto(question) asked = {0};
    g_autoptr(GPtrArray) found = NULL;
    API_TRY(ask(&asked, state, expr, extra, 64));
    API_TRY(state_solutions(&found, asked.copy, asked.bound, 2));
    if (found->len > 1) return api_error(WARREN_ERROR_VALUE, "the expression has several values");
    return warren_expr_concrete_value(value, found->pdata[0]);
}

/* Makes a bit of the path's what is wanted if it can be, and otherwise leaves the path as it is. */
static struct warren_error *prefer(struct path **path, const struct expr *wanted) {
    struct path *tried = path_copy(*path);
    path_require(tried, wanted);
    bool holds = false;
    struct warren_error *error = settle(&holds, tried);
    path_free(holds ? *path : tried);
    if (holds) *path = tried;
    return error;
}

static struct warren_error *extreme(struct warren_expr **result, struct warren_state *state,
                                    struct warren_expr *expr, bool is_signed, struct warren_expr *extra,
                                    bool is_greatest) {
    API_NOT_NULL(result);
    g_auto(question) asked = {0};
    API_TRY(ask(&asked, state, expr, extra, EXPR_MAX_WIDTH));
    for (size_t position = expr->width; position--;) {
        const struct expr *bit = expr_bits(asked.bound, position, 1);
        bool wants_one = is_greatest != (is_signed && position == expr->width - 1);
        API_TRY(prefer(&asked.copy->state->path, wants_one ? bit : expr_not(state->project->pool, bit)));
    }
    *result = evaluate(asked.copy->state->path, asked.bound);
    return NULL;
}

struct warren_error *warren_solver_min(struct warren_expr **least, struct warren_state *state,
                                       struct warren_expr *expr, bool is_signed, struct warren_expr *extra) {
    return extreme(least, state, expr, is_signed, extra, false);
}

struct warren_error *warren_solver_max(struct warren_expr **greatest, struct warren_state *state,
                                       struct warren_expr *expr, bool is_signed, struct warren_expr *extra) {
    return extreme(greatest, state, expr, is_signed, extra, true);
}
