#include "worker/solver/atom.h"

static const struct expr *constant_operand(const struct expr *term, unsigned index) {
    const struct expr *operand = term->operands[index];
    return expr_is_constant(operand) && operand->width <= 64 ? operand : NULL;
}

/* The range of `x` for which its extension, whose values are `image`, lies in `range`. The two overlap. */
static struct range narrowed(struct range range, struct range image, uint64_t mask) {
    if (range_within(image, range, mask)) return (struct range){0, image.span};
    struct range shared = image;
    if (range_intersect(&shared, range, mask) == RANGE_LOOSE) shared = range;
    return (struct range){shared.start & image.span, shared.span & image.span};
}

static struct range extension_image(const struct expr *term) {
    uint64_t span = bits_mask(term->operands[0]->width);
    return (struct range){term->operation == OP_SEXT ? ~(span >> 1) & bits_mask(term->width) : 0, span};
}

/* The values of the left operand that make a comparison with `limit` true. The simplifier has folded those
 * comparisons that are never true. */
static struct range compared_range(enum operation operation, uint64_t limit, uint64_t mask) {
    if (operation == OP_EQ) return (struct range){limit, 0};
    uint64_t least = operation == OP_SLT ? mask / 2 + 1 : 0;
    return (struct range){least, (limit - least - 1) & mask};
}

static bool peel_comparison(struct atom *atom) {
    const struct expr *term = atom->subject, *limit = constant_operand(term, 1);
    if (!limit) return false;
    uint64_t mask = bits_mask(limit->width);
    struct atom inner = {term->operands[0], compared_range(term->operation, limit->parameter, mask)};
    if (inner.range.span == mask) return false;
    *atom = atom->range.start ? inner : atom_negated(inner);
    return true;
}

static bool peel_sum(struct atom *atom) {
    const struct expr *term = atom->subject;
    uint64_t mask = atom_mask(*atom);
    for (unsigned side = 0; side < 2; side++) {
        if (!constant_operand(term, side)) continue;
        uint64_t constant = term->operands[side]->parameter;
        if (term->operation == OP_ADD)
            atom->range = range_shifted(atom->range, -constant, mask);
        else if (side)
            atom->range = range_shifted(atom->range, constant, mask);
        else
            atom->range = range_shifted(range_inverted(atom->range, mask), constant + 1, mask);
        atom->subject = term->operands[!side];
        return true;
    }
    return false;
}

enum atom_truth atom_reduce(struct atom *atom) {
    for (;;) {
        const struct expr *term = atom->subject;
        enum atom_truth truth = atom_decide(*atom, range_of_term(term));
        if (truth != ATOM_OPEN) return truth;
        switch (term->operation) {
        case OP_NOT:
            *atom = (struct atom){term->operands[0], range_inverted(atom->range, atom_mask(*atom))};
            break;
        case OP_ZEXT:
        case OP_SEXT:
            if (atom_decide(*atom, extension_image(term)) == ATOM_FALSE) return ATOM_FALSE;
            *atom = (struct atom){term->operands[0],
                                  narrowed(atom->range, extension_image(term), atom_mask(*atom))};
            break;
        case OP_EQ:
        case OP_ULT:
        case OP_SLT:
            if (!peel_comparison(atom)) return ATOM_OPEN;
            break;
        case OP_ADD:
        case OP_SUB:
            if (!peel_sum(atom)) return ATOM_OPEN;
            break;
        default: return ATOM_OPEN;
        }
    }
}

const struct expr *atom_term(struct expr_pool *pool, struct atom atom) {
    unsigned width = atom.subject->width;
    const struct expr *start = expr_constant(pool, width, atom.range.start);
    if (!atom.range.span) return expr_binary(pool, OP_EQ, atom.subject, start);
    return expr_binary(pool, OP_ULE, expr_binary(pool, OP_SUB, atom.subject, start),
                       expr_constant(pool, width, atom.range.span));
}

/* A choice one of whose sides is out of range fixes its condition. */
static bool split_choice(struct atom_splitter *splitter, struct atom atom) {
    const struct expr *const *operands = atom.subject->operands;
    for (unsigned side = 1; side <= 2; side++) {
        if (atom_decide(atom, range_of_term(operands[side])) != ATOM_FALSE) continue;
        VECTOR_PUSH(splitter->waiting, (struct atom){operands[3 - side], atom.range});
        VECTOR_PUSH(splitter->waiting, atom_equal(operands[0], side == 2));
        return true;
    }
    return false;
}

/* An equation that came out of a larger one has not met the simplifier, which may undo its last operation. */
static bool split_inverted(struct atom_splitter *splitter, struct atom atom) {
    struct atom inverted = atom_equal(atom_term(splitter->pool, atom), 1), reduced = inverted;
    if (atom_reduce(&reduced) == ATOM_OPEN && reduced.subject->depth >= atom.subject->depth) return false;
    VECTOR_PUSH(splitter->waiting, inverted);
    return true;
}

static bool split_once(struct atom_splitter *splitter, struct atom atom) {
    const struct expr *term = atom.subject;
    if (expr_has_one_variable(term)) return false;
    if (term->operation == OP_ITE) return split_choice(splitter, atom);
    if (atom.range.span) return false;
    uint64_t value = atom.range.start, left = value, right = value;
    if (term->operation == OP_CONCAT) {
        left = value >> term->operands[1]->width;
        right = value & bits_mask(term->operands[1]->width);
    } else if (term->operation == OP_OR && !(~term->operands[0]->zeros & ~term->operands[1]->zeros & value)) {
        right = value & ~term->operands[1]->zeros;
        left = value & ~right;
    } else if (term->operation != OP_AND || value != atom_mask(atom)) {
        return term->width > 1 && split_inverted(splitter, atom);
    }
    VECTOR_PUSH(splitter->waiting, atom_equal(term->operands[1], right));
    VECTOR_PUSH(splitter->waiting, atom_equal(term->operands[0], left));
    return true;
}

bool atom_split(struct atom_splitter *splitter, struct atom atom) {
    splitter->parts.count = splitter->waiting.count = 0;
    expr_memo_clear(&splitter->values);
    VECTOR_PUSH(splitter->waiting, atom);
    while (splitter->waiting.count) {
        atom = VECTOR_POP(splitter->waiting);
        enum atom_truth truth = atom_reduce(&atom);
        if (truth == ATOM_FALSE) return false;
        if (truth == ATOM_TRUE) continue;
        if (!atom.range.span) {
            /* A shared subterm is split once, or the cost would be exponential. */
            const union expr_note *seen = expr_memo_find(&splitter->values, atom.subject);
            if (seen && seen->number != atom.range.start) return false;
            if (seen) continue;
            expr_memo_add(&splitter->values, atom.subject)->number = atom.range.start;
        }
        if (!split_once(splitter, atom)) VECTOR_PUSH(splitter->parts, atom);
    }
    return true;
}

void atom_splitter_release(struct atom_splitter *splitter) {
    g_free(splitter->parts.items);
    g_free(splitter->waiting.items);
    expr_memo_release(&splitter->values);
}
