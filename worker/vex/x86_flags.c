#include "worker/vex/x86_flags.h"

#include "worker/arch/x86_family.h"
#include "worker/vex/lower_floats.h"

/* In VEX's order. The comments say what dep1, dep2 and ndep hold. */
enum kind {
    COPY,   /* the flags */
    ADD,    /* left, right */
    SUB,    /* left, right */
    ADC,    /* left, right ^ carry, carry */
    SBB,    /* left, right ^ carry, carry */
    LOGIC,  /* result */
    INC,    /* result, nothing, carry */
    DEC,    /* result, nothing, carry */
    SHL,    /* result, the result of shifting by one less */
    SHR,    /* likewise */
    ROL,    /* result, nothing, the flags before */
    ROR,    /* likewise */
    UMUL,   /* left, right */
    SMUL,   /* left, right */
    ANDN,   /* result; from here on, x86-64 only, and only 32 or 64 bits wide */
    BLSI,   /* result, operand */
    BLSMSK, /* result, operand */
    BLSR,   /* result, operand */
    ADCX,   /* left, right ^ carry, the flags before */
    ADOX,   /* likewise */
    FLOATS, /* left, right; this one is Warren's own, so that a branch on floats is one comparison */
};

enum {
    THUNK_SLOTS = 4,
    FLOATS_32 = 65,
    FLOATS_64,
    MAX_OPERATION = FLOATS_64,
    FLAGS_WIDTH = 12,
    LONG_MODE = 0x100
};

struct thunk {
    enum kind kind;
    unsigned width;
    term dep1, dep2, ndep;
};

static unsigned sizes_per_kind(bool long_mode) { return long_mode ? 4 : 3; }

/* A number that VEX never puts, as in a blank state, stands for COPY. */
static struct thunk read_thunk(uint64_t operation, bool long_mode, const term *operands) {
    struct thunk thunk = {COPY, 32, operands[0], operands[1], operands[2]};
    uint64_t number = operation - 1, common = SMUL * sizes_per_kind(long_mode);
    if (number < common) {
        thunk.kind = ADD + (long_mode ? number / 4 : number / 3);
        thunk.width = 8U << (long_mode ? number % 4 : number % 3);
    } else if (operation >= (long_mode ? 1 : FLOATS_32) && operation <= MAX_OPERATION) {
        thunk.kind = ANDN + (number - SMUL * sizes_per_kind(true)) / 2;
        thunk.width = 32U << number % 2;
    }
    return thunk;
}

static bool uses_dep2(enum kind kind) {
    return !(kind == COPY || kind == LOGIC || kind == INC || kind == DEC || kind == ROL || kind == ROR ||
             kind == ANDN);
}

static bool keeps_other_flags(enum kind kind) {
    return kind == ROL || kind == ROR || kind == ADCX || kind == ADOX;
}

static bool uses_ndep(enum kind kind) {
    return kind == ADC || kind == SBB || kind == INC || kind == DEC || keeps_other_flags(kind);
}

static bool adds_carry(enum kind kind) { return kind == ADC || kind == SBB || kind == ADCX || kind == ADOX; }

/* Whether the flag is just a bit of the thunk, as opposed to a property of the result. */
static bool holds_flags(const struct thunk *thunk) {
    return thunk->kind == COPY || keeps_other_flags(thunk->kind);
}

static term held_flag(struct algebra in, const struct thunk *thunk, enum x86_flag flag) {
    return term_bit(in, thunk->kind == COPY ? thunk->dep1 : thunk->ndep, flag);
}

static term carry_in(struct algebra in, const struct thunk *thunk) {
    return held_flag(in, thunk, thunk->kind == ADOX ? X86_OF : X86_CF);
}

static term right_operand(struct algebra in, const struct thunk *thunk) {
    if (!adds_carry(thunk->kind)) return thunk->dep2;
    return term_apply(in, OP_XOR, thunk->width, thunk->dep2, carry_in(in, thunk));
}

static term result(struct algebra in, const struct thunk *thunk) {
    unsigned width = thunk->width;
    if (adds_carry(thunk->kind)) {
        enum operation operation = thunk->kind == SBB ? OP_SUB : OP_ADD;
        term partial = term_apply(in, operation, width, thunk->dep1, right_operand(in, thunk));
        return term_apply(in, operation, width, partial, carry_in(in, thunk));
    }
    switch (thunk->kind) {
    case ADD: return term_apply(in, OP_ADD, width, thunk->dep1, thunk->dep2);
    case SUB: return term_apply(in, OP_SUB, width, thunk->dep1, thunk->dep2);
    case UMUL:
    case SMUL: return term_apply(in, OP_MUL, width, thunk->dep1, thunk->dep2);
    default: return thunk->dep1;
    }
}

static term is_negative(struct algebra in, unsigned width, term a) {
    return term_with(in, OP_SLT, width, a, 0);
}

static term differ_in_sign(struct algebra in, unsigned width, term a, term b) {
    return is_negative(in, width, term_apply(in, OP_XOR, width, a, b));
}

/* Of an operation that takes a carry in. */
static term carry_out(struct algebra in, const struct thunk *thunk) {
    term a = thunk->kind == SBB ? thunk->dep1 : result(in, thunk);
    term b = thunk->kind == SBB ? right_operand(in, thunk) : thunk->dep1;
    return term_ite(in, carry_in(in, thunk), term_apply(in, OP_ULE, thunk->width, a, b),
                    term_apply(in, OP_ULT, thunk->width, a, b));
}

static term product_overflows(struct algebra in, const struct thunk *thunk) {
    unsigned width = thunk->width;
    if (thunk->kind == UMUL)
        return term_with(in, OP_NE, width, term_apply(in, OP_UMULH, width, thunk->dep1, thunk->dep2), 0);
    return term_apply(in, OP_NE, width, term_apply(in, OP_SMULH, width, thunk->dep1, thunk->dep2),
                      term_with(in, OP_ASHR, width, result(in, thunk), width - 1));
}

static term carry_flag(struct algebra in, const struct thunk *thunk) {
    unsigned width = thunk->width;
    switch (thunk->kind) {
    case ADD: return term_apply(in, OP_ULT, width, result(in, thunk), thunk->dep1);
    case SUB: return term_apply(in, OP_ULT, width, thunk->dep1, thunk->dep2);
    case ADC:
    case SBB:
    case ADCX: return carry_out(in, thunk);
    case LOGIC:
    case ANDN: return term_constant(in, 0);
    case SHL: return term_bit(in, thunk->dep2, width - 1);
    case SHR: return term_bit(in, thunk->dep2, 0);
    case ROL: return term_bit(in, thunk->dep1, 0);
    case ROR: return term_bit(in, thunk->dep1, width - 1);
    case UMUL:
    case SMUL: return product_overflows(in, thunk);
    case BLSI: return term_with(in, OP_NE, width, thunk->dep2, 0);
    case BLSMSK:
    case BLSR: return term_with(in, OP_EQ, width, thunk->dep2, 0);
    default: return held_flag(in, thunk, X86_CF);
    }
}

static term overflow_flag(struct algebra in, const struct thunk *thunk) {
    unsigned width = thunk->width;
    uint64_t least = UINT64_C(1) << (width - 1);
    term left = thunk->dep1;
    switch (thunk->kind) {
    case ADD:
    case ADC:
    case SUB:
    case SBB: {
        term right = right_operand(in, thunk), sum = result(in, thunk);
        term other = thunk->kind == ADD || thunk->kind == ADC ? sum : left;
        return term_and(in, differ_in_sign(in, width, left, sum), differ_in_sign(in, width, right, other));
    }
    case INC: return term_with(in, OP_EQ, width, left, least);
    case DEC: return term_with(in, OP_EQ, width, left, least - 1);
    case SHL:
    case SHR: return differ_in_sign(in, width, left, thunk->dep2);
    case ROL: return term_apply(in, OP_XOR, 1, term_bit(in, left, width - 1), term_bit(in, left, 0));
    case ROR: return term_apply(in, OP_XOR, 1, term_bit(in, left, width - 1), term_bit(in, left, width - 2));
    case UMUL:
    case SMUL: return product_overflows(in, thunk);
    case ADOX: return carry_out(in, thunk);
    case COPY:
    case ADCX: return held_flag(in, thunk, X86_OF);
    default: return term_constant(in, 0);
    }
}

static term zero_flag(struct algebra in, const struct thunk *thunk) {
    if (holds_flags(thunk)) return held_flag(in, thunk, X86_ZF);
    if (thunk->kind == SUB) return term_apply(in, OP_EQ, thunk->width, thunk->dep1, thunk->dep2);
    return term_with(in, OP_EQ, thunk->width, result(in, thunk), 0);
}

static term sign_flag(struct algebra in, const struct thunk *thunk) {
    return holds_flags(thunk) ? held_flag(in, thunk, X86_SF)
                              : is_negative(in, thunk->width, result(in, thunk));
}

static term parity_flag(struct algebra in, const struct thunk *thunk) {
    if (holds_flags(thunk)) return held_flag(in, thunk, X86_PF);
    term low = result(in, thunk);
    return term_not(in, term_bit(in, term_apply(in, OP_POPCOUNT, 8, low, low), 0));
}

static term adjust_flag(struct algebra in, const struct thunk *thunk) {
    if (holds_flags(thunk)) return held_flag(in, thunk, X86_AF);
    if (thunk->kind == INC || thunk->kind == DEC)
        return term_with(in, OP_EQ, 4, thunk->dep1, thunk->kind == INC ? 0 : 15);
    if (thunk->kind > SBB) return term_constant(in, 0);
    term operands = term_apply(in, OP_XOR, 8, thunk->dep1, right_operand(in, thunk));
    return term_bit(in, term_apply(in, OP_XOR, 8, operands, result(in, thunk)), X86_AF);
}

/* `operation` is OP_SLT or OP_SLE. */
static term signed_order(struct algebra in, const struct thunk *thunk, enum operation operation) {
    unsigned width = thunk->width;
    switch (thunk->kind) {
    case SUB: return term_apply(in, operation, width, thunk->dep1, thunk->dep2);
    case LOGIC: return term_with(in, operation, width, thunk->dep1, 0);
    case INC:
        return term_with(in, operation, width, term_with(in, OP_SUB, width, thunk->dep1, 1), UINT64_MAX);
    case DEC: return term_with(in, operation, width, term_with(in, OP_ADD, width, thunk->dep1, 1), 1);
    default: break;
    }
    term less = term_apply(in, OP_XOR, 1, sign_flag(in, thunk), overflow_flag(in, thunk));
    return operation == OP_SLT ? less : term_or(in, less, zero_flag(in, thunk));
}

static term condition(struct algebra in, const struct thunk *thunk, enum x86_question question) {
    switch (question) {
    case X86_OVERFLOW: return overflow_flag(in, thunk);
    case X86_BELOW: return carry_flag(in, thunk);
    case X86_ZERO: return zero_flag(in, thunk);
    case X86_BELOW_OR_EQUAL:
        if (thunk->kind == SUB) return term_apply(in, OP_ULE, thunk->width, thunk->dep1, thunk->dep2);
        return term_or(in, carry_flag(in, thunk), zero_flag(in, thunk));
    case X86_SIGN: return sign_flag(in, thunk);
    case X86_PARITY: return parity_flag(in, thunk);
    case X86_LESS: return signed_order(in, thunk, OP_SLT);
    case X86_LESS_OR_EQUAL: return signed_order(in, thunk, OP_SLE);
    default: return term_constant(in, 1);
    }
}

static term all_flags(struct algebra in, const struct thunk *thunk) {
    term flags = carry_flag(in, thunk);
    flags = term_concat(in, parity_flag(in, thunk), 1, flags, X86_PF);
    flags = term_concat(in, adjust_flag(in, thunk), 1, flags, X86_AF);
    flags = term_concat(in, zero_flag(in, thunk), 1, flags, X86_ZF);
    flags = term_concat(in, sign_flag(in, thunk), 1, flags, X86_SF);
    return term_concat(in, overflow_flag(in, thunk), 1, flags, X86_OF);
}

static term float_condition(struct algebra in, const struct thunk *thunk, enum x86_question question) {
    unsigned width = thunk->width;
    term a = thunk->dep1, b = thunk->dep2;
    switch (question) {
    case X86_BELOW: return term_not(in, float_test(in, OP_FLE, width, b, a));
    case X86_BELOW_OR_EQUAL: return term_not(in, float_test(in, OP_FLT, width, b, a));
    case X86_ZERO:
    case X86_LESS_OR_EQUAL:
        return term_or(in, float_are_unordered(in, width, a, b), float_test(in, OP_FEQ, width, a, b));
    case X86_PARITY: return float_are_unordered(in, width, a, b);
    default: return term_constant(in, question == X86_ALWAYS);
    }
}

static term float_flags(struct algebra in, const struct thunk *thunk) {
    term flags = term_concat(in, float_condition(in, thunk, X86_PARITY), 1,
                             float_condition(in, thunk, X86_BELOW), X86_PF);
    return term_concat(in, float_condition(in, thunk, X86_ZERO), 1, flags, X86_ZF);
}

/* `request` is a question, plus LONG_MODE on x86-64. */
static term answer(struct algebra in, uint64_t operation, const term *operands, uint64_t request) {
    struct thunk thunk = read_thunk(operation, request & LONG_MODE, operands);
    enum x86_question question = request & ~(uint64_t)LONG_MODE;
    if (question == X86_ALL_FLAGS)
        return thunk.kind == FLOATS ? float_flags(in, &thunk) : all_flags(in, &thunk);
    term holds = thunk.kind == FLOATS ? float_condition(in, &thunk, question & ~1U)
                                      : condition(in, &thunk, question & ~1U);
    return question & 1 ? term_not(in, holds) : holds;
}

THUNK_HELPER(answer_at_run_time, answer, MAX_OPERATION)

static uint64_t mode_of(const struct arch *arch) { return arch->word_size == 8 ? LONG_MODE : 0; }

static struct word ask(struct lifter *lifter, uint64_t request) {
    struct word slots[THUNK_SLOTS];
    for (unsigned i = 0; i < THUNK_SLOTS; i++) slots[i] = builder_get(lifter->builder, X86_FAMILY_CC_OP + i);
    uint64_t operation;
    if (builder_is_constant(lifter->builder, slots[0], &operation)) {
        term operands[] = {term_of_word(slots[1]), term_of_word(slots[2]), term_of_word(slots[3])};
        return term_word(answer(algebra_building(lifter->builder), operation, operands, request));
    }
    unsigned width = (request & ~(uint64_t)LONG_MODE) == X86_ALL_FLAGS ? FLAGS_WIDTH : 1;
    return lifter_pure(lifter, answer_at_run_time, request, width, slots, THUNK_SLOTS);
}

struct word x86_flags_ask(struct lifter *lifter, enum x86_question question) {
    return ask(lifter, question | mode_of(lifter->arch));
}

struct word x86_flags_of_byte(struct lifter *lifter, struct word byte) {
    struct thunk thunk = {.kind = LOGIC, .width = 8, .dep1 = term_of_word(byte)};
    return term_word(all_flags(algebra_building(lifter->builder), &thunk));
}

static void put_thunk(struct lifter *lifter, uint64_t operation, struct word dep1) {
    builder_put(lifter->builder, X86_FAMILY_CC_OP, lifter_constant(lifter, operation));
    builder_put(lifter->builder, X86_FAMILY_CC_DEP1, dep1);
    lifter->put_flags = true;
}

void x86_flags_set(struct lifter *lifter, struct word flags) { put_thunk(lifter, 0, flags); }

void x86_flags_compare_floats(struct lifter *lifter, unsigned width, struct word a, struct word b) {
    if (width > 8U * lifter->arch->word_size) {
        struct thunk thunk = {
            .kind = FLOATS, .width = width, .dep1 = term_of_word(a), .dep2 = term_of_word(b)};
        x86_flags_set(lifter, term_word(float_flags(algebra_building(lifter->builder), &thunk)));
        return;
    }
    put_thunk(lifter, width == 32 ? FLOATS_32 : FLOATS_64, builder_extract(lifter->builder, a, 0, width));
    builder_put(lifter->builder, X86_FAMILY_CC_DEP2, builder_extract(lifter->builder, b, 0, width));
}

/* A rotation's thunk keeps the carry apart from the other flags, which are then computed only if they are
 * read. */
void x86_flags_set_carry(struct lifter *lifter, struct word carry) {
    builder_put(lifter->builder, X86_FAMILY_CC_NDEP, x86_flags_ask(lifter, X86_ALL_FLAGS));
    put_thunk(lifter, 1 + (ROL - ADD) * sizes_per_kind(mode_of(lifter->arch)), carry);
}

void x86_flags_renumber(struct lifter *lifter) {
    x86_flags_set(lifter, ask(lifter, X86_ALL_FLAGS | LONG_MODE));
}

void x86_flags_discard_unused(struct lifter *lifter) {
    uint64_t operation;
    if (!builder_is_constant(lifter->builder, builder_get(lifter->builder, X86_FAMILY_CC_OP), &operation))
        return;
    enum kind kind = read_thunk(operation, mode_of(lifter->arch), (term[3]){0}).kind;
    if (!uses_dep2(kind)) builder_discard(lifter->builder, X86_FAMILY_CC_DEP2);
    if (!uses_ndep(kind)) builder_discard(lifter->builder, X86_FAMILY_CC_NDEP);
}
