/* A plugin with a layer that stands in for a function: it counts down in places of its own, which are no
 * addresses, and then has the function return the number of steps or its negative, as a new symbol chooses.
 *
 *   warren explore PROGRAM --plugins DIR --plugin layer_plugin:function=NAME,steps=3 --find stdout:welcome
 */
#include <stdlib.h>
#include <warren/warren.h>

enum { COUNTDOWN = 1 }; /* our address space: `number` is the function, and `fields[0]` the steps so far */

static struct warren_error *give_result(void *steps, struct warren_procedure *procedure) {
    struct warren_state *state = warren_procedure_state(procedure);
    struct warren_expr *choice = NULL, *negative = NULL, *result = NULL;
    struct warren_error *error = warren_solver_bvs(&choice, state, "choice", 1);
    if (!error) error = warren_expr_unary(&negative, WARREN_NEG, steps);
    if (!error) error = warren_expr_if(&result, choice, negative, steps);
    if (!error) error = warren_procedure_ret(procedure, result);
    warren_expr_unref(result);
    warren_expr_unref(negative);
    warren_expr_unref(choice);
    return error;
}

static struct warren_error *count_down(void *steps, struct warren_successors *successors,
                                       const struct warren_step_parameters *parameters) {
    struct warren_address place = warren_successors_addr(successors);
    if (place.space && place.space != COUNTDOWN) return warren_process_successors(successors, parameters);
    uint64_t limit = 0;
    struct warren_error *error = warren_expr_concrete_value(&limit, steps);
    if (error) return error;

    struct warren_state *state = warren_successors_state(successors);
    if (place.fields[0] < limit) {
        struct warren_exit exit = {sizeof exit, .address = {place.number, COUNTDOWN, {place.fields[0] + 1}}};
        warren_successors_set_processed(successors, true);
        return warren_successors_add_successor(successors, state, &exit);
    }
    /* The hooks layer, on our right, does the returning. */
    struct warren_hook_options procedure = {sizeof procedure, .run = give_result, .context = steps};
    struct warren_step_parameters changed = *parameters;
    changed.procedure = &procedure;
    error = warren_state_set_addr(state, warren_address_of(place.number));
    return error ? error : warren_process_successors(successors, &changed);
}

struct warren_error *warren_plugin_init(struct warren_plugin *plugin) {
    struct warren_project *project = warren_plugin_project(plugin);
    const char *function = warren_plugin_parameter(plugin, "function");
    const char *number = warren_plugin_parameter(plugin, "steps");
    if (!function || !number) return warren_error_new(WARREN_ERROR_INPUT, "it needs a function and steps");

    uint64_t address = 0;
    struct warren_expr *steps = NULL; /* goes with the project */
    struct warren_layer *layer = NULL;
    struct warren_error *error = warren_project_find_symbol(&address, project, function);
    if (!error) error = warren_expr_bvv(&steps, project, strtoull(number, NULL, 0), 32);
    struct warren_layer_options options = {sizeof options,   "countdown",           count_down,
                                           .context = steps, .addresses = &address, .address_count = 1};
    if (!error) error = warren_layer_new(&layer, &options);
    if (!error) error = warren_plugin_add_layer(plugin, layer);
    warren_layer_unref(layer);
    return error;
}
