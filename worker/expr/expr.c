/* The constructors: they check types, fold constants, and hand the rest to the rules within fixed limits. */
#include "worker/expr/evaluate.h"
#include "worker/expr/rewrite.h"

#include <assert.h>
#include <string.h>

/* Requests that are not operations of nodes. The operands of WITHIN are the term, `first` and `span`. */
enum { REQUEST_SLICE = 100, REQUEST_WITHIN };

static bool is_commutative(enum operation operation) {
    return operation == OP_ADD || (operation >= OP_MUL && operation <= OP_SMULH) ||
           (operation >= OP_AND && operation <= OP_XOR) || operation == OP_EQ;
}

static ALWAYS_INLINE struct shape binary_shape(enum operation operation, const struct expr *a,
                                               const struct expr *b) {
    bool swap = is_commutative(operation) && goes_before(b, a);
    uint16_t width = operation_compares(operation) ? 1 : a->width;
    return (struct shape){(uint8_t)operation, 2, width, 0, {swap ? b : a, swap ? a : b}};
}

const struct expr *plain_binary(struct expr_pool *pool, enum operation operation, const struct expr *a,
                                const struct expr *b) {
    struct shape shape = binary_shape(operation, a, b);
    return pool_node(pool, &shape);
}

bool shape_is_valid(const struct shape *shape) {
    const struct expr *const *operands = shape->operands;
    unsigned width = shape->width;
    if (shape->operation == OP_VARIABLE) return width == 8;
    unsigned first = operands[0]->width;
    switch (shape->operation) {
    case OP_EXTRACT: return width < first && shape->parameter <= first - width;
    case OP_CONCAT: return width == first + operands[1]->width;
    case OP_ZEXT:
    case OP_SEXT: return width > first;
    case OP_ITE: return first == 1 && operands[1]->width == width && operands[2]->width == width;
    case OP_SELECT: return first <= 64 && width <= 64;
    default: break;
    }
    for (unsigned i = 1; i < shape->operand_count; i++)
        if (operands[i]->width != first) return false;
    if (operation_is_float(shape->operation))
        return float_operation_is_valid(
            (struct float_operation){shape->operation, shape->parameter, first, width});
    return width == (operation_compares(shape->operation) ? 1 : first);
}

static bool is_all_constant(const struct shape *shape) {
    for (unsigned i = 0; i < 3 && shape->operands[i]; i++)
        if (!expr_is_constant(shape->operands[i])) return false;
    return true;
}

static const struct expr *fold(struct expr_pool *pool, const struct shape *shape) {
    struct expr node;
    shape_sketch(shape, &node);
    struct wide values[3] = {0};
    for (unsigned i = 0; i < 3 && shape->operands[i]; i++) values[i] = expr_wide_value(shape->operands[i]);
    struct wide result = expr_apply_wide(&node, values);
    return node.width <= 64 ? expr_constant(pool, node.width, result.words[0])
                            : expr_wide_constant(pool, node.width, result);
}

static const struct expr *rewrite_arithmetic(struct expr_pool *pool, const struct shape *shape) {
    enum operation operation = shape->operation;
    const struct expr *a = shape->operands[0], *b = shape->operands[1];
    if (operation_compares(operation)) return rewrite_comparison(pool, operation, a, b);
    if (operation >= OP_UDIV && operation <= OP_SREM) return rewrite_division(pool, operation, a, b);
    if (operation == OP_NOT) return rewrite_not(pool, a);
    if (a->width > 64 || operation_is_float(operation)) return NULL;
    if (!b) return rewrite_bit_count(pool, operation, a);
    switch (operation) {
    case OP_ADD:
    case OP_SUB: return rewrite_sum(pool, operation, a, b);
    case OP_MUL: return rewrite_product(pool, a, b);
    case OP_AND:
    case OP_OR:
    case OP_XOR: return rewrite_bitwise(pool, operation, a, b);
    case OP_SHL:
    case OP_LSHR:
    case OP_ASHR: return rewrite_shift(pool, operation, a, b);
    default: return NULL;
    }
}

static const struct expr *rewrite(struct expr_pool *pool, const struct shape *shape, bool narrows) {
    const struct expr *a = shape->operands[0], *b = shape->operands[1], *c = shape->operands[2];
    switch (shape->operation) {
    case OP_CONCAT: return rewrite_concat(pool, a, b);
    case OP_ZEXT: return rewrite_zext(pool, a, shape->width);
    case OP_SEXT: return rewrite_sext(pool, a, shape->width);
    case OP_ITE: return rewrite_ite(pool, a, b, c);
    case OP_EXTRACT:
        TRY(rewrite_extract(pool, a, shape->parameter, shape->width, narrows));
        return rewrite_into_choice(pool, shape);
    default: TRY(rewrite_into_choice(pool, shape)); return rewrite_arithmetic(pool, shape);
    }
}

static bool has_room(struct expr_pool *pool, unsigned max_nesting, unsigned max_steps) {
    bool room = pool->nesting < max_nesting && pool->steps < max_steps;
    pool->curbed |= !room;
    return room;
}

bool rewrite_may_descend(struct expr_pool *pool) {
    return has_room(pool, DESCENT_MAX_NESTING, DESCENT_MAX_STEPS);
}

static const struct expr *answer_within(struct expr_pool *pool, const struct shape *request,
                                        bool may_rewrite) {
    const struct expr *a = request->operands[0], *first = request->operands[1], *span = request->operands[2];
    assert(first && span);
    if (may_rewrite) return rewrite_within(pool, a, (struct interval){first->parameter, span->parameter});
    return plain_binary(pool, OP_ULT, plain_binary(pool, OP_SUB, a, first),
                        expr_constant(pool, a->width, span->parameter + 1));
}

static const struct expr *answer(struct expr_pool *pool, const struct shape *request) {
    bool may_rewrite = has_room(pool, REWRITE_MAX_NESTING, REWRITE_MAX_STEPS);
    if (request->operation == REQUEST_WITHIN) return answer_within(pool, request, may_rewrite);
    struct shape shape = *request;
    if (shape.operation == REQUEST_SLICE) shape.operation = OP_EXTRACT;
    if (is_all_constant(&shape)) return fold(pool, &shape);
    if (may_rewrite) TRY(rewrite(pool, &shape, request->operation == OP_EXTRACT));
    return pool_node(pool, &shape);
}

/* No shape has a key of zeros, as an empty answer does. Ids make every run forget the same answers. */
static ALWAYS_INLINE struct answer key_of(uint64_t head, const struct expr *a, const struct expr *b,
                                          const struct expr *c) {
    return (struct answer){{head, a->id | (b ? (uint64_t)b->id << 32 : 0), c ? c->id : 0}, NULL};
}

static ALWAYS_INLINE struct answer *place_of(const struct expr_pool *pool, struct answer sought) {
    return &pool->answers[pool_mix(sought.key[0] + (sought.key[2] << 40), sought.key[1]) & pool->answer_mask];
}

static const struct expr *answer_and_remember(struct expr_pool *pool, uint64_t head, const struct expr *a,
                                              const struct expr *b, const struct expr *c) {
    bool outermost = pool->nesting++ == 0, was_curbed = pool->curbed && !outermost;
    pool->steps = outermost ? 0 : pool->steps + 1;
    pool->curbed = false;
    struct shape request = {
        (uint8_t)head, (uint8_t)(head >> 8), (uint16_t)(head >> 16), (uint32_t)(head >> 32), {a, b, c}};
    struct answer found = key_of(head, a, b, c);
    found.result = answer(pool, &request);
    pool->nesting--;
    /* A curbed inner request could do better if it were made afresh. */
    if (outermost || !pool->curbed) *place_of(pool, found) = found;
    pool->curbed |= was_curbed;
    return found.result;
}

/* Paths mostly do the same work on the same terms, so the request stays in registers until it proves new. */
static ALWAYS_INLINE const struct expr *construct(struct expr_pool *pool, struct shape request) {
    pool->constructions++;
    const struct expr *a = request.operands[0], *b = request.operands[1], *c = request.operands[2];
    uint64_t head = (uint64_t)request.parameter << 32 | (uint64_t)request.width << 16 |
                    (uint64_t)request.operand_count << 8 | request.operation;
    struct answer sought = key_of(head, a, b, c);
    const struct answer *known = place_of(pool, sought);
    if (known->key[0] == head && known->key[1] == sought.key[1] && known->key[2] == sought.key[2])
        return known->result;
    return answer_and_remember(pool, head, a, b, c);
}

const struct expr *expr_unary(struct expr_pool *pool, enum operation operation, const struct expr *a) {
    assert(operation >= OP_NOT && operation <= OP_POPCOUNT);
    if (operation == OP_NOT && is(a, OP_NOT)) return pool->constructions++, a->operands[0];
    return construct(pool, (struct shape){(uint8_t)operation, 1, a->width, 0, {a}});
}

/* c < b is not b < c + 1, unless c is the greatest number. */
static const struct expr *constant_less(struct expr_pool *pool, enum operation operation,
                                        const struct expr *constant, const struct expr *b) {
    unsigned width = b->width;
    const struct expr *next;
    bool wraps;
    if (width <= 64) {
        next = expr_constant(pool, width, constant->parameter + 1);
        wraps = next->parameter == (operation == OP_SLT ? bits_sign(width) : 0);
    } else {
        struct wide value = expr_wide_value(constant),
                    successor = wide_apply(OP_ADD, width, value, wide_of(1));
        next = expr_wide_constant(pool, width, successor);
        wraps = wide_bit(wide_apply(operation, width, successor, value), 0);
    }
    const struct expr *less =
        wraps ? expr_constant(pool, 1, 1) : construct(pool, binary_shape(operation, b, next));
    return expr_not(pool, less);
}

static ALWAYS_INLINE const struct expr *normal_binary(struct expr_pool *pool, enum operation operation,
                                                      const struct expr *a, const struct expr *b) {
    if ((operation == OP_ULT || operation == OP_SLT) && expr_is_constant(a) && !expr_is_constant(b))
        return constant_less(pool, operation, a, b);
    return construct(pool, binary_shape(operation, a, b));
}

const struct expr *expr_binary(struct expr_pool *pool, enum operation operation, const struct expr *a,
                               const struct expr *b) {
    assert(operation >= OP_ADD && operation <= OP_SLE && a->width == b->width);
    if (operation != OP_NE && operation != OP_ULE && operation != OP_SLE)
        return normal_binary(pool, operation, a, b);
    enum operation opposite = operation == OP_NE ? OP_EQ : operation == OP_ULE ? OP_ULT : OP_SLT;
    return expr_not(pool, normal_binary(pool, opposite, b, a));
}

static inline const struct expr *cut(struct expr_pool *pool, uint8_t request, const struct expr *a,
                                     unsigned lowest, unsigned width) {
    assert(width >= 1 && width <= a->width && lowest <= a->width - width);
    if (width == a->width) return a;
    if (expr_is_constant(a) && a->width <= 64) return expr_constant(pool, width, a->parameter >> lowest);
    return construct(pool, (struct shape){request, 1, (uint16_t)width, lowest, {a}});
}

const struct expr *expr_extract(struct expr_pool *pool, const struct expr *a, unsigned lowest,
                                unsigned width) {
    return cut(pool, OP_EXTRACT, a, lowest, width);
}

const struct expr *expr_slice(struct expr_pool *pool, const struct expr *a, unsigned lowest, unsigned width) {
    return cut(pool, REQUEST_SLICE, a, lowest, width);
}

const struct expr *expr_concat(struct expr_pool *pool, const struct expr *high, const struct expr *low) {
    unsigned width = high->width + low->width;
    assert(width <= EXPR_MAX_WIDTH);
    return construct(pool, (struct shape){OP_CONCAT, 2, (uint16_t)width, 0, {high, low}});
}

static inline const struct expr *extend(struct expr_pool *pool, uint8_t extension, const struct expr *a,
                                        unsigned width) {
    assert(width >= a->width && width <= EXPR_MAX_WIDTH);
    return width == a->width ? a : construct(pool, (struct shape){extension, 1, (uint16_t)width, 0, {a}});
}

const struct expr *expr_zext(struct expr_pool *pool, const struct expr *a, unsigned width) {
    return extend(pool, OP_ZEXT, a, width);
}

const struct expr *expr_sext(struct expr_pool *pool, const struct expr *a, unsigned width) {
    return extend(pool, OP_SEXT, a, width);
}

const struct expr *expr_ite(struct expr_pool *pool, const struct expr *condition, const struct expr *then,
                            const struct expr *otherwise) {
    assert(condition->width == 1 && then->width == otherwise->width);
    if (expr_is_constant(condition)) return condition->parameter ? then : otherwise;
    if (then == otherwise) return then;
    return construct(pool, (struct shape){OP_ITE, 3, then->width, 0, {condition, then, otherwise}});
}

const struct expr *expr_within(struct expr_pool *pool, const struct expr *a, struct interval interval) {
    uint64_t mask = bits_mask(a->width);
    if (interval.span == mask) return expr_constant(pool, 1, 1);
    if (expr_is_constant(a)) return expr_constant(pool, 1, interval_contains(interval, a->parameter, mask));
    const struct expr *first = expr_constant(pool, a->width, interval.first);
    if (!interval.span) return expr_binary(pool, OP_EQ, a, first);
    const struct expr *span = expr_constant(pool, a->width, interval.span);
    return construct(pool, (struct shape){REQUEST_WITHIN, 3, 1, 0, {a, first, span}});
}

const struct expr *expr_select(struct expr_pool *pool, const struct expr *index, unsigned width,
                               const uint64_t *table, size_t count) {
    assert(count >= 1 && width >= 1 && width <= 64 && index->width <= 64);
    pool->constructions++;
    if (count - 1 > index->high) count = index->high + 1;
    if (index->low >= count - 1) return expr_constant(pool, width, table[count - 1]);
    uint64_t *entries = g_new(uint64_t, count);
    for (size_t i = 0; i < count; i++) entries[i] = table[i] & bits_mask(width);
    const struct expr *result = rewrite_select(pool, index, width, entries, count);
    g_free(entries);
    return result;
}

const struct expr *expr_float(struct expr_pool *pool, struct float_operation operation,
                              const struct expr *const operands[3]) {
    bool is_exact =
        operation.result_width == 1 || (operation.operation == OP_FCONVERT && operation.result_width == 64);
    struct shape shape = {(uint8_t)operation.operation,
                          (uint8_t)operation_operand_count(operation.operation),
                          (uint16_t)operation.result_width,
                          is_exact ? ROUND_NEAREST : operation.rounding,
                          {operands[0]}};
    assert(float_operation_is_valid(operation));
    for (unsigned i = 0; i < shape.operand_count; i++) {
        assert(operands[i]->width == operation.operand_width);
        shape.operands[i] = operands[i];
    }
    return construct(pool, shape);
}

const struct expr *shape_build(struct expr_pool *pool, const struct shape *shape) {
    const struct expr *a = shape->operands[0], *b = shape->operands[1], *c = shape->operands[2];
    switch (shape->operation) {
    case OP_EXTRACT: return expr_extract(pool, a, shape->parameter, shape->width);
    case OP_CONCAT: assert(b); return expr_concat(pool, a, b);
    case OP_ZEXT:
    case OP_SEXT: return expr_extend(pool, shape->operation, a, shape->width);
    case OP_ITE: assert(b && c); return expr_ite(pool, a, b, c);
    default:
        if (operation_is_float(shape->operation)) return construct(pool, *shape);
        return b ? expr_binary(pool, shape->operation, a, b) : expr_unary(pool, shape->operation, a);
    }
}

const struct expr *shape_restore(struct expr_pool *pool, const struct shape *shape) {
    enum operation operation = shape->operation;
    bool is_abnormal = operation == OP_NE || operation == OP_ULE || operation == OP_SLE ||
                       (operation_compares(operation) && expr_is_constant(shape->operands[0]));
    return is_abnormal || is_all_constant(shape) ? shape_build(pool, shape) : pool_node(pool, shape);
}

const struct expr *expr_rebuild(struct expr_pool *pool, const struct expr *term,
                                const struct expr *const operands[3]) {
    struct shape shape = {term->operation, term->operand_count, term->width, (uint32_t)term->parameter, {0}};
    bool changed = false;
    for (unsigned i = 0; i < term->operand_count; i++) {
        assert(operands[i]->width == term->operands[i]->width);
        changed |= operands[i] != term->operands[i];
        shape.operands[i] = operands[i];
    }
    if (!changed) return term;
    if (is(term, OP_SELECT))
        return expr_select(pool, operands[0], term->width, term->table->entries, term->table->count);
    /* A slice that was kept whole may be part of a rotation. */
    if (is(term, OP_EXTRACT)) return expr_slice(pool, operands[0], shape.parameter, shape.width);
    return shape_build(pool, &shape);
}
