/* One question for the chain: can these atoms hold together, with each variable in its set?
 *
 * The variables start with the values of a model that satisfies all but the goal, and a link that answers SAT
 * leaves its own model in their place. Variable i is node i of the tape. */
#pragma once

#include "common/arena.h"
#include "worker/solver/atom.h"
#include "worker/solver/byteset.h"
#include "worker/solver/tape.h"

struct query_variable {
    const struct expr *term;
    struct byteset set;
    uint8_t value, first_value;
};

struct query_atom {
    struct atom atom;
    uint32_t node; /* of the subject */
};

/* Zeroed, it is empty. */
struct query {
    VECTOR(struct query_variable) variables;
    VECTOR(struct query_atom) atoms; /* those of the goal come first */
    struct tape tape;
    struct expr_memo indices; /* of variables */
    VECTOR(bool) blamed;      /* by node, for search.c */
    struct arena scratch;     /* for the links, until the next query */
    uint64_t movable_mask;    /* the variables that have a choice, as in `variable_mask` of a term */
    uint64_t random;
};

void query_release(struct query *query);
void query_clear(struct query *query);

/* NULL if the variable is not in the query. */
struct query_variable *query_find(const struct query *query, const struct expr *variable);
void query_add_variable(struct query *query, const struct expr *variable, struct byteset set, uint8_t value);
/* Lays out the tape, once every variable and atom is there. */
void query_compile(struct query *query);

/* Runs the tape on the variables' values, and says whether they are a model. */
bool query_holds(struct query *query);
/* Puts back the values that the variables had when the query was compiled. */
void query_restore(struct query *query);
static inline bool query_atom_holds(const struct query *query, const struct query_atom *atom) {
    return atom_accepts(atom->atom, *tape_value(&query->tape, atom->node));
}
/* Whether the atom says that its subject's operands are equal. */
static inline bool query_atom_equates(const struct query_atom *atom) {
    const struct expr *subject = atom->atom.subject;
    return subject->operation == OP_EQ && atom->atom.range.start && subject->operands[0]->width <= 64;
}
/* After tape_run_lanes: a bit for each lane in which every atom holds. If `is_ignored` is given, atoms on the
 * nodes that it marks do not count. */
unsigned query_lanes_hold(const struct query *query, const bool *is_ignored);
/* Repeatable: the sequence starts anew with each query. `limit` is not 0. */
uint32_t query_random(struct query *query, size_t limit);
