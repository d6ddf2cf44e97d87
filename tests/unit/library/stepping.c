#include "tests/unit/library/stepping.h"

#include <stdio.h>

static GPtrArray *results;

static void unref_successors(gpointer successors) { warren_successors_unref(successors); }

int open_stepping(void **unused G_GNUC_UNUSED) {
    results = g_ptr_array_new_with_free_func(unref_successors);
    open_with(OPTIONS(project, .standard_input = LIST("sym:4")));
    return 0;
}

int close_stepping(void **unused) {
    g_ptr_array_unref(results);
    return close_project(unused);
}

void open_built_by(const char *compiler) {
    g_autofree char *program = g_build_filename(the.folder, compiler, NULL);
    assert_int_equal(compile(program, compiler), 0);
    g_ptr_array_set_size(results, 0);
    close_project(NULL);
    OK(warren_project_new(&the.project, program, OPTIONS(project, .standard_input = LIST("sym:4"))));
    assert_int_equal(remove(program), 0);
}

struct warren_state *calling(const char *function, struct warren_expr *first, struct warren_expr *second) {
    struct warren_expr *arguments[] = {first, second};
    return STATE(project_call_state, the.project, symbol(function), arguments, !!first + !!second, NULL);
}

struct warren_state *with_option(struct warren_state *state, const char *option) {
    OK(warren_state_set_option(state, option, true));
    return state;
}

struct warren_error *step_error(struct warren_state *state, const struct warren_step_parameters *parameters) {
    struct warren_successors *successors = NULL;
    struct warren_error *error =
        warren_project_successors(&successors, warren_state_project(state), state, parameters);
    keep(results, successors);
    return error;
}

struct warren_successors *stepped(struct warren_state *state,
                                  const struct warren_step_parameters *parameters) {
    OK(step_error(state, parameters));
    return results->pdata[results->len - 1];
}

struct warren_state *flat(struct warren_successors *successors, size_t index) {
    return warren_successors_get(successors, WARREN_FLAT_SUCCESSORS, index);
}

struct warren_state *next(struct warren_state *state, const struct warren_step_parameters *parameters) {
    struct warren_successors *successors = stepped(state, parameters);
    assert_int_equal(warren_successors_count(successors, WARREN_FLAT_SUCCESSORS), 1);
    return flat(successors, 0);
}

struct warren_state *finished(struct warren_state *state) {
    while (warren_state_status(state) == WARREN_RUNNING) state = next(state, NULL);
    return state;
}

uint64_t address_of(struct warren_state *state) {
    struct warren_address address;
    OK(warren_state_addr(&address, state));
    return address.number;
}

uint64_t eax(struct warren_state *state) { return only(state, reg(state, "eax"), NULL); }

const char *sizes(struct warren_successors *successors) {
    GString *text = g_string_new(NULL);
    for (int list = 0; list <= WARREN_ALL_SUCCESSORS; list++)
        g_string_append_printf(text, "%s%zu", list ? " " : "", warren_successors_count(successors, list));
    return keep(the.memory, g_string_free(text, false));
}

static char *ending_of(struct warren_state *state) {
    if (warren_state_status(state) != WARREN_EXITED)
        return g_strdup_printf("status %d, signal %d", warren_state_status(state),
                               warren_state_signal(state));
    struct warren_expr *code = EXPR(state_exit_code, state);
    uint64_t least = number(EXPR(solver_min, state, code, false, NULL));
    uint64_t greatest = number(EXPR(solver_max, state, code, false, NULL));
    return g_strdup_printf("exit %d to %d %s", (int)least, (int)greatest, dumps(state, 1));
}

static int by_text(gconstpointer a, gconstpointer b) { return strcmp(*(char *const *)a, *(char *const *)b); }

static const char *joined(GPtrArray *texts) {
    g_ptr_array_sort(texts, by_text);
    g_ptr_array_add(texts, NULL);
    return keep(the.memory, g_strjoinv("|", (char **)texts->pdata));
}

const char *endings(struct warren_state *start, const struct warren_step_parameters *parameters,
                    size_t *steps) {
    g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func(g_free), waiting = g_ptr_array_new();
    g_ptr_array_add(waiting, warren_state_ref(start));
    size_t count = 0;
    for (; waiting->len; count++) {
        g_autoptr(warren_state) state = g_ptr_array_steal_index(waiting, waiting->len - 1);
        struct warren_successors *successors = NULL;
        OK(warren_project_successors(&successors, warren_state_project(state), state, parameters));
        if (!flat(successors, 0)) g_ptr_array_add(texts, ending_of(state));
        for (size_t i = 0; flat(successors, i); i++)
            g_ptr_array_add(waiting, warren_state_ref(flat(successors, i)));
        warren_successors_unref(successors);
    }
    if (steps) *steps = count;
    return joined(texts);
}

const char *endings_at_full_speed(struct warren_state *start) {
    struct warren_project *project = start->project;
    struct driver *driver = project->driver;
    g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func(g_free), waiting = g_ptr_array_new();
    g_ptr_array_add(waiting, state_copy(start->state));
    while (waiting->len) {
        g_autoptr(warren_state) state = state_wrap(project, g_ptr_array_steal_index(waiting, 0));
        if (!admits(state, NULL)) continue;
        driver_enter(driver, state->state);
        while (!state_has_ended(driver->state)) engine_step(project->engine, 1000);
        state->state = driver_leave(driver);
        g_ptr_array_extend(waiting, driver->siblings, NULL, NULL);
        g_ptr_array_set_size(driver->siblings, 0);
        g_ptr_array_add(texts, ending_of(state));
    }
    return joined(texts);
}
