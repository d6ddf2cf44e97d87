/* The integer solutions of linear equations modulo powers of two, and the search for one inside a box.
 *
 * The solutions are a point plus the integer combinations of a basis. Both are exact modulo 2^64: floating
 * point only steers the choice of basis (LLL) and the search (Schnorr-Euchner), and proves nothing. */
#pragma once

#include "common/arena.h"

#include <stdbool.h>
#include <stdint.h>

struct lattice;
struct solver;

/* Starts with every point a solution. Unknown i is meant to lie from 0 to spans[i], which are borrowed. Lives
 * in the arena. It does about `work` multiplications at most, and fewer if the solver must stop. */
struct lattice *lattice_new(struct arena *arena, unsigned count, const uint64_t *spans, uint64_t work,
                            struct solver *solver);

/* Keeps the solutions for which the sum of factors[i] * unknown i is `total`, modulo 2^bits. False if none is
 * left. */
bool lattice_restrict(struct lattice *lattice, const uint64_t *factors, uint64_t total, unsigned bits);
/* Whether all solutions within the spans agree on an unknown. If `*value` is past its span there are none. */
bool lattice_fixes(const struct lattice *lattice, unsigned unknown, uint64_t *value);

struct lattice_search {
    const uint64_t *low, *high; /* the box */
    uint64_t steps;
    bool (*accept)(void *context, const uint64_t *solution);
    void *context;
};

/* Offers solutions inside the box, those near its middle first, until one is accepted. It may miss some. */
bool lattice_search(struct lattice *lattice, const struct lattice_search *search);
