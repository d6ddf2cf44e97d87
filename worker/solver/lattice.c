#include "worker/solver/lattice.h"

#include "worker/solver/chain.h"

#include <math.h>

/* An equation goes in by this many bits at a time, so that doubles can follow the basis. */
enum { BITS_AT_ONCE = 20 };
enum { WALK_STEPS_PER_ROW = 64 };

#define SWAP_THRESHOLD 0.9
#define LARGEST_MULTIPLE 0x1p62

struct lattice {
    struct arena *arena;
    unsigned count;
    struct meter meter; /* also emptied when doubles lose track */
    struct solver *solver;
    const uint64_t *spans;
    /* Rows of `count` numbers. Row `count`, after the basis, is the point. */
    uint64_t **rows;
    /* The rows in units of the spans, made orthogonal to those before; what they lost; their squared lengths.
     */
    double **orthogonal, **shares, *lengths;
    double *scales, *middle;
};

struct lattice *lattice_new(struct arena *arena, unsigned count, const uint64_t *spans, uint64_t work,
                            struct solver *solver) {
    struct lattice *lattice = ARENA_NEW(arena, struct lattice, 1);
    *lattice = (struct lattice){arena,
                                count,
                                meter_of(solver, work),
                                solver,
                                spans,
                                ARENA_NEW(arena, uint64_t *, count + 1),
                                ARENA_NEW(arena, double *, count + 1),
                                ARENA_NEW(arena, double *, count + 1),
                                ARENA_NEW(arena, double, count + 1),
                                ARENA_NEW(arena, double, count),
                                ARENA_NEW(arena, double, count)};
    for (unsigned i = 0; i <= count; i++) {
        lattice->rows[i] = ARENA_NEW(arena, uint64_t, count);
        lattice->orthogonal[i] = ARENA_NEW(arena, double, count);
        lattice->shares[i] = ARENA_NEW(arena, double, count);
        if (i == count) break;
        lattice->rows[i][i] = 1;
        lattice->scales[i] = 1 / ((double)spans[i] + 1);
    }
    return lattice;
}

static void add_multiple(const struct lattice *lattice, uint64_t *restrict row, uint64_t factor,
                         const uint64_t *restrict other) {
    for (unsigned i = 0, count = lattice->count; i < count; i++) row[i] += factor * other[i];
}

static double dot(const double *a, const double *b, unsigned count) {
    double sums[4] = {0};
    unsigned i = 0;
    for (; i + 4 <= count; i += 4)
        for (unsigned j = 0; j < 4; j++) sums[j] += a[i + j] * b[i + j];
    for (; i < count; i++) sums[0] += a[i] * b[i];
    return sums[0] + sums[1] + sums[2] + sums[3];
}

static void orthogonalize(struct lattice *lattice, unsigned row) {
    unsigned count = lattice->count;
    double *restrict own = lattice->orthogonal[row];
    for (unsigned i = 0; i < count; i++)
        own[i] = ((double)(int64_t)lattice->rows[row][i] - (row == count ? lattice->middle[i] : 0)) *
                 lattice->scales[i];
    for (unsigned earlier = 0; earlier < row; earlier++) {
        const double *restrict other = lattice->orthogonal[earlier];
        double share = lattice->shares[row][earlier] = dot(own, other, count) / lattice->lengths[earlier];
        for (unsigned i = 0; i < count; i++) own[i] -= share * other[i];
    }
    lattice->lengths[row] = dot(own, own, count);
}

/* Shortens a row by whole multiples of those before it. False if out of work or of precision. */
static bool shorten(struct lattice *lattice, unsigned row) {
    for (double largest = INFINITY; largest > 0x1p12;) {
        if (!meter_spend(&lattice->meter, 3 * (uint64_t)(row + 1) * lattice->count)) return false;
        orthogonalize(lattice, row);
        largest = 0;
        double *shares = lattice->shares[row];
        for (unsigned earlier = row; earlier--;) {
            if (fabs(shares[earlier]) <= 0.51) continue;
            if (!(fabs(shares[earlier]) < LARGEST_MULTIPLE)) return false;
            int64_t multiple = llrint(shares[earlier]);
            largest = MAX(largest, fabs(shares[earlier]));
            add_multiple(lattice, lattice->rows[row], -(uint64_t)multiple, lattice->rows[earlier]);
            for (unsigned i = 0; i < earlier; i++)
                shares[i] -= (double)multiple * lattice->shares[earlier][i];
            shares[earlier] -= (double)multiple;
        }
    }
    return true;
}

static void move_row(struct lattice *lattice, unsigned from, unsigned to) {
    uint64_t *row = lattice->rows[from];
    for (; from > to; from--) lattice->rows[from] = lattice->rows[from - 1];
    for (; from < to; from++) lattice->rows[from] = lattice->rows[from + 1];
    lattice->rows[to] = row;
}

static void reduce(struct lattice *lattice) {
    for (unsigned row = 0; row <= lattice->count; row++) {
        if (!shorten(lattice, row)) {
            lattice->meter.left = 0;
            return;
        }
        if (row == lattice->count) return;
        /* The row sinks for as long as it is much shorter than the one that it would replace. */
        unsigned place = row;
        for (double length = lattice->lengths[row]; place; place--) {
            double share = lattice->shares[row][place - 1];
            length += share * share * lattice->lengths[place - 1];
            if (length >= SWAP_THRESHOLD * lattice->lengths[place - 1]) break;
        }
        if (place == row) continue;
        move_row(lattice, row, place);
        row = place - 1;
    }
}

static bool restrict_exactly(struct lattice *lattice, const uint64_t *factors, uint64_t total, unsigned bits,
                             uint64_t *sums) {
    unsigned count = lattice->count, pivot = 0, zeros = bits;
    for (unsigned row = 0; row <= count; row++) {
        sums[row] = row == count ? -total : 0;
        for (unsigned i = 0; i < count; i++) sums[row] += factors[i] * lattice->rows[row][i];
        sums[row] &= bits_mask(bits);
        if (row == count || !sums[row] || (unsigned)__builtin_ctzll(sums[row]) >= zeros) continue;
        pivot = row;
        zeros = (unsigned)__builtin_ctzll(sums[row]);
    }
    if (sums[count] && (unsigned)__builtin_ctzll(sums[count]) < zeros) return false;
    if (zeros == bits) return true;
    /* The sum with the fewest factors of two divides all the others, so its row can cancel them. */
    uint64_t inverse = bits_inverse(sums[pivot] >> zeros), *pivot_row = lattice->rows[pivot];
    for (unsigned row = 0; row <= count; row++) {
        uint64_t multiple = (uint64_t)bits_signed((sums[row] >> zeros) * inverse, bits - zeros);
        if (row != pivot) add_multiple(lattice, lattice->rows[row], -multiple, pivot_row);
    }
    for (unsigned i = 0; i < count; i++) pivot_row[i] *= bits_mask(bits - zeros) + 1;
    move_row(lattice, pivot, 0);
    reduce(lattice);
    return true;
}

bool lattice_restrict(struct lattice *lattice, const uint64_t *factors, uint64_t total, unsigned bits) {
    uint64_t *sums = ARENA_NEW(lattice->arena, uint64_t, lattice->count + 1);
    for (unsigned done = 0; done < bits; done += BITS_AT_ONCE)
        if (!restrict_exactly(lattice, factors, total, MIN(done + BITS_AT_ONCE, bits), sums)) return false;
    return true;
}

bool lattice_fixes(const struct lattice *lattice, unsigned unknown, uint64_t *value) {
    uint64_t steps = 0;
    for (unsigned row = 0; row < lattice->count; row++) steps |= lattice->rows[row][unknown];
    uint64_t settled_bits = (steps & -steps) - 1;
    *value = lattice->rows[lattice->count][unknown] & settled_bits;
    return lattice->spans[unknown] <= settled_bits;
}

/* One level of the search: the multiple of one row. */
struct level {
    double ideal, distance_above;
    int64_t multiple, turn; /* the next multiple is `turn` away, on the other side of the ideal */
};

static void enter_level(const struct lattice *lattice, struct level *levels, unsigned row, double distance) {
    double ideal = -lattice->shares[lattice->count][row];
    for (unsigned later = row + 1; later < lattice->count; later++)
        ideal -= (double)levels[later].multiple * lattice->shares[later][row];
    int64_t multiple = llrint(ideal);
    levels[row] = (struct level){ideal, distance, multiple, ideal >= (double)multiple ? 1 : -1};
}

static bool is_in_box(const struct lattice *lattice, const struct level *levels, const uint64_t *low,
                      const uint64_t *high, uint64_t *solution) {
    for (unsigned i = 0; i < lattice->count; i++) {
        solution[i] = lattice->rows[lattice->count][i];
        for (unsigned row = 0; row < lattice->count; row++)
            solution[i] += (uint64_t)levels[row].multiple * lattice->rows[row][i];
        if (solution[i] < low[i] || solution[i] > high[i]) return false;
    }
    return true;
}

/* Depth first through a ball. No part of a point may use much more than its share of the radius, which keeps
 * the search out of the corners that rarely lead back into the box. */
static bool search_ball(const struct lattice *lattice, const struct lattice_search *search, double radius) {
    unsigned count = lattice->count, row = count - 1;
    struct level *levels = ARENA_NEW(lattice->arena, struct level, count);
    uint64_t *solution = ARENA_NEW(lattice->arena, uint64_t, count);
    enter_level(lattice, levels, row, 0);
    for (struct meter steps = meter_of(lattice->solver, search->steps); meter_spend(&steps, 1);) {
        double offset = (double)levels[row].multiple - levels[row].ideal;
        double distance = levels[row].distance_above + offset * offset * lattice->lengths[row];
        if (!(distance <= radius * MIN(1, 0.3 + (double)(count - row) / count))) {
            if (++row == count) return false;
        } else if (row) {
            enter_level(lattice, levels, --row, distance);
            continue;
        } else if (is_in_box(lattice, levels, search->low, search->high, solution) &&
                   search->accept(search->context, solution)) {
            return true;
        }
        levels[row].multiple += levels[row].turn;
        levels[row].turn = -levels[row].turn + (levels[row].turn > 0 ? -1 : 1);
    }
    return false;
}

/* How far outside the box the point would be after adding a multiple of the row, in units of the spans. */
static double excess(const struct lattice *lattice, const struct lattice_search *search,
                     const uint64_t *point, uint64_t multiple, const uint64_t *row) {
    double total = 0;
    for (unsigned i = 0; i < lattice->count; i++) {
        double value = (double)(int64_t)(point[i] + multiple * row[i]);
        total +=
            MAX(MAX((double)search->low[i] - value, value - (double)search->high[i]), 0) * lattice->scales[i];
    }
    return total;
}

/* Where solutions abound, the point nearest the middle is a few steps along the basis from one in the box. */
static bool walk_into_box(const struct lattice *lattice, const struct lattice_search *search) {
    unsigned count = lattice->count;
    uint64_t *point = arena_copy(lattice->arena, lattice->rows[count], count * sizeof *point);
    double least = excess(lattice, search, point, 0, point);
    for (uint64_t steps = MIN(search->steps, WALK_STEPS_PER_ROW * count); steps && least > 0; steps--) {
        const uint64_t *row = lattice->rows[query_random(&lattice->solver->query, count)];
        uint64_t multiple = query_random(&lattice->solver->query, 2) ? 1 : UINT64_MAX;
        double next = excess(lattice, search, point, multiple, row);
        if (next > least) continue;
        least = next;
        add_multiple(lattice, point, multiple, row);
    }
    return least <= 0 && search->accept(search->context, point);
}

bool lattice_search(struct lattice *lattice, const struct lattice_search *search) {
    double corner = 0;
    for (unsigned i = 0; i < lattice->count; i++) {
        double half = (double)(search->high[i] - search->low[i]) / 2;
        lattice->middle[i] = (double)search->low[i] + half;
        corner += half * half * lattice->scales[i] * lattice->scales[i];
    }
    if (!lattice->meter.left) return false;
    /* One pass over the reduced basis is always worth its cost. */
    lattice->meter.left += 8 * (uint64_t)(lattice->count + 1) * lattice->count * lattice->count;
    reduce(lattice);
    if (!lattice->meter.left) return false;
    if (walk_into_box(lattice, search)) return true;
    /* A typical point of a box is a third as far from the middle as a corner is, in squares. */
    static const double fractions[] = {0.2, 0.4, 1.01};
    for (size_t i = 0; i < G_N_ELEMENTS(fractions); i++)
        if (search_ball(lattice, search, corner * fractions[i] + 1e-9)) return true;
    return false;
}
