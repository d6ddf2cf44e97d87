/* The tree of the forks that this worker has made, through which the search finds the relatives of a path.
 *
 * Each leaf is a state. A twig is linked from its parent only while some state is below it, so a way down
 * never fails. Whoever has a reference can still go up from one that has ended. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct twig {
    struct twig *parent;
    struct twig *children[2]; /* first the side that the running state took */
    struct entry *entry;      /* of a leaf whose state waits */
    uint32_t references, depth;
    uint32_t way; /* the low bits of the address at which this side of its fork went on */
};

/* The leaf of a state with no known relatives. */
struct twig *twig_new(void);
/* Replaces `*leaf` by its first child, and returns the second. */
struct twig *twig_fork(struct twig **leaf, uint64_t first_way, uint64_t second_way);
/* Consumes a leaf, or NULL. */
void twig_end(struct twig *leaf);
/* Makes `*holder`, which may be NULL, a reference to `twig`, which may be too. */
void twig_hold(struct twig **holder, struct twig *twig);

/* These two need every state to be waiting. */
/* A state below a linked twig. Where there is a choice, the next bit of `choices` makes it. */
struct entry *twig_descend(const struct twig *twig, uint64_t choices);
/* The state that a depth-first search would take next from here; NULL if this tree has none. */
struct entry *twig_nearest(const struct twig *twig);
