/* rand and random: glibc's additive feedback generator, whose seed may be symbolic. */
#include "worker/libc/summary.h"

enum { DEGREE = 31, SEPARATION = 3, DISCARDED = 310, MULTIPLIER = 16807, MODULUS = INT32_MAX };

/* The words come first. Then comes the number of the next one to be added, plus one, or 0 before any seed. */
#define PRIVATE_REAR (PRIVATE_RANDOM + DEGREE * UINT64_C(4))

static uint64_t word_address(uint64_t index) { return PRIVATE_RANDOM + index % DEGREE * 4; }

/* The product modulo 2^31 - 1. As 2^31 is 1 there, its two halves can be added, and no divider is needed. */
static struct value scramble(struct machine *machine, struct value word) {
    struct expr_pool *pool = machine->pool;
    struct value product = value_apply(pool, OP_MUL, 46, word, value_of(MULTIPLIER));
    struct value sum =
        value_add(pool, 32, value_extract(pool, product, 0, 31), value_extract(pool, product, 31, 15));
    return value_add(pool, 31, sum, exceeds(machine, sum, MODULUS - 1));
}

static void seed(struct machine *machine, struct value first) {
    struct expr_pool *pool = machine->pool;
    struct value words[DEGREE] = {choose(machine, equals(machine, first, 0), value_of(1), first)};
    /* The seed counts as signed: a negative one is 2^32 less, which is 2 less. */
    struct value residue = value_sub(
        pool, 32, words[0], choose(machine, is_negative(machine, words[0], 32), value_of(2), value_of(0)));
    residue = choose(machine, exceeds(machine, residue, MODULUS - 1),
                     value_sub(pool, 31, residue, value_of(MODULUS)), residue);
    for (size_t i = 1; i < DEGREE; i++) words[i] = residue = scramble(machine, residue);
    for (size_t rear = 0; rear < DISCARDED; rear++) {
        struct value *front = &words[(rear + SEPARATION) % DEGREE];
        *front = value_add(pool, 32, *front, words[rear % DEGREE]);
    }
    for (size_t i = 0; i < DEGREE; i++) access_poke(machine, word_address(i), 4, words[i]);
    access_poke(machine, PRIVATE_REAR, 1, value_of(DISCARDED % DEGREE + 1));
}

static void run_srandom(struct machine *machine) {
    seed(machine, argument_int(machine, 0));
    return_zero(machine);
}

static void run_random(struct machine *machine) {
    if (!machine_concretize(machine, access_peek(machine, PRIVATE_REAR, 1))) seed(machine, value_of(1));
    uint64_t rear = machine_concretize(machine, access_peek(machine, PRIVATE_REAR, 1)) - 1;
    uint64_t front = word_address(rear + SEPARATION);
    struct value sum = value_add(machine->pool, 32, access_peek(machine, front, 4),
                                 access_peek(machine, word_address(rear), 4));
    access_poke(machine, front, 4, sum);
    access_poke(machine, PRIVATE_REAR, 1, value_of((rear + 1) % DEGREE + 1));
    call_return(machine, value_extract(machine->pool, sum, 1, 31));
}

/* Three steps of a linear congruential generator give 11, 10 and 10 bits. */
static void run_rand_r(struct machine *machine) {
    enum { FACTOR = 1103515245, INCREMENT = 12345 };
    struct expr_pool *pool = machine->pool;
    struct value place = argument_word(machine, 0), state = access_load(machine, place, 4),
                 result = value_of(0);
    for (unsigned step = 0; step < 3; step++) {
        state =
            value_add(pool, 32, value_apply(pool, OP_MUL, 32, state, value_of(FACTOR)), value_of(INCREMENT));
        struct value part = value_extract(pool, state, 16, step ? 10 : 11);
        result = step ? value_concat(pool, result, 1 + step * 10, part, 10) : part;
    }
    access_store(machine, place, 4, state);
    call_return(machine, result);
}

const struct summary random_summaries[] = {
    {"srand", run_srandom}, {"srandom", run_srandom}, {"rand", run_random},
    {"random", run_random}, {"rand_r", run_rand_r},   {0},
};
