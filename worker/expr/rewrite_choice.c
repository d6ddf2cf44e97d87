/* Rules for if-then-else, and for operations on choices among constants. */
#include "worker/expr/evaluate.h"
#include "worker/expr/rewrite.h"

#include <string.h>

enum { CHOICE_MAX_NODES = 8 };

static const struct expr *choose_truth(struct expr_pool *pool, const struct expr *condition,
                                       const struct expr *then, const struct expr *otherwise) {
    if (is_value(otherwise, 0) || otherwise == condition) return expr_binary(pool, OP_AND, condition, then);
    if (is_value(then, 1) || then == condition) return expr_binary(pool, OP_OR, condition, otherwise);
    if (is_value(then, 0)) return expr_binary(pool, OP_AND, expr_not(pool, condition), otherwise);
    if (is_value(otherwise, 1)) return expr_binary(pool, OP_OR, expr_not(pool, condition), then);
    return is_negation_of(then, otherwise) ? expr_binary(pool, OP_XOR, condition, otherwise) : NULL;
}

static const struct expr *flatten_nested(struct expr_pool *pool, const struct expr *condition,
                                         const struct expr *then, const struct expr *otherwise) {
    if (is(then, OP_ITE) && then->operands[0] == condition)
        return expr_ite(pool, condition, then->operands[1], otherwise);
    if (is(otherwise, OP_ITE) && otherwise->operands[0] == condition)
        return expr_ite(pool, condition, then, otherwise->operands[2]);
    if (is(then, OP_ITE) && then->operands[2] == otherwise)
        return expr_ite(pool, expr_binary(pool, OP_AND, condition, then->operands[0]), then->operands[1],
                        otherwise);
    if (is(otherwise, OP_ITE) && otherwise->operands[1] == then)
        return expr_ite(pool, expr_binary(pool, OP_OR, condition, otherwise->operands[0]), then,
                        otherwise->operands[2]);
    return NULL;
}

static const struct expr *narrow_arms(struct expr_pool *pool, const struct expr *condition,
                                      const struct expr *then, const struct expr *otherwise,
                                      enum operation extension) {
    unsigned width = MAX(facts_extended_from(then, extension), facts_extended_from(otherwise, extension));
    if (!is(then, extension) && !is(otherwise, extension)) {
        if (extension == OP_SEXT && width > 1) return NULL;
        width = natural_width(width);
    }
    if (width >= then->width) return NULL;
    const struct expr *low = expr_slice(pool, then, 0, width);
    return expr_extend(pool, extension, expr_ite(pool, condition, low, expr_slice(pool, otherwise, 0, width)),
                       then->width);
}

/* An update on one side only, as merged paths leave behind, becomes a sum or an XOR that can be collected. */
static const struct expr *factor_update(struct expr_pool *pool, const struct expr *condition,
                                        const struct expr *then, const struct expr *otherwise,
                                        enum operation operation) {
    const struct expr *bases[2] = {then, otherwise};
    uint64_t updates[2] = {0};
    for (unsigned i = 0; i < 2; i++) {
        if (!is_with_constant(bases[i], operation)) continue;
        updates[i] = right_constant(bases[i]);
        bases[i] = bases[i]->operands[0];
    }
    if (bases[0] != bases[1]) return NULL;
    /* Counted from the smaller update, so that counting stays a sum of truth values. */
    uint64_t shared = operation == OP_ADD ? MIN(updates[0], updates[1]) : 0;
    const struct expr *taken = expr_constant(pool, then->width, updates[0] - shared);
    const struct expr *update =
        expr_ite(pool, condition, taken, expr_constant(pool, then->width, updates[1] - shared));
    return expr_with(pool, operation, expr_binary(pool, operation, bases[0], update), shared);
}

static const struct expr *factor_piece(struct expr_pool *pool, const struct expr *condition,
                                       const struct expr *then, const struct expr *otherwise) {
    if (!is(then, OP_CONCAT) || !is(otherwise, OP_CONCAT)) return NULL;
    if (then->operands[0] != otherwise->operands[0] && then->operands[1] != otherwise->operands[1])
        return NULL;
    const struct expr *high = expr_ite(pool, condition, then->operands[0], otherwise->operands[0]);
    return expr_concat(pool, high, expr_ite(pool, condition, then->operands[1], otherwise->operands[1]));
}

const struct expr *rewrite_ite(struct expr_pool *pool, const struct expr *condition, const struct expr *then,
                               const struct expr *otherwise) {
    if (is(condition, OP_NOT)) return expr_ite(pool, condition->operands[0], otherwise, then);
    if (other_operand(condition, OP_EQ, then) == otherwise) return otherwise;
    if (then->width == 1) TRY(choose_truth(pool, condition, then, otherwise));
    TRY(flatten_nested(pool, condition, then, otherwise));
    TRY(narrow_arms(pool, condition, then, otherwise, OP_ZEXT));
    TRY(narrow_arms(pool, condition, then, otherwise, OP_SEXT));
    TRY(factor_update(pool, condition, then, otherwise, OP_ADD));
    TRY(factor_update(pool, condition, then, otherwise, OP_XOR));
    return factor_piece(pool, condition, then, otherwise);
}

/* Whether the term is a small tree of if-then-else over constants. Nests no deeper than the budget. */
// NOLINTNEXTLINE(misc-no-recursion)
static bool chooses_constants(const struct expr *term, int *budget) {
    if (is_extension(term)) term = term->operands[0];
    if (expr_is_constant(term) || term->width == 1) return true;
    return is(term, OP_ITE) && --*budget >= 0 && chooses_constants(term->operands[1], budget) &&
           chooses_constants(term->operands[2], budget);
}

/* Shows a term, or what it extends, as an if-then-else; a truth value chooses between 1 and 0. */
static void open_choice(struct expr_pool *pool, const struct expr *term, const struct expr *parts[3]) {
    const struct expr *inner = is_extension(term) ? term->operands[0] : term;
    parts[0] = inner->width == 1 ? inner : inner->operands[0];
    for (unsigned arm = 1; arm <= 2; arm++)
        parts[arm] = expr_extend(pool, term->operation,
                                 inner->width == 1 ? expr_constant(pool, 1, arm == 1) : inner->operands[arm],
                                 term->width);
}

static const struct expr *into_arms(struct expr_pool *pool, struct shape shape, unsigned position) {
    const struct expr *parts[3];
    open_choice(pool, shape.operands[position], parts);
    for (unsigned arm = 1; arm <= 2; arm++) {
        shape.operands[position] = parts[arm];
        parts[arm] = shape_build(pool, &shape);
    }
    return expr_ite(pool, parts[0], parts[1], parts[2]);
}

/* The SELECT that the term is or extends, if its table is small enough to recompute. */
static const struct expr *small_select(const struct expr *term) {
    if (is_extension(term)) term = term->operands[0];
    return is(term, OP_SELECT) && term->table->count <= REWRITE_MAX_TABLE ? term : NULL;
}

/* The operand is a constant, or a small table that may be extended. */
static void fill_column(uint64_t *column, size_t count, const struct expr *operand) {
    const struct expr *select = small_select(operand);
    size_t own = select ? select->table->count : 1;
    memcpy(column, select ? select->table->entries : &operand->parameter, own * sizeof *column);
    if (is(operand, OP_SEXT))
        for (size_t i = 0; i < own; i++) column[i] = expr_apply(operand, column[i], 0, 0);
    for (size_t i = own; i < count; i++) column[i] = column[own - 1];
}

/* The tables among the operands have one index, and none is longer than `count`. */
static const struct expr *into_table(struct expr_pool *pool, const struct shape *shape,
                                     const struct expr *index, size_t count) {
    struct expr node;
    shape_sketch(shape, &node);
    uint64_t left[REWRITE_MAX_TABLE], right[REWRITE_MAX_TABLE];
    fill_column(left, count, shape->operands[0]);
    if (node.operation == OP_EXTRACT) {
        for (size_t i = 0; i < count; i++) left[i] = expr_apply(&node, left[i], 0, 0);
    } else {
        fill_column(right, count, shape->operands[shape->operand_count - 1]);
        for (size_t i = 0; i < count; i++) left[i] = expr_apply(&node, left[i], right[i], 0);
    }
    return rewrite_select(pool, index, shape->width, left, count);
}

const struct expr *rewrite_into_choice(struct expr_pool *pool, const struct shape *shape) {
    unsigned position = expr_is_constant(shape->operands[0]);
    if (shape->operand_count == 3 ||
        (shape->operand_count == 2 && !expr_is_constant(shape->operands[!position])))
        return NULL;
    const struct expr *choice = shape->operands[position], *select = small_select(choice);
    /* A truth value has rules of its own, and its negation must stay a NOT. */
    if (choice->width == 1 || choice->width > 64) return NULL;
    if (select) return into_table(pool, shape, select->operands[0], select->table->count);
    int budget = CHOICE_MAX_NODES;
    return chooses_constants(choice, &budget) ? into_arms(pool, *shape, position) : NULL;
}

const struct expr *rewrite_paired_choices(struct expr_pool *pool, enum operation operation,
                                          const struct expr *a, const struct expr *b) {
    unsigned width = operation == OP_CONCAT ? a->width + b->width : a->width;
    struct shape shape = {(uint8_t)operation, 2, (uint16_t)width, 0, {a, b}};
    const struct expr *left = small_select(a), *right = small_select(b);
    if (left && right && left->operands[0] == right->operands[0] && width <= 64)
        return into_table(pool, &shape, left->operands[0], MAX(left->table->count, right->table->count));
    if (!is(a, OP_ITE) || !is(b, OP_ITE) || a->operands[0] != b->operands[0]) return NULL;
    const struct expr *arms[3];
    for (unsigned arm = 1; arm <= 2; arm++) {
        /* Arithmetic on both arms would be done twice. */
        if (operation != OP_CONCAT && !expr_is_constant(a->operands[arm]) &&
            !expr_is_constant(b->operands[arm]))
            return NULL;
    }
    if (!rewrite_may_descend(pool)) return NULL;
    for (unsigned arm = 1; arm <= 2; arm++) {
        shape.operands[0] = a->operands[arm];
        shape.operands[1] = b->operands[arm];
        arms[arm] = shape_build(pool, &shape);
    }
    return expr_ite(pool, a->operands[0], arms[1], arms[2]);
}
