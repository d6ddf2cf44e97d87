/* The circuit of each operation but those on floats. A word is an array of literals, lowest bit first. */
#pragma once

#include "worker/solver/gates.h"
#include "worker/solver/range.h"

/* Fills `out` with the bits of a term that is not a variable, given those of its operands. */
void blast_node(struct gates *gates, const struct expr *term, const literal *const operands[3], literal *out);
/* Whether a word of at most 64 bits lies in the range. */
literal blast_within(struct gates *gates, const literal *word, unsigned width, struct range range);
