/* A control-flow graph with its loops: recovered from the executable, or given by the user.
 *
 * A recovered graph is a guess wherever code jumps to a computed address. It may order a search or nominate
 * states for lookahead.h, but nothing is proved by it. */
#pragma once

#include "worker/graph/sketch.h"

struct cfg_loop {
    struct cfg_node *header;
    struct cfg_loop *outer; /* or NULL */
    GPtrArray *body;        /* the header first, and the nodes of inner loops too */
    GPtrArray *exits;       /* nodes outside that the body leads to */
};

struct cfg_node {
    uint64_t address, end; /* a given node has one byte */
    unsigned instructions; /* 0 in a given node */
    bool is_call, is_return;
    bool is_unresolved; /* it may go on elsewhere than its edges say; a return always may */
    bool is_function;

    /* Within a function. From a call, the edge is to where that returns. */
    GPtrArray *successors, *predecessors;
    struct cfg_node *callee; /* or NULL */
    GPtrArray *callers;

    /* Set by cfg_analyse. */
    struct cfg_node *function;
    struct cfg_loop *loop;  /* the innermost, or NULL */
    uint32_t entered, left; /* when a depth-first walk did */
};

struct cfg {
    size_t references;
    bool is_given;
    GTree *nodes;     /* address -> struct cfg_node */
    GPtrArray *loops; /* outer ones first; NULL until cfg_analyse, and again after a change */
};

/* From the running state's code. It is analysed. */
struct cfg *cfg_recover(struct machine *machine);
/* An empty one, to be given nodes and edges. */
struct cfg *cfg_new(void);
struct cfg *cfg_share(struct cfg *cfg);
void cfg_release(struct cfg *cfg);

/* Returns the node at that address, which is unresolved if it is new. */
struct cfg_node *cfg_add_node(struct cfg *cfg, uint64_t address);
void cfg_add_edge(struct cfg *cfg, struct cfg_node *from, struct cfg_node *to);

/* A given graph as text: FROM>TO, where TO may be left out for no edge, or be `?` for one that is not known.
 */
struct cfg *cfg_parse(char *const *edges, const struct steering *steering, GError **error);
char *cfg_format(const struct cfg *cfg);

/* NULL if there is none. */
struct cfg_node *cfg_node_at(const struct cfg *cfg, uint64_t address);
struct cfg_node *cfg_node_around(const struct cfg *cfg, uint64_t address);
/* In rising order of address. The array is owned. */
GPtrArray *cfg_list_nodes(const struct cfg *cfg);

/* Finds the functions and the loops, unless that has been done. */
void cfg_analyse(struct cfg *cfg);
bool cfg_loop_contains(const struct cfg_loop *loop, const struct cfg_node *node);
/* Negative if `a` should run first, so that paths through one function meet: what leads to a node comes
 * before it, and a loop's header after its body. */
int cfg_compare_progress(const struct cfg_node *a, const struct cfg_node *b);

struct cfg_query {
    const GArray *goals;     /* addresses */
    const GArray *obstacles; /* addresses that no way may cross; may be NULL */
    unsigned max_blocks, max_calls;
    bool is_cautious; /* an unresolved node is a goal too */
};

/* The owned set of the nodes from whose start a way leads to a goal. */
GHashTable *cfg_reaching(struct cfg *cfg, const struct cfg_query *query);
