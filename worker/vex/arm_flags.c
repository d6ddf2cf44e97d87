#include "worker/vex/arm_flags.h"

#include "worker/arch/arm_family.h"
#include "worker/vex/lower_floats.h"

/* In VEX's order. AArch64 has each from ADD to LOGIC twice, for 32 and 64 bits. The comments say what dep1,
 * dep2 and ndep hold. */
enum kind {
    COPY,  /* the flags */
    ADD,   /* left, right */
    SUB,   /* left, right */
    ADC,   /* left, right, carry */
    SBC,   /* left, right, carry */
    LOGIC, /* result, C, V; on AArch64, C and V are 0 */
    MUL,   /* result, nothing, C and V */
    MULL,  /* the result's low word, its high word, C and V */
};

enum {
    THUNK_SLOTS = 4,
    MAX_OPERATION = 2 * LOGIC,
    N_BIT = 31,
    Z_BIT = 30,
    C_BIT = 29,
    V_BIT = 28,
    LONG_MODE = 0x100
};

struct thunk {
    enum kind kind;
    unsigned width;
    term dep1, dep2, ndep;
};

/* A number that VEX never puts, as in a blank state, stands for COPY. */
static struct thunk read_thunk(uint64_t operation, bool long_mode, const term *operands) {
    struct thunk thunk = {COPY, 32, operands[0], operands[1], operands[2]};
    if (operation == COPY || operation > (long_mode ? MAX_OPERATION : MULL)) return thunk;
    thunk.kind = long_mode ? (operation + 1) / 2 : operation;
    thunk.width = long_mode && operation % 2 == 0 ? 64 : 32;
    return thunk;
}

/* A subtraction with carry adds the complement. */
static term addend(struct algebra in, const struct thunk *thunk) {
    return thunk->kind == SBC ? term_apply(in, OP_NOT, thunk->width, thunk->dep2, thunk->dep2) : thunk->dep2;
}

static term result(struct algebra in, const struct thunk *thunk) {
    if (thunk->kind > SBC) return thunk->dep1;
    term sum =
        term_apply(in, thunk->kind == SUB ? OP_SUB : OP_ADD, thunk->width, thunk->dep1, addend(in, thunk));
    return thunk->kind < ADC ? sum : term_apply(in, OP_ADD, thunk->width, sum, term_bit(in, thunk->ndep, 0));
}

static term differ_in_sign(struct algebra in, unsigned width, term a, term b) {
    return term_with(in, OP_SLT, width, term_apply(in, OP_XOR, width, a, b), 0);
}

static term negative_flag(struct algebra in, const struct thunk *thunk) {
    if (thunk->kind == COPY) return term_bit(in, thunk->dep1, N_BIT);
    return term_with(in, OP_SLT, thunk->width, thunk->kind == MULL ? thunk->dep2 : result(in, thunk), 0);
}

static term zero_flag(struct algebra in, const struct thunk *thunk) {
    switch (thunk->kind) {
    case COPY: return term_bit(in, thunk->dep1, Z_BIT);
    case SUB: return term_apply(in, OP_EQ, thunk->width, thunk->dep1, thunk->dep2);
    case MULL: return term_with(in, OP_EQ, 32, term_apply(in, OP_OR, 32, thunk->dep1, thunk->dep2), 0);
    default: return term_with(in, OP_EQ, thunk->width, result(in, thunk), 0);
    }
}

static term carry_flag(struct algebra in, const struct thunk *thunk) {
    unsigned width = thunk->width;
    switch (thunk->kind) {
    case COPY: return term_bit(in, thunk->dep1, C_BIT);
    case ADD: return term_apply(in, OP_ULT, width, result(in, thunk), thunk->dep1);
    case SUB: return term_apply(in, OP_ULE, width, thunk->dep2, thunk->dep1);
    case ADC:
        return term_ite(in, term_bit(in, thunk->ndep, 0),
                        term_apply(in, OP_ULE, width, result(in, thunk), thunk->dep1),
                        term_apply(in, OP_ULT, width, result(in, thunk), thunk->dep1));
    case SBC:
        return term_ite(in, term_bit(in, thunk->ndep, 0),
                        term_apply(in, OP_ULE, width, thunk->dep2, thunk->dep1),
                        term_apply(in, OP_ULT, width, thunk->dep2, thunk->dep1));
    case LOGIC: return term_bit(in, thunk->dep2, 0);
    default: return term_bit(in, thunk->ndep, 1);
    }
}

static term overflow_flag(struct algebra in, const struct thunk *thunk) {
    if (thunk->kind == COPY) return term_bit(in, thunk->dep1, V_BIT);
    if (thunk->kind > SBC) return term_bit(in, thunk->ndep, 0);
    term sum = result(in, thunk), other = thunk->kind == ADD || thunk->kind == ADC ? sum : thunk->dep1;
    return term_and(in, differ_in_sign(in, thunk->width, thunk->dep1, sum),
                    differ_in_sign(in, thunk->width, thunk->dep2, other));
}

static term is_at_least(struct algebra in, const struct thunk *thunk) {
    unsigned width = thunk->width;
    if (thunk->kind == SUB) return term_apply(in, OP_SLE, width, thunk->dep2, thunk->dep1);
    if (thunk->kind == SBC)
        return term_ite(in, term_bit(in, thunk->ndep, 0),
                        term_apply(in, OP_SLE, width, thunk->dep2, thunk->dep1),
                        term_apply(in, OP_SLT, width, thunk->dep2, thunk->dep1));
    term n = negative_flag(in, thunk), v = overflow_flag(in, thunk);
    /* In this form, the flags of a comparison of floats fold to one comparison. */
    if (thunk->kind == COPY)
        return term_or(in, term_and(in, n, v), term_and(in, term_not(in, n), term_not(in, v)));
    return term_apply(in, OP_EQ, 1, n, v);
}

static term condition(struct algebra in, const struct thunk *thunk, enum arm_question question) {
    switch (question) {
    case ARM_EQUAL: return zero_flag(in, thunk);
    case ARM_CARRY: return carry_flag(in, thunk);
    case ARM_NEGATIVE: return negative_flag(in, thunk);
    case ARM_OVERFLOW: return overflow_flag(in, thunk);
    case ARM_HIGHER:
        if (thunk->kind == SUB) return term_apply(in, OP_ULT, thunk->width, thunk->dep2, thunk->dep1);
        return term_and(in, carry_flag(in, thunk), term_not(in, zero_flag(in, thunk)));
    case ARM_GREATER_OR_EQUAL: return is_at_least(in, thunk);
    default:
        if (thunk->kind == SUB) return term_apply(in, OP_SLT, thunk->width, thunk->dep2, thunk->dep1);
        return term_and(in, is_at_least(in, thunk), term_not(in, zero_flag(in, thunk)));
    }
}

static term all_flags(struct algebra in, const struct thunk *thunk) {
    term flags = term_concat(in, overflow_flag(in, thunk), 1, term_constant(in, 0), V_BIT);
    flags = term_concat(in, carry_flag(in, thunk), 1, flags, C_BIT);
    flags = term_concat(in, zero_flag(in, thunk), 1, flags, Z_BIT);
    return term_concat(in, negative_flag(in, thunk), 1, flags, N_BIT);
}

/* `request` is a question, plus LONG_MODE on AArch64. */
static term answer(struct algebra in, uint64_t operation, const term *operands, uint64_t request) {
    struct thunk thunk = read_thunk(operation, request & LONG_MODE, operands);
    if (thunk.kind == LOGIC && request & LONG_MODE) thunk.dep2 = thunk.ndep = term_constant(in, 0);
    enum arm_question question = request & ~(uint64_t)LONG_MODE;
    if (question == ARM_ALL_FLAGS) return all_flags(in, &thunk);
    term holds = condition(in, &thunk, question & ~1U);
    return question & 1 ? term_not(in, holds) : holds;
}

THUNK_HELPER(answer_at_run_time, answer, MAX_OPERATION)

static bool is_long_mode(const struct lifter *lifter) { return lifter->arch->word_size == 8; }

/* After a conditional instruction, each slot is a choice on one condition, and so is the answer. */
// NOLINTNEXTLINE(misc-no-recursion): as deep as one block of bounded length
static struct word ask(struct lifter *lifter, const struct word slots[THUNK_SLOTS], uint64_t request) {
    struct builder *builder = lifter->builder;
    uint64_t operation = 0;
    if (builder_is_constant(builder, slots[0], &operation)) {
        term operands[] = {term_of_word(slots[1]), term_of_word(slots[2]), term_of_word(slots[3])};
        return term_word(answer(algebra_building(builder), operation, operands, request));
    }
    struct word choice[3], parts[3], sides[2][THUNK_SLOTS];
    if (!builder_is_choice(builder, slots[0], choice) || !builder_is_constant(builder, choice[1], &operation))
        return lifter_pure(lifter, answer_at_run_time, request, request & ARM_ALL_FLAGS ? 32 : 1, slots,
                           THUNK_SLOTS);
    for (unsigned i = 0; i < THUNK_SLOTS; i++) {
        bool splits = builder_is_choice(builder, slots[i], parts) && parts[0].index == choice[0].index;
        sides[0][i] = splits ? parts[1] : slots[i];
        sides[1][i] = splits ? parts[2] : slots[i];
    }
    struct word then = ask(lifter, sides[0], request);
    return builder_ite(builder, choice[0], then, ask(lifter, sides[1], request));
}

struct word arm_flags_ask(struct lifter *lifter, enum arm_question question) {
    if ((question & ~1U) == ARM_ALWAYS) return lifter_constant(lifter, 1);
    struct word slots[THUNK_SLOTS];
    for (unsigned i = 0; i < THUNK_SLOTS; i++) slots[i] = builder_get(lifter->builder, ARM_FAMILY_CC_OP + i);
    return ask(lifter, slots, question | (is_long_mode(lifter) ? LONG_MODE : 0));
}

/* VEX always passes the thunk as the registers hold it. */
struct operand arm_flags_call(struct lifter *lifter, IRExpr *const *arguments, unsigned question) {
    (void)arguments;
    return operand_of(arm_flags_ask(lifter, question), 8U * lifter->arch->word_size);
}

/* The first argument is the thunk's operation, or-ed with sixteen times the condition. */
struct operand arm_flags_condition(struct lifter *lifter, IRExpr *const *arguments, unsigned unused) {
    (void)unused;
    uint64_t code = 0;
    g_assert(arguments[0]->tag == Iex_Binop);
    bool is_constant =
        builder_is_constant(lifter->builder, translate_word(lifter, arguments[0]->Iex.Binop.arg2), &code);
    g_assert(is_constant);
    return arm_flags_call(lifter, arguments, code >> 4);
}

void arm_flags_set(struct lifter *lifter, struct word flags) {
    builder_put(lifter->builder, ARM_FAMILY_CC_OP, lifter_constant(lifter, COPY));
    builder_put(lifter->builder, ARM_FAMILY_CC_DEP1, flags);
    lifter->put_flags = true;
}

struct word arm_flags_of_floats(struct lifter *lifter, unsigned width, struct word a, struct word b) {
    struct algebra in = algebra_building(lifter->builder);
    term left = term_of_word(a), right = term_of_word(b), less = float_test(in, OP_FLT, width, left, right);
    term unordered =
        term_and(in, term_not(in, less), term_not(in, float_test(in, OP_FLE, width, right, left)));
    term flags = term_concat(in, term_not(in, less), 1, unordered, 1);
    flags = term_concat(in, float_test(in, OP_FEQ, width, left, right), 1, flags, 2);
    return term_word(term_concat(in, less, 1, flags, 3));
}

void arm_flags_tidy(struct lifter *lifter, bool may_discard) {
    struct builder *builder = lifter->builder;
    uint64_t operation = 0, right = 0;
    if (!builder_is_constant(builder, builder_get(builder, ARM_FAMILY_CC_OP), &operation)) return;
    struct thunk thunk = read_thunk(operation, is_long_mode(lifter), (term[3]){0});
    /* Adding a constant sets the flags as subtracting its negation does, whose conditions are comparisons. */
    if (thunk.kind == ADD && builder_is_constant(builder, builder_get(builder, ARM_FAMILY_CC_DEP2), &right) &&
        right & bits_mask(thunk.width - 1)) {
        builder_put(builder, ARM_FAMILY_CC_OP, lifter_constant(lifter, operation + 1 + is_long_mode(lifter)));
        builder_put(builder, ARM_FAMILY_CC_DEP2, lifter_constant(lifter, -right & bits_mask(thunk.width)));
    }
    if (!may_discard) return;
    bool is_one_word = thunk.kind == COPY || (thunk.kind == LOGIC && is_long_mode(lifter));
    if (is_one_word) builder_discard(builder, ARM_FAMILY_CC_DEP2);
    if (is_one_word || thunk.kind <= SUB) builder_discard(builder, ARM_FAMILY_CC_NDEP);
}
