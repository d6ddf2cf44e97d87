/* unicorn PROGRAM: runs the program until its first fork, with Unicorn for the concrete stretches. */
#include <inttypes.h>
#include <stdio.h>
#include <warren/warren.h>

int main(int argc, char **argv) {
    if (argc != 2) return 2;
    struct warren_project *project = NULL;
    struct warren_state *state = NULL;
    struct warren_error *error = warren_project_new(&project, argv[1], NULL);
    if (!error) error = warren_project_entry_state(&state, project, NULL);
    if (!error) error = warren_state_set_option(state, "UNICORN", true);

    uint64_t steps = 0, emulated = 0, address = 0;
    size_t ways = 1;
    for (; !error && ways == 1; steps++) {
        struct warren_successors *step = NULL;
        error = warren_project_successors(&step, project, state, NULL);
        if (error) break;
        emulated += warren_successors_artifacts(step)->unicorn_blocks;
        address = warren_successors_addr(step).number;
        ways = warren_successors_count(step, WARREN_FLAT_SUCCESSORS);
        warren_state_unref(state);
        state = warren_state_ref(warren_successors_get(step, WARREN_FLAT_SUCCESSORS, 0));
        warren_successors_unref(step);
    }

    int status = error != NULL;
    if (error)
        fprintf(stderr, "%s\n", warren_error_message(error));
    else
        printf("%" PRIx64 ": %zu ways on after %" PRIu64 " steps; Unicorn ran %" PRIu64 " blocks\n", address,
               ways, steps, emulated);
    warren_error_free(error);
    warren_state_unref(state);
    warren_project_unref(project);
    return status;
}
