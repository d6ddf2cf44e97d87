/* What the tests of techniques share. Their guests are the programs of tests/targets/lockstep. */
#pragma once

#include "tests/unit/library/fixture.h"

#define ROUNDS_FOLDER GUEST_SOURCES "/lockstep/"

int open_folder(void **unused);
int close_manager(void **unused);

/* Builds that program, with 8 symbolic bytes of input. The manager lasts until the next is opened. */
struct warren_manager *open_manager(const char *name, const struct warren_manager_options *options);
/* Consumes the technique. */
void install(struct warren_manager *manager, struct warren_technique *technique);

/* Such as "active=401013,syscall deadended=exit", in order of name. It lasts until the test ends. */
const char *places_in(struct warren_manager *manager, bool is_sorted);
/* Such as "active=2 deadended=1". */
const char *sizes_in(struct warren_manager *manager);
