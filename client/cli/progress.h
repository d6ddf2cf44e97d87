/* One line on stderr that is drawn again and again, if that is a terminal. */
#pragma once

#include "proto/wire.pb-c.h"

#include <stdbool.h>

enum { PROGRESS_MICROSECONDS = 200 * 1000 };

/* A zeroed struct has drawn nothing. */
struct progress {
    bool is_drawn;
    double seconds, rate; /* paths in a second, smoothed */
    uint64_t paths;
};

bool progress_is_wanted(void);
void progress_draw(struct progress *progress, const Pb__JobStatus *status, double seconds);
void progress_erase(struct progress *progress);
