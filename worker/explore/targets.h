/* What a job finds and avoids. */
#pragma once

#include "worker/engine/engine.h"

enum match { MATCH_NONE, MATCH_FIND, MATCH_AVOID };

struct targets;

/* Reads the job's WHEREs. Their conditions share the steering's symbols, and live as long as it does. */
struct targets *targets_new(const Pb__JobSpec *spec, struct steering *steering, GError **error);
void targets_free(struct targets *targets);
/* Owned addresses. Of finds, all; or NULL if one is no place. Of avoids, those without a condition. */
GArray *targets_places(const struct targets *targets, enum match match);
void targets_add_stops(const struct targets *targets, struct engine *engine);
/* Appends those stops to an array of uint64_t. */
void targets_list_stops(const struct targets *targets, GArray *stops);

/* What a WHERE of the form plugin:NAME stands for. */
struct predicate {
    struct value (*test)(struct machine *machine,
                         const struct predicate *predicate); /* gives a truth value */
    const uint64_t *addresses; /* where it is asked; with none, after every block */
    size_t address_count;
};
/* One find, whose addresses the caller must make stops. Borrows the predicate. */
struct targets *targets_of_predicate(const struct predicate *predicate);
/* The result is borrowed, or NULL. */
typedef const struct predicate *predicate_finder(void *context, const char *name);
/* To be called before the first step. Returns NULL, or a name that was not found. */
const char *targets_bind(struct targets *targets, struct engine *engine, predicate_finder *find,
                         void *context);
bool targets_have_predicates(const struct targets *targets);
/* Whether they must be checked after every block. */
bool targets_watch_blocks(const struct targets *targets);

/* What the running state has reached. If only some of its inputs have, the rest fork off. A state that
 * matches is left so that it would match again. */
enum match targets_check(const struct targets *targets, struct engine *engine);
/* While it is set, only the finds are checked. */
void targets_ignore_avoids(struct targets *targets, bool ignores);
