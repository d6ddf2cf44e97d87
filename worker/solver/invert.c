#include "worker/solver/invert.h"

#include "worker/expr/evaluate.h"

enum { MAX_WISHES = 256, MAX_TABULATED_DEPTH = 8 };

struct inverter {
    struct query *query;
    const struct tape_node *node; /* the one at hand */
    uint64_t values[3];           /* of its operands */
    bool may_stray;
    /* Tests of one variable come in runs, as in a lookup. These are the values that pass the last run. */
    const struct query_variable *tested;
    struct byteset passing;
    size_t count;
    struct wish {
        uint32_t node;
        uint64_t value;
    } wishes[MAX_WISHES];
};

static const struct expr *operand(const struct inverter *inverter, unsigned side) {
    return inverter->node->term->operands[side];
}

static bool is_fixed(const struct inverter *inverter, unsigned side) {
    return !(operand(inverter, side)->variable_mask & inverter->query->movable_mask);
}

static void wish(struct inverter *inverter, unsigned side, uint64_t value) {
    const struct expr *term = operand(inverter, side);
    if (is_fixed(inverter, side) || term->width > 64 || inverter->count == MAX_WISHES) return;
    inverter->wishes[inverter->count++] =
        (struct wish){inverter->node->operands[side], value & bits_mask(term->width)};
}

/* The value nearest to `value` that an operand's bounds and known bits allow. */
static uint64_t attainable(const struct inverter *inverter, unsigned side, uint64_t value) {
    const struct expr *term = operand(inverter, side);
    uint64_t mask = bits_mask(term->width);
    if (is_fixed(inverter, side)) return inverter->values[side];
    return (range_nearest(range_of_term(term), value & mask, mask) | term->ones) & ~term->zeros;
}

static unsigned free_side(const struct inverter *inverter) {
    if (is_fixed(inverter, 1)) return 0;
    return is_fixed(inverter, 0) ? 1 : query_random(inverter->query, 2);
}

/* What one operand must be for the result to be `value`, given the other. */
static uint64_t partner(enum operation operation, unsigned side, uint64_t value, uint64_t own,
                        uint64_t other) {
    switch (operation) {
    case OP_ADD: return value - other;
    case OP_SUB: return side ? other - value : value + other;
    case OP_XOR: return value ^ other;
    case OP_AND: return (own & ~other) | value;
    case OP_OR: return value & (own | ~other);
    case OP_EQ: return value ? other : other + (own == other);
    default: /* a strict comparison */ return !value ? other : side ? other + 1 : other - 1;
    }
}

static const struct expr *unextended(const struct expr *term) {
    return term->operation == OP_ZEXT || term->operation == OP_SEXT ? term->operands[0] : term;
}

/* What the term is always a multiple of, by its last operation. */
static uint64_t stride_of(const struct expr *term) {
    term = unextended(term);
    bool scales = (term->operation == OP_MUL || term->operation == OP_SHL) && !expr_is_wide(term) &&
                  expr_is_constant(term->operands[1]);
    return scales ? expr_apply(term, 1, term->operands[1]->parameter, 0) : 1;
}

/* number * base + digit, as a parser builds it. False if the sum is not of that kind. */
static bool invert_numeral(struct inverter *inverter, uint64_t value) {
    unsigned side = stride_of(operand(inverter, 1)) > stride_of(operand(inverter, 0));
    uint64_t base = stride_of(operand(inverter, side));
    if (base < 2 || is_fixed(inverter, side) || is_fixed(inverter, !side)) return false;
    const struct expr *digit = unextended(operand(inverter, !side));
    struct range range = digit->operation == OP_VARIABLE
                             ? byteset_hull(&query_find(inverter->query, digit)->set)
                             : range_of_term(digit);
    if (range.span + 1 < base || range.span / 2 >= base || value < range.start) return false;
    uint64_t rest = range.start + (value - range.start) % base;
    wish(inverter, side, value - rest);
    wish(inverter, !side, rest);
    return true;
}

/* One operand goes as far as it can, and the other makes up the rest. */
static void invert_pair(struct inverter *inverter, uint64_t value) {
    const struct expr *term = inverter->node->term;
    if (term->operation == OP_ADD && invert_numeral(inverter, value)) return;
    unsigned side = free_side(inverter);
    uint64_t *values = inverter->values;
    values[side] =
        attainable(inverter, side, partner(term->operation, side, value, values[side], values[!side]));
    wish(inverter, side, values[side]);
    if (expr_apply(term, values[0], values[1], 0) != value)
        wish(inverter, !side, partner(term->operation, !side, value, values[!side], values[side]));
}

static void invert_product(struct inverter *inverter, uint64_t value) {
    unsigned side = free_side(inverter), width = inverter->node->term->width;
    uint64_t factor = inverter->values[!side];
    if (!factor) {
        wish(inverter, !side, 1);
        return;
    }
    unsigned shift = (unsigned)__builtin_ctzll(factor);
    uint64_t exact = (value >> shift) * bits_inverse(factor >> shift) & bits_mask(width - shift);
    wish(inverter, side, attainable(inverter, side, exact) == exact ? exact : value / factor);
}

/* A sign and a magnitude. False if the choice is not of that kind. */
static bool invert_sign(struct inverter *inverter, uint64_t value) {
    for (unsigned side = 1; side <= 2; side++) {
        const struct expr *negated = operand(inverter, side);
        if (negated->operation != OP_SUB || negated->operands[0]->high ||
            negated->operands[1] != operand(inverter, 3 - side) || is_fixed(inverter, 0))
            continue;
        unsigned taken = value & bits_sign(negated->width) ? side : 3 - side;
        wish(inverter, 0, taken == 1);
        wish(inverter, taken, value);
        return true;
    }
    return false;
}

static void invert_choice(struct inverter *inverter, uint64_t value) {
    if (invert_sign(inverter, value)) return;
    unsigned side = inverter->values[0] ? 1 : 2, other = 3 - side;
    bool can_stay = attainable(inverter, side, value) == value,
         can_turn = attainable(inverter, other, value) == value;
    bool is_tempted =
        inverter->may_stray && (inverter->values[other] == value || !query_random(inverter->query, 4));
    if (can_turn && (!can_stay || is_tempted)) side = other;
    wish(inverter, side, value);
    wish(inverter, 0, side == 1);
}

static void invert_table(struct inverter *inverter, uint64_t value) {
    const struct expr_table *table = inverter->node->term->table;
    size_t start = query_random(inverter->query, table->count);
    for (size_t i = 0; i < table->count; i++) {
        size_t index = (start + i) % table->count;
        if (table->entries[index] != value || attainable(inverter, 0, index) != index) continue;
        wish(inverter, 0, index);
        return;
    }
}

/* Floats in their order as unsigned keys, and back. */
static uint64_t float_key(uint64_t bits, unsigned width) {
    uint64_t sign = UINT64_C(1) << (width - 1);
    return bits & sign ? ~bits & bits_mask(width) : bits | sign;
}
static uint64_t float_of_key(uint64_t key, unsigned width) {
    return float_key(key ^ bits_mask(width), width) ^ bits_mask(width);
}

static uint64_t result_key(const struct inverter *inverter, uint64_t bits) {
    const struct expr *term = inverter->node->term;
    if (term->width == 1) return bits;
    return term->operation == OP_TO_SIGNED ? bits ^ UINT64_C(1) << (term->width - 1)
                                           : float_key(bits, term->width);
}

/* Sets the operand to the number with this key, and returns the key of the result. */
static uint64_t try_operand(struct inverter *inverter, unsigned side, uint64_t key) {
    const struct expr *term = inverter->node->term;
    unsigned width = operand(inverter, side)->width;
    uint64_t *values = inverter->values;
    values[side] =
        term->operation == OP_FROM_SIGNED ? key ^ UINT64_C(1) << (width - 1) : float_of_key(key, width);
    return result_key(inverter, expr_apply(term, values[0], values[1], values[2]));
}

/* Float operations are monotonic in each operand, so bisection inverts them all. It keeps to numbers that no
 * conversion to an integer overflows on, and to positive ones under a root or a division. */
static void invert_float(struct inverter *inverter, uint64_t value) {
    const struct expr *term = inverter->node->term;
    unsigned side = term->operand_count > 1 ? free_side(inverter) : 0, width = operand(inverter, side)->width;
    if (term->operation == OP_FEQ) {
        wish(inverter, side, inverter->values[!side] + !value);
        return;
    }
    uint64_t low = 0, high = bits_mask(width);
    if (term->operation != OP_FROM_SIGNED) {
        uint64_t bias = width == 32 ? 127 : 1023;
        uint64_t exponent = term->operation == OP_TO_SIGNED ? bias + term->width - 1 : 2 * bias + 1;
        high = float_key((exponent << (width == 32 ? 23 : 52)) - 1, width);
        low = term->operation == OP_FSQRT || (term->operation == OP_FDIV && side) ? float_key(1, width)
                                                                                  : ~high & bits_mask(width);
    }
    uint64_t wanted = result_key(inverter, value),
             current = result_key(inverter, *tape_value(&inverter->query->tape,
                                                        inverter->node - inverter->query->tape.nodes.items));
    bool go_up = wanted > current,
         is_rising = try_operand(inverter, side, high) >= try_operand(inverter, side, low);
    /* `near` stays short of the wanted result, and `far` at it or past it. */
    uint64_t near = go_up == is_rising ? low : high, far = low ^ high ^ near;
    while (MAX(near, far) - MIN(near, far) > 1) {
        uint64_t middle = MIN(near, far) + (MAX(near, far) - MIN(near, far)) / 2,
                 key = try_operand(inverter, side, middle);
        if (go_up ? key >= wanted : key <= wanted)
            far = middle;
        else
            near = middle;
    }
    try_operand(inverter, side, far);
    wish(inverter, side, inverter->values[side]);
}

static void invert_node(struct inverter *inverter, uint64_t value) {
    const struct expr *term = inverter->node->term;
    uint64_t a = inverter->values[0], b = inverter->values[1], mask = bits_mask(term->width);
    unsigned shift = b % 64;
    switch (term->operation) {
    case OP_NOT: wish(inverter, 0, ~value); break;
    case OP_ZEXT:
    case OP_SEXT: wish(inverter, 0, value); break;
    case OP_EXTRACT: wish(inverter, 0, (a & ~(mask << term->parameter)) | value << term->parameter); break;
    case OP_CONCAT:
        wish(inverter, 0, value >> term->operands[1]->width);
        wish(inverter, 1, value);
        break;
    case OP_ADD:
    case OP_SUB:
    case OP_XOR:
    case OP_AND:
    case OP_OR:
    case OP_EQ:
    case OP_ULT:
    case OP_SLT: invert_pair(inverter, value); break;
    case OP_MUL: invert_product(inverter, value); break;
    case OP_ITE: invert_choice(inverter, value); break;
    case OP_SELECT: invert_table(inverter, value); break;
    case OP_SHL: wish(inverter, 0, value >> shift | (a & ~(mask >> shift))); break;
    case OP_LSHR:
    case OP_ASHR: wish(inverter, 0, value << shift | (a & ~(mask << shift))); break;
    case OP_UDIV:
    case OP_SDIV: wish(inverter, 0, value * b); break;
    case OP_UREM:
    case OP_SREM: wish(inverter, 0, a - expr_apply(term, a, b, 0) + value); break;
    case OP_CTZ: wish(inverter, 0, value < 64 ? (a >> value | 1) << value : 0); break;
    case OP_CLZ:
        wish(inverter, 0, value < term->width ? (a & mask >> value) | (mask / 2 + 1) >> value : 0);
        break;
    case OP_POPCOUNT: wish(inverter, 0, value && value <= 64 ? bits_mask(value) : 0); break;
    default:
        if (term->operation >= OP_FADD) invert_float(inverter, value);
    }
}

static struct query_variable *variable_of(struct solver *solver, const struct expr *term) {
    struct query_variable *variable =
        query_find(&solver->query, expr_variable(solver->pool, term->first_variable));
    g_assert(variable);
    return variable;
}

/* Narrows `*set` to where the term has the value, and moves the variable there, if there is such a place. */
static void fit(struct solver *solver, const struct expr *term, uint64_t value,
                struct query_variable *variable, struct byteset *set) {
    struct byteset fitting = byteset_and(*set, truth_table(&solver->truth, atom_equal(term, value)));
    if (byteset_is_empty(fitting)) return;
    *set = fitting;
    if (!byteset_has(set, variable->value)) variable->value = byteset_choose(set);
}

void invert_byte(struct solver *solver, const struct expr *term, uint64_t value) {
    struct query_variable *variable = variable_of(solver, term);
    struct byteset set = variable->set;
    fit(solver, term, value, variable, &set);
}

/* False if the term is no small test or choice on one variable. */
static bool invert_test(struct solver *solver, struct inverter *inverter, uint64_t value) {
    const struct expr *term = inverter->node->term;
    if (!expr_has_one_variable(term) || term->depth > MAX_TABULATED_DEPTH ||
        (term->width > 1 && term->operation != OP_ITE))
        return false;
    struct query_variable *variable = variable_of(solver, term);
    if (variable != inverter->tested) inverter->passing = variable->set;
    inverter->tested = variable;
    fit(solver, term, value, variable, &inverter->passing);
    return true;
}

void invert_toward(struct solver *solver, uint32_t node, uint64_t value, bool may_stray) {
    struct query *query = &solver->query;
    struct inverter inverter;
    inverter.query = query;
    inverter.may_stray = may_stray;
    inverter.tested = NULL;
    inverter.count = 1;
    inverter.wishes[0] = (struct wish){node, value};
    /* Shared subterms may be reached by many ways. */
    for (size_t budget = 2 * query->tape.nodes.count; inverter.count && budget; budget--) {
        struct wish next = inverter.wishes[--inverter.count];
        inverter.node = &query->tape.nodes.items[next.node];
        if (expr_is_wide(inverter.node->term) || invert_test(solver, &inverter, next.value)) continue;
        if (*tape_value(&query->tape, next.node) == next.value) continue;
        if (next.node < query->variables.count) {
            struct query_variable *variable = &query->variables.items[next.node];
            if (byteset_has(&variable->set, (uint8_t)next.value)) variable->value = (uint8_t)next.value;
            continue;
        }
        for (unsigned i = 0; i < 3; i++)
            inverter.values[i] = *tape_value(&query->tape, inverter.node->operands[i]);
        invert_node(&inverter, next.value);
    }
}
