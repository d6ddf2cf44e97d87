/* count_paths PROGRAM INPUT WORKERS runs every path of a program, as in `count_paths ./parser sym:8 4`. */
#include <stdio.h>
#include <stdlib.h>
#include <warren/warren.h>

int main(int argc, char **argv) {
    if (argc != 4) return 2;
    struct warren_project_options inputs = {sizeof inputs, .standard_input = (const char *[]){argv[2], NULL}};
    struct warren_manager_options options = {sizeof options, .workers = (unsigned)strtoul(argv[3], NULL, 10)};
    struct warren_project *project = NULL;
    struct warren_manager *manager = NULL;
    size_t paths = 0;
    struct warren_error *error = warren_project_new(&project, argv[1], &inputs);
    if (!error) error = warren_manager_new(&manager, project, &options);
    if (!error) error = warren_manager_run(manager, NULL);
    if (!error) error = warren_manager_count(&paths, manager, "deadended");
    if (error)
        fprintf(stderr, "%s\n", warren_error_message(error));
    else
        printf("%zu\n", paths);
    int status = error != NULL;
    warren_error_free(error);
    warren_manager_unref(manager);
    warren_project_unref(project);
    return status;
}
