#include "common/transport/endpoint.h"

#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#define TCP "tcp://"
#define IPC "ipc://"

enum { PATH_LIMIT = sizeof(struct sockaddr_un) - offsetof(struct sockaddr_un, sun_path) - 1 };
enum { SOCKET_TYPE = SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK };

bool endpoint_is_tcp(const char *endpoint) { return g_str_has_prefix(endpoint, TCP); }

bool endpoint_check(const char *endpoint, GError **error) {
    if (g_str_has_prefix(endpoint, IPC)) {
        const char *path = endpoint + strlen(IPC);
        /* To ZeroMQ '@' begins a name that has no owner, and '*' asks for any. */
        if (*path && !strchr("@*", *path) && strlen(path) <= PATH_LIMIT) return true;
        return error_set(error, ERROR_INPUT, "the endpoint '%s' needs a file's path of at most %d bytes",
                         endpoint, PATH_LIMIT);
    }
    const char *colon = strrchr(endpoint, ':');
    if (endpoint_is_tcp(endpoint) && colon > endpoint + strlen(TCP) && !strpbrk(endpoint, "; ") &&
        g_ascii_string_to_unsigned(colon + 1, 10, 0, G_MAXUINT16, NULL, NULL))
        return true;
    return error_set(error, ERROR_INPUT, "the endpoint '%s' is neither tcp://HOST:PORT nor ipc://PATH",
                     endpoint);
}

static bool cannot_listen(const char *endpoint, const char *cause, GError **error) {
    return error_set(error, ERROR_SYSTEM, "cannot listen on %s: %s", endpoint, cause);
}

static struct sockaddr_un path_address(const char *path) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    g_strlcpy(address.sun_path, path, sizeof address.sun_path);
    return address;
}

static bool listen_at_path(struct listener *listener, const char *path) {
    struct sockaddr_un address = path_address(path);
    listener->socket = socket(AF_UNIX, SOCKET_TYPE, 0);
    /* Linux gives the file the socket's mode, so there is no moment at which others can open it. */
    return listener->socket >= 0 && fchmod(listener->socket, 0600) == 0 &&
           bind(listener->socket, (const struct sockaddr *)&address, sizeof address) == 0 &&
           listen(listener->socket, SOMAXCONN) == 0;
}

static bool is_abandoned_socket(const char *path) {
    struct stat status;
    if (lstat(path, &status) != 0 || !S_ISSOCK(status.st_mode)) return false;
    struct sockaddr_un address = path_address(path);
    int probe = socket(AF_UNIX, SOCKET_TYPE, 0);
    if (probe < 0) return false;
    bool is_refused =
        connect(probe, (const struct sockaddr *)&address, sizeof address) != 0 && errno == ECONNREFUSED;
    close(probe);
    return is_refused;
}

static bool open_ipc(struct listener *listener, const char *endpoint, GError **error) {
    const char *path = endpoint + strlen(IPC);
    if (is_abandoned_socket(path)) unlink(path);
    if (!listen_at_path(listener, path))
        return cannot_listen(endpoint, errno == EADDRINUSE ? "the path is in use" : g_strerror(errno), error);
    listener->endpoint = g_strdup(endpoint);
    return true;
}

static bool listen_at_address(struct listener *listener, const struct addrinfo *address, char *port) {
    const int yes = 1;
    struct sockaddr_storage bound;
    socklen_t size = sizeof bound;
    listener->socket = socket(address->ai_family, SOCKET_TYPE, 0);
    return listener->socket >= 0 &&
           setsockopt(listener->socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes) == 0 &&
           bind(listener->socket, address->ai_addr, address->ai_addrlen) == 0 &&
           listen(listener->socket, SOMAXCONN) == 0 &&
           getsockname(listener->socket, (struct sockaddr *)&bound, &size) == 0 &&
           getnameinfo((const struct sockaddr *)&bound, size, NULL, 0, port, NI_MAXSERV, NI_NUMERICSERV) == 0;
}

static bool open_tcp(struct listener *listener, const char *endpoint, GError **error) {
    const char *host = endpoint + strlen(TCP);
    const char *colon = strrchr(endpoint, ':');
    bool is_bracketed = host[0] == '[' && colon[-1] == ']';
    g_autofree char *name = g_strndup(host + is_bracketed, colon - host - 2 * is_bracketed);
    struct addrinfo wanted = {.ai_flags = AI_PASSIVE | AI_NUMERICSERV,
                              .ai_family = is_bracketed ? AF_INET6 : AF_INET,
                              .ai_socktype = SOCK_STREAM};
    struct addrinfo *addresses = NULL;
    int result = getaddrinfo(strcmp(name, "*") == 0 ? NULL : name, colon + 1, &wanted, &addresses);
    if (result) return cannot_listen(endpoint, gai_strerror(result), error);
    char port[NI_MAXSERV];
    if (listen_at_address(listener, addresses, port))
        listener->endpoint = g_strdup_printf("%.*s:%s", (int)(colon - endpoint), endpoint, port);
    else
        cannot_listen(endpoint, g_strerror(errno), error);
    freeaddrinfo(addresses);
    return listener->endpoint != NULL;
}

static bool close_on_failure(struct listener *listener, bool is_open) {
    if (!is_open && listener->socket >= 0) close(listener->socket);
    return is_open;
}

bool listener_open(struct listener *listener, const char *endpoint, GError **error) {
    *listener = (struct listener){NULL, -1, -1};
    return endpoint_check(endpoint, error) &&
           close_on_failure(listener,
                            (endpoint_is_tcp(endpoint) ? open_tcp : open_ipc)(listener, endpoint, error));
}

bool listener_open_private(struct listener *listener, GError **error) {
    *listener = (struct listener){NULL, -1, -1};
    g_autofree char *path = g_build_filename(g_get_tmp_dir(), "warren-XXXXXX", NULL);
    if (!g_mkdtemp(path))
        return error_set(error, ERROR_SYSTEM, "cannot make a folder in %s: %s", g_get_tmp_dir(),
                         g_strerror(errno));
    int folder = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    /* Short enough for a socket's address, however long the folder's own path is. */
    g_autofree char *name = g_strdup_printf("/proc/self/fd/%d/socket", folder);
    if (listen_at_path(listener, name) && (listener->anchor = open(name, O_PATH | O_CLOEXEC)) >= 0)
        listener->endpoint = g_strdup_printf(IPC "/proc/self/fd/%d", listener->anchor);
    else
        cannot_listen(path, g_strerror(errno), error);
    unlink(name);
    rmdir(path);
    if (folder >= 0) close(folder);
    return close_on_failure(listener, listener->endpoint != NULL);
}

void listener_close(struct listener *listener) {
    if (!listener->endpoint) return;
    if (listener->socket >= 0) close(listener->socket);
    if (listener->anchor >= 0)
        close(listener->anchor);
    else if (!endpoint_is_tcp(listener->endpoint))
        unlink(listener->endpoint + strlen(IPC));
    g_clear_pointer(&listener->endpoint, g_free);
}
