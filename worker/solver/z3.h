/* Our terms as Z3's, with the same meaning for every operation, NaN payloads included. */
#pragma once

#include "worker/expr/expr.h"

#include <z3.h>

/* A reference-counted Z3 context, and the ASTs made in it since the last clear. It takes 10 ms to make. */
struct z3_terms;

struct z3_terms *z3_terms_new(void);
void z3_terms_free(struct z3_terms *terms);
/* Borrowed. Misuse of it aborts. */
Z3_context z3_terms_context(const struct z3_terms *terms);
/* Ends every AST that was returned. Call it after a sweep, and before turning to another pool. */
void z3_terms_clear(struct z3_terms *terms);

/* Keeps an AST of the caller's own alive until the next clear, and returns it. */
Z3_ast z3_keep(struct z3_terms *terms, Z3_ast ast);
/* A bit-vector of the term's width. */
Z3_ast z3_translate(struct z3_terms *terms, const struct expr *term);
/* The formula that a term of width 1 is 1. */
Z3_ast z3_holds(struct z3_terms *terms, const struct expr *condition);
Z3_ast z3_variable(struct z3_terms *terms, uint32_t number);
Z3_ast z3_number(struct z3_terms *terms, unsigned width, uint64_t bits);
