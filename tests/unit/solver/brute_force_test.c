/* Random lives of paths over so few inputs that a list of them all is the judge. */
#include "tests/unit/solver/bench.h"

enum {
    VARIABLES = 4,
    CHOICES = 4,
    INPUTS = CHOICES * CHOICES * CHOICES * CHOICES,
    STEPS = 12,
    MAX_PATHS = STEPS + 1
};

struct known_path {
    struct path *path;
    bool has[INPUTS];
};

struct world {
    struct bench *bench;
    bool is_complete; /* the links in use decide everything */
    uint8_t inputs[INPUTS][VARIABLES];
    struct known_path paths[MAX_PATHS];
    unsigned count, operations;
    enum operation flavour;
};

static uint64_t value_on(struct world *world, unsigned input, const struct expr *term) {
    bench_set_model(world->bench, world->inputs[input]);
    return expr_evaluate(world->bench->evaluator, term);
}

static void start(struct world *world) {
    struct bench *bench = world->bench;
    struct path *path = path_new(bench->solver);
    unsigned base = bench_below(bench, 256), spread = 4U << bench_below(bench, 7);
    for (unsigned variable = 0, stride = 1; variable < VARIABLES; variable++, stride *= CHOICES) {
        uint8_t allowed[32] = {0}, choices[CHOICES];
        for (unsigned i = 0; i < CHOICES; i++) {
            choices[i] = (uint8_t)(base + bench_below(bench, spread));
            allowed[choices[i] / 8] |= 1 << choices[i] % 8;
        }
        for (unsigned input = 0; input < INPUTS; input++)
            world->inputs[input][variable] = choices[input / stride % CHOICES];
        assert_int_equal(path_declare(path, 1, allowed), variable);
    }
    world->paths[0].path = path;
    memset(world->paths[0].has, true, INPUTS);
    world->count = 1;
    world->operations = bench_below(bench, 6);
    world->flavour = (enum operation[]){0, 0, OP_ADD, OP_XOR, OP_ULT}[bench_below(bench, 5)];
}

static void check_path(struct world *world, const struct known_path *known) {
    g_autoptr(GPtrArray) constraints = path_constraints(known->path);
    const struct expr *all = expr_constant(world->bench->pool, 1, 1);
    for (guint i = 0; i < constraints->len; i++)
        all = expr_binary(world->bench->pool, OP_AND, all, constraints->pdata[i]);
    bool has_model = path_is_pending(known->path);
    for (unsigned input = 0; input < INPUTS; input++) {
        assert_int_equal(value_on(world, input, all), known->has[input]);
        bool is_model = known->has[input];
        for (unsigned i = 0; i < VARIABLES; i++)
            is_model &= world->inputs[input][i] == path_model_byte(known->path, i);
        has_model |= is_model;
    }
    assert_true(has_model);
}

/* Equations for the linear link, or for the parity link, and comparisons of words for the order link. */
static const struct expr *special_condition(struct world *world) {
    struct bench *bench = world->bench;
    unsigned width = 8U << bench_below(bench, 4);
    if (world->flavour == OP_ULT) {
        unsigned size = 1 + bench_below(bench, 2);
        const struct expr *a = bench_word(bench, bench_below(bench, VARIABLES + 1 - size), size);
        const struct expr *b = bench_word(bench, bench_below(bench, VARIABLES + 1 - size), size);
        return expr_binary(bench->pool, bench_comparison(bench), a, b);
    }
    const struct expr *sum = bench_term(bench, VARIABLES, !bench_below(bench, 4));
    for (unsigned i = 1 + bench_below(bench, 4); i--;) {
        const struct expr *part =
            bench_resized(bench, bench_term(bench, VARIABLES, !bench_below(bench, 8)), width);
        uint64_t weight = bench_below(bench, 2) ? bench_below(bench, 9) - 4 : g_rand_int(bench->random);
        part = world->flavour == OP_ADD ? bench_with(bench, OP_MUL, part, weight)
                                        : bench_with(bench, OP_SHL, part, weight % 8);
        sum = expr_binary(bench->pool, world->flavour, bench_resized(bench, sum, width), part);
        if (!bench_below(bench, 3))
            sum = expr_ite(bench->pool, expr_extract(bench->pool, part, 3, 1),
                           bench_with(bench, world->flavour, sum, weight), sum);
        if (!bench_below(bench, 3)) width = 8U << bench_below(bench, 4);
    }
    if (!bench_below(bench, 4))
        sum = bench_with(bench, bench_below(bench, 2) ? OP_UREM : OP_SREM, sum, bench_below(bench, 200));
    if (!bench_below(bench, 4))
        return expr_binary(bench->pool, bench_comparison(bench), sum,
                           bench_resized(bench, bench_term(bench, VARIABLES, 1), sum->width));
    uint64_t value = expr_evaluate(bench->evaluator, sum) - bench_below(bench, 4) / 3;
    return bench_with(bench, OP_ULE, bench_with(bench, OP_SUB, sum, value),
                      bench_below(bench, 2) ? bench_below(bench, 8) / 3 : bench_below(bench, 3000));
}

static const struct expr *random_condition(struct world *world) {
    struct bench *bench = world->bench;
    bench_set_model(bench, world->inputs[bench_below(bench, INPUTS)]);
    if (world->flavour && bench_below(bench, 4)) return special_condition(world);
    const struct expr *condition = bench_condition(bench, VARIABLES, world->operations);
    if (bench_below(bench, 4)) return condition;
    return expr_binary(bench->pool, bench_below(bench, 2) ? OP_AND : OP_OR, condition,
                       bench_condition(bench, VARIABLES, world->operations));
}

static void split(struct world *world, struct known_path *known) {
    struct known_path *other = &world->paths[world->count];
    const struct expr *condition = random_condition(world);
    bool value = path_split(known->path, condition, bench_below(world->bench, 2), &other->path), any = false;
    for (unsigned input = 0; input < INPUTS; input++) {
        other->has[input] = known->has[input] && value_on(world, input, condition) != value;
        known->has[input] &= !other->has[input];
        any |= other->has[input];
    }
    check_path(world, known);
    assert_true(other->path || !any);
    if (!other->path) return;
    if (!bench_below(world->bench, 3)) {
        struct path *stored = other->path;
        other->path = bench_reloaded(world->bench, stored, NULL);
        assert_int_equal(path_is_pending(other->path), path_is_pending(stored));
        assert_int_equal(path_constraint_count(other->path), path_constraint_count(stored));
        path_free(stored);
    }
    enum solver_answer answer =
        path_settle(other->path, world->is_complete ? AMPLE_EFFORT : SOLVER_EFFORT_CHEAP);
    if (answer != SOLVER_UNKNOWN || world->is_complete)
        assert_int_equal(answer, any ? SOLVER_SAT : SOLVER_UNSAT);
    if (answer != SOLVER_UNSAT) check_path(world, other);
    if (answer == SOLVER_SAT)
        world->count++;
    else
        path_free(other->path);
}

static void ask(struct world *world, const struct known_path *known) {
    struct bench *bench = world->bench;
    const struct expr *condition = random_condition(world),
                      *term = bench_term(bench, VARIABLES, world->operations);
    if (term->width > 64) term = bench_resized(bench, term, 64);
    const struct expr *simple = path_simplify(known->path, term);
    uint64_t least = UINT64_MAX, greatest = 0, low, high;
    bool any = false;
    for (unsigned input = 0; input < INPUTS; input++) {
        if (!known->has[input]) continue;
        uint64_t value = value_on(world, input, term);
        assert_int_equal(value_on(world, input, simple), value);
        least = MIN(least, value);
        greatest = MAX(greatest, value);
        any |= value_on(world, input, condition);
    }
    unsigned effort = world->is_complete ? AMPLE_EFFORT : SOLVER_EFFORT_CHEAP;
    enum solver_answer answer = path_admits(known->path, condition, effort);
    if (answer != SOLVER_UNKNOWN || world->is_complete)
        assert_int_equal(answer, any ? SOLVER_SAT : SOLVER_UNSAT);
    if (bench_below(bench, 4)) effort = SOLVER_EFFORT_CHEAP;
    path_bounds(known->path, term, effort, &low, &high);
    assert_true(low <= least && greatest <= high);
    if (effort == AMPLE_EFFORT && term->width <= 8) assert_true(low == least && high == greatest);
}

static void merge_with_last(struct world *world, struct known_path *known) {
    struct known_path *last = &world->paths[world->count - 1];
    if (known == last) return;
    const struct expr *in_first;
    struct path *merged = path_merge(known->path, last->path, &in_first);
    for (unsigned input = 0; input < INPUTS; input++) {
        if (known->has[input] || last->has[input])
            assert_int_equal(value_on(world, input, in_first), known->has[input]);
        known->has[input] |= last->has[input];
    }
    for (unsigned i = 0; i < VARIABLES; i++)
        assert_int_equal(path_model_byte(merged, i), path_model_byte(known->path, i));
    path_free(known->path);
    path_free(last->path);
    known->path = merged;
    world->count--;
    check_path(world, known);
}

static void sweep(struct world *world) {
    for (unsigned i = 0; i < world->count; i++) path_mark(world->paths[i].path);
    solver_forget(world->bench->solver);
    expr_sweep(world->bench->pool);
}

static void live(struct bench *bench, bool is_complete, unsigned rounds) {
    struct world world = {.bench = bench, .is_complete = is_complete};
    for (unsigned round = seeded_rounds(rounds); round--;) {
        start(&world);
        for (unsigned step = 0; step < STEPS; step++) {
            struct known_path *known = &world.paths[bench_below(bench, world.count)];
            unsigned move = bench_below(bench, 20);
            if (move < 12)
                split(&world, known);
            else if (move < 16)
                ask(&world, known);
            else if (move < 19)
                merge_with_last(&world, known);
            else
                sweep(&world);
        }
        while (world.count) path_free(world.paths[--world.count].path);
    }
}

static void the_whole_chain(void **state) { live(*state, true, 400); }

static void each_link_off(void **state) {
    struct bench *bench = *state;
    const char *link;
    for (size_t i = 0; (link = solver_link_name(i)); i++) {
        assert_true(solver_enable(bench->solver, link, false));
        live(bench, true, 30);
        solver_enable(bench->solver, link, true);
    }
    assert_false(solver_enable(bench->solver, "oracle", false));
}

static void each_cheap_link_alone(void **state) {
    static const char *const links[] = {"order",  "intervals",    "guess",     "parity",
                                        "linear", "inequalities", "exhaustive"};
    for (size_t i = 0; i < G_N_ELEMENTS(links); i++) {
        g_autofree char *counter = g_strconcat("solver_by_", links[i], NULL);
        bench_use_only(*state, links[i]);
        live(*state, false, 200);
        assert_true(bench_counter(*state, counter) > 10);
    }
}

static void cadical_alone(void **state) {
    bench_use_only(*state, "sat");
    live(*state, true, 100);
    assert_true(bench_counter(*state, "solver_by_sat") > 50);
    assert_true(bench_counter(*state, "solver_by_tests") > 0);
}

static void z3_alone(void **state) {
    bench_use_only(*state, "smt");
    live(*state, true, 12);
    assert_true(bench_counter(*state, "solver_by_smt") > 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {BENCH_TEST(the_whole_chain), BENCH_TEST(each_link_off),
                                       BENCH_TEST(each_cheap_link_alone), BENCH_TEST(cadical_alone),
                                       BENCH_TEST(z3_alone)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
