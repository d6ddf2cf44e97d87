#include "worker/state/trail.h"

/* The words of a stored step, and the flags in the last. */
enum { WORD_NODE, WORD_PLACE, WORD_VARIABLES, STEP_WORDS };
enum { FLAG_HOLDS = 1, FLAG_OPEN = 2, FLAG_BITS = 2 };

struct trail *trail_new(void) {
    struct trail *trail = g_new(struct trail, 1);
    *trail = (struct trail){g_array_new(false, false, sizeof(struct trail_step)), g_byte_array_new(), false};
    return trail;
}

void trail_free(struct trail *trail) {
    if (!trail) return;
    g_array_unref(trail->steps);
    g_byte_array_unref(trail->model);
    g_free(trail);
}

void trail_mark(const struct trail *trail, struct expr_pool *pool) {
    for (size_t i = 0; trail && i < trail->steps->len; i++) expr_mark(pool, trail_step(trail, i)->condition);
}

void trail_extend_model(struct trail *trail, const struct path *path) {
    uint32_t known = trail->model->len, count = path_variable_count(path);
    if (count <= known) return;
    g_byte_array_set_size(trail->model, count);
    for (; known < count; known++) trail->model->data[known] = path_model_byte(path, known);
}

static const struct expr *side_of(const struct trail_step *step, bool holds, struct expr_pool *pool) {
    return holds ? step->condition : expr_not(pool, step->condition);
}

static void declare_up_to(struct path *path, uint32_t count) {
    if (count > path_variable_count(path)) path_declare(path, count - path_variable_count(path), NULL);
}

struct state *trail_sibling(const struct state *state, size_t index, struct expr_pool *pool) {
    const struct trail *trail = state->trail;
    struct state *sibling = state_copy(state);
    struct path *path = sibling->path;
    declare_up_to(path, trail_step(trail, index)->variable_count);
    path_suggest(path, 0, trail->model->data, MIN(trail->model->len, path_variable_count(path)));
    for (size_t i = 0; i <= index; i++) {
        const struct trail_step *step = trail_step(trail, i);
        bool wanted = step->holds != (i == index), value = false;
        sibling->lineage =
            lineage_extend(sibling->lineage, (uint32_t)path_constraint_count(path) * 2 + wanted);
        if (!path_is_pending(path) && path_evaluate(path, step->condition) == wanted)
            path_follow(path, step->condition, &value);
        else
            path_require(path, side_of(step, wanted, pool));
    }
    sibling->forked_at = trail_step(trail, index)->place & ~TRAIL_WITHIN;
    return sibling;
}

void trail_fold(struct state *state, struct expr_pool *pool) {
    if (!state->trail) return;
    const struct expr *leaves = expr_constant(pool, 1, 0);
    for (size_t i = state->trail->steps->len; i-- > 0;) {
        const struct trail_step *step = trail_step(state->trail, i);
        declare_up_to(state->path, step->variable_count);
        leaves = expr_binary(pool, step->is_open ? OP_OR : OP_AND,
                             side_of(step, step->holds != step->is_open, pool), leaves);
    }
    path_require(state->path, leaves);
    trail_free(g_steal_pointer(&state->trail));
}

Pb__Trail *trail_write(const struct trail *trail, struct expr_writer *writer, struct arena *arena) {
    Pb__Trail *message = arena_message(arena, &pb__trail__descriptor);
    message->model = (ProtobufCBinaryData){trail->model->len, trail->model->data};
    message->n_steps = (size_t)trail->steps->len * STEP_WORDS;
    int64_t *words = message->steps = ARENA_NEW(arena, int64_t, message->n_steps);
    struct trail_step last = {0};
    for (int64_t i = 0, last_node = 0; i < trail->steps->len; i++, words += STEP_WORDS) {
        const struct trail_step *step = trail_step(trail, i);
        words[WORD_NODE] = expr_writer_add(writer, step->condition) - last_node;
        words[WORD_PLACE] = (int64_t)(step->place - last.place);
        words[WORD_VARIABLES] = (int64_t)(step->variable_count - last.variable_count) << FLAG_BITS |
                                step->holds * FLAG_HOLDS | step->is_open * FLAG_OPEN;
        last_node += words[WORD_NODE];
        last = *step;
    }
    return message;
}

bool trail_read(struct state *state, const Pb__Trail *message, const struct expr_nodes *nodes) {
    if (message->n_steps % STEP_WORDS || message->model.len > PATH_MAX_VARIABLES ||
        path_is_pending(state->path))
        return false;
    struct trail *trail = state->trail = trail_new();
    if (message->model.len) g_byte_array_append(trail->model, message->model.data, message->model.len);
    uint64_t node = 0, place = 0, variable_count = 0;
    bool has_open = false;
    for (size_t i = 0; i < message->n_steps; i += STEP_WORDS) {
        const uint64_t *words = (const uint64_t *)message->steps + i;
        node += words[WORD_NODE];
        place += words[WORD_PLACE];
        variable_count += words[WORD_VARIABLES] >> FLAG_BITS;
        const struct expr *term = node < nodes->count ? nodes->terms[node] : NULL;
        if (!term || term->width != 1 || variable_count > message->model.len ||
            (!expr_is_constant(term) && term->last_variable >= variable_count))
            return false;
        struct trail_step step = {term, place, (uint32_t)variable_count, words[WORD_VARIABLES] & FLAG_HOLDS,
                                  words[WORD_VARIABLES] & FLAG_OPEN};
        has_open |= step.is_open;
        g_array_append_val(trail->steps, step);
    }
    return has_open;
}
