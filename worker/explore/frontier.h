/* The states that wait for their turn, and the order in which they get it.
 *
 * States wait in buckets. Each bucket is charged for the work that its states are given, and the one charged
 * least goes next. The fair order has a bucket for each place in the program, so code that has never run
 * comes first, and neither an endless loop nor a wide fan-out gets more than its share. Its buckets give in
 * turn their least expensive state, their newest, to get deep, and their oldest, to starve none. The other
 * orders have one bucket. In every order, states that the solver has failed to settle have buckets of their
 * own. In the fair order so have those that went against machine_favour, and these and the hard ones together
 * get a late start and a fixed share. */
#pragma once

#include "worker/explore/leads.h"
#include "worker/state/state.h"

enum order { ORDER_FAIR, ORDER_DEPTH_FIRST, ORDER_BREADTH_FIRST };

struct placement {
    uint64_t context; /* tells apart the callers of one place */
    bool is_novel;    /* its code has never run */
    bool is_hard;     /* it has had a real try, at the solver or at being a sound find */
    bool is_deferred; /* a technique would rather that all others ran first */
    bool is_disfavoured;
    bool has_run;     /* it is the one last popped, back from its turn */
    bool is_spinning; /* that turn ran out of blocks or of work */
    bool is_sibling;  /* the running state has just made it */
    bool is_parked;   /* it waits on a stack, outside the order, until frontier_unpark */
    bool gives_way;   /* on a stack, it goes under the top entry */
};

struct entry {
    struct state *state;
    uint64_t ticket;      /* 0 until it is reported */
    bool predates_report; /* it was here at the last report, as were all older entries */
    GArray *parts;        /* struct blob_id: blobs that the store keeps for its record; or NULL */

    /* The frontier's. */
    struct bucket *bucket;
    GList in_bucket, in_age;
    GSequenceIter *in_expense;
    uint32_t rank;
    struct placement placement;

    /* For tactics.c. */
    struct twig *twig;
    struct stretch stretch;
    GList in_unjudged;
};

struct frontier;

struct frontier *frontier_new(enum order order);
/* It must be empty. */
void frontier_free(struct frontier *frontier);
size_t frontier_size(const struct frontier *frontier);

/* Borrows the entry until it is taken out. */
void frontier_push(struct frontier *frontier, struct entry *entry, struct placement placement);
/* Takes out the next entry, and charges its bucket. NULL if there is none. */
struct entry *frontier_pop(struct frontier *frontier);
void frontier_remove(struct frontier *frontier, struct entry *entry);
/* Takes out an entry, or NULL, for a turn that no bucket pays for. Returns it. */
struct entry *frontier_take(struct frontier *frontier, struct entry *entry);
/* Takes out the top one of the parked entries. NULL if there is none. */
struct entry *frontier_pop_parked(struct frontier *frontier);
/* Puts the parked entries into the order. There must be none at frontier_pop. */
void frontier_unpark(struct frontier *frontier);
/* Charges the bucket of the last entry popped for more work, in units of one ordinary turn. */
void frontier_charge(struct frontier *frontier, uint64_t turns);
/* Whether so many already wait with the entry that others should run before more are added. */
bool frontier_is_crowded(const struct frontier *frontier, const struct entry *entry);
/* Low for an entry whose turn would come soon. */
uint32_t frontier_rank(const struct frontier *frontier, const struct entry *entry);
/* Of `count` states, the shallowest first, the one to give up `nth`: every other one, and then the rest. The
 * shallower half has nearly all the work below it, so a worker that gave that would be the next to go idle.
 */
static inline size_t frontier_deal(size_t nth, size_t count) {
    return 2 * nth < count ? 2 * nth : 2 * nth - (count + count % 2) + 1;
}
/* All the entries, with their `rank` set, in the order in which to give them up: as frontier_deal says, but
 * in the fair order those that would wait longest. The array is owned. */
GPtrArray *frontier_giving_order(struct frontier *frontier);
/* The link of the entry pushed last. `prev` leads to older ones, and `data` is the entry. */
const GList *frontier_newest(const struct frontier *frontier);
