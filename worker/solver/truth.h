/* Truth tables: a term over one variable is settled by trying all 256 values. */
#pragma once

#include "worker/solver/atom.h"
#include "worker/solver/byteset.h"
#include "worker/solver/tape.h"

/* Zeroed, it is ready. */
struct truth_tables {
    struct truth_entry *entries;
    const struct expr *tabulated; /* the term whose values follow */
    uint64_t values[BYTESET_END];
    struct tape tape;
};

void truth_release(struct truth_tables *tables);
void truth_forget(struct truth_tables *tables);

/* The term's value for each value of its variable, borrowed until the next call. At most 64 bits. */
const uint64_t *truth_values(struct truth_tables *tables, const struct expr *term);
/* The values of the atom's one variable for which it holds. */
struct byteset truth_table(struct truth_tables *tables, struct atom atom);
