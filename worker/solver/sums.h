/* The subjects of a query as weighted sums of unknowns.
 *
 * An unknown is a variable, a term that is not linear in its operands, or the quotient behind a remainder.
 * Unknowns are treated as independent, so what is impossible for them is impossible for the query, and a
 * solution has yet to be checked. */
#pragma once

#include "worker/solver/chain.h"

enum { SUMS_MAX_UNKNOWNS = 160 };

/* Unknown i is the value of nodes[i] less starts[i], and lies from 0 to spans[i] in every model. */
struct sums {
    struct solver *solver;
    struct query *query;
    unsigned count;
    uint32_t nodes[SUMS_MAX_UNKNOWNS];
    uint64_t starts[SUMS_MAX_UNKNOWNS], spans[SUMS_MAX_UNKNOWNS];

    unsigned widest;
    bool keeps_words;
    const struct range *ranges;
    uint64_t *factors;         /* by node, while a sum is unfolded */
    uint32_t *unknown_of_node; /* position plus one */
};

/* constant + the sum of factors[i] * unknown i, modulo 2^bits. */
struct sum {
    uint64_t factors[SUMS_MAX_UNKNOWNS], constant;
    unsigned bits;
};

/* No sum will be wider than `widest`. `keeps_words` makes a word of variables one unknown. False if the
 * ranges of its terms already refute the query. */
bool sums_start(struct sums *sums, struct solver *solver, struct query *query, unsigned widest,
                bool keeps_words);
/* The sum for a node, in the query's scratch arena; NULL if that takes too many unknowns. */
struct sum *sums_of_node(struct sums *sums, uint32_t node);
/* The same for the first operand of a node less its second. */
struct sum *sums_of_difference(struct sums *sums, uint32_t node);
/* Whether unknowns of several variables have one in common, so that a solution will seldom be a model. */
bool sums_are_entangled(const struct sums *sums);
/* Moves the query's variables toward a solution, and says whether that gave a model. */
bool sums_adopt(const struct sums *sums, const uint64_t *solution);
