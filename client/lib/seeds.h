/* Seeds: inputs, such as a fuzzer's, whose paths a job follows first. */
#pragma once

#include "common/arena.h"
#include "common/error.h"
#include "proto/job.pb-c.h"

enum { SEED_COUNT_LIMIT = 1 << 16, SEED_BYTES_LIMIT = 64 << 20 };

/* A zeroed struct has none. */
struct seeds {
    GPtrArray *contents; /* GBytes, all different, in the order given; NULL if there are none */
    GHashTable *known;   /* the same, as a set */
    size_t shortest, longest, bytes;
};

void seeds_release(struct seeds *seeds);
/* Adds a file, the files of a folder, or the queues in AFL++'s output folder. */
bool seeds_read(struct seeds *seeds, const char *path, GError **error);
/* Gives them to the job, for the input that `name` picks as in input_choose. `*changed` counts those that are
 * no value of that input. */
bool seeds_fit(const struct seeds *seeds, Pb__JobSpec *spec, const char *name, size_t *changed,
               struct arena *arena, GError **error);
