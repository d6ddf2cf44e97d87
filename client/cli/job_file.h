/* A file of jobs: each line is what `warren submit` takes, quoted as in a shell but with nothing expanded.
 * Blank lines and comments are skipped, and a backslash at the end of a line continues it. */
#pragma once

#include "common/error.h"

enum { JOB_FILE_LIMIT = 16 << 20 };

/* `words` ends with NULL, and is borrowed for the call. False, with an error, ends the walk. */
typedef bool job_file_visitor(void *context, char *const *words, GError **error);

/* An error starts with `path` and the number of the line. A file without a job is an error. */
bool job_file_each(GBytes *contents, const char *path, job_file_visitor *visit, void *context,
                   GError **error);
