#include "client/cli/command.h"
#include "client/cli/interrupt.h"
#include "client/cli/text.h"
#include "coordinator/coordinator.h"

#include <time.h>

static void write_log(void *context G_GNUC_UNUSED, const char *line) {
    time_t now = time(NULL);
    struct tm parts;
    char stamp[sizeof "2000-01-01T00:00:00Z"];
    strftime(stamp, sizeof stamp, "%FT%TZ", gmtime_r(&now, &parts));
    text_print(stderr, "%s %s", stamp, line);
}

bool command_coordinator(struct invocation *invocation, GError **error) {
    const struct options *options = invocation->options;
    if (!options->store || !options->listen)
        return error_set(error, ERROR_INPUT, "a coordinator needs --store DIR and --listen ENDPOINT");
    struct coordinator_options coordinator = {
        .store = options->store,
        .endpoint = options->listen,
        .keys = options->keys,
        .lease_microseconds = (int64_t)options->lease,
        .stop = interrupt_open(error),
        .log = {.write = write_log},
    };
    return coordinator.stop >= 0 && coordinator_serve(&coordinator, error);
}

bool command_worker(struct invocation *invocation, GError **error) {
    const struct options *options = invocation->options;
    struct worker_options workers = {
        options->workers, options->memory, {.write = write_log}, .plugins = options->plugins};
    int stop = interrupt_open(error);
    return stop >= 0 && supervisor_serve(options->connect, options->keys, &workers, stop, error);
}
