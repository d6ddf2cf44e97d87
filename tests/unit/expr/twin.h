/* Terms built twice: by the constructors, and plainly, with no rewriting.
 *
 * A recipe is a term in postfix notation, with these words:
 *   a b c  terms of the recipe's width    h i  terms of its narrow width    p q  truth values
 *   add    an operation, by name          zext:64  extract:8@16   a width, by default the recipe's; a lowest
 * bit 5 -1   a constant as wide as the last term, unless a width follows, as in 5:32 k      a constant near a
 * value of the last term      s S  a shift count, and the width less that count dup swap over  move terms, as
 * in Forth                select  a random table */
#pragma once

#include "tests/unit/seeded.h"
#include "worker/expr/expr.h"

#include <glib.h>

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { TWIN_SAMPLES = 20, TWIN_VARIABLES = 32 };

struct twin {
    struct expr plain; /* outside the pool, with no facts; its operands are plain too */
    const struct expr *term;
    struct wide values[TWIN_SAMPLES]; /* of `plain`, under each sample model */
};

/* A pool, some sample models, and the twins made so far. Each new twin is checked under every model. */
struct twins {
    struct expr_pool *pool;
    GRand *random;
    GPtrArray *all;
    /* Leave some terms as a stored graph or an exhausted rewriter might, which rules must put up with. */
    bool rough;
    uint8_t models[TWIN_SAMPLES][TWIN_VARIABLES];
    struct expr_evaluator *evaluators[TWIN_SAMPLES];
};

/* Favours the values at which arithmetic has its corners. */
uint64_t test_random_bits(GRand *random, unsigned width);

/* Borrows `random`. The set owns its twins. */
struct twins *twins_new(GRand *random);
void twins_free(struct twins *twins);

/* The letters are concatenations of distinct variables, the same at each call; the narrow width is 8. */
const struct twin *twins_cook(struct twins *twins, const char *recipe, unsigned width);
/* Cooks one of the idioms of machine code, or one operation, from earlier twins. */
const struct twin *twins_add_random(struct twins *twins, unsigned width);
