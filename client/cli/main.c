#include "client/cli/command.h"
#include "client/cli/http/describe.h"
#include "client/cli/text.h"
#include "client/lib/api/plugins.h"
#include "worker/process/worker.h"

#include <errno.h>

static bool flush_results(GError **error) {
    if (fflush(stdout) == 0 && !ferror(stdout)) return true;
    return errno == EPIPE ||
           error_set(error, ERROR_SYSTEM, "cannot write the results: %s", g_strerror(errno));
}

static bool run(int argc, char **argv, enum exit_status *status, GError **error) {
    const char *first = argc > 1 ? argv[1] : "";
    if (g_str_equal(first, WORKER_COMMAND)) return worker_main(argc, argv, plugins_load_for_worker, error);
    bool done = g_str_equal(first, DESCRIBE_COMMAND) ? describe_main(error)
                                                     : command_run(argv + (argc > 0), status, error);
    return done && flush_results(error);
}

int main(int argc, char **argv) {
    g_autoptr(GError) error = NULL;
    enum exit_status status = EXIT_DONE;
    if (run(argc, argv, &status, &error)) return status;
    text_print(stderr, "warren: %s", error->message);
    return EXIT_ERROR;
}
