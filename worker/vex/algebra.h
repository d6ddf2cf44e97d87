/* Formulas that are written once, and serve both while a block is built and while it runs.
 *
 * With a builder, a term is a word and a formula adds operations to the block. With a pool, it is a value.
 * With neither, it is a concrete value, and a function marked ALGEBRA_INLINED compiles the formula to plain
 * integer code. The functions mean what their namesakes in expr/value.h mean. */
#pragma once

#include "worker/vex/builder.h"

#define ALGEBRA_INLINED __attribute__((flatten))

struct algebra {
    struct builder *builder;
    struct expr_pool *pool;
};

typedef struct value term;

static const struct algebra concrete_algebra = {NULL, NULL};

static inline struct algebra algebra_building(struct builder *builder) {
    return (struct algebra){builder, NULL};
}
static inline struct algebra algebra_running(const struct machine *machine) {
    return (struct algebra){NULL, machine->pool};
}

static inline term term_of_word(struct word word) { return value_of(word.index); }
static inline struct word term_word(term a) { return (struct word){(uint32_t)a.bits}; }

static inline bool values_are_concrete(const struct value *values, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (values[i].expr) return false;
    return true;
}

static inline term term_constant(struct algebra in, uint64_t bits) {
    return in.builder ? term_of_word(builder_constant(in.builder, bits)) : value_of(bits);
}

static inline term term_apply(struct algebra in, enum operation operation, unsigned width, term a, term b) {
    if (in.builder)
        return term_of_word(builder_apply(in.builder, operation, width, term_word(a), term_word(b)));
    if (in.pool) return value_apply(in.pool, operation, width, a, b);
    return value_of(operation_apply(operation, width, a.bits & bits_mask(width), b.bits & bits_mask(width)));
}

static inline term term_extract(struct algebra in, term a, unsigned lowest, unsigned width) {
    if (in.builder) return term_of_word(builder_extract(in.builder, term_word(a), lowest, width));
    if (in.pool) return value_extract(in.pool, a, lowest, width);
    return value_of(a.bits >> lowest & bits_mask(width));
}

/* `low_width` may be 0. */
static inline term term_concat(struct algebra in, term high, unsigned high_width, term low,
                               unsigned low_width) {
    if (!low_width) return term_extract(in, high, 0, high_width);
    if (in.builder)
        return term_of_word(
            builder_concat(in.builder, term_word(high), high_width, term_word(low), low_width));
    if (in.pool) return value_concat(in.pool, high, high_width, low, low_width);
    return value_of((high.bits & bits_mask(high_width)) << low_width | (low.bits & bits_mask(low_width)));
}

static inline term term_sext(struct algebra in, term a, unsigned from, unsigned to) {
    if (in.builder) return term_of_word(builder_sext(in.builder, term_word(a), from, to));
    if (in.pool) return value_sext(in.pool, a, from, to);
    return value_of((uint64_t)bits_signed(a.bits, from) & bits_mask(to));
}

static inline term term_ite(struct algebra in, term condition, term then, term otherwise) {
    if (in.builder)
        return term_of_word(
            builder_ite(in.builder, term_word(condition), term_word(then), term_word(otherwise)));
    if (in.pool) return value_ite(in.pool, condition, then, otherwise);
    return value_of(condition.bits ? then.bits : otherwise.bits);
}

/* An operation whose second operand is a constant. */
static inline term term_with(struct algebra in, enum operation operation, unsigned width, term a,
                             uint64_t b) {
    return term_apply(in, operation, width, a, term_constant(in, b & bits_mask(width)));
}

static inline term term_bit(struct algebra in, term a, unsigned position) {
    return term_extract(in, a, position, 1);
}

/* Of a vector whose words are given lowest first. */
static inline term term_lane(struct algebra in, const term *words, unsigned width, unsigned index) {
    return term_extract(in, words[index * width / 64], index * width % 64, width);
}

/* These three are for truth values. */
static inline term term_not(struct algebra in, term a) { return term_apply(in, OP_NOT, 1, a, a); }
static inline term term_and(struct algebra in, term a, term b) { return term_apply(in, OP_AND, 1, a, b); }
static inline term term_or(struct algebra in, term a, term b) { return term_apply(in, OP_OR, 1, a, b); }

/* Defines the pure helper `name` from `term formula(struct algebra, const term *arguments, uint64_t
 * parameter)`, with a copy of the formula for concrete arguments. */
#define ALGEBRA_HELPER(name, formula, argument_count)                                                       \
    ALGEBRA_INLINED static term name##_concretely(const term *arguments, uint64_t parameter) {              \
        return formula(concrete_algebra, arguments, parameter);                                             \
    }                                                                                                       \
    static struct value name(struct machine *machine, const struct value *arguments, uint64_t parameter) {  \
        if (values_are_concrete(arguments, argument_count)) return name##_concretely(arguments, parameter); \
        return formula(algebra_running(machine), arguments, parameter);                                     \
    }

/* Answers a question about flags that are kept as a thunk: the number of an operation, and three operands. */
typedef term thunk_formula(struct algebra in, uint64_t operation, const term *operands, uint64_t question);

/* The operation is symbolic after a merge, or after an instruction that sets the flags only for some inputs.
 * All numbers above `last` mean the same. */
static inline term thunk_answer(struct algebra in, thunk_formula *formula, uint64_t last, const term *slots,
                                uint64_t question) {
    uint64_t low = value_low(slots[0]), high = MIN(value_high(slots[0]), last + 1);
    term found = formula(in, high, slots + 1, question);
    for (uint64_t operation = low; operation < high; operation++) {
        term chosen = value_eq(in.pool, slots[0], value_of(operation));
        if (!value_is(chosen, 0))
            found = term_ite(in, chosen, formula(in, operation, slots + 1, question), found);
    }
    return found;
}

/* Defines the pure helper `name`, which takes the thunk's four slots, from a thunk_formula. */
#define THUNK_HELPER(name, formula, last)                                                             \
    ALGEBRA_INLINED static term name##_concretely(const term *slots, uint64_t question) {             \
        return formula(concrete_algebra, slots[0].bits, slots + 1, question);                         \
    }                                                                                                 \
    static struct value name(struct machine *machine, const struct value *slots, uint64_t question) { \
        if (values_are_concrete(slots, 4)) return name##_concretely(slots, question);                 \
        return thunk_answer(algebra_running(machine), formula, last, slots, question);                \
    }
