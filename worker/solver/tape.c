#include "worker/solver/tape.h"

#include "worker/expr/evaluate.h"

void tape_release(struct tape *tape) {
    g_free(tape->nodes.items);
    g_free(tape->values.items);
    g_free(tape->lanes.items);
    g_free(tape->moving.items);
    g_free(tape->is_moving.items);
    expr_memo_release(&tape->numbers);
    expr_walk_release(&tape->walk);
}

void tape_clear(struct tape *tape) {
    tape->nodes.count = tape->values.count = 0;
    tape->has_floats = false;
    tape->cost = 0;
    expr_memo_clear(&tape->numbers);
}

static unsigned row_count(const struct expr *term) { return term->width > 64 ? WIDE_WORDS : 1; }

static unsigned cost_of(const struct expr *term) {
    bool divides = term->operation >= OP_UDIV && term->operation <= OP_SREM;
    if (expr_is_wide(term)) return divides ? 1024 : 32;
    return divides || term->operation >= OP_FADD ? 8 : 1;
}

uint32_t tape_add(struct tape *tape, const struct expr *term) {
    expr_walk_start(&tape->walk, term);
    for (const struct expr *next; (next = expr_walk_next(&tape->walk, &tape->numbers));) {
        struct tape_node node = {.term = next, .row = (uint32_t)tape->values.count};
        for (unsigned i = 0; i < next->operand_count; i++)
            node.operands[i] = (uint32_t)expr_memo_get(&tape->numbers, next->operands[i]).number;
        expr_memo_add(&tape->numbers, next)->number = tape->nodes.count;
        VECTOR_PUSH(tape->nodes, node);
        for (unsigned i = 0; i < row_count(next); i++)
            VECTOR_PUSH(tape->values, expr_is_constant(next) ? expr_wide_value(next).words[i] : 0);
        tape->cost += cost_of(next);
        tape->has_floats |= next->operation >= OP_FADD;
    }
    return (uint32_t)expr_memo_get(&tape->numbers, term).number;
}

const bool *tape_below(const struct tape *tape, uint32_t root, struct arena *arena) {
    bool *is_below = ARENA_NEW(arena, bool, tape->nodes.count);
    is_below[root] = true;
    for (uint32_t i = root + 1; i--;)
        for (unsigned j = 0; is_below[i] && j < tape->nodes.items[i].term->operand_count; j++)
            is_below[tape->nodes.items[i].operands[j]] = true;
    return is_below;
}

/* Row r is at rows[r * stride]. */
static void run_wide(const struct tape *tape, const struct tape_node *node, uint64_t *rows, size_t stride) {
    struct wide operands[3] = {0};
    for (unsigned i = 0; i < node->term->operand_count; i++) {
        const struct tape_node *operand = &tape->nodes.items[node->operands[i]];
        for (unsigned word = 0; word < row_count(operand->term); word++)
            operands[i].words[word] = rows[(operand->row + word) * stride];
    }
    struct wide result = expr_apply_wide(node->term, operands);
    for (unsigned word = 0; word < row_count(node->term); word++)
        rows[(node->row + word) * stride] = result.words[word];
}

void tape_run(struct tape *tape) {
    tape->work += 4 * tape->cost;
    VECTOR_EACH (node, tape->nodes) {
        if (!node->term->operand_count) continue;
        const uint32_t *operands = node->operands;
        if (expr_is_wide(node->term))
            run_wide(tape, node, tape->values.items, 1);
        else
            tape->values.items[node->row] =
                expr_apply(node->term, *tape_value(tape, operands[0]), *tape_value(tape, operands[1]),
                           *tape_value(tape, operands[2]));
    }
}

static void broadcast(struct tape *tape, const struct tape_node *node) {
    for (size_t row = node->row; row < node->row + row_count(node->term); row++)
        for (unsigned i = 0; i < TAPE_LANES; i++) tape->lanes.items[row].lane[i] = tape->values.items[row];
}

void tape_spread(struct tape *tape, const uint32_t *variables, size_t count) {
    VECTOR_RESERVE(tape->lanes, tape->values.count);
    VECTOR_RESERVE(tape->is_moving, tape->nodes.count);
    bool *is_moving = memset(tape->is_moving.items, 0, tape->nodes.count);
    for (size_t i = 0; i < count; i++) is_moving[variables[i]] = true;
    tape->moving.count = tape->moving_cost = 0;
    for (uint32_t number = 0; number < tape->nodes.count; number++) {
        const struct tape_node *node = &tape->nodes.items[number];
        unsigned operand_count = node->term->operand_count;
        for (unsigned i = 0; i < operand_count; i++) is_moving[number] |= is_moving[node->operands[i]];
        if (!is_moving[number] || !operand_count) continue;
        VECTOR_PUSH(tape->moving, number);
        tape->moving_cost += cost_of(node->term);
        for (unsigned i = 0; i < operand_count; i++)
            if (!is_moving[node->operands[i]]) broadcast(tape, &tape->nodes.items[node->operands[i]]);
    }
}

/* A local copy of the node with a constant operation lets the compiler lift the dispatch out of the loop. */
static inline __attribute__((always_inline)) void apply_lanes(enum operation operation,
                                                              const struct expr *term, uint64_t *restrict out,
                                                              const uint64_t *a, const uint64_t *b,
                                                              const uint64_t *c) {
    struct expr left = {.width = term->operands[0]->width};
    struct expr right = {.width = operation == OP_CONCAT ? term->operands[1]->width : 0};
    struct expr known = {.operation = operation, .width = term->width, .operands = {&left, &right}};
    if (operation == OP_SELECT)
        known.table = term->table;
    else
        known.parameter = term->parameter;
    for (unsigned i = 0; i < TAPE_LANES; i++) out[i] = expr_apply(&known, a[i], b[i], c[i]);
}

#define LANE_OPERATIONS(X) \
    X(EXTRACT, )           \
    X(CONCAT, ) X(ZEXT, ) X(SEXT, ) X(ITE, ) X(SELECT, ) OPERATIONS_ARITHMETIC(X) OPERATIONS_COMPARISON(X)

static void run_node_lanes(struct tape *tape, const struct tape_node *node) {
    const struct expr *term = node->term;
    uint64_t *out = tape->lanes.items[node->row].lane;
    const uint64_t *a = tape_lanes(tape, node->operands[0]);
    const uint64_t *b = term->operand_count > 1 ? tape_lanes(tape, node->operands[1]) : a;
    const uint64_t *c = term->operand_count > 2 ? tape_lanes(tape, node->operands[2]) : a;
    switch (term->operation) {
#define X(name, ...) \
    case OP_##name: apply_lanes(OP_##name, term, out, a, b, c); break;
        LANE_OPERATIONS(X)
#undef X
    default:
        for (unsigned i = 0; i < TAPE_LANES; i++) out[i] = expr_apply(term, a[i], b[i], c[i]);
    }
}

void tape_run_lanes(struct tape *tape) {
    tape->work += TAPE_LANES * tape->moving_cost;
    VECTOR_EACH (number, tape->moving) {
        const struct tape_node *node = &tape->nodes.items[*number];
        if (!expr_is_wide(node->term))
            run_node_lanes(tape, node);
        else
            for (unsigned i = 0; i < TAPE_LANES; i++)
                run_wide(tape, node, (uint64_t *)tape->lanes.items + i, TAPE_LANES);
    }
}
