/* minimal_engine PROGRAM FUNCTION HOOKED: runs FUNCTION on an engine of hooks, inspection and VEX, with
 * HOOKED returning 42, and prints its instructions and its result. */
#include <inttypes.h>
#include <stdio.h>
#include <warren/warren.h>

static struct warren_error *answer(void *project, struct warren_procedure *procedure) {
    struct warren_expr *value = NULL;
    struct warren_error *error = warren_expr_bvv(&value, project, 42, 32);
    if (!error) error = warren_procedure_ret(procedure, value);
    warren_expr_unref(value);
    return error;
}

static struct warren_error *print_place(void *project, struct warren_inspection *event) {
    struct warren_expr *instruction = NULL;
    uint64_t address = 0;
    char *place = NULL;
    struct warren_error *error = warren_inspection_get(&instruction, event, "instruction");
    if (!error) error = warren_expr_concrete_value(&address, instruction);
    if (!error) error = warren_project_describe_addr(&place, project, address);
    if (!error) puts(place);
    warren_free(place);
    warren_expr_unref(instruction);
    return error;
}

static struct warren_error *use_minimal_engine(struct warren_project *project) {
    struct warren_layer *layers[] = {warren_layer_stock(WARREN_LAYER_HOOKS),
                                     warren_layer_stock(WARREN_LAYER_INSPECT),
                                     warren_layer_stock(WARREN_LAYER_VEX)};
    struct warren_engine *engine = NULL;
    struct warren_error *error = warren_engine_new(&engine, project, layers, sizeof layers / sizeof *layers);
    if (!error) error = warren_project_set_default_engine(project, engine);
    warren_engine_unref(engine);
    return error;
}

/* An inline step moves the state itself. */
static struct warren_error *run(struct warren_state *state) {
    struct warren_step_parameters parameters = {sizeof parameters, .is_inline = true};
    struct warren_error *error = NULL;
    for (bool goes_on = true; goes_on;) {
        struct warren_successors *step = NULL;
        error = warren_project_successors(&step, warren_state_project(state), state, &parameters);
        goes_on = warren_successors_count(step, WARREN_FLAT_SUCCESSORS) > 0;
        warren_successors_unref(step);
    }
    return error;
}

int main(int argc, char **argv) {
    if (argc != 4) return 2;
    struct warren_project *project = NULL;
    struct warren_state *state = NULL;
    struct warren_expr *code = NULL;
    uint64_t function = 0, result = 0;
    struct warren_error *error = warren_project_new(&project, argv[1], NULL);
    struct warren_hook_options hook = {sizeof hook, .run = answer, .context = project};
    struct warren_breakpoint_options breakpoint = {sizeof breakpoint, WARREN_EVENT_INSTRUCTION, WARREN_BEFORE,
                                                   .action = print_place, .context = project};
    if (!error) error = use_minimal_engine(project);
    if (!error) error = warren_project_hook_symbol(project, argv[3], &hook);
    if (!error) error = warren_project_find_symbol(&function, project, argv[2]);
    if (!error) error = warren_project_call_state(&state, project, function, NULL, 0, NULL);
    if (!error) error = warren_inspect_add_breakpoint(NULL, state, &breakpoint);
    if (!error) error = run(state);
    if (!error) error = warren_state_exit_code(&code, state);
    if (!error) error = warren_solver_eval(&result, state, code, NULL);

    int status = error != NULL;
    if (error)
        fprintf(stderr, "%s\n", warren_error_message(error));
    else
        printf("returned %" PRIu64 "\n", result);
    warren_error_free(error);
    warren_expr_unref(code);
    warren_state_unref(state);
    warren_project_unref(project);
    return status;
}
