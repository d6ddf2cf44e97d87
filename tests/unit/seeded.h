/* Random tests replay from WARREN_SEED, and WARREN_ROUNDS makes them longer. */
#pragma once

#include <glib.h>
#include <stdio.h>

static inline unsigned seeded_setting(const char *name) {
    const char *text = g_getenv(name);
    return text ? (unsigned)g_ascii_strtoull(text, NULL, 0) : 1;
}

static inline unsigned seeded_rounds(unsigned usual) { return usual * seeded_setting("WARREN_ROUNDS"); }

/* Prints the seed. The result is owned. */
static inline GRand *seeded_random(void) {
    printf("WARREN_SEED=%u\n", seeded_setting("WARREN_SEED"));
    return g_rand_new_with_seed(seeded_setting("WARREN_SEED"));
}

static inline unsigned seeded_below(GRand *random, unsigned limit) { return g_rand_int(random) % limit; }
