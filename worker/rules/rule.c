#include "worker/rules/kinds.h"

/* What a rule last saw of a state. */
struct mark {
    uint64_t block_count, address, depth, has_ended;
};

static const struct rule_kind *const kinds[] = {
#define X(name) &rule_##name,
    RULE_KINDS(X)
#undef X
};

const struct rule_kind *rule_kind_named(const char *name) {
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        if (g_ascii_strcasecmp(kinds[i]->name, name) == 0) return kinds[i];
    return NULL;
}

void rule_list_kinds(GString *names) {
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) g_string_append_printf(names, ", %s", kinds[i]->name);
}

bool rule_start(struct rule *rule, struct engine *engine) {
    if (rule->has_started) return false;
    rule->has_started = true;
    if (rule->kind->needs_graph && !rule->cfg) rule->cfg = cfg_recover(&engine->driver->machine);
    if (rule->cfg) cfg_analyse(rule->cfg);
    if (rule->kind->start) rule->kind->start(rule, engine);
    return true;
}

static bool applies(const struct rule_kind *kind, const struct state *state, const struct ruling *ruling) {
    if (!kind->judge || (ruling->fate != FATE_GO_ON && !kind->reviews)) return false;
    if (kind->sees_failures) return state->phase == PHASE_FAILED && state->block_count;
    if (state->phase == PHASE_RUNNING) return !state->address_space;
    if (state->phase == PHASE_UNCONSTRAINED && kind->sees_wild_jumps) return true;
    return kind->sees_every_phase && state->phase != PHASE_UNSTARTED && state->phase != PHASE_FAILED;
}

void rule_judge(struct rule *rule, struct engine *engine, struct ruling *ruling) {
    struct state *state = engine->driver->state;
    if (!applies(rule->kind, state, ruling)) return;
    rule_start(rule, engine);
    struct mark last = {0};
    const struct slot *slot = rule->mark_slot ? slot_find(state->slots, rule->mark_slot) : NULL;
    if (slot && slot->size == sizeof last) memcpy(&last, slot->data, sizeof last);
    if (slot && last.block_count == state->block_count && last.has_ended == state_has_ended(state)) return;
    uint64_t depth = lineage_depth(state->lineage);
    rule->kind->judge(rule, engine, &(struct move){last.address, slot && last.depth != depth}, ruling);
    state = engine->driver->state;
    if (rule->mark_slot)
        *(struct mark *)slot_edit(&state->slots, rule->mark_slot, sizeof last) =
            (struct mark){state->block_count, engine->driver->machine.address, depth, state_has_ended(state)};
}

char *ruling_reason(const struct ruling *ruling, struct engine *engine) {
    if (!ruling->why || ruling->is_anywhere) return g_strdup(ruling->why);
    return g_strconcat(ruling->why, ", at ", engine_name(engine, engine->driver->machine.address), NULL);
}

void rule_force(struct engine *engine, uint64_t address, const char *assumption) {
    struct driver *driver = engine->driver;
    machine_jump(&driver->machine, value_of(address));
    state_assume(driver->state, assumption);
    state_edit(driver->state);
}

const struct visit_count *visits_of(const struct state *state, const char *slot, size_t *count) {
    const struct slot *found = slot_find(state->slots, slot);
    *count = found ? found->size / sizeof(struct visit_count) : 0;
    return found ? (const struct visit_count *)found->data : NULL;
}

static size_t place_of(const struct visit_count *visits, size_t count, uint64_t address) {
    size_t low = 0;
    while (low < count) {
        size_t middle = (low + count) / 2;
        if (visits[middle].address < address)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

uint64_t visits_add(struct state *state, const char *slot, uint64_t address) {
    size_t count = 0;
    const struct visit_count *before = visits_of(state, slot, &count);
    size_t at = place_of(before, count, address);
    bool is_new = at == count || before[at].address != address;
    if ((count + is_new) * sizeof *before > SLOT_MAX_BYTES) return 1;
    struct visit_count *visits = slot_edit(&state->slots, slot, (count + is_new) * sizeof *before);
    if (is_new) {
        memmove(visits + at + 1, visits + at, (count - at) * sizeof *visits);
        visits[at] = (struct visit_count){address, 0};
    }
    return ++visits[at].count;
}
