/* The condition code, which is computed on demand from the thunk. A branch on it is one comparison wherever
 * that is possible. */
#include "worker/vex/lower_floats.h"
#include "worker/vex/s390x_lift.h"

/* In VEX's order. The operands are widened to 64 bits, with their signs if the operation is signed. */
enum operation_number {
    BITWISE, /* result */
    SIGNED_COMPARE,
    UNSIGNED_COMPARE,
    SIGNED_ADD_32,
    SIGNED_ADD_64,
    UNSIGNED_ADD_32,
    UNSIGNED_ADD_64,
    CARRYING_ADD_32, /* left, right ^ carry, carry */
    CARRYING_ADD_64,
    SIGNED_SUB_32,
    SIGNED_SUB_64,
    UNSIGNED_SUB_32,
    UNSIGNED_SUB_64,
    BORROWING_SUB_32, /* left, right ^ borrow, borrow */
    BORROWING_SUB_64,
    LOAD_AND_TEST,    /* result */
    LOAD_POSITIVE_32, /* operand */
    LOAD_POSITIVE_64,
    TEST_UNDER_MASK_8, /* operand, mask */
    TEST_UNDER_MASK_16,
    SHIFT_LEFT_32, /* operand, amount */
    SHIFT_LEFT_64,
    INSERT_UNDER_MASK, /* result, a mask of its bytes */
    FLOAT_RESULT,      /* in the high half */
    DOUBLE_RESULT,
    SIGNED_MUL_32 = 61,
    SIGNED_MUL_64,
};

enum { THUNK_SLOTS = 4, WHOLE_CODE = 16 };
enum { CODE_0 = 8, CODE_1 = 4, CODE_2 = 2, CODE_3 = 1, ANY_CODE = 15 }; /* in a mask */

/* Codes 0, 1 and 2 mean equal, less and greater. */
static term ordered(struct algebra in, unsigned mask, bool is_signed, unsigned width, term a, term b) {
    enum operation less = is_signed ? OP_SLT : OP_ULT, at_most = is_signed ? OP_SLE : OP_ULE;
    switch (mask & ~CODE_3) {
    case 0: return term_constant(in, 0);
    case CODE_0: return term_apply(in, OP_EQ, width, a, b);
    case CODE_1: return term_apply(in, less, width, a, b);
    case CODE_2: return term_apply(in, less, width, b, a);
    case CODE_0 | CODE_1: return term_apply(in, at_most, width, a, b);
    case CODE_0 | CODE_2: return term_apply(in, at_most, width, b, a);
    case CODE_1 | CODE_2: return term_apply(in, OP_NE, width, a, b);
    default: return term_constant(in, 1);
    }
}

static term unless_code_3(struct algebra in, unsigned mask, term is_code_3, term otherwise) {
    return mask & CODE_3 ? term_or(in, is_code_3, otherwise)
                         : term_and(in, term_not(in, is_code_3), otherwise);
}

/* Code 3 means an overflow, and the others tell the result's sign. */
static term signed_result(struct algebra in, unsigned mask, unsigned width, term result, term overflows) {
    return unless_code_3(in, mask, overflows, ordered(in, mask, true, width, result, term_constant(in, 0)));
}

/* Of a pair of the mask's bits, the first is for a truth value of 0. */
static term one_bit(struct algebra in, unsigned pair, term bit) {
    return pair == 1 ? bit : pair == 2 ? term_not(in, bit) : term_constant(in, pair == 3);
}

/* The code's two bits are truth values. */
static term two_bits(struct algebra in, unsigned mask, term high, term low) {
    unsigned if_clear = mask >> 2, if_set = mask & 3;
    if (if_clear == if_set) return one_bit(in, if_set, low);
    return term_or(in, term_and(in, term_not(in, high), one_bit(in, if_clear, low)),
                   term_and(in, high, one_bit(in, if_set, low)));
}

static term is_negative(struct algebra in, unsigned width, term a) {
    return term_with(in, OP_SLT, width, a, 0);
}

static term signed_sum(struct algebra in, unsigned mask, enum operation operation, unsigned width, term a,
                       term b) {
    term result = term_apply(in, operation, width, a, b);
    term changes = term_apply(in, OP_AND, width, term_apply(in, OP_XOR, width, a, result),
                              term_apply(in, OP_XOR, width, b, operation == OP_ADD ? result : a));
    return signed_result(in, mask, width, result, is_negative(in, width, changes));
}

/* The high bit is the carry, or the lack of a borrow. The low one is set unless the result is 0. */
static term unsigned_sum(struct algebra in, unsigned mask, enum operation operation, unsigned width,
                         const term *operands, bool takes_carry) {
    term a = operands[0], carry = takes_carry ? term_bit(in, operands[2], 0) : term_constant(in, 0);
    term b = term_apply(in, OP_XOR, width, operands[1], carry);
    term result = term_apply(in, operation, width, term_apply(in, operation, width, a, b), carry);
    term left = operation == OP_ADD ? result : a, right = operation == OP_ADD ? a : b;
    term wraps = term_ite(in, carry, term_apply(in, OP_ULE, width, left, right),
                          term_apply(in, OP_ULT, width, left, right));
    return two_bits(in, mask, operation == OP_ADD ? wraps : term_not(in, wraps),
                    term_with(in, OP_NE, width, result, 0));
}

/* Code 0 means that the selected bits are all clear, and 3 all set. Otherwise it is 1, or for halfwords 2 if
 * the leftmost of them is set. The mask must not ask for code 1. */
static term under_mask(struct algebra in, unsigned mask, bool is_halfword, term operand, term selected) {
    term bits = term_apply(in, OP_AND, 16, operand, selected), holds = term_constant(in, 0);
    term is_clear = term_with(in, OP_EQ, 16, bits, 0), is_full = term_apply(in, OP_EQ, 16, bits, selected);
    if (mask & CODE_0) holds = is_clear;
    if (mask & CODE_3)
        holds = term_or(in, holds, term_and(in, is_full, term_with(in, OP_NE, 16, selected, 0)));
    if (!(mask & CODE_2) || !is_halfword) return holds;
    term leftmost_is_set = term_apply(in, OP_ULT, 16, term_apply(in, OP_XOR, 16, bits, selected), bits);
    return term_or(in, holds, term_and(in, leftmost_is_set, term_not(in, is_full)));
}

static term inserted_bytes(struct algebra in, unsigned mask, term result, term selected) {
    term bytes = term_constant(in, 0);
    for (unsigned i = 0; i < 4; i++)
        bytes = term_ite(
            in, term_bit(in, selected, i),
            term_concat(in, term_extract(in, result, 8 * i, 8), 8, term_extract(in, bytes, 8, 24), 24),
            bytes);
    return ordered(in, mask, true, 32, bytes, term_constant(in, 0));
}

static term shifted_left(struct algebra in, unsigned mask, unsigned width, term a, term amount) {
    term result = term_apply(in, OP_SHL, width, a, amount);
    return signed_result(in, mask, width, result,
                         term_apply(in, OP_NE, width, term_apply(in, OP_ASHR, width, result, amount), a));
}

static term signed_product(struct algebra in, unsigned mask, unsigned width, term a, term b) {
    term result = term_apply(in, OP_MUL, width, a, b), high = term_apply(in, OP_SMULH, width, a, b);
    return signed_result(
        in, mask, width, result,
        term_apply(in, OP_NE, width, high, term_with(in, OP_ASHR, width, result, width - 1)));
}

/* Code 3 means unordered, for which the mask must not ask. */
static term ordered_floats(struct algebra in, unsigned mask, unsigned width, term a, term b) {
    switch (mask) {
    case 0: return term_constant(in, 0);
    case CODE_0: return float_test(in, OP_FEQ, width, a, b);
    case CODE_1: return float_test(in, OP_FLT, width, a, b);
    case CODE_2: return float_test(in, OP_FLT, width, b, a);
    case CODE_0 | CODE_1: return float_test(in, OP_FLE, width, a, b);
    case CODE_0 | CODE_2: return float_test(in, OP_FLE, width, b, a);
    case CODE_1 | CODE_2:
        return term_or(in, float_test(in, OP_FLT, width, a, b), float_test(in, OP_FLT, width, b, a));
    default: return term_not(in, float_are_unordered(in, width, a, b));
    }
}

/* For formulas that cannot be asked for one of the codes: they are asked for the others. */
static unsigned without(unsigned mask, unsigned code) { return mask & code ? mask ^ ANY_CODE : mask; }
static term restored(struct algebra in, unsigned mask, unsigned code, term holds) {
    return mask & code ? term_not(in, holds) : holds;
}

static term floats(struct algebra in, unsigned mask, unsigned width, term a, term b) {
    return restored(in, mask, CODE_3, ordered_floats(in, without(mask, CODE_3), width, a, b));
}

static term given_code(struct algebra in, unsigned mask, term code) {
    if (__builtin_popcount(mask) % 2 == 0)
        return two_bits(in, mask, term_bit(in, code, 1), term_bit(in, code, 0));
    bool is_single = __builtin_popcount(mask) == 1;
    unsigned named = 3 - (unsigned)__builtin_ctz(is_single ? mask : ~mask);
    return term_with(in, is_single ? OP_EQ : OP_NE, 8, term_extract(in, code, 0, 2), named);
}

/* A number that VEX never puts here, as in a blank state, stands for S390X_SET. */
static term test(struct algebra in, uint64_t operation, const term *operands, unsigned mask) {
    term a = operands[0], b = operands[1], zero = term_constant(in, 0);
    unsigned width = operation % 2 ? 32 : 64, even_width = operation % 2 ? 64 : 32;
    switch (operation) {
    case BITWISE: return one_bit(in, mask >> 2, term_with(in, OP_NE, 64, a, 0));
    case SIGNED_COMPARE: return ordered(in, mask, true, 64, a, b);
    case UNSIGNED_COMPARE: return ordered(in, mask, false, 64, a, b);
    case SIGNED_ADD_32 ... SIGNED_ADD_64: return signed_sum(in, mask, OP_ADD, width, a, b);
    case SIGNED_SUB_32 ... SIGNED_SUB_64: return signed_sum(in, mask, OP_SUB, width, a, b);
    case UNSIGNED_ADD_32 ... CARRYING_ADD_64:
        return unsigned_sum(in, mask, OP_ADD, width, operands, operation >= CARRYING_ADD_32);
    case UNSIGNED_SUB_32 ... BORROWING_SUB_64:
        return unsigned_sum(in, mask, OP_SUB, width, operands, operation >= BORROWING_SUB_32);
    case LOAD_AND_TEST: return ordered(in, mask, true, 64, a, zero);
    case LOAD_POSITIVE_32 ... LOAD_POSITIVE_64:
        return unless_code_3(in, mask, term_with(in, OP_EQ, even_width, a, bits_sign(even_width)),
                             ordered(in, mask, false, even_width, a, zero));
    case TEST_UNDER_MASK_8 ... TEST_UNDER_MASK_16:
        return restored(in, mask, CODE_1,
                        under_mask(in, without(mask, CODE_1), operation == TEST_UNDER_MASK_16, a, b));
    case SHIFT_LEFT_32 ... SHIFT_LEFT_64: return shifted_left(in, mask, even_width, a, b);
    case INSERT_UNDER_MASK: return inserted_bytes(in, mask, a, b);
    case FLOAT_RESULT: return floats(in, mask, 32, term_extract(in, a, 32, 32), zero);
    case DOUBLE_RESULT: return floats(in, mask, 64, a, zero);
    case SIGNED_MUL_32 ... SIGNED_MUL_64: return signed_product(in, mask, width, a, b);
    case S390X_COMPARE_FLOATS ... S390X_COMPARE_DOUBLES: return floats(in, mask, width, a, b);
    default: return given_code(in, mask, a);
    }
}

/* The question is a mask, or WHOLE_CODE. */
static term answer(struct algebra in, uint64_t operation, const term *operands, uint64_t question) {
    if (question != WHOLE_CODE) return test(in, operation, operands, (unsigned)question);
    if (operation == S390X_SET) return term_extract(in, operands[0], 0, 2);
    term high = test(in, operation, operands, CODE_2 | CODE_3);
    return term_concat(in, high, 1, test(in, operation, operands, CODE_1 | CODE_3), 1);
}

THUNK_HELPER(answer_at_run_time, answer, S390X_COMPARE_DOUBLES)

static bool is_modelled(uint64_t operation) {
    return operation <= DOUBLE_RESULT || operation == S390X_SET || operation >= SIGNED_MUL_32;
}

static struct word ask(struct lifter *lifter, const struct word slots[THUNK_SLOTS], unsigned question) {
    uint64_t operation = 0;
    if (!builder_is_constant(lifter->builder, slots[0], &operation))
        return lifter_pure(lifter, answer_at_run_time, question, question == WHOLE_CODE ? 2 : 1, slots,
                           THUNK_SLOTS);
    term operands[] = {term_of_word(slots[1]), term_of_word(slots[2]), term_of_word(slots[3])};
    return term_word(answer(algebra_building(lifter->builder), operation, operands, question));
}

static struct word ask_registers(struct lifter *lifter, unsigned question) {
    struct word slots[THUNK_SLOTS];
    for (unsigned i = 0; i < THUNK_SLOTS; i++) slots[i] = builder_get(lifter->builder, S390X_CC_OP + i);
    return ask(lifter, slots, question);
}

struct word s390x_flags_test(struct lifter *lifter, unsigned mask) {
    return ask_registers(lifter, mask);
}

struct operand s390x_flags_code(struct lifter *lifter, IRExpr *const *arguments, unsigned unused) {
    (void)arguments, (void)unused;
    return operand_of(ask_registers(lifter, WHOLE_CODE), 32);
}

/* A compare-and-branch passes a thunk of its own. */
struct operand s390x_flags_condition(struct lifter *lifter, IRExpr *const *arguments, unsigned unused) {
    (void)unused;
    struct word slots[THUNK_SLOTS];
    for (unsigned i = 0; i < THUNK_SLOTS; i++) slots[i] = translate_word(lifter, arguments[1 + i]);
    g_assert(arguments[0]->tag == Iex_Const);
    return operand_of(ask(lifter, slots, (unsigned)arguments[0]->Iex.Const.con->Ico.U64), 32);
}

void s390x_flags_put(struct lifter *lifter, enum s390x_operation operation, struct word first,
                     struct word second) {
    builder_put(lifter->builder, S390X_CC_OP, lifter_constant(lifter, operation));
    builder_put(lifter->builder, S390X_CC_DEP1, first);
    builder_put(lifter->builder, S390X_CC_DEP2, second);
    lifter->put_flags = true;
}

void s390x_flags_set(struct lifter *lifter, struct word code) {
    s390x_flags_put(lifter, S390X_SET, code, code);
}

void s390x_flags_tidy(struct lifter *lifter) {
    uint64_t operation = 0;
    if (lifter->ending.kind != ENDING_NONE ||
        !builder_is_constant(lifter->builder, builder_get(lifter->builder, S390X_CC_OP), &operation))
        return;
    if (s390x_float_settle_code(lifter, operation)) operation = S390X_SET;
    if (!is_modelled(operation)) lifter_unsupported(lifter);
    bool takes_carry = operation == CARRYING_ADD_32 || operation == CARRYING_ADD_64 ||
                       operation == BORROWING_SUB_32 || operation == BORROWING_SUB_64;
    if (!takes_carry) builder_discard(lifter->builder, S390X_CC_NDEP);
    if (operation == BITWISE || operation == LOAD_AND_TEST || operation == S390X_SET)
        builder_discard(lifter->builder, S390X_CC_DEP2);
}
