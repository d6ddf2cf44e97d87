/* The solver's form of a condition: a term, the subject, lies in a range.
 *
 * `x + 1 < 10`, `x != 4` and `(int)x >= -3` all have the subject x, so what is known of one bears on the
 * others. A condition with no constant side is its own subject, in the range {0} or {1}. */
#pragma once

#include "worker/expr/walk.h"
#include "worker/solver/range.h"
#include "worker/solver/vector.h"

struct atom {
    const struct expr *subject; /* at most 64 bits wide */
    struct range range;
};

enum atom_truth { ATOM_FALSE, ATOM_TRUE, ATOM_OPEN };

typedef VECTOR(struct atom) atom_vector;

static inline struct atom atom_equal(const struct expr *subject, uint64_t value) {
    return (struct atom){subject, {value, 0}};
}
static inline uint64_t atom_mask(struct atom atom) { return bits_mask(atom.subject->width); }
static inline bool atom_accepts(struct atom atom, uint64_t value) {
    return range_has(atom.range, value, atom_mask(atom));
}
static inline bool atom_same(struct atom a, struct atom b) {
    return a.subject == b.subject && a.range.start == b.range.start && a.range.span == b.range.span;
}
/* Its upper bits are the well-mixed ones. */
static inline uint64_t atom_hash(struct atom atom) {
    return (atom.subject->hash + atom.range.start * 0x10001 + atom.range.span) * UINT64_C(0x9e3779b97f4a7c15);
}
/* For an atom whose range is not full. */
static inline struct atom atom_negated(struct atom atom) {
    return (struct atom){atom.subject, range_complement(atom.range, atom_mask(atom))};
}
/* What follows if the subject is known to lie in `known`. */
static inline enum atom_truth atom_decide(struct atom atom, struct range known) {
    if (range_within(known, atom.range, atom_mask(atom))) return ATOM_TRUE;
    return range_within(known, atom_negated(atom).range, atom_mask(atom)) ? ATOM_FALSE : ATOM_OPEN;
}

/* Moves the range as far down the subject as it will go. If OPEN, `*atom` means what it did. */
enum atom_truth atom_reduce(struct atom *atom);
/* The atom as a term of width 1. */
const struct expr *atom_term(struct expr_pool *pool, struct atom atom);

/* Breaks conjunctions apart. Zeroed but for its pool, it is ready. */
struct atom_splitter {
    struct expr_pool *pool;
    atom_vector parts, waiting;
    struct expr_memo values;
};

/* Leaves in `parts` reduced atoms that together mean `atom`; false if it can never hold. */
bool atom_split(struct atom_splitter *splitter, struct atom atom);
void atom_splitter_release(struct atom_splitter *splitter);
