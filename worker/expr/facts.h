/* Derives a node's known bits and bounds from those of its operands. */
#pragma once

#include "worker/expr/expr.h"

/* What the entries of a table have in common. */
struct table_facts {
    uint64_t zeros, ones, low, high;
};

struct table_facts facts_of_table(const struct expr_table *table);

void facts_derive(struct expr *node);
void facts_derive_select(struct expr *node, const struct table_facts *table);

/* The fewest bits that hold every value of a term of any width, as far as its facts tell. */
unsigned facts_unsigned_bits(const struct expr *term);
unsigned facts_signed_bits(const struct expr *term);
/* The width from which a ZEXT or SEXT node or a constant is `extension`; otherwise the term's own. */
unsigned facts_extended_from(const struct expr *term, enum operation extension);
