/* The stored form of a path: what it means, and what is refused. */
#include "tests/unit/solver/bench.h"

struct sample {
    Pb__Path message;
    uint8_t sets[64], run_values[2], variable_values[1];
    uint32_t run_lengths[2], run_sets[2], variable_gaps[1], variable_sets[1], constraints[1], pending[1];
};

/* Three digits and two free bytes; the second digit is '7'; v0 < v3; and v3 == v4 is pending. */
static void fill_sample(struct sample *sample) {
    *sample = (struct sample){PB__PATH__INIT,
                              {[6] = 0xff, [7] = 0x03, [32 + 6] = 0x80},
                              "0x",
                              "7",
                              {3, 2},
                              {1, 0},
                              {1},
                              {2},
                              {0},
                              {1}};
    Pb__Path *message = &sample->message;
    message->sets = (ProtobufCBinaryData){sizeof sample->sets, sample->sets};
    message->run_values = (ProtobufCBinaryData){2, sample->run_values};
    message->variable_values = (ProtobufCBinaryData){1, sample->variable_values};
    message->n_run_lengths = message->n_run_sets = 2;
    message->n_variable_gaps = message->n_variable_sets = message->n_constraints = message->n_pending = 1;
    message->run_lengths = sample->run_lengths;
    message->run_sets = sample->run_sets;
    message->variable_gaps = sample->variable_gaps;
    message->variable_sets = sample->variable_sets;
    message->constraints = sample->constraints;
    message->pending = sample->pending;
    message->condition_count = 3;
}

static struct path *read_message(struct bench *bench, const Pb__Path *message, GError **error) {
    const struct expr *third = bench_word(bench, 3, 1);
    const struct expr *terms[] = {expr_binary(bench->pool, OP_ULT, bench_word(bench, 0, 1), third),
                                  expr_binary(bench->pool, OP_EQ, third, bench_word(bench, 4, 1)), third,
                                  bench_with(bench, OP_EQ, bench_word(bench, 5, 1), 0)};
    return path_read(bench->solver, message, &(struct expr_nodes){terms, G_N_ELEMENTS(terms)}, error);
}

static void a_message_means_what_its_format_says(void **state) {
    struct bench *bench = *state;
    struct sample sample;
    fill_sample(&sample);
    struct path *path = read_message(bench, &sample.message, NULL);
    assert_true(path_is_pending(path));
    assert_int_equal(path_settle(path, SOLVER_EFFORT_CHEAP), SOLVER_SAT);
    assert_int_equal(path_variable_count(path), 5);
    assert_int_equal(path_constraint_count(path), 3);
    for (unsigned i = 0; i < 5; i++) assert_int_equal(path_model_byte(path, i), "070xx"[i]);
    static const uint8_t bounds[5][2] = {"09", "77", "09", "1\xff", "1\xff"};
    for (unsigned i = 0; i < 5; i++) {
        uint64_t low, high;
        path_bounds(path, bench_word(bench, i, 1), SOLVER_EFFORT_FIRST, &low, &high);
        assert_true(low == bounds[i][0] && high == bounds[i][1]);
    }
    path_free(path);
}

static void assert_refused(struct bench *bench, const Pb__Path *message, const char *cause) {
    g_autoptr(GError) error = NULL;
    assert_null(read_message(bench, message, &error));
    assert_true(g_error_matches(error, WARREN_ERROR, ERROR_DAMAGED));
    assert_non_null(strstr(error->message, cause));
}

#define REFUSED(damage, cause) \
    (fill_sample(&sample), (damage), assert_refused(*state, &sample.message, cause))

static void damage_is_named(void **state) {
    struct sample sample;
    assert_refused(*state, NULL, "missing");
    REFUSED(sample.message.sets.len = 63, "cut short");
    REFUSED(sample.message.n_run_sets = 1, "uneven");
    REFUSED(sample.message.variable_values.len = 0, "uneven");
    REFUSED(sample.run_sets[0] = 3, "a set is missing");
    REFUSED(sample.run_values[0] = 'x', "outside its set");
    REFUSED(sample.run_lengths[1] = UINT32_MAX, "too many variables");
    REFUSED(sample.variable_gaps[0] = UINT32_MAX, "not declared");
    REFUSED(sample.variable_sets[0] = 0, "wider");
    REFUSED(sample.constraints[0] = 2, "not a condition");
    REFUSED(sample.constraints[0] = 4, "not a condition");
    REFUSED(sample.pending[0] = 3, "not declared");
    REFUSED(sample.run_values[1] = ' ', "does not satisfy");
}

int main(void) {
    const struct CMUnitTest tests[] = {BENCH_TEST(a_message_means_what_its_format_says),
                                       BENCH_TEST(damage_is_named)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
