/* A control-flow graph with its loops, for warren_manager_explore and the stock techniques.
 *
 * A recovered graph covers the executable. `explore` uses it only to choose states for a proof that they
 * cannot reach a find, so an edge that it lacks loses no path. A given graph is taken at its word, except at
 * its unresolved nodes, and is listed in `assumes`. */
#pragma once

#include <warren/project.h>

struct warren_cfg;

struct warren_error *warren_project_cfg(struct warren_cfg **cfg, struct warren_project *project);
/* An empty graph, to be given. A technique takes a copy of it. */
struct warren_error *warren_cfg_new(struct warren_cfg **cfg, struct warren_project *project);
struct warren_cfg *warren_cfg_ref(struct warren_cfg *cfg);
void warren_cfg_unref(struct warren_cfg *cfg);

/* These two add the nodes that they name, and are for a given graph alone. A node that only ends edges is
 * unresolved. Calls and returns are edges too. */
struct warren_error *warren_cfg_add_edge(struct warren_cfg *cfg, uint64_t from, uint64_t to);
/* Says whether the node may go on elsewhere than its edges do. */
struct warren_error *warren_cfg_add_node(struct warren_cfg *cfg, uint64_t address, bool is_unresolved);

/* A block that is entered only at its start. */
struct warren_cfg_node {
    uint64_t address;
    size_t size;       /* 0 in a given graph */
    uint64_t function; /* the entry of the one that it is in */
    uint64_t callee;   /* of a direct call; otherwise 0 */
    bool is_call, is_return, is_unresolved;
    /* After a call, where that returns. Of an unresolved switch, the cases that could be guessed. */
    const uint64_t *successors;
    size_t successor_count;
};

struct warren_loop {
    uint64_t header, function;
    uint64_t outer; /* the header of the loop around it, or 0 */
    const uint64_t *body, *exits;
    size_t body_count, exit_count;
};

/* Each is one allocation, for warren_free. Nodes rise by address, and outer loops come before inner ones. */
struct warren_error *warren_cfg_nodes(struct warren_cfg_node **nodes, size_t *count, struct warren_cfg *cfg);
struct warren_error *warren_cfg_loops(struct warren_loop **loops, size_t *count, struct warren_cfg *cfg);
