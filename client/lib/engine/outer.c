/* A search at full speed comes here for the steps in which a plugin's layer has a say. */
#include "client/lib/engine/step.h"

static bool has_say(const struct warren_engine *engine, struct driver *driver) {
    driver->state->address = driver->machine.address;
    for (size_t i = 0; i + WARREN_STOCK_LAYERS < engine->count; i++)
        if (layer_is_asked(engine->layers[i], driver->state)) return true;
    return false;
}

/* Appends copies. The first has a model; the others may be pending. */
static struct warren_error *step_on(GPtrArray *states, struct warren_engine *engine,
                                    struct warren_state *state) {
    static const enum warren_successor_list lists[] = {WARREN_FLAT_SUCCESSORS,
                                                       WARREN_UNCONSTRAINED_SUCCESSORS};
    g_autoptr(warren_successors) step = NULL;
    API_TRY(warren_engine_process(&step, engine, state, NULL));
    if (!step->is_processed) return api_error(WARREN_ERROR_EXECUTION, "no layer takes the step");
    for (size_t list = 0; list < G_N_ELEMENTS(lists); list++) {
        for (size_t i = 0; i < warren_successors_count(step, lists[list]); i++) {
            struct state *successor = warren_successors_get(step, lists[list], i)->state;
            bool is_possible = true;
            if (!states->len) API_TRY(state_settle(&is_possible, successor));
            if (is_possible) g_ptr_array_add(states, state_copy(successor));
        }
    }
    return NULL;
}

bool outer_run(struct engine *engine, struct hook *outer) {
    const struct stepping *stepping = (const struct stepping *)outer;
    struct driver *driver = engine->driver;
    if (stepping->project->is_starting || !has_say(stepping->job_engine, driver)) return false;
    uint64_t address = driver->machine.address;
    g_autoptr(GPtrArray) states = state_array_new();
    struct loan loan;
    state_lend(&loan, stepping->project);
    g_autoptr(warren_error) error = step_on(states, stepping->job_engine, loan.handle);
    if (error) {
        state_fail(loan.handle->state, warren_error_message(error));
    } else if (states->len) {
        state_free(loan.handle->state);
        loan.handle->state = g_ptr_array_steal_index(states, 0);
    } else {
        state_assume(loan.handle->state, "a plugin's layer has ended a path");
        loan.handle->state->phase = PHASE_EXCLUDED;
    }
    state_take_back(&loan);
    while (!error && states->len && !driver->replay) {
        struct state *sibling = g_ptr_array_steal_index(states, states->len - 1);
        sibling->forked_at = address;
        g_ptr_array_add(driver->siblings, sibling);
    }
    return true;
}
