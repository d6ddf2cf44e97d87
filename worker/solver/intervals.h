/* Ranges of terms from the ranges of their operands. */
#pragma once

#include "worker/solver/range.h"
#include "worker/solver/tape.h"

/* A range that holds the value of a node of at most 64 bits, given those of the nodes before it. */
struct range intervals_of_node(const struct tape_node *node, const struct range *ranges);
