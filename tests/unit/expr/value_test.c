/* Work on symbolic values agrees with the same work on their concrete values. */
#include "tests/unit/expr/twin.h"
#include "worker/expr/evaluate.h"
#include "worker/expr/value.h"

enum { TABLE_SIZE = 11 };

static const enum operation OPERATIONS[] = {
#define X(name, ...) OP_##name,
    OPERATIONS_ARITHMETIC(X) OPERATIONS_COMPARISON(X)
#undef X
};

/* One call, which is made with symbolic operands and then with their values. */
struct call {
    unsigned kind, width, lowest;
    enum operation operation;
    uint64_t low, high;
};

static struct value make_call(struct expr_pool *pool, struct call call, const struct value *v) {
    struct float_operation sum = {OP_FADD, call.lowest % 4, 32, 32};
    switch (call.kind) {
    case 0: return value_extract(pool, v[0], call.lowest, call.width);
    case 1:
        return call.width == 64
                   ? v[0]
                   : value_concat(pool, v[0], 1 + call.lowest % (64 - call.width), v[1], call.width);
    case 2: return value_sext(pool, v[0], 1 + call.lowest % call.width, call.width);
    case 3: return value_ite(pool, v[0], v[1], v[2]);
    case 4: return value_select(pool, v[0], call.width, v + 1, 1 + call.lowest % (TABLE_SIZE - 1));
    case 5: return value_within(pool, v[0], call.low, call.high);
    case 6: return value_float(pool, sum, v);
    case 7:
        return value_combine(pool, call.lowest % 2 ? OP_AND + call.width % 3 : OP_EQ + call.width % 4, v[0],
                             v[1]);
    default: return value_apply(pool, call.operation, call.width, v[0], v[1]);
    }
}

static struct value under(struct expr_evaluator *evaluator, struct value value) {
    return value.expr ? value_of(expr_evaluate(evaluator, value.expr)) : value;
}

static unsigned random_width(GRand *random) {
    return g_rand_boolean(random) ? 1U << g_rand_int_range(random, 0, 7)
                                  : (unsigned)g_rand_int_range(random, 1, 65);
}

/* An idiom may end wider than it began, and wider than a value can be. */
static struct value random_value(struct twins *twins, unsigned width) {
    const struct expr *term = twins_add_random(twins, width)->term;
    return value_of_expr(expr_extract(twins->pool, term, 0, MIN(term->width, 64)));
}

static void check_call(struct twins *twins, const struct value values[TABLE_SIZE]) {
    GRand *random = twins->random;
    struct call call = {.kind = g_rand_int(random) % 12};
    call.width = random_width(random);
    call.lowest = g_rand_int(random) % 64;
    call.operation = OPERATIONS[g_rand_int(random) % G_N_ELEMENTS(OPERATIONS)];
    call.low = test_random_bits(random, call.width);
    call.high = test_random_bits(random, call.width);
    struct value result = make_call(twins->pool, call, values), concrete[TABLE_SIZE];
    assert_false(result.expr && expr_is_constant(result.expr));
    for (unsigned sample = 0; sample < TWIN_SAMPLES; sample++) {
        for (unsigned i = 0; i < TABLE_SIZE; i++) concrete[i] = under(twins->evaluators[sample], values[i]);
        uint64_t constructions = expr_pool_constructions(twins->pool);
        struct value expected = make_call(twins->pool, call, concrete);
        assert_int_equal(expr_pool_constructions(twins->pool), constructions);
        assert_true(value_same(under(twins->evaluators[sample], result), expected));
        assert_in_range(expected.bits, value_low(result), value_high(result));
    }
}

static void symbolic_work_agrees_with_concrete_work(void **state) {
    for (unsigned round = seeded_rounds(300); round--;) {
        struct twins *twins = twins_new(*state);
        struct value values[TABLE_SIZE];
        for (unsigned i = 0; i < 40; i++) {
            unsigned width = random_width(*state), at = i < TABLE_SIZE ? i : i % 2;
            bool symbolic = at == 0 || round % 3 ? g_rand_int(*state) % 4 : false;
            values[at] =
                symbolic ? random_value(twins, MIN(width, 21)) : value_of(test_random_bits(*state, width));
            if (symbolic && width > 21)
                values[at] = value_of_expr(twins_cook(twins, i % 2 ? "a" : "h sext", width)->term);
            for (unsigned k = 0; k < 4 && i >= TABLE_SIZE; k++) check_call(twins, values);
        }
        twins_free(twins);
    }
}

static void results_are_as_narrow_as_can_be(void **state) {
    (void)state;
    struct expr_pool *pool = expr_pool_new();
    struct value a = value_of_expr(expr_variable(pool, 0)), b = value_of_expr(expr_variable(pool, 1));
    struct value less = value_ult(pool, a, b), zero = value_eq(pool, a, value_of(0));
    assert_int_equal(less.expr->operands[0]->width, 8);
    assert_int_equal(value_apply(pool, OP_XOR, 64, a, value_of(5)).expr->width, 8);
    assert_int_equal(value_ite(pool, less, a, value_of(3)).expr->width, 8);
    assert_true(value_same(value_ite(pool, less, zero, value_of(0)), value_and(pool, less, zero)));
    assert_true(value_same(value_ite(pool, less, value_of(0), value_of(1)), value_not(pool, less)));
    const struct value table[] = {value_of(7), value_of(1), value_of(9), value_of(4)};
    struct value entry = value_select(pool, value_and(pool, a, value_of(3)), 64, table, G_N_ELEMENTS(table));
    struct value doubled = value_add(pool, 64, entry, entry);
    assert_true(doubled.expr->operation == OP_SELECT && doubled.expr->width == 8);
    assert_int_equal(doubled.expr->table->entries[2], 18);
    expr_pool_free(pool);
}

static struct value random_place(struct twins *twins, unsigned variable) {
    struct value place = value_of_expr(expr_variable(twins->pool, variable));
    enum operation operation = g_rand_boolean(twins->random) ? OP_ADD : OP_XOR;
    place = value_and(twins->pool, place, value_of(g_rand_boolean(twins->random) ? 15 : 7));
    return value_apply(twins->pool, operation, 8, place, value_of(g_rand_int(twins->random) % 4));
}

static void lookups_see_earlier_stores(void **state) {
    enum { SIZE = 16, STORES = 4 };
    unsigned compact = 0, rounds = seeded_rounds(500);
    for (unsigned round = 0; round < rounds; round++) {
        struct twins *twins = twins_new(*state);
        struct expr_pool *pool = twins->pool;
        struct value table[SIZE];
        for (unsigned i = 0; i < SIZE; i++) table[i] = value_of(round % 2 ? test_random_bits(*state, 10) : 0);
        for (unsigned store = 0; store < STORES; store++) {
            struct value place = random_place(twins, store);
            struct value stored = round % 3 ? value_of(1 + store) : random_value(twins, 3);
            for (unsigned i = 0; i < SIZE; i++)
                table[i] = value_ite(pool, value_eq(pool, place, value_of(i)), stored, table[i]);
        }
        struct value index = random_place(twins, STORES), entry = value_select(pool, index, 8, table, SIZE);
        for (unsigned sample = 0; sample < TWIN_SAMPLES; sample++) {
            struct expr_evaluator *evaluator = twins->evaluators[sample];
            uint64_t at = MIN(under(evaluator, index).bits, SIZE - 1);
            assert_int_equal(under(evaluator, entry).bits, under(evaluator, table[at]).bits & 0xff);
        }
        compact +=
            entry.expr && entry.expr->operation == OP_ITE && !expr_has_one_variable(entry.expr->operands[0]);
        twins_free(twins);
    }
    assert_true(compact > rounds / 3);
}

int main(void) {
    g_autoptr(GRand) random = seeded_random();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate(symbolic_work_agrees_with_concrete_work, random),
        cmocka_unit_test(results_are_as_narrow_as_can_be),
        cmocka_unit_test_prestate(lookups_see_earlier_stores, random),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
