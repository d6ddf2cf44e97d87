/* Decides which worker holds which states, and files each result at most once. It has no socket and no clock:
 * messages and times come in as arguments, and messages go out through an outlet.
 *
 * A worker's life is a series of *turns*. In each it has one *lease*, whose id is never used again: ids count
 * up from the epoch, which is random at each start. Grants and results are numbered within the lease. A
 * repeat is ignored; a gap, like any other doubt, ends the turn, and the states go back to wait. Nothing is
 * ever sent again, so nothing can be taken for something else.
 *
 * Leases are only in memory. If the store's batch fails, free the scheduler with the catalog. */
#pragma once

#include "common/log.h"
#include "common/transport/route.h"
#include "coordinator/stash/catalog.h"

struct outlet {
    /* False if the route's connection is known to be closed. */
    bool (*send)(void *context, const struct route *route, const Pb__Reply *reply);
    void *context;
};

struct scheduler;

/* A worker that is silent for `lease_microseconds` loses its states. Borrows `catalog` and `log`. */
struct scheduler *scheduler_new(struct catalog *catalog, uint64_t epoch, int64_t lease_microseconds,
                                struct outlet outlet, const struct log *log);
void scheduler_free(struct scheduler *scheduler);

/* Lets the job run for as long as its phase allows. */
void scheduler_admit(struct scheduler *scheduler, struct job *job);
/* Takes all its states back, and leases no more until it is admitted again. */
void scheduler_dismiss(struct scheduler *scheduler, struct job *job);

void scheduler_pulse(struct scheduler *scheduler, const struct route *route, const Pb__Pulse *pulse);
/* Renews the lease of the worker on this route, if there is one. */
void scheduler_hear_route(struct scheduler *scheduler, const struct route *route);
void scheduler_result(struct scheduler *scheduler, const struct route *route, const Pb__Result *result);
void scheduler_death(struct scheduler *scheduler, const Pb__Death *death);

/* A round is: scheduler_pass_time, the messages that have come, scheduler_plan, the commit and
 * scheduler_acknowledge. Time passes first, so that a job is charged for a turn that a message ends. Grants
 * go out before the commit: if that fails, their leases end with the scheduler. */
void scheduler_pass_time(struct scheduler *scheduler, int64_t now);
void scheduler_plan(struct scheduler *scheduler);
void scheduler_acknowledge(struct scheduler *scheduler);

/* The workers on a job, or with NULL on any. */
unsigned scheduler_busy_workers(const struct scheduler *scheduler, const struct job *job);
/* With those that are between two turns. */
unsigned scheduler_idle_workers(const struct scheduler *scheduler);
/* Sets the workers of `vitals`. */
void scheduler_list_workers(const struct scheduler *scheduler, Pb__Vitals *vitals, struct arena *arena);
