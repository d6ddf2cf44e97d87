/* cluster ENDPOINT KEYS PLUGINS PLUGIN PROGRAM WHERE: explores on a cluster whose workers have a plugin, and
 * prints the job's id and what the find rests on. Ctrl-C stops the search, and leaves the job paused. */
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <warren/warren.h>

static struct warren_manager *manager;

// NOLINTNEXTLINE(bugprone-signal-handler,cert-sig30-c): this one call is safe in a handler
static void interrupt(int number) { (void)number, warren_manager_interrupt(manager); }

int main(int argc, char **argv) {
    if (argc != 7) return 2;
    struct warren_project_options inputs = {sizeof inputs, .standard_input = (const char *[]){"sym:4", NULL},
                                            .plugins = (const char *[]){argv[4], NULL},
                                            .plugin_folder = argv[3]};
    struct warren_manager_options cluster = {sizeof cluster, .coordinator = argv[1], .keys = argv[2],
                                             .name = "example"};
    struct warren_explore_options explore = {sizeof explore,
                                             .find = {.where = (const char *[]){argv[6], NULL}}};
    struct warren_project *project = NULL;
    struct warren_result *result = NULL;
    struct warren_error *error = warren_project_new(&project, argv[5], &inputs);
    if (!error) error = warren_manager_new(&manager, project, &cluster);
    signal(SIGINT, interrupt);
    if (!error) error = warren_manager_explore(manager, &explore);
    signal(SIGINT, SIG_DFL);
    if (!error) error = warren_manager_result(&result, manager);

    if (manager) printf("%" PRIu64 "\n", warren_manager_job(manager));
    for (size_t i = 0; result && result->assumes[i]; i++) printf("assumes %s\n", result->assumes[i]);
    int status = !result ? 2 : result->verdict != WARREN_FOUND;
    if (error) fprintf(stderr, "%s\n", warren_error_message(error));
    warren_error_free(error);
    warren_free(result);
    warren_manager_unref(manager);
    warren_project_unref(project);
    return status;
}
