#include "coordinator/coordinator.h"

#include "coordinator/server.h"

#include <signal.h>
#include <sys/resource.h>

/* Four heartbeats. */
#define SHORTEST_LEASE (2 * G_TIME_SPAN_SECOND)

static void prepare_process(void) {
    /* Each peer takes a descriptor. */
    struct rlimit descriptors;
    if (getrlimit(RLIMIT_NOFILE, &descriptors) == 0) {
        descriptors.rlim_cur = descriptors.rlim_max;
        setrlimit(RLIMIT_NOFILE, &descriptors);
    }
    /* A limit on the size of files is then a full disk like any other. */
    signal(SIGXFSZ, SIG_IGN);
}

/* Before the store is opened, so that a mistake in the options makes none. */
static bool check_options(const struct coordinator_options *options, GError **error) {
    if (options->lease_microseconds && options->lease_microseconds < SHORTEST_LEASE)
        return error_set(error, ERROR_INPUT, "a lease must last at least 2 seconds");
    if (!endpoint_check(options->endpoint, error)) return false;
    struct identity identity;
    return !endpoint_is_tcp(options->endpoint) ||
           keys_load_identity(&identity, options->keys, ROLE_COORDINATOR, error);
}

static bool run(struct server *server, const struct coordinator_options *options, GError **error) {
    const struct companion *companion = options->companion;
    bool has_stopped_cleanly = (!companion || companion->start(companion->context, server, error)) &&
                               server_run(server, options->stop, error);
    if (companion) companion->stop(companion->context);
    return has_stopped_cleanly;
}

bool coordinator_serve(const struct coordinator_options *options, GError **error) {
    if (!check_options(options, error)) return false;
    prepare_process();
    struct service_options service = {.lease_microseconds = options->lease_microseconds, .log = options->log};
    struct listener listener = {0};
    struct server *server = NULL;
    /* The store first: its lock waits out a coordinator that has just been killed, and still has the port. */
    if ((service.store = store_open(options->store, STORE_ENSURE, error)) &&
        listener_open(&listener, options->endpoint, error) &&
        (server = server_open(&service, &listener, options->keys, error)))
        log_line(&options->log, "listening on %s", listener.endpoint);
    bool has_stopped_cleanly = server && run(server, options, error);
    server_close(server);
    listener_close(&listener);
    store_close(service.store);
    return has_stopped_cleanly;
}
