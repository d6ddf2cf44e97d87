/* What the files of the scheduler share. */
#pragma once

#include "coordinator/schedule/scheduler.h"
#include "coordinator/stash/stash.h"

/* How closely a state is watched since a worker died with it or an ancestor in hand. See suspects.c. */
struct caution {
    uint8_t level; /* 0 for none */
    uint8_t strikes;
    uint16_t quiet_runs;
};

/* A state in its job's leased list. */
struct holding {
    uint64_t ticket;
    struct entry entry;
    struct caution caution;
    bool ends_grant;
};

/* A running job's claim on the workers. */
struct share {
    struct job *job;
    GQueue sessions;            /* those that hold its states */
    GQueue suspects;            /* holdings that wait to run alone */
    unsigned yielding, sharing; /* sessions that have been so advised */
    unsigned refusals;          /* of results, in a row */
    double used;                /* workers' microseconds, divided by the job's weight */
};

struct session {
    uint64_t worker;
    struct route route;
    int64_t heard, probed;
    bool is_cut_off; /* its connection has closed, and it has not been heard on another */
    bool has_left;
    bool is_dead; /* it is remembered for a while, so that its late messages are ignored */

    uint64_t turn;
    uint64_t lease; /* 0 once the turn is over */
    uint64_t grants, results;
    bool is_busy, is_alone;
    uint32_t appetite;
    Pb__Advice advice;

    struct share *share;   /* NULL if and only if it holds nothing */
    uint64_t last_job;     /* whose files it has */
    GQueue granted;        /* holdings that have no ticket yet */
    unsigned grants_ahead; /* the grants that those came in */
    GHashTable *held;      /* ticket -> struct holding * */

    GList age_link;  /* in scheduler->by_age */
    GList work_link; /* in share->sessions, or in scheduler->idle while its lease is live */
    bool owes_standing, wants_review;
};

struct scheduler {
    struct catalog *catalog;
    struct outlet outlet;
    const struct log *log;
    uint64_t last_lease;
    int64_t lease_microseconds;
    int64_t last_now, clock; /* the clock leaves out stalls of the coordinator's own */

    GHashTable *sessions; /* worker -> struct session * */
    GQueue by_age, idle;
    GPtrArray *addressed; /* the sessions that are owed a standing */
    GPtrArray *shares;
    double front; /* no share's `used` stays far below this, so that none saves up a claim */
};

static inline bool session_is_between_turns(const struct session *session) {
    return !session->lease && !session->is_dead && !session->has_left && !session->is_cut_off;
}

/* sessions.c */
void session_address(struct scheduler *scheduler, struct session *session);
void session_advise(struct scheduler *scheduler, struct session *session, Pb__Advice advice);
/* Moves a session with a live lease to `share`, or with NULL to the idle ones. */
void session_assign(struct scheduler *scheduler, struct session *session, struct share *share);
/* Ends its turn, and returns the holdings that it had, owned. */
GQueue session_end_turn(struct scheduler *scheduler, struct session *session);
/* Ends its turn, and lets its states wait again. */
void session_revoke(struct scheduler *scheduler, struct session *session);
void sessions_expire(struct scheduler *scheduler);
/* The session that `pulse` belongs to, if that is of its live lease. */
struct session *session_hear(struct scheduler *scheduler, const struct route *route, const Pb__Pulse *pulse);
void session_update(struct scheduler *scheduler, struct session *session, const Pb__Pulse *pulse);

/* grants.c */
void grant_states(struct scheduler *scheduler, struct session *session, struct share *share, uint64_t count);
void grant_suspect(struct scheduler *scheduler, struct session *session, struct share *share);

/* suspects.c. Those that take a holding consume it. */
void suspects_release(struct share *share, struct holding *holding);
void suspects_accuse(struct share *share, struct holding *holding, const char *fault);
struct caution suspects_inherit(struct caution parent, bool has_forked);
uint64_t suspects_block_budget(struct caution caution);
