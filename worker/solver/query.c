#include "worker/solver/query.h"

void query_release(struct query *query) {
    g_free(query->variables.items);
    g_free(query->atoms.items);
    g_free(query->blamed.items);
    tape_release(&query->tape);
    expr_memo_release(&query->indices);
    arena_release(&query->scratch);
}

void query_clear(struct query *query) {
    query->variables.count = query->atoms.count = 0;
    query->random = 0;
    expr_memo_clear(&query->indices);
    arena_reset(&query->scratch);
}

struct query_variable *query_find(const struct query *query, const struct expr *variable) {
    const union expr_note *index = expr_memo_find(&query->indices, variable);
    return index ? &query->variables.items[index->number] : NULL;
}

void query_add_variable(struct query *query, const struct expr *variable, struct byteset set, uint8_t value) {
    expr_memo_add(&query->indices, variable)->number = query->variables.count;
    VECTOR_PUSH(query->variables, (struct query_variable){variable, set, value, value});
}

void query_compile(struct query *query) {
    tape_clear(&query->tape);
    query->movable_mask = 0;
    VECTOR_EACH (variable, query->variables) {
        tape_add(&query->tape, variable->term);
        variable->first_value = variable->value;
        if (!byteset_is_single(&variable->set)) query->movable_mask |= variable->term->variable_mask;
    }
    VECTOR_EACH (atom, query->atoms) atom->node = tape_add(&query->tape, atom->atom.subject);
}

bool query_holds(struct query *query) {
    bool holds = true;
    for (uint32_t i = 0; i < query->variables.count; i++) {
        const struct query_variable *variable = &query->variables.items[i];
        *tape_value(&query->tape, i) = variable->value;
        holds &= byteset_has(&variable->set, variable->value);
    }
    tape_run(&query->tape);
    VECTOR_EACH (atom, query->atoms)
        if (!query_atom_holds(query, atom)) return false;
    return holds;
}

void query_restore(struct query *query) {
    VECTOR_EACH (variable, query->variables) variable->value = variable->first_value;
}

unsigned query_lanes_hold(const struct query *query, const bool *is_ignored) {
    unsigned holding = (1U << TAPE_LANES) - 1;
    VECTOR_EACH (atom, query->atoms) {
        if (is_ignored && is_ignored[atom->node]) continue;
        if (!query->tape.is_moving.items[atom->node]) {
            if (query_atom_holds(query, atom)) continue;
            return 0;
        }
        const uint64_t *lanes = tape_lanes(&query->tape, atom->node);
        unsigned accepted = 0;
        for (unsigned i = TAPE_LANES; i--;) accepted = 2 * accepted + atom_accepts(atom->atom, lanes[i]);
        holding &= accepted;
        if (!holding) break;
    }
    return holding;
}

uint32_t query_random(struct query *query, size_t limit) {
    query->random = query->random * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (uint32_t)((query->random >> 32) * limit >> 32);
}
