/* A plugin that has a function return a number in place of running, and can find a call by its argument:
 *
 *   warren worker --plugins DIR
 *   warren submit PROGRAM --plugin answer_plugin:function=ask_server,answer=42 --find stdout:welcome
 *   warren submit PROGRAM --plugin answer_plugin:function=ask_server,answer=42,watch=report --find
 * plugin:answered
 */
#include <stdlib.h>
#include <warren/warren.h>

/* With the answer, the path goes on. Any other answer is left to a second path, which exits. */
static struct warren_error *reply(void *answer, struct warren_procedure *procedure) {
    struct warren_expr *result = NULL, *is_right = NULL;
    struct warren_procedure *right = NULL;
    struct warren_error *error = warren_solver_bvs(&result, warren_procedure_state(procedure), "reply", 32);
    if (!error) error = warren_expr_binary(&is_right, WARREN_EQ, result, answer);
    if (!error) error = warren_procedure_fork(&right, procedure, is_right);
    if (!error) error = warren_procedure_ret(right, result);
    if (!error) error = warren_procedure_exit(procedure, result);
    warren_expr_unref(is_right);
    warren_expr_unref(result);
    return error;
}

static struct warren_error *has_answer(struct warren_expr **matches, void *answer,
                                       struct warren_state *state) {
    struct warren_expr *argument = NULL;
    struct warren_error *error = warren_registers_load(&argument, state, "edi");
    if (!error) error = warren_expr_binary(matches, WARREN_EQ, argument, answer);
    warren_expr_unref(argument);
    return error;
}

struct warren_error *warren_plugin_init(struct warren_plugin *plugin) {
    struct warren_project *project = warren_plugin_project(plugin);
    const char *function = warren_plugin_parameter(plugin, "function");
    const char *number = warren_plugin_parameter(plugin, "answer");
    const char *watched = warren_plugin_parameter(plugin, "watch");
    if (!function || !number)
        return warren_error_new(WARREN_ERROR_INPUT, "it needs a function and an answer");

    struct warren_expr *answer = NULL; /* goes with the project */
    struct warren_error *error = warren_expr_bvv(&answer, project, strtoull(number, NULL, 0), 32);
    struct warren_hook_options hook = {sizeof hook, .run = reply, .context = answer, .name = "reply"};
    if (!error) error = warren_project_hook_symbol(project, function, &hook);
    if (error || !watched) return error;

    uint64_t address = 0;
    struct warren_predicate_options predicate = {sizeof predicate, .test = has_answer, .context = answer,
                                                 .addresses = &address, .address_count = 1};
    error = warren_project_find_symbol(&address, project, watched);
    return error ? error : warren_plugin_add_predicate(plugin, "answered", &predicate);
}
