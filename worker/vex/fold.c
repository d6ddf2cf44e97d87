/* The builder's pure operations. VEX spells out every extension and truncation; most of them fold away here.
 */
#include "worker/vex/graph.h"

static unsigned fits(struct builder *builder, struct word word) { return builder_node(builder, word)->fits; }

static bool same(struct builder *builder, struct word a, struct word b) {
    return builder_resolve(builder, a).index == builder_resolve(builder, b).index;
}

struct word builder_constant(struct builder *builder, uint64_t bits) {
    struct node node = {
        .kind = NODE_CONSTANT, .fits = (uint8_t)(64 - __builtin_clzll(bits | 1)), .parameter = bits};
    return builder_pure(builder, node, NULL, 0);
}

bool builder_is_constant(struct builder *builder, struct word word, uint64_t *bits) {
    const struct node *node = builder_node(builder, word);
    if (node->kind == NODE_CONSTANT) *bits = node->parameter;
    return node->kind == NODE_CONSTANT;
}

bool builder_is_choice(struct builder *builder, struct word word, struct word parts[3]) {
    if (builder_node(builder, word)->kind != NODE_ITE) return false;
    for (unsigned i = 0; i < 3; i++) parts[i] = builder_operand(builder, word, i);
    return true;
}

// NOLINTBEGIN(misc-no-recursion): as deep as one block of bounded length
struct word builder_low_bits(struct builder *builder, struct word word, unsigned width) {
    const struct node *node = builder_node(builder, word);
    if (node->kind == NODE_CONSTANT && node->fits > width)
        return builder_folded(builder, node->parameter & bits_mask(width), node->parameter, 0);
    if ((node->kind == NODE_EXTRACT && node->shift == 0 && node->width >= width) ||
        (node->kind == NODE_SEXT && node->shift >= width))
        return builder_low_bits(builder, builder_operand(builder, word, 0), width);
    if (node->kind == NODE_CONCAT && node->shift >= width)
        return builder_low_bits(builder, builder_operand(builder, word, 1), width);
    return word;
}

static bool commutes(enum operation operation) {
    return operation == OP_ADD || operation == OP_MUL || operation == OP_AND || operation == OP_OR ||
           operation == OP_XOR || operation == OP_EQ || operation == OP_NE;
}

/* Whether zeros above both operands change nothing. */
static bool ignores_width(enum operation operation) {
    return operation == OP_AND || operation == OP_OR || operation == OP_XOR || operation == OP_LSHR ||
           (operation >= OP_EQ && operation <= OP_ULE);
}

/* Whether the low bits of the result depend only on the low bits of the operands. */
static bool keeps_low_bits(enum operation operation) {
    return operation == OP_NOT || operation == OP_ADD || operation == OP_SUB || operation == OP_MUL ||
           operation == OP_AND || operation == OP_OR || operation == OP_XOR || operation == OP_SHL;
}

static unsigned usual_width(unsigned bits) {
    return bits <= 1 ? 1 : bits <= 8 ? 8 : bits <= 16 ? 16 : bits <= 32 ? 32 : 64;
}

static bool fold_constant_operand(struct builder *builder, enum operation operation, unsigned width,
                                  struct word a, uint64_t b, struct word *result) {
    bool is_shift = operation == OP_SHL || operation == OP_LSHR || operation == OP_ASHR;
    bool is_identity = b == 0
                           ? is_shift || operation == OP_ADD || operation == OP_SUB || operation == OP_OR ||
                                 operation == OP_XOR || (operation == OP_NE && width == 1)
                           : b == 1 && (operation == OP_MUL || (operation == OP_EQ && width == 1));
    if (is_identity)
        *result = builder_extract(builder, a, 0, width);
    else if (b == 0 && (operation == OP_AND || operation == OP_MUL))
        *result = builder_constant(builder, 0);
    else if (operation == OP_AND && (b & (b + 1)) == 0)
        *result = builder_extract(builder, a, 0, (unsigned)__builtin_popcountll(b));
    else if (operation == OP_SUB)
        *result = builder_apply(builder, OP_ADD, width, a, builder_folded(builder, -b, b, 0));
    else if (width == 1 && (operation == OP_EQ || operation == OP_XOR))
        *result = builder_apply(builder, OP_NOT, 1, a, a);
    else
        return false;
    return true;
}

static bool fold_negation(struct builder *builder, struct word truth, struct word *result) {
    struct node test = *builder_node(builder, truth);
    if (test.kind != NODE_APPLY || !operation_compares(test.operation)) return false;
    static const uint8_t mirrored[] = {[OP_EQ] = OP_NE,   [OP_NE] = OP_EQ,   [OP_ULT] = OP_ULE,
                                       [OP_ULE] = OP_ULT, [OP_SLT] = OP_SLE, [OP_SLE] = OP_SLT};
    struct word swapped[] = {builder_operand(builder, truth, 1), builder_operand(builder, truth, 0)};
    test.operation = mirrored[test.operation];
    *result = builder_pure(builder, test, swapped, 2);
    return true;
}

static unsigned result_fits(enum operation operation, unsigned width, unsigned a, unsigned b) {
    if (operation_compares(operation)) return 1;
    switch (operation) {
    case OP_AND: return MIN(width, MIN(a, b));
    case OP_OR:
    case OP_XOR: return MIN(width, MAX(a, b));
    case OP_LSHR: return MIN(width, a);
    default: return width;
    }
}

struct word builder_apply(struct builder *builder, enum operation operation, unsigned width, struct word a,
                          struct word b) {
    if (operation < OP_ADD) b = a;
    if (ignores_width(operation)) width = MIN(width, usual_width(MAX(fits(builder, a), fits(builder, b))));
    uint8_t result_width = (uint8_t)result_fits(operation, width, fits(builder, a), fits(builder, b));
    a = builder_low_bits(builder, a, width);
    b = builder_low_bits(builder, b, width);

    uint64_t left = 0, right = 0;
    bool a_is_constant = builder_is_constant(builder, a, &left),
         b_is_constant = builder_is_constant(builder, b, &right);
    if (a_is_constant && b_is_constant)
        return builder_folded(builder, operation_apply(operation, width, left, right), left, right);
    if (a_is_constant && commutes(operation)) return builder_apply(builder, operation, width, b, a);
    struct word result;
    if (b_is_constant && fold_constant_operand(builder, operation, width, a, right, &result)) return result;
    if (operation == OP_NOT && width == 1 && fold_negation(builder, a, &result)) return result;
    if (operation >= OP_ADD && same(builder, a, b)) {
        if (operation == OP_AND || operation == OP_OR) return builder_extract(builder, a, 0, width);
        if (operation == OP_XOR || operation == OP_SUB || operation_compares(operation))
            return builder_constant(builder, operation_apply(operation, width, 0, 0));
    }
    struct node node = {
        .kind = NODE_APPLY, .operation = operation, .width = (uint8_t)width, .fits = result_width};
    return builder_pure(builder, node, (struct word[]){a, b}, 2);
}

struct word builder_extract(struct builder *builder, struct word a, unsigned lowest, unsigned width) {
    if (lowest == 0 && fits(builder, a) <= width) return a;
    unsigned top = MIN(lowest + width, fits(builder, a));
    a = builder_low_bits(builder, a, top);
    top = MIN(top, fits(builder, a)); /* it may have become a narrower word */
    if (lowest >= top) return builder_constant(builder, 0);
    width = top - lowest;
    struct node of = *builder_node(builder, a);
    if (lowest == 0 && of.fits <= width) return a;
    if (of.kind == NODE_CONSTANT) return builder_folded(builder, of.parameter >> lowest, of.parameter, 0);
    if (of.kind == NODE_EXTRACT)
        return builder_extract(builder, builder_operand(builder, a, 0), of.shift + lowest, width);
    if (of.kind == NODE_CONCAT && lowest >= of.shift)
        return builder_extract(builder, builder_operand(builder, a, 0), lowest - of.shift, width);
    if (of.kind == NODE_SEXT && lowest == 0)
        return builder_sext(builder, builder_operand(builder, a, 0), of.shift, width);
    /* An operation that is also needed in full would be done twice, so only one of this instruction narrows.
     */
    if (of.kind == NODE_APPLY && lowest == 0 && width >= 8 && width == usual_width(width) &&
        keeps_low_bits(of.operation) && builder_is_current(builder, a) &&
        (of.operation != OP_SHL || fits(builder, builder_operand(builder, a, 1)) <= width))
        return builder_apply(builder, of.operation, width, builder_operand(builder, a, 0),
                             builder_operand(builder, a, 1));
    struct node node = {
        .kind = NODE_EXTRACT, .width = (uint8_t)width, .shift = (uint8_t)lowest, .fits = (uint8_t)width};
    return builder_pure(builder, node, &a, 1);
}

struct word builder_concat(struct builder *builder, struct word high, unsigned high_width, struct word low,
                           unsigned low_width) {
    g_assert(high_width && low_width && high_width + low_width <= 64);
    struct node node = {.kind = NODE_CONCAT,
                        .width = (uint8_t)high_width,
                        .shift = (uint8_t)low_width,
                        .fits = (uint8_t)(MIN(high_width, fits(builder, high)) + low_width)};
    struct word parts[] = {builder_low_bits(builder, high, high_width),
                           builder_low_bits(builder, low, low_width)};
    uint64_t top = 0, bottom = 0;
    if (builder_is_constant(builder, parts[0], &top)) {
        if (top == 0) return builder_extract(builder, low, 0, low_width);
        if (builder_is_constant(builder, parts[1], &bottom))
            return builder_folded(builder, top << low_width | bottom, top, bottom);
    }
    return builder_pure(builder, node, parts, 2);
}

struct word builder_sext(struct builder *builder, struct word a, unsigned from, unsigned to) {
    if (fits(builder, a) < from || from == to) return builder_extract(builder, a, 0, from);
    a = builder_low_bits(builder, a, from);
    uint64_t bits = 0;
    if (builder_is_constant(builder, a, &bits))
        return builder_folded(builder, (uint64_t)bits_signed(bits, from) & bits_mask(to), bits, 0);
    struct node node = {.kind = NODE_SEXT, .width = (uint8_t)to, .shift = (uint8_t)from, .fits = (uint8_t)to};
    return builder_pure(builder, node, &a, 1);
}
// NOLINTEND(misc-no-recursion)

struct word builder_ite(struct builder *builder, struct word condition, struct word then,
                        struct word otherwise) {
    uint64_t holds = 0;
    if (builder_is_constant(builder, condition, &holds)) return holds ? then : otherwise;
    if (same(builder, then, otherwise)) return then;
    struct node node = {.kind = NODE_ITE,
                        .fits = (uint8_t)MAX(fits(builder, then), fits(builder, otherwise))};
    return builder_pure(builder, node, (struct word[]){condition, then, otherwise}, 3);
}
