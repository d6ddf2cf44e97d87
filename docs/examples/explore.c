/* explore PROGRAM TEXT: steps to the first fork, puts one side aside, and then looks for an input that makes
 * the program print TEXT. A technique of its own counts the steps that are taken in lockstep. */
#include <stdio.h>
#include <stdlib.h>
#include <warren/warren.h>

static void check(struct warren_error *error) {
    if (!error) return;
    fprintf(stderr, "%s\n", warren_error_message(error));
    warren_error_free(error);
    exit(1);
}

static size_t size_of(struct warren_manager *manager, const char *stash) {
    size_t count = 0;
    check(warren_manager_count(&count, manager, stash));
    return count;
}

static struct warren_error *count_step(struct warren_buckets *buckets, void *steps,
                                       struct warren_manager *manager, struct warren_state *state,
                                       const struct warren_step_options *options) {
    ++*(unsigned *)steps;
    return warren_manager_step_state(buckets, manager, state, options);
}

static struct warren_error *has_forked(bool *result, void *context, struct warren_manager *manager) {
    (void)context;
    *result = size_of(manager, "active") > 1;
    return NULL;
}

static void step_to_fork(struct warren_manager *manager) {
    unsigned steps = 0;
    struct warren_technique_options hooks = {sizeof hooks, "counter", .step_state = count_step,
                                             .context = &steps};
    struct warren_technique *counter = NULL;
    check(warren_technique_new(&counter, &hooks));
    check(warren_manager_use_technique(manager, counter));
    struct warren_run_options run = {sizeof run, .until = has_forked};
    check(warren_manager_run(manager, &run));
    printf("%zu states after %u steps\n", size_of(manager, "active"), steps);
    /* With it gone, the search can run at full speed. */
    check(warren_manager_remove_technique(manager, counter));
    warren_technique_unref(counter);
}

static void print_input(struct warren_manager *manager) {
    struct warren_state *found = NULL;
    struct warren_bytes input;
    check(warren_manager_get(&found, manager, "found", 0));
    check(warren_posix_dumps(&input, found, 0));
    for (size_t i = 0; i < input.size; i++) printf("%02x", input.data[i]);
    putchar('\n');
    warren_free(input.data);
    warren_state_unref(found);
}

int main(int argc, char **argv) {
    if (argc != 3) return 2;
    struct warren_project *project = NULL;
    struct warren_manager *manager = NULL;
    check(warren_project_new(&project, argv[1], NULL));
    check(warren_manager_new(&manager, project, NULL));
    step_to_fork(manager);
    struct warren_split_options split = {sizeof split, .has_limit = true, .limit = 1};
    check(warren_manager_split(manager, &split));

    char where[256];
    snprintf(where, sizeof where, "stdout:%s", argv[2]);
    struct warren_explore_options explore = {sizeof explore,
                                             .find = {.where = (const char *[]){where, NULL}}};
    check(warren_manager_explore(manager, &explore));
    if (!size_of(manager, "found")) {
        check(warren_manager_unstash(manager, NULL));
        check(warren_manager_explore(manager, &explore));
    }

    struct warren_result *result = NULL;
    check(warren_manager_result(&result, manager));
    if (result->verdict == WARREN_FOUND) print_input(manager);
    if (result->verdict == WARREN_EXHAUSTED) puts("no input prints that");
    for (const char *const *reason = result->reasons; *reason; reason++) puts(*reason);
    warren_free(result);
    warren_manager_unref(manager);
    warren_project_unref(project);
    return 0;
}
