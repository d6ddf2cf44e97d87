/* The link that turns a query into a circuit, and the circuit into clauses for CaDiCaL. */
#include "worker/solver/blast.h"
#include "worker/solver/chain.h"

#include <ccadical.h>

enum {
    CONFLICTS = 1500,
    SMALL_CIRCUIT = 8000,
    GATES = 40000,
    MAX_GATES = 2 << 20,

    START_WORK = 100000,
    GATE_WORK = 700,
    POLL_WORK = 20000,

    SATISFIABLE = 10,
    UNSATISFIABLE = 20
};

struct encoder {
    struct solver *solver;
    struct query *query;
    struct meter meter; /* only to poll */
    struct gates gates;
    literal **words; /* by node */
    VECTOR(literal) required;
    /* By gate: its literal in CaDiCaL, or 0 if nothing required depends on it. */
    int *numbers;
    CCaDiCaL *cadical;
};

static void blast_variable(struct encoder *encoder, const struct query_variable *variable, literal *word) {
    uint8_t varying = byteset_varying_bits(&variable->set);
    /* CaDiCaL first tries true, which here means the value that the bit has in the model at hand. */
    for (unsigned i = 0; i < 8; i++)
        word[i] = (variable->value >> i & 1 ? 1 : -1) *
                  (varying >> i & 1 ? gates_input(&encoder->gates) : LITERAL_TRUE);
    if (byteset_is_full(variable->set)) return;
    literal level[BYTESET_END];
    for (unsigned value = 0; value < BYTESET_END; value++)
        level[value] = literal_of(byteset_has(&variable->set, (uint8_t)value));
    for (unsigned bit = 0; bit < 8; bit++)
        for (unsigned i = 0; i < (unsigned)BYTESET_END >> bit; i += 2)
            level[i / 2] = gates_mux(&encoder->gates, word[bit], level[i + 1], level[i]);
    VECTOR_PUSH(encoder->required, level[0]);
}

/* False if the circuit would be too large for this effort. */
static bool blast_query(struct encoder *encoder, unsigned effort) {
    struct query *query = encoder->query;
    size_t limit = MIN(solver_budget(effort, GATES), MAX_GATES);
    encoder->words = ARENA_NEW(&query->scratch, literal *, query->tape.nodes.count);
    for (size_t i = 0; i < query->tape.nodes.count; i++) {
        const struct tape_node *node = &query->tape.nodes.items[i];
        literal *word = encoder->words[i] = ARENA_NEW(&query->scratch, literal, node->term->width);
        size_t before = encoder->gates.all.count;
        const literal *operands[3];
        for (unsigned j = 0; j < 3; j++) operands[j] = encoder->words[node->operands[j]];
        if (i < query->variables.count)
            blast_variable(encoder, &query->variables.items[i], word);
        else
            blast_node(&encoder->gates, node->term, operands, word);
        size_t count = encoder->gates.all.count;
        if (count > limit || !meter_spend(&encoder->meter, 1 + count - before)) return false;
    }
    VECTOR_EACH (atom, query->atoms) {
        literal holds = blast_within(&encoder->gates, encoder->words[atom->node], atom->atom.subject->width,
                                     atom->atom.range);
        VECTOR_PUSH(encoder->required, holds);
    }
    return true;
}

static int number_of(const struct encoder *encoder, literal bit) {
    return bit < 0 ? -encoder->numbers[-bit] : encoder->numbers[bit];
}

static void add_clause(const struct encoder *encoder, literal a, literal b, literal c) {
    ccadical_add(encoder->cadical, number_of(encoder, a));
    if (b) ccadical_add(encoder->cadical, number_of(encoder, b));
    if (c) ccadical_add(encoder->cadical, number_of(encoder, c));
    ccadical_add(encoder->cadical, 0);
}

static void add_gate(const struct encoder *encoder, literal out) {
    const struct gate *gate = &encoder->gates.all.items[out];
    literal a = gate->inputs[0], b = gate->inputs[1], c = gate->inputs[2];
    if (gate->kind == GATE_AND) {
        add_clause(encoder, -out, a, 0);
        add_clause(encoder, -out, b, 0);
        add_clause(encoder, out, -a, -b);
        return;
    }
    for (int sign = -1; sign <= 1 && gate->kind != GATE_INPUT; sign += 2) {
        if (gate->kind == GATE_XOR) {
            add_clause(encoder, -out, sign * a, sign * b);
            add_clause(encoder, out, -sign * a, sign * b);
            continue;
        }
        literal chooser = gate->kind == GATE_MUX ? a : sign * a;
        add_clause(encoder, -sign * out, gate->kind == GATE_MUX ? -chooser : chooser, sign * b);
        add_clause(encoder, -sign * out, chooser, sign * c);
        add_clause(encoder, -sign * out, sign * b, sign * c);
    }
}

/* Gives CaDiCaL only the gates that the required literals depend on. False if told to stop. */
static bool add_circuit(struct encoder *encoder) {
    literal count = (literal)encoder->gates.all.count;
    int *numbers = encoder->numbers = ARENA_NEW(&encoder->query->scratch, int, count), used = 0;
    VECTOR_PUSH(encoder->required, LITERAL_TRUE);
    VECTOR_EACH (bit, encoder->required) numbers[ABS(*bit)] = 1;
    for (literal gate = count; --gate;)
        for (unsigned i = 0; i < 3 && numbers[gate]; i++)
            numbers[ABS(encoder->gates.all.items[gate].inputs[i])] = 1;
    for (literal gate = LITERAL_TRUE; gate < count; gate++)
        if (numbers[gate]) numbers[gate] = ++used;
    VECTOR_EACH (bit, encoder->required) add_clause(encoder, *bit, 0, 0);
    for (literal gate = count; --gate;) {
        if (numbers[gate]) add_gate(encoder, gate);
        if (!meter_spend(&encoder->meter, 1)) return false;
    }
    return true;
}

static void read_model(const struct encoder *encoder) {
    for (size_t i = 0; i < encoder->query->variables.count; i++) {
        for (unsigned bit = 0; bit < 8; bit++) {
            int number = ABS(number_of(encoder, encoder->words[i][bit]));
            if (number && ccadical_val(encoder->cadical, number) < 0)
                encoder->query->variables.items[i].value ^= 1U << bit;
        }
    }
}

/* CaDiCaL polls at a steady rate of its own work, of which its C interface tells nothing else. */
static int must_stop(void *context) {
    struct encoder *encoder = context;
    encoder->solver->work += POLL_WORK + encoder->gates.all.count;
    return solver_must_stop(encoder->solver);
}

static enum solver_answer solve(struct encoder *encoder, unsigned effort) {
    encoder->solver->sat_calls++;
    ccadical_set_option(encoder->cadical, "quiet", 1);
    /* Its trial of uniform assignments would only find that the model at hand is wrong. */
    ccadical_set_option(encoder->cadical, "lucky", 0);
    if (!add_circuit(encoder)) return SOLVER_UNKNOWN;
    encoder->solver->work += START_WORK + GATE_WORK * encoder->gates.all.count;
    ccadical_set_terminate(encoder->cadical, encoder, must_stop);
    /* A conflict costs more in a larger circuit. */
    uint64_t conflicts =
        solver_budget(effort, CONFLICTS) * SMALL_CIRCUIT / MAX(encoder->gates.all.count, SMALL_CIRCUIT);
    ccadical_limit(encoder->cadical, "conflicts", (int)MIN(conflicts, INT_MAX));
    int result = ccadical_solve(encoder->cadical);
    if (result != SATISFIABLE) return result == UNSATISFIABLE ? SOLVER_UNSAT : SOLVER_UNKNOWN;
    read_model(encoder);
    return SOLVER_SAT;
}

enum solver_answer sat_decide(struct solver *solver, struct query *query, unsigned effort) {
    if (query->tape.has_floats) return SOLVER_UNKNOWN;
    struct encoder encoder = {.solver = solver, .query = query, .meter = meter_of(solver, UINT64_MAX)};
    enum solver_answer answer = SOLVER_UNKNOWN;
    gates_init(&encoder.gates);
    if (blast_query(&encoder, effort)) {
        encoder.cadical = ccadical_init();
        answer = solve(&encoder, effort);
        ccadical_release(encoder.cadical);
    }
    gates_release(&encoder.gates);
    g_free(encoder.required.items);
    return answer;
}
