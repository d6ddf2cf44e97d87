/* What client/python needs beyond the public headers. It changes with the package, which carries the library.
 *
 * Claripy's expressions are made before there is a project, and serve any. So the package makes them in a
 * *bare* project, which has no program, and copies them into a real one when they first meet it. */
#pragma once

#include <warren/expr.h>

/* Only the constructors of expr.h, warren_project_unref and the calls here may be given it. */
struct warren_project *warren_binding_bare_project(void);
/* Reclaims the terms that no expression holds, and returns the number of expressions. */
size_t warren_binding_collect(struct warren_project *bare);

/* The same expression in another project. Symbols are matched by name, so a project's own inputs cannot go.
 */
struct warren_error *warren_binding_transfer(struct warren_expr **result, struct warren_project *to,
                                             struct warren_expr *expr);
/* Of a constant of any width, which is rounded up to bytes. */
struct warren_error *warren_binding_constant(struct warren_bytes *bytes, struct warren_expr *expr);
/* Of its deepest part. A constant or a symbolic byte has 1. */
size_t warren_binding_depth(const struct warren_expr *expr);

/* Whether warren_hook_options can name it as a `summary`. */
bool warren_binding_has_summary(const char *name);
/* The word in the register in which a function returns its result. */
struct warren_error *warren_binding_result(struct warren_expr **value, struct warren_state *state);
