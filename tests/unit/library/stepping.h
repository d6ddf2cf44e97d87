/* What the tests of the engines share. Their guest is tests/targets/stepped.c. */
#pragma once

#include "tests/unit/library/fixture.h"

#define PARAMETERS(...) (&(struct warren_step_parameters){sizeof(struct warren_step_parameters), __VA_ARGS__})
#define STEPPING_TEST(name) cmocka_unit_test_setup_teardown(name, open_stepping, close_stepping)

int open_stepping(void **unused);
int close_stepping(void **unused);
/* Makes the project anew, for another processor. */
void open_built_by(const char *compiler);

/* All results are kept until the test ends. Arguments may be NULL. */
struct warren_state *calling(const char *function, struct warren_expr *first, struct warren_expr *second);
struct warren_state *with_option(struct warren_state *state, const char *option);
struct warren_successors *stepped(struct warren_state *state,
                                  const struct warren_step_parameters *parameters);
struct warren_error *step_error(struct warren_state *state, const struct warren_step_parameters *parameters);
struct warren_state *flat(struct warren_successors *successors, size_t index);
/* The only flat successor. */
struct warren_state *next(struct warren_state *state, const struct warren_step_parameters *parameters);
/* The end of a path that does not fork. */
struct warren_state *finished(struct warren_state *state);

uint64_t address_of(struct warren_state *state);
uint64_t eax(struct warren_state *state);
/* The sizes of the five lists, such as "2 2 0 0 2". */
const char *sizes(struct warren_successors *successors);

/* How every path from there ends, in a fixed order, and how many steps that took. `steps` may be NULL. */
const char *endings(struct warren_state *start, const struct warren_step_parameters *parameters,
                    size_t *steps);
/* The same by the workers' engine. */
const char *endings_at_full_speed(struct warren_state *start);
