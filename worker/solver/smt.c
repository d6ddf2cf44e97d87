/* The last link: Z3, for floats, and as a second opinion on what CaDiCaL keeps failing to decide. */
#include "worker/solver/chain.h"
#include "worker/solver/z3.h"

enum {
    RESOURCES = 400000,
    NODES = 20000,
    CHECK_WORK = 40000000,    /* of a first check that runs out of resources */
    SECOND_OPINION_DELAY = 2, /* levels of effort */
    POLL_MICROSECONDS = 10000,
};

struct check {
    Z3_context context;
    Z3_solver z3;
    GAsyncQueue *done;
    Z3_lbool result;
};

static void *run_check(void *data) {
    struct check *check = data;
    check->result = Z3_solver_check(check->context, check->z3);
    if (check->done) g_async_queue_push(check->done, check);
    return NULL;
}

/* Z3 calls nothing back, so it runs on a thread while this one polls. Returns false if it was interrupted. */
static bool run_until_stopped(const struct solver *solver, struct check *check) {
    if (!solver->stop) return !run_check(check);
    bool interrupted = false;
    check->done = g_async_queue_new();
    GThread *thread = g_thread_new("z3", run_check, check);
    while (!g_async_queue_timeout_pop(check->done, POLL_MICROSECONDS)) {
        interrupted = interrupted || solver_must_stop(solver);
        if (interrupted) Z3_interrupt(check->context);
    }
    g_thread_join(thread);
    g_async_queue_unref(check->done);
    return !interrupted;
}

static void set_parameters(const struct check *check, unsigned effort) {
    Z3_context context = check->context;
    Z3_params parameters = Z3_mk_params(context);
    Z3_params_inc_ref(context, parameters);
    /* Past what the limit can hold there is none, which Z3 spells 0. */
    uint64_t resources = solver_budget(effort, RESOURCES);
    Z3_params_set_uint(context, parameters, Z3_mk_string_symbol(context, "rlimit"),
                       resources > UINT_MAX ? 0 : (unsigned)resources);
    Z3_params_set_bool(context, parameters, Z3_mk_string_symbol(context, "ctrl_c"), false);
    Z3_solver_set_params(context, check->z3, parameters);
    Z3_params_dec_ref(context, parameters);
}

static void add_query(struct solver *solver, const struct query *query, const struct check *check) {
    VECTOR_EACH (variable, query->variables)
        Z3_solver_assert(check->context, check->z3,
                         z3_holds(solver->z3, byteset_term(solver->pool, &variable->set, variable->term)));
    VECTOR_EACH (atom, query->atoms)
        Z3_solver_assert(check->context, check->z3,
                         z3_holds(solver->z3, atom_term(solver->pool, atom->atom)));
}

static void read_model(struct solver *solver, struct query *query, const struct check *check) {
    Z3_model model = Z3_solver_get_model(check->context, check->z3);
    Z3_model_inc_ref(check->context, model);
    VECTOR_EACH (variable, query->variables) {
        Z3_ast value;
        unsigned number;
        if (Z3_model_eval(check->context, model, z3_translate(solver->z3, variable->term), false, &value) &&
            Z3_is_numeral_ast(check->context, z3_keep(solver->z3, value)) &&
            Z3_get_numeral_uint(check->context, value, &number))
            variable->value = (uint8_t)number;
    }
    Z3_model_dec_ref(check->context, model);
}

enum solver_answer smt_decide(struct solver *solver, struct query *query, unsigned effort) {
    if (!query->tape.has_floats && solver_uses(solver, LINK_SAT)) {
        if (effort < SOLVER_EFFORT_FIRST + SECOND_OPINION_DELAY) return SOLVER_UNKNOWN;
        effort -= SECOND_OPINION_DELAY;
    }
    if (query->tape.nodes.count > solver_budget(effort, NODES) || solver_must_stop(solver))
        return SOLVER_UNKNOWN;
    if (!solver->z3) solver->z3 = z3_terms_new();
    solver->smt_calls++;
    struct check check = {.context = z3_terms_context(solver->z3)};
    check.z3 = Z3_mk_solver_for_logic(
        check.context, Z3_mk_string_symbol(check.context, query->tape.has_floats ? "QF_FPBV" : "QF_BV"));
    Z3_solver_inc_ref(check.context, check.z3);
    set_parameters(&check, effort);
    add_query(solver, query, &check);
    bool finished = run_until_stopped(solver, &check);
    solver->work +=
        solver_budget(check.result == Z3_L_UNDEF ? effort : effort - 1, CHECK_WORK) + CHECK_WORK / 4;
    if (finished && check.result == Z3_L_TRUE) read_model(solver, query, &check);
    Z3_solver_dec_ref(check.context, check.z3);
    z3_terms_clear(solver->z3);
    /* An interrupt that misses the check makes the context drop later assertions without a word. */
    if (!finished) g_clear_pointer(&solver->z3, z3_terms_free);
    if (!finished || check.result == Z3_L_UNDEF) return SOLVER_UNKNOWN;
    return check.result == Z3_L_TRUE ? SOLVER_SAT : SOLVER_UNSAT;
}
