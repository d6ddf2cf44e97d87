/* What a job finds and avoids. */
#pragma once

#include "worker/engine/engine.h"

enum match { MATCH_NONE, MATCH_FIND, MATCH_AVOID };

struct targets;

/* Reads the job's WHEREs. Their conditions share the steering's symbols, and live as long as it does. */
struct targets *targets_new(const Pb__JobSpec *spec, struct steering *steering, GError **error);
void targets_free(struct targets *targets);
void targets_add_stops(const struct targets *targets, struct engine *engine);

/* What the running state has reached. If only some of its inputs have, the rest fork off. A state that matches
 * is left so that it would match again. */
enum match targets_check(const struct targets *targets, struct engine *engine);
