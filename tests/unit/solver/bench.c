#include "tests/unit/solver/bench.h"

int bench_set_up(void **state) {
    struct bench *bench = *state = g_new(struct bench, 1);
    bench->pool = expr_pool_new();
    bench->solver = solver_new(bench->pool);
    bench->evaluator = expr_evaluator_new(bench->pool);
    bench->random = seeded_random();
    return 0;
}

int bench_tear_down(void **state) {
    struct bench *bench = *state;
    /* A model that fails its check would otherwise only show as a slower answer. */
    int failed = bench_counter(bench, "solver_rejected_models") != 0;
    g_rand_free(bench->random);
    expr_evaluator_free(bench->evaluator);
    solver_free(bench->solver);
    expr_pool_free(bench->pool);
    g_free(bench);
    return failed;
}

unsigned bench_below(struct bench *bench, unsigned limit) { return seeded_below(bench->random, limit); }

struct wanted_counter {
    const char *name;
    uint64_t total;
};

static void note_counter(void *context, const char *name, uint64_t total) {
    struct wanted_counter *wanted = context;
    if (g_str_equal(name, wanted->name)) wanted->total = total;
}

uint64_t bench_counter(const struct bench *bench, const char *name) {
    struct wanted_counter wanted = {name, UINT64_MAX};
    solver_counters(bench->solver, note_counter, &wanted);
    assert_int_not_equal(wanted.total, UINT64_MAX);
    return wanted.total;
}

void bench_use_only(struct bench *bench, const char *link) {
    const char *const of_the_path[] = {"facts", "bytes", "tests", "slice", NULL}, *name;
    for (size_t i = 0; (name = solver_link_name(i)); i++)
        solver_enable(bench->solver, name, g_strv_contains(of_the_path, name));
    assert_true(solver_enable(bench->solver, link, true));
}

static uint8_t value_at(const void *values, uint32_t variable) { return ((const uint8_t *)values)[variable]; }
void bench_set_model(struct bench *bench, const uint8_t *values) {
    expr_evaluator_set_model(bench->evaluator, value_at, values);
}

const struct expr *bench_word(struct bench *bench, uint32_t first, unsigned count) {
    const struct expr *word = expr_variable(bench->pool, first);
    for (unsigned i = 1; i < count; i++)
        word = expr_concat(bench->pool, expr_variable(bench->pool, first + i), word);
    return word;
}

const struct expr *bench_with(struct bench *bench, enum operation operation, const struct expr *a,
                              uint64_t constant) {
    return expr_binary(bench->pool, operation, a, expr_constant(bench->pool, a->width, constant));
}

const struct expr *bench_resized(struct bench *bench, const struct expr *a, unsigned width) {
    if (width < a->width)
        return expr_extract(bench->pool, a,
                            bench_below(bench, 3) ? 0 : bench_below(bench, a->width - width + 1), width);
    return (bench_below(bench, 3) ? expr_zext : expr_sext)(bench->pool, a, width);
}

static uint64_t random_bits(struct bench *bench) {
    uint64_t bits = (uint64_t)g_rand_int(bench->random) << 32 | g_rand_int(bench->random);
    switch (bench_below(bench, 5)) {
    case 0: return bits;
    case 1: return bits % 256;
    case 2: return (UINT64_C(1) << bits % 64) - (bits >> 63);
    case 3: return -(bits % 9);
    default: return bits % 9;
    }
}

#define X(name, ...) OP_##name,
static const enum operation arithmetic[] = {
    OPERATIONS_ARITHMETIC(X) OP_ADD, OP_ADD, OP_SUB, OP_XOR, OP_AND, OP_OR};
static const enum operation comparisons[] = {OPERATIONS_COMPARISON(X)};
#undef X

enum operation bench_comparison(struct bench *bench) {
    return comparisons[bench_below(bench, G_N_ELEMENTS(comparisons))];
}

static const struct expr *random_node(struct bench *bench, const struct expr *a, const struct expr *b,
                                      const struct expr *c) {
    static const unsigned widths[] = {8, 8, 8, 16, 16, 32, 32, 64, 1, 5, 13};
    struct expr_pool *pool = bench->pool;
    unsigned width = bench_below(bench, 2) ? a->width : widths[bench_below(bench, G_N_ELEMENTS(widths))];
    if (!bench_below(bench, 50)) width = 72;
    a = bench_resized(bench, a, width);
    b = bench_below(bench, 3) ? bench_resized(bench, b, width)
                              : expr_constant(pool, width, random_bits(bench));
    switch (bench_below(bench, 10)) {
    case 0: return width <= 64 ? expr_concat(pool, a, b) : a;
    case 1: return expr_ite(pool, bench_with(bench, bench_comparison(bench), c, random_bits(bench)), a, b);
    case 2: return expr_binary(pool, bench_comparison(bench), a, b);
    case 3: {
        uint64_t table[40];
        for (size_t i = 0; i < G_N_ELEMENTS(table); i++) table[i] = random_bits(bench) & UINT16_MAX;
        return expr_select(pool, bench_resized(bench, a, 4 + bench_below(bench, 4)), 16, table,
                           1 + bench_below(bench, G_N_ELEMENTS(table)));
    }
    default: {
        enum operation operation = arithmetic[bench_below(bench, G_N_ELEMENTS(arithmetic))];
        return operation < OP_ADD ? expr_unary(pool, operation, a) : expr_binary(pool, operation, a, b);
    }
    }
}

const struct expr *bench_term(struct bench *bench, unsigned variables, unsigned operations) {
    const struct expr *terms[3];
    for (unsigned i = 0; i < 3; i++) terms[i] = expr_variable(bench->pool, bench_below(bench, variables));
    for (unsigned i = 0; i < operations; i++) {
        const struct expr *made = random_node(bench, terms[0], terms[1], terms[2]);
        terms[1 + bench_below(bench, 2)] =
            bench_below(bench, 2) ? terms[0] : expr_variable(bench->pool, bench_below(bench, variables));
        if (!expr_is_constant(made)) terms[0] = made;
    }
    return terms[0];
}

const struct expr *bench_condition(struct bench *bench, unsigned variables, unsigned operations) {
    const struct expr *a = bench_term(bench, variables, bench_below(bench, operations + 1));
    if (a->width == 1) return a;
    if (bench_below(bench, 3))
        return bench_with(bench, bench_comparison(bench), a,
                          expr_evaluate_wide(bench->evaluator, a).words[0] + bench_below(bench, 4) / 3);
    const struct expr *b =
        bench_resized(bench, bench_term(bench, variables, bench_below(bench, operations + 1) / 2), a->width);
    return expr_binary(bench->pool, bench_comparison(bench), a, b);
}

struct path *bench_path(struct bench *bench, uint32_t count) {
    struct path *path = path_new(bench->solver);
    path_declare(path, count, NULL);
    return path;
}

struct path *bench_assume(struct path *path, const struct expr *condition, unsigned effort) {
    struct path *other;
    bool holds = path_split(path, condition, SOLVER_EFFORT_CHEAP, &other);
    path_free(holds ? other : path);
    if (holds || !other) return holds ? path : NULL;
    enum solver_answer answer = path_settle(other, effort);
    assert_int_not_equal(answer, SOLVER_UNKNOWN);
    if (answer == SOLVER_UNSAT) g_clear_pointer(&other, path_free);
    return other;
}

struct path *bench_reloaded(struct bench *bench, const struct path *path, size_t *size) {
    struct arena arena = {0};
    struct expr_writer *writer = expr_writer_new(bench->pool);
    ProtobufCBinaryData packed = arena_pack(&arena, &path_write(path, writer, &arena)->base);
    struct expr_nodes nodes;
    assert_true(expr_read(&nodes, bench->pool, expr_writer_finish(writer, &arena), &arena, NULL));
    struct path *copy = path_read(
        bench->solver, arena_unpack(&arena, &pb__path__descriptor, packed.data, packed.len), &nodes, NULL);
    assert_non_null(copy);
    if (size) *size = packed.len;
    expr_writer_free(writer);
    arena_release(&arena);
    return copy;
}
