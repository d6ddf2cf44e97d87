#include "client/lib/engine/step.h"

struct warren_address state_place(const struct state *state) {
    if (state->phase == PHASE_SYSTEM_CALL) return warren_address_of(WARREN_SYSTEM_CALL_ADDRESS);
    /* A path that ends in a step stays where that step began. */
    const struct warren_history_entry *last =
        warren_history_entry((const struct warren_history *)state->history);
    if (state_has_ended(state) && last && last->addr.number == WARREN_SYSTEM_CALL_ADDRESS) return last->addr;
    return (struct warren_address){
        state->address, state->address_space, {state->address_fields[0], state->address_fields[1]}};
}

void state_go_to(struct state *state, struct warren_address address) {
    state_jump(state, value_of(address.number));
    state->address_space = address.space;
    if (address.space) memcpy(state->address_fields, address.fields, sizeof address.fields);
}

/* ---- Its life ---- */

struct warren_successors *successors_new(struct warren_state *state) {
    struct warren_successors *step = g_new(struct warren_successors, 1);
    *step = (struct warren_successors){1,
                                       state->project,
                                       NULL,
                                       warren_state_ref(state),
                                       warren_state_ref(state),
                                       .address = state_place(state->state)};
    return step;
}

void step_own_state(struct warren_successors *step) {
    if (step->is_inline || step->state != step->initial) return;
    step->state = state_wrap(step->project, state_copy(step->initial->state));
    warren_state_unref(step->initial);
}

struct warren_error *warren_successors_new(struct warren_successors **successors,
                                           struct warren_state *state) {
    API_NOT_NULL(successors);
    API_NOT_NULL(state);
    *successors = successors_new(state);
    step_own_state(*successors);
    return NULL;
}

struct warren_successors *warren_successors_ref(struct warren_successors *successors) {
    if (successors) successors->references++;
    return successors;
}

static struct warren_state **items_of(const struct state_list *list) {
    return list->items ? list->items : (struct warren_state **)list->few;
}

void warren_successors_unref(struct warren_successors *successors) {
    if (!successors || --successors->references) return;
    for (struct state_list *list = successors->lists; list <= &successors->lists[WARREN_ALL_SUCCESSORS];
         list++) {
        for (size_t i = 0; i < list->count; i++) warren_state_unref(items_of(list)[i]);
        g_free(list->items);
    }
    g_free((void *)successors->artifacts.insn_addrs);
    g_free((void *)successors->artifacts.trace);
    g_free((void *)successors->artifacts.name);
    slot_release(successors->own_artifacts);
    warren_state_unref(successors->state);
    warren_state_unref(successors->initial);
    warren_engine_unref(successors->engine);
    g_free(successors);
}

struct warren_address warren_successors_addr(const struct warren_successors *successors) {
    return successors ? successors->address : warren_address_of(0);
}
struct warren_state *warren_successors_initial_state(const struct warren_successors *successors) {
    return successors ? successors->initial : NULL;
}
struct warren_state *warren_successors_state(const struct warren_successors *successors) {
    if (successors) step_own_state((struct warren_successors *)successors);
    return successors ? successors->state : NULL;
}
struct warren_engine *warren_successors_engine(const struct warren_successors *successors) {
    return successors ? successors->engine : NULL;
}
bool warren_successors_processed(const struct warren_successors *successors) {
    return successors && successors->is_processed;
}
void warren_successors_set_processed(struct warren_successors *successors, bool processed) {
    if (successors) successors->is_processed = processed;
}

/* ---- The lists ---- */

void successors_list(struct warren_successors *step, enum warren_successor_list list,
                     struct warren_state *state) {
    struct state_list *own = &step->lists[list];
    if (own->count == MAX(own->room, G_N_ELEMENTS(own->few))) {
        own->room = own->count * 4;
        struct warren_state **items = g_new(struct warren_state *, own->room);
        memcpy(items, items_of(own), own->count * sizeof(struct warren_state *));
        g_free(own->items);
        own->items = items;
    }
    items_of(own)[own->count++] = warren_state_ref(state);
}

size_t warren_successors_count(const struct warren_successors *successors, enum warren_successor_list list) {
    return successors && (unsigned)list <= WARREN_ALL_SUCCESSORS ? successors->lists[list].count : 0;
}

struct warren_state *warren_successors_get(const struct warren_successors *successors,
                                           enum warren_successor_list list, size_t index) {
    return index < warren_successors_count(successors, list) ? items_of(&successors->lists[list])[index]
                                                             : NULL;
}

/* NULL for `with` removes it. Returns in how many lists it was. */
static size_t replace(struct warren_successors *step, struct warren_state *state, struct warren_state *with) {
    size_t found = 0;
    for (struct state_list *list = step->lists; list <= &step->lists[WARREN_ALL_SUCCESSORS]; list++) {
        struct warren_state **items = items_of(list);
        size_t kept = 0;
        for (size_t i = 0; i < list->count; i++) {
            found += items[i] == state;
            struct warren_state *item = items[i] == state ? warren_state_ref(with) : items[i];
            if (item) items[kept++] = item;
        }
        list->count = kept;
    }
    for (size_t i = 0; i < found; i++) warren_state_unref(state);
    return found;
}

struct warren_error *warren_successors_remove(struct warren_successors *successors,
                                              struct warren_state *state) {
    API_NOT_NULL(successors);
    size_t unsat = successors->lists[WARREN_UNSAT_SUCCESSORS].count;
    API_REQUIRE(replace(successors, state, NULL), "the state is no successor");
    successors->has_lost |= unsat == successors->lists[WARREN_UNSAT_SUCCESSORS].count;
    for (size_t i = 0; i < successors->lists[WARREN_FLAT_SUCCESSORS].count; i++) {
        struct warren_state *other = warren_successors_get(successors, WARREN_FLAT_SUCCESSORS, i);
        state_assume(other->state, "a step that had one of its successors removed");
        other->changes++;
    }
    return NULL;
}

bool successors_have_lost(const struct warren_successors *successors) { return successors->has_lost; }

void successors_finish_inline(struct warren_successors *step) {
    struct warren_state *own = step->state;
    if (replace(step, own, own)) return;
    struct warren_state *last =
        warren_successors_get(step, WARREN_FLAT_SUCCESSORS, step->lists[WARREN_FLAT_SUCCESSORS].count - 1);
    if (!last) return;
    state_free(own->state);
    own->state = state_copy(last->state);
    own->changes++;
    if (own->was_stashed) state_assume(own->state, "a step in place, which its manager did not see");
    replace(step, last, own);
}

/* ---- Artifacts ---- */

const struct warren_artifacts *warren_successors_artifacts(const struct warren_successors *successors) {
    return successors ? &successors->artifacts : NULL;
}

struct warren_error *warren_successors_irsb(struct warren_block **block,
                                            struct warren_successors *successors) {
    API_NOT_NULL(block);
    API_NOT_NULL(successors);
    size_t size = successors->artifacts.irsb_size;
    if (!size) return api_error(WARREN_ERROR_VALUE, "the step was no block");
    struct warren_project *project = successors->project;
    uint64_t start = arch_code_address(project->driver->machine.arch, successors->block_address);
    g_autoptr(warren_state) holder = state_wrap(project, state_copy(project->loaded));
    API_TRY(warren_memory_map_region(holder, start, size, WARREN_READ | WARREN_EXECUTE));
    API_TRY(warren_memory_store_bytes(holder, start, successors->code, size));
    struct warren_block_options options = {sizeof options, holder, .max_size = size};
    return warren_project_block(block, project, successors->block_address, &options);
}

const void *warren_successors_get_artifact(size_t *size, const struct warren_successors *successors,
                                           const char *name) {
    const struct slot *slot = successors && name ? slot_find(successors->own_artifacts, name) : NULL;
    if (size) *size = slot ? slot->size : 0;
    return slot ? slot->data : NULL;
}

struct warren_error *warren_successors_set_artifact(struct warren_successors *successors, const char *name,
                                                    const void *data, size_t size) {
    API_NOT_NULL(successors);
    API_NOT_NULL(name);
    API_REQUIRE(size <= SLOT_MAX_BYTES && slot_count(successors->own_artifacts) < SLOT_MAX_COUNT,
                "a step has fewer than %d artifacts, of up to %d bytes", SLOT_MAX_COUNT, SLOT_MAX_BYTES);
    successors->own_artifacts = slot_set(successors->own_artifacts, name, data, size);
    return NULL;
}
