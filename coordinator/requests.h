/* The answer to each kind of request, and what the files of the service share. */
#pragma once

#include "coordinator/service.h"

struct service {
    struct service_options options;
    struct catalog *catalog;
    struct scheduler *scheduler;
    uint64_t restarts;    /* of the scheduler */
    GArray *started_jobs; /* ids, in a private service */
    int64_t now;

    GArray *reading, *writing; /* struct exchange: this round's */
    GArray *waiting;           /* struct waiter */
    GPtrArray *snapshots;
    uint64_t last_snapshot;
    struct arena round, scratch; /* until the round ends; until the request is done with */

    GError *trouble; /* why the store cannot be written, for now */
    int64_t retry_time;
    bool has_freed_space;
    GError *damage;
    bool may_sweep;
};

struct exchange {
    struct route route;
    unsigned rights;
    const Pb__Request *request;
    Pb__Reply reply; /* with no body, nothing is sent */
};

struct request_kind {
    unsigned rights; /* any one of them will do */
    bool writes;     /* then its reply is at most a number */
    /* A reply's parts go in service->scratch. */
    bool (*answer)(struct service *service, struct exchange *exchange, GError **error);
};

/* NULL for a body that this version does not know. */
const struct request_kind *requests_kind(const Pb__Request *request);
/* Lets a job run, if this service runs it and the store can be written. */
void requests_admit(struct service *service, struct job *job);

/* A client that waits for a job to settle. */
struct waiter {
    struct route route;
    uint64_t id, job;
    int64_t deadline;
    bool detailed;
};
bool requests_waiter_is_due(const struct service *service, const struct waiter *waiter);
bool requests_answer_waiter(struct service *service, const struct waiter *waiter, Pb__Reply *reply,
                            GError **error);

/* snapshots.c */
bool snapshots_answer(struct service *service, struct exchange *exchange, GError **error);
/* Closes those that have not been read since `time`. */
void snapshots_close_idle(struct service *service, int64_t time);

/* A page of a long answer ends once it has this many bytes. */
enum { PAGE_BYTES = 1 << 20 };
