/* What the solver's tests share: a solver to work on, shorthand for terms, and random terms. */
#pragma once

#include "tests/unit/seeded.h"
#include "worker/expr/evaluate.h"
#include "worker/solver/path.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { AMPLE_EFFORT = SOLVER_EFFORT_FIRST + 5 };

struct bench {
    struct expr_pool *pool;
    struct solver *solver;
    struct expr_evaluator *evaluator;
    GRand *random;
};

/* A cmocka test whose state is a fresh bench, seeded by WARREN_SEED. */
#define BENCH_TEST(name) cmocka_unit_test_setup_teardown(name, bench_set_up, bench_tear_down)
int bench_set_up(void **state);
int bench_tear_down(void **state);

unsigned bench_below(struct bench *bench, unsigned limit);
uint64_t bench_counter(const struct bench *bench, const char *name);
/* Leaves on just the named link of those that decide queries. */
void bench_use_only(struct bench *bench, const char *link);
/* Evaluates terms from here on with variable i at values[i], which are borrowed. */
void bench_set_model(struct bench *bench, const uint8_t *values);

/* The little-endian word of `count` variables from `first`. */
const struct expr *bench_word(struct bench *bench, uint32_t first, unsigned count);
const struct expr *bench_with(struct bench *bench, enum operation operation, const struct expr *a,
                              uint64_t constant);
const struct expr *bench_resized(struct bench *bench, const struct expr *a, unsigned width);
enum operation bench_comparison(struct bench *bench);
/* A random term of any width, over the first `variables` variables, without floats. */
const struct expr *bench_term(struct bench *bench, unsigned variables, unsigned operations);
/* A random comparison, often one that is close to holding under the model that was set. */
const struct expr *bench_condition(struct bench *bench, unsigned variables, unsigned operations);

/* A new path with `count` free variables. */
struct path *bench_path(struct bench *bench, uint32_t count);
/* Consumes the path, and returns the owned side of it on which the condition holds, or NULL. */
struct path *bench_assume(struct path *path, const struct expr *condition, unsigned effort);
/* An owned copy that has been through a packed message. */
struct path *bench_reloaded(struct bench *bench, const struct path *path, size_t *size);
