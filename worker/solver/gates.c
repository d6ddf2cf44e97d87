#include "worker/solver/gates.h"

#include <string.h>

enum { FIRST_SLOT_COUNT = 1024 };

void gates_init(struct gates *gates) {
    *gates = (struct gates){.slots = g_new0(literal, FIRST_SLOT_COUNT), .slot_count = FIRST_SLOT_COUNT};
    while (gates_input(gates) < LITERAL_TRUE) continue;
}

void gates_release(struct gates *gates) {
    g_free(gates->all.items);
    g_free(gates->slots);
}

literal gates_input(struct gates *gates) {
    VECTOR_PUSH(gates->all, (struct gate){GATE_INPUT, {0}});
    return (literal)gates->all.count - 1;
}

static literal *slot_of(const struct gates *gates, const struct gate *gate) {
    uint64_t hash = gate->kind;
    for (unsigned i = 0; i < 3; i++) hash = (hash + (uint32_t)gate->inputs[i]) * UINT64_C(0x9e3779b97f4a7c15);
    for (hash >>= 32;; hash++) {
        literal *slot = &gates->slots[hash & (gates->slot_count - 1)];
        if (!*slot || memcmp(&gates->all.items[*slot], gate, sizeof *gate) == 0) return slot;
    }
}

static literal shared(struct gates *gates, struct gate gate) {
    if (2 * gates->all.count > gates->slot_count) {
        g_free(gates->slots);
        while (4 * gates->all.count > gates->slot_count) gates->slot_count *= 2;
        gates->slots = g_new0(literal, gates->slot_count);
        VECTOR_EACH (old, gates->all)
            if (old->kind != GATE_INPUT) *slot_of(gates, old) = (literal)(old - gates->all.items);
    }
    literal *slot = slot_of(gates, &gate);
    if (!*slot) {
        *slot = (literal)gates->all.count;
        VECTOR_PUSH(gates->all, gate);
    }
    return *slot;
}

/* Puts the smaller gate first, so that a constant comes first. */
static void sort_pair(literal *a, literal *b) {
    literal first = *a;
    if (ABS(first) <= ABS(*b)) return;
    *a = *b;
    *b = first;
}

literal gates_and(struct gates *gates, literal a, literal b) {
    sort_pair(&a, &b);
    if (a == LITERAL_FALSE || a == -b) return LITERAL_FALSE;
    if (a == LITERAL_TRUE || a == b) return b;
    return shared(gates, (struct gate){GATE_AND, {a, b}});
}

literal gates_xor(struct gates *gates, literal a, literal b) {
    sort_pair(&a, &b);
    int sign = (a < 0) != (b < 0) ? -1 : 1;
    a = ABS(a);
    b = ABS(b);
    if (a == b) return sign * LITERAL_FALSE;
    return sign * (a == LITERAL_TRUE ? -b : shared(gates, (struct gate){GATE_XOR, {a, b}}));
}

literal gates_mux(struct gates *gates, literal condition, literal then, literal otherwise) {
    literal chooser = ABS(condition), a = condition > 0 ? then : otherwise,
            b = condition > 0 ? otherwise : then;
    if (chooser == LITERAL_TRUE || a == b) return a;
    if (a == -b) return gates_xor(gates, chooser, b);
    if (a == LITERAL_TRUE || a == chooser) return gates_or(gates, chooser, b);
    if (a == LITERAL_FALSE || a == -chooser) return gates_and(gates, -chooser, b);
    if (b == LITERAL_TRUE || b == -chooser) return gates_or(gates, -chooser, a);
    if (b == LITERAL_FALSE || b == chooser) return gates_and(gates, chooser, a);
    int sign = a < 0 ? -1 : 1;
    return sign * shared(gates, (struct gate){GATE_MUX, {chooser, sign * a, sign * b}});
}

literal gates_majority(struct gates *gates, literal a, literal b, literal c) {
    sort_pair(&a, &b);
    sort_pair(&b, &c);
    sort_pair(&a, &b);
    if (a == b || b == c) return b;
    if (a == -b) return c;
    if (b == -c) return a;
    if (a == LITERAL_TRUE) return gates_or(gates, b, c);
    if (a == LITERAL_FALSE) return gates_and(gates, b, c);
    int sign = a < 0 ? -1 : 1;
    return sign * shared(gates, (struct gate){GATE_MAJORITY, {sign * a, sign * b, sign * c}});
}
