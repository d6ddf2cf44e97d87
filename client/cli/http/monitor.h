/* --http: health checks, metrics, the API and the dashboard, for a coordinator in this process.
 *
 *   browser, Prometheus --> routes (libmicrohttpd's thread) --> clerk (its own thread) --> coordinator
 */
#pragma once

#include "client/cli/options.h"
#include "client/lib/client.h"

struct monitor;

/* Checks the options, and opens nothing. Without --http, `*monitor` is NULL. */
bool monitor_new(struct monitor **monitor, const struct options *options, GError **error);
/* Listens, and logs where. If the options gave no token, one is kept in `folder`, or with NULL shown in the
 * log.
 */
bool monitor_start(struct monitor *monitor, struct server *server, const char *folder, const struct log *log,
                   GError **error);
/* If a dashboard is open, flushes the results and waits for long enough that it sees how things have ended.
 */
void monitor_linger(const struct monitor *monitor);
/* Accepts NULL. It must come before the server is closed. */
void monitor_free(struct monitor *monitor);
