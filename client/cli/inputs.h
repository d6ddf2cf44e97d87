/* The lines of --inputs and of `export`: one JSON object for each state that has an input. */
#pragma once

#include "client/lib/client.h"

#include <stdio.h>

/* The stashes that hold a job's results, ending with NULL: its finds or, with no target, its finished paths.
 */
const char *const *inputs_result_stashes(const Pb__JobSpec *spec);

/* Appends the object for a state that has an outcome. */
void inputs_append(GString *out, const struct client_state *state, const char *stash);

struct inputs_file;

/* Opens `path`, where - is stdout. What it holds stays until inputs_write has something to put in its place.
 * The descriptor `interrupt`, unless -1, can end a long write. */
struct inputs_file *inputs_open(const char *path, int interrupt, GError **error);
/* Whether it can be written while a job runs: a pipe could hold the writer up for ever. */
bool inputs_can_lead(const struct inputs_file *file);
/* Writes some more of `stash`, which must then be the first that inputs_write is given. It is never
 * interrupted. */
bool inputs_lead(struct inputs_file *file, struct client *client, uint64_t job, const char *stash,
                 GError **error);
/* The first `limit` states (0 for all) of each of `stashes`, which end with NULL. */
bool inputs_write(struct inputs_file *file, struct client *client, uint64_t job, const char *const *stashes,
                  uint64_t limit, GError **error);
/* Accepts NULL. */
void inputs_close(struct inputs_file *file);
