#include "worker/state/state.h"

#include "worker/state/trail.h"

static size_t registers_size(const struct state *state) {
    return state->register_count * sizeof(struct value);
}

struct state *state_new(const struct arch *arch, struct memory_context *context, struct solver *solver) {
    struct state *state =
        context_allocate(context, SPARE_STATE, sizeof *state + arch->register_count * sizeof(struct value));
    *state = (struct state){
        .memory = memory_new(context), .path = path_new(solver), .register_count = arch->register_count};
    for (unsigned slot = 0; slot < arch->register_count; slot++)
        state->registers[slot] = value_of(arch->registers[slot].initial);
    return state;
}

struct state *state_capture(const struct state *state, const struct value *registers) {
    struct state *copy =
        context_allocate(state->memory.context, SPARE_STATE, sizeof *copy + registers_size(state));
    *copy = *state;
    memcpy(copy->registers, registers, registers_size(state));
    copy->path = NULL;
    copy->trail = NULL;
    copy->memory = memory_copy(&state->memory);
    if (copy->reason) g_ref_string_acquire(copy->reason);
    checkpoint_share(copy->checkpoint);
    lineage_share(copy->lineage);
    note_share(copy->assumptions);
    note_share(copy->symbols);
    slot_share(copy->slots);
    companion_share(copy->history);
    companion_share(copy->breakpoints);
    return copy;
}

struct state *state_copy(const struct state *state) {
    struct state *copy = state_capture(state, state->registers);
    copy->path = path_copy(state->path);
    return copy;
}

// NOLINTBEGIN(misc-no-recursion): a checkpoint has no checkpoint
void state_free(struct state *state) {
    if (!state) return;
    if (state->path) path_free(state->path);
    memory_release(&state->memory);
    if (state->reason) g_ref_string_release(state->reason);
    checkpoint_release(state->checkpoint);
    if (state->trail) trail_free(state->trail);
    lineage_release(state->lineage);
    note_release(state->assumptions);
    note_release(state->symbols);
    slot_release(state->slots);
    companion_release(state->history);
    companion_release(state->breakpoints);
    context_free(state->memory.context, SPARE_STATE, state, sizeof *state + registers_size(state));
}

void state_fail(struct state *state, const char *reason) {
    char *own = g_ref_string_new(reason);
    if (state->reason) g_ref_string_release(state->reason);
    state->reason = own;
    state->phase = PHASE_FAILED;
}

void state_assume(struct state *state, const char *assumption) {
    if (!note_find(state->assumptions, assumption))
        state->assumptions = note_extend(state->assumptions, assumption, 0, 0);
}

void state_edit(struct state *state) {
    state->is_edited = true;
    checkpoint_release(g_steal_pointer(&state->checkpoint));
}

void state_mark(const struct state *state, struct expr_pool *pool) {
    for (unsigned slot = 0; slot < state->register_count; slot++)
        if (state->registers[slot].expr) expr_mark(pool, state->registers[slot].expr);
    if (state->operand.expr) expr_mark(pool, state->operand.expr);
    page_table_mark(state->memory.context, state->memory.pages, pool);
    path_mark(state->path);
    trail_mark(state->trail, pool);
    if (state->history) state->history->kind->mark(state->history, pool, state->memory.context->mark_epoch);
    if (state->checkpoint) state_mark(state->checkpoint->state, pool);
}

static struct value evaluated(struct value value, struct path *path) {
    return value.expr ? value_of(path_evaluate(path, value.expr)) : value;
}

static void concretize_page(struct page *page, struct path *path) {
    struct page_view view = page_view(page);
    for (unsigned at = page_next_symbolic(view, 0); at < PAGE_BYTES; at = page_next_symbolic(view, at + 1)) {
        struct cell cell = shadow_cell(view.shadow, at);
        uint8_t byte = (uint8_t)(path_evaluate(path, cell.term) >> (cell.index * 8));
        page_write(page, at, &byte, 1);
    }
}

void state_concretize(struct state *state, struct path *path) {
    for (unsigned slot = 0; slot < state->register_count; slot++)
        state->registers[slot] = evaluated(state->registers[slot], path);
    state->operand = evaluated(state->operand, path);
    g_autoptr(GPtrArray) pages = g_ptr_array_new();
    page_table_unshared(state->memory.pages, NULL, pages);
    for (unsigned i = 0; i < pages->len; i++) {
        const struct page *page = pages->pdata[i];
        if (page->shadow) concretize_page(memory_own(&state->memory, page->node.number << PAGE_BITS), path);
    }
}

struct checkpoint *checkpoint_new(struct state *state) {
    struct checkpoint *checkpoint = g_new(struct checkpoint, 1);
    companion_release(g_steal_pointer(&state->history));
    companion_release(g_steal_pointer(&state->breakpoints));
    *checkpoint = (struct checkpoint){.references = 1, .state = state};
    return checkpoint;
}

struct checkpoint *checkpoint_share(struct checkpoint *checkpoint) {
    if (checkpoint) checkpoint->references++;
    return checkpoint;
}

void checkpoint_release(struct checkpoint *checkpoint) {
    if (!checkpoint || --checkpoint->references) return;
    state_free(checkpoint->state);
    if (checkpoint->blobs) g_array_unref(checkpoint->blobs);
    g_free(checkpoint);
}
// NOLINTEND(misc-no-recursion)
