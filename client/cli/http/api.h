/* The read-only JSON API. docs/monitoring.md lists its paths. */
#pragma once

#include "client/cli/http/samples.h"

#define API_PREFIX "/api/"

struct api {
    struct client *client;
    struct samples *samples;
    int interrupt;
};

/* An owned answer to the URL API_PREFIX + `path`. With ERROR_INPUT there is no such thing. `limit` is the
 * most items wanted in a list; 0 if the request does not say. */
json_t *api_answer(const struct api *api, const char *path, uint64_t limit, GError **error);
