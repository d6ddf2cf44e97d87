#include "client/cli/command.h"
#include "client/cli/http/monitor.h"
#include "client/cli/interrupt.h"
#include "client/cli/json.h"
#include "client/cli/text.h"
#include "coordinator/coordinator.h"

#include <time.h>

/* A coordinator's or a worker's log on stderr. */
struct journal {
    const char *source;
    bool is_json;
};

static void write_entry(const struct journal *journal, const char *level, const char *message) {
    time_t now = time(NULL);
    struct tm parts;
    char stamp[sizeof "2000-01-01T00:00:00Z"];
    strftime(stamp, sizeof stamp, "%FT%TZ", gmtime_r(&now, &parts));
    if (!journal->is_json) {
        text_print(stderr, "%s %s", stamp, message);
        return;
    }
    g_autofree char *line = format_json(json_pack("{ss ss ss so}", "time", stamp, "level", level, "source",
                                                  journal->source, "message", to_json_text(message)));
    text_print(stderr, "%s", line);
}

static void write_log(void *journal, const char *line) { write_entry(journal, "info", line); }

typedef bool service_command(const struct options *options, struct log log, GError **error);

/* Whoever collects a log as JSON wants its last line so too. */
static bool serve(struct invocation *invocation, const char *source, service_command *run, GError **error) {
    struct journal journal = {source, invocation->options->json_log};
    g_autoptr(GError) failure = NULL;
    if (run(invocation->options, (struct log){write_log, &journal}, journal.is_json ? &failure : error))
        return true;
    if (!failure) return false;
    write_entry(&journal, "error", failure->message);
    invocation->status = EXIT_ERROR;
    return true;
}

struct watch {
    struct monitor *monitor;
    const struct coordinator_options *coordinator;
};

static bool start_watch(void *context, struct server *server, GError **error) {
    const struct watch *watch = context;
    return monitor_start(watch->monitor, server, watch->coordinator->store, &watch->coordinator->log, error);
}

static void stop_watch(void *context) {
    struct watch *watch = context;
    monitor_free(g_steal_pointer(&watch->monitor));
}

static bool run_coordinator(const struct options *options, struct log log, GError **error) {
    if (!options->store || !options->listen)
        return error_set(error, ERROR_INPUT, "a coordinator needs --store DIR and --listen ENDPOINT");
    struct coordinator_options coordinator = {
        .store = options->store,
        .endpoint = options->listen,
        .keys = options->keys,
        .lease_microseconds = (int64_t)options->lease,
        .stop = interrupt_open(error),
        .log = log,
    };
    struct watch watch = {.coordinator = &coordinator};
    const struct companion companion = {start_watch, stop_watch, &watch};
    if (coordinator.stop < 0 || !monitor_new(&watch.monitor, options, error)) return false;
    if (watch.monitor) coordinator.companion = &companion;
    bool has_stopped_cleanly = coordinator_serve(&coordinator, error);
    monitor_free(watch.monitor);
    return has_stopped_cleanly;
}

static bool run_workers(const struct options *options, struct log log, GError **error) {
    struct worker_options workers = {options->workers,
                                     options->memory,
                                     log,
                                     .stall = (int64_t)options->stall,
                                     .plugins = options->plugins,
                                     .health_file = options->health_file};
    int stop = interrupt_open(error);
    return stop >= 0 && supervisor_serve(options->connect, options->keys, &workers, stop, error);
}

bool command_coordinator(struct invocation *invocation, GError **error) {
    return serve(invocation, "coordinator", run_coordinator, error);
}

bool command_worker(struct invocation *invocation, GError **error) {
    return serve(invocation, "worker", run_workers, error);
}
