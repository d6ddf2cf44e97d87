/* Which option would help a job that was slow, incomplete or fruitless. */
#pragma once

#include "client/cli/report.h"

/* An owned array of sentences, often empty. */
GPtrArray *advice_for(const struct report *report, bool is_slow);
