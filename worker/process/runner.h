/* Drives an explorer under a lease: takes up grants, explores in short slices, and decides when to report and
 * how much to keep. It reaches the coordinator and the clock only through its port. */
#pragma once

#include "common/blob.h"
#include "worker/process/lease.h"

#include <stdatomic.h>

struct explorer;
/* Loads the plugins of the explorer's job from `folder`, which may be NULL. They go when the explorer does.
 */
typedef bool plugin_loader(struct explorer *explorer, const char *folder, GError **error);

struct runner_port {
    void *context;
    int64_t (*now)(void *context);
    bool (*send)(void *context, const Pb__Request *request, GError **error);
    /* ERROR_SYSTEM means that the lease has become void. Called between `step_out` and `step_in`. */
    GBytes *(*fetch)(void *context, uint64_t job, const struct blob_id *id, GError **error);
    /* Around work that may take long. In between the runner leaves the lease alone, so another thread can
     * keep it alive. */
    void (*step_out)(void *context);
    void (*step_in)(void *context);
    const atomic_bool *stop;     /* ends such work early; may be NULL */
    plugin_loader *load_plugins; /* may be NULL if no job has any */
    const char *plugin_folder;
    atomic_bool *progress; /* as in struct budget */
};

struct runner;

/* Borrows `lease`. `memory` is the process's limit in bytes. */
struct runner *runner_new(struct lease *lease, struct runner_port port, size_t memory);
void runner_free(struct runner *runner);
/* Does a slice of work. False if there is none until the lease hears something. */
bool runner_step(struct runner *runner);
/* Reports what it has done, and tells the coordinator to take back the rest. */
void runner_leave(struct runner *runner);
