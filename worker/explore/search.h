/* Gives the states of the frontier their turns, and files those that finish. */
#pragma once

#include "worker/explore/diamonds.h"
#include "worker/explore/explorer.h"
#include "worker/explore/report.h"
#include "worker/explore/startup.h"
#include "worker/explore/tactics.h"

struct search {
    struct plan plan;
    struct engine *engine;
    struct state_codec *codec;
    struct frontier *frontier;
    struct tactics *tactics; /* NULL unless the order is fair and there are no seeds */
    struct diamonds *diamonds;
    struct report *report;
    struct startup *startup;
    struct seeding *seeding; /* NULL unless the job has seeds */
    /* Whoever else has states or terms of this engine's. `release` is called when the explorer is freed. */
    struct {
        void *context;
        void (*mark)(void *context), (*release)(void *context);
    } guest;

    const struct budget *budget; /* during a run */
    int64_t deadline;
    bool is_over; /* the deadline was seen to have passed */
    uint64_t work_at_clock, steps_untimed;
    uint64_t solver_nanoseconds, solver_work; /* already charged to some address */
    uint64_t finds, merges;
    uint64_t scouted_in_vain; /* work */
    struct dead_ends dead_ends;
    size_t collect_at; /* the size of the pool at which terms are next reclaimed */
};

struct search *explorer_search(struct explorer *explorer);

/* Consumes the state. The entry is borrowed. */
struct entry *search_add(struct search *search, struct state *state, struct placement placement);
/* Takes the entry out of the frontier, and frees it with its state. */
void search_drop(struct search *search, struct entry *entry);

/* Takes out the entry whose turn it is. There must be one. */
struct entry *search_pop(struct search *search);

bool search_run(struct search *search, const struct budget *budget);
/* An estimate of the bytes that states and terms take. */
size_t search_bytes(const struct search *search);
/* Reclaims the terms that no state has. */
void search_collect(struct search *search);
