/* A job's results in the formats of other tools. */
#pragma once

#include "client/cli/options.h"
#include "client/lib/client.h"

/* What to write, and of which states. */
struct export_request {
    const char *format, *path;  /* a path of - is stdout */
    const char *const *stashes; /* ending with NULL; NULL for the format's usual ones */
    uint64_t state;             /* if not 0, just this one */
    int interrupt;              /* a descriptor that can end a long export, or -1 */
};

/* Whether there is such a format. */
bool export_check_format(const char *format, GError **error);
/* Refuses what is bound to fail, so that this can be known before the job runs. */
bool export_check(struct export_request request, const Pb__JobSpec *spec, struct blob_set *blobs,
                  const struct options *options, GError **error);
/* Of `options`, it heeds --limit, --plugins and --corpus-of. */
bool export_write(struct export_request request, struct client *client, uint64_t job, const Pb__JobSpec *spec,
                  const struct options *options, GError **error);
