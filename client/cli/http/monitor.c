#include "client/cli/http/monitor.h"

#include "client/cli/http/routes.h"
#include "client/cli/http/token.h"
#include "common/transport/endpoint.h"

#include <string.h>
#include <sys/socket.h>

enum {
    CONNECTION_LIMIT = 512,
    CLOSING_CONNECTIONS = 64, /* room for those that have been told to go */
    CONNECTIONS_PER_ADDRESS = 64,
    HEADER_BYTES = 32 << 10,
    IDLE_SECONDS = 10,
};

/* The page asks each second, about a sample that is up to a second old. */
#define LINGER (3 * G_TIME_SPAN_SECOND)
#define SCHEME "tcp://"
#define TOKEN_FILE "http-token"
#define HISTORY_FILE "http-history"

struct monitor {
    char *endpoint, *history;
    struct routes routes;
    struct MHD_Daemon *daemon;
    GQueue connections; /* the oldest first; the daemon's thread's own */
};

static bool configure(struct monitor *monitor, const struct options *options, GError **error) {
    if (!endpoint_check(monitor->endpoint, NULL) || strchr(options->http, '/'))
        return error_set(error, ERROR_INPUT, "--http '%s': expected HOST:PORT, such as 127.0.0.1:7171",
                         options->http);
    return !options->http_token_file || (monitor->routes.token = token_read(options->http_token_file, error));
}

bool monitor_new(struct monitor **monitor, const struct options *options, GError **error) {
    *monitor = NULL;
    if (!options->http)
        return !options->http_token_file || error_set(error, ERROR_INPUT, "--http-token-file needs --http");
    *monitor = g_new0(struct monitor, 1);
    (*monitor)->endpoint = g_strconcat(SCHEME, options->http, NULL);
    if (options->store) (*monitor)->history = g_build_filename(options->store, HISTORY_FILE, NULL);
    if (configure(*monitor, options, error)) return true;
    monitor_free(g_steal_pointer(monitor));
    return false;
}

/* Returns owned text to follow the URL in the log. A coordinator's log is often read by many, so it gets no
 * token. */
static char *settle_token(struct routes *routes, const char *folder, GError **error) {
    if (routes->token) return g_strdup("");
    if (!folder) return g_strconcat("#token=", routes->token = token_new(), NULL);
    g_autofree char *path = g_build_filename(folder, TOKEN_FILE, NULL);
    routes->token = token_keep(path, error);
    return routes->token ? g_strconcat(" and its token is in ", path, NULL) : NULL;
}

/* The oldest makes way for a new one. Otherwise peers that send a byte now and then could hold every place,
 * and an orchestrator whose probe cannot get in would end the coordinator. */
static void count_connection(void *connections, struct MHD_Connection *connection, void **slot G_GNUC_UNUSED,
                             enum MHD_ConnectionNotificationCode event) {
    if (event == MHD_CONNECTION_NOTIFY_CLOSED) {
        g_queue_remove(connections, connection);
        return;
    }
    g_queue_push_tail(connections, connection);
    if (g_queue_get_length(connections) <= CONNECTION_LIMIT) return;
    struct MHD_Connection *oldest = g_queue_pop_head(connections);
    shutdown(MHD_get_connection_info(oldest, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd, SHUT_RDWR);
}

/* Takes the listener's socket. The daemon's thread inherits this one's blocked signals. */
static bool start_daemon(struct monitor *monitor, struct listener *listener, GError **error) {
    // clang-format off
    monitor->daemon = MHD_start_daemon(
        MHD_USE_POLL_INTERNAL_THREAD | MHD_ALLOW_SUSPEND_RESUME, 0, NULL, NULL, routes_handle, &monitor->routes,
        MHD_OPTION_LISTEN_SOCKET, listener->socket,
        MHD_OPTION_NOTIFY_COMPLETED, routes_finish, NULL,
        MHD_OPTION_NOTIFY_CONNECTION, count_connection, &monitor->connections,
        MHD_OPTION_CONNECTION_LIMIT, (unsigned)(CONNECTION_LIMIT + CLOSING_CONNECTIONS),
        MHD_OPTION_PER_IP_CONNECTION_LIMIT, (unsigned)CONNECTIONS_PER_ADDRESS,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)HEADER_BYTES,
        MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS,
        MHD_OPTION_END);
    // clang-format on
    if (!monitor->daemon)
        return error_set(error, ERROR_SYSTEM, "cannot serve HTTP: the daemon does not start");
    listener->socket = -1;
    return true;
}

bool monitor_start(struct monitor *monitor, struct server *server, const char *folder, const struct log *log,
                   GError **error) {
    struct listener listener;
    if (!listener_open(&listener, monitor->endpoint, error)) {
        g_prefix_error(error, "--http: ");
        return false;
    }
    g_autofree char *token_note = settle_token(&monitor->routes, folder, error);
    bool has_started = token_note && (monitor->routes.clerk = clerk_start(server, monitor->history, error)) &&
                       start_daemon(monitor, &listener, error);
    const char *address = listener.endpoint + strlen(SCHEME);
    bool is_any = address[0] == '*';
    if (has_started)
        log_line(log, "the dashboard is at http://%s%s/%s", is_any ? g_get_host_name() : "", address + is_any,
                 token_note);
    listener_close(&listener);
    return has_started;
}

void monitor_linger(const struct monitor *monitor) {
    int64_t asked = monitor->routes.last_question;
    if (!asked || g_get_monotonic_time() - asked > LINGER) return;
    fflush(stdout);
    g_usleep(LINGER);
}

void monitor_free(struct monitor *monitor) {
    if (!monitor) return;
    /* A daemon cannot stop while a connection is suspended. */
    if (monitor->routes.clerk) clerk_stop(monitor->routes.clerk);
    if (monitor->daemon) MHD_stop_daemon(monitor->daemon);
    if (monitor->routes.clerk) clerk_free(monitor->routes.clerk);
    g_free(monitor->routes.token);
    g_free(monitor->endpoint);
    g_free(monitor->history);
    g_free(monitor);
}
