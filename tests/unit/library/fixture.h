/* What the tests of the public API share. A program sets `the.source`, and runs its tests between build_guest
 * and remove_guest. */
#pragma once

#include "client/lib/api/handles.h"

#include <setjmp.h>

#include <cmocka.h>

/* What one test has made, so that it can nest calls. */
extern struct fixture {
    const char *source;
    char *folder, *program;
    struct warren_project *project;
    GPtrArray *exprs, *states, *memory;
    struct warren_expr *expr; /* outputs on their way to `keep` */
    struct warren_state *state;
} the;

#define OK(call) check_error(call, WARREN_OK, "", __LINE__)
#define FAILS(code, text, call) check_error(call, WARREN_ERROR_##code, text, __LINE__)
#define EXPR(function, ...) keep_expr(warren_##function(&the.expr, __VA_ARGS__), __LINE__)
#define STATE(function, ...) keep_state(warren_##function(&the.state, __VA_ARGS__), __LINE__)
#define OPTIONS(kind, ...) \
    (&(struct warren_##kind##_options){sizeof(struct warren_##kind##_options), __VA_ARGS__})
#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})

void check_error(struct warren_error *error, enum warren_code code, const char *text, int line);
void *keep(GPtrArray *list, void *item);
struct warren_expr *keep_expr(struct warren_error *error, int line);
struct warren_state *keep_state(struct warren_error *error, int line);
struct warren_expr *bvv(uint64_t value, size_t width);
struct warren_expr *bvs(const char *name, size_t width);
struct warren_expr *text_of(const char *text);
struct warren_expr *with(struct warren_expr *a, enum warren_binary operation, uint64_t b);
struct warren_expr *equal(struct warren_expr *a, struct warren_expr *b);
struct warren_state *entry(void);
struct warren_expr *reg(struct warren_state *state, const char *name);
uint64_t number(struct warren_expr *constant);
uint64_t only(struct warren_state *state, struct warren_expr *expr, struct warren_expr *extra);
bool admits(struct warren_state *state, struct warren_expr *extra);
uint64_t symbol(const char *name);
const char *dumps(struct warren_state *state, int descriptor);
int close_project(void **unused);
int compile(const char *program, const char *compiler);
void open_with(const struct warren_project_options *options);
bool assumes(struct warren_state *state, const char *text);
int build_guest(void **unused);
int remove_guest(void **unused);
