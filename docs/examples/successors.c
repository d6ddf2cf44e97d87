/* successors PROGRAM: steps the program until it forks, and prints what each step was and what it gave. */
#include <inttypes.h>
#include <stdio.h>
#include <warren/warren.h>

static void print_step(const struct warren_successors *step) {
    const struct warren_artifacts *artifacts = warren_successors_artifacts(step);
    printf("%" PRIx64 ": ", warren_successors_addr(step).number);
    if (artifacts->name)
        printf("%s %s", artifacts->is_syscall ? "system call" : "procedure", artifacts->name);
    else
        printf("%zu instructions in %zu bytes", artifacts->insn_count, artifacts->irsb_size);
    printf(", %zu flat, %zu unsat\n", warren_successors_count(step, WARREN_FLAT_SUCCESSORS),
           warren_successors_count(step, WARREN_UNSAT_SUCCESSORS));
}

static struct warren_error *print_exit(struct warren_state *successor) {
    struct warren_address address = {0};
    struct warren_expr *guard = NULL;
    char *text = NULL;
    struct warren_error *error = warren_state_addr(&address, successor);
    if (!error) error = warren_history_jump(NULL, &guard, successor, warren_state_history(successor));
    if (!error) error = warren_expr_text(&text, guard);
    if (!error)
        printf("  %s to %" PRIx64 " if %s\n", warren_jumpkind_name(warren_history_jumpkind(successor)),
               address.number, text);
    warren_free(text);
    warren_expr_unref(guard);
    return error;
}

int main(int argc, char **argv) {
    if (argc != 2) return 2;
    struct warren_project *project = NULL;
    struct warren_state *state = NULL;
    struct warren_error *error = warren_project_new(&project, argv[1], NULL);
    if (!error) error = warren_project_entry_state(&state, project, NULL);

    while (!error && state) {
        struct warren_successors *step = NULL;
        error = warren_project_successors(&step, project, state, NULL);
        size_t count = warren_successors_count(step, WARREN_FLAT_SUCCESSORS);
        if (!error) print_step(step);
        for (size_t i = 0; !error && i < count; i++)
            error = print_exit(warren_successors_get(step, WARREN_FLAT_SUCCESSORS, i));
        warren_state_unref(state);
        state = count == 1 ? warren_state_ref(warren_successors_get(step, WARREN_FLAT_SUCCESSORS, 0)) : NULL;
        warren_successors_unref(step);
    }
    int status = error != NULL;
    if (error) fprintf(stderr, "%s\n", warren_error_message(error));
    warren_error_free(error);
    warren_state_unref(state);
    warren_project_unref(project);
    return status;
}
