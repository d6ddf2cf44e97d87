/* A Boolean circuit. Gates are folded and shared as they are made.
 *
 * A literal is a gate's number, negated for its complement. A gate's inputs have smaller numbers. */
#pragma once

#include "worker/solver/vector.h"

#include <stdbool.h>
#include <stdint.h>

typedef int32_t literal;

enum { LITERAL_TRUE = 1, LITERAL_FALSE = -1 };
enum gate_kind { GATE_INPUT, GATE_AND, GATE_XOR, GATE_MUX, GATE_MAJORITY };

struct gate {
    enum gate_kind kind;
    literal inputs[3]; /* 0 where there is none; for MUX the condition, then, otherwise */
};

struct gates {
    VECTOR(struct gate) all;
    literal *slots; /* open addressing */
    size_t slot_count;
};

void gates_init(struct gates *gates);
void gates_release(struct gates *gates);

static inline literal literal_of(bool value) { return value ? LITERAL_TRUE : LITERAL_FALSE; }

literal gates_input(struct gates *gates);
literal gates_and(struct gates *gates, literal a, literal b);
literal gates_xor(struct gates *gates, literal a, literal b);
literal gates_mux(struct gates *gates, literal condition, literal then, literal otherwise);
literal gates_majority(struct gates *gates, literal a, literal b, literal c);
static inline literal gates_or(struct gates *gates, literal a, literal b) {
    return -gates_and(gates, -a, -b);
}
