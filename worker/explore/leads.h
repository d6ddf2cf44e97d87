/* The paths that have got furthest, where getting further reaches no new code.
 *
 * A loop that compares decoded text with what is wanted runs the same blocks however much of it is right, but
 * it runs them for longer. So a *lead* is a path that has set a record: for the distance between forks at two
 * given places, or for that of a run of forks at one place. What it did wrong next was decided at one of its
 * forks, so the other sides of those are worth trying. */
#pragma once

#include "worker/explore/twig.h"

/* What a path must remember for that. Zeroed, it has not forked. */
struct stretch {
    uint64_t place;         /* of its last fork */
    uint32_t forks;         /* in a row there */
    uint32_t since_fork;    /* the distance that it has gone since then */
    uint32_t since_arrival; /* and since the first of that run of forks */
};

enum { LEADS_KEPT = 16, LEADS_RECORD_BITS = 12, LEADS_FORKS_BACK = 256 };

/* Zeroed, there are none. */
struct leads {
    struct lead {
        struct twig *twig;
        uint32_t record;
        uint32_t origin;  /* the depth from which it was found */
    } latest[LEADS_KEPT]; /* the newest first */
    unsigned count;
    uint16_t records[1 << LEADS_RECORD_BITS]; /* by a hash of the places */
};

/* The ways that a lead went after the fork at which a dive has left it. The dive keeps to them where it can,
 * so that the rest of its input is as good as the lead's was. */
struct script {
    uint32_t ways[LEADS_FORKS_BACK]; /* the last first */
    unsigned left;
    unsigned free_forks; /* before it takes effect */
};

void leads_release(struct leads *leads);
/* The path at `twig` forks at `place`, or ends if that is 0. Returns whether it has become a lead. */
bool leads_note(struct leads *leads, struct stretch *stretch, uint64_t place, struct twig *twig,
                uint32_t origin);
/* A state that branches off a recent lead, chosen by `random`; NULL if that lead has none. */
struct entry *leads_choose(const struct leads *leads, const uint64_t random[2], struct script *script);
/* The way that the script takes at a fork, 0 or 1; or -1 if it does not say. */
int script_follow(struct script *script, uint64_t first_way, uint64_t second_way);
