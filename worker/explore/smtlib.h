#pragma once

#include "proto/job.pb-c.h"
#include "worker/state/state.h"

/* An owned SMT-LIB script that declares the state's variables, named after the inputs that they stand for,
 * and asserts its constraints. */
char *smtlib_of_state(const struct state *state, const Pb__JobSpec *spec);
