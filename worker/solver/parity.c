/* The link for equations in which every bit is an XOR of input bits, as in a CRC.
 *
 * Flipping one input bit at a time shows the columns of the matrix, and elimination over GF(2) solves it.
 * That is a proof only for terms whose structure shows them to be affine; for others it is a guess worth
 * making. */
#include "worker/solver/chain.h"

enum { MAX_EQUATIONS = 64, MAX_COLUMNS = 4096, WORK = 16000000, TRIES = 512, CHECKS = 16 };

/* A vector has a word for each equation, then a byte for each variable: the flips that cause those words. */
struct system {
    const struct solver *solver;
    struct query *query;
    const struct query_atom *equations[MAX_EQUATIONS];
    unsigned equation_count, words;
    struct pivot {
        uint64_t *vector;
        unsigned word;
        uint64_t bit;
    } * pivots;
    uint64_t **neutral; /* flips that change no equation */
    unsigned pivot_count, neutral_count;
};

static bool is_affine_table(const struct expr *term) {
    uint64_t high = term->operands[0]->high;
    const uint64_t *entries = term->table->entries;
    if (high >= term->table->count) return false;
    for (uint64_t i = 1; i <= high; i++)
        if (entries[i] != (entries[i & (i - 1)] ^ entries[i & -i] ^ entries[0])) return false;
    return true;
}

/* The term without a constant that it is XORed with; NULL for a constant. */
static const struct expr *xor_base(const struct expr *term) {
    if (expr_is_constant(term)) return NULL;
    return term->operation == OP_XOR && expr_is_constant(term->operands[1]) ? term->operands[0] : term;
}

/* Whether the node is affine if its operands are. */
static bool keeps_affine(const struct expr *term) {
    const struct expr *const *operands = term->operands;
    switch (term->operation) {
    case OP_CONSTANT:
    case OP_VARIABLE:
    case OP_EXTRACT:
    case OP_CONCAT:
    case OP_ZEXT:
    case OP_SEXT:
    case OP_NOT:
    case OP_XOR: return true;
    case OP_AND:
    case OP_OR:
    case OP_SHL:
    case OP_LSHR:
    case OP_ASHR: return expr_is_constant(operands[1]);
    case OP_ITE: return xor_base(operands[1]) == xor_base(operands[2]);
    case OP_SELECT: return is_affine_table(term);
    default: return false;
    }
}

/* Returns whether the equations that it chose are surely affine. */
static bool choose_equations(struct system *system) {
    struct query *query = system->query;
    bool *is_affine = ARENA_NEW(&query->scratch, bool, query->tape.nodes.count), has_xor = false;
    for (size_t i = 0; i < query->tape.nodes.count; i++) {
        const struct tape_node *node = &query->tape.nodes.items[i];
        is_affine[i] = true;
        for (unsigned j = 0; j < node->term->operand_count; j++) is_affine[i] &= is_affine[node->operands[j]];
        is_affine[i] = is_affine[i] && keeps_affine(node->term);
        has_xor |= node->term->operation == OP_XOR;
    }
    for (unsigned pass = 0; pass < 2 && has_xor; pass++) {
        VECTOR_EACH (atom, query->atoms) {
            const uint32_t *operands = query->tape.nodes.items[atom->node].operands;
            bool equates = query_atom_equates(atom);
            bool is_sure = equates ? is_affine[operands[0]] && is_affine[operands[1]] : is_affine[atom->node];
            bool is_likely = pass && (equates || atom->atom.subject->width > 1);
            if (!atom->atom.range.span && (is_sure || is_likely) && system->equation_count < MAX_EQUATIONS)
                system->equations[system->equation_count++] = atom;
        }
        if (system->equation_count) return !pass;
    }
    return false;
}

static uint64_t lane_value(const struct tape *tape, uint32_t node, unsigned lane) {
    return tape->is_moving.items[node] ? tape_lanes(tape, node)[lane] : *tape_value(tape, node);
}

/* The bits in which each equation is wrong in a lane. */
static uint64_t *errors_of(const struct system *system, unsigned lane) {
    const struct tape *tape = &system->query->tape;
    uint64_t *vector = ARENA_NEW(&system->query->scratch, uint64_t, system->words);
    for (unsigned i = 0; i < system->equation_count; i++) {
        const struct query_atom *atom = system->equations[i];
        const uint32_t *operands = tape->nodes.items[atom->node].operands;
        vector[i] = query_atom_equates(atom)
                        ? lane_value(tape, operands[0], lane) ^ lane_value(tape, operands[1], lane)
                        : lane_value(tape, atom->node, lane) ^ atom->atom.range.start;
    }
    return vector;
}

static uint8_t *flips_of(const struct system *system, uint64_t *vector) {
    return (uint8_t *)(vector + system->equation_count);
}

static void add_vector(const struct system *system, uint64_t *vector, const uint64_t *other) {
    for (unsigned i = 0; i < system->words; i++) vector[i] ^= other[i];
}

/* Returns the first equation that the pivots cannot clear from the vector, or the number of equations. */
static unsigned eliminate(const struct system *system, uint64_t *vector) {
    for (const struct pivot *pivot = system->pivots; pivot < system->pivots + system->pivot_count; pivot++)
        if (vector[pivot->word] & pivot->bit) add_vector(system, vector, pivot->vector);
    unsigned word = 0;
    while (word < system->equation_count && !vector[word]) word++;
    return word;
}

static void add_column(struct system *system, uint64_t *vector) {
    unsigned word = eliminate(system, vector);
    if (word == system->equation_count)
        system->neutral[system->neutral_count++] = vector;
    else
        system->pivots[system->pivot_count++] = (struct pivot){vector, word, vector[word] & -vector[word]};
}

/* A column is a variable's position times 8 plus a bit. Returns the errors of the model at hand, or NULL if
 * the solver must stop. */
static uint64_t *add_columns(struct system *system, const uint32_t *columns, unsigned count) {
    struct query *query = system->query;
    uint32_t *variables = ARENA_NEW(&query->scratch, uint32_t, query->variables.count);
    for (uint32_t i = 0; i < query->variables.count; i++) variables[i] = i;
    tape_spread(&query->tape, variables, query->variables.count);
    uint64_t *errors = NULL;
    /* The last lane has no flip. */
    for (unsigned first = 0; !errors || first < count; first += TAPE_LANES - 1) {
        if (solver_must_stop(system->solver)) return NULL;
        unsigned lanes = MIN(count - first, TAPE_LANES - 1);
        for (uint32_t i = 0; i < query->variables.count; i++)
            for (unsigned lane = 0; lane < TAPE_LANES; lane++)
                tape_lanes(&query->tape, i)[lane] = query->variables.items[i].value;
        for (unsigned lane = 0; lane < lanes; lane++)
            tape_lanes(&query->tape, columns[first + lane] / 8)[lane] ^= 1U << columns[first + lane] % 8;
        tape_run_lanes(&query->tape);
        errors = errors_of(system, TAPE_LANES - 1);
        for (unsigned lane = 0; lane < lanes; lane++) {
            uint64_t *vector = errors_of(system, lane);
            add_vector(system, vector, errors);
            flips_of(system, vector)[columns[first + lane] / 8] = 1U << columns[first + lane] % 8;
            add_column(system, vector);
        }
    }
    return errors;
}

static bool apply_flips(const struct system *system, uint64_t *vector, struct byteset wanted) {
    const uint8_t *flips = flips_of(system, vector);
    VECTOR_EACH (variable, system->query->variables) {
        uint8_t flip = *flips++;
        variable->value = variable->first_value ^ flip;
        if (flip && !(byteset_has(&variable->set, variable->value) && byteset_has(&wanted, variable->value)))
            return false;
    }
    return true;
}

/* Walks among the solutions. The first neutral vectors flip only low bits, which keeps letters printable. */
static bool find_model(struct system *system, uint64_t *solution, struct byteset wanted) {
    for (unsigned attempt = 0, checks = 0; attempt < TRIES && checks < CHECKS; attempt++) {
        if (apply_flips(system, solution, wanted)) {
            if (query_holds(system->query)) return true;
            checks++;
        }
        if (!system->neutral_count) break;
        add_vector(system, solution,
                   system->neutral[query_random(system->query, 1 + system->neutral_count * attempt / TRIES)]);
    }
    return false;
}

enum solver_answer parity_decide(struct solver *solver, struct query *query, unsigned effort) {
    struct system system = {.solver = solver, .query = query};
    bool is_proof = choose_equations(&system);
    if (!system.equation_count) return SOLVER_UNKNOWN;
    size_t variable_count = query->variables.count;
    system.words = system.equation_count + (unsigned)(variable_count + 7) / 8;
    size_t limit = MIN(MAX_COLUMNS, solver_budget(effort, WORK) /
                                        (query->tape.cost + 16 * system.equation_count * system.words));
    uint32_t *columns = ARENA_NEW(&query->scratch, uint32_t, 8 * variable_count), count = 0;
    uint8_t *varying = ARENA_NEW(&query->scratch, uint8_t, variable_count);
    for (size_t i = 0; i < variable_count; i++)
        varying[i] = byteset_varying_bits(&query->variables.items[i].set);
    for (unsigned bit = 0; bit < 8; bit++)
        for (uint32_t i = 0; i < variable_count; i++)
            if (varying[i] >> bit & 1) columns[count++] = 8 * i + bit;
    is_proof &= count <= limit;
    count = MIN(count, limit);
    system.pivots = ARENA_NEW(&query->scratch, struct pivot, count);
    system.neutral = ARENA_NEW(&query->scratch, uint64_t *, count);

    if (query_holds(query)) return SOLVER_SAT;
    uint64_t *solution = add_columns(&system, columns, count);
    if (!solution) return SOLVER_UNKNOWN;
    if (eliminate(&system, solution) < system.equation_count) return is_proof ? SOLVER_UNSAT : SOLVER_UNKNOWN;
    if (find_model(&system, solution, BYTESET_PRINTABLE) || find_model(&system, solution, BYTESET_ALL))
        return SOLVER_SAT;
    return is_proof && !system.neutral_count ? SOLVER_UNSAT : SOLVER_UNKNOWN;
}
