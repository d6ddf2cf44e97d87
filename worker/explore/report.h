/* Builds the SimSuccessors message: what has become of the states that an explorer holds. */
#pragma once

#include "proto/successors.pb-c.h"
#include "worker/explore/plan.h"
#include "worker/state/codec.h"

struct report;

/* Borrows all three. */
struct report *report_new(const struct plan *plan, struct engine *engine, struct state_codec *codec);
void report_free(struct report *report);
/* The bytes that the next message holds so far. */
size_t report_size(const struct report *report);

/* The store has the entry's record, whose blobs are `citations`. */
void report_hold(struct report *report, struct entry *entry, const GArray *citations);
/* The entry's ticket is used up, or handed back. */
void report_consume(struct report *report, struct entry *entry);
void report_return(struct report *report, struct entry *entry);
/* Files an active state. With a ticket, the explorer goes on holding it. The result is borrowed. */
Pb__Successor *report_active(struct report *report, struct entry *entry, uint32_t rank);
/* Files the driver's running state, which has finished. `reason` may be NULL. So may `stash`, which is
 * where a cut state goes. */
void report_finished(struct report *report, Pb__Category category, const char *reason, const char *stash);
/* Files an error record for what cannot run: a record that cannot be read, or else a state without a model.
 */
void report_stuck(struct report *report, const struct state *state, ProtobufCBinaryData record,
                  const char *reason);

/* Charges the running state's step at `address`. */
void report_cost(struct report *report, uint64_t address, uint64_t forks, uint64_t solver_nanoseconds);
/* `name` must be static. */
void report_total(struct report *report, const char *name, uint64_t total);

/* The message is borrowed until the next call of any function here. */
const Pb__SimSuccessors *report_finish(struct report *report);
