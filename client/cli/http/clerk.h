/* The one thread through which HTTP reaches the coordinator, as a client like any other. It takes a sample
 * each second, and between samples answers questions one at a time. So however many requests come, the
 * coordinator has at most one of them before it, and those that carry no token cost it nothing. */
#pragma once

#include "client/lib/client.h"

#include <jansson.h>

struct question {
    char *path; /* and `limit`, as for api_answer */
    uint64_t limit;
    /* Called once, on the clerk's thread, when one of the two below is set. They are then the asker's. */
    void (*on_answer)(struct question *question);
    json_t *answer;
    GError *error;
};

struct clerk;

/* Jobs' histories are kept in the file `history`, unless that is NULL. */
struct clerk *clerk_start(struct server *server, const char *history, GError **error);
/* When it returns, every question has been answered, and later ones are refused. */
void clerk_stop(struct clerk *clerk);
void clerk_free(struct clerk *clerk);

/* Any thread may call the rest. A question that is refused is answered at once, on the caller's thread. */
void clerk_ask(struct clerk *clerk, struct question *question);
/* Owned; NULL before the first sample. */
GBytes *clerk_metrics(struct clerk *clerk);
/* The microseconds for which the coordinator has owed an answer to a sample. */
int64_t clerk_overdue(struct clerk *clerk);
