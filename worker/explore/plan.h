/* A job's specification, read and checked: all that is known before anything runs. */
#pragma once

#include "worker/explore/frontier.h"
#include "worker/explore/targets.h"
#include "worker/rules/rule.h"

struct plan {
    const Pb__JobSpec *spec;
    struct program *program;
    struct steering *steering;
    struct targets *targets;

    enum order order;
    bool merges;       /* short diamonds */
    bool counts_forks; /* a rule does, so one whose other side is impossible must not look like one */
    uint64_t heat;     /* runs of a block before it is compiled; 0 is never */
    GPtrArray *rules;  /* struct rule, in the order given; NULL if there are none */
    const Pb__Technique *solver; /* its parameters switch links of the solver's chain; may be NULL */
};

/* Borrows `spec` and `blobs`. After a failure there is nothing to release. */
bool plan_read(struct plan *plan, const Pb__JobSpec *spec, struct blob_set *blobs, GError **error);
void plan_release(struct plan *plan);
/* Diamonds run blocks unseen, so they are not merged if a target or a rule watches those. */
void plan_heed_watchers(struct plan *plan);
bool plan_configure_solver(const struct plan *plan, struct solver *solver, GError **error);
