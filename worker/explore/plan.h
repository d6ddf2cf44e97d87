/* A job's specification, read and checked: all that is known before anything runs. */
#pragma once

#include "worker/explore/frontier.h"
#include "worker/explore/targets.h"

struct plan {
    const Pb__JobSpec *spec;
    struct program *program;
    struct steering *steering;
    struct targets *targets;

    enum order order;
    bool merges;                 /* short diamonds */
    uint64_t heat;               /* runs of a block before it is compiled; 0 is never */
    uint64_t max_length;         /* blocks on a path before it is cut */
    const Pb__Technique *solver; /* its parameters switch links of the solver's chain; may be NULL */
};

/* Borrows `spec` and `blobs`. After a failure there is nothing to release. */
bool plan_read(struct plan *plan, const Pb__JobSpec *spec, struct blob_set *blobs, GError **error);
void plan_release(struct plan *plan);
bool plan_configure_solver(const struct plan *plan, struct solver *solver, GError **error);
