/* The stashes to which a technique on a worker may send a state that it cuts. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <string.h>

#define STASH_DROP "_DROP" /* the state is counted, and not kept */

/* The others say something of their states that is not true of a cut one. */
static inline bool stash_may_hold_cuts(const char *name) {
    static const char *const taken[] = {"active",  "found",   "avoid",   "deadended",
                                        "crashed", "errored", "surplus", NULL};
    return *name == '_' ? strcmp(name, STASH_DROP) == 0 : !g_strv_contains(taken, name);
}
