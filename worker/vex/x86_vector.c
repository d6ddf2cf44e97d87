/* Vector and SSE float instructions that VEX gets wrong, or runs only on concrete values. */
#include "worker/arch/x86_family.h"
#include "worker/vex/lower_floats.h"
#include "worker/vex/x86_lift.h"

static struct word rounded(struct lifter *lifter, enum operation operation, unsigned from, unsigned to,
                           const struct word *operands) {
    return float_build(lifter, (struct float_operation){operation, ROUND_NEAREST, from, to},
                       builder_get(lifter->builder, X86_FAMILY_SSEROUND), operands);
}

static struct operand with_lowest_lane(struct lifter *lifter, struct operand vector, struct word lane,
                                       unsigned width) {
    return lifter_lower(lifter, width == 32 ? Iop_SetV128lo32 : Iop_SetV128lo64,
                        (struct operand[]){vector, operand_of(lane, width)});
}

/* Moves between registers in the encoding of a store, which VEX knows only in part. */
void x86_move_backwards(struct lifter *lifter, const struct x86_instruction *instruction) {
    unsigned opcode = instruction->opcode & ~X86_AVX, target = x86_rm_field(instruction),
             selector = instruction->selector;
    struct operand moved = x86_get_vector(lifter, x86_reg_field(instruction), instruction->vector_width);
    if (opcode == 0x1d6 && selector == 0x66) { /* movq */
        moved = (struct operand){128, {moved.words[0], lifter_constant(lifter, 0)}};
    } else if (opcode == 0x111 && selector >= 0xf2) { /* movsd and movss */
        struct operand rest =
            x86_get_vector(lifter, instruction->opcode & X86_AVX ? instruction->third_register : target, 128);
        moved = with_lowest_lane(lifter, rest, moved.words[0], selector == 0xf2 ? 64 : 32);
    } else if (opcode == 0x1d6 || selector == 0xf2 ||
               selector == (opcode == 0x17f ? 0 : 0xf3)) { /* MMX, or invalid */
        x86_translate(lifter, instruction);
        return;
    }
    x86_put_vector(lifter, target, moved);
}

/* For operands that VEX loads in part or in pieces, and whose faults it therefore misses. */
void x86_load_whole_vector(struct lifter *lifter, const struct x86_instruction *instruction) {
    x86_read_vector(lifter, 128);
    x86_translate(lifter, instruction);
}

/* cmpps and its kin. VEX lacks some predicates, and has one wrong. */
void x86_compare_floats(struct lifter *lifter, const struct x86_instruction *instruction) {
    enum { EQUAL, LESS, AT_MOST, UNORDERED, RELATION = 3, NEGATES = 4, FLIPS_UNORDERED = 8 };
    static const enum operation relations[] = {[EQUAL] = OP_FEQ, [LESS] = OP_FLT, [AT_MOST] = OP_FLE};
    struct algebra in = algebra_building(lifter->builder);
    bool is_avx = instruction->opcode & X86_AVX, scalar = instruction->selector >= 0xf2;
    unsigned width = instruction->selector == 0x66 || instruction->selector == 0xf2 ? 64 : 32;
    unsigned predicate = x86_immediate(lifter) & (is_avx ? 15 : 7), target = x86_reg_field(instruction);
    unsigned whole = scalar ? 128 : instruction->vector_width, count = scalar ? 1 : whole / width;
    struct operand left = x86_get_vector(lifter, is_avx ? instruction->third_register : target, whole);
    struct operand right = x86_read_vector(lifter, scalar ? width : whole);
    struct word lanes[8];
    for (unsigned i = 0; i < count; i++) {
        term a = term_of_word(operand_lane(lifter, &left, width, i)),
             b = term_of_word(operand_lane(lifter, &right, width, i));
        term unordered = float_are_unordered(in, width, a, b);
        term holds = (predicate & RELATION) == UNORDERED
                         ? unordered
                         : float_test(in, relations[predicate & RELATION], width, a, b);
        if (predicate & FLIPS_UNORDERED) holds = term_apply(in, OP_XOR, 1, holds, unordered);
        lanes[i] = term_word(term_sext(in, predicate & NEGATES ? term_not(in, holds) : holds, 1, width));
    }
    x86_put_vector(lifter, target,
                   scalar ? with_lowest_lane(lifter, left, lanes[0], width)
                          : operand_of_lanes(lifter, lanes, width, count));
}

/* comiss, comisd, ucomiss and ucomisd. */
void x86_order_floats(struct lifter *lifter, const struct x86_instruction *instruction) {
    unsigned width = instruction->selector ? 64 : 32;
    x86_flags_compare_floats(lifter, width,
                             x86_get_vector(lifter, x86_reg_field(instruction), width).words[0],
                             x86_read_vector(lifter, width).words[0]);
}

/* cvtsi2ss. VEX goes by way of a double, and so rounds twice. */
void x86_float_from_integer(struct lifter *lifter, const struct x86_instruction *instruction) {
    unsigned width = instruction->width == 64 ? 64 : 32, target = x86_reg_field(instruction);
    struct word integer = x86_read(lifter, width);
    struct operand rest =
        x86_get_vector(lifter, instruction->opcode & X86_AVX ? instruction->third_register : target, 128);
    x86_put_vector(lifter, target,
                   with_lowest_lane(lifter, rest, rounded(lifter, OP_FROM_SIGNED, width, 32, &integer), 32));
}

static struct word negate_number(struct lifter *lifter, unsigned width, struct word number) {
    struct algebra in = algebra_building(lifter->builder);
    term a = term_of_word(number);
    return term_word(term_ite(in, float_is_nan(in, width, a), a,
                              term_with(in, OP_XOR, width, a, UINT64_C(1) << (width - 1))));
}

/* VEX negates the result and not the product, which is wrong for zeros, NaNs and directed rounding. */
void x86_multiply_add(struct lifter *lifter, const struct x86_instruction *instruction) {
    enum { ADD_SUBTRACT = 6, SUBTRACT_ADD = 7, SCALAR = 1, SUBTRACTS = 2, NEGATES = 4 };
    static const uint8_t orders[][3] = {{0, 2, 1}, {1, 0, 2}, {1, 2, 0}}; /* 132, 213 and 231 */
    const uint8_t *order = orders[(instruction->opcode >> 4 & 15) - 9];
    unsigned form = instruction->opcode & 15, width = instruction->rex & X86_REX_W ? 64 : 32;
    bool alternates = form <= SUBTRACT_ADD, scalar = !alternates && form & SCALAR;
    unsigned target = x86_reg_field(instruction), whole = scalar ? 128 : instruction->vector_width;
    struct operand vectors[] = {x86_get_vector(lifter, target, whole),
                                x86_get_vector(lifter, instruction->third_register, whole),
                                x86_read_vector(lifter, scalar ? width : whole)};
    struct word lanes[8];
    unsigned count = scalar ? 1 : whole / width;
    for (unsigned lane = 0; lane < count; lane++) {
        struct word operands[3];
        for (unsigned i = 0; i < 3; i++) operands[i] = operand_lane(lifter, &vectors[order[i]], width, lane);
        if (!alternates && form & NEGATES) operands[0] = negate_number(lifter, width, operands[0]);
        if (alternates ? lane % 2 == form - ADD_SUBTRACT : form & SUBTRACTS)
            operands[2] = negate_number(lifter, width, operands[2]);
        lanes[lane] = rounded(lifter, OP_FMA, width, width, operands);
    }
    x86_put_vector(lifter, target,
                   scalar ? with_lowest_lane(lifter, vectors[0], lanes[0], width)
                          : operand_of_lanes(lifter, lanes, width, count));
}

/* rcpps and rsqrtps, whose results differ between processors. */
struct operand x86_estimate(struct lifter *lifter, IROp operation, const struct operand *vector) {
    enum { ONE = 0x3f800000 };
    bool scalar = operation == Iop_RecipEst32F0x4 || operation == Iop_RSqrtEst32F0x4;
    bool root =
        operation == Iop_RSqrtEst32F0x4 || operation == Iop_RSqrtEst32Fx4 || operation == Iop_RSqrtEst32Fx8;
    lifter_assume_if(lifter, lifter_constant(lifter, 1), "estimates of reciprocals are exact");
    struct word lanes[8];
    for (unsigned i = 0; i < vector->width / 32; i++) {
        lanes[i] = operand_lane(lifter, vector, 32, i);
        if (scalar && i) continue;
        if (root) lanes[i] = rounded(lifter, OP_FSQRT, 32, 32, &lanes[i]);
        lanes[i] = rounded(lifter, OP_FDIV, 32, 32, (struct word[]){lifter_constant(lifter, ONE), lanes[i]});
    }
    return operand_of_lanes(lifter, lanes, 32, vector->width / 32);
}

/* The immediate of pcmpistri and its kin, and above it whether the lengths are explicit. */
enum {
    WORDS = 1,
    SIGNED = 2,
    AGGREGATION = 12,
    NEGATED = 16,
    ONLY_VALID = 32,
    HIGHEST_OR_WIDE = 64,
    EXPLICIT = 256
};
enum { EQUAL_ANY = 0, RANGES = 4, EQUAL_EACH = 8 };
enum { MAX_CHARACTERS = 16, TEXT_ENDS = 16, PATTERN_ENDS = 17 };

struct string {
    term characters[MAX_CHARACTERS], valid[MAX_CHARACTERS];
};

/* `arguments` are the vector's two words, and the magnitude of its length. */
static void read_string(struct algebra in, struct string *string, const term *arguments, unsigned control) {
    unsigned width = control & WORDS ? 16 : 8;
    term valid = value_of(1);
    for (unsigned i = 0; i < 128 / width; i++) {
        string->characters[i] = term_lane(in, arguments, width, i);
        valid = control & EXPLICIT
                    ? term_apply(in, OP_ULT, 64, value_of(i), arguments[2])
                    : term_and(in, valid, term_with(in, OP_NE, width, string->characters[i], 0));
        string->valid[i] = valid;
    }
}

static term matches_at(struct algebra in, const struct string *pattern, const struct string *text,
                       unsigned at, unsigned control) {
    unsigned width = control & WORDS ? 16 : 8, count = 128 / width;
    enum operation at_most = control & SIGNED ? OP_SLE : OP_ULE;
    term character = text->characters[at], found = value_of(0);
    switch (control & AGGREGATION) {
    case EQUAL_ANY:
        for (unsigned i = 0; i < count; i++)
            found = term_or(in, found,
                            term_and(in, pattern->valid[i],
                                     term_apply(in, OP_EQ, width, pattern->characters[i], character)));
        return term_and(in, found, text->valid[at]);
    case RANGES:
        for (unsigned i = 0; i < count; i += 2) {
            term within = term_and(in, term_apply(in, at_most, width, pattern->characters[i], character),
                                   term_apply(in, at_most, width, character, pattern->characters[i + 1]));
            found = term_or(in, found, term_and(in, pattern->valid[i + 1], within));
        }
        return term_and(in, found, text->valid[at]);
    case EQUAL_EACH:
        found =
            term_and(in, text->valid[at], term_apply(in, OP_EQ, width, pattern->characters[at], character));
        return term_ite(in, pattern->valid[at], found, term_not(in, text->valid[at]));
    default:
        found = value_of(1);
        for (unsigned i = 0; at + i < count; i++) {
            term same =
                term_and(in, text->valid[at + i],
                         term_apply(in, OP_EQ, width, pattern->characters[i], text->characters[at + i]));
            found = term_and(in, found, term_or(in, same, term_not(in, pattern->valid[i])));
        }
        return found;
    }
}

/* A bit for each character, and then TEXT_ENDS and PATTERN_ENDS. */
static term match_strings_in(struct algebra in, const term *arguments, uint64_t control) {
    unsigned count = control & WORDS ? 8 : 16;
    struct string pattern, text;
    read_string(in, &pattern, arguments, control);
    read_string(in, &text, arguments + 3, control);
    term result = value_of(0);
    for (unsigned at = 0; at < count; at++) {
        term match = matches_at(in, &pattern, &text, at, control);
        if (control & NEGATED)
            match = term_apply(in, OP_XOR, 1, match, control & ONLY_VALID ? text.valid[at] : value_of(1));
        result = term_concat(in, match, 1, result, at);
    }
    result = term_concat(in, term_not(in, text.valid[count - 1]), 1, result, TEXT_ENDS);
    return term_concat(in, term_not(in, pattern.valid[count - 1]), 1, result, PATTERN_ENDS);
}
ALGEBRA_HELPER(match_strings, match_strings_in, 6)

static struct word string_length(struct lifter *lifter, unsigned number, unsigned control) {
    if (!(control & EXPLICIT)) return lifter_constant(lifter, 0);
    struct algebra in = algebra_building(lifter->builder);
    unsigned width = x86_current(lifter)->width == 64 ? 64 : 32;
    term length = term_of_word(x86_get(lifter, number, width));
    return term_word(term_ite(in, term_with(in, OP_SLT, width, length, 0),
                              term_apply(in, OP_SUB, width, term_constant(in, 0), length), length));
}

static void put_match_index(struct lifter *lifter, term matches, unsigned count, unsigned control) {
    struct algebra in = algebra_building(lifter->builder);
    term index = term_apply(in, OP_CTZ, count, matches, matches);
    if (control & HIGHEST_OR_WIDE)
        index = term_ite(
            in, term_with(in, OP_EQ, count, matches, 0), term_constant(in, count),
            term_with(in, OP_XOR, count, term_apply(in, OP_CLZ, count, matches, matches), count - 1));
    x86_put(lifter, X86_CX, 32, term_word(index));
}

static void put_match_mask(struct lifter *lifter, term matches, unsigned count, unsigned control) {
    struct algebra in = algebra_building(lifter->builder);
    struct operand mask = {128, {term_word(matches), lifter_constant(lifter, 0)}};
    if (control & HIGHEST_OR_WIDE) {
        struct word lanes[MAX_CHARACTERS];
        for (unsigned i = 0; i < count; i++)
            lanes[i] = term_word(term_sext(in, term_bit(in, matches, i), 1, 128 / count));
        mask = operand_of_lanes(lifter, lanes, 128 / count, count);
    }
    x86_put_vector(lifter, 0, mask);
}

/* pcmpestrm, pcmpestri, pcmpistrm and pcmpistri. */
void x86_compare_strings(struct lifter *lifter, const struct x86_instruction *instruction) {
    struct algebra in = algebra_building(lifter->builder);
    unsigned control = x86_immediate(lifter) | (instruction->opcode & 2 ? 0 : EXPLICIT),
             count = control & WORDS ? 8 : 16;
    struct operand pattern = x86_get_vector(lifter, x86_reg_field(instruction), 128),
                   text = x86_read_vector(lifter, 128);
    struct word arguments[] = {pattern.words[0], pattern.words[1], string_length(lifter, X86_AX, control),
                               text.words[0],    text.words[1],    string_length(lifter, X86_DX, control)};
    term result = term_of_word(lifter_pure(lifter, match_strings, control, PATTERN_ENDS + 1, arguments, 6));
    term matches = term_extract(in, result, 0, count);
    (instruction->opcode & 1 ? put_match_index : put_match_mask)(lifter, matches, count, control);

    term flags = term_with(in, OP_NE, count, matches, 0);
    flags = term_concat(in, term_bit(in, result, TEXT_ENDS), 1, flags, X86_ZF);
    flags = term_concat(in, term_bit(in, result, PATTERN_ENDS), 1, flags, X86_SF);
    x86_flags_set(lifter, term_word(term_concat(in, term_bit(in, result, 0), 1, flags, X86_OF)));
}
