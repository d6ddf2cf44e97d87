#include "client/cli/command.h"
#include "client/cli/text.h"
#include "client/lib/api/plugins.h"
#include "worker/process/worker.h"

#include <errno.h>

static bool flush_results(GError **error) {
    if (fflush(stdout) == 0 && !ferror(stdout)) return true;
    return errno == EPIPE ||
           error_set(error, ERROR_SYSTEM, "cannot write the results: %s", g_strerror(errno));
}

int main(int argc, char **argv) {
    g_autoptr(GError) error = NULL;
    enum exit_status status = EXIT_DONE;
    bool done = argc > 1 && g_str_equal(argv[1], WORKER_COMMAND)
                    ? worker_main(argc, argv, plugins_load_for_worker, &error)
                    : command_run(argv + (argc > 0), &status, &error) && flush_results(&error);
    if (done) return status;
    text_print(stderr, "warren: %s", error->message);
    return EXIT_ERROR;
}
