/* Which option would help a job that was slow, incomplete or fruitless. */
#pragma once

#include "client/cli/report.h"

/* An owned array of sentences, often empty. */
GPtrArray *advice_for(const struct report *report, bool is_slow);
/* Whether the crashes of a search that found nothing are likely to come from how it was set up. */
bool advice_suspects_crashes(const struct report *report);
