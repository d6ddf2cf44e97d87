/* Ranges of terms from the ranges of their operands. */
#pragma once

#include "worker/solver/query.h"

/* A range that holds the value of a node of at most 64 bits, given those of the nodes before it. */
struct range intervals_of_node(const struct tape_node *node, const struct range *ranges);
/* The range of each node while the variables keep to their sets, in the query's scratch arena. `with_atoms`
 * narrows those to where the atoms hold, and gives NULL if that is nowhere. */
const struct range *intervals_of_query(struct query *query, bool with_atoms);
