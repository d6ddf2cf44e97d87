/* Kinds of problem that must be settled by a cheap link, and sizes that must cost little. */
#include "tests/unit/solver/bench.h"

static void assert_no_search(const struct bench *bench) {
    assert_int_equal(bench_counter(bench, "solver_sat_calls"), 0);
    assert_int_equal(bench_counter(bench, "solver_smt_calls"), 0);
    assert_int_equal(bench_counter(bench, "solver_by_search"), 0);
}

static void assert_printable(const struct path *path) {
    for (uint32_t i = 0; i < path_variable_count(path); i++)
        assert_in_range(path_model_byte(path, i), ' ', '~');
}

/* Consumes the path, and counts the ways in which the conditions can come out on it. */
static unsigned count_outcomes(struct path *path, const struct expr *const *conditions, unsigned count) {
    struct path *paths[64] = {path};
    unsigned next[64] = {0}, outcomes = 0;
    for (unsigned depth = 1; depth; outcomes++) {
        path = paths[--depth];
        for (unsigned i = next[depth]; i < count; i++) {
            path_split(path, conditions[i], SOLVER_EFFORT_CHEAP, &paths[depth]);
            if (!paths[depth]) continue;
            assert_false(path_is_pending(paths[depth]));
            next[depth++] = i + 1;
        }
        assert_printable(path);
        path_free(path);
    }
    return outcomes;
}

static void orderings_need_no_search(void **state) {
    struct bench *bench = *state;
    enum { KEYS = 5, ORDERINGS_WITH_TIES = 541 };
    for (unsigned size = 1; size <= 8; size *= 2) {
        const struct expr *conditions[KEYS * KEYS];
        unsigned count = 0;
        for (unsigned i = 0; i < KEYS; i++) {
            for (unsigned j = 0; j < i; j++) {
                const struct expr *a = bench_word(bench, size * i, size),
                                  *b = bench_word(bench, size * j, size);
                conditions[count++] = expr_binary(bench->pool, OP_NE, a, b);
                conditions[count++] = expr_binary(bench->pool, size % 4 ? OP_ULE : OP_SLT, a, b);
            }
        }
        assert_int_equal(count_outcomes(bench_path(bench, KEYS * size), conditions, count),
                         ORDERINGS_WITH_TIES);
    }
    assert_no_search(bench);
}

static void byte_tests_need_no_query(void **state) {
    struct bench *bench = *state;
    const struct expr *conditions[10];
    for (unsigned i = 0; i < 10; i++)
        conditions[i] =
            bench_with(bench, OP_ULT, bench_with(bench, OP_MUL, expr_variable(bench->pool, i), 7), 90 + i);
    assert_int_equal(count_outcomes(bench_path(bench, 10), conditions, 10), 1024);
    assert_int_equal(bench_counter(bench, "solver_by_bytes"), bench_counter(bench, "solver_queries"));
}

static const struct expr *weighted_sum(struct bench *bench, unsigned count, unsigned width, bool is_signed,
                                       uint32_t weights) {
    const struct expr *sum = expr_constant(bench->pool, width, 0);
    for (unsigned i = 0; i < count; i++) {
        const struct expr *byte =
            (is_signed ? expr_sext : expr_zext)(bench->pool, expr_variable(bench->pool, i), width);
        sum = expr_binary(bench->pool, OP_ADD, sum,
                          bench_with(bench, OP_MUL, byte, bench_below(bench, weights)));
    }
    return sum;
}

static void equations_need_no_search(void **state) {
    struct bench *bench = *state;
    static const struct {
        unsigned count, width;
        bool is_signed;
        uint32_t weights;
    } kinds[] = {{4, 32, false, 256},  {8, 32, false, 256}, {8, 32, true, UINT32_MAX},
                 {12, 64, true, 1000}, {16, 8, false, 256}, {20, 32, false, 100}};
    for (size_t kind = 0; kind < G_N_ELEMENTS(kinds); kind++) {
        unsigned count = kinds[kind].count;
        uint8_t secret[20];
        for (unsigned i = 0; i < count; i++) secret[i] = '!' + bench_below(bench, 94);
        bench_set_model(bench, secret);
        struct path *path = bench_path(bench, count);
        for (unsigned row = 0; row < count + 2; row++) {
            const struct expr *sum =
                weighted_sum(bench, count, kinds[kind].width, kinds[kind].is_signed, kinds[kind].weights);
            path = bench_assume(path, bench_with(bench, OP_EQ, sum, expr_evaluate(bench->evaluator, sum)),
                                SOLVER_EFFORT_FIRST);
            assert_non_null(path);
        }
        for (unsigned i = 0; i < count && kinds[kind].width > 8; i++)
            assert_int_equal(path_model_byte(path, i), secret[i]);
        path_free(path);
    }
    assert_no_search(bench);
}

static const struct expr *crc_of(struct bench *bench, unsigned count, bool by_table) {
    enum { POLYNOMIAL = 0x6db88320 };
    struct expr_pool *pool = bench->pool;
    uint64_t table[256], polynomial = POLYNOMIAL | UINT64_C(1) << 31;
    for (unsigned i = 0; i < 256; i++) {
        table[i] = i;
        for (unsigned bit = 0; bit < 8; bit++) table[i] = table[i] >> 1 ^ (table[i] & 1) * polynomial;
    }
    const struct expr *crc = expr_constant(pool, 32, UINT32_MAX);
    for (unsigned i = 0; i < count; i++) {
        crc = expr_binary(pool, OP_XOR, crc, expr_zext(pool, expr_variable(pool, i), 32));
        if (by_table)
            crc = expr_binary(pool, OP_XOR, expr_select(pool, expr_extract(pool, crc, 0, 8), 32, table, 256),
                              bench_with(bench, OP_LSHR, crc, 8));
        for (unsigned bit = 0; bit < 8 && !by_table; bit++) {
            const struct expr *half = bench_with(bench, OP_LSHR, crc, 1);
            crc = expr_ite(pool, expr_extract(pool, crc, 0, 1), bench_with(bench, OP_XOR, half, polynomial),
                           half);
        }
    }
    return crc;
}

static void checksums_need_no_search(void **state) {
    struct bench *bench = *state;
    for (unsigned by_table = 0; by_table < 2; by_table++) {
        struct path *path = bench_assume(bench_path(bench, 40),
                                         bench_with(bench, OP_EQ, crc_of(bench, 40, by_table), 0x5eedc0de),
                                         SOLVER_EFFORT_FIRST);
        assert_printable(path);
        path_free(path);
        assert_null(bench_assume(bench_path(bench, 3),
                                 bench_with(bench, OP_EQ, crc_of(bench, 3, by_table), 0x5eedc0de),
                                 SOLVER_EFFORT_FIRST));
    }
    assert_no_search(bench);
}

static void merged_counts_are_solved(void **state) {
    struct bench *bench = *state;
    struct expr_pool *pool = bench->pool;
    struct path *path = bench_path(bench, 64);
    const struct expr *count = expr_constant(pool, 32, 0), *score = count;
    for (unsigned i = 0; i < 64; i++) {
        struct path *other;
        const struct expr *in_first;
        bool matches = path_split(path, bench_with(bench, OP_EQ, expr_variable(pool, i), 'H' + i % 40),
                                  SOLVER_EFFORT_CHEAP, &other);
        struct path *merged = path_merge(matches ? path : other, matches ? other : path, &in_first);
        count = expr_ite(pool, in_first, bench_with(bench, OP_ADD, count, 1), count);
        score = expr_ite(pool, in_first, bench_with(bench, OP_ADD, score, i + 3), score);
        path_free(path);
        path_free(other);
        path = merged;
    }
    g_autoptr(GPtrArray) constraints = path_constraints(path);
    assert_int_equal(constraints->len, 0);
    path = bench_assume(path, bench_with(bench, OP_EQ, count, 37), SOLVER_EFFORT_FIRST);
    path = bench_assume(path, bench_with(bench, OP_EQ, score, 1333), SOLVER_EFFORT_FIRST);
    assert_printable(path);
    path_free(path);
    assert_no_search(bench);
}

static void compared_sums_need_no_search(void **state) {
    struct bench *bench = *state;
    const struct expr *sums[4], *conditions[6];
    for (unsigned i = 0; i < 4; i++)
        sums[i] = expr_binary(bench->pool, OP_ADD, expr_zext(bench->pool, bench_word(bench, i, 1), 32),
                              expr_zext(bench->pool, bench_word(bench, (i + 1) % 4, 1), 32));
    for (unsigned i = 0, count = 0; i < 4; i++)
        for (unsigned j = 0; j < i; j++)
            conditions[count++] = expr_binary(bench->pool, OP_SLT, sums[i], sums[j]);
    /* Opposite sums have one total, so only some orders can occur. Four values for each byte reach them all.
     */
    bool occurs[1 << G_N_ELEMENTS(conditions)] = {0};
    unsigned expected = 0;
    for (unsigned input = 0; input < 256; input++) {
        unsigned outcome = 0;
        const uint8_t values[] = {input % 4, input / 4 % 4, input / 16 % 4, input / 64};
        bench_set_model(bench, values);
        for (unsigned i = 0; i < G_N_ELEMENTS(conditions); i++)
            outcome |= expr_evaluate(bench->evaluator, conditions[i]) << i;
        expected += !occurs[outcome];
        occurs[outcome] = true;
    }
    assert_int_equal(count_outcomes(bench_path(bench, 4), conditions, G_N_ELEMENTS(conditions)), expected);
    assert_no_search(bench);
}

static void remainders_need_no_search(void **state) {
    struct bench *bench = *state;
    struct path *path = bench_path(bench, 12);
    for (unsigned divisor = 9973; divisor < 9976; divisor++)
        path = bench_assume(
            path,
            bench_with(bench, OP_EQ,
                       bench_with(bench, OP_UREM, weighted_sum(bench, 12, 32, false, 1000), divisor), 77),
            SOLVER_EFFORT_FIRST);
    assert_printable(path);
    path_free(path);
    assert_no_search(bench);
}

static void reversible_rounds_are_undone(void **state) {
    struct bench *bench = *state;
    const struct expr *left = bench_word(bench, 0, 4), *right = bench_word(bench, 4, 4);
    for (unsigned round = 0; round < 64; round++) {
        const struct expr *mixed =
            expr_binary(bench->pool, OP_MUL, right, bench_with(bench, OP_LSHR, right, 1 + round % 7));
        const struct expr *next =
            expr_binary(bench->pool, OP_ADD, left, bench_with(bench, OP_XOR, mixed, round));
        left = right;
        right = next;
    }
    const struct expr *both = expr_binary(bench->pool, OP_AND, bench_with(bench, OP_EQ, left, 0x12345678),
                                          bench_with(bench, OP_EQ, right, 0x9abcdef0));
    struct path *path = bench_assume(bench_path(bench, 8), both, SOLVER_EFFORT_CHEAP);
    assert_true(path_evaluate(path, both));
    path_free(path);
}

static void a_chain_grows_by_its_fresh_variable(void **state) {
    struct bench *bench = *state;
    enum { LENGTH = 5000 };
    struct path *path = bench_path(bench, LENGTH);
    for (unsigned i = 1; i < LENGTH; i++) {
        const struct expr *mixed = expr_binary(bench->pool, OP_ADD, bench_word(bench, i, 1),
                                               bench_with(bench, OP_MUL, bench_word(bench, i - 1, 1), 3));
        path = bench_assume(path, bench_with(bench, OP_EQ, mixed, 7 * i), SOLVER_EFFORT_CHEAP);
    }
    assert_true(bench_counter(bench, "solver_by_fresh") >= LENGTH - 2);
    path_free(path);
}

static void paths_that_declared_apart_merge(void **state) {
    struct bench *bench = *state;
    const uint8_t digits[32] = {[6] = 0xff, [7] = 0x03};
    const struct expr *flag = bench_with(bench, OP_EQ, bench_word(bench, 0, 1), 0), *in_first;
    struct path *path = bench_path(bench, 1), *other;
    assert_false(path_split(path, flag, SOLVER_EFFORT_CHEAP, &other));
    path_declare(path, 2, digits);
    path_declare(other, 2, NULL);
    struct path *merged = path_merge(path, other, &in_first), *stored = bench_reloaded(bench, merged, NULL);
    const struct expr *letter = bench_with(bench, OP_EQ, bench_word(bench, 2, 1), 'x');
    assert_int_equal(path_admits(stored, letter, AMPLE_EFFORT), SOLVER_SAT);
    assert_int_equal(path_admits(stored,
                                 expr_binary(bench->pool, OP_AND, letter, expr_not(bench->pool, flag)),
                                 AMPLE_EFFORT),
                     SOLVER_UNSAT);
    path_free(path);
    path_free(other);
    path_free(merged);
    path_free(stored);
}

static void assumed_conditions_cost_no_query(void **state) {
    struct bench *bench = *state;
    const struct expr *a = bench_word(bench, 0, 4), *b = bench_word(bench, 4, 4),
                      *product = expr_binary(bench->pool, OP_MUL, a, b);
    const struct expr *conditions[] = {
        bench_with(bench, OP_NE, product, 5), bench_with(bench, OP_NE, product, 77),
        expr_binary(bench->pool, OP_ULT, a, b), bench_with(bench, OP_SLT, a, 1000),
        bench_with(bench, OP_SLT, a, 2000)};
    struct path *path = bench_path(bench, 8), *other;
    for (size_t i = 0; i < G_N_ELEMENTS(conditions); i++)
        path = bench_assume(path, conditions[i], AMPLE_EFFORT);
    uint64_t queries = bench_counter(bench, "solver_queries");
    size_t count = path_constraint_count(path);
    for (size_t i = 0; i < G_N_ELEMENTS(conditions); i++) {
        assert_true(path_split(path, conditions[i], SOLVER_EFFORT_CHEAP, &other));
        assert_null(other);
    }
    assert_int_equal(bench_counter(bench, "solver_queries"), queries);
    assert_int_equal(path_constraint_count(path), count);
    path_free(path);
}

static void a_counted_loop_keeps_one_constraint(void **state) {
    struct bench *bench = *state;
    for (unsigned kind = 0; kind < 2; kind++) {
        struct path *path = bench_path(bench, 4);
        const struct expr *limit = bench_word(bench, 0, 4);
        for (unsigned i = 0; i < 20000; i++)
            path =
                bench_assume(path, expr_not(bench->pool, bench_with(bench, kind ? OP_SLE : OP_EQ, limit, i)),
                             SOLVER_EFFORT_CHEAP);
        g_autoptr(GPtrArray) constraints = path_constraints(path);
        assert_in_range(constraints->len, 1, 2);
        path_free(path);
    }
}

static void siblings_share_a_refutation(void **state) {
    struct bench *bench = *state;
    const struct expr *word = bench_word(bench, 0, 4);
    const struct expr *impossible = bench_with(
        bench, OP_EQ,
        bench_with(bench, OP_AND, expr_binary(bench->pool, OP_MUL, word, bench_with(bench, OP_ADD, word, 1)),
                   0x1000001),
        1);
    struct path *path = bench_path(bench, 5), *other;
    path_split(path, bench_with(bench, OP_EQ, expr_variable(bench->pool, 4), 0), SOLVER_EFFORT_CHEAP, &other);
    assert_int_equal(path_admits(path, impossible, AMPLE_EFFORT), SOLVER_UNSAT);
    assert_int_equal(path_admits(other, impossible, SOLVER_EFFORT_CHEAP), SOLVER_UNSAT);
    assert_int_equal(bench_counter(bench, "solver_by_cache"), 1);
    path_free(path);
    path_free(other);
}

static void long_paths_over_many_variables(void **state) {
    struct bench *bench = *state;
    enum { LENGTH = 50000 };
    struct path *path = bench_path(bench, PATH_MAX_VARIABLES);
    size_t size;
    path_free(bench_reloaded(bench, path, &size));
    assert_in_range(size, 1, 16);
    g_autoptr(GPtrArray) forks = g_ptr_array_new_with_free_func((GDestroyNotify)path_free);
    for (unsigned i = 0; i < LENGTH; i++) {
        struct path *other;
        path_split(path,
                   expr_binary(bench->pool, OP_EQ, expr_variable(bench->pool, 80 * i),
                               expr_variable(bench->pool, 80 * i + 1)),
                   SOLVER_EFFORT_CHEAP, &other);
        assert_false(path_is_pending(other));
        g_ptr_array_add(forks, other);
    }
    for (guint i = 0; i < forks->len; i++) path_mark(forks->pdata[i]);
    path_mark(path);
    solver_forget(bench->solver);
    expr_sweep(bench->pool);
    path_free(bench_reloaded(bench, path, &size));
    assert_in_range(size, LENGTH, 4 * LENGTH);
    g_ptr_array_set_size(forks, 0);
    path_free(path);
}

static void a_million_deep(void **state) {
    struct bench *bench = *state;
    const struct expr *term = expr_variable(bench->pool, 0), *second = expr_variable(bench->pool, 1);
    while (term->depth < 1000000)
        term = expr_binary(bench->pool, OP_XOR, bench_with(bench, OP_MUL, term, 5), second);
    struct path *path = bench_path(bench, 2), *other;
    const struct expr *condition = bench_with(bench, OP_EQ, term, path_evaluate(path, term));
    assert_true(path_split(path, condition, SOLVER_EFFORT_CHEAP, &other));
    assert_non_null(other);
    path_free(other);
    path =
        bench_assume(path, bench_with(bench, OP_EQ, second, path_model_byte(path, 1)), SOLVER_EFFORT_CHEAP);
    uint64_t low, high;
    path_bounds(path, term, SOLVER_EFFORT_CHEAP, &low, &high);
    assert_int_equal(low, high);
    path_free(path);
}

static void hashes_are_met_in_the_middle(void **state) {
    struct bench *bench = *state;
    struct expr_pool *pool = bench->pool;
    for (unsigned kind = 0; kind < 3; kind++) {
        const struct expr *hash = expr_constant(pool, 32, 0x811c9dc5);
        for (unsigned i = 0; i < 7; i++) {
            hash = expr_binary(pool, kind == 1 ? OP_SUB : OP_XOR, hash,
                               expr_zext(pool, expr_variable(pool, i), 32));
            hash = bench_with(bench, OP_MUL, hash, kind ? 0x9e3779b1 : 16777619);
            if (kind == 1) hash = expr_binary(pool, OP_XOR, hash, bench_with(bench, OP_LSHR, hash, 13));
            if (kind == 2)
                hash = expr_binary(pool, OP_OR, bench_with(bench, OP_SHL, hash, 5),
                                   bench_with(bench, OP_LSHR, hash, 27));
        }
        uint32_t wanted = g_rand_int(bench->random);
        struct path *path = bench_assume(bench_path(bench, 7), bench_with(bench, OP_EQ, hash, wanted),
                                         SOLVER_EFFORT_FIRST + 1);
        assert_int_equal(path_evaluate(path, hash), wanted);
        path_free(path);
    }
    assert_int_equal(bench_counter(bench, "solver_by_meet"), 3);
}

static void the_digits_of_a_number_are_written(void **state) {
    struct bench *bench = *state;
    struct expr_pool *pool = bench->pool;
    enum { DIGITS = 9 };
    const struct expr *magnitude = expr_constant(pool, 32, 0);
    for (unsigned i = 0; i < DIGITS; i++)
        magnitude = expr_binary(pool, OP_ADD, bench_with(bench, OP_MUL, magnitude, 10),
                                expr_zext(pool, expr_extract(pool, expr_variable(pool, i), 0, 4), 32));
    const struct expr *number =
        expr_ite(pool, bench_with(bench, OP_EQ, expr_variable(pool, DIGITS), '-'),
                 expr_binary(pool, OP_SUB, expr_constant(pool, 32, 0), magnitude), magnitude);
    bench_use_only(bench, "guess");
    for (unsigned round = 0; round < 20; round++) {
        struct path *path = path_new(bench->solver);
        path_declare(path, DIGITS, (const uint8_t[32]){['0' / 8] = 0xff, 0x03});
        path_declare(path, 1, NULL);
        uint32_t wanted = bench_below(bench, 1999999999) - 999999999;
        path = bench_assume(path, bench_with(bench, OP_EQ, number, wanted), SOLVER_EFFORT_CHEAP);
        assert_int_equal(path_evaluate(path, number), wanted);
        path_free(path);
    }
}

/* Each byte of a line is there only if none before it was the newline. */
static void a_match_with_a_line_pins_its_bytes(void **state) {
    struct bench *bench = *state;
    struct expr_pool *pool = bench->pool;
    const struct expr *is_there = expr_constant(pool, 1, 1), *matches = is_there;
    for (unsigned i = 0; i < 5; i++) {
        const struct expr *byte = expr_variable(pool, i),
                          *stored = expr_ite(pool, is_there, byte, expr_variable(pool, 5 + i));
        matches = expr_binary(pool, OP_AND, matches, bench_with(bench, OP_EQ, stored, 'p' + i));
        is_there = expr_binary(pool, OP_AND, is_there, bench_with(bench, OP_NE, byte, '\n'));
    }
    struct path *path = bench_assume(bench_path(bench, 10), matches, SOLVER_EFFORT_CHEAP);
    for (unsigned i = 0; i < 5; i++)
        assert_true(expr_is_constant(path_simplify(path, expr_variable(pool, i))));
    assert_int_equal(bench_counter(bench, "solver_by_bytes"), 1);
    path_free(path);
}

/* Nine bytes, each of one of two kinds, cannot differ from their neighbours all round a ring. */
static void values_that_no_test_tells_apart_count_as_one(void **state) {
    struct bench *bench = *state;
    struct expr_pool *pool = bench->pool;
    for (unsigned count = 8; count <= 9; count++) {
        const struct expr *alternates = expr_constant(pool, 1, 1);
        for (unsigned i = 0; i < count; i++)
            alternates = expr_binary(
                pool, OP_AND, alternates,
                expr_binary(pool, OP_XOR, bench_with(bench, OP_ULT, expr_variable(pool, i), 'A'),
                            bench_with(bench, OP_ULT, expr_variable(pool, (i + 1) % count), 'A')));
        struct path *path = bench_path(bench, count);
        bench_use_only(bench, "exhaustive");
        assert_int_equal(path_admits(path, alternates, SOLVER_EFFORT_CHEAP),
                         count % 2 ? SOLVER_UNSAT : SOLVER_SAT);
        path_free(path);
    }
}

static void lookups_in_the_input_are_guessed(void **state) {
    struct bench *bench = *state;
    struct expr_pool *pool = bench->pool;
    const struct expr *cells[8], *index = expr_variable(pool, 8);
    for (unsigned i = 0; i < 8; i++) cells[i] = expr_variable(pool, i);
    for (unsigned bit = 0; bit < 3; bit++)
        for (unsigned i = 0; i < 8U >> bit; i += 2)
            cells[i / 2] = expr_ite(pool, expr_extract(pool, index, bit, 1), cells[i + 1], cells[i]);
    bench_use_only(bench, "guess");
    for (unsigned value = 0; value < 7; value++) {
        struct path *path =
            bench_assume(bench_path(bench, 9), bench_with(bench, OP_ULT, index, 7), SOLVER_EFFORT_CHEAP);
        assert_int_equal(path_admits(path, bench_with(bench, OP_EQ, cells[0], value), SOLVER_EFFORT_CHEAP),
                         SOLVER_SAT);
        path_free(path);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        BENCH_TEST(orderings_need_no_search),
        BENCH_TEST(byte_tests_need_no_query),
        BENCH_TEST(equations_need_no_search),
        BENCH_TEST(checksums_need_no_search),
        BENCH_TEST(merged_counts_are_solved),
        BENCH_TEST(paths_that_declared_apart_merge),
        BENCH_TEST(compared_sums_need_no_search),
        BENCH_TEST(remainders_need_no_search),
        BENCH_TEST(reversible_rounds_are_undone),
        BENCH_TEST(hashes_are_met_in_the_middle),
        BENCH_TEST(the_digits_of_a_number_are_written),
        BENCH_TEST(a_match_with_a_line_pins_its_bytes),
        BENCH_TEST(values_that_no_test_tells_apart_count_as_one),
        BENCH_TEST(lookups_in_the_input_are_guessed),
        BENCH_TEST(a_chain_grows_by_its_fresh_variable),
        BENCH_TEST(assumed_conditions_cost_no_query),
        BENCH_TEST(a_counted_loop_keeps_one_constraint),
        BENCH_TEST(siblings_share_a_refutation),
        BENCH_TEST(long_paths_over_many_variables),
        BENCH_TEST(a_million_deep),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
