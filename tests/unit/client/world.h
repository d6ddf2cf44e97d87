/* A cluster in one thread, on a clock of its own: the real service over a real store, and workers made of the
 * real runner and lease over the toy engine. Messages wait in flight until the test delivers them. */
#pragma once

#include "coordinator/service.h"
#include "tests/unit/client/toy.h"
#include "worker/process/runner.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

enum { WORLD_WORKER_LIMIT = 64, WORLD_LEASE_MICROSECONDS = 2000000 };

struct world_worker {
    struct world *world;
    struct toy_host host;
    struct lease lease;
    struct runner *runner;
    int64_t last_pulse;
};

struct flight {
    size_t worker;
    bool is_reply;
    GBytes *bytes;
};

struct world {
    char *path;
    struct store *store;
    struct service *service;
    GRand *random;
    int64_t now;
    uint64_t last_worker;
    struct world_worker workers[WORLD_WORKER_LIMIT];
    size_t worker_count;
    GArray *flights; /* oldest first */
    const Pb__Reply *answer;
    struct arena arena; /* of answers, until the next world_restart */
    unsigned fetch_failure_percent;
    unsigned crashes, complaints; /* of workers; lines logged about refused results */
};

/* cmocka fixtures. */
int world_set_up(void **state);
int world_tear_down(void **state);

/* Adds workers, or kills the last ones. */
void world_resize(struct world *world, size_t workers);
/* As kill -9 and a new start: whatever was not committed is gone. */
void world_restart(struct world *world);
/* A NULL fault is a death that nobody reports. */
void world_replace_worker(struct world *world, size_t index, const char *fault);
void world_pulse(struct world *world, size_t index);
/* Replaces the worker if that crashes it. Returns whether it had work. */
bool world_step(struct world *world, size_t index);
void world_deliver(struct world *world, size_t flight);
void world_lose(struct world *world, size_t flight);
void world_round(struct world *world);

/* Lets time pass with nothing going wrong. Returns the part of it for which workers had work. */
double world_run(struct world *world, int64_t microseconds);
/* Runs until the job has settled, and returns its status. */
const Pb__JobStatus *world_settle(struct world *world, uint64_t job);

/* Sends a request from outside the workers, ends the round, and returns the reply or NULL. */
const Pb__Reply *world_ask(struct world *world, unsigned rights, const Pb__Request *request);
uint64_t world_submit(struct world *world, const Pb__Submit *submit);
const Pb__JobStatus *world_status(struct world *world, uint64_t job);
const Pb__Reply *world_control(struct world *world, uint64_t job, Pb__Action action);
const Pb__Reply *world_move(struct world *world, uint64_t job, const char *source, const char *target,
                            uint64_t limit);
/* Appends the addresses of a stash's states. */
void world_list(struct world *world, uint64_t job, const char *stash, GArray *addresses);
uint64_t status_stash(const Pb__JobStatus *status, const char *name);
/* Asserts that the job has ended with exactly the toy's leaves. */
void world_check_leaves(struct world *world, uint64_t job, const struct toy *toy);
/* Asserts that the store is consistent, and returns its number of blobs. */
uint64_t world_audit(struct world *world);
