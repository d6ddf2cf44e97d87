#include "client/lib/engine/step.h"

struct warren_error *warren_state_set_option(struct warren_state *state, const char *name, bool is_on) {
    API_NOT_NULL(state);
    API_NOT_NULL(name);
    uint32_t bits = option_named(name), old = state->state->options;
    if (!bits) return api_error(WARREN_ERROR_INPUT, "there is no state option \"%.60s\"", name);
    state->state->options = is_on ? old | bits : old & ~bits;
    /* A replay has the options of its find from beginning to end. */
    if (old & OPTIONS_BYPASS && (old ^ state->state->options) & OPTIONS_BYPASS) state_edit(state->state);
    state->changes++;
    return NULL;
}

bool warren_state_has_option(const struct warren_state *state, const char *name) {
    uint32_t bits = state && name ? option_named(name) : 0;
    return bits && (state->state->options & bits) == bits;
}

const char *warren_state_option_name(size_t index) {
    return index < OPTION_COUNT ? option_name((unsigned)index) : NULL;
}
