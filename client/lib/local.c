/* A private coordinator, on a thread of this process, and its workers. */
#include "client/lib/internal.h"

#include "common/transport/thread.h"
#include "coordinator/server.h"

#include <errno.h>
#include <string.h>

#define TEMPORARY_PREFIX "warren-"
#define TEMPORARY_NAME TEMPORARY_PREFIX "XXXXXX"

struct local {
    struct listener listener;
    bool listens;
    struct crew *crew;
    struct log log;
    char *path;
    bool is_temporary;
    struct store *store;
    struct server *server;
    struct thread thread;
};

struct client *client_start(const struct worker_options *workers, GError **error) {
    struct client *client = client_new();
    client->local = g_new0(struct local, 1);
    if (!workers || (client_listen(client, error) && client_start_workers(client, workers, error)))
        return client;
    client_close(client);
    return NULL;
}

bool client_listen(struct client *client, GError **error) {
    return client->local->listens = listener_open_private(&client->local->listener, error);
}

/* Workers can connect as soon as the socket listens, long before anything reads from it. */
bool client_start_workers(struct client *client, const struct worker_options *workers, GError **error) {
    struct local *local = client->local;
    local->log = workers->log;
    local->crew = crew_start(local->listener.endpoint, local->listener.anchor, workers, error);
    return local->crew != NULL;
}

static void serve(void *context, int stop) { server_run(context, stop, NULL); }

/* Of runs that were killed. A crowded folder is not read to its end, since every run pays for that. */
static void sweep_temporary_stores(void) {
    enum { MAX_NAMES = 4096 };
    g_autoptr(GDir) listing = g_dir_open(g_get_tmp_dir(), 0, NULL);
    const char *name = NULL;
    for (unsigned i = 0; listing && i < MAX_NAMES && (name = g_dir_read_name(listing)); i++) {
        if (!g_str_has_prefix(name, TEMPORARY_PREFIX) || strlen(name) != strlen(TEMPORARY_NAME)) continue;
        g_autofree char *path = g_build_filename(g_get_tmp_dir(), name, NULL);
        store_sweep(path);
    }
}

static bool open_store(struct local *local, const char *path, enum store_use use, GError **error) {
    if (path) {
        local->path = g_strdup(path);
        local->store = store_open(path, use == STORE_EXISTING ? STORE_OPEN : STORE_ENSURE, error);
        return local->store != NULL;
    }
    sweep_temporary_stores();
    local->path = g_build_filename(g_get_tmp_dir(), TEMPORARY_NAME, NULL);
    if (!g_mkdtemp(local->path))
        return error_set(error, ERROR_SYSTEM, "cannot make a store in %s: %s", g_get_tmp_dir(),
                         g_strerror(errno));
    local->is_temporary = true;
    local->store = store_open(local->path, STORE_SCRATCH, error);
    return local->store != NULL;
}

bool client_open_store(struct client *client, const char *path, enum store_use use, GError **error) {
    struct local *local = client->local;
    if (!open_store(local, path, use, error)) return false;
    struct service_options options = {.store = local->store, .is_private = true, .log = local->log};
    return (local->server = server_open(&options, local->listens ? &local->listener : NULL, NULL, error)) &&
           (client->channel = server_open_channel(local->server, error)) &&
           thread_start(&local->thread, "coordinator", serve, local->server, error);
}

struct server *client_server(const struct client *client) {
    return client->local->server;
}

void client_stop_workers(struct client *client, bool hand_back) {
    if (client->local && client->local->crew) crew_stop(client->local->crew, hand_back);
}

bool local_check(const struct client *client, GError **error) {
    return !client->local || !client->local->crew || crew_check(client->local->crew, error);
}

const char *client_keep_store(struct client *client, GError **error) {
    struct local *local = client->local;
    if (!local->is_temporary) return local->path;
    /* The store belongs to one thread at a time. */
    thread_join(&local->thread);
    local->is_temporary = false;
    GError *failure = NULL;
    store_make_durable(local->store, &failure);
    thread_start(&local->thread, "coordinator", serve, local->server, failure ? NULL : &failure);
    if (failure) g_propagate_error(error, failure);
    return failure ? NULL : local->path;
}

void local_close(struct client *client) {
    struct local *local = g_steal_pointer(&client->local);
    if (local->crew) crew_stop(local->crew, false);
    channel_close(g_steal_pointer(&client->channel));
    thread_join(&local->thread);
    server_close(local->server);
    if (local->is_temporary && local->store)
        store_destroy(local->store);
    else
        store_close(local->store);
    crew_free(local->crew);
    listener_close(&local->listener);
    g_free(local->path);
    g_free(local);
}
