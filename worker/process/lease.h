/* A worker's side of the protocol that coordinator/schedule/scheduler.h describes: its turn, the grants that
 * it has not yet taken up, and the results that are on their way. It has no socket and no clock. */
#pragma once

#include "proto/wire.pb-c.h"

#include <glib.h>
#include <stdbool.h>

struct lease {
    Pb__Pulse pulse; /* what the worker would say now */
    uint64_t grants; /* received */
    uint64_t filed;  /* of pulse.results */
    Pb__Advice advice;
    GQueue pending; /* owned Pb__Grant * */
    bool is_void;   /* the turn is over, and nothing more of it counts */
};

/* The lease starts void. */
void lease_init(struct lease *lease, uint64_t worker);
void lease_clear(struct lease *lease);
void lease_begin_turn(struct lease *lease);
/* Takes a grant or a standing, and ignores other replies. */
void lease_receive(struct lease *lease, const Pb__Reply *reply);
