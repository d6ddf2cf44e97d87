/* Named quantities over time, in bounded memory. When it is full, every other point is dropped and points
 * come half as often, so it always spans the whole time evenly. */
#pragma once

#include <jansson.h>
#include <stdint.h>

enum { HISTORY_POINTS = 512, HISTORY_SERIES = 24 };

struct history;

struct history *history_new(void);
/* Accepts NULL. */
void history_free(struct history *history);

/* Begins a point at that time, in which every quantity is 0, and drops any later ones. The latest point is
 * always kept. */
void history_advance(struct history *history, int64_t milliseconds);
/* In the latest point. Names beyond the first HISTORY_SERIES are ignored. */
void history_set(struct history *history, const char *name, uint64_t value);

/* Owned: {"milliseconds": [...], "series": {NAME: [...]}}. Accepts NULL. */
json_t *history_to_json(const struct history *history);
/* Takes what it can of any value. */
struct history *history_from_json(json_t *value);
