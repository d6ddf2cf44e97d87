/* Exploration techniques: code that has a say in how a manager steps.
 *
 * Each round asks `complete` and then calls `step`, which for each state calls `filter`, `selector`,
 * `step_state` and `successors`. All but `setup` and `complete` nest: the newest technique's hook is called,
 * and reaches the older ones, and at last the manager's own code with the user's callbacks, only by calling
 * the manager's function of the same name. It may pass on changed options. */
#pragma once

#include <warren/manager.h>

/* Where the results of one state's step go: a list for each stash. */
struct warren_buckets;

struct warren_buckets *warren_buckets_new(void);
void warren_buckets_free(struct warren_buckets *buckets);
/* The list for a stash, which is made if need be, and is borrowed. NULL names the step's target stash. */
struct warren_state_list *warren_buckets_get(struct warren_buckets *buckets, const char *stash);
/* The stashes other than the target that have a list; NULL past the last. */
const char *warren_buckets_name(const struct warren_buckets *buckets, size_t index);

/* Any hook may be NULL. A hook's `options` are never NULL, have every field of this release, and name both
 * stashes. */
struct warren_technique_options {
    size_t size;
    const char *name; /* for messages */

    warren_manager_action *setup;
    warren_manager_test *complete;
    struct warren_error *(*step)(void *context, struct warren_manager *manager,
                                 const struct warren_step_options *options);
    struct warren_error *(*filter)(struct warren_filing *filing, void *context,
                                   struct warren_manager *manager, struct warren_state *state,
                                   const struct warren_step_options *options);
    struct warren_error *(*selector)(bool *selected, void *context, struct warren_manager *manager,
                                     struct warren_state *state, const struct warren_step_options *options);
    struct warren_error *(*step_state)(struct warren_buckets *buckets, void *context,
                                       struct warren_manager *manager, struct warren_state *state,
                                       const struct warren_step_options *options);
    struct warren_error *(*successors)(struct warren_successors **successors, void *context,
                                       struct warren_manager *manager, struct warren_state *state,
                                       const struct warren_step_options *options);

    /* What does its work in a search at full speed, as for --technique: "dfs", or "" if nothing need. While
     * any technique has NULL here, the manager runs in lockstep; otherwise `run` and `explore` need not call
     * the hooks above. */
    const char *on_workers;
    /* Asked about every 20 ms in such a search. True halts it for one round in lockstep. May be NULL. */
    bool (*needs_round)(void *context);

    void *context;
    warren_release *release;
};

struct warren_error *warren_technique_new(struct warren_technique **technique,
                                          const struct warren_technique_options *options);
struct warren_technique *warren_technique_ref(struct warren_technique *technique);
void warren_technique_unref(struct warren_technique *technique);
const char *warren_technique_name(const struct warren_technique *technique);
void *warren_technique_context(const struct warren_technique *technique);

/* The technique that warren_manager_explore installs, but `num_find` counts all that the stash holds, and
 * `run` is not read. The conditions' contexts must outlive it. */
struct warren_error *warren_technique_explorer(struct warren_technique **technique,
                                               const struct warren_explore_options *options);

/* Calls its `setup`, and keeps a reference. A hook may add and remove techniques. */
struct warren_error *warren_manager_use_technique(struct warren_manager *manager,
                                                  struct warren_technique *technique);
/* States that it has parked stay where they are. */
struct warren_error *warren_manager_remove_technique(struct warren_manager *manager,
                                                     struct warren_technique *technique);
/* The oldest first; NULL past the last. */
struct warren_technique *warren_manager_technique(const struct warren_manager *manager, size_t index);

/* False if no technique has a `complete`; otherwise their answers, folded by the completion mode. */
struct warren_error *warren_manager_complete(bool *complete, struct warren_manager *manager);

/* The parts of warren_manager_step. `options` may be NULL. */
struct warren_error *warren_manager_filter(struct warren_filing *filing, struct warren_manager *manager,
                                           struct warren_state *state,
                                           const struct warren_step_options *options);
struct warren_error *warren_manager_selector(bool *selected, struct warren_manager *manager,
                                             struct warren_state *state,
                                             const struct warren_step_options *options);
/* Adds to `buckets`. A failure that the manager is resilient to is an error record, and adds nothing. */
struct warren_error *warren_manager_step_state(struct warren_buckets *buckets, struct warren_manager *manager,
                                               struct warren_state *state,
                                               const struct warren_step_options *options);
struct warren_error *warren_manager_successors(struct warren_successors **successors,
                                               struct warren_manager *manager, struct warren_state *state,
                                               const struct warren_step_options *options);
