/* Inside a path. It holds when each variable is in its set and each constraint holds; its facts follow from
 * those. Its model satisfies all of that, even while a further condition is pending. */
#pragma once

#include "worker/solver/chain.h"
#include "worker/solver/path.h"
#include "worker/solver/trie.h"

/* A variable's part in a constraint. A variable's uses form a list, newest first. */
struct use {
    const struct expr *variable;
    struct constraint *constraint;
    const struct use *previous;
};

/* An atom over several variables. Paths share the older end of the list, which owns every use in it. */
struct constraint {
    struct atom atom;
    struct constraint *previous;
    uint64_t marked, sliced; /* stamps */
    uint32_t references, depth, use_count;
    struct use uses[];
};

struct variable {
    struct byteset set;
    const struct use *uses;
    uint8_t value;
};

/* Variables declared alike. The run lasts until the next one. */
struct run {
    struct variable initial;
    uint32_t first;
};

struct path {
    struct solver *solver;
    struct trie *runs;      /* struct run, by position */
    struct trie *variables; /* struct variable, by number: those that have left their initial state */
    struct trie *facts;     /* struct atom, by the id of its subject */
    struct constraint *constraints;
    const struct expr *pending;
    uint32_t run_count, variable_count;
    uint64_t condition_count;
    uint64_t known_mask; /* the variables of which anything is known, as in `variable_mask` of a term */
    /* Names for caches. Paths with one `model` have the same values. A `line` is one path, which only ever
     * narrows, and its `version` moves on when it learns something. */
    uint64_t model, line, version;
};

/* Borrowed until the path changes. */
const struct variable *path_variable(const struct path *path, uint32_t number);
const struct run *path_run_of(const struct path *path, uint32_t number);
void path_set_variable(struct path *path, uint32_t number, struct variable variable);
void path_add_run(struct path *path, uint32_t count, struct byteset set, uint8_t value);

/* The range that the facts give to a term of at most 64 bits. */
struct range path_known_range(const struct path *path, const struct expr *term);
/* What the facts, or the set of its one variable, say of an atom. */
enum atom_truth path_knows(const struct path *path, struct atom atom);
/* Narrows the path by an atom that its model satisfies. */
void path_assume(struct path *path, struct atom atom);
/* The same for the value of a condition, which path_simplify knows from then on. */
void path_take_branch(struct path *path, const struct expr *condition, bool value);
/* Only the last part of that, for a condition whose value the path implies. */
void path_remember(struct path *path, const struct expr *condition, bool value);
void constraint_release(struct constraint *constraint);
struct expr_evaluator *path_evaluator(const struct path *path);

/* Whether some input of the path satisfies `goal`. After SAT, path_adopt_model gives those values to the path
 * or to a copy of it. */
enum solver_answer path_query(const struct path *path, struct atom goal, unsigned effort);
void path_adopt_model(struct path *path);
