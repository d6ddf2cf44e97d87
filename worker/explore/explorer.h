/* The engine as a worker uses it: holds some states of one job, explores below them, and reports.
 *
 * A *ticket* names a state that the store has and this explorer holds. Each report says which tickets are
 * used up and what replaces them, so that the store's states always cover every input exactly once. */
#pragma once

#include "common/arena.h"
#include "common/blob.h"
#include "proto/job.pb-c.h"
#include "proto/successors.pb-c.h"

#include <stdatomic.h>

/* On the submitting host: completes `spec` with the program at `path`, its libraries and the choice of libc,
 * and checks all that can be checked without running it. `sysroot` may be NULL. The files are added to
 * `blobs`, and what `spec` gains is allocated in `arena`. */
bool explorer_prepare(Pb__JobSpec *spec, const char *path, const char *sysroot, struct blob_set *blobs,
                      struct arena *arena, GError **error);

/* Adds an owned text for each place to find or avoid that seems to be inside an instruction. Such a place is
 * not refused, since a program may jump there. */
void explorer_doubt_places(GPtrArray *texts, const Pb__JobSpec *spec, struct blob_set *blobs);

struct explorer;

/* Borrows `spec` and `blobs`, which must outlive it. */
struct explorer *explorer_new(const Pb__JobSpec *spec, struct blob_set *blobs, GError **error);
void explorer_free(struct explorer *explorer);

/* Takes a leased state and returns its ticket, which is never 0. An empty record is the job's first state.
 * A record that cannot be read becomes an errored successor, unless the cause is ERROR_SYSTEM from fetching
 * a blob: then the result is 0, and the state is not held. */
uint64_t explorer_adopt(struct explorer *explorer, const uint8_t *record, size_t size, GError **error);
/* The active states that it holds, reported or not. */
size_t explorer_backlog(const struct explorer *explorer);

struct budget {
    int64_t microseconds;
    uint64_t finds;          /* stop after this many; 0 for no limit */
    uint64_t blocks;         /* for each state; 0 for no limit. One block is angr's step */
    size_t memory;           /* bytes of states and expressions to stay within; 0 for no limit */
    const atomic_bool *stop; /* if not NULL, another thread or a signal handler may end the run early */
    atomic_bool *progress;   /* if not NULL, it is set at each step, and often during a query */
};

/* Explores until the budget is spent, a report is due for its size, or nothing is left. A hard solver query
 * may outlast the time, but not `stop`. Returns whether a report is due, for its finds or its size. */
bool explorer_run(struct explorer *explorer, const struct budget *budget);

/* Everything since the last report, borrowed until the next call of any function here. At most `keep` active
 * states stay held, fewer if memory is short. */
const Pb__SimSuccessors *explorer_report(struct explorer *explorer, size_t keep);

/* Owned text for people on a stored state: registers, disassembly, backtrace, constraints, input, output. */
char *explorer_describe(struct explorer *explorer, const uint8_t *record, size_t size, GError **error);
