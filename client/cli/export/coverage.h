/* The files of block and line coverage. */
#pragma once

#include "worker/explore/rerun.h"

typedef void coverage_format(GString *out, const struct module_coverage *modules, size_t count);

coverage_format drcov_append; /* DynamoRIO's log, version 2 */
coverage_format lcov_append;  /* a tracefile, for the modules that have DWARF */

bool lcov_has_lines(const struct blob *blob);
